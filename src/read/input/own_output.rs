//! Tells the files that klogspan writes from any other, by how they start.

use memchr::memmem;

use crate::model::time::parse;

/// Whether a file that starts with `head` was written by `--output` or `--html`.
pub fn is_own_output(head: &[u8]) -> bool {
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    if head.starts_with(br#"{"resourceSpans":["#) {
        return has(r#""scopeSpans":[{"scope":{"name":"klogspan"}"#);
    }
    head.starts_with(b"<!doctype html>") && has(r#"<meta name="generator" content="klogspan"#)
}

/// Whether a file that starts with `head` is the state that `tail` saves.
pub fn is_own_state(head: &[u8]) -> bool {
    let after_version = head.strip_prefix(br#"{"version":"#).map(parse::split_digits);
    after_version.is_some_and(|(_, rest)| rest.starts_with(br#","logs":["#))
}

/// Whether a file that starts with `head` is the record of a fetch from a cluster.
pub fn is_fetch_record(head: &[u8]) -> bool {
    let object = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).strip_prefix(b"{");
    object.is_some_and(|members| members.trim_ascii_start().starts_with(br#""klogspan_fetch""#))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_spans_and_pages_are_ours() {
        let spans = |scope| {
            format!(
                r#"{{"resourceSpans":[{{"resource":{{}},"scopeSpans":[{{"scope":{{"name":"{scope}"}},"sp"#
            )
        };
        let page = |head| format!("<!doctype html>\n<html lang=\"en\">\n<head>\n{head}");
        for (head, is_ours) in [
            (spans("klogspan"), true),
            (spans("k8s.io/component-base"), false),
            (format!("I0102 a log that quotes {}", spans("klogspan")), false),
            (page(r#"<meta name="generator" content="klogspan">"#), true),
            (page("<title>Slow requests · klogspan</title>"), false),
            (page("<title>How we use klogspan</title>"), false),
            (String::new(), false),
        ] {
            assert_eq!(is_own_output(head.as_bytes()), is_ours, "{head}");
        }
    }
}
