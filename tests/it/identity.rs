//! Who is who: content decides before names do, and what is not the control plane's decides nothing.

use chrono::{DateTime, TimeDelta};
use serde_json::{Value, json};

use crate::support::list;
use crate::support::logs::{Block, audit_event, klog, lines_of, numbered, time};
use crate::support::truth::{
    Capture, Files, incident_of, report_on, run_on_files, with_instants_moved,
};

fn names_of(report: &Value, kind: &str) -> Vec<String> {
    let logs = list(&report["sources"]).iter().filter(|log| log["kind"] == kind);
    logs.map(|log| log["name"].as_str().unwrap().rsplit('/').next().unwrap().into()).collect()
}

fn files<const COUNT: usize>(files: [(&str, String); COUNT]) -> Files {
    files.map(|(name, text)| (name.to_owned(), text)).into()
}

fn etcd(at: i64, level: &str, message: &str, fields: Value) -> String {
    let mut line = json!({ "level": level, "ts": time(at, "%FT%T%.6fZ"), "msg": message });
    line.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
    lines_of([line])
}

fn slow_sync(at: i64) -> String {
    etcd(at, "warn", "slow fdatasync", json!({ "took": "2s" }))
}

/// Whether `tail` sets a log aside. It must send the incidents that `report` finds.
#[cfg(unix)]
fn tail_sets_one_aside(logs: &[(String, String)]) -> bool {
    use crate::support::spans::{outlines, reported};
    let rig = crate::support::rig::Rig::new();
    for (name, text) in logs {
        rig.scratch.write(&format!("logs/{name}"), text);
    }
    let (mut tail, expected) = (rig.tail("logs", &[]), reported(&[&rig.scratch.path("logs")]));
    let has_judged = || tail.output().contains("no incident rests on its log");
    crate::support::process::eventually("all is sent", || {
        outlines(&rig.receiver.incidents()).len() >= expected.len()
            && (!expected.is_empty() || has_judged())
    });
    assert_eq!(tail.stop("TERM"), Some(0));
    assert_eq!(outlines(&rig.receiver.incidents()), expected, "{}", tail.output());
    tail.output().contains("no incident rests on its log")
}

#[test]
fn logs_of_the_same_minutes_are_of_different_servers_whatever_they_are_called() {
    let capture = Capture::named("1.33.4-etcd3.5-two-apiservers");
    let expected = capture.reasons(&report_on(&capture.logs));
    type Naming = fn(&str, &str) -> (String, String);
    let cases: [(Naming, [&str; 2]); 3] = [
        (
            |name, text| (name.replace('-', "."), text.into()),
            ["apiserver.1.log", "apiserver.2.log"],
        ),
        (|name, text| (name[..3].into(), text.into()), ["api#1", "api#2"]),
        (
            |name, text| ("all".into(), format!("==> {name} <==\n{text}")),
            ["all!apiserver-1.log", "all!apiserver-2.log"],
        ),
    ];
    for (naming, apiservers) in cases {
        let report =
            report_on(&Vec::from_iter(capture.logs.iter().map(|(name, text)| naming(name, text))));
        assert_eq!(names_of(&report, "apiserver"), apiservers);
        assert_eq!(
            (names_of(&report, "etcd").len(), capture.reasons(&report)),
            (3, expected.clone())
        );
    }
}

#[test]
fn a_copy_or_a_clock_that_was_set_back_is_no_other_server() {
    let set_back = numbered(0..200)
        + &(170..400)
            .map(|it| Block::numbered(it + 1000).during(1000 * it as i64 + 7, 600).text())
            .collect::<String>();
    for logs in [
        files([("a.log", numbered(0..90)), ("later.log", numbered(30..120))]),
        files([("a.log", numbered(0..90) + &numbered(0..90))]),
        files([("a.log", set_back)]),
    ] {
        let mut names = names_of(&report_on(&logs), "apiserver");
        names.dedup();
        assert_eq!(names, ["a.log"]);
    }
}

#[test]
fn another_etcd_cluster_is_not_blamed() {
    let (ours, other) = (Capture::named("1.29.4-etcd3.5"), Capture::named("1.34.3-etcd3.6"));
    let start = |it: &Capture| {
        DateTime::parse_from_rfc3339(it.faults[0]["start"].as_str().unwrap()).unwrap()
    };
    let apart = TimeDelta::seconds((start(&ours) - start(&other)).num_seconds());
    let theirs =
        with_instants_moved(other.log("etcd-3.log"), apart).replace("6d0b0162", "77770162");
    let both = [ours.logs.clone(), files([("shop.log", theirs)])].concat();
    #[cfg(unix)]
    assert!(tail_sets_one_aside(&both));
    let report = run_on_files(&both, &["report", "--json"]);
    assert_eq!(ours.reasons(&report.json()[0]), ours.reasons(&report_on(&ours.logs)));
    report.expect(0, &["an etcd cluster that the apiservers do not use", "shop.log"]);
}

#[test]
fn an_etcd_with_no_slow_request_is_judged_by_its_keys_and_its_namespace() {
    let read = |key: &str| {
        let fields = json!({ "took": "200ms", "prefix": "read-only range ", "request": format!("key:\"{key}\" ") });
        etcd(0, "warn", "apply request took too long", fields)
    };
    let pod = |namespace: &str, name: &str| format!("{namespace}_{name}-0_{:032}/{name}/0.log", 1);
    let started = klog(0, "server.go:150] Version: v1.30.3");
    for (path, first_line, is_ours) in [
        ("etcd.log".into(), read("by-dev/meta/session"), false),
        ("etcd.log".into(), read("/tenant/leases/kube-system/a"), true),
        ("etcd.log".into(), read("rke2/apiaddresses"), true),
        (pod("milvus", "etcd"), String::new(), false),
        (pod("kube-system", "etcd"), String::new(), true),
        (pod("tenant", "etcd"), String::new(), true),
    ] {
        let etcds = (path.clone(), first_line + &slow_sync(9000));
        let both = [(pod("tenant", "kube-apiserver"), started.clone()), etcds.clone()];
        assert_eq!(report_on(&both)["status"] == "incident", is_ours, "{path}");
        #[cfg(unix)]
        assert_eq!(tail_sets_one_aside(&both), !is_ours, "{path}");
        assert_eq!(report_on(&[etcds])["status"], "incident", "alone, it is what was asked about");
    }
}

#[test]
fn pods_of_one_name_in_two_namespaces_are_two_servers() {
    let pod = |namespace: &str, name: &str| format!("{namespace}_{name}-0_{:032}/{name}/0.log", 1);
    let serving = etcd(0, "info", "serving client traffic securely", json!({}));
    let logs = [
        (pod("tenant", "kube-apiserver"), klog(0, "server.go:150] Version: v1.30.3")),
        (pod("tenant", "etcd"), serving),
        (pod("milvus", "etcd"), slow_sync(9000)),
    ];
    let report = run_on_files(&logs, &["report", "--json"]);
    assert_eq!(report.json()[0]["incidents"], json!([]));
    assert!(report.err.contains("rests on them: milvus/etcd-0"), "{}", report.err);
    #[cfg(unix)]
    assert!(tail_sets_one_aside(&logs));
}

#[test]
fn an_add_on_neither_has_incidents_nor_vouches_for_the_apiserver() {
    let metrics = "/apis/metrics.k8s.io/v1beta1/pods";
    let httplog = |path: &str, latency: &str| -> String {
        let words = |it| {
            format!(
                r#"httplog.go:132] "HTTP" verb="GET" URI="{path}" latency="{latency}" userAgent="a" audit-ID="{latency}-{it}" srcIP="10.0.0.1:1" resp=200"#
            )
        };
        (0..60).map(|it| klog(it * 1000, &words(it))).collect()
    };
    let both =
        files([("a.log", httplog("/api/v1/nodes", "2ms")), ("b.log", httplog(metrics, "3s"))]);
    #[cfg(unix)]
    assert!(tail_sets_one_aside(&both));
    let both = report_on(&both);
    assert_eq!((&both["status"], &both["requests"]), (&json!("clear"), &json!(0)), "{both}");
    assert_eq!(both["other_programs"][0]["count"], 60);

    let audit = |path| {
        lines_of((0..60).map(|it| audit_event(it, path, it as i64 * 1000, 2, 200)))
            .replace("update", "get")
    };
    let statuses = [metrics, "/api/v1/nodes"]
        .map(|it| report_on(&files([("a", audit(it))]))["status"].clone());
    assert_eq!(statuses, ["unknown", "clear"]);
}

#[test]
fn a_quoted_log_counts_only_where_there_is_no_other() {
    let quoted = numbered(0..5).lines().map(|line| format!("      {line}\n")).collect::<String>();
    let pod = ("pod.yaml", format!("apiVersion: v1\nkind: Pod\nstatus:\n  message: |\n{quoted}"));
    assert_eq!(report_on(&files([pod.clone()]))["requests"], 5);
    let beside_its_log =
        run_on_files(&files([pod, ("z.log", numbered(4..6))]), &["report", "--json"]);
    assert_eq!(beside_its_log.json()[0]["requests"], 2);
    assert_eq!(names_of(&beside_its_log.json()[0], "apiserver"), ["z.log"]);
    beside_its_log.expect(0, &["only quote lines of a log", "pod.yaml"]);
}

#[test]
fn a_member_that_logs_only_warnings_costs_reasons_and_gives_no_other() {
    let capture = Capture::named("1.29.4-etcd3.5");
    let plain = capture.reasons(&report_on(&capture.logs));
    let is_kept = |line: &&str| !line.starts_with(r#"{"level":"info""#);
    let report = report_on(&capture.changed(|name, text| {
        text.split_inclusive('\n')
            .filter(|line| !name.starts_with("etcd") || is_kept(line))
            .collect()
    }));
    assert!(
        capture.reasons(&report).iter().zip(&plain).all(|(it, plain)| it.is_null() || it == plain)
    );
    assert!(report["incidents"].to_string().contains("--log-level=info"));
}

#[test]
fn with_one_nodes_logs_an_election_names_the_member_whose_log_is_missing() {
    let mut capture = Capture::named("1.34.3-etcd3.6");
    capture.logs.retain(|(name, _)| ["apiserver.log", "etcd-2.log"].contains(&&**name));
    let report = report_on(&capture.logs);
    let election = incident_of(&report, &capture.faults[0]);
    let says =
        |key: &str, words| assert!(election[key].as_str().unwrap().contains(words), "{election}");
    says(
        "why",
        "That is a symptom, and its cause may be on another node: that of member 59675c0322883a6d",
    );
    says("advice", "Add the log of member 59675c0322883a6d");
}

#[test]
fn advice_asks_only_for_a_log_that_is_missing_and_can_be_had() {
    let slow = |user: &str| {
        lines_of((0..5).map(|it| audit_event(it, "/api/v1/nodes/n", it as i64 * 100, 900, 200)))
            .replace("ann", user)
    };
    let member = |voters: &str| {
        let listed = etcd(
            -9000,
            "info",
            &format!("a switched to configuration voters=({voters})"),
            json!({}),
        );
        listed + &etcd(-8000, "info", "starting local member", json!({ "local-member-id": "a" }))
    };
    let compaction = |at| etcd(at, "info", "finished scheduled compaction", json!({}));
    for (user, etcds, expected) in [
        ("ann", String::new(), "kubectl -n kube-system logs etcd-NODE"),
        ("eks:node-manager", String::new(), "Give the provider's support"),
        ("aksService", String::new(), "Give the provider's support"),
        (
            "system:serviceaccount:openshift-kube-apiserver-operator:a",
            String::new(),
            "oc adm inspect",
        ),
        ("ann", member("10 11 12") + &compaction(9000), "Add the log of member b and member c"),
        ("ann", member("10") + &compaction(9000), "Add the apiserver's own log"),
        ("ann", member("10"), "If you fetched etcd's log before 2026-01-02T10:00:02Z"),
        ("ann", compaction(-9000) + &compaction(9000), "If etcd has more than one member"),
        ("ann", compaction(-900_000) + &compaction(900_000), "with its rotated files"),
    ] {
        let report = report_on(&files([("audit.log", slow(user)), ("etcd.log", etcds)]));
        let advice = report["incidents"][0]["advice"].as_str().unwrap();
        assert!(advice.contains(expected), "{expected:?} is not in {advice:?}");
    }
}

#[test]
fn members_logs_give_the_same_reasons_newest_first_and_beside_an_extract() {
    for name in ["1.34.3-etcd3.6", "1.33.4-etcd3.5-two-apiservers"] {
        let capture = Capture::named(name);
        let reversed = capture.changed(|name, text| {
            if name.starts_with("etcd") {
                text.split_inclusive('\n').rev().collect()
            } else {
                text.into()
            }
        });
        let joined = reversed
            .iter()
            .map(|(name, text)| {
                (
                    name.split("-").next().filter(|it| *it == "etcd").unwrap_or(name).to_owned(),
                    text.clone(),
                )
            })
            .collect();
        let slow = capture
            .log("etcd-3.log")
            .split_inclusive('\n')
            .filter(|it| it.contains("took too long"))
            .collect();
        let with_an_extract = [capture.logs.clone(), files([("slow.txt", slow)])].concat();
        let expected = capture.reasons(&report_on(&capture.logs));
        for logs in [joined, reversed, with_an_extract] {
            let report = report_on(&logs);
            assert_eq!(
                (names_of(&report, "etcd").len(), capture.reasons(&report)),
                (3, expected.clone())
            );
        }
    }
}

#[test]
fn the_log_of_the_previous_container_is_the_same_servers() {
    let started = |at| klog(at, "server.go:150] Version: v1.30.3");
    let logs = files([
        ("api-previous.log", started(0) + &numbered(40..42)),
        ("api.log", started(300_000) + &numbered(301..305)),
    ]);
    let report = report_on(&logs);
    assert_eq!(names_of(&report, "apiserver"), ["api.log"]);
    assert!(report["incidents"].to_string().contains("apiserver-restart"), "{report}");
}

#[test]
fn two_etcd_clusters_of_which_neither_is_seen_in_use_are_said_to_be_two() {
    let member = |id: &str, voters: &str, at| {
        let listed = etcd(
            at,
            "info",
            &format!("{id} switched to configuration voters=({voters})"),
            json!({}),
        );
        listed
            + &etcd(at, "info", "starting local member", json!({ "local-member-id": id }))
            + &slow_sync(60_000 + at)
    };
    for (other, are_two) in [
        (member("b", "10 11 12", 1), false),
        (member("f", "15", 1), true),
        (member("a", "10", 1), true),
    ] {
        let report =
            report_on(&files([("one.log", member("a", "10 11 12", 0)), ("other.log", other)]));
        assert_eq!(report["verdict"].to_string().contains("from 2 clusters"), are_two, "{report}");
    }
}

#[test]
fn a_hosted_control_plane_is_known_by_the_names_of_its_logs() {
    let slow = numbered(0..5);
    let of_pod = |pod: &str| crate::support::logs::stamped(&format!("pod={pod}"), &slow);
    for (path, text, is_hosted) in [
        (format!("kube-apiserver-{:032}/000000", 1), slow.clone(), true),
        ("a.log".into(), of_pod("kube-apiserver-6d4f8b9c7d-x2k9p"), true),
        ("a.log".into(), of_pod("kube-apiserver-control-node1"), false),
    ] {
        let advice = report_on(&[(path, text)])["incidents"][0]["advice"].to_string();
        assert_eq!(advice.contains("provider"), is_hosted, "{advice}");
    }
}
