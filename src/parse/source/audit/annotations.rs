//! What the apiserver notes on an event: where its time went, and which webhooks it ignored.

use bstr::ByteSlice;

use crate::model::{Duration, Latencies};
use crate::parse::log_line::{Field, Value};
use crate::parse::source::limits::LIST_ITEMS;
use crate::parse::source::text;

pub struct Annotations<'a>(Vec<(Vec<u8>, Value<'a>)>);

impl<'a> Annotations<'a> {
    pub fn new(fields: impl Iterator<Item = Field<'a>>) -> Self {
        // Elasticsearch's shippers replace the dots in keys.
        let dotted = |key| Value::Quoted(key).bytes().replace("_", ".");
        let may_be_read = |field: &Field<'_>| {
            field.key.starts_with(b"apiserver") || field.key.starts_with(b"failed-open")
        };
        let mut all: Vec<_> =
            fields.filter(may_be_read).map(|field| (dotted(field.key), field.value)).collect();
        all.sort_by(|(a, _), (b, _)| a.cmp(b));
        Self(all)
    }

    pub fn failed_open(&self) -> Vec<String> {
        let webhooks = self.0.iter().filter(|(key, _)| key.starts_with(b"failed-open."));
        webhooks.take(LIST_ITEMS).map(|(_, webhook)| text::name(&webhook.bytes())).collect()
    }

    /// No two of the sums overlap.
    pub fn latencies(&self) -> Latencies {
        let of = |name| self.latency(name).unwrap_or_default().or_zero();
        Latencies {
            queue: of("apf-queue-wait"),
            auth: of("authentication") + of("impersonation") + of("authorization"),
            // Validating webhooks run side by side, and the server notes the slowest.
            webhooks: of("mutating-webhook") + of("validating-webhook"),
            etcd: of("etcd"),
            decode: of("decode-response-object"),
            // Serializing includes the writes. What is passed through is only written.
            response: of("transform-response-object")
                + of("serialize-response-object").max(of("response-write")),
        }
    }

    fn latency(&self, name: &str) -> Option<Duration> {
        let is_it =
            |key: &[u8]| key.strip_prefix(b"apiserver.latency.k8s.io/") == Some(name.as_bytes());
        self.0.iter().find(|(key, _)| is_it(key))?.1.duration()
    }
}
