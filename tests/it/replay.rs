//! The spans themselves: names, attributes, ids, zones and shifts.

use crate::support::logs::{Block, EPOCH_MS, numbered, stamped};
use crate::support::spans::{Span, blocks, sorted};
use crate::support::{EXAMPLE, MS, finish, klogspan, replay, run, run_on};

fn example(block_id: &str) -> Vec<Span> {
    let spans = run(&["replay", EXAMPLE, "--output", "-"]).spans();
    let from = spans.iter().position(|span| span.get("klogspan.block.id") == block_id).unwrap();
    spans[from..]
        .iter()
        .enumerate()
        .take_while(|(index, span)| *index == 0 || !span.is("block"))
        .map(|(_, span)| span.clone())
        .collect()
}

#[test]
fn a_list_printed_as_6399_ms_took_955() {
    let [request, etcd, _] = example("2115179765").try_into().unwrap();
    assert_eq!((&*request.name, request.kind, request.logged_name()), ("List secrets", 2, "List"));
    assert_eq!(request.trace, request.get("audit-id").replace('-', ""));
    for (key, value) in [
        ("user_agent.original", "OpenAPI-Generator/29.0.0/python"),
        ("user_agent.name", "OpenAPI-Generator"),
        ("http.request.method", "GET"),
        ("url.path", "/api/v1/namespaces/archive/secrets"),
        ("client.address", "127.0.0.1"),
        ("k8s.namespace.name", "archive"),
        ("klogspan.cause", "response"),
    ] {
        assert_eq!(request.get(key), value);
    }
    assert!((etcd.end - etcd.start - 955 * MS).abs() <= 2 * MS);
    assert_eq!(
        (
            etcd.get("klogspan.logged_ms"),
            etcd.get("db.system.name"),
            etcd.get("peer.service"),
            etcd.kind
        ),
        ("6399", "etcd", "etcd", 3)
    );
}

#[test]
fn ids_never_change() {
    let spans = replay(Block { audit_id: "job-7".into(), ..Block::numbered(0) }.text()).spans();
    assert_eq!(
        [&*spans[0].trace, &spans[0].id, &spans[1].id],
        ["7d26b635414e52e6f47b5f1dc413a7e8", "e5ebaf2df91e19c8", "242aba326c1e6e27"]
    );
}

#[test]
fn a_reused_id_is_no_identity() {
    let log = |audit_id: &str| {
        [0, 5000]
            .map(|start| {
                Block { audit_id: audit_id.into(), ..Block::numbered(0).during(start, 600) }.text()
            })
            .concat()
    };
    let (uuid, chosen) =
        (replay(log("72484AB7-470b-4b75-aab4-d82c00b5b68f")).spans(), replay(log("job")).spans());
    assert!(
        uuid[0].trace == "72484ab7470b4b75aab4d82c00b5b68f"
            && uuid[0].trace == uuid[2].trace
            && uuid[0].id != uuid[2].id
    );
    assert_ne!(chosen[0].trace, chosen[2].trace);
}

#[test]
fn only_a_real_error_sets_the_status() {
    for (err, status) in [("<nil>", None), ("no leader", Some("no leader"))] {
        let mut block = Block::numbered(0);
        block.items = vec![format!("---\"Txn call finished\" err:{err} {}", block.tail(600, 600))];
        assert_eq!(replay(block.text()).spans()[1].error.as_deref(), status);
    }
}

#[test]
fn old_names_lose_their_paths_and_counts() {
    let spans = run(&["replay", "-o", "-", "tests/fixtures/forms/dialect-1.14.log"]).spans();
    let names: Vec<&str> = spans
        .iter()
        .filter(|span| span.logged_name() != span.name)
        .map(|span| &*span.name)
        .collect();
    assert_eq!(
        names,
        ["Update leases", "Get configmaps", "List events", "Writing http response done"]
    );
}

#[test]
fn the_zone_is_never_the_machines() {
    let start = |args: &[&str], log: &str| {
        finish(
            klogspan([&["replay", "-o", "-"], args].concat()).env("TZ", "Asia/Tokyo"),
            log.as_bytes(),
        )
        .spans()[0]
            .start
            / MS
    };
    assert_eq!(start(&[], &numbered(0..1)), EPOCH_MS);
    assert_eq!(start(&["--timezone", "Asia/Kolkata"], &numbered(0..1)), EPOCH_MS - 19_800_000);
    assert_eq!(start(&["--timezone", "-03:00"], &numbered(0..1)), EPOCH_MS + 10_800_000);
    run(&["replay", "--timezone", "Mars/Olympus"]).expect(2, &["Europe/Berlin"]);
}

#[test]
fn only_a_real_offset_is_inferred() {
    let stamped = |stamp: &str| replay(stamped(stamp, &numbered(0..1)));
    assert_eq!(
        stamped("2026-01-02T04:15:01Z").expect(0, &["inferred UTC+05:45 for 1 trace"]).spans()[0]
            .start
            / MS,
        EPOCH_MS - 20_700_000
    );
    for late in [
        "2026-01-02T10:07:00Z",
        "2026-01-02T10:15:00Z",
        "2026-01-02T18:00:00+08:00",
        "2026-01-02T11:00:00.6Z 1767348000600",
    ] {
        assert_eq!(stamped(late).spans()[0].start / MS, EPOCH_MS, "{late}");
    }
}

#[test]
fn one_stamp_on_a_whole_log_shows_no_zone() {
    let ticket =
        serde_json::json!({ "at": "2026-01-02T11:00:30Z", "host": "cp1", "body": numbered(0..40) });
    let spans = replay(ticket.to_string()).spans();
    assert!(spans[0].start / MS == EPOCH_MS && spans[0].resource["host.name"] == "cp1");
    let batch = serde_json::json!({ "at": "2026-01-02T11:00:09Z", "body": numbered(0..9) });
    replay(batch.to_string()).expect(0, &["inferred UTC-01:00 for 9 traces"]);
}

#[test]
fn a_log_that_is_split_between_zones_says_so() {
    let log = stamped("2026-01-02T08:05:00Z", &numbered(0..1))
        + &stamped("2026-01-02T08:00:02Z", &numbered(1..2));
    replay(&log).expect(0, &["inferred UTC+02:00 for 1 trace", "assumed UTC for 1 other trace"]);
    run_on(&log, &["search", "--verb", "none"]).expect(1, &["12:00:00 UTC+02:00."]);
    replay(numbered(0..2)).expect(0, &["assumed UTC, as the log shows no zone"]);
}

#[test]
fn the_hour_that_autumn_repeats_keeps_its_order() {
    let block = |id, start: &str, clock: &str| {
        format!(
            "Trace[{id}]: \"Get\" (25-Oct-2026 {start}) (total time: 2000ms):\nTrace[{id}]: ---\"S\" 1500ms ({clock})\nTrace[{id}]: [2s] [2s] END\n"
        )
    };
    let log = block(1, "02:59:59.000", "02:00:00.500") + &block(2, "02:00:03.000", "02:00:04.500");
    let in_berlin =
        |log: &str| run_on(log, &["replay", "-o", "-", "--timezone", "Europe/Berlin"]).spans();
    let spans = in_berlin(&log);
    assert_eq!(
        sorted(in_berlin(&log.lines().rev().collect::<Vec<_>>().join("\n"))),
        sorted(spans.clone())
    );
    assert_eq!(
        spans.iter().map(|span| (span.end - spans[0].start) / MS).collect::<Vec<_>>(),
        [2000, 1500, 6000, 5500]
    );
}

#[test]
fn a_shift_moves_all_by_one_offset_and_never_merges() {
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64;
    let (plain, before) = (replay(numbered(0..5)).spans(), now());
    let shifted = run_on(numbered(0..5), &["replay", "-o", "-", "--shift-to-now"])
        .expect(0, &["shifted by"])
        .spans();
    assert!((before..now()).contains(&blocks(&shifted)[4].end));
    assert_eq!(shifted[0].get("klogspan.original_start"), "2026-01-02T10:00:00Z");
    for (old, new) in plain.iter().zip(&shifted) {
        assert!(
            new.start - old.start == shifted[0].start - plain[0].start
                && new.trace != old.trace
                && new.id != old.id
        );
    }
}

#[test]
fn flags_beat_variables_in_the_resource() {
    let mut command = klogspan(["replay", "-o", "-", "--resource-attribute", "b=flag"]);
    command
        .env("OTEL_RESOURCE_ATTRIBUTES", "a=x%20y,b=variable,service.name=listed")
        .env("OTEL_SERVICE_NAME", "named");
    let resource = finish(&mut command, numbered(0..1).as_bytes()).spans().remove(0).resource;
    assert_eq!(
        serde_json::json!(resource),
        serde_json::json!({ "a": "x y", "b": "flag", "service.name": "named" })
    );
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    for args in
        [&["replay", EXAMPLE, "-o", "-"][..], &["search", EXAMPLE, "--json"], &["report", EXAMPLE]]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = klogspan(args).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
