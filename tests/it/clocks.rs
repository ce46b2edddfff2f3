//! An offset holds for a stretch of a log: summer time ends, and clocks are set right or jump.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::support::list;
use crate::support::logs::{Block, audit_event, lines_of, time};
use crate::support::truth::{
    Capture, report_on, run_on_files, with_instants_moved, with_local_times_moved, with_other_ids,
};

#[test]
fn summer_time_begins_and_ends_in_the_middle_of_a_log() {
    let block = |number: usize| Block::numbered(number).during(number as i64 * 120_000, 600);
    let event = |number| {
        let mut event = audit_event(number, &block(number).url, block(number).start, 600, 200);
        event["verb"] = "get".into();
        event
    };
    // Those next to the change have no event, and only the break in the log shows their side of it.
    let audit = lines_of((0..45).chain(55..100).map(event));
    for hours in [[2, 1], [1, 2]] {
        let local =
            |it| with_local_times_moved(&block(it).text(), TimeDelta::hours(hours[it / 50]));
        let logs = [
            ("api.log".into(), (0..100).map(local).collect()),
            ("audit.log".into(), audit.clone()),
        ];
        let traces = run_on_files(&logs, &["search", "--json", "--slowest", "all"]).json();
        let mut starts =
            Vec::from_iter(traces.iter().map(|it| it["start"].as_str().unwrap()[..19].to_owned()));
        starts.sort();
        assert_eq!(
            starts,
            Vec::from_iter((0..100).map(|it| time(block(it).start, "%FT%T"))),
            "{hours:?}"
        );
        assert_eq!(list(&report_on(&logs)["servers"]).len(), 1);
    }
}

#[test]
fn a_clock_that_was_set_right_moves_nothing_afterwards() {
    let capture = Capture::named("1.29.4-etcd3.5");
    let report = report_on(&capture.changed(|name, text| {
        let (hour, off) =
            (TimeDelta::hours(-1), TimeDelta::seconds(5 * i64::from(name == "etcd-1.log")));
        with_other_ids(&with_local_times_moved(&with_instants_moved(text, hour + off), hour), 1)
            + text
    }));
    assert_eq!(capture.reasons(&report), capture.reasons(&report_on(&capture.logs)));
    assert!(report["verdict"].to_string().contains("etcd-1 was 5.0 s ahead for part of the time"));
}

#[test]
fn a_log_with_no_blocks_is_lined_up_by_its_failures() {
    let capture = Capture::named("1.33.4-etcd3.5-two-apiservers");
    let starts = |report: Value| {
        Vec::from_iter(list(&report["incidents"]).iter().map(|it| it["start"].clone()))
    };
    let local = capture.changed(|_, text| with_local_times_moved(text, TimeDelta::minutes(330)));
    assert_eq!(starts(report_on(&local)), starts(report_on(&capture.logs)));
}

#[test]
fn calls_are_joined_across_a_skew_of_many_seconds() {
    let capture = Capture::named("1.29.4-etcd3.5");
    let joined = |seconds| {
        let moved = |name: &str, text: &str| {
            with_instants_moved(
                text,
                TimeDelta::seconds(seconds * i64::from(name.starts_with("etcd"))),
            )
        };
        let spans = run_on_files(&capture.changed(moved), &["replay", "--output", "-"]).spans();
        let calls = spans
            .into_iter()
            .filter(|span| span.get("klogspan.item") == "etcd" && !span.parent.is_empty());
        Vec::from_iter(
            calls.map(|call| (call.trace.clone(), call.get("klogspan.clock_offset_ms").to_owned())),
        )
    };
    let (plain, skewed) = (joined(0), joined(25));
    assert!(plain.len() > 100 && plain.iter().map(|it| &it.0).eq(skewed.iter().map(|it| &it.0)));
    assert!(skewed.iter().all(|(_, offset)| offset == "25000"), "{skewed:?}");
}

#[test]
fn a_call_during_which_the_clock_jumped_ends_at_its_line() {
    let call = json!({
        "level": "warn", "ts": time(540_000, "%FT%T%.6fZ"), "msg": "request stats", "start time": time(0, "%FT%T%.6fZ"),
        "time spent": "5s", "response type": "/etcdserverpb.KV/Range",
    });
    assert_eq!(
        report_on(&[("etcd.log".into(), lines_of([call]))])["incidents"][0]["end"],
        "2026-01-02T10:09:00Z"
    );
}

#[test]
fn the_lines_of_its_etcd_client_show_an_apiservers_zone() {
    let mut capture = Capture::named("1.34.3-etcd3.6");
    capture.logs.retain(|(name, _)| !name.starts_with("audit"));
    let expected = capture.reasons(&report_on(&capture.logs));
    let local =
        report_on(&capture.changed(|_, text| with_local_times_moved(text, TimeDelta::hours(1))));
    assert_eq!(capture.reasons(&local), expected);
    assert!(
        list(&local["incidents"]).iter().all(|it| it["start"].as_str().unwrap().contains("T13:"))
    );
}
