use super::RecordKind::{Element, LastElement, Line, Members, Object, Segment};
use super::cut::SEGMENT;
use super::*;
use crate::parse::envelope::tests::ANCHORS;

#[derive(Debug, PartialEq)]
struct Found {
    line: u64,
    kind: RecordKind,
    text: String,
}

fn in_pieces(log: &str, size: usize, attention: Attention) -> Vec<Found> {
    let (mut records, mut found) = (Records::default(), Vec::new());
    let pieces = log.as_bytes().chunks(size).map(|piece| (piece, Supply::More));
    for (piece, supply) in pieces.chain([(&[][..], Supply::Ended)]) {
        records.push(piece);
        if supply == Supply::Ended {
            records.end_file();
        }
        while let Some(record) = records.next(attention, supply, &ANCHORS) {
            let text = String::from_utf8_lossy(records.text(&record)).into();
            found.push(Found { line: record.position.line, kind: record.kind, text });
        }
    }
    found
}

fn records(log: &str, attention: Attention) -> Vec<Found> {
    let found = in_pieces(log, usize::MAX, attention);
    assert!(found == in_pieces(log, 1 + log.len() / 300, attention), "{log:.400}");
    found
}

#[track_caller]
fn assert_records(log: &str, attention: Attention, expected: &[(u64, RecordKind, &str)]) {
    let expected =
        expected.iter().map(|&(line, kind, text)| Found { line, kind, text: text.into() });
    assert_eq!(records(log, attention), Vec::from_iter(expected));
}

#[test]
fn only_lines_with_a_wanted_anchor_are_cut_out() {
    let log = "a\nb Slow SQL\nhttplog.go fast\nNotes\nhttplog.go slow\nc\n";
    assert_records(
        log,
        Attention::Anchors,
        &[(2, Line, "b Slow SQL"), (5, Line, "httplog.go slow")],
    );
    assert_eq!(records(log, Attention::EveryLine).len(), 6);
}

#[test]
fn a_partial_record_needs_no_anchor() {
    let [complete, partial] =
        ['F', 'P'].map(|flag| format!("2026-01-02T10:00:00Z stderr {flag} Slo"));
    let log = format!("{complete}\n{partial}\n{complete}\n");
    assert_records(&log, Attention::AnchorsAndFragments, &[(2, Line, &partial)]);
}

#[test]
fn a_document_is_cut_into_its_elements() {
    let (first, last) = (r#"[{"a":"Slow SQL"},"#, r#"{"a":"b"}]"#);
    assert_records(
        &format!("{first}{last}\n"),
        Attention::Anchors,
        &[(1, Element, first), (1, LastElement, last)],
    );

    let members = "{\n \"pod\": \"a\",\n \"log\": \"Slow SQL\",\n \"time\": 7\n },";
    assert_records(
        &format!("[\n {members}\n {{\n }}\n]\n"),
        Attention::Anchors,
        &[(2, Members, members)],
    );

    let object = "{\n \"a\": [\n {},\n {}\n ],\n \"auditID\": \"b\"\n }";
    assert_records(
        &format!("[\n {object}\n]\n"),
        Attention::Anchors,
        &[(2, Object, object), (8, LastElement, "")],
    );
}

#[test]
fn a_cell_may_hold_a_whole_block() {
    let (first, last) = ("7,\"Trace[1]: \"\"a\"\" (1s):", "Trace[1]: [1s] END\",c");
    let row = format!("{first}\n{last}");
    assert_records(&format!("{row}\n"), Attention::Anchors, &[(1, Line, &row)]);
    assert_records(
        &format!("{first}\n{row}\n"),
        Attention::Anchors,
        &[(1, Line, first), (2, Line, &row)],
    );
}

#[test]
fn a_long_line_is_cut_between_messages() {
    for (message, start) in
        [("I0102 10:00:00.000000 1 a.go:1] Slow SQL ", "I0102"), (" Trace[1]: [1s] END", " Trace")]
    {
        let log = message.repeat(3 * SEGMENT / message.len());
        let found = records(&log, Attention::Anchors);
        assert!(
            found.len() >= 3
                && found.iter().all(|part| part.kind == Segment && part.text.starts_with(start))
        );
        assert!(String::from_iter(found.into_iter().map(|part| part.text)) == log);
    }
}

#[test]
fn the_first_line_shows_how_lines_end() {
    for (log, line) in [
        ("a\nb\nSlow SQL\n", 3),
        ("a\r\nb\r\nSlow SQL\r\n", 3),
        ("a\rb\rSlow SQL", 3),
        ("a\rb\rSlow SQL\r\r\rc\n", 3),
        ("a\rb\r\nSlow SQL\r\n", 2),
        ("10%\r50%\r100%\r\nSlow SQL\r\n", 2),
        ("a\rb\nSlow SQL\n", 2),
    ] {
        assert_eq!(records(log, Attention::Anchors)[0].line, line, "{log:?}");
    }
}

#[test]
fn a_line_that_starts_like_the_last_is_still_judged_by_its_own_anchor() {
    let [fast, slow] =
        ["fast", "slow"].map(|end| format!("I0102 10:00:00.000000 httplog.go {end}"));
    // As long as the others, with another anchor where they have digits.
    let other = "I0102 10:00:Slow SQL0 httplog.go fast";
    let later = slow.replace("10:00", "23:59");
    let log = format!("{fast}\n{later}\n{fast}\n{other}\n{fast}\n");
    assert_records(&log, Attention::Anchors, &[(2, Line, &later), (4, Line, other)]);
}
