//! Hides the users, passwords and secret parameters of URLs.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::{REDACTED, pattern};
use crate::model::{Target, scan};

/// An exec has its command line in its query.
const SECRET_WORDS: [&str; 10] =
    ["token", "secret", "passw", "pwd", "auth", "key", "sig", "credential", "command", "jwt"];

/// A quick look: whether `text` can hold anything that [`text`] would change.
pub fn may_hold_secret(text: &str) -> bool {
    scan::first(text.as_bytes(), *b"@?#").is_some()
}

/// Any logged text, with the user, the password and the secret parameters of its URLs replaced.
pub fn text(text: &str) -> Cow<'_, str> {
    static USER_INFO: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(:(?:\\*/){2})[^ \t\r\n/"?#]+@"#));
    static PARAMETERS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(/[^ \t\r\n"?#]*)([?#])([^ \t\r\n"]*[^ \t\r\n"\\])"#));

    if !may_hold_secret(text) {
        return text.into();
    }
    let without_users = USER_INFO.replace_all(text, format!("${{1}}{REDACTED}@"));
    let redacted = PARAMETERS.replace_all(&without_users, |url: &Captures<'_>| {
        let path = url[1].find("/api").map_or("", |start| &url[1][start..]);
        [&url[1], &url[2], &query(&url[3], path)].concat()
    });
    if redacted == text { text.into() } else { redacted.into_owned().into() }
}

/// The query of a request for `path`. A proxied request may carry anything, so it keeps no value.
pub fn query(query: &str, path: &str) -> String {
    // JSON may escape an ampersand.
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"([^&;#=]+)=([^&#]*?)(&|#|\\+u0026|$)"));

    let is_proxied = Target::of(path).subresource == Some("proxy");
    // With nothing encoded, a secret needs a telling word or a user's `@` somewhere.
    if !is_proxied && !query.contains(['%', '@']) && !is_secret_key(query) {
        return query.into();
    }
    let redacted = PAIR.replace_all(query, |pair: &Captures<'_>| {
        let is_secret = is_proxied || is_secret_key(&pair[1]) || holds_a_secret(&pair[2]);
        [&pair[1], "=", if is_secret { REDACTED } else { &pair[2] }, &pair[3]].concat()
    });
    redacted.into_owned()
}

fn is_secret_key(key: &str) -> bool {
    let key = percent_decode_str(key).decode_utf8_lossy().to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| key.contains(word))
}

/// A value may be a URL of its own, or run on into parameters that a semicolon sets off.
fn holds_a_secret(value: &str) -> bool {
    let value = percent_decode_str(value).decode_utf8_lossy();
    let has_user = value.split_once("://").is_some_and(|(_, rest)| {
        rest.split('/').next().is_some_and(|authority| authority.contains('@'))
    });
    let mut later_keys =
        value.split([';', '?', '&']).skip(1).filter_map(|pair| pair.split_once('='));
    has_user || later_keys.any(|(key, _)| is_secret_key(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_in_urls_are_replaced() {
        for (logged, shown) in [
            (r#"Post "https://bob:p@ss@h/v": EOF"#, r#"Post "https://REDACTED@h/v": EOF"#),
            ("dial postgres://u:p@db:5432/k", "dial postgres://REDACTED@db:5432/k"),
            (r"https:\/\/ghp_x@h\/v", r"https:\/\/REDACTED@h\/v"),
            (r#"\"https://h/v?a=1&token=x\": EOF"#, r#"\"https://h/v?a=1&token=REDACTED\": EOF"#),
            ("https://h?%74oken=x&timeout=5s", "https://h?%74oken=REDACTED&timeout=5s"),
            (r"/v?a=1\u0026api_key=x\u0026b=2", r"/v?a=1\u0026api_key=REDACTED\u0026b=2"),
            ("/v?a=1;sig=x", "/v?a=REDACTED"),
            ("/v#access_token=x", "/v#access_token=REDACTED"),
            ("/v?next=https%3A%2F%2Fu%3Ap%40h", "/v?next=REDACTED"),
            ("https://h/api/v1/nodes/n/proxy/?a=x", "https://h/api/v1/nodes/n/proxy/?a=REDACTED"),
        ] {
            assert_eq!(text(logged), shown);
        }
    }

    #[test]
    fn other_text_stays_as_it_is() {
        for logged in [
            "pkg/mod/k8s.io/client-go@v0.27.4/tools/cache/reflector.go:231",
            r#"Get "https://10.0.0.1:443/api/v1/pods?limit=500&labelSelector=key%3Dv": EOF"#,
            "denied for ann@example.com, is the key=value right?",
        ] {
            assert!(matches!(text(logged), Cow::Borrowed(_)), "{logged}");
        }
    }
}
