//! From a slow disk in a live cluster to the alert and to Jaeger, with a `tail` on each node.
//!
//! The quiet part needs a machine that nothing else keeps busy, so `.ci/run` runs this by itself.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::real::Stack;
use crate::stock::{Lab, lab, setting};
use crate::support::process::{Process, eventually, free_port, http};
use crate::support::rig::Scrape;
use crate::support::{Scratch, klogspan, list, run};

/// With the project's own rules.
struct Prometheus {
    port: u16,
    _process: Process,
}

impl Prometheus {
    fn scraping(targets: &[Scrape], scratch: &Scratch) -> Self {
        let targets = Vec::from_iter(targets.iter().map(|it| &it.address));
        let config = json!({
            "global": { "scrape_interval": "2s", "evaluation_interval": "2s" },
            "rule_files": [std::fs::canonicalize("deploy/prometheus-rules.yaml").unwrap()],
            "scrape_configs": [{ "job_name": "klogspan", "static_configs": [{ "targets": targets }] }],
        });
        let (port, mut command) = (free_port(), Command::new(setting("KLOGSPAN_PROMETHEUS")));
        command.args([
            format!("--config.file={}", scratch.write("prometheus.yaml", config.to_string())),
            format!("--storage.tsdb.path={}", scratch.path("series")),
            format!("--web.listen-address=127.0.0.1:{port}"),
        ]);
        Self { port, _process: Process::start(&mut command).listening_on(port) }
    }

    /// The labels of each series that the query gives.
    fn query(&self, query: &str) -> Vec<Value> {
        let url = format!("http://127.0.0.1:{}/api/v1/query", self.port);
        let url = url::Url::parse_with_params(&url, [("query", query)]).unwrap();
        let answer: Value = serde_json::from_str(&http(url.as_str(), None).1).unwrap_or_default();
        list(&answer["data"]["result"]).iter().map(|it| it["metric"].clone()).collect()
    }
}

#[test]
#[ignore = "needs Jaeger, the Collector, Prometheus, kube-apiserver, etcd and strace"]
fn a_slow_disk_on_one_node_pages_with_its_reason_and_is_one_incident_in_jaeger() {
    let (stack, scratch) = (Stack::start(), Scratch::new());
    let cluster = Lab::start(&mut lab("nodes", &scratch.path("logs")));
    let scrapes = [(); 3].map(|()| Scrape::new());
    let start_tail = |(node, scrape): (u8, &Scrape)| {
        let logs = [
            format!("apiserver-{node}.log"),
            format!("etcd-{node}.log"),
            format!("audit-{node}.jsonl"),
        ];
        let mut tail = klogspan(["tail", "--from-end", "--endpoint", &stack.endpoint("grpc")]);
        tail.args(logs.map(|name| scratch.path(&format!("logs/{name}")))).args(scrape.flags());
        tail.args(["--state-dir", &scratch.path(&format!("state-{node}"))]);
        Process::start(tail.args(["--resource-attribute", &format!("k8s.node.name=cp{node}")]))
    };
    let tails = Vec::from_iter((1..).zip(&scrapes).map(start_tail));
    let prometheus = Prometheus::scraping(&scrapes, &scratch);
    let search = || run(&["search", "--jaeger", &stack.ui(), "--since", "2h", "--json"]);

    let scraped = r#"sum_over_time(klogspan_visibility{level="requests"}[5m]) >= 15"#;
    eventually("each has been quiet for half a minute", || prometheus.query(scraped).len() == 3);
    assert_eq!(prometheus.query("count_over_time(ALERTS[5m])"), Vec::<Value>::new());
    search().expect(1, &["no incident"]);

    let member = cluster.inject();
    let alert = format!(
        r#"ALERTS{{alertname="ControlPlaneIncident",alertstate="firing",reason="etcd-disk",subject="{member}"}}"#
    );
    eventually("the alert fires", || prometheus.query(&alert).len() == 1);
    tails.iter().for_each(|tail| tail.wait_for("incident opened"));
    eventually("all is over", || prometheus.query("klogspan_incidents_open > 0").is_empty());
    let nodes = |incident: &Value| {
        BTreeSet::from_iter(list(&incident["seen_from"]).iter().map(|it| it["node"].to_string()))
            .len()
    };
    eventually("every node has sent it", || search().json().iter().map(nodes).sum::<usize>() >= 3);

    tails.iter().for_each(|tail| println!("{}", tail.output()));
    println!("{}", run(&["search", "--jaeger", &stack.ui(), "--since", "2h"]).out);
    let [incident] = &search().json()[..] else { panic!("it is not one incident") };
    assert_eq!([&incident["reason"], &incident["subject"]], ["etcd-disk", &member]);
    let trace_id = incident["link"].as_str().unwrap().rsplit('/').next().unwrap();
    let span = stack.page(trace_id)["spans"][0].take();
    let request = stack.page(span["references"][0]["traceID"].as_str().unwrap());
    assert!(request["processes"].to_string().contains(r#""serviceName":"etcd""#), "{request}");
}
