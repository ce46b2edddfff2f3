//! What the search looks for, so that every source sees its lines.

use std::sync::LazyLock;

use super::Demand;
use crate::parse::envelope::{Anchor, Shape};
use crate::parse::source::{apiserver, audit, election, etcd, httplog, kine};

/// The place of the audit log's anchor among all.
pub const AUDIT: usize = 0;

/// What is searched for in place of the phrases, each of which holds one of these.
///
/// The search compares every eighth text as one group, and this order gives the fewest false
/// starts in a busy server's logs.
const STEMS: &[&str] = &[
    "error: ",
    " became ",
    "sync",
    "starting ",
    "FLAG: --",
    " securely",
    "Slow SQL",
    "voters=(",
    "etcdserver: ",
    "Kine ",
    " webhook",
    "defragment",
    "took too long",
    " term",
    " down",
    " stats",
    " lost",
    " lease",
    "trace[",
    "trace_id",
    "alarm",
    "read",
    PASTED_PADDING,
    "connect",
    " compaction",
    "Version: ",
    "imeout ",
    "Build in",
    "Stopped l",
];

/// In klog's header, as copied from a web page. No phrase with a blank in it is found in such a line
/// until the envelope has mended it.
const PASTED_PADDING: &str = "\u{a0}\u{a0}";

const PHRASE_LISTS: [&[&str]; 5] =
    [etcd::PHRASES, apiserver::PHRASES, kine::PHRASES, election::PHRASES, &[PASTED_PADDING]];

/// A phrase, cut where its stem starts.
struct Phrase {
    lead: &'static [u8],
    rest: &'static [u8],
}

static PHRASES: LazyLock<Vec<Phrase>> = LazyLock::new(|| {
    let phrase = |text: &'static str| {
        let (lead, rest) = text.as_bytes().split_at(STEMS.iter().find_map(|stem| text.find(stem))?);
        Some(Phrase { lead, rest })
    };
    PHRASE_LISTS.concat().into_iter().filter_map(phrase).collect()
});

pub fn all(demand: &Demand) -> Vec<Anchor> {
    type Glance = fn(&[u8], usize) -> bool;
    let (event, access): (Glance, Glance) = match demand {
        Demand::Notable => (audit::glance::may_be_notable, httplog::glance::may_be_notable),
        _ => (audit::glance::may_be_load, httplog::glance::may_be_logged_here),
    };
    let message = |text, is_wanted| Anchor { text, shape: Shape::Message, is_wanted };
    [Anchor { text: audit::ANCHOR, shape: Shape::JsonObject, is_wanted: event }]
        .into_iter()
        .chain(httplog::ANCHORS.map(|text| message(text, access)))
        .chain([message(httplog::CLIENT_KEY, httplog::glance::lacks_its_caller)])
        .chain(STEMS.iter().map(|stem| message(stem.as_bytes(), is_in_a_phrase)))
        .collect()
}

fn is_in_a_phrase(record: &[u8], at: usize) -> bool {
    let (before, after) = record.split_at(at);
    PHRASES.iter().any(|Phrase { lead, rest }| {
        after.first() == rest.first() && after.starts_with(rest) && before.ends_with(lead)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_can_be_found_at_full_speed() {
        for phrase in PHRASE_LISTS.concat() {
            assert!(STEMS.iter().any(|stem| phrase.contains(stem)), "{phrase} has no stem");
            assert!(!phrase.contains(['"', '\\']), "escaping would change {phrase}");
        }
        let anchors = all(&Demand::Notable);
        assert!(anchors.len() <= 61 && anchors.iter().all(|anchor| anchor.text.len() >= 4));
    }

    #[test]
    fn a_stem_alone_is_not_wanted() {
        assert!(is_in_a_phrase(b"slow fdatasync", 10));
        assert!(!is_in_a_phrase(b"Caches are synced", 11) && !is_in_a_phrase(b"sync", 0));
    }
}
