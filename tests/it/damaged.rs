//! Less evidence may give fewer reasons, but never a wrong one, and never `clear` for a time of trouble.

use chrono::TimeDelta;
use fastrand::Rng;
use serde_json::Value;

use crate::support::list;
use crate::support::truth::{
    Capture, Files, incident_of, overlap, reason_for, report_on, run_on_files, with_instants_moved,
    with_local_times_moved,
};

/// Each of these is a test of its own, so that they run side by side.
macro_rules! for_each_capture {
    ($($test:ident: $name:literal,)*) => {
        $(#[test] fn $test() { check($name); })*
    };
}

for_each_capture! {
    with_blocks: "1.29.4-etcd3.5",
    with_etcds_text: "1.30.3-etcd3.4",
    with_httplog_and_one_member: "1.32.3-v3-etcd3.5-single",
    with_two_apiservers: "1.33.4-etcd3.5-two-apiservers",
    with_no_blocks: "1.34.3-etcd3.6",
    with_a_member_for_each_apiserver: "1.34.3-etcd3.6-local-members",
}

/// `KLOGSPAN_SEEDS=200 cargo test --release --test it damaged::` tries more.
fn check(name: &str) {
    let capture = Capture::named(name);
    let seeds = std::env::var("KLOGSPAN_SEEDS").map_or(8, |count| count.parse().unwrap());
    let mut faults = Vec::new();
    for seed in 0..seeds {
        let mut damage =
            Damage { random: Rng::with_seed(seed * 1000 + name.len() as u64), done: Vec::new() };
        let files = damage.apply(&capture);
        let found = wrong_verdicts(&capture, &files, &mut damage);
        faults.extend(
            found
                .into_iter()
                .map(|it| format!("{name}, seed {seed}: {it}, after {:?}", damage.done)),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn wrong_verdicts(capture: &Capture, files: &Files, damage: &mut Damage) -> Vec<String> {
    let report = report_on(files);
    let verdict = report["verdict"].to_string();
    // A time that no other log confirms cannot be put right, and the report says so.
    let has_moved_a_clock = damage.done.iter().any(|it| it.contains("clock"));
    let is_only_etcds = list(&report["sources"]).iter().all(|it| it["kind"] == "etcd");
    let may_be_misplaced =
        has_moved_a_clock && (is_only_etcds || verdict.contains("cannot show whether the clock"));
    let mut wrong = Vec::new();
    for fault in capture.faults.iter().filter(|_| !may_be_misplaced) {
        let incident = incident_of(&report, fault);
        if !is_right_or_a_symptom(incident, fault) {
            wrong.push(format!("{} for {} at {}", incident["why"], fault["cause"], fault["start"]));
        }
    }
    let is_unseen = |fault: &&Value| {
        let mut marks = list(&report["incidents"]).iter().chain(list(&report["blind_spots"]));
        fault["slow_requests"].as_u64() >= Some(3)
            && !marks.any(|it| it["start"].is_null() || overlap(it, fault) >= 0)
    };
    let mut asked: Vec<&Value> = capture.faults.iter().filter(is_unseen).take(3).collect();
    asked.extend(
        damage.random.choice(&capture.faults).filter(|it| it["slow_requests"].as_u64() >= Some(3)),
    );
    for fault in asked {
        let [start, end] = ["start", "end"].map(|key| fault[key].as_str().unwrap());
        if run_on_files(files, &["report", "--check", "--since", start, "--until", end]).code == 0 {
            wrong.push(format!("clear for {} at {start}", fault["cause"]));
        }
    }
    wrong
}

fn is_right_or_a_symptom(incident: &Value, fault: &Value) -> bool {
    let were_members_down = fault["cause"] == "quorum-loss" || fault["cause"] == "leader-change";
    match incident["reason"].as_str() {
        None => true,
        Some("etcd-election") if fault["new_terms"] != 0 => true,
        Some("etcd-unreachable" | "etcd-member-down") if were_members_down => true,
        Some(reason) => reason == reason_for(fault),
    }
}

struct Damage {
    random: Rng,
    done: Vec<String>,
}

impl Damage {
    fn apply(&mut self, capture: &Capture) -> Files {
        let zone = TimeDelta::minutes(*self.random.choice(&[0, 0, 60, 330, -480]).unwrap());
        let kept = self.random.usize(..capture.logs.len());
        let mut files = Files::new();
        for (index, (name, text)) in capture.logs.iter().enumerate() {
            if index != kept && self.chance(5, name, "removed") {
                continue;
            }
            let text = self.shift(name, text, zone);
            let pieces = self.cut(name, &text);
            files.extend(self.duplicate(name, &pieces));
            files.extend(pieces);
        }
        self.rename(files)
    }

    fn chance(&mut self, one_in: u8, name: &str, what: &str) -> bool {
        let happens = self.random.u8(..one_in) == 0;
        self.done.extend(happens.then(|| format!("{name} {what}")));
        happens
    }

    fn shift(&mut self, name: &str, text: &str, zone: TimeDelta) -> String {
        let skew = *self.random.choice(&[-90_000, -5000, -300, 700, 3000, 25_000]).unwrap();
        if name.starts_with("apiserver") && !zone.is_zero() {
            self.done.push(format!("{name} in the zone {}", zone.num_minutes()));
            with_local_times_moved(text, zone)
        } else if name.starts_with("etcd")
            && text.contains("\"ts\"")
            && self.chance(6, name, &format!("clock {skew} ms ahead"))
        {
            with_instants_moved(text, TimeDelta::milliseconds(skew))
        } else {
            text.into()
        }
    }

    /// Into three rotations, of which one may be lost.
    fn cut(&mut self, name: &str, text: &str) -> Files {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let mut cuts = [(); 2].map(|()| self.random.usize(..lines.len()));
        cuts.sort_unstable();
        let [first, second] = cuts;
        let mut pieces = vec![
            (format!("{name}.2"), lines[..first].concat()),
            (format!("{name}.1"), lines[first..second].concat()),
            (name.to_owned(), lines[second..].concat()),
        ];
        let lost = self.random.usize(..pieces.len());
        if self.chance(3, name, &format!("cut at {cuts:?}, less piece {lost}")) {
            pieces.remove(lost);
        }
        pieces
    }

    fn duplicate(&mut self, name: &str, pieces: &Files) -> Option<(String, String)> {
        let copy = self.random.choice(pieces)?.1.clone();
        self.chance(4, name, "partly copied").then(|| (format!("copy of {name}"), copy))
    }

    fn rename(&mut self, files: Files) -> Files {
        let way = self.random.u8(..5);
        self.done.push(format!("named in way {way}"));
        let rename = |(name, text): (String, String)| match way {
            0 => (
                name.replace("-1.log", ".log")
                    .replace("-2.log", ".log.4")
                    .replace("-3.log", ".log.8"),
                text,
            ),
            1 => (name.replace('-', "-20270102-10150"), text),
            2 => (format!("{}.txt", &name[..3]), text),
            3 => ("all.txt".into(), format!("==> {name} <==\n{text}\n")),
            _ => (name, text),
        };
        files.into_iter().map(rename).collect()
    }
}
