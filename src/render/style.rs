//! Colours and columns on a terminal.

use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::text::{clip, fitting, safe};
use crate::model::Cause;

/// That of `COLUMNS`, or else of the terminal that standard output goes to, or else 80.
pub fn width() -> usize {
    static WIDTH: LazyLock<usize> = LazyLock::new(|| {
        let given =
            std::env::var("COLUMNS").ok().and_then(|it| it.parse().ok()).filter(|&it| it > 0);
        let of_the_terminal =
            || Some(terminal_size::terminal_size_of(std::io::stdout())?.0.0.into());
        given.or_else(of_the_terminal).unwrap_or(80_usize).clamp(50, 250)
    });
    *WIDTH
}

pub const BOLD: Style = Style::new().bold();

pub const DIM: Style = Style::new().dimmed();

pub const ALARM: Style = AnsiColor::Red.on_default();

pub fn colour(cause: Cause) -> Style {
    match cause {
        Cause::Etcd => AnsiColor::Blue.on_default(),
        Cause::Queue | Cause::Auth => AnsiColor::BrightMagenta.on_default(),
        Cause::Webhook | Cause::Conversion | Cause::Kms | Cause::Proxy => {
            AnsiColor::Yellow.on_default()
        }
        Cause::Response => AnsiColor::Green.on_default(),
        Cause::Cache => AnsiColor::Magenta.on_default(),
        Cause::EtcdOrResponse => AnsiColor::Cyan.on_default(),
        Cause::Unknown => Style::new(),
    }
}

/// Safe text of exactly `width` columns.
pub fn fit(text: &str, width: usize) -> String {
    let text = clip(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Safe text in lines of at most `width` columns, broken at blanks where there are any.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let text = safe(text);
    let (mut rest, mut lines) = (text.as_str(), Vec::new());
    while !rest.is_empty() {
        let line = fitting(rest, width.max(2));
        let is_whole = line.len() == rest.len() || rest[line.len()..].starts_with(' ');
        let blanks = line.rmatch_indices(' ').map(|(blank, _)| blank);
        let mut ends = is_whole.then_some(line.len()).into_iter().chain(blanks);
        let end = ends.find(|&end| !starts_with_a_unit(&rest[end..]));
        let end = end.filter(|&end| end > line.len() / 2).unwrap_or(line.len());
        lines.push(rest[..end].to_owned());
        rest = rest[end..].trim_start_matches(' ');
    }
    lines
}

/// A number and its unit stay on one line.
fn starts_with_a_unit(text: &str) -> bool {
    let word = text.strip_prefix(' ').and_then(|rest| rest.split([' ', ',', '.', ';', ')']).next());
    matches!(word, Some("ms" | "s" | "min" | "h" | "MB"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_does_not_end_before_a_unit() {
        assert_eq!(wrap("the sync took 2.4 s, twice", 17), ["the sync took", "2.4 s, twice"]);
    }

    #[test]
    fn widths_count_columns() {
        assert_eq!(fit("監視監視", 6), "監視… ");
        assert_eq!(
            wrap("one two three /a/very/long/path", 10),
            ["one two", "three /a/v", "ery/long/p", "ath"]
        );
    }
}
