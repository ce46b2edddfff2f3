//! Where text came from.

use std::sync::Arc;

use super::envelope;

/// The server that wrote a log, as far as its envelope or its path tells.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Pod(Arc<str>),
    Host(Arc<str>),
    /// A hosted control plane's name for one of its servers.
    Instance(Arc<str>),
}

impl Origin {
    pub fn name(&self) -> &str {
        let (Self::Pod(name) | Self::Host(name) | Self::Instance(name)) = self;
        name
    }
}

/// One file, archive member or pipe.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// As shown to the user.
    pub name: String,
    /// The name that all rotations of this log share.
    pub family: String,
    pub origin: Option<Origin>,
    /// It is the next rotation of the source before it.
    pub continues: bool,
}

impl Source {
    pub fn named(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), family: name.into(), ..Self::default() })
    }

    /// The source of the lines that all stand under `heading`, which may name their server.
    pub fn under(self: &Arc<Self>, heading: &[u8]) -> Arc<Self> {
        match envelope::origin(&String::from_utf8_lossy(heading)) {
            Some(origin) => Arc::new(Self { origin: Some(origin), ..Self::clone(self) }),
            None => self.clone(),
        }
    }
}

/// The place of a record in its source.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    pub line: u64,
    /// Counts all bytes that the scanner was fed, across files.
    pub offset: u64,
    /// The offset of its last byte.
    pub last_offset: u64,
}
