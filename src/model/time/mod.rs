//! Times and lengths of time, their zones, and every way of reading and writing them.
//!
//! All are nanoseconds. Parsing admits only the years 1971 to 2199 and lengths up to ten years,
//! so that no sum or difference of a few of them can overflow.

mod duration;
mod instant;
mod interval;
mod local;
pub mod parse;
mod times;
mod written;
mod zone;

pub use duration::{DAY, Duration, HOUR, MICROSECOND, MILLISECOND, MINUTE, NANOSECOND, SECOND};
pub use instant::Instant;
pub use interval::Interval;
pub use local::{LocalTime, UtcOffset};
pub use times::Times;
pub use written::{Written, Yearless};
pub use zone::{UnknownZone, Zone};
