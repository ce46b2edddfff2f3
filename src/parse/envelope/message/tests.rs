use super::*;

const HEADER: &str = "I0102 10:00:00.000000 1 a.go:1]";

/// The anchor is the `@`.
fn message(line: &str) -> &str {
    &line[around(line.as_bytes(), line.find('@').unwrap())]
}

#[test]
fn known_prefixes_come_off_a_line_with_no_header() {
    for prefix in [
        "",
        "* ",
        "12:",
        "logs/k3s.log:12:",
        "[pod/a/b] 2026-01-02T10:00:00.1Z ",
        "api-1  | ",
        "2026-01-02T10:00:00+01:00 stderr F ",
        "cp-1 2026-01-02T10:00:00Z stderr F ",
        "Jan  2 10:00:00 n1 k3s[7]: ",
        "2026-01-02T10:00:00+0100 n1 k3s: ",
    ] {
        assert_eq!(message(&format!("{prefix}WARN[0007] a: @")), "WARN[0007] a: @", "{prefix}");
    }
}

#[test]
fn any_prefix_comes_off_a_line_with_a_header() {
    for header in [HEADER, "2026-01-02 10:00:00.123456 W |"] {
        let line = format!("{header} a @");
        assert_eq!(message(&format!("2026-01-02 10:00:00 x y {line}  ")), line);
    }
}

#[test]
fn a_header_outside_quotes_starts_another_message() {
    let ours = format!(r#"{HEADER} agent=" {HEADER} " @ agent=" {HEADER} ""#);
    assert_eq!(message(&format!("{HEADER} a {ours} {HEADER} b")), ours);
    let stray_quote = format!("{HEADER} \"{}", "a".repeat(CLIENT_TEXT));
    assert_eq!(message(&format!("{stray_quote} {ours}")), ours);
}
