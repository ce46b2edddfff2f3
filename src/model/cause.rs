//! Where a request's time went.

use std::ops::{AddAssign, Index};

use strum::VariantArray;

use super::Duration;

/// Where time went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive()]
#[derive(
    strum::IntoStaticStr,
    strum::Display,
    strum::EnumString,
    VariantArray,
    strum::VariantNames
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// Dialling through the egress proxy.
    Proxy,
    /// Encrypting or decrypting.
    Kms,
    /// A CRD's conversion webhook.
    Conversion,
    /// Admission webhooks.
    Webhook,
    /// Authentication or authorization, reviews included.
    Auth,
    /// Before the handler: priority and fairness, with authentication where they cannot be told apart.
    Queue,
    /// The watch cache.
    Cache,
    /// Encoding the response and writing it to the client.
    Response,
    /// Waiting on a storage call. It does not mean that etcd was at fault.
    Etcd,
    /// A list from etcd, or its response: from 1.32 the log does not tell them apart.
    EtcdOrResponse,
    /// The logs do not say.
    Unknown,
}

impl Cause {
    pub(crate) const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// The value of `klogspan.cause`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether it is the time of a webhook, a plugin or a proxy that the apiserver calls.
    pub(crate) fn is_callee(self) -> bool {
        matches!(self, Self::Webhook | Self::Conversion | Self::Kms | Self::Auth | Self::Proxy)
    }
}

/// Time by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Split([Duration; Cause::ALL.len()]);

impl Split {
    pub fn add(&mut self, cause: Cause, time: Duration) {
        self.0[cause as usize] += time;
    }

    /// Gives `to` up to `time` of what `from` has.
    pub fn transfer(&mut self, from: Cause, to: Cause, time: Duration) {
        let moved = time.min(self[from]).or_zero();
        self.add(from, -moved);
        self.add(to, moved);
    }

    pub fn total(&self) -> Duration {
        self.0.into_iter().sum()
    }

    pub fn floor(self, step: Duration) -> Self {
        Self(self.0.map(|time| time.or_zero().floor(step)))
    }

    /// From 0 to 1.
    pub fn share(&self, cause: Cause) -> f64 {
        self[cause].ratio(self.total())
    }

    /// A cause's share of the time, in whole percent.
    pub fn percent(&self, cause: Cause) -> f64 {
        (100.0 * self.share(cause)).round()
    }

    /// The cause of more than half of the time. A wrong cause is worse than none.
    pub fn cause(&self) -> Cause {
        let half = self.total() / 2;
        let hedged = self[Cause::EtcdOrResponse];
        if let Some(cause) = Cause::ALL.into_iter().find(|&cause| self[cause] > half) {
            cause
        } else if hedged.is_positive() && hedged + self[Cause::Etcd] + self[Cause::Response] > half
        {
            Cause::EtcdOrResponse
        } else {
            Cause::Unknown
        }
    }
}

impl Index<Cause> for Split {
    type Output = Duration;

    fn index(&self, cause: Cause) -> &Duration {
        &self.0[cause as usize]
    }
}

impl AddAssign for Split {
    fn add_assign(&mut self, other: Self) {
        for cause in Cause::ALL {
            self.add(cause, other[cause]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Cause::*;
    use super::*;

    #[test]
    fn a_cause_needs_more_than_half() {
        for (times, expected) in [
            (vec![(Etcd, 51), (Webhook, 49)], Etcd),
            (vec![(Etcd, 50), (Webhook, 50)], Unknown),
            (vec![(Etcd, 40), (Response, 40), (Queue, 20)], Unknown),
            (vec![(Etcd, 40), (EtcdOrResponse, 20), (Queue, 40)], EtcdOrResponse),
            (vec![], Unknown),
        ] {
            let mut split = Split::default();
            for &(cause, time) in &times {
                split.add(cause, Duration::millis(time));
            }
            assert_eq!(split.cause(), expected, "{times:?}");
        }
    }
}
