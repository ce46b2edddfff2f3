//! A fixed text to find in many lines of JSON or of `key="value"` pairs.

use memchr::arch::all::packedpair::HeuristicFrequencyRank;
use memchr::memmem::{Finder, FinderBuilder};

pub struct Needle(Finder<'static>);

/// The search looks for a text's two rarest bytes. In prose those are quotes, but not here.
struct InLogs;

impl HeuristicFrequencyRank for InLogs {
    fn rank(&self, byte: u8) -> u8 {
        match byte {
            b'"' | b':' | b',' | b'=' | b'e' => 240,
            b't' | b's' | b'a' | b'r' | b'o' | b'i' | b'n' => 200,
            b'A'..=b'Z' => 50,
            _ => 120,
        }
    }
}

impl Needle {
    pub fn new(text: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        Self(FinderBuilder::new().build_forward_with_ranker(InLogs, text).into_owned())
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.0.find(text).is_some()
    }

    /// What stands before its first place in `text`.
    pub fn before<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        Some(&text[..self.0.find(text)?])
    }

    /// What follows its first place in `text`.
    pub fn after<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        Some(&text[self.0.find(text)? + self.0.needle().len()..])
    }
}
