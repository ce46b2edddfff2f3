//! The files in `deploy/` follow the right logs.

use std::fs;

use glob::Pattern;

use crate::support::INCIDENT;
use crate::support::process::eventually;
use crate::support::rig::{Rig, Scrape};

fn follows(file: &str, path: &str) -> bool {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut globs = lines.flat_map(str::split_whitespace).filter(|word| word.ends_with("*.log"));
    globs.any(|glob| Pattern::new(glob).unwrap().matches(&format!("/var/log/pods/{path}")))
}

#[test]
fn the_control_plane_is_followed_and_no_other_pod() {
    // Whether the DaemonSet follows it, and whether the unit does.
    for (path, expected) in [
        ("kube-system_kube-apiserver-cp1_0a1b/kube-apiserver/0.log", [true, true]),
        ("kube-system_etcd-cp1_0a1b/etcd/3.log", [true, true]),
        ("kube-system_kube-scheduler-cp1_0a1b/kube-scheduler/0.log", [true, true]),
        ("openshift-kube-apiserver_kube-apiserver-cp1_0a1b/kube-apiserver/0.log", [true, false]),
        ("openshift-etcd_etcd-cp1_0a1b/etcd/0.log", [true, false]),
        ("openshift-etcd_etcd-cp1_0a1b/etcd-metrics/0.log", [false, false]),
        ("tenant_kube-apiserver-6f7d_0a1b/kube-apiserver/0.log", [false, false]),
        ("shop_etcd-0_0a1b/etcd/0.log", [false, false]),
    ] {
        let files = ["deploy/daemonset.yaml", "deploy/klogspan.service"];
        assert_eq!(files.map(|file| follows(file, path)), expected, "{path}");
    }
}

/// promtool tests the rules on made-up series, and so cannot see a metric that is misnamed.
#[test]
fn the_alerts_use_only_metrics_that_tail_serves() {
    let (rig, scrape) = (Rig::new(), Scrape::new());
    let tail = rig.tail("logs/*", &scrape.flags());
    tail.wait_for("no file matches yet");
    rig.copy_logs(INCIDENT);
    let rules = fs::read_to_string("deploy/prometheus-rules.yaml").unwrap();
    let series = regex::Regex::new(r#"klogspan_\w+(\{\w+="\w+"\})?"#).unwrap();
    assert!(series.is_match(&rules));
    for name in series.find_iter(&rules).map(|found| found.as_str()) {
        let is_it =
            |line: &str| line.strip_prefix(name).is_some_and(|rest| rest.starts_with([' ', '{']));
        eventually(name, || scrape.text().lines().any(is_it));
    }
}

#[test]
fn every_alert_links_to_its_own_part_of_the_runbook() {
    let [rules, runbook] = ["deploy/prometheus-rules.yaml", "docs/runbook.md"]
        .map(|it| fs::read_to_string(it).unwrap());
    let alerts = Vec::from_iter(rules.split("- alert: ").skip(1));
    assert!(alerts.len() >= 10);
    for alert in alerts {
        let name = alert.lines().next().unwrap();
        assert!(
            alert.contains(&format!("runbook_url: docs/runbook.md#{}\n", name.to_lowercase())),
            "{name}"
        );
        assert!(runbook.contains(&format!("# {name}\n")), "{name}");
    }
}
