//! Logged bytes as text that may be kept: valid, redacted and of a bounded length.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::limits::{CITATION_BYTES, NAME_BYTES};
use crate::model::redact::{self, Sensitivity};

/// Faster than `from_utf8_lossy` on short text that is valid, as nearly all is.
pub fn lossy(logged: &[u8]) -> Cow<'_, str> {
    str::from_utf8(logged).map_or_else(|_| logged.to_str_lossy(), Cow::Borrowed)
}

/// It is redacted before it is cut, since half a credential is not recognised as one.
fn cut(redacted: &str, limit: usize) -> String {
    redacted[..redacted.floor_char_boundary(limit)].into()
}

/// Words that another program may have chosen, such as an error's.
pub fn message(limit: usize, logged: &[u8], sensitivity: Sensitivity) -> String {
    cut(&redact::message(&lossy(logged), sensitivity), limit)
}

pub fn name(logged: &[u8]) -> String {
    cut(&redact::text(&lossy(logged)), NAME_BYTES)
}

pub fn citation(logged: &[u8]) -> String {
    cut(&redact::text(&lossy(logged)), CITATION_BYTES)
}

/// `10.0.0.7` for `10.0.0.7:41522`, and `::1` for `[::1]:41522`.
pub fn host(address: &[u8]) -> Option<String> {
    let host = &address[..address.rfind_byte(b':')?];
    let host = host.strip_prefix(b"[").and_then(|host| host.strip_suffix(b"]")).unwrap_or(host);
    (!host.is_empty()).then(|| name(host))
}

/// The text after the first `opening`, up to the next `closing`.
pub fn between<'a>(text: &'a [u8], opening: &str, closing: &str) -> Option<&'a [u8]> {
    let (_, rest) = text.split_once_str(opening)?;
    Some(rest.split_once_str(closing)?.0)
}

/// A handshake also fails when the other side is stopping, or only checks that the port is open.
pub fn is_about_a_certificate(error: &[u8]) -> bool {
    let after_tls = error.split_once_str("remote error: tls: ").map(|(_, alert)| alert);
    error.contains_str("x509: ") || after_tls.is_some_and(|alert| alert.contains_str("certificate"))
}

pub fn unsigned(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_leaves_no_part_of_a_password_or_of_a_letter() {
        let message = |limit, logged| message(limit, logged, Sensitivity::Ordinary);
        assert_eq!(message(16, b"https://ann:SECRET@example.com"), "https://REDACTED");
        assert_eq!(message(4, "12.µs".as_bytes()), "12.");
    }

    #[test]
    fn a_host_has_no_port() {
        let hosts = ["10.0.0.7:41522", "[::1]:41522", "@", ":80"].map(|text| host(text.as_bytes()));
        assert_eq!(hosts, [Some("10.0.0.7".into()), Some("::1".into()), None, None]);
    }
}
