//! Shows what a search finds, as text or as JSON.

use std::io::{self, Write};

use serde_json::json;

use crate::cli::write_json;
use crate::trace::{AuditEvent, Cause, IdPattern, Trace};
use crate::view::text::{BOLD, counted, milliseconds, rfc3339};
use crate::view::{Slowest, Tree, waterfall};

pub struct Screen<W> {
    out: W,
    is_json: bool,
    pub shown: u64,
    /// The ids that were asked for and have not been seen.
    pub missing: Vec<IdPattern>,
    /// A request was shown whose time another block may explain.
    pub may_lack_parts: bool,
}

impl<W: Write> Screen<W> {
    pub fn new(out: W, is_json: bool, ids: &[IdPattern]) -> Self {
        Self { out, is_json, shown: 0, missing: ids.to_vec(), may_lack_parts: false }
    }

    pub fn note_found(&mut self, id: Option<&str>) {
        self.missing.retain(|pattern| !id.is_some_and(|id| pattern.matches(id)));
    }

    pub fn list(&mut self, slowest: &Slowest) -> io::Result<()> {
        self.shown += slowest.iter().len() as u64;
        waterfall::draw_list(&mut self.out, slowest.iter())?;
        self.out.flush()
    }

    pub fn trace(&mut self, trace: &Trace, in_flight: Option<&Slowest>) -> io::Result<()> {
        self.may_lack_parts |= trace.cause() == Cause::Unknown && trace.may_have_parts();
        self.tree(&Tree::from(trace), in_flight)
    }

    pub fn tree(&mut self, tree: &Tree, in_flight: Option<&Slowest>) -> io::Result<()> {
        self.begin(tree.text("audit-id"))?;
        if self.is_json {
            let mut json = tree.to_json();
            if let Some(others) = in_flight {
                json["in_flight_count"] = others.offered.into();
                json["in_flight"] =
                    others.iter().map(|other| Tree::from(other).to_json()).collect();
            }
            write_json(&mut self.out, &json)?;
        } else {
            waterfall::draw(&mut self.out, tree)?;
            in_flight.into_iter().try_for_each(|others| self.in_flight(others))?;
        }
        self.out.flush()
    }

    pub fn event(&mut self, event: &AuditEvent, why: &str) -> io::Result<()> {
        self.begin(Some(&event.id))?;
        if self.is_json {
            let json = json!({
                "audit_id": event.id,
                "name": format!("{} {}", event.verb, event.path),
                "start": rfc3339(event.received),
                "duration_ms": milliseconds(event.completed - event.received),
                "user": event.user,
                "status": event.status,
                "no_trace": why,
                "spans": [],
            });
            write_json(&mut self.out, &json)?;
        } else {
            waterfall::draw_event(&mut self.out, event, why)?;
        }
        self.out.flush()
    }

    fn in_flight(&mut self, others: &Slowest) -> io::Result<()> {
        let (kept, all) = (others.iter().len(), counted(others.offered, "other slow trace"));
        let cut = if others.offered > kept as u64 {
            format!(", the slowest {kept} shown")
        } else {
            String::new()
        };
        writeln!(self.out, "\n{BOLD}In flight at the same time:{BOLD:#} {all}{cut}")?;
        waterfall::draw_list(&mut self.out, others.iter())
    }

    fn begin(&mut self, id: Option<&str>) -> io::Result<()> {
        self.note_found(id);
        self.shown += 1;
        if self.shown > 1 && !self.is_json { writeln!(self.out) } else { Ok(()) }
    }
}
