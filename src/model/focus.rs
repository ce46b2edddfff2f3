//! The times at which a question needs every request. At all others, the quick ones are passed over.

use super::{Body, DAY, Duration, Interval, Observation, UtcOffset};

/// It holds times of day as logs write them, since a line's date and zone are settled only after
/// all lines have been read. Whether it was enough is checked then.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// When each stretch begins, and how long it is. It may cross midnight.
    stretches: Vec<(Duration, Duration)>,
    /// Blocks are passed over too. They are needed wherever logs must be lined up with one another.
    pub skips_blocks: bool,
}

impl Focus {
    pub fn add(&mut self, time_of_day: Duration, length: Duration) {
        self.stretches.push((time_of_day, length));
    }

    /// Whether it has a part of the work that ended at that time of day, and took so long.
    pub fn touches(&self, end: Duration, length: Duration) -> bool {
        self.stretches.iter().any(|&(start, its)| (end - start).rem_euclid(DAY) <= its + length)
    }

    /// Whether it has all of `interval`, in a log whose clock is at `offset`.
    pub fn covers(&self, interval: Interval, offset: UtcOffset) -> bool {
        let begins = interval.start.at(offset).time_of_day();
        let has_it = |&(start, length): &(Duration, Duration)| {
            length >= DAY || (begins - start).rem_euclid(DAY) + interval.length() <= length
        };
        self.stretches.iter().any(has_it)
    }

    /// A few quick requests are read at any time. They must not pass for all that there were, nor
    /// their receipts for requests that never ended.
    pub fn thin_out(&self, mut seen: Observation) -> Option<Observation> {
        let end = seen.interval.end.at(seen.clock.offset).time_of_day();
        match &mut seen.body {
            _ if self.touches(end, seen.interval.length()) => {}
            Body::Request(record) if record.is_unfinished => return None,
            Body::Load(load) => {
                let length = seen.interval.length();
                load.requests.retain(|request| self.touches(end, request.time + length));
                load.unauthenticated = 0;
            }
            _ => {}
        }
        Some(seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{HOUR, Instant, MINUTE};

    #[test]
    fn a_stretch_may_cross_midnight() {
        let mut focus = Focus::default();
        focus.add(HOUR * 23, HOUR * 2);
        let touches = |(end, length)| focus.touches(MINUTE * end, MINUTE * length);
        assert_eq!(
            [(1379, 0), (1380, 0), (60, 0), (61, 0), (61, 1)].map(touches),
            [false, true, true, false, true]
        );

        let covers = |(start, end, zone)| {
            let [start, end] = [start, end].map(|hours| Instant::default() + HOUR * hours);
            focus.covers(Interval::new(start, end), UtcOffset::new(HOUR * zone))
        };
        assert_eq!(
            [(23, 25, 0), (23, 26, 0), (23, 25, 1), (21, 23, 2)].map(covers),
            [true, false, false, true]
        );
    }
}
