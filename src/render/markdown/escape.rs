//! Makes text that may come from a log stay text in Markdown.
//!
//! A backslash does not keep a tracker from making a link of an address, or from notifying `@someone`.
//! Only code does, so every word that is not plainly harmless becomes code.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::render::text::safe;
use crate::render::wording::advice::RAISE_VERBOSITY;

pub fn prose(text: &str) -> String {
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^(?:[A-Za-z0-9][A-Za-z0-9'-]*|[0-9][0-9.,:]*%?|UTC[+-][0-9:]+|--?[a-z][a-z-]*|)$",
        )
        .expect("the pattern is a constant")
    });
    // A quotation, and the one command that has a pipe, are each set as a whole.
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"(?:{}|"[^"]*")[^ ]*|[^ ]+"#, regex::escape(RAISE_VERBOSITY)))
            .expect("the pattern is a constant")
    });
    let word = |found: &Captures<'_>| {
        let word = &found[0];
        let rest = word.strip_prefix('(').unwrap_or(word);
        let core = rest.trim_end_matches(['.', ',', ';', ':', ')']);
        let (before, after) = (&word[..word.len() - rest.len()], &rest[core.len()..]);
        if HARMLESS.is_match(core) { word.into() } else { format!("{before}{}{after}", code(core)) }
    };
    WORD.replace_all(&safe(text), word).into_owned()
}

/// Its fence is longer than any run of backticks in it.
pub fn code(text: &str) -> String {
    let text = safe(text);
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) =
        ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A bar ends a cell even inside code.
pub fn cell(text: &str) -> String {
    prose(text).replace('|', r"\|")
}
