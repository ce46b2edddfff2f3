//! `search`.

use crate::support::logs::{Block, audit_id, klog, numbered, stamped};
use crate::support::{EXAMPLE, EXAMPLE_AUDIT, Scratch, finish, klogspan, run, run_on};

const ID: &str = "6373e54f-95ea-4f88-a5c1-ac5671302ef7";

#[test]
fn the_waterfall_says_who_asked_for_what_and_where() {
    let outcome = run(&["search", EXAMPLE, "--audit-id", ID, "--verb", "list"]).expect(0, &[]);
    let expected = "\
List secrets took 6.40 s, time spent in: response
  audit-id  6373e54f-95ea-4f88-a5c1-ac5671302ef7
  request   LIST /api/v1/namespaces/archive/secrets
  client    OpenAPI-Generator/29.0.0/python
  from      127.0.0.1
  started   2026-12-31 05:57:01.832 UTC
  incident  05:56:57 for 33.6 s: 51 requests were slow: 21 waited on etcd and 10
            waited on large responses or slow readers; 2 failed
  logged at examples/kube-apiserver.log:449

  List secrets                                  6.40 s  ████████████████████████
  ├─ List(recursive=true) etcd3                ~956 ms  ██░░
  │    its end is an estimate: it took 500 ms to 956 ms
  ├─ SerializeObject                            5.44 s      ████████████████████
  │  └─ Write call succeeded                    5.11 s       ███████████████████
  └─ Writing http response done                  <1 ms                         █
";
    assert_eq!(outcome.out, expected);
}

#[test]
fn an_id_may_be_spelled_in_many_ways() {
    let expected = run(&["search", EXAMPLE, "--json", "--audit-id", ID]).out;
    assert_eq!(expected.lines().count(), 1);
    for id in [&ID.to_uppercase(), &ID.replace('-', ""), &ID[..6], &format!(" {ID} ")] {
        assert_eq!(run(&["search", EXAMPLE, "--json", "--audit-id", id]).out, expected);
    }
    let several = run(&[
        "search",
        EXAMPLE,
        "--json",
        "--audit-id",
        "d008c3fc,25ab7af6",
        "--audit-id",
        "ffffff",
    ]);
    assert_eq!(several.expect(0, &["no request has the audit-id ffffff"]).json().len(), 2);
    run(&["search", EXAMPLE, "--audit-id", "ffffff"]).expect(1, &["Searched 136 traces"]);
    run(&["search", EXAMPLE, "--audit-id", ID, "--verb", "patch"])
        .expect(1, &["and also matches the other flags"]);
    run(&["search", "tests/fixtures/forms/dialect-1.14.log", "--audit-id", ID])
        .expect(1, &["up to 1.21"]);
    run(&["search", EXAMPLE, "--audit-id", "-"]).expect(2, &["empty"]);
}

#[test]
fn passing_over_most_of_a_file_changes_nothing() {
    let mut long = Block::numbered(4000);
    long.items = (0..9000)
        .map(|step| format!("---\"Step {step} {}\" {}", "x".repeat(60), long.tail(0, 1)))
        .collect();
    let (log, scratch) = (numbered(0..4000) + &long.text(), Scratch::new());
    let path = scratch.write("api.log", &log);
    // The ids around each place where the reader's chunks meet, and a block longer than a chunk.
    let at_seams = (1..5).flat_map(|seam| {
        [0, 1].map(|after| log[..seam << 18].matches("audit-id:").count() - 1 + after)
    });
    for number in at_seams.chain([0, 4000]) {
        let args = ["search", "--json", "--audit-id", &audit_id(number)];
        let (mut quick, whole) =
            (run(&[&args[..], &[&path]].concat()).json(), run_on(&log, &args).json());
        quick[0]["file"] = "(stdin)".into();
        quick[0]["server"] = "(stdin)".into();
        assert!(quick == whole && quick[0]["line"] == 3 * number + 1, "block {number}");
    }
}

#[test]
fn a_late_stamp_keeps_the_zone_of_blocks_that_were_passed_over() {
    let log = stamped("2026-01-02T08:00:01Z", &numbered(0..1))
        + &"other text\n".repeat(200_000)
        + &stamped("2026-01-02T08:05:00Z", &numbered(1..2));
    let scratch = Scratch::new();
    let found =
        run(&["search", &scratch.write("api.log", log), "--json", "--audit-id", &audit_id(1)]);
    assert_eq!(found.json()[0]["start"], "2026-01-02T08:00:01Z");
}

#[test]
fn with_no_id_it_lists_the_slowest() {
    let log: String = [700, 3000, 900, 2000]
        .iter()
        .enumerate()
        .map(|(number, &total)| Block::numbered(number).during(0, total).text())
        .collect();
    let stream = Block {
        url: "/api/v1/namespaces/a/pods/p/log".into(),
        ..Block::numbered(9).during(0, 60_000)
    }
    .text();
    let found = run_on(log + &stream, &["search", "--slowest", "2", "--json"])
        .expect(0, &["the slowest 2 of 5"])
        .json();
    assert_eq!([&found[0]["duration_ms"], &found[1]["duration_ms"]], [3000.25, 2000.25]);
    assert_eq!(run(&["search", EXAMPLE]).out.lines().count(), 40);
}

#[test]
fn in_flight_means_overlapping_on_the_same_server() {
    let on = |pod: &str, block: Block| {
        block.text().lines().map(|line| format!("[pod/{pod}/api] {line}\n")).collect::<String>()
    };
    let times = [("a", 1000), ("a", 1500), ("a", 1700), ("b", 1200)];
    let log: String = times
        .iter()
        .enumerate()
        .map(|(number, &(pod, start))| on(pod, Block::numbered(number).during(start, 600)))
        .collect();
    let found =
        run_on(log, &["search", "--audit-id", &audit_id(0), "--in-flight", "--json"]).json();
    assert!(
        found[0]["in_flight_count"] == 1 && found[0]["in_flight"][0]["audit_id"] == audit_id(1)
    );
}

#[test]
fn passing_over_a_block_does_not_move_one_in_the_repeated_hour() {
    // 2026-10-25 in Berlin: 02:50 in summer time, and then 02:10 in winter time.
    let at = |number, minutes: i64| {
        Block::numbered(number).during(((296 * 24 - 8) * 60 + minutes) * 60_000, 600)
    };
    let log = at(0, 50).text() + &"other text\n".repeat(200_000) + &at(1, 10).text();
    let scratch = Scratch::new();
    let args = ["search", "--json", "--timezone", "Europe/Berlin", "--audit-id", &audit_id(1)];
    let found = run(&[&args[..], &[&scratch.write("api.log", log)]].concat()).json();
    assert_eq!(found[0]["start"], "2026-10-25T01:10:00Z");
}

#[test]
fn log_text_stays_text_in_a_terminal() {
    let evil = "\x1b]0;x\x07\x1b[2J\u{9b}\u{202e}";
    let colour = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    let mut block = Block {
        agent: format!("a{evil}"),
        audit_id: format!("id{evil}"),
        url: format!("/api/v1/r{evil}"),
        ..Block::numbered(0)
    };
    block.items = vec![format!("---\"Step\\x1b[2J\" err:{evil} {}", block.tail(600, 600))];
    for args in [&["search"][..], &["search", "--audit-id", "id", "--in-flight"], &["report"]] {
        let outcome = finish(klogspan(args).env("CLICOLOR_FORCE", "1"), block.text().as_bytes());
        let without_ours = colour.replace_all(&outcome.out, "");
        assert!(without_ours.len() < outcome.out.len() && without_ours.contains("\\u{1b}"));
        assert!(!without_ours.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{without_ours:?}");
    }
}

#[test]
fn everything_fits_80_columns_and_honours_no_color() {
    for args in [
        &["report"][..],
        &["search"],
        &["search", "--waterfall", "--in-flight", "--slowest", "200"],
    ] {
        let mut command = klogspan([args, &[EXAMPLE, "--audit-log", EXAMPLE_AUDIT]].concat());
        let outcome = finish(command.env("NO_COLOR", "1").env("CLICOLOR", "1"), b"").expect(0, &[]);
        for line in outcome.out.lines() {
            assert!(
                unicode_width::UnicodeWidthStr::width(line) <= 80 && !line.contains('\x1b'),
                "{line}"
            );
        }
    }
}

#[test]
fn a_time_of_day_is_dated_by_the_whole_log_in_a_search_by_id() {
    const MINUTE: i64 = 60_000;
    // From 23:30 to 01:30, with a request at 01:00.
    let (start, request) = (810 * MINUTE, 900 * MINUTE);
    let noise = |times: std::ops::Range<i64>| -> String {
        times
            .step_by(100)
            .map(|at| klog(at, "handler.go:275] Adding a group to the manager"))
            .collect()
    };
    let block = Block::numbered(0).during(request, 600).text();
    let scratch = Scratch::new();
    let log = scratch
        .write("a.log", noise(start..request) + &block + &noise(request + 600..930 * MINUTE));
    let status = |flag| run(&["search", &log, "--audit-id", &audit_id(0), flag, "23:45"]).code;
    assert_eq!(["--until", "--since"].map(status), [1, 0]);
}
