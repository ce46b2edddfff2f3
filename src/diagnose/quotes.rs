//! Keeps the words of the few lines that may be cited, out of very many.

use std::hash::Hash;

use foldhash::HashMap;

use crate::model::{Duration, Instant, Interval};

/// Of a run of like lines, each is kept that is the slowest so far. A pause this long ends a run,
/// so every incident has its own.
const PAUSE: Duration = Duration::seconds(3);
const LONGEST_RUN: Duration = Duration::seconds(60);
const BYTES: usize = 300;

/// Lines with the same `Kind` are alike.
pub struct Quotes<Kind>(HashMap<Kind, QuoteRun>);

#[derive(Default)]
struct QuoteRun {
    ends: Interval,
    longest: Duration,
}

impl<Kind> Default for Quotes<Kind> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<Kind: Eq + Hash> Quotes<Kind> {
    /// The words, if they are worth keeping.
    pub fn offer<Words: AsRef<str>>(
        &mut self,
        kind: Kind,
        interval: Interval,
        words: impl FnOnce() -> Words,
    ) -> Option<Box<str>> {
        let run = self.0.entry(kind).or_default();
        if !run.ends.padded(PAUSE).overlaps(interval) || run.ends.length() > LONGEST_RUN {
            *run = QuoteRun { ends: Interval::at(interval.end), longest: -Duration::MAX };
        }
        run.ends = run.ends.hull(Interval::at(interval.end));
        if interval.length() <= run.longest {
            return None;
        }
        run.longest = interval.length();
        let words = words();
        let words = &words.as_ref()[..words.as_ref().floor_char_boundary(BYTES)];
        (!words.is_empty()).then(|| words.into())
    }

    pub fn forget_before(&mut self, time: Instant) {
        self.0.retain(|_, run| run.ends.end >= time);
    }
}
