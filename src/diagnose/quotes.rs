//! Keeps the words of the few lines that may be cited, out of very many.

use std::hash::Hash;

use foldhash::HashMap;

use crate::model::{Duration, Interval, Slice};

/// Of a run of like lines, each is kept that is the slowest so far. A pause this long ends a run,
/// so every incident has its own.
const PAUSE: Duration = Duration::seconds(3);
const LONGEST_RUN: Duration = Duration::seconds(60);
const BYTES: usize = 300;

/// The default is that of a line whose words were not kept.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quote(Slice);

impl Quote {
    pub fn is_kept(self) -> bool {
        !self.0.range().is_empty()
    }
}

/// Lines with the same `Kind` are alike.
pub struct Quotes<Kind> {
    text: String,
    runs: HashMap<Kind, QuoteRun>,
}

#[derive(Default)]
struct QuoteRun {
    ends: Interval,
    longest: Duration,
}

impl<Kind> Default for Quotes<Kind> {
    fn default() -> Self {
        Self { text: String::new(), runs: HashMap::default() }
    }
}

impl<Kind: Eq + Hash> Quotes<Kind> {
    pub fn offer<Words: AsRef<str>>(
        &mut self,
        kind: Kind,
        interval: Interval,
        words: impl FnOnce() -> Words,
    ) -> Quote {
        let run = self.runs.entry(kind).or_default();
        if !run.ends.padded(PAUSE).overlaps(interval) || run.ends.length() > LONGEST_RUN {
            *run = QuoteRun { ends: Interval::at(interval.end), longest: -Duration::MAX };
        }
        run.ends = run.ends.hull(Interval::at(interval.end));
        if interval.length() <= run.longest {
            return Quote::default();
        }
        run.longest = interval.length();
        let (start, words) = (self.text.len(), words());
        self.text.push_str(&words.as_ref()[..words.as_ref().floor_char_boundary(BYTES)]);
        Quote(Slice::new(start..self.text.len()))
    }

    pub fn get(&self, quote: Quote) -> &str {
        quote.0.of(&self.text)
    }
}
