//! Puts together an error message of several lines. Only its first has a marker, and its last ends
//! with the item's times.

use super::line::{KeptLine, has_error_field};
use super::tails::ItemTail;
use crate::parse::envelope::{are_different_servers, klog, streams, trim_padding};

/// The body of `line` with the further lines of its error message, if `later` starts with any.
pub fn joined(line: &KeptLine, later: &[KeptLine], text: &str) -> Option<Vec<u8>> {
    let body = line.body.of(text).as_bytes();
    if later.first()?.kind.is_some() || !has_error_field(body) {
        return None;
    }
    let (prefix, outer) = (line.prefix.of(text), line.outer.of(text).as_bytes());
    let same_streams = later
        .iter()
        .take_while(|next| next.kind.is_none())
        .filter(|next| !are_different_servers(next.outer.of(text).as_bytes(), outer))
        .filter_map(|next| streams::strip_like(prefix, next.body.of(text)))
        .map(str::as_bytes)
        .filter(|next| !klog::starts_with_header(next));
    join(std::iter::once(body).chain(same_streams).collect())
}

fn join(mut parts: Vec<&[u8]>) -> Option<Vec<u8>> {
    drop_later_columns(&mut parts);
    let last = parts.iter().rposition(|part| ends_item(part))?;
    parts.truncate(last + 1);
    if was_each_shipped_twice(&parts[1..]) {
        parts = parts.into_iter().step_by(2).collect();
    } else {
        // Where the whole block was shipped twice, the item ends twice.
        parts.truncate(parts.iter().position(|part| *part == parts[last])? + 1);
    }
    let is_padded = parts.last().is_some_and(|part| trim_padding(part).len() < part.len());
    if is_padded {
        parts = parts.into_iter().map(trim_padding).collect();
    }
    Some(parts.join(&b'\n'))
}

fn ends_item(part: &[u8]) -> bool {
    ItemTail::last_in(part).is_some_and(|tail| tail.end == trim_padding(part).len())
}

fn was_each_shipped_twice(parts: &[&[u8]]) -> bool {
    parts.chunks(2).all(|pair| matches!(pair, [one, other] if one == other))
}

/// In rows with tabs and no quoting, as `aws --output text` writes them, only the line that ends an
/// item shows how many columns follow it.
fn drop_later_columns(rows: &mut [&[u8]]) {
    let after_item = rows.iter().rev().find_map(|row| Some(&row[ItemTail::last_in(row)?.end..]));
    let Some(later @ [b'\t', ..]) = after_item else { return };
    let columns = bytecount::count(later, b'\t');
    for row in rows {
        *row = row.rsplitn(columns + 1, |&byte| byte == b'\t').last().unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_message_ends_with_the_items_times() {
        const END: &str = "c 5ms (10:00:00.005)";
        for (parts, expected) in [
            (&["a", "", END, "other"][..], Some("a\n\nc 5ms (10:00:00.005)")),
            (&["a 1ms (10:00:00.001)]", END], Some("a 1ms (10:00:00.001)]\nc 5ms (10:00:00.005)")),
            (&["a", "b", "b", END, END], Some("a\nb\nc 5ms (10:00:00.005)")),
            (&["a", "b", "b", END], Some("a\nb\nb\nc 5ms (10:00:00.005)")),
            (&["a", "b", END, "b", END], Some("a\nb\nc 5ms (10:00:00.005)")),
            (&["a   │", "c 5ms (10:00:00.005) │"], Some("a\nc 5ms (10:00:00.005)")),
            (&["a\tb\t7\tx", "c 5ms (10:00:00.005)\t7\tx"], Some("a\tb\nc 5ms (10:00:00.005)")),
            (&["a", "b"], None),
        ] {
            let joined = join(parts.iter().map(|part| part.as_bytes()).collect());
            assert_eq!(joined.as_deref(), expected.map(str::as_bytes), "{parts:?}");
        }
    }
}
