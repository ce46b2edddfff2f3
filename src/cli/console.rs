//! Standard output, standard error and the exit status.

use std::io::{self, Write};

use crate::Summary;
use crate::render::account::{self, Occasion};
use crate::render::text::safe;

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    /// For `report --check` it means an incident.
    NothingFound = 1,
    Failed = 2,
    /// For `report --check`, which finds no incident but cannot rule one out.
    Unknown = 3,
}

/// An error that has been put into words already.
#[derive(Debug, thiserror::Error)]
#[error("see above")]
pub struct Told;

/// Writes one line to standard error. It may hold text from a log or a receiver.
pub fn say(line: &str) {
    // With standard error gone, there is nobody to tell.
    _ = io::stderr().write_all(format!("{}\n", safe(line)).as_bytes());
}

/// Standard output, with colour only where it is wanted.
pub fn stdout() -> impl Write {
    io::BufWriter::new(anstream::stdout().lock())
}

pub fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Ends a reading with its account.
pub fn conclude(summary: &Summary, occasion: &Occasion<'_>) -> Status {
    account::lines(summary, occasion).iter().for_each(|line| say(line));
    match (summary.errors.is_empty(), occasion.matched) {
        (false, _) => Status::Failed,
        (true, 0) => Status::NothingFound,
        (true, _) => Status::Done,
    }
}
