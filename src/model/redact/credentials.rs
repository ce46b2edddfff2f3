//! Hides the credentials that an error marks as such, by a name or by their form.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{REDACTED, known_phrases, pattern};

/// What the name of a credential ends with. A bare `key` is usually a storage key or a label's.
const NAME: &str = r"(?i-u:
    (?: pass(?:word|wd|phrase)? | pwd | token | secret | credentials? | signature | jwt | \bauth
      | (?:api|access|secret|private|client|signing|encryption|license|session|master|account|tls
          |auth|app|shared|subscription) [_.-]? key )
    (?: [_-]? (?:data|value|hash) )? )";
/// A quote, however often it was escaped.
const QUOTE: &str = r#"(?:\\*["'])"#;

/// One way to write a credential.
struct CredentialForm {
    /// In lower case. Few errors have any of these, and the pattern takes a while to compile.
    hints: &'static [&'static str],
    /// The one group that matches is the credential.
    pattern: LazyLock<Regex>,
}

static FORMS: [CredentialForm; 6] = [
    // A private key in PEM.
    CredentialForm {
        hints: &["private key-----"],
        pattern: LazyLock::new(|| pattern(r"(?s)BEGIN[A-Z ]* PRIVATE KEY-----(.*?)(?:-----END|$)")),
    },
    // A header of several words: `Authorization: Basic YTpi`, `"Cookie":["a=1; b=2"]`.
    CredentialForm {
        hints: &["authorization", "cookie"],
        pattern: LazyLock::new(|| {
            pattern(&format!(
                r#"(?x) (?i-u:authorization) {QUOTE}? \ *[:=]\ * \[? {QUOTE}?
                    (?: (?i-u:digest|aws4-[\w-]+|oauth|signature) \ + ([^\r\n]+)
                      | (?: (?i-u:basic|bearer|token|negotiate|ntlm|apikey) \ + )? ([^\ \r\n"'\\\],]+) )
                  | (?i-u:cookie) {QUOTE}? \ *[:=]\ * \[? {QUOTE}? ([^\r\n"\\\]]+)"#
            ))
        }),
    },
    // A value after its name: `api_key=a1`, `"password": "a b"`, `--token a1`, and a container's
    // `{"name":"DB_PASSWORD","value":"a1"}`.
    CredentialForm {
        hints: &["pass", "pwd", "token", "secret", "credential", "signature", "jwt", "auth", "key"],
        pattern: LazyLock::new(|| {
            pattern(&format!(
                r#"(?x)
                (?: {NAME} {QUOTE}? (?: [,\ ]+ {QUOTE}? (?i-u:value) {QUOTE}? )? \ * (?:=>|[:=]) \ * \[?
                  | --[[:word:]-]*? {NAME} \ + )
                (?: " ((?:[^"\\]|\\.)+) | \\+" (.+?) (?:\\+"|$) | ' ([^']+)
                  | ([^\ \t\r\n"'\\] (?:[^\ \t\r\n"]* [^\ \t\r\n"\\,;.:)\]}}])? ) )"#
            ))
        }),
    },
    CredentialForm {
        hints: &["bearer "],
        pattern: LazyLock::new(|| pattern(r#"(?i-u:bearer) +([^ \t\r\n&;:,"'\\\]]+)"#)),
    },
    // A JWT, or a token of OpenShift's.
    CredentialForm {
        hints: &["eyj", "sha256~"],
        pattern: LazyLock::new(|| pattern(r"(?-u)(eyJ[\w-]{4,}\.[\w.-]*[\w-]|sha256~[\w-]+)")),
    },
    // The address of a MySQL database: `root:a1@tcp(db:3306)`.
    CredentialForm {
        hints: &["@tcp(", "@unix("],
        pattern: LazyLock::new(|| pattern(r"([[:word:].-]+:[^ \t\r\n]+)@(?:tcp|unix)\(")),
    },
];

pub fn hide(message: &str) -> Cow<'_, str> {
    let lowered = message.to_ascii_lowercase();
    let mut hidden = Cow::Borrowed(message);
    for form in FORMS.iter().filter(|form| form.hints.iter().any(|hint| lowered.contains(hint))) {
        let replace = |found: &Captures<'_>| without_credential(found, &hidden);
        hidden = form.pattern.replace_all(&hidden, replace).into_owned().into();
    }
    hidden
}

fn without_credential(found: &Captures<'_>, message: &str) -> String {
    let whole = found.get_match();
    let Some(value) = found.iter().skip(1).flatten().next() else { return whole.as_str().into() };
    let (before, after) =
        (&message[whole.start()..value.start()], &message[value.end()..whole.end()]);
    // `invalid bearer token`, and `cannot get a token: context deadline exceeded`.
    let is_prose = before.ends_with(' ')
        && (value.as_str().eq_ignore_ascii_case("token")
            || known_phrases::starts_with_one(&message[value.start()..]));
    // A URL's parameter has been hidden already, and the other parameters follow it.
    if is_prose || value.as_str().starts_with("REDACTED&") {
        return whole.as_str().into();
    }
    [before, REDACTED, after].concat()
}

#[cfg(test)]
mod tests {
    use super::super::{Sensitivity, message};

    /// In each, `%` stands for the credential.
    const QUOTED: [&str; 26] = [
        "Authorization: Bearer %, got 401",
        "Authorization: Basic %",
        "Proxy-Authorization: %",
        "map[Authorization:[Basic %] Accept:[*/*]]",
        r#"{"Authorization":["Token %"]}"#,
        "Authorization: Digest %",
        "Cookie: %",
        "X-Api-Key: %",
        "X-Vault-Token: %, retrying",
        "sent Bearer % twice",
        "host=db password=% port=1",
        "invalid password: %",
        r#"api_Token="%" failed"#,
        "api_key=%",
        "AWS_SECRET_ACCESS_KEY = %",
        r#"{"password":"%","user":"ann"}"#,
        r#"{\"clientSecret\": \"%\"}"#,
        r#"{"auths":{"r":{"auth":"%"}}}"#,
        "{'passphrase': '%'}",
        "client-key-data: %",
        "&Login{User:ann Password:%}",
        r#"{"name":"DB_PASSWORD","value":"%"}"#,
        "map[name:DB_PASS value:%]",
        "args: --db-password % --port 1",
        "Post https://h/a?token=%&b=2",
        "-----BEGIN RSA PRIVATE KEY-----%-----END RSA PRIVATE KEY-----",
    ];

    fn hidden(logged: &str) -> String {
        message(logged, Sensitivity::Ordinary).into_owned()
    }

    #[test]
    fn a_named_credential_is_hidden_in_any_letter_case() {
        for form in QUOTED {
            let cases = [form.to_owned(), form.to_uppercase(), form.to_lowercase()];
            // PEM has only one case.
            for form in &cases[..if form.starts_with("-----") { 1 } else { 3 }] {
                assert_eq!(hidden(&form.replace('%', "hunter2")), form.replace('%', "REDACTED"));
            }
        }
    }

    #[test]
    fn all_of_a_credential_is_hidden() {
        for (logged, kept) in [
            (r#"{"password":"a b\"c","n":1}"#, r#"{"password":"REDACTED","n":1}"#),
            ("password=a,b&c;d failed", "password=REDACTED failed"),
            ("Cookie: a=1; b=2", "Cookie: REDACTED"),
            ("got eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln-_x.", "got REDACTED."),
            ("no such sha256~Ab-c", "no such REDACTED"),
            ("open root:p@ss@tcp(db:3306)/k", "open REDACTED@tcp(db:3306)/k"),
            ("Post https://u:p@h/a", "Post https://REDACTED@h/a"),
        ] {
            assert_eq!(hidden(logged), kept);
        }
    }

    #[test]
    fn prose_about_credentials_stays() {
        for prose in [
            r#"invalid bearer token; secret "tls" not found"#,
            "cannot get a token: context deadline exceeded",
            "StorageError: key not found, Code: 1, Key: /registry/pods/a/b",
            "topologyKey: Required value",
            r#"User "system:serviceaccount:external-secrets:web" cannot get authorization.k8s.io"#,
        ] {
            assert_eq!(hidden(prose), prose);
        }
    }
}
