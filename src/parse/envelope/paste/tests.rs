use super::*;
use crate::parse::envelope::tests::ANCHORS;

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn a_repair_needs_evidence_that_no_client_wrote() {
    let tail = "and some more words (begun):";
    for (line, repaired) in [
        ("\x1b[96mapi\x1b[0m Note[1]: \"a\" é", Some("api Note[1]: \"a\" é")),
        ("Note\x1b[0m[1]: \"a\"", Some("Note[1]: \"a\"")),
        ("Note[1]: \"a\" \x1b[01;31m\x1b[Kb\x1b[m\x1b[K", Some("Note[1]: \"a\" b")),
        ("Note[1]: \"a\" agent:\x1b[31mred", None),
        ("a\u{a0}\u{a0}Note[1]:\u{a0}\"a\"\u{a0}b", Some("a  Note[1]: \"a\" b")),
        ("Note[1]: \"a\" 5ms\u{a0}(10:00:00.000)", Some("Note[1]: \"a\" 5ms (10:00:00.000)")),
        (&format!("Note[1]: \"a\" agent:b\u{a0}{tail}"), None),
        ("Note[1]: “a” b", Some("Note[1]: \"a\" b")),
        ("Note[1]: \"a\" agent:“b”", None),
    ] {
        let found = Repairs::default().apply(line.as_bytes(), &ANCHORS);
        assert_eq!(text(&found), repaired.unwrap_or(line));
    }
}

#[test]
fn a_line_with_no_anchor_is_repaired_like_the_last() {
    let mut repairs = Repairs::default();
    assert_eq!(text(&repairs.apply(b"\x1b[0ma", &ANCHORS)), "\x1b[0ma");
    repairs.apply(b"\x1b[0mNote[1]: \"a\"", &ANCHORS);
    assert_eq!(text(&repairs.apply(b"\x1b[0ma", &ANCHORS)), "a");
}

#[test]
fn markup_is_undone_only_where_it_hides_the_mark() {
    for (line, plain) in [
        (r#"Note\[1\]: "a" \*/\* C:\new"#, Some(r#"Note[1]: "a" */* C:\new"#)),
        (r#"Note[1]: "a" Note\[2\]:"#, None),
        (r"Note\[a\]", None),
    ] {
        assert_eq!(unescape_markup(line.as_bytes(), &ANCHORS).as_deref().map(text), plain);
    }
}

#[test]
fn the_text_before_the_second_mark_shows_the_line_break() {
    for (line, lines) in [
        ("Note[1]: a#011b#015#012Note[1]: c", Some("Note[1]: a\tb\r\nNote[1]: c")),
        (r"Note[1]: a#011\nNote[1]: c", Some("Note[1]: a#011\nNote[1]: c")),
        ("Note[1]: a<br>Note[1]: c", Some("Note[1]: a\nNote[1]: c")),
        ("Note[1]: a#012 Note[1]: c", None),
    ] {
        let second = ANCHORS.mark(line.as_bytes(), 1).unwrap();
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
