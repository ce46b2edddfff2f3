//! Percentiles of any number of lengths, in a few kilobytes at most.

use foldhash::HashMap;

use crate::model::Duration;

/// Each doubling of a length is cut into 64 buckets, so a bucket's middle is within 0.8% of all in it.
const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 1 - 6;

#[derive(Clone, Default)]
pub struct Sketch {
    /// By the first bits of a length as a floating-point number.
    buckets: HashMap<u16, u32>,
    count: u64,
    longest: Duration,
}

impl Sketch {
    pub fn add(&mut self, length: Duration) {
        let bucket = (length.or_zero().nanos() as f32).to_bits() >> DROPPED_BITS;
        let count = self.buckets.entry(bucket as u16).or_default();
        *count = count.saturating_add(1);
        self.count += 1;
        self.longest = self.longest.max(length);
    }

    pub fn absorb(&mut self, other: &Self) {
        for (&bucket, &more) in &other.buckets {
            let count = self.buckets.entry(bucket).or_default();
            *count = count.saturating_add(more);
        }
        self.count += other.count;
        self.longest = self.longest.max(other.longest);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The least length that so many percent are no longer than.
    pub fn percentile(&self, percent: u64) -> Option<Duration> {
        let rank = (self.count * percent).div_ceil(100);
        if rank == self.count {
            return Some(self.longest).filter(|_| rank > 0);
        }
        let mut buckets = Vec::from_iter(&self.buckets);
        buckets.sort_unstable();
        let mut so_far = 0;
        let (&bucket, _) = buckets.into_iter().find(|&(_, &count)| {
            so_far += u64::from(count);
            so_far >= rank
        })?;
        let middle = f32::from_bits(u32::from(bucket) << DROPPED_BITS | 1 << (DROPPED_BITS - 1));
        Some(Duration::from_nanos(middle as i64).min(self.longest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_within_one_percent_at_any_scale() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 7, 100, 5000] {
            let mut lengths =
                Vec::from_iter((0..count).map(|_| random.i64(1000..2000) << random.u32(..30)));
            let mut sketch = Sketch::default();
            lengths.iter().for_each(|&length| sketch.add(Duration::from_nanos(length)));
            lengths.sort_unstable();
            for percent in [50, 99] {
                let exact = lengths[(lengths.len() * percent).div_ceil(100) - 1] as f64;
                let found = sketch.percentile(percent as u64).unwrap().nanos() as f64;
                assert!((found / exact - 1.0).abs() < 0.008, "{found} for {exact}");
            }
        }
        assert_eq!(Sketch::default().percentile(50), None);
    }
}
