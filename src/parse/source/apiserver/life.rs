//! The apiserver's start and end. The other programs of a control plane write much the same.

use std::ops::RangeInclusive;

use bstr::ByteSlice;

use crate::model::EventKind;
use crate::parse::source::entry::{Entry, Value, quoted};
use crate::parse::source::text;

/// Where the kubelet, the scheduler and the controller managers listen.
const OTHERS_PORTS: RangeInclusive<u64> = 10250..=10259;
/// The apiserver's `server.go` states its version above this line, and the kubelet's and
/// kube-proxy's below it.
const LAST_VERSION_LINE: i64 = 300;

#[derive(Default)]
pub struct Life {
    /// Flags are listed by name, and only an apiserver has `etcd-servers` before its `v`.
    is_listing_flags: bool,
}

impl Life {
    pub fn read(&mut self, entry: &Entry<'_>) -> Option<EventKind> {
        let message = &*entry.message;
        if let Some(flag) = message.strip_prefix(b"FLAG: --") {
            self.flag(flag)
        } else if let Some(version) = message.strip_prefix(b"Version: ") {
            started(entry, version)
        } else if message == b"Build information" {
            // From 1.38.
            started(entry, &entry.get("version")?.bytes())
        } else if let Some(address) = message.strip_prefix(b"Serving securely on ") {
            is_own_address(address).then_some(EventKind::Serving)
        } else if let Some(address) = message.strip_prefix(b"Stopped listening on ") {
            is_own_address(address).then_some(EventKind::Stopping)
        } else {
            (message == b"Shutting down kubernetes service endpoint reconciler")
                .then_some(EventKind::Stopping)
        }
    }

    fn flag(&mut self, flag: &[u8]) -> Option<EventKind> {
        let (name, value) = flag.split_once_str("=")?;
        match name {
            b"etcd-servers" => {
                self.is_listing_flags = true;
                return None;
            }
            b"v" if self.is_listing_flags => {}
            b"vmodule" if self.is_listing_flags => self.is_listing_flags = false,
            _ => return None,
        }
        let value = text::name(&Value::Quoted(quoted(value)?.0).bytes());
        Some(EventKind::Flag { name: text::name(name), value })
    }
}

fn started(entry: &Entry<'_>, version: &[u8]) -> Option<EventKind> {
    let is_the_apiservers =
        entry.file() == b"server.go" && entry.line_in_file()? <= LAST_VERSION_LINE;
    (is_the_apiservers && version.starts_with(b"v1."))
        .then(|| EventKind::Started { version: Some(text::name(version)) })
}

fn is_own_address(address: &[u8]) -> bool {
    let port = address.rsplit_once_str(":").and_then(|(_, port)| text::unsigned(port));
    port.is_some_and(|port| !OTHERS_PORTS.contains(&port))
}
