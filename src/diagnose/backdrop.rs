//! The little that must be known, besides an incident, to put it into words.

use super::Names;
use crate::inventory::Platform;
use crate::model::{Interval, UsedLog, UtcOffset};

#[derive(Clone, Copy)]
pub struct Backdrop<'a> {
    pub names: &'a Names,
    pub logs: &'a [UsedLog],
    /// The clock on which to show times.
    pub clock: UtcOffset,
    /// The time that is spoken of. If it is over a day, times are shown with their dates.
    pub range: Option<Interval>,
    pub platform: Platform,
}
