//! A moment that is the same everywhere.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat};
use serde::{Deserialize, Serialize};

use super::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize)]
pub struct Instant(Duration);

impl Instant {
    pub const MIN: Self = Self::from_unix_nanos(i64::MIN);
    pub const MAX: Self = Self::from_unix_nanos(i64::MAX);

    pub const fn from_unix_nanos(nanoseconds: i64) -> Self {
        Self(Duration::from_nanos(nanoseconds))
    }

    pub const fn unix_nanos(self) -> i64 {
        self.0.nanos()
    }

    /// The latest multiple of `step` since the epoch that is not after it.
    pub fn floor(self, step: Duration) -> Self {
        Self(self.0.floor(step))
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = DateTime::from_timestamp_nanos(self.unix_nanos());
        f.pad(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl From<SystemTime> for Instant {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().into())
    }
}

impl From<Instant> for SystemTime {
    fn from(instant: Instant) -> Self {
        Self::UNIX_EPOCH + std::time::Duration::from(instant.0)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0 - earlier.0
    }
}
