//! What time it was: how far each log's clock is from the others, by zone and by skew.
//!
//! Two accounts of one piece of work, each known by its `probe`, give a `sighting` of the offset
//! between their clocks. A `track` takes a clock's sightings in order, and says when its offset
//! changes. Only the way in which the two accounts meet differs:
//!
//! | File | They meet |
//! | --- | --- |
//! | `whole` | In whole logs, by a sample of each |
//! | `live` | In logs that are being written, among the latest few thousand |
//! | `joined` | In the correlator, whose joins measure what is left to the millisecond |

mod index;
mod joined;
#[cfg(feature = "cli")]
mod live;
mod matching;
mod probe;
mod sighting;
mod track;
mod whole;

pub use joined::{Hosts, SkewSample, Skews};
#[cfg(feature = "cli")]
pub use live::{LiveClock, LiveMatcher, LiveProbe, ZoneSighting, ZoneSightings};
pub use matching::Question;
pub use probe::Probe;
pub use whole::{ClockHistory, Leg, OffsetSteps, histories};
