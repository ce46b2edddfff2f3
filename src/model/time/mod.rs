//! Times and lengths of time, their zones, and every way of reading and writing them.
//!
//! All are nanoseconds. Parsing admits only the years 1971 to 2199 and lengths up to ten years,
//! so that no sum or difference of a few of them can overflow.

mod duration;
mod instant;
mod interval;
mod local;
pub mod parse;
mod written;
mod zone;

pub use duration::Duration;
pub use instant::Instant;
pub use interval::Interval;
pub use local::{LocalTime, UtcOffset};
pub use written::{Written, Yearless};
pub use zone::{UnknownZone, Zone};

pub const NANOSECOND: Duration = Duration::from_nanos(1);
pub const MICROSECOND: Duration = Duration::from_nanos(1_000);
pub const MILLISECOND: Duration = Duration::millis(1);
pub const SECOND: Duration = Duration::seconds(1);
pub const MINUTE: Duration = Duration::seconds(60);
pub const HOUR: Duration = Duration::seconds(3600);
pub const DAY: Duration = Duration::seconds(86_400);
