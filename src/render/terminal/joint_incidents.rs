//! The incidents that Jaeger has, as `search --jaeger` lists them. `docs/jaeger.md` describes the JSON.

use std::io::{self, Write};

use anstyle::Style;
use serde_json::{Value, json};

use super::incidents::labelled;
use crate::diagnose::witnesses::{JointIncident, Testimony};
use crate::model::{IncidentMention, IncidentNote, IncidentSpan, UtcOffset};
use crate::render::style::{BOLD, DIM, width};
use crate::render::text::{clip, counted, number, safe};
use crate::render::wording::root_cause;

const IN_FULL: usize = 10;
const CITED: usize = 2;
const EFFECTS: usize = 6;

/// The latest come last, where a terminal leaves them in view.
pub fn draw(out: &mut impl Write, incidents: &[JointIncident], clock: UtcOffset) -> io::Result<()> {
    let (earlier, latest) = incidents.split_at(incidents.len().saturating_sub(IN_FULL));
    for incident in earlier {
        writeln!(out, "{}", clip(&heading(incident, clock), width()))?;
    }
    for (index, incident) in latest.iter().enumerate() {
        if index + earlier.len() > 0 {
            writeln!(out)?;
        }
        writeln!(out, "{BOLD}{}{BOLD:#}", safe(&heading(incident, clock)))?;
        draw_in_full(out, incident)?;
    }
    Ok(())
}

fn heading(incident: &JointIncident, clock: UtcOffset) -> String {
    let (best, time) = (incident.best(), incident.interval);
    let cluster = best.cluster.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    let start = time.start.at(clock).format("%F %T");
    format!("{start} {clock}, for {}{cluster}: {}", time.length().rough(), label(&best.incident))
}

fn label(incident: &IncidentSpan) -> String {
    let Some(name) = &incident.reason else { return "no known root cause".into() };
    let (subject, is_inferred) =
        (incident.subject.as_deref(), incident.confidence.as_deref() == Some("likely"));
    // A later release may have sent a reason that this one does not know.
    name.parse().map_or(name.clone(), |reason| root_cause(reason, subject, is_inferred))
}

fn draw_in_full(out: &mut impl Write, joint: &JointIncident) -> io::Result<()> {
    let best = joint.best();
    let scope = if best.incident.piece > 1 { " (in its first minutes)" } else { "" };
    labelled(out, "Root cause", &format!("{}{scope}", best.incident.why), Style::new())?;
    for IncidentNote { log, text, .. } in best.incident.evidence.iter().take(CITED) {
        let log = log.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        labelled(out, "", &format!("{log}{text}"), DIM)?;
    }
    let seen = joint.testimonies.iter().map(|it| {
        let is_another =
            label(&it.incident) != label(&best.incident) && it.incident.reason.is_some();
        let verdict = if is_another {
            format!(" (from its logs alone: {})", label(&it.incident))
        } else {
            String::new()
        };
        format!("From {}: {}{verdict}", witness(it), what(&it.incident))
    });
    let effects = effects(joint).into_iter().take(EFFECTS).map(String::from).collect();
    for (label, lines) in [("Seen", Vec::from_iter(seen)), ("Impact", effects)] {
        for (index, line) in lines.iter().enumerate() {
            labelled(out, if index == 0 { label } else { "" }, line, Style::new())?;
        }
    }
    labelled(out, "Next step", &best.incident.advice, Style::new())?;
    // It is not wrapped, so that a terminal can open it.
    writeln!(out, "  {DIM}Link        {DIM:#}{}", safe(&best.url))
}

/// The headline is that of one piece.
fn what(incident: &IncidentSpan) -> String {
    if incident.piece == 1 || incident.requests == 0 {
        return incident.headline.clone();
    }
    let requests = counted(incident.requests, "slow or failed request");
    format!("{requests}, of which {} failed", number(incident.failed))
}

fn witness(testimony: &Testimony) -> String {
    testimony.node.clone().unwrap_or_else(|| testimony.incident.logs.join(", "))
}

/// In the order of time. What sums up one node's part has the time of its end, and is given only for the first.
fn effects(joint: &JointIncident) -> Vec<&str> {
    let others = joint.testimonies[1..].iter().flat_map(|Testimony { incident, .. }| {
        incident.effects.iter().filter(|note| note.time != incident.interval.end)
    });
    let mut notes = Vec::from_iter(joint.best().incident.effects.iter().chain(others));
    notes.sort_by_key(|note| note.time);
    let mut seen = std::collections::HashSet::new();
    notes.into_iter().map(|note| &*note.text).filter(|text| seen.insert(*text)).collect()
}

/// For a request that was in it.
pub fn mention(joint: &JointIncident, clock: UtcOffset) -> IncidentMention {
    let (best, time) = (&joint.best().incident, joint.interval);
    let what = if joint.testimonies.len() == 1 {
        what(best)
    } else {
        format!("{} nodes saw it", joint.testimonies.len())
    };
    IncidentMention::new(
        time,
        clock,
        &what,
        best.reason.clone().map(|it| (it, &*best.why)),
        best.subject.clone(),
    )
}

pub fn as_json(joint: &JointIncident) -> Value {
    let Testimony { incident: best, cluster, url, .. } = joint.best();
    let evidence = |it: &IncidentNote| json!({ "time": it.time.to_string(), "log": it.log, "message": it.text });
    let seen = |Testimony { incident, node, url, .. }: &Testimony| {
        json!({
            "node": node,
            "logs": incident.logs,
            "start": incident.interval.start.to_string(),
            "end": incident.interval.end.to_string(),
            "reason": incident.reason,
            "subject": incident.subject,
            "why": incident.why,
            "requests": incident.requests,
            "failed": incident.failed,
            "link": url,
        })
    };
    json!({
        "start": joint.interval.start.to_string(),
        "end": joint.interval.end.to_string(),
        "cluster": cluster,
        "reason": best.reason,
        "subject": best.subject,
        "confidence": best.confidence,
        "why": best.why,
        "advice": best.advice,
        "evidence": Vec::from_iter(best.evidence.iter().map(evidence)),
        "effects": effects(joint),
        "seen_from": Vec::from_iter(joint.testimonies.iter().map(seen)),
        "link": url,
    })
}
