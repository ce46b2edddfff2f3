//! What a log's files have to tell.

/// Something that an operator should know.
#[derive(Debug, PartialEq)]
pub enum FileNotice {
    /// Some of the log is gone. Without a count, nothing is known to be lost, but something may be.
    Gap {
        file: String,
        bytes: Option<u64>,
    },
    /// The log is rotated by copy and truncation, which can lose lines unseen.
    CopyTruncate {
        file: String,
    },
    Unreadable {
        file: String,
        cause: String,
    },
}
