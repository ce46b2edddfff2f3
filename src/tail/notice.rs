//! What `tail` has to tell its user. `render` has the words.

use std::io;
use std::path::Path;

use super::follow::News;
use super::incidents::Bulletin;
use crate::inventory::{ServerRun, UntestedRelease};
use crate::model::{LocalTime, UtcOffset};
use crate::otlp::send::{Failure, Transport};
use crate::{Damage, DamageKind};

/// Where notices go.
pub type Tell = fn(Notice<'_>);

pub enum Notice<'a> {
    Incident(Box<Bulletin>),

    Files(News),
    NoFileYet,
    Damage(DamageKind, &'a Damage),
    Untested(UntestedRelease),
    /// A filter's time of day is taken to be on this day.
    DayAssumed(LocalTime),
    ZoneInferred {
        file: &'a str,
        offset: UtcOffset,
    },
    /// This apiserver logs no slow request.
    Blind {
        run: ServerRun,
        has_etcds_log: bool,
    },
    NoLongerBlind,

    Retrying {
        receiver: &'a str,
        why: &'a str,
    },
    DeliveringAgain,
    Rejected {
        spans: u64,
        remarks: &'a [String],
    },
    ReceiverWarns(&'a str),
    GaveUp(&'a Failure, &'a Transport),

    CannotSave(&'a anyhow::Error),
    SavingAgain,
    /// An earlier run with `--from-end` saved no position, so this one skips nothing.
    SkipRefused,
    /// Nothing shows whether an earlier run was made, so `--from-end` may skip what it had left.
    SkipUnrecorded {
        folder: &'a Path,
        cause: io::Error,
    },
    /// The bytes that were not delivered are on disk, or came through a pipe.
    Stopped {
        sent: u64,
        rejected: u64,
        on_disk: u64,
        piped: u64,
        /// Those that are open, or not delivered.
        incidents: u64,
    },
}
