//! What a receiver answered, by whichever way it was reached.

use std::error::Error;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub const USER_AGENT: &str = concat!("klogspan/", env!("CARGO_PKG_VERSION"));

pub const BAD_PEM: &str = "cannot set up TLS; check the PEM files";

/// How much is kept of a receiver's words.
pub const MESSAGE_BYTES: usize = 1000;

/// The receiver took the request, though perhaps not every span.
#[derive(Debug, Default)]
pub struct Accepted {
    pub rejected_spans: u64,
    pub message: String,
}

#[derive(Debug)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// The receiver's own words, if it had any.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefusalKind {
    /// No answer came, because the connection failed or broke.
    Unreachable,
    /// One side does not accept the other's certificate.
    Untrusted,
    /// OTLP says to try again, after the delay if the receiver gave one.
    Busy(Option<Duration>),
    TooLarge,
    /// Out of some resource, with no hint to retry. Some receivers mean size by it.
    Exhausted,
    /// The receiver finds fault with the data.
    Invalid,
    /// The receiver has a fault of its own, and OTLP does not say to retry.
    Broken,
    /// Credentials or the address are wrong, whatever the request holds.
    Denied,
    /// The reader of our output has seen enough.
    Closed,
}

impl RefusalKind {
    /// Whether it may be a state of the receiver's, and no judgement of the data.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::Broken | Self::Exhausted)
    }
}

pub type Answer = Result<Accepted, Refusal>;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Receivers have no one code for it: tonic says OUT_OF_RANGE, and the Collector may say 400.
pub fn is_about_size(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    ["too large", "larger than", "too big"].iter().any(|words| message.contains(words))
}

/// The innermost error is the one that names the cause.
pub fn unreachable(error: &(dyn Error + 'static)) -> Refusal {
    let cause =
        std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    let message = cause.to_string();
    // By now the TLS library's error is only text, inside an I/O error or an HTTP/2 one.
    let is_untrusted = ["invalid peer certificate", "received fatal alert"]
        .iter()
        .any(|words| message.contains(words));
    Refusal {
        kind: if is_untrusted { RefusalKind::Untrusted } else { RefusalKind::Unreachable },
        message,
    }
}
