//! What a request does.

use borsh::{BorshDeserialize, BorshSerialize};

/// Each is named as a block's name spells it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[derive(BorshSerialize, BorshDeserialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(serde::Serialize))]
#[strum(const_into_str)]
pub enum Operation {
    #[default]
    Get,
    List,
    Watch,
    /// The first part of a watch, in which it sends what a list would.
    WatchList,
    Create,
    Update,
    Patch,
    /// A delete of one object, or of a collection.
    Delete,
    Connect,
}

impl Operation {
    pub fn method(self) -> &'static str {
        match self {
            Self::Get | Self::List | Self::Watch | Self::WatchList => "GET",
            Self::Create => "POST",
            Self::Update => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }

    /// As the server's metrics and newer blocks spell it.
    pub fn verb(self) -> &'static str {
        match self {
            Self::List => "LIST",
            Self::Watch | Self::WatchList => "WATCH",
            _ => self.method(),
        }
    }

    pub fn is_write(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Patch | Self::Delete)
    }
}
