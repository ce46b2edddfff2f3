//! Bytes to observations. Nothing here does I/O or reads a clock.
//!
//! A [`Decoder`] takes one line through four types:
//!
//! | Type | From | It has |
//! | --- | --- | --- |
//! | `Line` | `envelope` | The text as its program wrote it |
//! | `LogLine` | `log_line` | A time, a message and fields, whichever logger laid them out |
//! | `Statement` | `source` | What that means, by the table of sources |
//! | `Observation` | `line_reader`, `dating` | Also who wrote it, and when |

mod dating;
mod decoder;
mod demand;
pub mod envelope;
mod inquiry;
pub mod line_reader;
mod log_line;
mod origins;
mod shortlist;
mod sieve;
pub mod source;

#[cfg(feature = "cli")]
pub use dating::{Dated, Dating};
pub use decoder::Decoder;
pub use demand::Demand;
pub use inquiry::{Inquiry, InquiryDetail};
pub use line_reader::AuditCounts;
pub use shortlist::Shortlist;
pub use sieve::{Sieved, sieve};
pub use source::block::text::{Damage, DamageKind};
