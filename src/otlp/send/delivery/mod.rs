//! Sees a batch through to the receiver, and accounts for every span.
//!
//! [`policy`] says what each refusal leads to, and [`trial`] whether a trace is to blame for one.
//! Both are pure. The [`Courier`] does what they say: it sends, waits and splits.

mod policy;
mod receipt;
mod trial;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

pub use policy::Patience;
use policy::{Contact, Decision, Situation, decide};
pub use receipt::{Failure, Receipt};
use trial::{Party, Trial};

use super::parcel::Parcel;
use super::transport::{Accepted, Answer, Refusal, RefusalKind, Transport};

/// Told the receiver's words before each wait.
type OnRetry<'a> = &'a (dyn Fn(&str) + Sync);

/// Delivers several batches at once, to one receiver.
pub struct Courier {
    pub transport: Transport,
    patience: Patience,
    history: Mutex<ReceiverHistory>,
}

/// What all batches have shown of the receiver.
#[derive(Default)]
struct ReceiverHistory {
    contact: Contact,
    /// The last trace that it took. Sending that again is harmless, and shows if it still takes any.
    witness: Option<Parcel>,
}

/// How the attempts at one parcel ended.
enum DeliveryOutcome {
    Accepted(Accepted),
    Split,
    Suspected(Refusal),
    Rejected(Refusal),
    Failed(Failure),
}

impl Courier {
    pub fn new(transport: Transport, patience: Patience) -> Self {
        Self { transport, patience, history: Mutex::default() }
    }

    pub async fn deliver(&self, parcels: Vec<Parcel>, on_retry: OnRetry<'_>) -> Receipt {
        let mut receipt = Receipt::default();
        receipt.failure = self.deliver_into(&mut receipt, parcels, on_retry).await.err();
        receipt
    }

    async fn deliver_into(
        &self,
        receipt: &mut Receipt,
        parcels: Vec<Parcel>,
        on_retry: OnRetry<'_>,
    ) -> Result<(), Failure> {
        let mut unsent = Vec::from_iter(parcels.into_iter().rev());
        let mut suspects = Vec::new();
        while let Some(parcel) = unsent.pop() {
            match self.send(&parcel, suspects.len(), on_retry).await {
                DeliveryOutcome::Accepted(accepted) => receipt.note_accepted(&parcel, accepted),
                DeliveryOutcome::Split => unsent.extend(parcel.halves().into_iter().rev()),
                DeliveryOutcome::Suspected(_) => suspects.push(parcel),
                DeliveryOutcome::Rejected(refusal) => receipt.note_rejected(&parcel, refusal),
                DeliveryOutcome::Failed(failure) => return Err(failure),
            }
        }
        // They come last, when the others have shown whether the receiver takes anything.
        for suspect in suspects {
            match self.put_on_trial(&suspect, on_retry).await? {
                Ok(accepted) => receipt.note_accepted(&suspect, accepted),
                Err(refusal) => receipt.note_rejected(&suspect, refusal),
            }
        }
        Ok(())
    }

    /// Sends `parcel` for as long as the policy says to retry.
    async fn send(
        &self,
        parcel: &Parcel,
        suspects: usize,
        on_retry: OnRetry<'_>,
    ) -> DeliveryOutcome {
        let began = Instant::now();
        let mut delays = backoff();
        loop {
            let refusal = match self.attempt(parcel).await {
                Ok(accepted) => return DeliveryOutcome::Accepted(accepted),
                Err(refusal) => refusal,
            };
            let situation = Situation {
                patience: self.patience,
                contact: self.history().contact,
                traces: parcel.traces().len(),
                suspects,
                elapsed: began.elapsed(),
                backoff: delays.next().unwrap_or_default(),
            };
            let delay = match decide(refusal.kind, situation) {
                Decision::RetryAfter(delay) => delay,
                Decision::Split => return DeliveryOutcome::Split,
                Decision::SplitUnlessAllIsRefused if self.refuses_witness().await => {
                    situation.backoff
                }
                Decision::SplitUnlessAllIsRefused => return DeliveryOutcome::Split,
                Decision::Suspect => return DeliveryOutcome::Suspected(refusal),
                Decision::Reject => return DeliveryOutcome::Rejected(refusal),
                Decision::Stop(failure) => {
                    return DeliveryOutcome::Failed(failure.saying(refusal.message));
                }
            };
            self.wait(delay, &refusal, on_retry).await;
        }
    }

    /// Sends `suspect` until the receiver takes it, or its refusal is shown to be reproducible.
    async fn put_on_trial(
        &self,
        suspect: &Parcel,
        on_retry: OnRetry<'_>,
    ) -> Result<Answer, Failure> {
        let mut trial = Trial::default();
        let mut delays = backoff();
        loop {
            let witness = self.history().witness.clone();
            let party = if witness.is_some() { trial.call_next() } else { Party::Suspect };
            let parcel = witness.as_ref().filter(|_| party == Party::Witness).unwrap_or(suspect);
            let refusal = match self.send(parcel, 0, on_retry).await {
                DeliveryOutcome::Accepted(accepted) if party == Party::Suspect => {
                    return Ok(Ok(accepted));
                }
                DeliveryOutcome::Accepted(_) => {
                    trial.note_witness_taken();
                    continue;
                }
                DeliveryOutcome::Suspected(refusal) | DeliveryOutcome::Rejected(refusal) => refusal,
                DeliveryOutcome::Failed(failure) => return Err(failure),
                DeliveryOutcome::Split => {
                    unreachable!("a suspect and a witness are one trace each")
                }
            };
            let tells_of_the_suspect = party == Party::Suspect && witness.is_some();
            if tells_of_the_suspect {
                trial.note_suspect_refused();
            } else {
                trial.start_over();
            }
            if trial.proves_poison() {
                return Ok(Err(refusal));
            }
            // Time heals a receiver, but does not change its mind about the data.
            if !tells_of_the_suspect || (refusal.kind.may_pass() && trial.is_in_first_half()) {
                self.wait(delays.next().unwrap_or_default(), &refusal, on_retry).await;
            }
        }
    }

    async fn refuses_witness(&self) -> bool {
        let Some(witness) = self.history().witness.clone() else { return false };
        self.attempt(&witness).await.is_err()
    }

    async fn attempt(&self, parcel: &Parcel) -> Answer {
        let answer = self.transport.send(parcel).await;
        let mut history = self.history();
        match &answer {
            Ok(_) => {
                history.contact = Contact::Accepted;
                history.witness = Some(parcel.last());
            }
            Err(Refusal { kind: RefusalKind::Unreachable, .. }) => {}
            Err(_) => history.contact = history.contact.max(Contact::Answered),
        }
        answer
    }

    /// The next attempt has a new connection, which may reach another backend, and new certificates.
    async fn wait(&self, delay: Duration, refusal: &Refusal, on_retry: OnRetry<'_>) {
        on_retry(&refusal.message);
        tokio::time::sleep(delay).await;
        if let Err(error) = self.transport.reconnect() {
            on_retry(&format!("{error:#}"));
        }
    }

    fn history(&self) -> MutexGuard<'_, ReceiverHistory> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn backoff() -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(2))
        .with_jitter()
        .without_max_times()
        .build()
}
