//! Keeps a few batches in flight, on a runtime of its own, for callers that are not async.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::runtime::Handle;

use super::delivery::Courier;
use super::{Batch, Patience, Receipt, Transport};

const IN_FLIGHT: usize = 4;

pub enum DeliveryEvent {
    /// The batch with this ticket is settled.
    Done(u64, Receipt),
    Retrying(u64, String),
}

pub struct Shipper {
    runtime: Handle,
    courier: Arc<Courier>,
    sender: mpsc::Sender<DeliveryEvent>,
    events: mpsc::Receiver<DeliveryEvent>,
    in_flight: usize,
}

impl Shipper {
    pub fn new(runtime: Handle, transport: Transport, patience: Patience) -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            runtime,
            courier: Arc::new(Courier::new(transport, patience)),
            sender,
            events,
            in_flight: 0,
        }
    }

    pub fn runtime(&self) -> &Handle {
        &self.runtime
    }

    pub fn transport(&self) -> &Transport {
        &self.courier.transport
    }

    /// An empty one.
    pub fn batch(&self) -> Batch {
        Batch::new(self.transport().encoding())
    }

    /// A file takes one batch at a time, which keeps them in order.
    pub fn has_room(&self) -> bool {
        self.in_flight < if self.transport().is_file() { 1 } else { IN_FLIGHT }
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }

    pub fn send(&mut self, ticket: u64, batch: Batch) {
        let (courier, sender) = (self.courier.clone(), self.sender.clone());
        self.in_flight += 1;
        // Sending an event fails only when the shipper is gone, and nobody is left to tell.
        self.runtime.spawn(async move {
            let on_retry = |why: &str| _ = sender.send(DeliveryEvent::Retrying(ticket, why.into()));
            let receipt = courier.deliver(batch.into_parcels(), &on_retry).await;
            _ = sender.send(DeliveryEvent::Done(ticket, receipt));
        });
    }

    pub fn next_event(&mut self, wait: Duration) -> Option<DeliveryEvent> {
        let event = self.events.recv_timeout(wait).ok()?;
        self.in_flight -= usize::from(matches!(event, DeliveryEvent::Done(..)));
        Some(event)
    }
}
