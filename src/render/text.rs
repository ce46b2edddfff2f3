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

/// Safe text of at most `width` columns. A path or a user's name loses its front, where such names
/// are alike. Any other loses its middle.
pub fn shortened(name: &str, width: usize) -> String {
    const SEPARATORS: [char; 3] = ['/', '\\', ':'];
    let name = safe(name);
    if name.width() <= width {
        return name;
    }
    let last = |width: usize| {
        let backwards: String = name.chars().rev().collect();
        &name[name.len() - fitting(&backwards, width).len()..]
    };
    let room = width.saturating_sub(1);
    if name.contains(SEPARATORS) && !name.contains(' ') {
        let end = last(room);
        // A line's number follows a separator too, and must not be all that is left.
        let whole_parts = end.find(SEPARATORS).filter(|&at| at < end.len() / 2);
        return format!("…{}", &end[whole_parts.unwrap_or(0)..]);
    }
    format!("{}…{}", fitting(&name, room / 2), last(room - room / 2))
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
    fn a_name_keeps_the_part_that_tells_it_apart() {
        for (name, expected) in [
            ("system:serviceaccount:payments:deployer", "…:payments:deployer"),
            ("/var/log/pods/etcd-cp1/etcd.log:23", "…/etcd.log:23"),
            ("verify.images.policy.example", "verify.im…cy.example"),
            ("kubelet", "kubelet"),
        ] {
            assert_eq!(shortened(name, 20), expected);
        }
    }

    #[test]
    fn terminal_controls_are_written_out() {
        assert_eq!(safe("a\x1b[2J\u{9b}\u{202e}\n監"), "a\\u{1b}[2J\\u{9b}\\u{202e}\\n監");
    }
}
