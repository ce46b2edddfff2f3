//! A question about some times, or about one request, has the same answer as when all is decoded.

use crate::support::logs::{Block, PlainEvent, audit_id, httplog};
use crate::support::{Scratch, run};

const MINUTE: i64 = 60_000;
/// The numbers of a request in the short incident and of one in the long one.
const SLOW: [usize; 2] = [100_005, 200_150];

/// An hour of quick requests. Some are slow for a moment at 10:10, and others from 10:25 to 10:45.
fn requests() -> Vec<PlainEvent> {
    let quick = (0..7200).map(|it| PlainEvent {
        agent: ["a/1", "b/1", "c/1"][it % 3],
        ..PlainEvent::numbered(it).ending(it as i64 * 500, 3)
    });
    let slow = |first: usize, count, start, pause| {
        (0..count).map(move |it| PlainEvent {
            agent: "kubelet/v1.28.13",
            status: if it % 4 == 0 { 504 } else { 200 },
            ..PlainEvent::numbered(first + it).ending(start + it as i64 * pause, 1500)
        })
    };
    let (short, long) =
        (slow(100_000, 20, 10 * MINUTE, 200), slow(200_000, 600, 25 * MINUTE, 2000));
    let mut all = Vec::from_iter(quick.chain(short).chain(long));
    all.sort_by_key(|it| it.end);
    all
}

/// Each event after its receipt.
fn audit_log(requests: &[PlainEvent]) -> Vec<String> {
    let receipt = |it: &PlainEvent| PlainEvent {
        stage: "RequestReceived",
        ..it.clone().ending(it.end - it.length, 0)
    };
    let mut events = Vec::from_iter(requests.iter().flat_map(|it| [receipt(it), it.clone()]));
    events.sort_by_key(|it| it.end);
    events.iter().map(PlainEvent::text).collect()
}

/// Its clock is `ahead` of UTC.
fn apiserver_log(requests: &[PlainEvent], ahead: i64) -> Vec<String> {
    let lines = |request: &PlainEvent| {
        let local = request.clone().ending(request.end + ahead, request.length);
        let block = Block::numbered(local.number).during(local.end - local.length, local.length);
        (if local.length > 500 { block.text() } else { String::new() }) + &httplog(&local)
    };
    requests.iter().map(lines).collect()
}

fn in_pieces_out_of_order(lines: &[String], each: usize) -> String {
    let mut pieces = Vec::from_iter(lines.chunks(each));
    fastrand::Rng::with_seed(7).shuffle(&mut pieces);
    pieces.concat().concat()
}

#[track_caller]
fn assert_same_answers(logs: &[(&str, String)], flags: &[&str]) {
    let scratch = Scratch::new();
    logs.iter().for_each(|(name, text)| scratch.append(name, text));
    let [short, long, quick] = [SLOW[0], SLOW[1], 6000].map(audit_id);
    let range = |since, until| format!("--since=2026-01-02T{since}Z --until=2026-01-02T{until}Z");
    for question in [
        format!("search --audit-id {short} --in-flight"),
        format!("search --audit-id {long}"),
        format!("search --audit-id {quick}"),
        format!("search --sort=time {}", range("10:55:00", "10:55:10")),
        format!("report {}", range("10:09:00", "10:11:00")),
        format!("report {}", range("10:34:00", "10:35:00")),
        format!("report --check {}", range("10:54:00", "10:56:00")),
        format!("top {}", range("10:09:00", "10:11:00")),
    ] {
        let folder = scratch.path("");
        let args = [&Vec::from_iter(question.split(' '))[..], &[&folder, "--json"], flags].concat();
        // A pipe cannot be read again, so with one among the inputs no shortcut is tried.
        let (short_way, long_way) = (run(&args), run(&[&args[..], &["-"]].concat()));
        assert!(!long_way.out.is_empty(), "{question}: {}", long_way.err);
        assert_eq!((short_way.out, short_way.code), (long_way.out, long_way.code), "{question}");
    }
}

#[test]
fn in_an_audit_log() {
    assert_same_answers(&[("audit.log", audit_log(&requests()).concat())], &[]);
}

#[test]
fn in_a_lone_apiservers_log() {
    let log = apiserver_log(&requests(), 0).concat();
    assert_same_answers(&[("api.log", log)], &[]);
}

#[test]
fn in_logs_that_are_out_of_order() {
    let logs = [audit_log(&requests()), apiserver_log(&requests(), 0)];
    for lines_of_a_piece in [10, 700] {
        let [audit, api] = logs.each_ref().map(|it| in_pieces_out_of_order(it, lines_of_a_piece));
        assert_same_answers(&[("audit.log", audit), ("api.log", api)], &[]);
    }
}

#[test]
fn in_logs_whose_zone_is_known_only_at_the_end() {
    let [audit, api] = [audit_log(&requests()), apiserver_log(&requests(), 330 * MINUTE)];
    assert_same_answers(&[("audit.log", audit.concat()), ("api.log", api.concat())], &[]);
    assert_same_answers(&[("api.log", api.concat())], &["--timezone", "+05:30"]);
}

/// Only a full reading knows of the damage, so its silence shows that the block was passed over.
#[test]
fn it_is_taken() {
    let mut blocks =
        Vec::from_iter((0..4000).map(|it| Block::numbered(it).during(it as i64 * 10_000, 600)));
    blocks[100].items.insert(0, "---\"Cut off".into());
    let scratch = Scratch::new();
    let path = scratch.write("api.log", String::from_iter(blocks.iter().map(Block::text)));
    let id = audit_id(3000);
    for question in [["search", "--audit-id", &id], ["report", "--since", "20:50"]] {
        let args = [&question[..], &[&path]].concat();
        run(&[&args[..], &["-"]].concat()).expect(0, &["left out"]);
        let said = run(&args).expect(0, &[]).err;
        assert!(!said.contains("left out"), "{said}");
    }
}
