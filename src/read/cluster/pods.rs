//! Finds the control plane's pods, and reads from each what is needed to fetch its logs.

use serde_json::Value;

use super::api::ClusterApi;
use super::failure::FetchError;
use crate::inventory::Obstacle;
use crate::model::time::parse;
use crate::model::{Instant, LogKind};

/// A list of the control plane's pods is far shorter.
const LONGEST_LIST: usize = 32 << 20;

/// Every distribution gives the containers these names.
const PROGRAMS: [(&str, LogKind); 4] = [
    ("kube-apiserver", LogKind::Apiserver),
    ("etcd", LogKind::Etcd),
    ("kube-scheduler", LogKind::Other),
    ("kube-controller-manager", LogKind::Other),
];

/// Where a distribution puts the programs.
struct PodLayout {
    /// One for all, or one for each program in the order above.
    namespaces: &'static [&'static str],
    /// The label whose value is the program's name. A large cluster has thousands of other pods there.
    label: Option<&'static str>,
    /// The audit log's path on the node, where no flag gives it.
    audit_log: Option<&'static str>,
}

/// The first that has an apiserver is taken.
const LAYOUTS: [PodLayout; 3] = [
    // kubeadm, kind, RKE2 and Talos.
    PodLayout { namespaces: &["kube-system"], label: Some("component"), audit_log: None },
    // Older releases of Talos.
    PodLayout { namespaces: &["kube-system"], label: Some("k8s-app"), audit_log: None },
    PodLayout {
        namespaces: &[
            "openshift-kube-apiserver",
            "openshift-etcd",
            "openshift-kube-scheduler",
            "openshift-kube-controller-manager",
        ],
        label: None,
        audit_log: Some("/var/log/kube-apiserver/audit.log"),
    },
];

/// All of its names are [plain](is_plain).
pub struct ControlPlanePod {
    pub namespace: &'static str,
    pub name: String,
    pub node: String,
    /// The one by which the kubelet names its folder.
    pub uid: String,
    pub container: &'static str,
    pub kind: LogKind,
    pub restarts: u64,
    pub is_running: bool,
    /// When its last container started, and the one before that.
    pub starts: Vec<Instant>,
    /// When its last container ended, if none has been started since.
    pub stopped: Option<Instant>,
    /// Its path under `/var/log`. It is absent if no file is to be looked for.
    pub audit_log: Option<Result<String, Obstacle>>,
}

/// Either there is an apiserver among the pods, or there are none.
#[derive(Default)]
pub struct FoundPods {
    pub pods: Vec<ControlPlanePod>,
    /// The programs that could not be looked for.
    pub unlisted: Vec<(LogKind, Obstacle)>,
}

pub async fn find(api: &ClusterApi<'_>) -> Result<FoundPods, FetchError> {
    // A refusal in a namespace that few clusters have says nothing, so only the first layout's is kept.
    let mut first_refusal = None;
    for layout in &LAYOUTS {
        let mut found = FoundPods::default();
        for (namespace, (_, kind)) in layout.namespaces.iter().zip(PROGRAMS) {
            match list(api, layout, namespace).await {
                Ok(pods) => found.pods.extend(pods),
                Err(error) if error.status() == Some(404) => {}
                Err(error) if found.pods.is_empty() && error.status() != Some(403) => {
                    return Err(error);
                }
                Err(error) => {
                    found
                        .unlisted
                        .push((kind, error.obstacle(&format!("list pods in {namespace}"))));
                }
            }
            if !found.has(LogKind::Apiserver) {
                break;
            }
        }
        if found.has(LogKind::Apiserver) {
            if !found.has(LogKind::Etcd) && found.unlisted.iter().all(|it| it.0 != LogKind::Etcd) {
                found.unlisted.push((LogKind::Etcd, Obstacle::NoPod));
            }
            return Ok(found);
        }
        first_refusal.get_or_insert(found.unlisted);
    }
    Ok(FoundPods { pods: Vec::new(), unlisted: first_refusal.unwrap_or_default() })
}

impl FoundPods {
    fn has(&self, kind: LogKind) -> bool {
        self.pods.iter().any(|pod| pod.kind == kind)
    }
}

async fn list(
    api: &ClusterApi<'_>,
    layout: &PodLayout,
    namespace: &'static str,
) -> Result<Vec<ControlPlanePod>, FetchError> {
    let names = PROGRAMS.map(|(name, _)| name).join("%2C");
    let selector = layout.label.map(|label| format!("&labelSelector={label}+in+%28{names}%29"));
    // With this version the apiserver answers from its cache, and does not wait for etcd.
    let path = format!("/api/v1/namespaces/{namespace}/pods?resourceVersion=0");
    let answer = api.read(&(path + &selector.unwrap_or_default()), LONGEST_LIST).await?;
    let list: Value = serde_json::from_slice(&answer)
        .map_err(|_| FetchError::Broken("its answer is no list of pods".into()))?;
    let pods = items(&list["items"]).filter_map(|pod| ControlPlanePod::of(pod, layout, namespace));
    Ok(pods.collect())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether a name from the cluster can stand as it is in a URL, a file's path or a shell's command.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it))
}

impl ControlPlanePod {
    fn of(pod: &Value, layout: &PodLayout, namespace: &'static str) -> Option<Self> {
        let plain = |name: &Value| name.as_str().filter(|it| is_plain(it)).map(String::from);
        let (spec, (container, kind)) = items(&pod["spec"]["containers"]).find_map(|spec| {
            Some((spec, PROGRAMS.into_iter().find(|(name, _)| spec["name"] == *name)?))
        })?;
        let status = items(&pod["status"]["containerStatuses"]).find(|it| it["name"] == container);
        let (status, metadata) = (status.unwrap_or(&Value::Null), &pod["metadata"]);
        let states = ["/state/running", "/state/terminated", "/lastState/terminated"];
        let time =
            |state, key| parse::leading_instant(status.pointer(state)?[key].as_str()?.as_bytes());
        let is_running = status["state"]["running"].is_object();
        // The API shows a mirror of a static pod, which has another uid than the pod itself.
        let uids = [&metadata["annotations"]["kubernetes.io/config.mirror"], &metadata["uid"]];
        let is_a_uid = |it: &String| uuid::Uuid::try_parse(it).is_ok();
        Some(Self {
            namespace,
            name: plain(&metadata["name"])?,
            node: plain(&pod["spec"]["nodeName"])?,
            uid: uids.into_iter().filter_map(plain).find(is_a_uid).unwrap_or("0".repeat(32)),
            container,
            kind,
            restarts: status["restartCount"].as_u64().unwrap_or(0),
            is_running,
            starts: states.into_iter().filter_map(|state| time(state, "startedAt")).collect(),
            stopped: states
                .into_iter()
                .find_map(|state| time(state, "finishedAt"))
                .filter(|_| !is_running),
            audit_log: audit_log(pod, spec, layout).filter(|_| kind == LogKind::Apiserver),
        })
    }

    /// The start of the container that ran `age` restarts ago. For one that the status no longer
    /// knows, it is a time before all that it does.
    pub fn start_of_run(&self, age: u64) -> Instant {
        self.starts.get(age as usize).copied().unwrap_or_default()
    }

    /// How the names of its folders in `/var/log/pods` begin. A changed manifest makes a new one.
    pub fn folder_prefix(&self) -> String {
        format!("{}_{}_", self.namespace, self.name)
    }
}

/// Nothing if the events are in the container's own log.
fn audit_log(
    pod: &Value,
    container: &Value,
    layout: &PodLayout,
) -> Option<Result<String, Obstacle>> {
    let arguments = items(&container["command"]).chain(items(&container["args"]));
    let words = arguments.filter_map(Value::as_str).flat_map(|it| it.split([' ', '\n', '=']));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let flag = words.windows(2).rfind(|pair| pair[0] == "--audit-log-path").map(|pair| pair[1]);
    let path = match flag.or(layout.audit_log) {
        Some("-" | "/dev/stdout") => return None,
        Some(path) => on_the_node(pod, container, path).unwrap_or(path.into()),
        None => return Some(Err(Obstacle::NoAuditFile)),
    };
    let within = path.strip_prefix("/var/log/").filter(|rest| rest.split('/').all(is_plain));
    Some(within.map(String::from).ok_or(Obstacle::OutsideVarLog(path)))
}

/// Where a path in the container leads, by the innermost folder or file of the node's that holds it.
fn on_the_node(pod: &Value, container: &Value, path: &str) -> Option<String> {
    let mounts = items(&container["volumeMounts"]).filter_map(|mount| {
        let rest = path.strip_prefix(mount["mountPath"].as_str()?.trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some((mount, rest))
    });
    let (mount, rest) = mounts.min_by_key(|(_, rest)| rest.len())?;
    let volume = items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == mount["name"])?;
    Some(format!("{}{rest}", volume["hostPath"]["path"].as_str()?.trim_end_matches('/')))
}
