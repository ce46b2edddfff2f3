//! The lines that a conclusion rests on.

use std::sync::Arc;

use super::Name;
use crate::model::{Instant, SpanAddress};

/// A piece shorter than this is punctuation, or a name on its own.
const TELLING: usize = 12;

/// A line that a conclusion rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Citation {
    /// The name of its file, as it was given.
    pub file: Arc<str>,
    /// Its number in that file, from 1.
    pub line: u64,
    /// What the line says, with its chief fields and no credential. Escapes are undone.
    pub text: Box<str>,
    /// When it was written.
    pub(crate) time: Instant,
    /// The name of its log, unless that is an audit log of several servers.
    pub(crate) writer: Option<Name>,
    /// etcd's span that is made of it, if there is one and it is sent.
    pub(crate) span: Option<SpanAddress>,
}

impl Citation {
    /// Words that a search finds on that line, however it is quoted: the innermost error if the
    /// message has one, and otherwise its first words.
    pub fn verbatim(&self) -> &str {
        let message = &*self.text;
        let error = ["etcdserver: ", "dial "].iter().find_map(|start| message.rfind(start));
        let rest = &message[error.unwrap_or(0)..];
        let mut pieces = rest.split(['"', '\\']).map(before_fields);
        pieces.find(|piece| piece.len() >= TELLING).unwrap_or(before_fields(rest))
    }
}

/// A source writes a line's fields as ` key=value`, which is not how JSON has them.
fn before_fields(piece: &str) -> &str {
    let first_key = piece.match_indices('=').find_map(|(equals, _)| piece[..equals].rfind(' '));
    let words = &piece[..first_key.unwrap_or(piece.len())];
    // etcd has one key of two words.
    words
        .strip_suffix(" time")
        .filter(|_| words == "request stats time")
        .unwrap_or(words)
        .trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verbatim_part_has_nothing_that_quoting_would_change() {
        for (message, text) in [
            ("slow fdatasync took=2.4s", "slow fdatasync"),
            ("request stats time spent=2s: Txn /a", "request stats"),
            (
                r#"Status: desc:"etcdserver: no leader"}: etcdserver: no leader"#,
                "etcdserver: no leader",
            ),
            (
                r#"Failed calling webhook a: failed calling "a""#,
                "Failed calling webhook a: failed calling",
            ),
            ("id", "id"),
        ] {
            let (file, line, time, writer, span) = Default::default();
            let citation = Citation { file, line, text: message.into(), time, writer, span };
            assert_eq!(citation.verbatim(), text);
        }
    }
}
