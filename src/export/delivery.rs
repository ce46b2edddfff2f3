//! Sees one batch through: retries, splits, and an account of every span.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

use super::Resources;
use super::transport::{Accepted, Refusal, RefusalKind, Transport};
use crate::trace::Trace;

const DEFAULT_DEADLINE: Duration = Duration::from_mins(1);
/// By default, how long to try a receiver that has never answered.
const FIRST_CONTACT: Duration = Duration::from_secs(4);
/// No receiver means a longer delay in earnest.
const LONGEST_DELAY: Duration = Duration::from_hours(1);

/// How long to keep trying.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    Default,
    For(Duration),
    /// Only a trace that the receiver singles out is ever given up.
    Endless,
}

/// What became of a batch.
#[derive(Debug, Default)]
pub struct Receipt {
    pub accepted: u64,
    /// Spans that the receiver will never take.
    pub rejected: u64,
    /// Spans that were not sent because of the failure.
    pub undelivered: u64,
    /// What the receiver said about rejected spans, or as a warning.
    pub remarks: Vec<String>,
    pub failure: Option<Failure>,
}

/// Why no more should be sent.
#[derive(Debug)]
pub enum Failure {
    Unreachable(String),
    Deadline(String),
    Refused(String),
    OutputClosed,
}

impl Receipt {
    const REMARKS: usize = 5;

    pub fn add(&mut self, other: Self) {
        self.accepted += other.accepted;
        self.rejected += other.rejected;
        self.undelivered += other.undelivered;
        other.remarks.into_iter().for_each(|remark| self.remark(remark));
        self.failure = self.failure.take().or(other.failure);
    }

    fn remark(&mut self, remark: String) {
        if !remark.is_empty()
            && self.remarks.len() < Self::REMARKS
            && !self.remarks.contains(&remark)
        {
            self.remarks.push(remark);
        }
    }
}

pub struct Courier {
    pub transport: Transport,
    resources: Resources,
    patience: Patience,
    has_answered: AtomicBool,
}

enum Outcome {
    Accepted(Accepted),
    Split,
    Rejected(String),
    Failed(Failure),
}

impl Courier {
    pub fn new(transport: Transport, resources: Resources, patience: Patience) -> Self {
        Self { transport, resources, patience, has_answered: AtomicBool::new(false) }
    }

    pub async fn deliver(&self, mut traces: Vec<Trace>, on_retry: impl Fn(&str)) -> Receipt {
        fn server(trace: &Trace) -> Option<&str> {
            trace.origin().map(crate::parse::Origin::name)
        }
        if !traces.is_sorted_by_key(server) {
            traces.sort_by(|one, other| server(one).cmp(&server(other)));
        }
        let mut receipt = Receipt::default();
        let mut parts: Vec<&[Trace]> =
            traces.chunk_by(|one, other| one.origin() == other.origin()).rev().collect();
        while let Some(part) = parts.pop() {
            let spans = part.iter().map(Trace::span_count).sum::<usize>() as u64;
            if receipt.failure.is_some() {
                receipt.undelivered += spans;
                continue;
            }
            match self.send_with_retries(part, &on_retry).await {
                Outcome::Accepted(Accepted { rejected_spans, message }) => {
                    receipt.accepted += spans.saturating_sub(rejected_spans);
                    receipt.rejected += spans.min(rejected_spans);
                    receipt.remark(message);
                }
                Outcome::Split => parts.extend([&part[part.len() / 2..], &part[..part.len() / 2]]),
                Outcome::Rejected(words) => {
                    let first = format!(
                        "{} at {}",
                        part[0].name(),
                        humantime::format_rfc3339_millis(part[0].start_time())
                    );
                    receipt.rejected += spans;
                    receipt.remark(if part.len() == 1 {
                        format!("{words} ({first})")
                    } else {
                        words
                    });
                }
                Outcome::Failed(failure) => {
                    (receipt.undelivered, receipt.failure) = (spans, Some(failure))
                }
            }
        }
        receipt
    }

    async fn send_with_retries(&self, traces: &[Trace], on_retry: &impl Fn(&str)) -> Outcome {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(2));
        let mut delays = backoff.with_jitter().without_max_times().build();
        let (began, is_endless) = (Instant::now(), self.patience == Patience::Endless);
        loop {
            let answer = self.transport.send(traces, &self.resources).await;
            if !answer.as_ref().is_err_and(|refusal| refusal.kind == RefusalKind::Unreachable) {
                self.has_answered.store(true, Ordering::Relaxed);
            }
            let Refusal { kind, message } = match answer {
                Ok(accepted) => return Outcome::Accepted(accepted),
                Err(refusal) => refusal,
            };
            let hint = match kind {
                RefusalKind::Unreachable => None,
                RefusalKind::Busy(hint) => hint,
                RefusalKind::TooLarge | RefusalKind::Exhausted if traces.len() > 1 => {
                    return Outcome::Split;
                }
                RefusalKind::Invalid if is_endless => return self.isolate(traces, message).await,
                RefusalKind::TooLarge | RefusalKind::Invalid => return Outcome::Rejected(message),
                RefusalKind::Broken | RefusalKind::Exhausted if is_endless => None,
                RefusalKind::Broken | RefusalKind::Exhausted | RefusalKind::Denied => {
                    return Outcome::Failed(Failure::Refused(message));
                }
                RefusalKind::Closed => return Outcome::Failed(Failure::OutputClosed),
            };
            let hint = hint.unwrap_or_default().min(LONGEST_DELAY);
            let left = self.deadline().saturating_sub(began.elapsed());
            if left <= hint {
                let is_stranger = !self.has_answered.load(Ordering::Relaxed);
                return Outcome::Failed(if is_stranger {
                    Failure::Unreachable(message)
                } else {
                    Failure::Deadline(message)
                });
            }
            on_retry(&message);
            tokio::time::sleep(delays.next().unwrap_or_default().min(left).max(hint)).await;
        }
    }

    /// A receiver that refuses even an empty request is the wrong one: no trace is to blame.
    async fn isolate(&self, traces: &[Trace], message: String) -> Outcome {
        if traces.len() > 1 {
            return Outcome::Split;
        }
        match self.transport.send(&[], &self.resources).await {
            Err(Refusal { kind: RefusalKind::Invalid | RefusalKind::Denied, .. }) => {
                Outcome::Failed(Failure::Refused(message))
            }
            _ => Outcome::Rejected(message),
        }
    }

    fn deadline(&self) -> Duration {
        match self.patience {
            Patience::Default if self.has_answered.load(Ordering::Relaxed) => DEFAULT_DEADLINE,
            Patience::Default => FIRST_CONTACT,
            Patience::For(deadline) => deadline,
            Patience::Endless => Duration::MAX,
        }
    }
}
