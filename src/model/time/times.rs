//! Some stretches of time, with those that touch made one.

use super::{Duration, Instant, Interval};

/// They are in order, and apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times(Vec<TimesPart>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct TimesPart {
    interval: Interval,
    /// The length of all parts before it.
    before: Duration,
}

impl FromIterator<Interval> for Times {
    fn from_iter<Intervals: IntoIterator<Item = Interval>>(intervals: Intervals) -> Self {
        let (mut sorted, mut times) = (Vec::from_iter(intervals), Self::default());
        sorted.sort_unstable();
        sorted.into_iter().for_each(|interval| times.push(interval));
        times
    }
}

impl Times {
    /// Of an interval that starts before the last one does, the earlier part is left out.
    pub fn push(&mut self, interval: Interval) {
        match self.0.last_mut() {
            Some(last) if interval.start <= last.interval.end => {
                last.interval.end = last.interval.end.max(interval.end);
            }
            _ => self.0.push(TimesPart { interval, before: self.length() }),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Interval> + Clone {
        self.0.iter().map(|part| part.interval)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn length(&self) -> Duration {
        self.length_until(Instant::MAX)
    }

    pub fn contains(&self, interval: Interval) -> bool {
        let begun = &self.0[..self.0.partition_point(|it| it.interval.start <= interval.start)];
        begun.last().is_some_and(|part| part.interval.contains(interval))
    }

    pub fn shared_with(&self, interval: Interval) -> Duration {
        self.length_until(interval.end) - self.length_until(interval.start)
    }

    /// The times before, between and after them.
    pub fn gaps(&self) -> impl Iterator<Item = Interval> {
        let starts = [Instant::MIN].into_iter().chain(self.iter().map(|it| it.end));
        let ends = self.iter().map(|it| it.start).chain([Instant::MAX]);
        starts.zip(ends).map(|(start, end)| Interval::new(start, end))
    }

    fn length_until(&self, time: Instant) -> Duration {
        let begun = &self.0[..self.0.partition_point(|part| part.interval.start < time)];
        let until = |it: &TimesPart| it.before + (time.min(it.interval.end) - it.interval.start);
        begun.last().map_or(Duration::ZERO, until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn millis(start: i64, end: i64) -> Interval {
        let [start, end] = [start, end].map(|time| Instant::default() + Duration::millis(time));
        Interval::new(start, end)
    }

    #[test]
    fn overlapping_intervals_cover_their_time_once() {
        let times = Times::from_iter([millis(5000, 6000), millis(0, 1400), millis(500, 2000)]);
        let shared = [millis(-9, 9000), millis(1500, 5100), millis(2000, 5000)];
        assert_eq!(shared.map(|it| times.shared_with(it).whole_millis()), [3000, 600, 0]);
        assert_eq!([millis(0, 2000), millis(0, 5500)].map(|it| times.contains(it)), [true, false]);
        assert_eq!(times.gaps().nth(1), Some(millis(2000, 5000)));
    }
}
