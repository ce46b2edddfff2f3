//! Where text came from.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use super::{Emitter, Interval, Times};

/// One file, archive member or pipe, or one section of it under a banner.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// As shown to the user.
    pub name: String,
    /// The name that all rotations of this log share.
    pub family: String,
    /// As far as its path or its banner tells.
    pub emitter: Emitter,
    /// Its pod's, if its path or its banner tells.
    pub namespace: Option<Arc<str>>,
    /// It is a web page or a dump of API objects, which can only quote a log.
    pub is_document: bool,
    /// It is the next rotation of the log before it.
    pub continues: bool,
}

impl Log {
    pub fn named(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), family: name.into(), ..Self::default() })
    }
}

/// The place of a record in its log.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Position {
    pub line: u64,
    /// Counts all bytes that the decoder was fed, across files.
    pub offset: u64,
    /// The offset of its last byte.
    pub last_offset: u64,
}

impl Position {
    /// For one that was counted from zero at `start`.
    pub fn after(self, start: Self) -> Self {
        let [offset, last_offset] = [self.offset, self.last_offset].map(|it| start.offset + it);
        Self { line: start.line + self.line, offset, last_offset }
    }
}

/// A log that evidence came from.
#[derive(Clone, Debug)]
pub struct UsedLog {
    pub kind: LogKind,
    /// Its writer's, as in [`Origin::server`](super::Origin::server).
    pub name: Arc<str>,
    /// From its first line to its last, as far as that is known.
    pub range: Interval,
    /// The parts of that in which nothing seems to be missing, so that its silence is evidence.
    pub unbroken: Times,
    /// It is etcd's, and has only warnings. So it shows no election, start or defragmentation.
    pub lacks_info: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum LogKind {
    Apiserver,
    Audit,
    Etcd,
    Kine,
    /// Any other program's.
    Other,
}
