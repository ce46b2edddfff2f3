//! Against the real Jaeger, Collector, kube-apiserver and logrotate. `.ci/run` installs them.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::stock::{ControlPlane, lab, lab_program};
use crate::support::logs::numbered;
use crate::support::process::{Process, eventually, free_port, http};
use crate::support::rig::Rig;
use crate::support::spans::{Span, blocks, reported, sorted};
use crate::support::{EXAMPLE, EXAMPLE_AUDIT, INCIDENT, Scratch, klogspan, list, run, run_on};

const PORTS: [&str; 5] =
    ["OTLP_GRPC_PORT", "OTLP_HTTP_PORT", "JAEGER_UI_PORT", "JAEGER_OTLP_PORT", "JAEGER_GRPC_PORT"];

/// Jaeger, and in front of it the Collector on `otel-collector.yaml`.
pub struct Stack {
    ports: [u16; 5],
    jaeger: Option<Process>,
    collector: Option<Process>,
}

impl Stack {
    pub fn start() -> Self {
        let mut stack = Self { ports: PORTS.map(|_| free_port()), jaeger: None, collector: None };
        stack.jaeger =
            Some(stack.run("jaeger").listening_on(stack.ports[2]).listening_on(stack.ports[3]));
        stack.start_collector();
        stack
    }

    fn run(&self, what: &str) -> Process {
        Process::start(
            Command::new("tools/stack")
                .arg(what)
                .envs(PORTS.into_iter().zip(self.ports.map(|port| port.to_string()))),
        )
    }

    fn start_collector(&mut self) {
        self.collector =
            Some(self.run("collector").listening_on(self.ports[0]).listening_on(self.ports[1]));
    }

    pub fn endpoint(&self, protocol: &str) -> String {
        format!("http://127.0.0.1:{}", self.ports[usize::from(protocol != "grpc")])
    }

    pub fn ui(&self) -> String {
        format!("http://127.0.0.1:{}", self.ports[2])
    }

    fn get(&self, path: &str, query: &[(&str, &str)]) -> Value {
        let url = url::Url::parse_with_params(&format!("{}{path}", self.ui()), query).unwrap();
        serde_json::from_str(&http(url.as_str(), None).1).unwrap()
    }

    /// As Jaeger's own page gets it. It must have no warning.
    #[track_caller]
    pub fn page(&self, trace_id: &str) -> Value {
        let trace = self.get(&format!("/api/traces/{trace_id}"), &[])["data"][0].clone();
        for part in list(&trace["spans"]).iter().chain([&trace]) {
            assert!(list(&part["warnings"]).is_empty(), "{trace}");
        }
        trace
    }

    fn tail(&self, logs: &[&str], scratch: &Scratch) -> Process {
        let (state, endpoint) = (scratch.path("state"), self.endpoint("grpc"));
        Process::start(
            klogspan(["tail", "--state-dir", &state, "--endpoint", &endpoint]).args(logs),
        )
    }

    /// What Jaeger shows for the traces of `spans`, warnings included.
    fn stored(&self, spans: &[Span]) -> Vec<Span> {
        let ids: BTreeSet<&str> = spans.iter().map(|span| &*span.trace).collect();
        let results = ids
            .iter()
            .map(|id| self.get(&format!("/api/v3/traces/{id}"), &[])["result"].take())
            .filter(Value::is_object);
        sorted(
            results
                .flat_map(|result| {
                    crate::support::spans::from_request(serde_json::from_value(result).unwrap())
                })
                .collect(),
        )
    }
}

#[track_caller]
fn assert_same(stored: &[Span], sent: Vec<Span>) {
    let sent = sorted(sent);
    stored.iter().zip(&sent).for_each(|(stored, sent)| assert_eq!(stored, sent));
    assert_eq!(stored.len(), sent.len());
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn replay_reaches_jaeger_over_every_protocol_and_twice_doubles_nothing() {
    let mut logs =
        vec![("grpc", vec![EXAMPLE.to_owned(), "--audit-log".into(), EXAMPLE_AUDIT.into()])];
    logs.extend([("http/protobuf", "1.34.3-v4"), ("http/json", "1.25.3")].map(
        |(protocol, name)| (protocol, vec![format!("tests/fixtures/lab/{name}/apiserver.log.gz")]),
    ));
    logs.extend(std::env::var("KLOGSPAN_MORE_LOGS").map(|folder| ("grpc", vec![folder])));
    for (protocol, input) in logs {
        // The captures reuse one audit-id on purpose, so each gets a Jaeger of its own.
        let stack = Stack::start();
        let replay = |destination: &[&str]| {
            run(&[
                &["replay"],
                &input.iter().map(String::as_str).collect::<Vec<_>>()[..],
                destination,
            ]
            .concat())
            .expect(0, &[])
        };
        let sent = replay(&["--output", "-"]).spans();
        for compression in ["none", "gzip"] {
            replay(&[
                "--endpoint",
                &stack.endpoint(protocol),
                "--protocol",
                protocol,
                "--compression",
                compression,
            ]);
        }
        let (since, until) = (
            sent.iter().map(|span| span.start / 1000 - 1).min().unwrap().to_string(),
            sent.iter().map(|span| span.end / 1000).max().unwrap().to_string(),
        );
        for block in blocks(&sent).into_iter().filter(|block| !block.get("audit-id").is_empty()) {
            // Over HTTP, only the UI's own API can search by tag in this version.
            let tags = json!({ "audit-id": block.get("audit-id") }).to_string();
            let found = stack.get(
                "/api/traces",
                &[
                    ("service", "kube-apiserver"),
                    ("tags", &tags),
                    ("start", &since),
                    ("end", &until),
                    ("limit", "200"),
                ],
            );
            let trace = list(&found["data"])
                .iter()
                .find(|trace| format!("{:0>32}", trace["traceID"].as_str().unwrap()) == block.trace)
                .unwrap();
            assert!(
                list(&trace["warnings"]).is_empty()
                    && list(&trace["spans"]).iter().all(|span| list(&span["warnings"]).is_empty()),
                "{trace}"
            );
        }
        println!("{protocol}: {} blocks of {input:?}", blocks(&sent).len());
        assert_same(&stack.stored(&sent), sent);
    }
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn search_draws_the_same_waterfall_from_jaeger() {
    let stack = Stack::start();
    run(&["replay", EXAMPLE, "--audit-log", EXAMPLE_AUDIT, "--endpoint", &stack.endpoint("grpc")])
        .expect(0, &[]);
    let without = |label: &str, text: String| {
        text.lines().filter(|line| !line.contains(label)).collect::<Vec<_>>().join("\n")
    };
    for id in ["6373e54f-95ea-4f88-a5c1-ac5671302ef7", "D008C3FC"] {
        let fetched =
            run(&["search", "--audit-id", id, "--jaeger", &stack.ui()]).expect(0, &[]).out;
        assert!(fetched.contains(&format!("{}/trace/{}", stack.ui(), id[..8].to_lowercase())));
        let local = without(
            "logged at",
            run(&["search", "--audit-id", id, EXAMPLE, "--audit-log", EXAMPLE_AUDIT]).out,
        );
        let fetched = without("in Jaeger", fetched);
        assert_eq!(fetched.lines().collect::<BTreeSet<_>>(), local.lines().collect());
    }
    run(&["search", "--audit-id", &"f".repeat(32), "--jaeger", &stack.ui()])
        .expect(1, &["Jaeger has no trace"]);
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn jaeger_names_the_same_incident_for_a_request_as_the_logs_do() {
    for name in ["incidents/1.34.3-etcd3.6-two-causes", "outages/1.38.0-extensions"] {
        let (stack, rig) = (Stack::start(), Rig::new());
        rig.copy_logs(&format!("tests/fixtures/{name}"));
        let logs = rig.scratch.path("logs");
        run(&["replay", &logs, "--endpoint", &stack.endpoint("grpc")]).expect(0, &[]);
        let listed = run(&["search", "--jaeger", &stack.ui(), "--json"]).expect(0, &[]).json();
        assert_eq!(listed.len(), reported(&[&logs]).len());

        let mut requests = run(&["search", &logs, "--slowest", "all", "--json"]).json();
        requests.retain(|it| it["audit_id"].is_string() && it["trace_id"].is_string());
        requests.retain(|it| it["unfinished"] == false);
        assert!(requests.len() > 100);
        for request in requests.iter().step_by(requests.len() / 60) {
            let id = request["audit_id"].as_str().unwrap();
            let fetched =
                run(&["search", "--audit-id", id, "--jaeger", &stack.ui(), "--json"]).json();
            assert_eq!(fetched[0]["incident"], request["incident"], "{name} {id}");
        }
    }
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn a_long_incident_is_listed_whole_though_only_its_end_is_asked_about() {
    let stack = Stack::start();
    run_on(numbered(0..3600), &["replay", "--endpoint", &stack.endpoint("grpc")]).expect(0, &[]);
    let listed =
        run(&["search", "--jaeger", &stack.ui(), "--since", "2026-01-02T10:58:00Z", "--json"])
            .json();
    let [incident] = &listed[..] else { panic!("{listed:?}") };
    assert_eq!(incident["start"], "2026-01-02T10:00:00Z");
    assert_eq!(incident["seen_from"][0]["requests"], 3600);
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn what_each_node_saw_of_the_example_is_one_incident_with_the_disk_as_its_cause() {
    let stack = Stack::start();
    let search = |more: &[&str]| run(&[&["search", "--jaeger", &stack.ui()], more].concat());
    search(&["--since", "2h"]).expect(1, &["Jaeger has no incident in that time"]);
    for node in 1..=3 {
        let [apiserver, etcd] =
            ["kube-apiserver", "etcd"].map(|it| format!("{INCIDENT}/{it}-{node}.log"));
        let (endpoint, node) = (stack.endpoint("grpc"), format!("k8s.node.name=cp{node}"));
        run(&["replay", &apiserver, &etcd, "--endpoint", &endpoint, "--resource-attribute", &node])
            .expect(0, &[]);
    }
    let [incident] = &search(&["--json"]).expect(0, &[]).json()[..] else { panic!() };
    assert_eq!([&incident["reason"], &incident["subject"]], ["etcd-disk", "etcd-1"]);
    let seen = list(&incident["seen_from"]);
    assert!(
        seen.len() == 3 && seen[0]["node"] == "cp1" && seen[1]["reason"] != "etcd-disk",
        "{incident}"
    );
    let shown = search(&["--since", "2027-01-01T03:57:30Z"]).expect(0, &[]).out;
    assert!(shown.contains("etcd-1's disk") && shown.contains("From cp3"), "{shown}");
    search(&["--since", "2027-01-01T03:58:00Z"]).expect(1, &[]);
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn the_collector_does_not_acknowledge_what_jaeger_has_not_taken() {
    let mut stack = Stack::start();
    stack.jaeger = None;
    run(&["replay", EXAMPLE, "--endpoint", &stack.endpoint("grpc"), "--retry-for", "2s"])
        .expect(2, &["488 of the spans were not delivered"]);
}

#[test]
#[ignore = "needs Jaeger, the Collector, kube-apiserver and etcd"]
fn tail_carries_a_real_apiservers_blocks_through_a_collector_restart() {
    let (mut stack, scratch) = (Stack::start(), Scratch::new());
    let mut lab = lab("spans", &scratch.path("capture"));
    lab.args(["--verbosity", "2", "--hold", "30", "--kubeconfig", &scratch.path("kubeconfig")]);
    let mut lab = Process::start(&mut lab);
    lab.wait_for("ready:");
    let log = scratch.path("capture/apiserver.log");
    let mut tail = stack.tail(&[&log], &scratch);
    let replayed = || run(&["replay", &log, "--output", "-"]).spans();

    eventually("the first spans are in Jaeger", || !stack.stored(&replayed()).is_empty());
    stack.collector.take().unwrap().stop("TERM");
    tail.wait_for("cannot deliver");
    let with_audit_log = std::fs::read_to_string("deploy/daemonset.yaml").unwrap();
    let with_audit_log = scratch.write("audit.yaml", with_audit_log.replace("  #audit ", "  "));
    let dry_run = [
        "--kubeconfig",
        &scratch.path("kubeconfig"),
        "--cache-dir",
        &scratch.path("cache"),
        "apply",
        "--dry-run=server",
        "--validate=strict",
        "-f",
        "deploy/daemonset.yaml",
        "-f",
        &with_audit_log,
    ];
    // The lab makes etcd and webhooks fail on purpose.
    eventually("the manifest is accepted", || {
        Command::new(lab_program("kubectl")).args(dry_run).status().unwrap().success()
    });
    stack.start_collector();
    assert_eq!(lab.exit_code(), Some(0));
    tail.wait_for("delivering again");
    assert_eq!(tail.stop("TERM"), Some(0));

    let meta: Value =
        serde_json::from_slice(&std::fs::read(scratch.path("capture/meta.json")).unwrap()).unwrap();
    let sent = replayed();
    println!("{} blocks, {} spans\n{}", meta["trace_blocks"], sent.len(), tail.output());
    assert_eq!(meta["trace_blocks"], blocks(&sent).len());
    assert_same(&stack.stored(&sent), sent);
}

#[test]
#[ignore = "needs Jaeger, the Collector, kube-apiserver, etcd and strace"]
fn tail_puts_a_stock_control_planes_slow_request_into_jaeger_with_etcds_side() {
    let (stack, scratch, mut plane) = (Stack::start(), Scratch::new(), ControlPlane::start(&[]));
    let logs = ["apiserver.log", "etcd.log", "audit.jsonl"].map(|name| plane.log(name));
    let logs = logs.each_ref().map(String::as_str);
    let mut tail = stack.tail(&logs, &scratch);
    let trace_id = plane.slow_request().replace('-', "");
    eventually("the request is in Jaeger", || !list(&stack.page(&trace_id)["spans"]).is_empty());

    let page = stack.page(&trace_id);
    let processes = page["processes"].as_object().unwrap().values();
    let services: BTreeSet<_> = processes.map(|it| it["serviceName"].as_str().unwrap()).collect();
    assert_eq!(services, ["etcd", "kube-apiserver"].into());
    assert!(!std::fs::read_to_string(logs[0]).unwrap().contains("Trace["));
    let mut replayed = run(&[&["replay", "--output", "-"], &logs[..]].concat()).spans();
    replayed.retain(|span| span.trace == trace_id);
    assert_same(&stack.stored(&replayed), replayed);
    assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("with -v=2"));
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn a_request_that_is_replayed_with_its_audit_log_after_tail_is_drawn_once() {
    const ID: &str = "6373e54f-95ea-4f88-a5c1-ac5671302ef7";
    let (stack, scratch, trace_id) = (Stack::start(), Scratch::new(), ID.replace('-', ""));
    let _tail = stack.tail(&[EXAMPLE], &scratch);
    eventually("the request is in Jaeger", || !list(&stack.page(&trace_id)["spans"]).is_empty());
    let logs = [EXAMPLE, "--audit-log", EXAMPLE_AUDIT];
    run(&[&["replay", "--endpoint", &stack.endpoint("grpc")], &logs[..]].concat()).expect(0, &[]);

    let page = stack.page(&trace_id);
    let roots = list(&page["spans"]).iter().filter(|span| list(&span["references"]).is_empty());
    assert_eq!(roots.count(), 2, "Jaeger's own page has both versions");
    let bars = |source: &[&str]| -> Vec<String> {
        let drawn = run(&[&["search", "--audit-id", ID], source].concat()).expect(0, &[]).out;
        drawn.lines().filter(|line| line.contains('█')).map(String::from).collect()
    };
    assert!(!bars(&logs).is_empty());
    assert_eq!(bars(&["--jaeger", &stack.ui()]), bars(&logs));
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn parts_that_1_23_logged_apart_lie_in_their_requests_with_no_warning() {
    let (stack, log) = (Stack::start(), "tests/fixtures/lab/1.23.6/apiserver.log.gz");
    run(&["replay", log, "--endpoint", &stack.endpoint("grpc")]).expect(0, &[]);
    let sent = run(&["replay", log, "--output", "-"]).spans();
    let parts: Vec<_> = blocks(&sent).into_iter().filter(|it| !it.parent.is_empty()).collect();
    assert!(parts.len() > 50);
    for part in parts {
        let page = stack.page(&part.trace);
        assert!(list(&page["spans"]).iter().any(|span| span["spanID"] == part.id.as_str()));
    }
}

#[test]
#[ignore = "needs Jaeger and the Collector"]
fn the_link_to_jaeger_finds_the_traces_of_etcds_log_alone() {
    let (stack, log) = (Stack::start(), "examples/incident/etcd-1.log");
    let said = run(&["replay", log, "--endpoint", &stack.endpoint("grpc")]).expect(0, &[]).err;
    let link = said.lines().find_map(|line| Some(line.split_once("in Jaeger: ")?.1)).unwrap();
    let query = link.split_once('?').unwrap().1;
    let found = stack.get(&format!("/api/traces?{query}"), &[]);
    let sent = run(&["replay", log, "--output", "-"]).spans();
    assert_eq!(list(&found["data"]).len(), sent.iter().filter(|it| it.parent.is_empty()).count());
}

#[test]
#[ignore = "needs logrotate"]
fn logrotate_loses_nothing_in_any_mode() {
    let olddir = "olddir old\ncreateolddir";
    for mode in
        ["create", "copytruncate", &format!("create\n{olddir}"), &format!("copytruncate\n{olddir}")]
    {
        let (rig, log) = (Rig::new(), numbered(0..100));
        let path = rig.scratch.write("logs/api.log", "");
        let config = rig.scratch.write(
            "logrotate.conf",
            format!("{path} {{\n{mode}\nrotate 50\ncompress\ndelaycompress\n}}\n"),
        );
        let open = || std::fs::File::options().append(true).open(&path).unwrap();
        let (mut writer, mut tail) = (open(), Some(rig.tail("logs/api.log", &[])));
        for (number, part) in log.as_bytes().chunks(2500).enumerate() {
            let (before, after) = part.split_at(part.len() / 2);
            writer.write_all(before).unwrap();
            sleep(Duration::from_millis(130));
            assert!(
                Command::new("logrotate")
                    .args(["--force", "--state", &rig.scratch.path("status"), &config])
                    .status()
                    .unwrap()
                    .success()
            );
            // The writer learns of a new file only later.
            writer.write_all(after).unwrap();
            writer = open();
            match number {
                5 => assert!(!tail.take().unwrap().output().contains("gap")),
                9 => tail = Some(rig.tail("logs/api.log", &[])),
                _ => {}
            }
        }
        rig.assert_receives(&log);
        assert!(!tail.unwrap().output().contains("gap"));
    }
}
