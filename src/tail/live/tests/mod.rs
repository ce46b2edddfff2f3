//! Real captures are written again, line by line, while a follower reads them, is killed and meets
//! outages at random. It must send just what one run over the whole logs gives.

mod rig;

use std::collections::VecDeque;
use std::io::Read;

use super::END_WAIT;
use crate::inventory::Visibility;
use crate::model::{Duration, HOUR, Instant, Observation, SECOND, UtcOffset};
use rig::{POLL, Receiver, Rig, Traces, batch};

struct Capture {
    logs: Vec<(String, Vec<u8>)>,
    /// Each line with its log, and the time at which it was written.
    lines: Vec<(Instant, usize, Vec<u8>)>,
    expected: Traces,
}

impl Capture {
    fn of(pattern: &str) -> Self {
        Self::edited(pattern, |_, text| text)
    }

    fn edited(pattern: &str, edit: fn(&str, Vec<u8>) -> Vec<u8>) -> Self {
        let mut logs = Vec::new();
        for path in glob::glob(&format!("tests/fixtures/{pattern}.gz")).unwrap().map(Result::unwrap)
        {
            let (file, mut text) = (std::fs::File::open(&path).unwrap(), Vec::new());
            flate2::read::GzDecoder::new(file).read_to_end(&mut text).unwrap();
            let name = path.to_str().unwrap();
            logs.push((name.to_owned(), edit(name, text)));
        }
        Self::of_logs(logs)
    }

    fn of_logs(logs: Vec<(String, Vec<u8>)>) -> Self {
        let whole = || logs.iter().map(|(name, text)| (&**name, &**text));
        let mut lines = Vec::new();
        for (index, seen) in rig::observations(whole()).into_iter().enumerate() {
            lines.extend(
                timed(seen, &logs[index].1).into_iter().map(|(time, line)| (time, index, line)),
            );
        }
        lines.sort_by_key(|&(time, ..)| time);
        let expected = batch(whole());
        assert!(expected.len() > 30, "{}", logs[0].0);
        Self { logs, lines, expected }
    }

    fn rig(&self, seed: u64) -> Rig {
        Rig::new(seed, self.logs.iter().map(|(name, _)| &**name))
    }

    /// Writes it `speed` times as fast as it happened, and calls `between` before each look.
    fn play(&self, rig: &mut Rig, speed: i64, mut between: impl FnMut(&mut Rig)) {
        let mut lines: VecDeque<_> = self.lines.iter().collect();
        let (began, first) = (rig.now + Duration::millis(rig.random.i64(0..200)), lines[0].0);
        while !lines.is_empty() {
            let reached = first + (rig.now - began) * speed;
            while let Some((_, log, line)) = lines.pop_front_if(|line| line.0 <= reached) {
                rig.write(&self.logs[*log].0, line);
            }
            between(rig);
            rig.poll(usize::MAX);
            rig.pause();
        }
    }

    #[track_caller]
    fn assert_is_whole_as_a_backlog(&self) {
        let mut rig = self.rig(0);
        for (name, text) in &self.logs {
            rig.write(name, text);
        }
        self.assert_received_by(&mut rig, "as a backlog");
    }

    #[track_caller]
    fn assert_received_by(&self, rig: &mut Rig, case: &str) {
        rig.settle();
        let only_in =
            |one: &Traces, other| Vec::from_iter(one.difference(other).map(|it| it.words.clone()));
        let (missing, wrong) =
            (only_in(&self.expected, &rig.received), only_in(&rig.received, &self.expected));
        let log = &self.logs[0].0;
        assert!(
            missing.is_empty() && wrong.is_empty(),
            "{log} {case}: {missing:#?} came as {wrong:#?}"
        );
    }
}

/// A log in stretches, each from one observation to the next, with the latest time so far.
fn timed(mut all: Vec<Observation>, text: &[u8]) -> Vec<(Instant, Vec<u8>)> {
    all.sort_by_key(|seen| seen.position.offset);
    let ends = all.iter().skip(1).map(|next| next.position.offset as usize).chain([text.len()]);
    let (mut stretches, mut start, mut time) = (Vec::new(), 0, Instant::MIN);
    for (seen, end) in all.iter().zip(ends) {
        time = time.max(seen.interval.end);
        stretches.push((time, text[start..end].to_vec()));
        start = end;
    }
    stretches
}

fn mischief(rig: &mut Rig) {
    match rig.random.u8(0..40) {
        0..=9 => rig.save(),
        10 => rig.receiver = Receiver::Down,
        11 => rig.receiver = Receiver::Mute,
        12..=17 => rig.receiver = Receiver::Up,
        18 => rig.kill(),
        19 => {
            let turns = rig.random.usize(0..20);
            rig.poll(turns);
            rig.save();
            rig.kill();
        }
        _ => {}
    }
}

const CONTROL_PLANES: [&str; 4] = [
    "lab/1.23.6/a*",
    "lab/1.34.3-v2-etcd3.6/[ae]*",
    "incidents/1.34.3-etcd3.6/[ae]*",
    "incidents/1.32.3-v3-etcd3.5-single/[ae]*",
];

#[test]
fn logs_that_are_written_live_give_the_batch_traces_under_kills_and_outages() {
    for capture in CONTROL_PLANES.map(Capture::of) {
        for (seed, speed) in (0..).zip([1, 5, 50]) {
            let mut rig = capture.rig(seed);
            capture.play(&mut rig, speed, mischief);
            capture.assert_received_by(&mut rig, &format!("seed {seed}"));
        }
    }
}

#[test]
fn a_backlog_is_merged_by_time_and_a_saved_stop_sends_nothing_twice() {
    for capture in CONTROL_PLANES.map(Capture::of) {
        let mut rig = capture.rig(0);
        for (name, text) in &capture.logs {
            rig.write(name, text);
        }
        for _ in 0..8 {
            // The second look comes after the wait for the logs that are read to their end.
            for _ in 0..2 {
                let turns = rig.random.usize(0..60);
                rig.poll(turns);
                rig.now = rig.now + SECOND * 2;
            }
            rig.finish_sending();
            rig.save();
            rig.kill();
        }
        capture.assert_received_by(&mut rig, "as a backlog");
        assert_eq!(rig.repeats, 0);
    }
}

#[test]
fn the_offset_of_etcds_clock_survives_a_restart() {
    let capture = Capture::edited("incidents/1.34.3-etcd3.6/[ae]*", |name, text| {
        if name.contains("etcd-") { later_by(&text, Duration::millis(300)) } else { text }
    });
    let mut rig = capture.rig(0);
    capture.play(&mut rig, 5, mischief);
    capture.assert_received_by(&mut rig, "with etcd's clock ahead");
    assert_ne!(*rig.live.memory(), Default::default());
}

#[test]
fn a_log_with_no_zone_is_lined_up_with_the_audit_log() {
    let east = Capture::of("lab/1.34.3-v2-kolkata/a*");
    let west = Capture::edited("lab/1.29.4/a*", |name, text| {
        if name.contains("audit") { later_by(&text, HOUR * 7) } else { text }
    });
    for capture in [east, west] {
        let mut rig = capture.rig(0);
        capture.play(&mut rig, 1, mischief);
        capture.assert_received_by(&mut rig, "live");
        capture.assert_is_whole_as_a_backlog();
    }
}

#[test]
fn a_backlog_in_which_the_hosts_clock_was_set_back_gives_the_batch_traces() {
    type Edit = fn(&str, Vec<u8>) -> Vec<u8>;
    let edits: [Edit; 2] =
        [|_, text| set_back(&text, SECOND * 30), |_, text| set_back(&text, SECOND * 300)];
    for edit in edits {
        let capture = Capture::edited("incidents/1.34.3-etcd3.6/[ae][ut]*", edit);
        capture.assert_is_whole_as_a_backlog();
    }
}

fn set_back(text: &[u8], by: Duration) -> Vec<u8> {
    let at_the_step =
        regex::bytes::Regex::new(r#"(?m)^.*(?:"ts"|stageTimestamp"):"[0-9-]+T13:2(?:8:[1-5]|9)"#)
            .unwrap();
    let (before, after) = text.split_at(at_the_step.find(text).unwrap().start());
    [before, &later_by(after, -by)].concat()
}

#[test]
fn two_servers_in_one_file_each_have_a_zone() {
    let read = |name: &str| std::fs::read_to_string(format!("examples/incident/{name}")).unwrap();
    let of_pod = |pod: &str, log: String| -> String {
        log.lines()
            .map(|line| format!("[pod/kube-apiserver-{pod}/kube-apiserver] {line}\n"))
            .collect()
    };
    let ahead =
        read("kube-apiserver-2.log").replace(" 03:57:", " 05:57:").replace("(03:57:", "(05:57:");
    let both = of_pod("a", read("kube-apiserver-1.log")) + &of_pod("b", ahead);
    let logs =
        vec![("api.log".into(), both.into()), ("audit.log".into(), read("audit.log").into())];
    Capture::of_logs(logs).assert_is_whole_as_a_backlog();
}

#[test]
fn a_member_that_is_far_off_is_joined_once_its_calls_have_shown_that() {
    let capture = Capture::edited("incidents/1.34.3-etcd3.6/[ae]*", |name, text| {
        if name.contains("etcd-") { later_by(&text, SECOND * 25) } else { text }
    });
    let mut rig = capture.rig(0);
    capture.play(&mut rig, 5, |_| ());
    rig.settle();
    let missing = capture.expected.difference(&rig.received).count();
    assert!(missing * 10 < capture.expected.len(), "{missing} of {}", capture.expected.len());
}

/// Moves every RFC 3339 time in UTC.
fn later_by(text: &[u8], shift: Duration) -> Vec<u8> {
    let times = regex::bytes::Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap();
    let moved = times.replace_all(text, |time: &regex::bytes::Captures<'_>| {
        let time = humantime::parse_rfc3339(str::from_utf8(&time[0]).unwrap()).unwrap();
        (Instant::from(time) + shift).to_string()
    });
    moved.into()
}

#[test]
fn the_apiservers_log_alone_gives_the_batch_traces_too() {
    for name in [
        "lab/1.17.5",
        "lab/1.23.6",
        "lab/1.25.3",
        "lab/1.29.4",
        "incidents/1.32.3-v3-etcd3.5-single",
    ] {
        let capture = Capture::of(&format!("{name}/apiserver.log"));
        let mut rig = capture.rig(0);
        capture.play(&mut rig, 1, mischief);
        capture.assert_received_by(&mut rig, "alone");
    }
}

fn block(title: &str, start: Instant) -> String {
    let end = start + Duration::millis(900);
    let (id, date) = (start.unix_nanos() / 1_000_000 % 1_000_000_007, start.at(UtcOffset::UTC));
    format!(
        "{} 1 trace.go:236] Trace[{id}]: {title} ({}) (total time: 900ms):\nTrace[{id}]: [900.1ms] [900.1ms] END\n",
        end.at(UtcOffset::UTC).format("I%m%d %T%.6f"),
        date.format("%d-%b-%Y %T%.3f"),
    )
}

const REQUEST: &str = r#""Update" url:/api/v1/namespaces/a/pods/b"#;
const PART: &str = r#""GuaranteedUpdate etcd3" type:*core.Pod"#;
const NOON: Instant = Instant::from_unix_nanos(1_798_718_400_000_000_000);

#[test]
fn with_the_apiservers_log_alone_a_request_leaves_at_once_and_a_part_waits_its_minute() {
    let (mut rig, later) = (Rig::new(0, ["api"]), NOON + SECOND * 5);
    rig.write(
        "api",
        block(PART, NOON)
            + &block(PART, later + Duration::from_nanos(1_000_000))
            + &block(REQUEST, later),
    );
    rig.run_for(POLL);
    assert_eq!(Vec::from_iter(rig.received.iter().map(|it| it.span_ids.len())), [2]);
    rig.save();
    rig.kill();
    rig.run_for(SECOND * 55);
    assert_eq!(rig.received.len(), 1);
    rig.settle();
    assert_eq!((rig.received.len(), rig.repeats), (2, 0));
}

#[test]
fn a_log_that_is_quiet_or_off_in_time_holds_up_no_other_and_spoils_no_join() {
    for shift in [None, Some(-HOUR * 5), Some(HOUR * 5)] {
        let mut rig = Rig::new(0, ["api", "other", "empty"]);
        let (mut api, mut other) = (String::new(), String::new());
        for second in 0..30 {
            let time = NOON + SECOND * second;
            let text = block(PART, time + Duration::millis(1)) + &block(REQUEST, time);
            let due = batch([("api", api.as_bytes())]).len().saturating_sub(3);
            api += &text;
            rig.write("api", text);
            if let Some(text) = shift.map(|shift| block(REQUEST, time + shift)) {
                other += &text;
                rig.write("other", text);
            }
            rig.run_for(SECOND);
            assert!(
                rig.received.iter().filter(|it| it.span_ids.len() == 2).count() >= due,
                "{shift:?}"
            );
        }
        rig.settle();
        assert!(rig.received == batch([("api", api.as_bytes()), ("other", other.as_bytes())]));
    }
}

#[test]
fn a_long_backlog_is_not_read_far_ahead_even_past_a_cut_block() {
    let mut rig = Rig::new(0, ["early", "late"]);
    rig.write("early", block(REQUEST, NOON - SECOND).lines().next().unwrap().to_owned() + "\n");
    let filler = "no trace\n".repeat(200);
    for second in 0..3000 {
        rig.write("early", block(REQUEST, NOON + SECOND * second) + &filler);
        rig.write("late", block(REQUEST, NOON + HOUR + SECOND * second) + &filler);
    }
    rig.run_for(SECOND * 4);
    assert_eq!(rig.received.len(), 6001);
    assert!(rig.most_ahead < 3 << 19, "{}", rig.most_ahead);
}

#[test]
fn a_block_is_sent_as_cut_only_after_the_wait_with_nothing_left_to_read() {
    let (log, mut rig) = (block(REQUEST, NOON), Rig::new(0, ["api"]));
    let header = log.find('\n').unwrap() + 1;
    // Half a header is of no use, however long it waits.
    rig.write("api", &log[..70]);
    rig.run_for(END_WAIT * 2);
    rig.write("api", &log[70..header]);
    rig.run_for(END_WAIT - SECOND);
    assert_eq!(rig.received.len(), 0);
    rig.run_for(SECOND * 2);
    assert_eq!(rig.received.len(), 1);
}

#[test]
fn a_line_that_was_stamped_late_has_the_same_zone_after_a_restart() {
    let stamped = |start: Instant, delay: i64| -> String {
        let stamp = start - Duration::seconds(19_800 - delay) + Duration::millis(901);
        block(REQUEST, start).lines().map(|line| format!("{stamp} stderr F {line}\n")).collect()
    };
    let lines = [stamped(NOON, 0), stamped(NOON + SECOND, 45)];
    let mut rig = Rig::new(0, ["api"]);
    for text in &lines {
        rig.write("api", text);
        rig.run_for(SECOND);
        rig.save();
        rig.kill();
    }
    assert!(rig.received == batch([("api", lines.concat().as_bytes())]));
}

#[test]
fn what_a_server_can_log_is_remembered_until_it_starts_again() {
    let start = |minute, version| {
        format!("I0101 10:{minute}:00.000000 1 server.go:150] Version: {version}\n")
    };
    let mut rig = Rig::new(0, ["api"]);
    let mut after = |text: String| {
        rig.write("api", text);
        rig.run_for(SECOND);
        rig.save();
        rig.kill();
        rig.run_for(SECOND);
        rig.live.visibility()
    };
    assert_eq!(after(String::new()), Visibility::Unknown);
    assert_eq!(after(start(10, "v1.30.3")), Visibility::Blocks);
    assert_eq!(after(block(REQUEST, NOON + HOUR * 22 + SECOND * 900)), Visibility::Blocks);
    assert_eq!(after(start(20, "v1.34.3")), Visibility::Blind);
    assert_eq!(after(block(REQUEST, NOON + HOUR * 23)), Visibility::Blocks);
}
