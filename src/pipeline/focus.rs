//! Passes over the parts of a log that are nowhere near a wanted audit-id.

use memchr::memmem::Finder;

use crate::parse::Scanner;
use crate::trace::IdPattern;

const KEY: &[u8] = b"audit-id:";

/// Feeds a scanner only the chunks that hold a wanted id, and their neighbours.
/// A block that reaches further comes out cut, and the caller must then read everything.
pub struct Focus {
    patterns: Vec<IdPattern>,
    finder: Finder<'static>,
    /// Neither fed nor skipped yet.
    undecided: Vec<u8>,
    follows_a_hit: bool,
}

impl Focus {
    pub fn new(patterns: Vec<IdPattern>) -> Self {
        Self { patterns, finder: Finder::new(KEY), undecided: Vec::new(), follows_a_hit: false }
    }

    /// May swap `chunk` for another buffer.
    pub fn feed(&mut self, chunk: &mut Vec<u8>, scanner: &mut Scanner) {
        let seam = [
            &self.undecided[self.undecided.len().saturating_sub(KEY.len())..],
            &chunk[..chunk.len().min(64)],
        ]
        .concat();
        let is_hit = self.is_hit(chunk) || self.is_hit(&seam);
        if is_hit || self.follows_a_hit {
            self.flush(scanner);
            scanner.feed(chunk);
        } else {
            if !self.undecided.is_empty() {
                scanner.skip(&self.undecided);
            }
            std::mem::swap(&mut self.undecided, chunk);
        }
        self.follows_a_hit = is_hit;
    }

    pub fn flush(&mut self, scanner: &mut Scanner) {
        scanner.feed(&self.undecided);
        self.undecided.clear();
    }

    fn is_hit(&self, text: &[u8]) -> bool {
        self.finder.find_iter(text).any(|key| {
            self.patterns.iter().any(|pattern| pattern.may_match(&text[key + KEY.len()..]))
        })
    }
}
