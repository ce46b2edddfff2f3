//! A stand-in for a node: the files that its runtime writes, and the two ways in which its kubelet
//! serves them. It follows `getContainerLogs` and `ReadLogs` in the kubelet, and Go's `http.FileServer`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, FixedOffset, SecondsFormat, Utc};
use serde_json::{Value, json};

use super::http::{Asked, Response};
use crate::support::gzip;

/// The one by which the kubelet knows a static pod. Its mirror in the API has another.
const UID: &str = "5f0c1d9e8b7a69584736251403f2e1d0";
/// The node's zone is that of the rotations' names.
const ZONE_SECONDS: i32 = -8 * 3600;

/// A line, with the time at which the runtime got it.
pub type Stamped = (DateTime<Utc>, String);

pub struct Node {
    pub name: String,
    pub var_log: PathBuf,
}

/// A static pod with one container.
#[derive(Clone)]
pub struct Pod {
    pub namespace: &'static str,
    pub container: &'static str,
    pub labels: Value,
    pub command: Vec<String>,
    /// A path in the container, and the node's folder that is mounted there.
    pub mount: (&'static str, &'static str),
    /// For each run of the container, the lines of each of its files. The oldest come first.
    pub runs: Vec<Vec<Vec<Stamped>>>,
}

impl Pod {
    /// As kubeadm makes it, with all of its lines in one file.
    pub fn new(container: &'static str, lines: Vec<Stamped>) -> Self {
        let flag = "--audit-log-path=/audit/audit.log".into();
        Self {
            namespace: "kube-system",
            container,
            labels: json!({ "component": container, "tier": "control-plane" }),
            command: vec![container.into(), flag],
            mount: ("/audit", "/var/log/kubernetes/audit"),
            runs: vec![vec![lines]],
        }
    }
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>, modified: DateTime<Utc>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
    File::options().write(true).open(path).unwrap().set_modified(modified.into()).unwrap();
}

fn stamp(time: &DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Nanos, true)
}

impl Node {
    /// Writes the pod's files in place of any that it had, and gives its mirror pod.
    pub fn run(&self, pod: &Pod) -> Value {
        let Pod { namespace, container, labels, command, mount, runs } = pod;
        let name = format!("{container}-{}", self.name);
        let folder = self.var_log.join(format!("pods/{namespace}_{name}_{UID}/{container}"));
        _ = fs::remove_dir_all(&folder);
        for (run, files) in runs.iter().enumerate() {
            for (age, lines) in files.iter().rev().enumerate() {
                let record = |(time, line): &Stamped| format!("{} stderr F {line}\n", stamp(time));
                let text: String = lines.iter().map(record).collect();
                let end = lines.last().unwrap().0;
                let local = end.with_timezone(&FixedOffset::east_opt(ZONE_SECONDS).unwrap());
                let rotated = format!("{run}.log.{}", local.format("%Y%m%d-%H%M%S"));
                // The newest rotation is not yet compressed.
                match age {
                    0 => write(&folder.join(format!("{run}.log")), text, end),
                    1 => write(&folder.join(rotated), text, end),
                    _ => write(&folder.join(rotated + ".gz"), gzip(text), end),
                }
            }
        }
        let started = |files: &Vec<Vec<Stamped>>| files[0][0].0.format("%FT%TZ").to_string();
        let before = runs.iter().rev().nth(1);
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": name, "namespace": namespace, "labels": labels,
                "annotations": { "kubernetes.io/config.mirror": UID },
            },
            "spec": {
                "nodeName": self.name,
                "containers": [{
                    "name": container, "image": container, "command": command,
                    "volumeMounts": [{ "name": "audit", "mountPath": mount.0 }],
                }],
                "volumes": [{ "name": "audit", "hostPath": { "path": mount.1 } }],
            },
            "status": { "containerStatuses": [{
                "name": container, "image": container, "imageID": "", "ready": true,
                "restartCount": runs.len() - 1,
                "state": { "running": { "startedAt": started(runs.last().unwrap()) } },
                "lastState": { "terminated": before.map(|it| json!({ "exitCode": 137, "startedAt": started(it) })) },
            }] },
        })
    }

    pub fn answer(&self, asked: &Asked) -> Response {
        let pod =
            asked.path.strip_prefix("/containerLogs/").map(|it| Vec::from_iter(it.split('/')));
        match (pod.as_deref(), asked.path.strip_prefix("/logs/")) {
            (Some([namespace, pod, container]), _) => {
                self.container_log(&format!("pods/{namespace}_{pod}_{UID}/{container}"), asked)
            }
            (_, Some(path)) => self.file(path, asked),
            _ => Response::new(404, "404 page not found\n"),
        }
    }

    /// It has only the newest file of that container.
    fn container_log(&self, folder: &str, asked: &Asked) -> Response {
        let file = |run: usize| self.var_log.join(format!("{folder}/{run}.log"));
        let mut runs = (0..10).rev().map(file).filter(|file| file.exists());
        let Some(path) = runs.nth(asked.has("previous").into()) else {
            return Response::new(400, "previous terminated container not found");
        };
        let number = |key: &str| asked.query.get(key).map_or(usize::MAX, |it| it.parse().unwrap());
        let time = |text: &str| DateTime::parse_from_rfc3339(text).unwrap();
        // The apiserver passes on whole seconds.
        let since = asked.query.get("sinceTime").map_or(0, |it| time(it).timestamp());
        assert!(asked.has("timestamps"));
        let text = fs::read_to_string(path).unwrap();
        let lines = text.split_inclusive('\n');
        let tail = lines.clone().skip(lines.count().saturating_sub(number("tailLines")));
        let records = tail.map(|line| line.split_once(" stderr F ").unwrap());
        let wanted = records.filter(|(stamp, _)| time(stamp).timestamp() >= since);
        let body: String = wanted.map(|(stamp, line)| format!("{stamp} {line}")).collect();
        Response::new(200, &body.as_bytes()[..body.len().min(number("limitBytes"))])
    }

    fn file(&self, path: &str, asked: &Asked) -> Response {
        let path = self.var_log.join(path);
        if let Ok(entries) = fs::read_dir(&path) {
            let link = |entry: fs::DirEntry| {
                let slash = if entry.path().is_dir() { "/" } else { "" };
                format!("<a href=\"{0}{slash}\">{0}{slash}</a>\n", entry.file_name().display())
            };
            let links: String = entries.map(Result::unwrap).map(link).collect();
            let page = format!("<!doctype html>\n<pre>\n{links}</pre>\n");
            return Response::new(200, page).with("Content-Type", "text/html; charset=utf-8");
        }
        let Ok(bytes) = fs::read(&path) else { return Response::new(404, "404 page not found\n") };
        let modified = fs::metadata(&path).unwrap().modified().unwrap();
        let is_unchanged = |since: SystemTime| modified < since + Duration::from_secs(1);
        let since = asked.headers.get("if-modified-since");
        if since.is_some_and(|it| is_unchanged(httpdate::parse_http_date(it).unwrap())) {
            return Response::new(304, "");
        }
        let range = asked.headers.get("range").filter(|_| !bytes.is_empty());
        let Some((first, last)) = range.and_then(|it| it.strip_prefix("bytes=")?.split_once('-'))
        else {
            return Response::new(200, bytes);
        };
        let (first, last): (usize, _) =
            (first.parse().unwrap(), last.parse().unwrap_or(usize::MAX));
        let (last, length) = (last.min(bytes.len() - 1), bytes.len());
        match bytes.get(first..=last).filter(|part| !part.is_empty()) {
            Some(part) => Response::new(206, part)
                .with("Content-Range", format!("bytes {first}-{last}/{length}")),
            None => Response::new(416, "invalid range: failed to overlap\n"),
        }
    }
}
