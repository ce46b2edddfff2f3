//! Finds the bursts in steady trouble. A large cluster may always have some slow request, and that
//! must not make one incident of a whole day.

use super::signs::{ENOUGH_SIGNS, Sign, Weight};
use crate::model::{Duration, Instant, Interval};

/// Signs are counted in windows that reach this far to each side of a moment.
const REACH: Duration = Duration::seconds(1);
/// A burst has this many times the usual signs, and enough for an incident on top.
const GROWTH: u64 = 4;
const MOST_SAMPLES: i64 = 1000;

/// Tells the signs that end amid far more than is usual in their spell.
pub struct Bursts {
    starts: Vec<Instant>,
    ends: Vec<Instant>,
    usual: u64,
}

impl Bursts {
    pub fn of(signs: &[Sign], spell: Interval) -> Self {
        // One run of like lines weighs no more than a grave one does.
        let copies = |sign: &Sign| sign.weight.count().min(ENOUGH_SIGNS) as usize;
        let weighed =
            signs.iter().flat_map(|sign| std::iter::repeat_n(sign.interval, copies(sign)));
        let (mut starts, mut ends): (Vec<_>, Vec<_>) = weighed.map(|it| (it.start, it.end)).unzip();
        starts.sort();
        ends.sort();
        let mut bursts = Self { starts, ends, usual: 0 };
        bursts.usual = bursts.lower_quartile(spell);
        bursts
    }

    pub fn has(&self, sign: &Sign) -> bool {
        // Trouble that is at no moment enough for an incident cannot account for a grave sign.
        (sign.weight == Weight::Grave && self.usual < ENOUGH_SIGNS)
            || self.around(sign.interval.end) >= self.usual * GROWTH + ENOUGH_SIGNS
    }

    /// The lower quartile of the windows with any sign. Bursts may fill most of them, and so move the median.
    fn lower_quartile(&self, spell: Interval) -> u64 {
        let step = (spell.length() / MOST_SAMPLES).max(REACH);
        let moments = std::iter::successors(Some(spell.start), |&moment| Some(moment + step));
        let counts = moments.take_while(|&it| it <= spell.end).map(|it| self.around(it));
        let mut counts: Vec<u64> = counts.filter(|&count| count > 0).collect();
        counts.sort_unstable();
        counts.get(counts.len() / 4).copied().unwrap_or(1)
    }

    fn around(&self, moment: Instant) -> u64 {
        let begun = self.starts.partition_point(|&start| start <= moment + REACH);
        begun.saturating_sub(self.ends.partition_point(|&end| end < moment - REACH)) as u64
    }
}
