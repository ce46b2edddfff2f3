//! Backslash escapes, as JSON, logfmt and Go's `%q` write them.

use std::ops::Range;

use crate::model::scan;

/// Undoes the escapes. What is no escape stays as it is.
pub fn unescape(text: &[u8]) -> Vec<u8> {
    let (mut plain, mut copied) = (Vec::with_capacity(text.len()), 0);
    for backslash in scan::all(text, *b"\\") {
        // One that is itself escaped has been dealt with.
        let Some(before) = text.get(copied..backslash) else { continue };
        plain.extend_from_slice(before);
        copied = backslash + 1;
        if let Some((byte, length)) = byte_escape(&text[copied..]) {
            plain.push(byte);
            copied += length;
        } else if let Some((code, length)) = code_point_escape(&text[copied..]) {
            let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            copied += length;
        } else {
            plain.push(b'\\');
        }
    }
    plain.extend_from_slice(&text[copied..]);
    plain
}

/// The byte that the text after a backslash stands for, and that text's length.
fn byte_escape(text: &[u8]) -> Option<(u8, usize)> {
    let byte = match *text.first()? {
        literal @ (b'"' | b'\\' | b'/') => literal,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'a' => 0x07,
        b'b' => 0x08,
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'x' => return Some((hex(text, 1..3)? as u8, 3)),
        _ => return None,
    };
    Some((byte, 1))
}

/// The value and the length of Go's `U0001f600`, and JSON's `u00b5` and `ud83d\ude00`.
fn code_point_escape(text: &[u8]) -> Option<(u32, usize)> {
    match text.first()? {
        b'U' => Some((hex(text, 1..9)?, 9)),
        b'u' => match (hex(text, 1..5)?, text.get(5..7), hex(text, 7..11)) {
            (high @ 0xd800..0xdc00, Some(b"\\u"), Some(low @ 0xdc00..0xe000)) => {
                Some((0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 11))
            }
            (code, ..) => Some((code, 5)),
        },
        _ => None,
    }
}

fn hex(text: &[u8], digits: Range<usize>) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(text.get(digits)?).ok()?, 16).ok()
}
