//! The table of sources. All that logs are searched for is derived from it.

use std::sync::{Arc, LazyLock};

use super::{
    EarlierLines, Source, Statement, apiserver, audit, election, etcd, httplog, kernel, kine,
    unknown,
};
use crate::parse::envelope::{Anchor, Anchors, Prefilter, Selection, Shape};
use crate::parse::log_line::LogLine;

const SOURCES: [Source; 5] =
    [etcd::SOURCE, kine::SOURCE, kernel::SOURCE, apiserver::SOURCE, election::SOURCE];

/// The anchors of audit logs come first.
pub const AUDIT_EVENT: Selection = Selection::Anchor(0);
pub const AKS_ROW: Selection = Selection::Anchor(1);
pub const GKE_ENTRY: Selection = Selection::Anchor(2);

/// In klog's header, as copied from a web page. No phrase with a blank in it is found in such a line
/// until the envelope has mended it.
const PASTED_PADDING: &str = "\u{a0}\u{a0}";

/// Each stands for several phrases, since the fast search takes only 64 patterns.
const STEMS: [&str; 7] =
    [" lease", "nable to ", "alarm ", "became ", "read index", "shutting down", "starting "];

pub fn read(line: &LogLine<'_>, earlier: &mut EarlierLines) -> Option<Statement> {
    SOURCES.iter().filter(|source| (source.may_have_written)(line)).find_map(|source| {
        let mut kinds = source.lines.iter().copied().flatten();
        let statement = kinds.find_map(|kind| kind.read(line, earlier))?;
        Some(Statement { service: (source.service)().or(statement.service), ..statement })
    })
}

/// A phrase that holds another is left out, since that one finds its lines too.
fn phrases() -> Vec<&'static str> {
    let kinds = SOURCES.iter().flat_map(|source| source.lines).copied().flatten();
    let mut all: Vec<&str> = kinds.flat_map(|kind| kind.phrases).copied().collect();
    let is_shared = |stem: &&str| all.iter().any(|phrase| phrase.contains(stem));
    all.extend(Vec::from_iter(STEMS.into_iter().filter(is_shared)));
    all.sort_unstable();
    all.dedup();
    let holds_another = |phrase: &str| all.iter().any(|&it| it != phrase && phrase.contains(it));
    all.iter().copied().filter(|phrase| !holds_another(phrase)).collect()
}

/// What logs are searched for, where only the slow and the failed requests are wanted.
pub static NOTABLE: LazyLock<Arc<Anchors>> = LazyLock::new(|| {
    anchors(audit::prefilter::may_be_notable, httplog::prefilter::may_be_notable, &[])
});
pub static ALL_REQUESTS: LazyLock<Arc<Anchors>> =
    LazyLock::new(|| anchors(|_, _| true, httplog::prefilter::may_be_logged_here, &[]));
/// Only incidents need the errors that no row knows.
pub static ALL: LazyLock<Arc<Anchors>> = LazyLock::new(|| {
    anchors(|_, _| true, httplog::prefilter::may_be_logged_here, &unknown::ANCHORS)
});

fn anchors(
    for_audit_events: Prefilter,
    for_httplog: Prefilter,
    more: &[(&'static [u8], Prefilter)],
) -> Arc<Anchors> {
    let message = |text, is_wanted| Anchor { text, shape: Shape::Message, is_wanted };
    let phrases = phrases().into_iter().chain([PASTED_PADDING]);
    let all =
        [Anchor { text: audit::ANCHOR, shape: Shape::JsonObject, is_wanted: for_audit_events }]
            .into_iter()
            .chain([audit::aks::ANCHOR, audit::gke::ANCHOR].map(|text| Anchor {
                text,
                shape: Shape::JsonObject,
                is_wanted: |_, _| true,
            }))
            .chain(httplog::ANCHORS.map(|text| message(text, for_httplog)))
            .chain([message(httplog::CLIENT_KEY, httplog::prefilter::lacks_its_caller)])
            .chain(phrases.map(|phrase| message(phrase.as_bytes(), |_, _| true)))
            .chain(more.iter().map(|&(text, is_wanted)| message(text, is_wanted)));
    Arc::new(Anchors::new(all.collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_can_be_found_in_any_envelope() {
        for phrase in phrases() {
            assert!(!phrase.contains(['"', '\\']), "escaping would change {phrase}");
            assert!(phrase.len() >= 4, "{phrase} would slow the search for all others");
        }
    }

    #[test]
    fn every_signatures_example_has_its_phrase_and_states_its_reason() {
        let kinds = SOURCES.iter().flat_map(|source| source.lines).copied().flatten();
        let mut stated = 0;
        for kind in kinds {
            for &(reason, example) in kind.signatures {
                assert!(kind.phrases.iter().any(|phrase| example.contains(phrase)), "{example}");
                let read = crate::parse::line_reader::tests::only(example);
                assert_eq!(read.event().kind.supports(), Some(reason), "{example}");
                stated += 1;
            }
        }
        assert!(stated >= 20);
    }

    #[test]
    fn the_anchors_are_few_enough_for_the_fast_search() {
        // The marker of a block and the banners are searched for with them.
        assert!(ALL.anchors.len() + 3 <= 64, "{:?}", phrases());
    }
}
