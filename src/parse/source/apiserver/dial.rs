//! gRPC's line on a connection that it could not make. Some versions spread it over eight lines.

use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::model::{EventKind, Reason, is_a_datastores};
use crate::parse::envelope::Needle;
use crate::parse::log_line::{LogLine, Logger};
use crate::parse::source::text::{self, between, is_about_a_certificate};
use crate::parse::source::{EarlierLines, LineKind, Statement};

const OPENING: &str = "grpc: addrConn.createTransport failed to connect to {";

pub const LINES: &[LineKind] = &[
    LineKind::holding(&["createTransport failed to connect"], first_line).stating(&[
        (Reason::EtcdUnreachable, r#"W0102 09:37:05.071220 21 logging.go:55] [core] [Channel #339 SubChannel #340]grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:20010", ServerName: "127.0.0.1:20010", }. Err: connection error: desc = "transport: Error while dialing: dial tcp 127.0.0.1:20010: connect: connection refused""#),
        (Reason::EtcdTls, r#"W0102 09:49:07.071220 21 logging.go:55] [core] [Channel #2 SubChannel #5]grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:20010", ServerName: "127.0.0.1:20010", }. Err: connection error: desc = "transport: authentication handshake failed: tls: failed to verify certificate: x509: certificate signed by unknown authority""#),
    ]),
    LineKind::holding(&["}. Err: connection error"], |line, earlier| {
        let began = earlier.unfinished_dial.take_if(|_| line.message.starts_with(b"}. Err"))?;
        Some(failure(&line.message)?.ending(began))
    }),
];

fn first_line(line: &LogLine<'_>, earlier: &mut EarlierLines) -> Option<Statement> {
    // etcd has this line too, in its own logger.
    if line.logger != Logger::Klog {
        return None;
    }
    static NEEDLE: LazyLock<Needle> = LazyLock::new(|| Needle::new(OPENING));
    let rest = NEEDLE.after(&line.message)?;
    if rest.is_empty() {
        earlier.unfinished_dial = Some(line.time);
        return None;
    }
    failure(rest)
}

/// `rest` is what follows the opening, or its last line.
fn failure(rest: &[u8]) -> Option<Statement> {
    // A healthy server abandons attempts all the time, whenever it closes a client.
    if rest.contains_str("canceled") || rest.contains_str("use of closed network connection") {
        return None;
    }
    let address = address(rest);
    // What stands between the address and the error is long, and says nothing.
    let error = rest.find("}. Err").map_or(&[][..], |at| &rest[at..]);
    let words = [OPENING.as_bytes(), address.unwrap_or_default(), error].concat();
    if is_about_a_certificate(error) && is_a_datastores(&text::lossy(address.unwrap_or_default())) {
        return Some(Statement::fault(Reason::EtcdTls, address, &words));
    }
    Some(Statement::event(EventKind::DialFailed { address: address.map(text::name) }, &words))
}

fn address(rest: &[u8]) -> Option<&[u8]> {
    let named = between(rest, "Addr: \"", "\"").or_else(|| between(rest, "\"Addr\": \"", "\""));
    // `{https://10.0.0.1:2379  <nil> 0 <nil>}`
    let first_word =
        || rest.fields_with(char::is_whitespace).next().filter(|word| !word.starts_with(b"}"));
    let dialled = || between(rest, "dial tcp ", ": ").or_else(|| between(rest, "dial unix ", ": "));
    let address = named.or_else(first_word).or_else(dialled)?;
    Some(address.split_once_str("://").map_or(address, |(_, address)| address))
}
