//! Splits `key:value,key:value`, in which nothing is escaped.
//!
//! A client writes some of the values, and may put `,verb:GET` in them. So we match the orders of
//! keys that Kubernetes uses, and guess only where none fits.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

use crate::model::Slice;

#[derive(Clone, Copy)]
enum FieldKey {
    /// The value holds no comma.
    Plain(&'static str),
    /// The value ends at the first place where the remaining keys fit.
    Free(&'static str),
    /// The value ends at the last such place.
    Greedy(&'static str),
}

use FieldKey::{Free, Greedy, Plain};

impl FieldKey {
    fn name(self) -> &'static str {
        let (Plain(name) | Free(name) | Greedy(name)) = self;
        name
    }
}

#[rustfmt::skip]
const LAYOUTS: &[&[FieldKey]] = &[
    // Requests: from 1.26, from 1.29, from 1.22, in 1.21, and before.
    &[Free("accept"), Free("audit-id"), Plain("client"), Plain("protocol"), Free("resource"), Plain("scope"),
      Free("url"), Greedy("user-agent"), Plain("verb")],
    &[Free("accept"), Free("audit-id"), Plain("client"), Plain("api-group"), Plain("api-version"), Free("name"),
      Plain("subresource"), Free("namespace"), Plain("protocol"), Free("resource"), Plain("scope"),
      Free("url"), Greedy("user-agent"), Plain("verb")],
    &[Free("url"), Greedy("user-agent"), Free("audit-id"), Plain("client"), Free("accept"), Plain("protocol")],
    &[Free("url"), Greedy("user-agent"), Plain("client"), Free("accept"), Plain("protocol")],
    &[Free("url"), Greedy("user-agent"), Plain("client")],
    // Storage and the watch cache.
    &[Free("audit-id"), Free("key"), Plain("type"), Plain("resource")],
    &[Free("audit-id"), Free("key"), Plain("type"), Plain("group"), Plain("resource")],
    &[Free("audit-id"), Free("key"), Plain("type")],
    &[Free("audit-id"), Free("key"), Plain("resourceVersion"), Plain("resourceVersionMatch"), Plain("limit"), Free("continue")],
    &[Free("audit-id"), Free("key"), Plain("resource-version")],
    &[Free("audit-id"), Plain("method"), Free("url"), Plain("protocol"), Free("mediaType"), Free("encoder")],
    &[Free("audit-id"), Plain("type")],
    &[Plain("method"), Free("url"), Plain("protocol"), Free("mediaType"), Free("encoder")],
    // Webhooks.
    &[Plain("configuration"), Plain("webhook"), Free("resource"), Plain("subresource"), Plain("operation"), Plain("UID")],
];

/// Keeps the search linear whatever a value holds.
const ATTEMPTS: u32 = 256;

/// Appends the fields in `text[range]`.
pub fn split(text: &str, range: Range<usize>, fields: &mut Vec<(Slice, Slice)>) {
    if range.is_empty() {
        return;
    }
    let text = &text.as_bytes()[..range.end];
    let mut layouts = LAYOUTS.iter().filter(|layout| {
        text[range.start..].first_chunk::<2>() == layout[0].name().as_bytes().first_chunk()
    });
    let fits = layouts
        .any(|layout| FieldMatcher { text, fields, attempts: ATTEMPTS }.fits(range.start, layout));
    if !fits {
        guess(text, range.start, fields);
    }
}

struct FieldMatcher<'a> {
    text: &'a [u8],
    fields: &'a mut Vec<(Slice, Slice)>,
    attempts: u32,
}

impl FieldMatcher<'_> {
    fn fits(&mut self, start: usize, layout: &[FieldKey]) -> bool {
        let text = self.text;
        let Some((&key, later)) = layout.split_first() else {
            return false;
        };
        let value = start + key.name().len() + 1;
        if text.get(value - 1) != Some(&b':')
            || !text[start..].starts_with(key.name().as_bytes())
            || self.attempts == 0
        {
            return false;
        }
        self.attempts -= 1;
        let index = self.fields.len();
        self.fields.push((Slice::new(start..value - 1), Slice::new(value..text.len())));
        let mut commas = memchr_iter(b',', &text[value..]).map(|comma| value + comma);
        let mut ends_at = |comma: usize| {
            self.fields[index].1 = Slice::new(value..comma);
            self.fits(comma + 1, later)
        };
        let fits = match key {
            Plain(_) if later.is_empty() => commas.next().is_none(),
            _ if later.is_empty() => true,
            Plain(_) => commas.next().is_some_and(ends_at),
            Free(_) => commas.any(&mut ends_at),
            Greedy(_) => commas.rev().any(&mut ends_at),
        };
        if !fits {
            self.fields.truncate(index);
        }
        fits
    }
}

/// Splits at each `,key:` that is outside brackets and whose key is new.
fn guess(text: &[u8], mut start: usize, fields: &mut Vec<(Slice, Slice)>) {
    const MOST: usize = 64;
    let first = fields.len();
    // Other programs' keys may hold blanks. Only the first is certain enough for that.
    let Some(mut length) =
        memchr(b':', &text[start..]).filter(|_| !text[start..].starts_with(b"klogspan."))
    else {
        return;
    };
    loop {
        let (key, value) = (&text[start..start + length], start + length + 1);
        let is_new = |name: &[u8]| {
            name != key && fields[first..].iter().all(|(known, _)| &text[known.range()] != name)
        };
        let from = match key {
            b"err" | b"error" => text.len(),
            _ if fields.len() - first == MOST => text.len(),
            b"user-agent" => {
                memchr::memmem::rfind(&text[value..], b",verb:").map_or(value, |at| value + at)
            }
            _ => value,
        };
        let mut depth = 0_usize;
        let next = (from..text.len()).find_map(|at| {
            match text[at] {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                b',' if depth == 0 => {
                    return key_length(&text[at + 1..])
                        .filter(|&n| is_new(&text[at + 1..][..n]))
                        .map(|n| (at, n));
                }
                _ => {}
            }
            None
        });
        fields.push((
            Slice::new(start..value - 1),
            Slice::new(value..next.map_or(text.len(), |(comma, _)| comma)),
        ));
        let Some((comma, next_length)) = next else { return };
        (start, length) = (comma + 1, next_length);
    }
}

/// The length of the key that `text` starts with. Our own attribute names are never taken for keys.
pub fn key_length(text: &[u8]) -> Option<usize> {
    let length = text
        .iter()
        .take(64)
        .take_while(|b| b.is_ascii_alphanumeric() || b"-_.".contains(b))
        .count();
    let is_key = text.first()?.is_ascii_alphabetic()
        && text.get(length) == Some(&b':')
        && !text.starts_with(b"klogspan.");
    is_key.then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(pairs: &[(&str, &str)]) {
        let text =
            pairs.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(",");
        let mut fields = Vec::new();
        split(&text, 0..text.len(), &mut fields);
        assert_eq!(
            fields.iter().map(|(key, value)| (key.of(&text), value.of(&text))).collect::<Vec<_>>(),
            pairs
        );
    }

    #[test]
    fn client_text_never_becomes_a_field() {
        for agent in [
            "a,verb:GET",
            "a,client:1.2.3.4,accept:x,protocol:HTTP/9",
            "(,url:/x,user-agent:b",
            "a,api-group:x",
            "",
        ] {
            let (accept, id) =
                (("accept", "a/b, */*,url:x"), ("audit-id", "batch:1,client:2,try:3 (retry)"));
            let (client, protocol, url, agent) = (
                ("client", "::1"),
                ("protocol", "HTTP/2.0"),
                ("url", "/a,b"),
                ("user-agent", agent),
            );
            let (resource, scope, verb) =
                (("resource", "pods"), ("scope", "cluster"), ("verb", "LIST"));
            round_trip(&[url, agent, client]);
            round_trip(&[url, agent, id, client, accept, protocol]);
            round_trip(&[accept, id, client, protocol, resource, scope, url, agent, verb]);
            round_trip(&[
                accept,
                id,
                client,
                ("api-group", ""),
                ("api-version", "v1"),
                ("name", "a,b"),
                ("subresource", ""),
                ("namespace", ""),
                protocol,
                resource,
                scope,
                url,
                agent,
                verb,
            ]);
        }
    }

    #[test]
    fn unknown_orders_are_split_with_care() {
        round_trip(&[("len", "1"), ("err", "no: a,len:2,why:3")]);
        round_trip(&[("name", "x (a,b:c), d"), ("Depth", "1")]);
        round_trip(&[
            ("accept", "*/*"),
            ("new-key", "1"),
            ("user-agent", "a,scope:x,verb:GET"),
            ("verb", "PUT"),
        ]);
    }
}
