//! The incident that a trace was in.

use crate::Summary;
use crate::diagnose::{Collector, Incident, Report};
use crate::model::{Interval, LogKind, MILLISECOND, Trace};

pub struct Incidents {
    pub report: Report,
}

pub enum Membership<'a> {
    None,
    In(&'a Incident),
    /// In trouble that lasted over a minute. With no log but the apiservers', a search says no
    /// more of that, so that it need not read to the trouble's ends.
    InLongSpell,
}

impl Incidents {
    pub fn new(collector: Collector, summary: &Summary) -> Self {
        Self { report: collector.finish(summary.setting()) }
    }

    pub fn of(&self, trace: &Trace) -> Membership<'_> {
        let (report, interval) = (&self.report, trace.interval());
        let (file, line) = trace.location();
        let first = report.calls.partition_point(|call| call.interval.end < interval.end);
        let mut ending_with_it =
            report.calls[first..].iter().take_while(|it| it.interval.end == interval.end);
        let call =
            ending_with_it.find(|call| call.line == line && report.names[call.file] == *file);
        match call.map(|call| call.incident) {
            Some(_) if self.is_in_long_spell(interval) && self.has_only_apiservers() => {
                Membership::InLongSpell
            }
            Some(Some(index)) => Membership::In(&report.incidents[index as usize]),
            _ => Membership::None,
        }
    }

    fn is_in_long_spell(&self, interval: Interval) -> bool {
        self.report.long_spells.shared_with(interval.padded(MILLISECOND)).is_positive()
    }

    fn has_only_apiservers(&self) -> bool {
        self.report
            .sources
            .iter()
            .all(|log| matches!(log.kind, LogKind::Apiserver | LogKind::Other))
    }
}
