//! Real captures are written again as fast as they happened, while a lookout reads them and is killed at random.

mod rig;

use super::{Bulletin, IncidentStatus};
use crate::Reader;
use crate::model::{Duration, IncidentSpan, Instant, Interval, MINUTE, SECOND};
use rig::{Capture, Rig};

const EXAMPLE: &str = "examples/incident";
/// Longer than any incident waits for more.
const UNTIL_ALL_IS_OVER: Duration = Duration::seconds(150);

/// The second in which it began, and its reason.
type Outline = (Instant, Option<String>);

fn reported(capture: &Capture) -> Vec<Outline> {
    let (report, _) = Reader::new(&capture.paths).report();
    let outline = |it: &crate::Incident| {
        (it.interval.start.floor(SECOND), it.reason().map(|it| it.as_str().into()))
    };
    let mut all = Vec::from_iter(report.incidents().iter().map(outline));
    all.sort();
    all
}

fn sent(rig: &Rig<'_>) -> Vec<Outline> {
    let firsts = rig.received.iter().map(|(_, span)| span).filter(|span| span.piece == 1);
    let outline = |span: &IncidentSpan| (span.interval.start.floor(SECOND), span.reason.clone());
    let mut all = Vec::from_iter(firsts.map(outline));
    all.sort();
    all
}

fn told(rig: &Rig<'_>) -> Vec<&'static str> {
    let word = |(_, bulletin): &(Instant, Bulletin)| match bulletin {
        Bulletin::Opened(_) => "opened",
        Bulletin::Confirmed { .. } => "confirmed",
        Bulletin::Ended(_) => "ended",
        Bulletin::Withdrawn(_) => "withdrawn",
        Bulletin::LeaseLost(_) => "lease",
        Bulletin::Judged { why: Some(_), .. } => "set aside",
        Bulletin::Judged { why: None, .. } => "admitted",
    };
    rig.bulletins.iter().map(word).collect()
}

/// Whether a report of what the logs held at `time` has an incident that began about when `span` did.
fn was_evident(span: &IncidentSpan, capture: &Capture, time: Instant) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let (report, _) = Reader::new(capture.save_as_of(time, folder.path())).report();
    let start = Interval::at(span.interval.start).padded(SECOND * 3);
    report.incidents().iter().any(|it| start.contains(Interval::at(it.interval.start)))
}

#[test]
fn on_every_capture_it_opens_the_reports_incidents_within_15_s_of_their_evidence() {
    let folders = ["incidents", "outages"].map(|kind| format!("tests/fixtures/{kind}/*/"));
    for folder in folders.iter().flat_map(|pattern| glob::glob(pattern).unwrap()) {
        let folder = folder.unwrap().display().to_string();
        let capture = Capture::of(&folder);
        let mut rig = Rig::new(&capture, capture.start);
        rig.run_until(capture.end + UNTIL_ALL_IS_OVER);

        let mut expected = reported(&capture);
        // These end in a slow network, of which some members log nothing. Only a reader that saw
        // their logs grow knows that those were not cut short.
        if folder.contains("local-members") || folder.contains("slow-follower") {
            assert_eq!(expected.last_mut().unwrap().1.replace("etcd-peers".into()), None);
        }
        assert_eq!(sent(&rig), expected, "{folder}");

        let count = |word: &str| told(&rig).into_iter().filter(|&it| it == word).count();
        assert_eq!(count("opened") - count("withdrawn"), expected.len(), "{folder}");
        for (told_at, bulletin) in &rig.bulletins {
            let limit = *told_at - SECOND * 15;
            if let Bulletin::Opened(IncidentStatus { whole, .. }) = bulletin
                && whole.interval.start < limit
            {
                assert!(!was_evident(whole, &capture, limit), "{folder} at {told_at}");
            }
        }
    }
}

#[test]
fn under_kills_and_lost_acknowledgements_it_sends_what_the_report_finds_and_nothing_else() {
    for (seed, name) in [(1, "incidents/1.32.3-v3-etcd3.5-single"), (2, "outages/1.38.0-storage")] {
        let capture = Capture::of(&format!("tests/fixtures/{name}"));
        let (mut rig, mut random) =
            (Rig::new(&capture, capture.start), fastrand::Rng::with_seed(seed));
        while rig.now < capture.end {
            rig.are_acknowledgements_lost = random.bool();
            rig.run_until(rig.now + SECOND * random.i64(2..90));
            rig.kill();
        }
        rig.run_until(rig.now + UNTIL_ALL_IS_OVER);
        assert_eq!(sent(&rig), reported(&capture), "{name}");
    }
}

#[test]
fn requests_that_a_kill_left_unfinished_are_in_its_incident() {
    let capture = Capture::of("tests/fixtures/outages/1.38.0-load");
    let mut rig = Rig::new(&capture, capture.start);
    rig.run_until(capture.end + UNTIL_ALL_IS_OVER);
    assert_eq!(sent(&rig), reported(&capture));
    assert!(rig.received.iter().any(|(_, span)| span.unfinished > 0));
}

#[test]
fn an_incident_is_told_once_as_it_opens_and_once_as_it_ends_and_is_then_recent() {
    let capture = Capture::of(EXAMPLE);
    let mut rig = Rig::new(&capture, capture.start);
    rig.run_until(capture.end + MINUTE);
    assert_eq!(told(&rig), ["opened", "lease", "confirmed", "ended"]);
    let [(sent_at, span)] = &rig.received[..] else { panic!("{:?}", rig.received) };
    assert!(rig.bulletins[0].0 - span.interval.start <= SECOND * 15);
    assert!(*sent_at - span.interval.end <= SECOND * 45);
    assert_eq!(rig.recent_incidents(), 1);
    rig.run_until(capture.end + MINUTE * 7);
    assert_eq!(rig.recent_incidents(), 0);
}

#[test]
fn a_kill_at_any_moment_changes_nothing_of_what_is_sent() {
    let capture = Capture::of(EXAMPLE);
    let with_a_kill_after = |seconds: i64| {
        let mut rig = Rig::new(&capture, capture.start);
        rig.are_acknowledgements_lost = true;
        rig.run_until(capture.start + SECOND * seconds);
        rig.kill();
        rig.run_until(capture.end + MINUTE * 2);
        Vec::from_iter(rig.received.into_iter().map(|(_, span)| span))
    };
    let undisturbed = with_a_kill_after(0);
    assert_eq!(undisturbed.len(), 1);
    for seconds in (14..80).step_by(3) {
        assert_eq!(with_a_kill_after(seconds), undisturbed, "after {seconds} s");
    }
}

#[test]
fn an_open_incident_whose_logs_are_gone_after_a_kill_is_sent_as_it_stood() {
    let capture = Capture::of(EXAMPLE);
    let mut rig = Rig::new(&capture, capture.start);
    rig.run_until(capture.end);
    assert!(rig.received.is_empty());
    rig.kill_and_delete_the_logs();
    rig.run_until(capture.end + MINUTE);
    assert_eq!(sent(&rig), reported(&capture));
}

/// etcd logs a slow sync every second, at each of these seconds after ten o'clock.
fn slow_syncs(seconds: impl Iterator<Item = i64>) -> (tempfile::NamedTempFile, Capture) {
    let line = |second: i64| {
        let time = format!(
            "2026-01-02T{}:{:02}:{:02}.000Z",
            10 + second / 3600,
            second / 60 % 60,
            second % 60
        );
        format!(
            r#"{{"level":"warn","ts":"{time}","caller":"wal/wal.go:805","msg":"slow fdatasync","took":"1.1s","expected-duration":"1s"}}"#
        ) + "\n"
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, seconds.map(line).collect::<String>()).unwrap();
    let capture = Capture::of_files(vec![file.path().into()]);
    (file, capture)
}

#[test]
fn a_long_incident_comes_in_pieces_while_it_lasts() {
    let (_file, capture) = slow_syncs(0..1200);
    let mut rig = Rig::new(&capture, capture.start);
    rig.run_until(capture.end + UNTIL_ALL_IS_OVER);
    assert_eq!(told(&rig), ["opened", "confirmed", "ended"]);
    let (first_at, first) = &rig.received[0];
    assert!(*first_at - capture.start <= MINUTE * 2);
    let mut whole = first.interval;
    for (number, (_, piece)) in (1..).zip(&rig.received) {
        assert_eq!((&piece.id, piece.piece), (&first.id, number));
        assert!(
            piece.interval.length() <= MINUTE * 5 && piece.interval.start <= whole.end + SECOND
        );
        whole = whole.hull(piece.interval);
    }
    assert!(whole.contains(Interval::new(capture.start, capture.end)));
}

#[test]
fn an_incident_in_a_backlog_is_sent_and_pages_only_if_it_has_just_happened() {
    let (_file, capture) = slow_syncs((0..5).chain(3600..3605));
    for (minutes_later, paging) in [(1, 1), (60, 0)] {
        let mut rig = Rig::new(&capture, capture.end + MINUTE * minutes_later);
        for _ in 0..60 {
            rig.run_until(rig.now + SECOND);
            assert!(rig.recent_incidents() <= paging);
        }
        assert_eq!((rig.received.len(), rig.recent_incidents()), (2, paging));
    }
}

#[test]
fn an_alarm_outlasts_a_restart_and_a_lost_lease_is_told_once() {
    let capture = Capture::of(EXAMPLE);
    let mut rig = Rig::new(&capture, capture.start);
    for time in [capture.end, capture.end + MINUTE * 2] {
        rig.run_until(time);
        rig.kill();
        rig.run_until(time + SECOND * 2);
        assert_eq!((rig.recent_incidents(), rig.standings.lost_leases.len()), (1, 1));
    }
    assert_eq!(told(&rig).into_iter().filter(|&it| it == "lease").count(), 1);
}

#[test]
fn a_line_from_a_clock_that_is_ahead_changes_no_incident_with_or_without_a_restart() {
    let expected = reported(&Capture::of(EXAMPLE));
    for ahead in [60, 170, 400, 3600, 86_400] {
        for is_restarted in [false, true] {
            let mut capture = Capture::of(EXAMPLE);
            let written = capture.start + SECOND * 13;
            let time = written + SECOND * ahead;
            let line = format!(
                r#"{{"level":"warn","ts":"{time}","caller":"a/b.go:1","msg":"out of its time"}}"#
            );
            capture.insert(
                "etcd-3.log",
                written,
                &(line
                    + "
"),
            );
            let mut rig = Rig::new(&capture, capture.start);
            rig.run_until(written + SECOND * 8);
            if is_restarted {
                rig.kill();
            }
            rig.run_until(capture.end + MINUTE * 2);
            assert_eq!(sent(&rig), expected, "{ahead} {is_restarted}");
            assert_eq!(
                (rig.received.len(), rig.standings.lost_leases.len()),
                (1, 1),
                "{ahead} {is_restarted}"
            );
        }
    }
}

#[test]
fn an_incident_after_the_clock_was_set_back_is_found_too() {
    let (_file, capture) = slow_syncs((7200..7205).chain(7900..7905).chain(0..5));
    let mut rig = Rig::new(&capture, capture.end + MINUTE);
    rig.run_until(rig.now + MINUTE);
    assert_eq!(sent(&rig), reported(&capture));
}

#[test]
fn a_long_silence_frees_what_an_incident_took_and_hides_no_later_one() {
    let capture = Capture::of("tests/fixtures/incidents/1.34.3-etcd3.6-two-causes");
    let mut rig = Rig::new(&capture, capture.start);
    rig.run_until(capture.end + UNTIL_ALL_IS_OVER);
    assert!(rig.room() > 500, "{}", rig.room());
    rig.run_until(capture.end + MINUTE * 11);
    assert!(rig.room() <= 128, "{}", rig.room());

    let (_file, capture) = slow_syncs((0..5).chain(900..905));
    let mut rig = Rig::new(&capture, capture.start);
    rig.run_until(capture.end + UNTIL_ALL_IS_OVER);
    assert_eq!((sent(&rig), rig.received.len()), (reported(&capture), 2));
}

#[test]
fn a_log_that_counts_again_has_lost_none_of_its_evidence() {
    let run = |odd_read: Option<i64>| {
        let mut capture = Capture::of(EXAMPLE);
        if let Some(seconds) = odd_read {
            let time = capture.start + SECOND * seconds;
            let line = format!(
                r#"{{"level":"warn","ts":"{time}","msg":"apply request took too long","took":"101ms","prefix":"read-only range ","request":"key:\"by-dev/meta/session\" "}}"#
            );
            capture.insert("etcd-1.log", time, &(line + "\n"));
        }
        let mut rig = Rig::new(&capture, capture.start);
        rig.run_until(capture.end + MINUTE * 2);
        let whys = Vec::from_iter(rig.received.iter().map(|(_, span)| span.why.clone()));
        (told(&rig), whys)
    };
    let ((told, whys), (_, undisturbed)) = (run(Some(1)), run(None));
    assert!(told[0] == "set aside" && told.contains(&"admitted"), "{told:?}");
    assert_eq!(whys, undisturbed);
}
