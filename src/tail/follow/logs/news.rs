//! What following has to tell of its logs.

use crate::tail::follow::chain::FileNotice;

/// What an operator should know.
pub enum News {
    Found(String),
    Gone(String),
    /// A folder holds one, which is not opened.
    Archive(String),
    /// A link was turned to another log while we were down.
    Moved {
        link: String,
        from: String,
    },
    /// A link leads to a log that we cannot reach.
    Dangling {
        link: String,
        destination: String,
        cause: String,
    },
    File(FileNotice),
}

impl News {
    pub fn is_gap(&self) -> bool {
        matches!(
            self,
            Self::Moved { .. } | Self::Dangling { .. } | Self::File(FileNotice::Gap { .. })
        )
    }
}
