use serde_json::{Value, json};

use crate::model::EtcdCall;
use crate::parse::line_reader::tests::{assert_kinds, klog, only, read, shown};

const UPDATE: &str = r#"compare:<target:MOD key:"/r/pods/a/b" mod_revision:26 > success:<request_put:<key:"/r/pods/a/b" value_size:9 >> failure:<>"#;

fn zap(message: &str, fields: Value) -> String {
    let rest = fields.to_string();
    let comma = if rest == "{}" { "" } else { "," };
    format!(
        r#"{{"level":"warn","ts":"2026-01-02T10:00:03.000000Z","caller":"a/a.go:1","msg":"{message}"{comma}{}"#,
        &rest[1..]
    )
}

fn capnslog(message: &str) -> String {
    format!("2026-01-02 10:00:03.000000 W | {message}")
}

fn stats(method: &str, request: &str, size: i64) -> String {
    let fields = json!({
        "start time": "2026-01-02T10:00:00.5Z", "time spent": "2.25s", "remote": "10.0.0.1:5317",
        "response type": format!("/etcdserverpb.{method}"), "response count": 0, "response size": size,
        "request content": request,
    });
    zap("request stats", fields)
}

fn trace(operation: &str, detail: &str, steps: &[&str]) -> String {
    let steps: Vec<_> = steps.iter().map(|step| format!("trace[7] {step}")).collect();
    let fields = json!({ "detail": detail, "duration": "2.25s", "start": "2026-01-02T10:00:00.5Z", "steps": steps });
    zap(&format!("trace[7] {operation}"), fields)
}

/// As JSON, as text, and as the journal has the text.
fn slow_applies(prefix: &str, request: &str, result: &str) -> [String; 3] {
    let mut fields = json!({ "took": "2.25s", "prefix": prefix, "request": request });
    match result.strip_prefix("error:") {
        Some(error) => fields["error"] = error.into(),
        None => fields["response"] = result.into(),
    }
    let words = format!(
        "{prefix}request {request:?} with result {result:?} took too long (2.25s) to execute"
    );
    [
        zap("apply request took too long", fields),
        capnslog(&format!("etcdserver: {words}")),
        format!("Jan 02 10:00:03 n1 etcd[9]: {words}"),
    ]
}

/// The method, and the fields that are known.
fn facts(call: &EtcdCall) -> String {
    let Value::Object(fields) = serde_json::to_value(call).unwrap() else { unreachable!() };
    let known = fields.iter().filter(|(key, value)| {
        !matches!(&***key, "excerpt" | "method")
            && (value.is_string() || value.is_number() || **value == true)
    });
    let mut known: Vec<_> = known.map(|(key, value)| format!(" {key}={value}")).collect();
    known.sort();
    call.method.name().to_owned() + &known.concat().replace('"', "")
}

#[test]
fn stats_give_the_whole_call() {
    assert_eq!(shown(&stats("KV/Txn", UPDATE, 38)), ["2026-01-02T10:00:02.750Z 2.25 s etcd Txn"]);
    for (line, expected) in [
        (
            stats("KV/Txn", UPDATE, 38),
            "Txn expected_revision=26 key=/r/pods/a/b remote=10.0.0.1 response_bytes=38",
        ),
        (stats("KV/Txn", "", 0), "Txn remote=10.0.0.1"),
        (
            stats("KV/Range", r#"key:"/r/pods/" range_end:"/r/pods0" count_only:true "#, 0),
            "Range counts_only=true key=/r/pods/ range_end=/r/pods0 remote=10.0.0.1",
        ),
        (stats("Lease/LeaseGrant", "", -1), "LeaseGrant remote=10.0.0.1"),
    ] {
        let reading = only(&line);
        assert!(reading.call().records.stats);
        assert_eq!(facts(reading.call()), expected);
    }
    assert!(read(&stats("Maintenance/Defragment", "", -1)).is_empty());
    assert!(read(&stats("KV/Range", "", 9).replace("2.25s", "2ms")).is_empty());
}

#[test]
fn a_trace_gives_its_steps() {
    let steps =
        ["'process raft request'  (duration: 2s)", "'compare' {key:/a' (b); } (duration: 250ms)"];
    let line = trace(
        "transaction",
        "{read_only:false; response_revision:27; number_of_response:1; }",
        &steps,
    );
    assert_eq!(shown(&line), ["2026-01-02T10:00:02.750Z 2.25 s etcd Txn"]);
    let reading = only(&line);
    let steps = reading
        .call()
        .steps
        .iter()
        .map(|step| (&*step.name, step.duration.whole_millis(), step.waits_for_raft));
    assert_eq!(
        steps.collect::<Vec<_>>(),
        [("process raft request", 2000, true), ("compare", 250, false)]
    );
    for (line, expected) in [
        (line, "Txn response_revision=27"),
        (
            trace(
                "range",
                "{range_begin:/r/a; range_end:; response_count:1; response_revision:9; }",
                &[],
            ),
            "Range key=/r/a response_count=1 response_revision=9",
        ),
        (
            trace("put", "{key:/r/a; req_size:9; response_revision:9; }", &[]),
            "Put key=/r/a response_revision=9",
        ),
        (
            trace(
                "linearizableReadLoop",
                "{readStateIndex:2; }",
                &["'read index received'  (duration: 2s)"],
            ),
            "linearizableReadLoop",
        ),
    ] {
        let reading = only(&line);
        assert!(reading.call().records.trace);
        assert_eq!(facts(reading.call()), expected);
    }
}

#[test]
fn a_slow_apply_is_the_same_in_every_form() {
    let read = "read-only range ";
    for (prefix, request, result, expected) in [
        (
            read,
            r#"key:"/r/a/" range_end:"/r/a0" "#,
            "range_response_count:160 size:3204",
            "Range key=/r/a/ range_end=/r/a0 response_bytes=3204 response_count=160",
        ),
        (read, r#"key:"/r/a" "#, "error:context canceled", "Range error=context canceled key=/r/a"),
        (
            "",
            &format!("header:<ID:15 username:\"u\" > txn:<{UPDATE}>"),
            "size:16",
            "Txn expected_revision=26 key=/r/pods/a/b response_bytes=16",
        ),
        (
            "",
            "header:<ID:15 > lease_grant:<ttl:15-second id:70cc>",
            "size:41",
            "LeaseGrant response_bytes=41",
        ),
        ("", "header:<ID:15 > compaction:<revision:9 > ", "size:5", "Compact response_bytes=5"),
    ] {
        for line in slow_applies(prefix, request, result) {
            let reading = only(&line);
            assert!(reading.call().records.apply && reading.length.whole_millis() == 2250);
            assert_eq!(facts(reading.call()), expected, "{line}");
        }
    }
}

#[test]
fn all_records_spell_a_key_alike() {
    let request = r#"key:"/r/\303\251\"\000" "#;
    let others = [stats("KV/Range", request, 9), trace("range", "{range_begin:/r/é\"\0; }", &[])];
    for line in slow_applies("read-only range ", request, "").iter().chain(&others) {
        assert_eq!(only(line).call().key.as_deref(), Some(r#"/r/é"\000"#), "{line}");
    }
}

#[test]
fn no_value_is_kept() {
    for request in [
        r#"header:<ID:1 > put:<key:"/r/a" value:"SECRET" > "#,
        r#"header:<ID:1 > txn:<success:<request_put:<value:"a\" key:\"SECRET\" SECRET:<" > > >"#,
        "header:<ID:1 > authenticate:<name:root simple_token:SECRET>",
        r#"ID:1 Method:"PUT" Path:"/1/a" Val:"SECRET" "#,
    ] {
        let others = [
            stats("KV/Put", request, 9),
            zap(
                "failed to apply request",
                json!({ "request": request, "error": "etcdserver: no space" }),
            ),
            capnslog(&format!(
                "etcdserver: failed to apply request,took 1ms,request {request},resp ,err is etcdserver: no space"
            )),
            zap(
                "starting an etcd server",
                json!({ "etcd-version": "3.6.5", "discovery-token": "SECRET" }),
            ),
        ];
        for line in slow_applies("", request, "size:4").iter().chain(&others) {
            assert!(!format!("{:?}", only(line)).contains("SECRET"), "{line}");
        }
    }
}

#[test]
fn delays_have_their_lengths() {
    let late = json!({ "to": "9a", "heartbeat-interval": "100ms", "expected-duration": "200ms", "exceeded-duration": "567ms" });
    let defrag = [
        capnslog("etcdserver/api/v3rpc: starting to defragment the storage backend...")
            .replace(":03.0", ":01.5"),
        capnslog("etcdserver/api/v3rpc: finished defragmenting the storage backend"),
    ];
    for (log, expected) in [
        (zap("slow fdatasync", json!({ "took": "1.2s" })), "1.20 s etcd SlowSync"),
        (capnslog("wal: sync duration of 1.2s, expected less than 1s"), "1.20 s etcd SlowSync"),
        (
            "2026-01-02T10:00:03Z\twarn\twal/wal.go:805\tslow fdatasync\t{\"took\": \"1.2s\"}"
                .into(),
            "1.20 s etcd SlowSync",
        ),
        (
            format!(
                "Jan 02 10:00:03 n1 k3s[9]: {}",
                zap("slow fdatasync", json!({ "took": "1.2s" }))
            ),
            "1.20 s etcd SlowSync",
        ),
        (
            zap(
                "leader failed to send out heartbeat on time; took too long, leader is overloaded",
                late,
            ),
            "667 ms etcd LateHeartbeat",
        ),
        (
            capnslog(
                "etcdserver: failed to send out heartbeat on time (exceeded the 100ms timeout for 567ms, to 9a)",
            ),
            "667 ms etcd LateHeartbeat",
        ),
        (
            capnslog(
                "etcdserver: failed to send out heartbeat on time (exceeded the 100ms timeout for 567ms)",
            ),
            "667 ms etcd LateHeartbeat",
        ),
        (
            zap(
                "waiting for ReadIndex response took too long, retrying",
                json!({ "retry-timeout": "500ms" }),
            ),
            "500 ms etcd SlowReadIndex",
        ),
        (
            zap(
                "timed out waiting for read index response (local node)",
                json!({ "timeout": "7s" }),
            ),
            "7.00 s etcd SlowReadIndex",
        ),
        (
            zap("finished defragmenting directory", json!({ "took": "1.5s" })),
            "1.50 s etcd Defragmented",
        ),
        (zap("defragmented", json!({ "took": "1.5s" })), "1.50 s etcd Defragmented"),
        (defrag.join("\n"), "1.50 s etcd Defragmented"),
    ] {
        let last = shown(&log).pop().unwrap_or_default();
        assert!(last.contains("10:00:03") && last.ends_with(expected), "{last} from {log}");
    }
}

#[test]
fn rafts_lines_are_read_under_every_logger() {
    for (words, expected) in [
        ("raft.node: a lost leader b at term 2", "LeaderLost { member: 10, leader: 11 }"),
        (
            "raft.node: a elected leader b at term 3",
            "LeaderElected { member: 10, leader: 11, previous: None }",
        ),
        (
            "raft.node: a changed leader from c to b at term 4",
            "LeaderElected { member: 10, leader: 11, previous: Some(12) }",
        ),
        (
            "a switched to configuration voters=(10 18446744073709551615) learners=(3)",
            "Members { ids: [10, 18446744073709551615] }",
        ),
        ("newRaft a [peers: [a,b], term: 2, commit: 9]", "Members { ids: [10, 11] }"),
        ("a switched to configuration voters=()", ""),
        ("newRaft a [peers: [], term: 0, commit: 0]", ""),
        ("a became leader at term 3", ""),
        ("raft.node: a at term 3", ""),
    ] {
        let lines = [
            zap(words, json!({})),
            capnslog(&format!("raft: {words}")),
            format!("raft2026/01/02 10:00:03 INFO: {words}"),
        ];
        assert_kinds(lines.map(|line| (line, expected)));
    }
}

#[test]
fn a_member_tells_of_its_life_its_peers_and_its_upkeep() {
    let plain = |message| zap(message, json!({}));
    let started = r#"Started { version: Some("3.4.16") }"#;
    let member = "IsMember { id: 10 }";
    assert_kinds([
        (zap("starting an etcd server", json!({ "etcd-version": "3.4.16" })), started),
        (capnslog("etcdmain: etcd Version: 3.4.16"), started),
        (zap("restarting local member", json!({ "local-member-id": "a" })), member),
        (capnslog("etcdserver: starting member a in cluster c"), member),
        (plain("ready to serve client requests"), "Serving"),
        (plain("received signal; shutting down"), "Stopping"),
        (capnslog("pkg/osutil: received terminated signal, shutting down..."), "Stopping"),
        (
            zap("peer became inactive (message send to peer failed)", json!({ "peer-id": "b" })),
            "PeerLost { peer: 11 }",
        ),
        (capnslog("rafthttp: peer b became inactive"), "PeerLost { peer: 11 }"),
        (zap("peer became active", json!({ "peer-id": "b" })), "PeerBack"),
        (plain("defragmenting"), "DefragBegan"),
        (capnslog("mvcc: finished scheduled compaction at 9 (took 2s)"), "Compacted"),
        (zap("alarm raised", json!({ "alarm": "NOSPACE" })), "NoSpace"),
        (capnslog("etcdserver: alarm NOSPACE raised by peer a"), "NoSpace"),
        (plain("message exceeded backend quota; raising alarm"), "NoSpace"),
        (zap("alarm disarmed", json!({ "alarm": "NOSPACE" })), ""),
        (
            zap(
                "failed to apply request",
                json!({ "error": "etcdserver: requested lease not found" }),
            ),
            "",
        ),
        (plain("finished defragment"), ""),
        (klog("a.go:1", "ready to serve client requests"), ""),
    ]);
}

#[test]
fn the_records_of_3_7_read_as_those_before_it() {
    let (detail, step) = ("{range_begin:/a; response_count:1; }", "'range keys'  (duration: 2s)");
    let fields = json!({
        "trace_id": 7, "operation": "range", "detail": detail, "duration": "2.25s",
        "start": "2026-01-02T10:00:00.5Z", "steps": [step],
    });
    for (new, old) in [
        (zap("trace", fields), trace("range", detail, &[step])),
        (
            stats("KV/Range", r#"key:"/a/b\x00"  range_end:"/a0"  count_only:true"#, 9),
            stats("KV/Range", r#"key:"/a/b\000" range_end:"/a0" count_only:true "#, 9),
        ),
    ] {
        let [new, old] = [new, old].map(|line| {
            let reading = only(&line);
            format!("{} {:?}", facts(reading.call()), reading.call().steps)
        });
        assert_eq!(new, old);
    }
}
