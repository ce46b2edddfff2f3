//! A JSON document may name its server once, ahead of a list of lines, as Loki and Firehose do:
//! `{"stream":{"pod":"api-1"},"values":[[…],[…]]}`.

use std::sync::Arc;

use super::limits::DEPTH;
use super::{Anchors, json, klog, naming};
use crate::model::Log;

/// For each list that earlier records left open, the log as its heading describes it.
#[derive(Default)]
pub struct Headings(Vec<Arc<Log>>);

impl Headings {
    pub fn log(&self) -> Option<&Arc<Log>> {
        self.0.last()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Takes in a record after which the document goes on.
    pub fn read(&mut self, record: &[u8], log: &Arc<Log>, anchors: &Anchors) {
        let mut open_lists = Vec::new();
        let (mut at, mut heading_start) = (0, 0);
        while let Some(&byte) = record.get(at) {
            at += 1;
            match byte {
                b'"' => at += json::string_length(&record[at..]) + 1,
                b'[' if self.0.len() + open_lists.len() == DEPTH => return self.clear(),
                b'[' => open_lists.push(at),
                b']' if open_lists.pop().is_none() => {
                    self.0.pop();
                    heading_start = at;
                }
                _ => {}
            }
        }
        for list_start in open_lists {
            let heading = before_logged_text(&record[heading_start..list_start], anchors);
            self.0.push(naming::under(self.log().unwrap_or(log), heading));
            heading_start = list_start;
        }
    }
}

/// What a client wrote must not name the server.
fn before_logged_text<'a>(heading: &'a [u8], anchors: &Anchors) -> &'a [u8] {
    let anchor = anchors.any(heading, 0).map(|hit| hit.start);
    let header = klog::headers(heading).next().map(|header| header.start);
    &heading[..anchor.into_iter().chain(header).min().unwrap_or(heading.len())]
}
