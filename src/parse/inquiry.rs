//! A question about every request. It is applied as lines are read, so that little of them is kept.

use super::envelope::Needle;
use super::shortlist::Shortlist;
use super::source::request::{self, LoggedRequest, Outline};
use super::source::text;
use crate::model::{Filter, Request, Target};

pub struct Inquiry {
    filter: Filter,
    /// A line must hold one of these to meet a filter by more than its outline.
    clues: Vec<Needle>,
    pub detail: InquiryDetail,
    pub needs_incidents: bool,
}

/// What is kept of a request that meets the filters.
pub enum InquiryDetail {
    /// The names that `top` counts it under. It always has its client, its verb and its resource.
    Label { has_user: bool, has_namespace: bool },
    /// All of it, if it may be among those that a search shows.
    Record(Shortlist),
}

impl Inquiry {
    pub fn new(filter: &Filter, detail: InquiryDetail, needs_incidents: bool) -> Self {
        let values = filter.conditions.iter().flatten();
        let clues = values.filter_map(|wanted| wanted.clue.as_deref()).map(Needle::new).collect();
        Self { filter: filter.clone(), clues, detail, needs_incidents }
    }

    /// Whether a request meets the filters, apart from those on its time and its server.
    pub fn wants(&self, line: &[u8], outline: &Outline<'_>, logged: &impl LoggedRequest) -> bool {
        let is_listing = matches!(self.detail, InquiryDetail::Record(_));
        outline.length >= self.filter.min_duration
            && self.filter.allows_id(|| &outline.id)
            && !(is_listing && self.filter.needs_a_trace())
            && (self.filter.conditions.is_empty() || self.allows(line, outline, logged))
    }

    fn allows(&self, line: &[u8], outline: &Outline<'_>, logged: &impl LoggedRequest) -> bool {
        let decoded = request::decoded(&outline.path);
        let [path, verb, user, agent] =
            [&decoded, &outline.verb, &outline.user, &outline.user_agent].map(|it| text::lossy(it));
        let in_outline = Request {
            operation: outline.operation,
            logged_verb: Some(&verb),
            path: &path,
            target: Target::of(&path),
            user: Some(&*user).filter(|it| !it.is_empty()),
            user_agent: Some(&*agent).filter(|it| !it.is_empty()),
            status: outline.status,
            ..Request::default()
        };
        if self.filter.allows(&in_outline) {
            return true;
        }
        // What the outline lacks takes much longer to read, and few lines have a clue.
        self.clues.iter().any(|clue| clue.is_in(line))
            && self.filter.allows(&Request::of(outline.operation, None, Some(&logged.record())))
    }
}
