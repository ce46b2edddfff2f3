//! Metrics of incidents, and of lost leases.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use strum::VariantNames;

use super::trouble::{Counters, add, at_zero, plain};
use crate::model::Reason;
use crate::tail::incidents::{Bulletin, Standings};

const NO_REASON: &str = "unknown";
const LONGEST_LABEL: usize = 200;

type Labels = Vec<(&'static str, String)>;

pub struct IncidentMetrics {
    incidents: Counters<&'static str>,
    open: PassingGauges,
    recent: PassingGauges,
    leases_lost: Counter,
    leases_recently_lost: PassingGauges,
}

/// Their labels come from the logs, so a series is there only for as long as it says something.
struct PassingGauges {
    family: Family<Labels, Gauge>,
    shown: Mutex<BTreeSet<Labels>>,
}

impl IncidentMetrics {
    #[rustfmt::skip]
    pub fn new(it: &mut Registry) -> Self {
        let reasons = Reason::VARIANTS.iter().copied().chain([NO_REASON]);
        Self {
            incidents: add(it, "incidents", "Incidents, counted when their reason is final", at_zero("reason", reasons)),
            open: PassingGauges::new(it, "incidents_open", "Incidents that are going on"),
            recent: PassingGauges::new(it, "incidents_recent", "Incidents that are going on, or ended in the last five minutes"),
            leases_lost: plain(it, "leases_lost", "Times that a leader lost its lease"),
            leases_recently_lost: PassingGauges::new(it, "lease_recently_lost", "1 for a lease that was lost in the last five minutes"),
        }
    }

    pub fn count(&self, bulletin: &Bulletin) {
        match bulletin {
            Bulletin::Confirmed { reason } => {
                let reason = reason.as_deref().and_then(|it| it.parse().ok());
                let label = reason.map_or(NO_REASON, Reason::as_str);
                self.incidents.get_or_create(&[("reason", label)]).inc();
            }
            Bulletin::LeaseLost(_) => _ = self.leases_lost.inc(),
            Bulletin::Opened(_)
            | Bulletin::Ended(_)
            | Bulletin::Withdrawn(_)
            | Bulletin::Judged { .. } => {}
        }
    }

    pub fn set(&self, standings: &Standings) {
        let series = standings.incidents.iter().map(|((reason, subject), &counts)| {
            let reason = reason.as_deref().unwrap_or(NO_REASON);
            let subject = label(subject.as_deref().unwrap_or_default());
            (vec![("reason", reason.into()), ("subject", subject)], counts)
        });
        self.open.set(series.clone().map(|(labels, (open, _))| (labels, open)).collect());
        self.recent.set(series.map(|(labels, (_, recent))| (labels, recent)).collect());
        let leases = standings.lost_leases.iter().map(|lease| (vec![("lease", label(lease))], 1));
        self.leases_recently_lost.set(leases.collect());
    }
}

impl PassingGauges {
    fn new(registry: &mut Registry, name: &str, help: &str) -> Self {
        Self { family: plain(registry, name, help), shown: Mutex::default() }
    }

    /// A series that stays is never absent in between, since that would end its alert.
    fn set(&self, values: BTreeMap<Labels, i64>) {
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        for (labels, &value) in &values {
            self.family.get_or_create(labels).set(value);
        }
        for gone in shown.iter().filter(|labels| !values.contains_key(*labels)) {
            self.family.remove(gone);
        }
        *shown = values.into_keys().collect();
    }
}

/// A client chooses its own name, and a label ends up in alerts, pages and chat messages.
fn label(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " ()+,-./:_".contains(it);
    text.chars().take(LONGEST_LABEL).map(|it| if is_plain(it) { it } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_stays_text_and_its_series_goes_when_the_incident_is_no_longer_recent() {
        let mut registry = Registry::default();
        let metrics = IncidentMetrics::new(&mut registry);
        let gauges = |standings: Standings| {
            metrics.set(&standings);
            let mut text = String::new();
            prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
            Vec::from_iter(text.lines().filter(|it| it.contains("subject=")).map(String::from))
        };
        let labels = (Some("heavy-client".into()), Some("a\"} 1\n<b>".into()));
        assert_eq!(
            gauges(Standings { incidents: [(labels, (0, 1))].into(), ..Standings::default() }),
            [
                r#"incidents_open{reason="heavy-client",subject="a__ 1__b_"} 0"#,
                r#"incidents_recent{reason="heavy-client",subject="a__ 1__b_"} 1"#
            ]
        );
        assert!(gauges(Standings::default()).is_empty());
    }
}
