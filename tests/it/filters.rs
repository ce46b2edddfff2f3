//! The filters that all commands share.

use crate::support::logs::{Block, audit_id, numbered, stamped};
use crate::support::{EXAMPLE, run, run_on};

#[test]
fn every_command_has_the_same_filters() {
    let lease = Block {
        name: "Update",
        url: "/apis/coordination.k8s.io/v1/namespaces/ops/leases/l/status".into(),
        agent: "op/1 (x)".into(),
        ..Block::numbered(5).during(3_600_000, 2000)
    };
    let log = numbered(0..3) + &lease.text();
    for (filter, matches) in [
        (["--verb", "put"], 1),
        (["--verb", "get,update"], 4),
        (["--resource", "leases"], 1),
        (["--resource", "leases/scale"], 0),
        (["--namespace", "shop"], 3),
        (["--client", "OP"], 1),
        (["--client", "10.0.0.7"], 4),
        (["--cause", "etcd"], 3),
        (["--name", "ops/l"], 1),
        (["--server", "stdin"], 4),
        (["--webhook", "a.example"], 0),
        (["--user", "ann"], 0),
        (["--status", "5xx"], 0),
        (["--user-agent", r"\(x\)$"], 1),
        (["--min-duration", "2s"], 1),
        (["--since", "2026-01-02 10:00:02.5"], 2),
        (["--until", "2026-01-02T11:00:01+01:00"], 2),
        (["--audit-id", &audit_id(1)], 1),
    ] {
        let with = |command: &[&str]| run_on(&log, &[command, &filter].concat());
        let blocks = |command| with(&[command, "-o", "-"]).spans().len() / 2;
        assert_eq!(
            [with(&["search", "--json"]).json().len(), blocks("replay"), blocks("tail")],
            [matches; 3],
            "{filter:?}"
        );
        assert_eq!(
            with(&["report", "--json"]).expect((matches == 0).into(), &[]).json()[0]["traces"],
            matches
        );
    }
    run_on(&log, &["search", "--since", "yesterday"]).expect(2, &["30m"]);
}

#[test]
fn a_time_with_no_zone_is_on_the_logs_clock() {
    let log = stamped("2026-01-02T04:30:02Z", &numbered(0..3));
    for (since, until) in [
        ("2026-01-02 10:00:01", "2026-01-02 10:00:01.5"),
        ("2026-01-02T04:30:01Z", "2026-01-02T04:30:01.5Z"),
        ("2026-01-02 10:00:01", "2026-01-02T04:30:01.5Z"),
    ] {
        let found = run_on(&log, &["search", "--json", "--since", since, "--until", until]).json();
        assert!(found.len() == 1 && found[0]["audit_id"] == audit_id(1), "{since} to {until}");
    }
    run(&["search", EXAMPLE, "--until", "2026-12-31 1"]).expect(1, &["No request matches --until"]);
    run(&["search", EXAMPLE, "--until", "05:57:1"]).expect(2, &["is no time"]);
    run(&["search", EXAMPLE, "--status", "4x0"]).expect(2, &["such as 5xx"]);
    run(&["search", EXAMPLE, "--since", "1h", "--until", "2h"]).expect(2, &["is after"]);
}
