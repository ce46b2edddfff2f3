//! The apiserver's start and end. The other programs of a control plane write much the same.

use std::ops::RangeInclusive;

use bstr::ByteSlice;

use crate::model::EventKind;
use crate::parse::log_line::{LogLine, Value, quoted};
use crate::parse::source::{EarlierLines, LineKind, Statement, text};

/// Where the kubelet, the scheduler and the controller managers listen.
const OTHERS_PORTS: RangeInclusive<u64> = 10250..=10259;
/// The apiserver's `server.go` states its version above this line, and the kubelet's and
/// kube-proxy's below it.
const LAST_VERSION_LINE: i64 = 300;

pub const LINES: &[LineKind] = &[
    LineKind::holding(&["FLAG: --"], flag),
    LineKind::starting(&["Version: "], started),
    // From 1.38.
    LineKind::starting(&["Build information"], |line, _| {
        started(line, &line.get("version")?.bytes())
    }),
    LineKind::starting(&["Serving securely on "], |line, address| {
        is_own_address(address).then(|| Statement::event(EventKind::Serving, &line.words()))
    }),
    LineKind::starting(&["Stopped listening on "], |line, address| {
        is_own_address(address).then(|| Statement::event(EventKind::Stopping, &line.words()))
    }),
    LineKind::starting(&["Shutting down kubernetes service endpoint reconciler"], |line, _| {
        Some(Statement::event(EventKind::Stopping, &line.words()))
    }),
];

fn flag(line: &LogLine<'_>, earlier: &mut EarlierLines) -> Option<Statement> {
    let (name, value) = line.message.strip_prefix(b"FLAG: --")?.split_once_str("=")?;
    match name {
        b"etcd-servers" => {
            earlier.is_listing_flags = true;
            return None;
        }
        b"v" if earlier.is_listing_flags => {}
        b"vmodule" if earlier.is_listing_flags => earlier.is_listing_flags = false,
        _ => return None,
    }
    let value = text::name(&Value::Quoted(quoted(value)?.0).bytes());
    Some(Statement::event(EventKind::Flag { name: text::name(name), value }, &line.words()))
}

fn started(line: &LogLine<'_>, version: &[u8]) -> Option<Statement> {
    let is_the_apiservers =
        line.file() == b"server.go" && line.line_in_file()? <= LAST_VERSION_LINE;
    let kind = EventKind::Started { version: Some(text::name(version)) };
    (is_the_apiservers && version.starts_with(b"v1."))
        .then(|| Statement::event(kind, &line.with_fields(&["version"])))
}

fn is_own_address(address: &[u8]) -> bool {
    let port = address.rsplit_once_str(":").and_then(|(_, port)| text::unsigned(port));
    port.is_some_and(|port| !OTHERS_PORTS.contains(&port))
}
