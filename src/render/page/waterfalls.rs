//! The waterfalls that the page has room for, in the terminal's words.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Map, Value};

use super::packed::packed_json;
use crate::diagnose::{Call, Names};
use crate::model::{Cause, Duration, Instant, Interval, MILLISECOND, Row, Trace, Tree};
use crate::render::wording;

const MOST_WATERFALLS: usize = 10_000;
/// As JSON, while they are gathered.
const HELD_BYTES: usize = 48 << 20;
/// The page unpacks this much to show one.
const BATCH_BYTES: usize = 1 << 20;

/// What tells a call's trace from the others when it comes again.
#[derive(PartialEq, Eq, Hash)]
struct TraceIdentity<'a> {
    interval: Interval,
    location: (&'a str, u64),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RowPlace {
    rank: usize,
    row: usize,
}

pub struct Waterfalls<'a> {
    wanted: HashMap<TraceIdentity<'a>, RowPlace>,
    held: BTreeMap<RowPlace, String>,
    held_bytes: usize,
}

impl<'a> Waterfalls<'a> {
    /// Each row comes with its rank. The lowest ranks are kept.
    pub fn new(rows: &[(usize, &Call)], names: &'a Names) -> Self {
        let mut wanted = HashMap::default();
        for (row, &(rank, call)) in rows.iter().enumerate() {
            if rank < MOST_WATERFALLS {
                let location = (&names[call.file], call.line);
                wanted.insert(
                    TraceIdentity { interval: call.interval, location },
                    RowPlace { rank, row },
                );
            }
        }
        Self { wanted, held: BTreeMap::new(), held_bytes: 0 }
    }

    pub fn offer(&mut self, trace: &Trace) {
        let identity = TraceIdentity { interval: trace.interval(), location: trace.location() };
        let Some(&place) = self.wanted.get(&identity) else { return };
        let Ok(json) = serde_json::to_string(&Waterfall::from(Tree::from(trace))) else { return };
        self.held_bytes += json.len();
        self.held.insert(place, json);
        while self.held_bytes > HELD_BYTES
            && let Some((_, last)) = self.held.pop_last()
        {
            self.held_bytes -= last.len();
        }
    }

    /// An element for each batch, which names its rows. In all they take at most `room` bytes.
    pub fn elements(self, room: usize) -> io::Result<String> {
        let mut html = String::new();
        let mut held = self.held.into_iter().peekable();
        while held.peek().is_some() {
            let (mut batch, mut bytes, mut rows) = (Vec::new(), 0, Vec::new());
            while let Some((place, json)) = held.next_if(|_| bytes < BATCH_BYTES) {
                bytes += json.len();
                rows.push(place.row.to_string());
                batch.push(format!("\"{}\":{json}", place.row));
            }
            let (rows, data) = (rows.join(" "), packed_json(&format!("{{{}}}", batch.join(",")))?);
            let element =
                format!("<script type=\"text/plain\" data-rows=\"{rows}\">{data}</script>\n");
            if html.len() + element.len() > room {
                break;
            }
            html += &element;
        }
        Ok(html)
    }
}

#[derive(Serialize)]
struct Waterfall {
    facts: Vec<(&'static str, String)>,
    spans: Vec<PageSpan>,
}

#[derive(Serialize)]
struct PageSpan {
    name: String,
    depth: usize,
    offset: f64,
    length: f64,
    took: String,
    bounds: Option<[f64; 2]>,
    blame: Option<&'static str>,
    notes: Vec<String>,
    error: Option<String>,
    attributes: Map<String, Value>,
}

impl From<Tree> for Waterfall {
    fn from(tree: Tree) -> Self {
        let mut facts = wording::trace::facts(&tree);
        facts.extend(
            tree.location.iter().map(|(file, line)| ("logged at", format!("{file}:{line}"))),
        );
        let (start, wait) = (tree.interval().start, wording::trace::wait_row(&tree));
        let mut rows = tree.rows;
        rows.splice(1..1, wait);
        Self { facts, spans: rows.into_iter().map(|row| PageSpan::new(row, start)).collect() }
    }
}

impl PageSpan {
    fn new(row: Row, origin: Instant) -> Self {
        // These only place bars, and more digits would take room.
        let millis = |time: Duration| time.floor(MILLISECOND / 10).as_millis();
        let length = row.interval.length().or_zero();
        Self {
            name: wording::trace::label(&row),
            depth: row.depth,
            offset: millis(row.interval.start - origin),
            length: millis(length),
            took: wording::trace::length(&row),
            bounds: row.length_bounds.map(|bounds| bounds.map(millis)),
            blame: row.blame.map(Cause::as_str),
            notes: wording::trace::notes(&row).collect(),
            error: row.error,
            attributes: row.attributes,
        }
    }
}
