//! One pass over a chunk that tells whether a search by audit-id can do without it.

use aho_corasick::{AhoCorasick, MatchKind};

use crate::model::IdPattern;
use crate::parse::envelope::{BANNER_OPENINGS, Passed};
use crate::parse::source::table;

/// What stands before an id in a block.
const KEY: &str = "audit-id:";
/// As much of it as is searched for, with an id's first byte. With a text of three bytes among
/// them, the search compares only so many at each place, and is faster.
const KEY_END: &str = "d:";

pub struct IdSearch {
    wanted: Vec<IdPattern>,
    /// How many of the texts are phrases of lines that reach far.
    far_reaching: usize,
    /// The phrases that reach far, the banners, and then the key's end with each byte that may follow it.
    texts: AhoCorasick,
}

#[derive(Clone, Copy, Default)]
pub struct IdFindings {
    pub has_id: bool,
    pub has_other_logs: bool,
    pub passed: Passed,
}

impl IdSearch {
    pub fn new(wanted: &[IdPattern]) -> Self {
        let may_start_one = |&byte: &u8| wanted.iter().any(|id| id.may_match(&[byte]));
        let ids =
            (0..=u8::MAX).filter(may_start_one).map(|it| [KEY_END.as_bytes(), &[it]].concat());
        let phrases = table::far_reaching_phrases();
        let others = phrases.iter().map(|phrase| phrase.as_bytes()).chain(BANNER_OPENINGS);
        let texts = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .build(others.map(<[u8]>::to_vec).chain(ids))
            .expect("the texts are few and short");
        Self { wanted: wanted.into(), far_reaching: phrases.len(), texts }
    }

    pub fn through(&self, text: &[u8]) -> IdFindings {
        let (mut has_id, mut has_other_logs, mut may_have_banner) = (false, false, false);
        for found in self.texts.find_iter(text) {
            match found.pattern().as_usize().checked_sub(self.far_reaching) {
                None => has_other_logs = true,
                Some(banner) if banner < BANNER_OPENINGS.len() => may_have_banner = true,
                Some(_) => {
                    let (before, id) = text.split_at(found.start() + KEY_END.len());
                    has_id |= before.ends_with(KEY.as_bytes())
                        && self.wanted.iter().any(|wanted| wanted.may_match(id));
                }
            }
        }
        let newlines = bytecount::count(text, b'\n') as u64;
        IdFindings { has_id, has_other_logs, passed: Passed { newlines, may_have_banner } }
    }
}
