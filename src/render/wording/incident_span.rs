//! An incident in words, as it is sent to Jaeger.

use super::Wording;
use crate::diagnose::{Backdrop, Call, Citation, Incident};
use crate::model::{Cause, IncidentLink, IncidentNote, IncidentSpan, LogKind, Reason, UsedLog};

/// A must-gather may have thousands, and the first of them are the control plane's.
const LISTED_LOGS: usize = 24;

/// Logs have their short names in it, so the same logs give the same span from any folder.
pub fn incident_span(incident: &Incident, backdrop: Backdrop<'_>) -> IncidentSpan {
    let words = Wording::new(backdrop);
    let (text, reason) = (words.incident(incident), incident.reason().map(Reason::as_str));
    let causes = Cause::ALL.into_iter().filter(|&it| incident.calls_by_cause[it as usize] > 0);
    let ids = incident.request_spans.iter();
    let effects = words.effects(incident).into_iter();
    let to_requests = incident.worst_calls.iter().map(|call| words.link_to(call));
    let to_etcd = incident
        .evidence
        .iter()
        .filter_map(|line| Some(IncidentLink { target: line.span?, title: line.text.to_string() }));
    IncidentSpan {
        id: IncidentSpan::id_of(incident.began, reason),
        piece: incident.piece,
        interval: incident.interval,
        reason: reason.map(String::from),
        subject: text.subject,
        confidence: incident.confidence().map(String::from),
        headline: text.headline,
        why: text.why,
        advice: text.next,
        cause: incident.cause.as_str().into(),
        request_causes: causes.map(|cause| cause.as_str().into()).collect(),
        request_ids: ids.map(|it| format!("{:08x}", it.trace() >> 96)).collect(),
        requests: incident.requests,
        failed: incident.failed,
        unfinished: incident.unfinished,
        logs: backdrop.logs.iter().take(LISTED_LOGS).map(|log| words.log(log)).collect(),
        evidence: incident.evidence.iter().map(|line| words.note_of(line)).collect(),
        effects: effects
            .map(|it| IncidentNote { time: it.time, text: it.words, log: None })
            .collect(),
        links: to_requests.chain(to_etcd).collect(),
        ..IncidentSpan::default()
    }
}

impl Wording<'_> {
    /// The pod `kube-apiserver-cp1` and its audit log are both `cp1` for short, so the kind is added.
    fn log(&self, log: &UsedLog) -> String {
        let (kind, short) = (log.kind.into_str(), self.short_name(&log.name));
        let is_plain = short.contains(kind) || log.kind == LogKind::Other;
        if is_plain { short.into() } else { format!("{short} ({kind})") }
    }

    fn note_of(&self, line: &Citation) -> IncidentNote {
        let log = line.writer.map(|writer| self.server(writer).into());
        IncidentNote { time: line.time, text: line.text.to_string(), log }
    }

    fn link_to(&self, call: &Call) -> IncidentLink {
        let outcome = if call.has_failed { "failed after" } else { "took" };
        let title = format!("{} {outcome} {}", self.name(call.name), call.duration().rough());
        IncidentLink { target: call.span, title }
    }
}
