use super::*;
use crate::parse::envelope::marker;
use crate::parse::envelope::tests::ANCHORS;

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn a_repair_needs_evidence_that_no_client_wrote() {
    let tail = "and some more words (1s):";
    for (line, repaired) in [
        ("\x1b[96mapi\x1b[0m Trace[1]: \"a\" é", Some("api Trace[1]: \"a\" é")),
        ("Trace\x1b[0m[1]: \"a\"", Some("Trace[1]: \"a\"")),
        ("Trace[1]: \"a\" \x1b[01;31m\x1b[Kb\x1b[m\x1b[K", Some("Trace[1]: \"a\" b")),
        ("Trace[1]: \"a\" agent:\x1b[31mred", None),
        ("a\u{a0}\u{a0}Trace[1]:\u{a0}\"a\"\u{a0}b", Some("a  Trace[1]: \"a\" b")),
        ("Trace[1]: \"a\" 5ms\u{a0}(10:00:00.000)", Some("Trace[1]: \"a\" 5ms (10:00:00.000)")),
        (&format!("Trace[1]: \"a\" agent:b\u{a0}{tail}"), None),
        ("Trace[1]: “a” b", Some("Trace[1]: \"a\" b")),
        ("Trace[1]: \"a\" agent:“b”", None),
    ] {
        let found = Repairs::default().apply(line.as_bytes(), &ANCHORS);
        assert_eq!(text(&found), repaired.unwrap_or(line));
    }
}

#[test]
fn a_line_with_no_anchor_is_repaired_like_the_last() {
    let mut repairs = Repairs::default();
    assert_eq!(text(&repairs.apply(b"\x1b[0ma", &ANCHORS)), "\x1b[0ma");
    repairs.apply(b"\x1b[0mTrace[1]: \"a\"", &ANCHORS);
    assert_eq!(text(&repairs.apply(b"\x1b[0ma", &ANCHORS)), "a");
}

#[test]
fn markup_is_undone_only_where_it_hides_the_mark() {
    for (line, plain) in [
        (r#"Trace\[1\]: "a" \*/\* C:\new"#, Some(r#"Trace[1]: "a" */* C:\new"#)),
        (r#"Trace[1]: "a" Trace\[2\]:"#, None),
        (r"Trace\[a\]", None),
    ] {
        assert_eq!(unescape_markup(line.as_bytes(), &ANCHORS).as_deref().map(text), plain);
    }
}

#[test]
fn the_text_before_the_second_mark_shows_the_line_break() {
    for (line, lines) in [
        ("Trace[1]: a#011b#015#012Trace[1]: c", Some("Trace[1]: a\tb\r\nTrace[1]: c")),
        (r"Trace[1]: a#011\nTrace[1]: c", Some("Trace[1]: a#011\nTrace[1]: c")),
        ("Trace[1]: a<br>Trace[1]: c", Some("Trace[1]: a\nTrace[1]: c")),
        ("Trace[1]: a#012 Trace[1]: c", None),
    ] {
        let second = marker::find(line.as_bytes(), 1).unwrap();
        assert_eq!(unfold(line.as_bytes(), second).as_deref().map(text), lines);
    }
}

#[test]
fn padding_and_frames_are_trimmed() {
    for line in ["a|", "a|  \r", "a|  │ ", "a| ┃", "a|║", "a|  |"] {
        assert_eq!(text(trim_padding(line.as_bytes())), "a|");
    }
}

#[test]
fn greps_context_gets_the_prefix_of_its_match() {
    for (matched, context, expected) in [
        ("a/b.log:7:x", "a/b.log-8-2026-01-02T10:00:00Z y", "a/b.log:8:2026-01-02T10:00:00Z y"),
        (
            "b.log:2026-01-02T10:00:00Z x",
            "b.log-2026-01-02T10:00:00Z y",
            "b.log:2026-01-02T10:00:00Z y",
        ),
        ("b.log:7:x", "b.log-20260102:1:y", "b.log-20260102:1:y"),
        ("10.0.0.1: x", "10.0.0.1-a: y", "10.0.0.1-a: y"),
        ("api:x", "api-1:y", "api-1:y"),
    ] {
        let mut grep = GrepContext::default();
        assert_eq!(text(&grep.apply(matched.as_bytes())), matched);
        assert_eq!(text(&grep.apply(context.as_bytes())), expected);
    }
}
