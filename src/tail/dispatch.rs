//! Traces on their way to the receiver. Each turn of reading has a ticket, which is settled when
//! all of its batches are.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::metrics::Metrics;
use super::notice::{Notice, Tell};
use crate::otlp::send::{Batch, DeliveryEvent, Failure, Receipt, Sendable, Shipper, Transport};

/// How often a receiver is quoted whose words are never the same twice.
const QUOTE_EVERY: Duration = Duration::from_mins(1);

struct Unsent {
    ticket: u64,
    batch: Batch,
}

struct QuotedWarning {
    words: String,
    told: Instant,
}

pub struct Dispatch {
    shipper: Shipper,
    metrics: Arc<Metrics>,
    tell: Tell,
    unsent: VecDeque<Unsent>,
    /// The batches of each ticket that the receiver has not settled.
    unsettled: HashMap<u64, usize>,
    /// The tickets whose delivery is being retried.
    stuck: HashSet<u64>,
    settled: Vec<u64>,
    /// The first failure that no retry can mend.
    failure: Option<Failure>,
    last_quote: Option<QuotedWarning>,
}

impl Dispatch {
    pub fn new(shipper: Shipper, metrics: Arc<Metrics>, tell: Tell) -> Self {
        let (unsent, unsettled, stuck, settled, failure, last_quote) = Default::default();
        Self { shipper, metrics, tell, unsent, unsettled, stuck, settled, failure, last_quote }
    }

    /// Reading waits until there is: the log is the queue.
    pub fn has_room(&self) -> bool {
        self.unsent.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        self.unsent.is_empty() && self.settled.is_empty() && self.shipper.is_idle()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    pub fn transport(&self) -> &Transport {
        self.shipper.transport()
    }

    pub fn add(&mut self, ticket: u64, traces: &[impl Sendable + Clone]) {
        let batches = self.shipper.batch().split(traces);
        if batches.is_empty() {
            self.settled.push(ticket);
        } else {
            self.unsettled.insert(ticket, batches.len());
            self.unsent.extend(batches.into_iter().map(|batch| Unsent { ticket, batch }));
        }
    }

    /// Sends what there is room for, and waits up to `wait` for the receiver's first answer.
    /// Returns the tickets that are settled.
    pub fn advance(&mut self, mut wait: Duration) -> Vec<u64> {
        while self.shipper.has_room()
            && let Some(Unsent { ticket, batch }) = self.unsent.pop_front()
        {
            self.shipper.send(ticket, batch);
        }
        if !self.settled.is_empty() {
            wait = Duration::ZERO;
        }
        while let Some(event) = self.shipper.next_event(wait) {
            wait = Duration::ZERO;
            match event {
                DeliveryEvent::Retrying(ticket, why) => self.note_retry(ticket, &why),
                DeliveryEvent::Done(ticket, receipt) => self.settle(ticket, receipt),
            }
            self.metrics.delivery_failing.set(i64::from(!self.stuck.is_empty()));
        }
        std::mem::take(&mut self.settled)
    }

    fn note_retry(&mut self, ticket: u64, why: &str) {
        self.metrics.retries.inc();
        if self.is_news(why) || self.stuck.is_empty() {
            (self.tell)(Notice::Retrying { receiver: &self.transport().name, why });
        }
        self.stuck.insert(ticket);
    }

    fn settle(&mut self, ticket: u64, receipt: Receipt) {
        self.metrics.delivered(&receipt);
        if receipt.rejected > 0 {
            (self.tell)(Notice::Rejected { spans: receipt.rejected, remarks: &receipt.remarks });
        } else if let Some(warning) = receipt.remarks.first()
            && self.is_news(warning)
        {
            (self.tell)(Notice::ReceiverWarns(warning));
        }
        if let Some(failure) = receipt.failure {
            self.failure.get_or_insert(failure);
            return;
        }
        if self.stuck.remove(&ticket) && self.stuck.is_empty() {
            (self.tell)(Notice::DeliveringAgain);
        }
        match self.unsettled.remove(&ticket) {
            Some(batches @ 2..) => _ = self.unsettled.insert(ticket, batches - 1),
            _ => self.settled.push(ticket),
        }
    }

    /// Whether the receiver's words are worth quoting. If so, they count as quoted.
    fn is_news(&mut self, words: &str) -> bool {
        let is_news = (self.last_quote.as_ref())
            .is_none_or(|last| last.words != words && last.told.elapsed() > QUOTE_EVERY);
        if is_news {
            self.last_quote = Some(QuotedWarning { words: words.into(), told: Instant::now() });
        }
        is_news
    }
}
