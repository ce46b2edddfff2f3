//! What a block's reader is given, for scraps of every envelope in random order too.

use fastrand::Rng;

use super::*;

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "\n", "\n", "\n", "\r", "\n  ", " ", " ", "\t", ",", ";", "\"", "\"", "\"\"", "\\", "\\\"", "\\n", ":", "=",
    "{", "}", "[", "]", "},{\"", "{\n", "\n}", "{\"log\":\"", "\\n\",\"stream\":\"stderr\"}", "\",\"stream\":\"stderr\"}",
    "\"logtag\":\"P\"", "\"ts\":1,", "\"msg\":\"", "msg=\"", "err=\"", "a.log:1:", "a.log-2-", "time,message\n",
    "2026-01-02T10:00:00Z stderr P ", "2026-01-02T10:00:00Z stderr F ", "2026-01-02 10:00:01.123456 W | ",
    "I0102 10:00:00.000000 1 a.go:1] ", "\x1b[0m", "\u{a0}", "“", "│", "#012", "==> a [1] <==\n",
    "Trace[1]: ", "Trace[2]: \"a\" ", "Trace[1]: \\\"", "Trace[1]: \"\"a", "Trace\\[1\\]:", "):", "] END",
    "\"auditID\":", "\\\"auditID\\\":", "\"\"auditID\"\":", "auditID", "Slow SQL", "httplog.go", "fast",
];

/// Writes down all that it is given, and listens after a mark with an odd id.
#[derive(Default)]
struct Transcript {
    entries: Vec<Vec<u8>>,
    is_listening: bool,
}

impl BlockReader for Transcript {
    fn marked(&mut self, text: MarkedText<'_>, around: Surroundings<'_>) -> usize {
        let end = text.next_mark.map_or(text.line.len(), |next| next.start);
        self.entries.push([around.outer, &text.line[text.from..end]].concat());
        self.is_listening = text.mark.id % 2 == 1;
        end
    }

    fn quoted(&mut self, id: u64, _: Surroundings<'_>) {
        self.entries.push(id.to_string().into());
    }

    fn unmarked(&mut self, line: &[u8], _: Surroundings<'_>) {
        self.entries.push(line.into());
    }

    fn is_listening(&self) -> bool {
        self.is_listening
    }

    fn is_continuation(&self, id: u64, _: &[u8], _: Surroundings<'_>) -> bool {
        id == 2
    }
}

fn transcript(log: &str, size: usize) -> Vec<Vec<u8>> {
    let (mut blocks, mut lines) = (Transcript::default(), Vec::new());
    let mut take = |line: Line<'_>| {
        let place = format!("{:?} {:?}", line.selection, line.position);
        lines.push([place.as_bytes(), line.envelope, line.text].concat());
    };
    let sinks = &mut Sinks { blocks: &mut blocks, lines: &mut take };
    let mut unwrapper = Unwrapper::new(Log::named("log"), ANCHORS.clone());
    for piece in log.as_bytes().chunks(size) {
        unwrapper.feed(piece, None, sinks);
    }
    unwrapper.interrupt(sinks);
    assert_eq!(unwrapper.held_from(), log.len() as u64, "{log:?}");
    [blocks.entries, lines].concat()
}

#[test]
fn any_text_reads_the_same_in_any_pieces() {
    let cases = std::env::var("KLOGSPAN_CASES").map_or(3000, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        // With few kinds of scrap, each meets the others more often.
        let kinds =
            Vec::from_iter((0..rng.usize(3..20)).map(|_| SCRAPS[rng.usize(..SCRAPS.len())]));
        let log = String::from_iter((0..rng.usize(1..40)).map(|_| kinds[rng.usize(..kinds.len())]));
        let whole = std::panic::catch_unwind(|| transcript(&log, usize::MAX));
        let whole = whole.unwrap_or_else(|_| panic!("seed {seed}: {log:?}"));
        assert!(whole == transcript(&log, rng.usize(1..20)), "seed {seed}: {log:?}");
    }
}

#[test]
fn a_line_that_goes_on_from_a_block_may_hold_any_anchor() {
    let lines = [
        "Trace[1]: \"a\" err:b",
        "I0102 10:00:00.000000 1 a.go:1] Slow SQL",
        r#"rule: "Slow SQL" c"#,
        r#"{"auditID":"d"} e"#,
        r#"{"ts":1,"msg":"Slow SQL"}"#,
    ];
    let other_field = |line| format!("{}\n", json!({ "a": "Slow SQL", "b": line }));
    let forms = [
        lines.map(|line| format!("{line}\n")),
        lines.map(|line| docker(&format!("{line}\n"))),
        lines.map(other_field),
    ];
    for log in forms.map(|form| form.concat()) {
        assert_eq!(transcript(&log, usize::MAX)[1..5], lines.map(str::as_bytes)[1..], "{log}");
    }
}
