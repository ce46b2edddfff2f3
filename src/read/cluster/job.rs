//! What the fetching of every log has in common.

use super::api::ClusterApi;
use super::folder::FetchFolder;
use crate::model::Interval;

/// No more is fetched of any one log, since all of it passes through an apiserver that is in trouble.
pub const MOST_BYTES_OF_A_LOG: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub struct FetchJob<'a> {
    pub api: &'a ClusterApi<'a>,
    pub folder: &'a FetchFolder,
    /// The lines of this time are wanted. Its end may be in the future.
    pub window: Interval,
    /// Whether it is, so that each log is wanted up to its end.
    pub reaches_the_end: bool,
}
