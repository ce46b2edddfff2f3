//! Which requests a command wants to have read, besides the slow and the failed.

use std::sync::Arc;

use super::envelope::Anchors;
use super::inquiry::Inquiry;
use super::source::table;
use crate::model::IdPattern;

#[derive(Clone, Default)]
pub enum Demand {
    #[default]
    Notable,
    /// All, but only as a count for each second.
    WithLoad,
    /// The requests with such an audit-id, and the load too.
    WithIds(Vec<IdPattern>),
    /// The load, with more of those requests that meet some filters.
    Inquiry(Arc<Inquiry>),
}

impl Demand {
    /// Only incidents need the errors that no row knows, and the requests that got 401.
    pub fn is_for_incidents(&self) -> bool {
        match self {
            Self::Notable => false,
            Self::WithLoad | Self::WithIds(_) => true,
            Self::Inquiry(inquiry) => inquiry.needs_incidents,
        }
    }

    pub fn counts_requests(&self) -> bool {
        !matches!(self, Self::Notable)
    }

    pub fn ids(&self) -> &[IdPattern] {
        if let Self::WithIds(ids) = self { ids } else { &[] }
    }

    pub fn inquiry(&self) -> Option<&Inquiry> {
        if let Self::Inquiry(inquiry) = self { Some(inquiry) } else { None }
    }

    pub fn anchors(&self) -> &'static Arc<Anchors> {
        match self {
            Self::Notable => &table::NOTABLE,
            _ if self.is_for_incidents() => &table::ALL,
            _ => &table::ALL_REQUESTS,
        }
    }
}
