//! Shows what a search finds, as text or as JSON.

use std::io::{self, Write};

use super::absent;
use crate::cli::console::write_json;
use crate::diagnose::Slowest;
use crate::diagnose::witnesses::JointIncident;
use crate::model::{IdPattern, IncidentMention, Trace, Tree, UtcOffset};
use crate::read::search::{Incidents, Membership};
use crate::render::style::BOLD;
use crate::render::terminal::joint_incidents;
use crate::render::text::counted;
use crate::render::wording::Wording;
use crate::render::{list, tree_json, waterfall};

pub struct Screen<W> {
    out: W,
    is_json: bool,
    pub shown: u64,
    /// The ids that were asked for and have not been seen.
    pub missing: Vec<IdPattern>,
}

impl<W: Write> Screen<W> {
    pub fn new(out: W, is_json: bool, ids: &[IdPattern]) -> Self {
        Self { out, is_json, shown: 0, missing: ids.to_vec() }
    }

    pub fn note_found(&mut self, id: Option<&str>) {
        self.missing.retain(|pattern| !id.is_some_and(|id| pattern.matches(id)));
    }

    pub fn row(
        &mut self,
        found: &Trace,
        draw: fn(&mut W, &Trace) -> io::Result<()>,
    ) -> io::Result<()> {
        self.shown += 1;
        draw(&mut self.out, found)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub fn incidents(&mut self, incidents: &[JointIncident], clock: UtcOffset) -> io::Result<()> {
        self.shown += incidents.len() as u64;
        if self.is_json {
            for incident in incidents {
                write_json(&mut self.out, &joint_incidents::as_json(incident))?;
            }
        } else {
            joint_incidents::draw(&mut self.out, incidents, clock)?;
        }
        self.out.flush()
    }

    pub fn trace(
        &mut self,
        trace: &Trace,
        incidents: &Incidents,
        in_flight: Option<&Slowest>,
    ) -> io::Result<()> {
        if !trace.is_remarkable {
            return self.unremarkable(trace, absent::why_no_trace(trace));
        }
        let mut tree = Tree::from(trace);
        tree.heading.incident = mention(incidents, trace);
        self.tree(&tree, in_flight)
    }

    pub fn tree(&mut self, tree: &Tree, in_flight: Option<&Slowest>) -> io::Result<()> {
        self.begin(tree.heading.audit_id.as_deref())?;
        if self.is_json {
            let mut json = tree_json::of(tree);
            if let Some(others) = in_flight {
                json["in_flight_count"] = others.offered.into();
                json["in_flight"] =
                    others.iter().map(|other| tree_json::of(&Tree::from(other))).collect();
            }
            write_json(&mut self.out, &json)?;
        } else {
            waterfall::draw(&mut self.out, tree)?;
            in_flight.into_iter().try_for_each(|others| self.in_flight(others))?;
        }
        self.out.flush()
    }

    fn unremarkable(&mut self, request: &Trace, why: &str) -> io::Result<()> {
        let tree = Tree::from(request);
        self.begin(request.audit_id())?;
        if self.is_json {
            let mut json = tree_json::of(&tree);
            json["no_trace"] = why.into();
            json["trace_id"].take();
            json["spans"] = serde_json::json!([]);
            write_json(&mut self.out, &json)?;
        } else {
            waterfall::draw_unremarkable(&mut self.out, &tree, why)?;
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
        others.iter().try_for_each(|other| list::draw(&mut self.out, other))
    }

    fn begin(&mut self, id: Option<&str>) -> io::Result<()> {
        self.note_found(id);
        self.shown += 1;
        if self.shown > 1 && !self.is_json { writeln!(self.out) } else { Ok(()) }
    }
}

fn mention(incidents: &Incidents, trace: &Trace) -> Option<IncidentMention> {
    match incidents.of(trace) {
        Membership::None => None,
        Membership::In(incident) => {
            Some(Wording::new(incidents.report.backdrop()).mention(incident))
        }
        Membership::InLongSpell => Some(IncidentMention {
            summary: "trouble that lasted over a minute; klogspan report explains it".into(),
            ..IncidentMention::default()
        }),
    }
}
