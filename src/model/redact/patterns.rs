//! What each way of hiding credentials is written with.

use regex::Regex;

pub const REDACTED: &str = "REDACTED";

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}
