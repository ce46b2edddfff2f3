//! Text that is safe to print, and numbers in words.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Text from a log or a server, with whatever a terminal would obey written out as an escape.
pub fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control()
            || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Safe text, cut to `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    let text = safe(&text[..text.floor_char_boundary(8 * width)]);
    if text.width() <= width {
        return text;
    }
    format!("{}…", fitting(&text, width.saturating_sub(1)))
}

pub fn fitting(text: &str, width: usize) -> &str {
    let mut used = 0;
    let is_over = |&(_, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used > width
    };
    &text[..text.char_indices().find(is_over).map_or(text.len(), |(at, _)| at)]
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\', '!']).next().unwrap_or(path)
}

pub fn number(count: u64) -> String {
    thousands::Separable::separate_with_commas(&count)
}

/// `1 block`, `1,200 blocks`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_controls_are_written_out() {
        assert_eq!(safe("a\x1b[2J\u{9b}\u{202e}\n監"), "a\\u{1b}[2J\\u{9b}\\u{202e}\\n監");
    }
}
