//! Works out which times the fetched files of a log do not cover.

use crate::model::{Duration, Instant, Interval};

/// A program writes its first line within this time of its container's start.
const FIRST_LINE: Duration = Duration::seconds(10);
/// The runtime may note the start a moment after that line.
const EARLY_LINE: Duration = Duration::seconds(2);

#[derive(Debug, PartialEq)]
pub struct MissingTime {
    pub time: Interval,
    /// A container that the pod's status knows of was running. Otherwise there may have been none.
    pub is_in_a_run: bool,
}

/// `starts` are those of the containers, the newest first. `beginnings` are those of the files, each
/// of which reaches up to the next of its container.
pub fn times(range: Interval, starts: &[Instant], beginnings: &[Instant]) -> Vec<MissingTime> {
    let (mut missing, mut end) = (Vec::new(), Instant::MAX);
    for &start in starts {
        let its = beginnings.iter().filter(|&&it| (start - EARLY_LINE..end).contains(&it));
        let first = its.copied().min().unwrap_or(end);
        if first > start + FIRST_LINE {
            missing.push(MissingTime { time: Interval::new(start, first), is_in_a_run: true });
        }
        end = start - EARLY_LINE;
    }
    let earliest = beginnings.iter().chain(starts).copied().min().unwrap_or(Instant::MAX);
    let time = Interval::new(Instant::MIN, earliest);
    missing.push(MissingTime { time, is_in_a_run: starts.is_empty() });
    missing.iter_mut().for_each(|it| it.time = it.time.clipped_to(range));
    missing.retain(|it| it.time.length().is_positive());
    missing
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SECOND;

    /// The range is from second 100 to second 900.
    fn missing(starts: &[i64], beginnings: &[i64]) -> Vec<(i64, i64, bool)> {
        let at = |second: &i64| Instant::default() + SECOND * *second;
        let [starts, beginnings] = [starts, beginnings].map(|it| Vec::from_iter(it.iter().map(at)));
        let second = |time: Instant| time.unix_nanos() / SECOND.nanos();
        let found = times(Interval::new(at(&100), at(&900)), &starts, &beginnings).into_iter();
        found.map(|it| (second(it.time.start), second(it.time.end), it.is_in_a_run)).collect()
    }

    #[test]
    fn each_container_needs_a_file_from_its_start_or_from_that_of_the_range() {
        assert_eq!(missing(&[0], &[1]), []);
        assert_eq!(missing(&[0], &[500, 90]), []);
        assert_eq!(missing(&[0], &[500]), [(100, 500, true)]);
        assert_eq!(missing(&[0], &[]), [(100, 900, true)]);
        assert_eq!(missing(&[400, 0], &[401, 1]), []);
        assert_eq!(missing(&[400, 0], &[700, 1]), [(400, 700, true)]);
        assert_eq!(missing(&[400, 0], &[401]), [(100, 398, true)]);
        assert_eq!(missing(&[400, 300], &[401, 301]), [(100, 300, false)]);
        assert_eq!(missing(&[400], &[401, 50]), []);
        assert_eq!(missing(&[], &[500]), [(100, 500, true)]);
    }
}
