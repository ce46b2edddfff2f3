//! A request or a response as etcd prints it: `txn:<compare:<target:MOD key:"/a" mod_revision:7 > >`.

use bstr::ByteSlice;

use crate::parse::log_line::quoted;
use crate::parse::source::text;

const USUAL_ITEMS: usize = 16;

/// Its items at all depths, with their names.
pub struct Message<'a>(Vec<(&'a [u8], ProtoItem<'a>)>);

#[derive(Clone, Copy)]
enum ProtoItem<'a> {
    /// The start of a nested message.
    Opening,
    Bytes(&'a [u8]),
    Word(&'a [u8]),
}

impl<'a> Message<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let mut items = Vec::with_capacity(USUAL_ITEMS);
        items.extend(Self::items(text));
        Self(items)
    }

    /// The first such key, at any depth.
    pub fn key(&self, name: &str) -> Option<String> {
        let ProtoItem::Bytes(escaped) = self.first(name)? else { return None };
        if escaped.contains(&b'\\') { key(&unescape(escaped)) } else { key(escaped) }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        text::unsigned(self.word(name)?)
    }

    pub fn word(&self, name: &str) -> Option<&'a [u8]> {
        if let ProtoItem::Word(word) = self.first(name)? { Some(word) } else { None }
    }

    /// The name of the first nested message that is no header: `txn`, `lease_grant`.
    pub fn operation(&self) -> Option<&'a [u8]> {
        let is_operation = |name, item| matches!(item, ProtoItem::Opening) && name != b"header";
        self.0.iter().find(|&&(name, item)| is_operation(name, item)).map(|&(name, _)| name)
    }

    fn first(&self, wanted: &str) -> Option<ProtoItem<'a>> {
        self.0.iter().find(|(name, _)| *name == wanted.as_bytes()).map(|&(_, item)| item)
    }

    /// Strings are stepped over whole, so nothing inside a stored value is taken for a name.
    fn items(mut rest: &'a [u8]) -> impl Iterator<Item = (&'a [u8], ProtoItem<'a>)> {
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let word = move |text: &'a [u8]| text.split_at(text.iter().take_while(is_in_word).count());
        std::iter::from_fn(move || {
            loop {
                let (name, after) = word(rest);
                let (item, after) = match after {
                    [] => return None,
                    [b':', b'<' | b'{', after @ ..] => (ProtoItem::Opening, after),
                    [b':', b'"', ..] => {
                        let (contents, after) = quoted(&after[1..])?;
                        (ProtoItem::Bytes(contents), after)
                    }
                    [b':', after @ ..] => {
                        let (value, after) = word(after);
                        (ProtoItem::Word(value), after)
                    }
                    [_, after @ ..] => {
                        rest = after;
                        continue;
                    }
                };
                rest = after;
                return Some((name, item));
            }
        })
    }
}

/// One spelling of a key, whichever record has it. The next page of a list starts at a NUL.
pub fn key(bytes: &[u8]) -> Option<String> {
    if !bytes.iter().any(u8::is_ascii_control) {
        return (!bytes.is_empty()).then(|| text::name(bytes));
    }
    let mut shown = String::new();
    for character in bytes.chars() {
        if character.is_ascii_control() {
            shown += &format!("\\{:03o}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    Some(text::name(shown.as_bytes()))
}

fn unescape(mut escaped: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(escaped.len());
    let digit = |hex: u8| char::from(hex).to_digit(16).unwrap_or(0) as u8;
    loop {
        let (byte, rest) = match escaped {
            [] => return plain,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), rest)
            }
            // From 3.7.
            [b'\\', b'x', high, low, rest @ ..] => (digit(*high) * 16 + digit(*low), rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        plain.push(byte);
        escaped = rest;
    }
}
