//! Tells whether two lines come from one stream, by comparing what stands around them.

use crate::model::time::parse;

/// The name that grep, compose, pdsh and the like put first on a line: `a.log:`, `api-1  | `,
/// `[api-1] `. It tells servers apart, but is no part of a span.
pub fn stream_label(envelope: &str) -> Option<&str> {
    let (first, rest) = envelope.split_at(envelope.find([':', ' '])?);
    let bracketed = first.strip_prefix('[').and_then(|first| first.strip_suffix(']'));
    let label = bracketed.unwrap_or(first);
    let is_set_off = bracketed.is_some()
        || (rest.starts_with(':') && !ends_in_hour(first.as_bytes()))
        || rest.trim_start().starts_with('|');
    let is_level = !label.contains(|c: char| c.is_ascii_digit() || "./-".contains(c));
    let is_record = label.contains(['"', '{', '[', ',', '=']);
    (is_set_off && is_name(label.as_bytes()) && !is_level && !is_record).then_some(label)
}

/// The name that grep, compose or `oc adm node-logs` put first on a line.
pub fn label(envelope: &str) -> Option<&str> {
    stream_label(envelope).or_else(|| node_label(envelope))
}

/// Whether a colon after `text` is a clock's, as in grep's `a.log-8-2026-01-02T15:04:05Z`.
pub(super) fn ends_in_hour(text: &[u8]) -> bool {
    text.last_chunk::<13>()
        .is_some_and(|[date @ .., t, _, _]| *t == b'T' && parse::date(date).is_some())
}

/// The name that `oc adm node-logs` puts before a runtime's record: `cp-2 2026-01-02T… stderr F `.
/// Nothing sets it off from an id that each line might have, so it never keeps lines apart.
pub fn node_label(envelope: &str) -> Option<&str> {
    let (first, rest) = envelope.split_once(" 2")?;
    let is_label = first.bytes().all(is_in_word) && is_name(first.as_bytes());
    (is_label && rest.contains(" std")).then_some(first)
}

/// How many names two envelopes share.
pub fn likeness(one: &[u8], other: &[u8]) -> usize {
    names(one).filter(|name| names(other).any(|its| its == *name)).count()
}

/// Whether two envelopes differ in nothing but times and counters.
pub(super) fn are_alike(one: &[u8], other: &[u8]) -> bool {
    differ_in_a_time_alone(one, other) || names(one).eq(names(other))
}

/// The quick case: a runtime's records of one stream differ only between their date and their zone.
fn differ_in_a_time_alone(one: &[u8], other: &[u8]) -> bool {
    let Some(first) = one.iter().zip(other).position(|(ours, theirs)| ours != theirs) else {
        return one.len() == other.len();
    };
    let is_in_clock = |byte: &&u8| matches!(byte, b'0'..=b':' | b'.');
    let clock_start = first - one[..first].iter().rev().take_while(is_in_clock).count();
    let after_clock = |text: &[u8]| first + text[first..].iter().take_while(is_in_clock).count();
    one.get(..clock_start + 2).is_some_and(ends_in_hour)
        && one[after_clock(one)..] == other[after_clock(other)..]
}

/// The words that are neither times nor counters.
pub(super) fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    const MOST: usize = 128;
    text.split(|&byte| !is_in_word(byte)).filter(|word| is_name(word)).take(MOST)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_')
}

/// The `T` and `Z` of a timestamp do not make it a name. The dots of an address do.
fn is_name(word: &[u8]) -> bool {
    word.iter().any(|byte| byte.is_ascii_alphabetic() && !matches!(byte, b'T' | b'Z'))
        || word.iter().filter(|&&byte| byte == b'.').count() == 3
}

/// Takes off `line` a prefix of the same shape as `model`, where times and counters may differ.
pub fn strip_like<'a>(model: &str, line: &'a str) -> Option<&'a str> {
    let (mut model, mut rest) = (model.as_bytes(), line.as_bytes());
    while !model.is_empty() {
        let (in_model, in_line) = match_token(model, rest)?;
        model = &model[in_model..];
        rest = &rest[in_line..];
    }
    line.get(line.len() - rest.len()..)
}

/// The lengths of the model's first token and of its counterpart at the start of `text`.
fn match_token(model: &[u8], text: &[u8]) -> Option<(usize, usize)> {
    let run =
        |text: &[u8], belongs: fn(u8) -> bool| text.iter().take_while(|&&b| belongs(b)).count();
    let word = &model[..run(model, is_in_word)];
    if model[0].is_ascii_whitespace() {
        let is_blank = |byte: u8| byte.is_ascii_whitespace();
        let (wanted, found) = (run(model, is_blank), run(text, is_blank));
        // After the prefix's last blank, further blanks are the text's own.
        Some((wanted, if wanted == model.len() { found.min(wanted) } else { found }))
    } else if is_name(word) {
        text.starts_with(word).then_some((word.len(), word.len()))
    } else if model[0].is_ascii_digit() {
        let is_in_number = |byte: u8| byte.is_ascii_digit() || byte == b'.';
        let found = run(text, is_in_number);
        (found > 0).then_some((run(model, is_in_number), found))
    } else {
        // `grep -n` writes `-` for `:` on the lines around a match.
        let found = *text.first()?;
        (found == model[0] || (model[0], found) == (b':', b'-')).then_some((1, 1))
    }
}

#[cfg(test)]
mod tests;
