use super::*;

#[test]
fn a_record_says_whether_its_line_goes_on() {
    use RecordEnding::{Complete, Partial, Unmarked, UnmarkedInExport};
    for (record, expected) in [
        ("2026-01-02T10:00:00Z stderr F a b", Some(("a b", Complete))),
        ("2026-01-02T10:00:00Z stdout F", Some(("", Complete))),
        ("2026-01-02T10:00:00+01:00 stdout P a", Some(("a", Partial))),
        ("cp-1 2026-01-02T10:00:00Z stderr P a", Some(("a", Partial))),
        ("2026-01-02T10:00:00Z stderr Fine", None),
        ("copy stderr P a", None),
        (r#"msg="2026-01-02T10:00:00Z stderr P a""#, None),
        ("17,2026-01-02T10:00:00Z stderr P a", None),
        ("Trace[1]: agent:7 stderr P a", None),
        (r#"{"logtag":"P","log":"a"}"#, Some(("a", Partial))),
        (r#"{"message": "a", "_p": "F"}"#, Some(("a", Complete))),
        (r#"{"log":"a\n","stream":"stderr"}"#, Some((r"a\n", Complete))),
        (r#"{"log":"a\\n","stream":"stderr"}"#, Some((r"a\\n", Unmarked))),
        (r#"{"stream":"stderr","log":"a"}"#, Some(("a", UnmarkedInExport))),
        (r#"{"log":"a"}"#, None),
    ] {
        let fragment = Fragment::of(record.as_bytes());
        assert_eq!(fragment.map(|found| (&record[found.text], found.ending)), expected, "{record}");

        // The shortcuts may miss a complete record, but never take a partial one for it.
        let is_partial = expected.is_some_and(|(_, ending)| ending != Complete);
        assert!(!is_partial || may_be_partial(record.as_bytes()), "{record}");
        let is_complete = expected.is_some() && !is_partial;
        assert!(is_complete || !is_plainly_complete(record.as_bytes()), "{record}");
    }
}

#[test]
fn a_runtimes_usual_records_take_the_shortcut() {
    for record in [
        "2026-01-02T10:00:00.123456789+01:00 stderr F a",
        r#"{"log":"a \"b\"\n","stream":"stderr","attrs":{},"time":"2026-01-02T10:00:00Z"}"#,
    ] {
        assert!(is_plainly_complete(record.as_bytes()), "{record}");
    }
}
