//! A length of time.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Rem, Sub, SubAssign};

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

/// It may be negative, as the lengths of some logged steps are. Sums saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Duration(i64);

impl Duration {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(i64::MAX);

    pub const fn from_nanos(nanoseconds: i64) -> Self {
        Self(nanoseconds)
    }

    pub const fn millis(milliseconds: i64) -> Self {
        Self(milliseconds.saturating_mul(1_000_000))
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000_000))
    }

    pub const fn nanos(self) -> i64 {
        self.0
    }

    /// Rounded towards zero.
    pub const fn whole_millis(self) -> i64 {
        self.0 / 1_000_000
    }

    pub fn as_millis(self) -> f64 {
        self.ratio(MILLISECOND)
    }

    /// How many times `other` goes into it, or 0 if `other` has no length.
    pub fn ratio(self, other: Self) -> f64 {
        if other.0 == 0 { 0.0 } else { self.0 as f64 / other.0 as f64 }
    }

    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    pub const fn is_positive(self) -> bool {
        self.0 > 0
    }

    /// Zero in place of a negative length.
    pub fn or_zero(self) -> Self {
        self.max(Self::ZERO)
    }

    /// The remainder that is never negative.
    pub const fn rem_euclid(self, period: Self) -> Self {
        Self(self.0.rem_euclid(period.0))
    }

    /// The greatest multiple of `step` that is not above it.
    pub fn floor(self, step: Self) -> Self {
        self - self.rem_euclid(step)
    }

    /// With fewer digits than `Display` gives, for sentences.
    pub fn rough(self) -> String {
        if self < SECOND {
            self.to_string()
        } else if self < MINUTE * 2 {
            format!("{:.1} s", self.ratio(SECOND))
        } else if self < MINUTE * 100 {
            format!("{:.1} min", self.ratio(MINUTE))
        } else {
            format!("{:.1} h", self.ratio(HOUR))
        }
    }
}

/// About three digits: `533 ms`, `2.70 s`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.0 {
            ..1_000_000 => "<1 ms".into(),
            1_000_000..999_500_000 => format!("{:.0} ms", self.as_millis()),
            999_500_000..9_995_000_000 => format!("{:.2} s", self.ratio(SECOND)),
            _ => self.rough(),
        })
    }
}

impl From<std::time::Duration> for Duration {
    fn from(duration: std::time::Duration) -> Self {
        Self(duration.as_nanos().try_into().unwrap_or(i64::MAX))
    }
}

impl From<Duration> for std::time::Duration {
    fn from(duration: Duration) -> Self {
        Self::from_nanos(duration.or_zero().0.unsigned_abs())
    }
}

impl Add for Duration {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Duration {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Duration {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Duration {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Neg for Duration {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl Mul<i64> for Duration {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl Div<i64> for Duration {
    type Output = Self;

    fn div(self, divisor: i64) -> Self {
        Self(self.0 / divisor)
    }
}

impl Rem for Duration {
    type Output = Self;

    fn rem(self, period: Self) -> Self {
        Self(self.0 % period.0)
    }
}

impl Sum for Duration {
    fn sum<I: Iterator<Item = Self>>(durations: I) -> Self {
        durations.fold(Self::ZERO, Add::add)
    }
}

pub const NANOSECOND: Duration = Duration::from_nanos(1);
pub const MICROSECOND: Duration = Duration::from_nanos(1_000);
pub const MILLISECOND: Duration = Duration::millis(1);
pub const SECOND: Duration = Duration::seconds(1);
pub const MINUTE: Duration = Duration::seconds(60);
pub const HOUR: Duration = Duration::seconds(3600);
pub const DAY: Duration = Duration::seconds(86_400);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn about_three_digits_are_shown() {
        let shown =
            [999_999, 532_604_634, 999_600_000, 2_701_000_000, 61_000_000_000, 720e9 as i64]
                .map(|nanoseconds| Duration(nanoseconds).to_string());
        assert_eq!(shown, ["<1 ms", "533 ms", "1.00 s", "2.70 s", "61.0 s", "12.0 min"]);
    }

    #[test]
    fn sums_saturate() {
        assert_eq!([Duration::MAX, SECOND].into_iter().sum::<Duration>(), Duration::MAX);
    }
}
