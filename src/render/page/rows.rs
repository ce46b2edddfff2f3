//! A row for each request, written as columns: like values side by side compress well.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;
use strum::VariantArray;

use super::packed::{micros, unix_millis};
use crate::diagnose::{Call, Report};
use crate::model::Cause;
use crate::render::table::Facet;
use crate::render::wording::{self, ReportWording};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Columns<'a> {
    start_steps: Vec<i64>,
    micros: Vec<i64>,
    audit_ids: Vec<&'a str>,
    incidents: Vec<u32>,
    failed: Vec<u8>,
    background: Vec<u8>,
    titles: NameColumn<'a>,
    names: BTreeMap<Facet, NameColumn<'a>>,
    /// The words for those names that are not shown as they are.
    labels: BTreeMap<Facet, BTreeMap<String, String>>,
    other_causes: Shares<'a>,
    webhooks: Shares<'a>,
}

/// Each name once, and for each entry the index of its name.
#[derive(Default, Serialize)]
struct NameColumn<'a> {
    #[serde(serialize_with = "in_order")]
    names: IndexSet<Cow<'a, str>, RandomState>,
    codes: Vec<usize>,
}

/// Any number of named lengths for each row.
#[derive(Default, Serialize)]
struct Shares<'a> {
    counts: Vec<usize>,
    #[serde(flatten)]
    names: NameColumn<'a>,
    micros: Vec<i64>,
}

impl<'a> Columns<'a> {
    pub fn new(report: &'a Report, words: &ReportWording<'a>, rows: &[&'a Call]) -> Self {
        let mut columns = Self { labels: labels(report, words), ..Self::default() };
        let mut last_start = 0;
        for call in rows {
            let start = unix_millis(call.interval.start);
            columns.start_steps.push(start - last_start);
            last_start = start;
            columns.push(report, call);
        }
        for &facet in Facet::VARIANTS {
            let names = columns.names.entry(facet).or_default();
            for call in rows {
                names.push(name_of(facet, report, words, call).unwrap_or_default());
            }
        }
        columns
    }

    fn push(&mut self, report: &'a Report, call: &'a Call) {
        self.micros.push(micros(call.duration()));
        self.audit_ids.push(call.audit_id.as_deref().unwrap_or_default());
        self.incidents.push(call.incident.map_or(0, |index| index + 1));
        self.failed.push(call.has_failed.into());
        self.background.push((!call.is_request()).into());
        self.titles.push(report.names[call.name].into());

        let split = call.split;
        let others =
            Cause::ALL.into_iter().filter(|&it| it != call.cause && split[it].is_positive());
        self.other_causes.push(others.map(|cause| (cause.as_str(), micros(split[cause]))));
        self.webhooks.push(call.webhooks.iter().map(|used| {
            (&report.names[used.name], micros(used.duration.unwrap_or_default().or_zero()))
        }));
    }
}

fn name_of<'a>(
    facet: Facet,
    report: &'a Report,
    words: &ReportWording<'a>,
    call: &Call,
) -> Option<Cow<'a, str>> {
    let text = |name| report.names.get(name);
    Some(match facet {
        Facet::Cause => call.cause.as_str().into(),
        Facet::Status => call.status?.to_string().into(),
        Facet::Server => words.server(call.server?).into(),
        Facet::Client => text(call.client)?.into(),
        Facet::User => text(call.user)?.into(),
        Facet::Resource => text(call.resource)?.into(),
        Facet::Namespace => text(call.namespace)?.into(),
        Facet::Lease if text(call.resource)? == "leases" => {
            format!("{}/{}", text(call.namespace)?, text(call.object)?).into()
        }
        Facet::Lease => return None,
    })
}

fn labels(report: &Report, words: &ReportWording<'_>) -> BTreeMap<Facet, BTreeMap<String, String>> {
    let causes = Cause::ALL.map(|cause| (cause.to_string(), words.cause(cause).into()));
    let statuses =
        report.figures.statuses.keys().map(|&it| (it.to_string(), wording::trace::status(it)));
    [(Facet::Cause, causes.into()), (Facet::Status, statuses.collect())].into()
}

impl<'a> NameColumn<'a> {
    fn push(&mut self, name: Cow<'a, str>) {
        self.codes.push(self.names.insert_full(name).0);
    }
}

impl<'a> Shares<'a> {
    fn push(&mut self, shares: impl Iterator<Item = (&'a str, i64)>) {
        let before = self.micros.len();
        for (name, micros) in shares {
            self.names.push(name.into());
            self.micros.push(micros);
        }
        self.counts.push(self.micros.len() - before);
    }
}

fn in_order<S: serde::Serializer>(
    names: &IndexSet<Cow<'_, str>, RandomState>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(names)
}
