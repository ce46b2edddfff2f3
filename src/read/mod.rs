//! The pipeline over whole inputs, in two passes.
//!
//! A trace's evidence may be anywhere in any input, so `gather` reads them all into a `spool`.
//! [`Evidence`] then correlates what is there, in the order of time, as often as it is asked to.

#[cfg(feature = "cli")]
pub mod cluster;
mod conveyor;
mod evidence;
mod gather;
#[cfg(feature = "cli")]
mod guess;
mod handover;
pub mod input;
mod parser;
#[cfg(feature = "cli")]
pub mod search;
mod share;
#[cfg(feature = "cli")]
pub mod shortcut;
mod spool;
mod summary;
#[cfg(feature = "cli")]
pub mod top;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

pub use evidence::Evidence;
pub use parser::Parser;
pub use summary::Summary;

use crate::diagnose::{Report, ReportOptions};
use crate::model::{Filter, Finding, Trace, Zone};
use crate::parse::Demand;
use crate::read::input::{Input, Progress};

/// Reads logs in whatever form they are, and rebuilds their traces.
///
/// See the [crate's page](crate) for an example.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    inputs: Vec<Input>,
    zone: Option<Zone>,
    now: Option<SystemTime>,
    /// Nothing stands for one on each core.
    pub(crate) threads: Option<NonZeroUsize>,
    /// A temporary folder, whose own name would tell the user nothing. Its files are named from there.
    pub(crate) root: PathBuf,
    pub(crate) progress: Arc<Progress>,
}

impl Reader {
    /// A reader of these files, folders and archives. Each kind of log is recognised by its content.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<Input>>) -> Self {
        Self { inputs: inputs.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Names the zone of the logs' text. Without it: what the logs show, else UTC.
    #[must_use]
    pub fn timezone(mut self, zone: Zone) -> Self {
        self.zone = Some(zone);
        self
    }

    /// Says what time it is, in place of the system's clock. A log that states no year is given the
    /// latest that does not put it after this.
    #[must_use]
    pub fn now(mut self, now: SystemTime) -> Self {
        self.now = Some(now);
        self
    }

    /// Adds an audit log to the inputs.
    #[must_use]
    pub fn audit_log(mut self, input: impl Into<Input>) -> Self {
        self.inputs.push(input.into());
        self
    }

    /// Reads all inputs. Then calls `take` with each trace, in about the order of their ends, until
    /// it asks to stop.
    pub fn read(&self, mut take: impl FnMut(Trace) -> ControlFlow<()>) -> Summary {
        self.gather(&Demand::Notable).account(|finding, _| match finding {
            Finding::Trace(trace) => take(trace),
            _ => ControlFlow::Continue(()),
        })
    }

    /// Reads all inputs, and finds their incidents. The summary says what could not be read.
    pub fn report(&self) -> (Report, Summary) {
        self.gather(&Demand::WithLoad).report(Filter::default(), ReportOptions::default())
    }
}

/// Waits for a thread. A panic in it goes on in this one.
fn outcome_of<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
