//! gRPC's line on a connection that it could not make. Some versions spread it over eight lines.

use bstr::ByteSlice;

use crate::model::EventKind;
use crate::model::time::Written;
use crate::parse::source::entry::Entry;
use crate::parse::source::finding::Finding;
use crate::parse::source::text::{self, between};

const OPENING: &str = "grpc: addrConn.createTransport failed to connect to {";

#[derive(Default)]
pub struct Dials {
    /// The first line of a message whose last has not come.
    unfinished: Option<Unfinished>,
}

struct Unfinished {
    time: Option<Written>,
}

impl Dials {
    pub fn read(&mut self, entry: &Entry<'_>) -> Option<Finding> {
        let message = &*entry.message;
        if message.starts_with(b"}. Err") {
            let Unfinished { time } = self.unfinished.take()?;
            return Some(failure(message)?.ending(time));
        }
        let (_, rest) = message.split_once_str(OPENING)?;
        if rest.is_empty() {
            self.unfinished = Some(Unfinished { time: entry.time });
            return None;
        }
        failure(rest)
    }
}

/// `rest` is what follows the opening, or its last line.
fn failure(rest: &[u8]) -> Option<Finding> {
    // A healthy server abandons attempts all the time, whenever it closes a client.
    if rest.contains_str("canceled") || rest.contains_str("use of closed network connection") {
        return None;
    }
    let address = address(rest);
    // What stands between the address and the error is long, and says nothing.
    let error = rest.find("}. Err").map_or(&[][..], |at| &rest[at..]);
    let words = [OPENING.as_bytes(), address.unwrap_or_default(), error].concat();
    Some(Finding::event(EventKind::DialFailed { address: address.map(text::name) }, &words))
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
