//! Tells the web pages and the dumps of API objects that a bundle holds beside its logs.

use bstr::ByteSlice;

/// How they begin, with no blanks, and in lower case.
const OPENINGS: [&str; 7] = [
    "<!doctypehtml",
    "<html",
    "apiversion:",
    "kind:",
    "{\"apiversion\":",
    "{\"kind\":",
    "[{\"kind\":",
];

/// An audit event is an API object too, but a file of those is a log.
pub fn is_document(head: &[u8]) -> bool {
    const COMPARED: usize = 32;
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let letters = text.iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != b'-');
    let opening: Vec<u8> = letters.take(COMPARED).map(u8::to_ascii_lowercase).collect();
    OPENINGS.iter().any(|it| opening.starts_with_str(it))
        && !["audit.k8s.io", "auditID"].iter().any(|mark| head.contains_str(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_and_objects_are_documents_and_logs_are_not() {
        for (head, expected) in [
            ("<!DOCTYPE html>\n<html>", true),
            ("---\napiVersion: v1\nitems:", true),
            ("{\n    \"kind\": \"PodList\",", true),
            (r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1""#, false),
            (r#"{"level":"info","kind":"x"}"#, false),
            ("I0102 15:04:05.000000 1 a.go:1] apiVersion: v1", false),
        ] {
            assert_eq!(is_document(head.as_bytes()), expected, "{head}");
        }
    }
}
