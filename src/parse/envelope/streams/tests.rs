use super::*;
use crate::parse::envelope::are_different_servers;

#[test]
fn a_leading_name_labels_a_stream() {
    for (envelope, label) in [
        ("a/b.log:12:", Some("a/b.log")),
        ("api-1  | ", Some("api-1")),
        ("10.5.0.2: ", Some("10.5.0.2")),
        ("[api-1] ", Some("api-1")),
        ("[INFO] ", None),
        ("2024-03-15T02:22:09Z ", None),
        ("a/b.log-12-2024-03-15T02:22:09Z ", None),
        (r#"{"a.b":"#, None),
    ] {
        assert_eq!(stream_label(envelope), label, "{envelope}");
    }
    assert_eq!(node_label("cp-2 2024-03-15T02:22:09Z stderr F "), Some("cp-2"));
    assert_eq!(node_label("e1a 2024-03-15T02:22:09Z "), None);
}

#[test]
fn only_a_servers_name_keeps_lines_apart() {
    for (one, other, are_apart) in [
        ("[pod/api-1/api] ", "[pod/api-2/api] ", true),
        ("a.log:1:", "b.log:2:", true),
        ("10.0.0.1: ", "10.0.0.2: ", true),
        ("2026-01-02T10:00:00Z host=n1 ", "2026-01-02T10:00:01Z host=n2 ", true),
        ("a.log:1:", "a.log:2:", false),
        ("id=e1a pod=api-1 ", "id=e2a pod=api-1 ", false),
        ("id=e1a ", "id=e2a ", false),
        ("", "[pod/api-2/api] ", false),
    ] {
        assert_eq!(
            are_different_servers(one.as_bytes(), other.as_bytes()),
            are_apart,
            "{one} {other}"
        );
    }
}

#[test]
fn times_and_counters_make_no_difference() {
    for (one, other, expected) in [
        ("2026-01-02T10:00:00.1Z stderr", "2026-01-02T10:00:00.123Z stderr", true),
        ("2026-01-02T23:59:59Z stderr", "2026-01-03T00:00:00Z stderr", true),
        ("2026-01-02T10:00:00.1Z stderr", "2026-01-02T10:00:00.2Z stdout", false),
        ("cp-1 7", "cp-2 7", false),
    ] {
        assert_eq!(are_alike(one.as_bytes(), other.as_bytes()), expected, "{one} {other}");
    }
    assert_eq!(likeness(b"7 a b c", b"8 c a d"), 2);
}

#[test]
fn a_prefix_may_differ_in_times_and_counters_alone() {
    for (model, line, text) in [
        ("Jun  9 23:59:59 n1 k3s[7]: ", "Jun 10 00:00:00 n1 k3s[7]:   a", Some("  a")),
        ("99:", "100-a", Some("a")),
        ("> ", ">", Some("")),
        ("[pod/cp-1/api] ", "[pod/cp-2/api] a", None),
    ] {
        assert_eq!(strip_like(model, line), text, "{line}");
    }
}
