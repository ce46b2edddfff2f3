//! Follows live logs, and delivers their traces without losing any.

pub mod follow;
pub mod live;
