//! Jaeger's query API, and links into its UI.

mod answer;
mod incidents;
mod trees;
mod values;

use std::collections::BTreeSet;
use std::time::Duration as Timeout;

use anyhow::{Context, Result, ensure};
use opentelemetry_proto::tonic::trace::v1::ResourceSpans;
use reqwest::Client;
use url::Url;

use crate::diagnose::witnesses::Testimony;
use crate::model::{
    DAY, Duration, INCIDENT_SERVICE, IdPattern, Instant, Interval, MICROSECOND, SECOND, Tree,
};
use crate::otlp::send::{http_client, redacted};

/// The traces of each stretch of time that are looked through for an id that is not a whole UUID.
pub const SEARCH_DEPTH: usize = 5000;
/// 2014-01-01, before Kubernetes. A search with no start goes back to here.
pub const EARLIEST: Instant = Instant::from_unix_nanos(1_388_534_400 * SECOND.nanos());

/// Jaeger names each Elasticsearch index of a search in the request line, which may be 4 KiB. The
/// first stretch is short enough for hourly indices, and the others for daily ones.
const FIRST_STRETCH: Duration = Duration::from_nanos(4 * DAY.nanos());
const LATER_STRETCH: Duration = Duration::from_nanos(90 * DAY.nanos());
/// Jaeger searches by the start of a span, and no piece of an incident lasts longer.
const LONGEST_PIECE: Duration = Duration::seconds(20 * 60);
const ANSWER_BYTES: usize = 256 << 20;

/// The address of a UI, which also serves the API.
pub struct Jaeger(Url);

impl Jaeger {
    pub fn new(address: &str) -> Result<Self> {
        let address =
            if address.contains("://") { address.into() } else { format!("http://{address}") };
        let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).context("--jaeger must look like http://localhost:16686")
    }

    /// Jaeger's own form starts at the last hour, where a replayed trace is not.
    pub fn search_link(&self, service: &str, range: Interval) -> String {
        let microseconds = |at: Instant| (at.unix_nanos() / MICROSECOND.nanos()).to_string();
        let range = range.padded(SECOND);
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("service", service)
            .append_pair("lookback", "custom")
            .append_pair("limit", "1500")
            .append_pair("start", &microseconds(range.start))
            .append_pair("end", &microseconds(range.end))
            .finish();
        format!("{}/search?{query}", redacted(&self.0))
    }

    /// A whole UUID is the trace's id. Any other id takes a search, and so does a shifted trace.
    /// That goes back through `range`, and ends with the first stretch that has a match.
    pub async fn find(&self, id: &IdPattern, service: &str, range: Interval) -> Result<Vec<Tree>> {
        let client = self.client()?;
        if let Some(trace_id) = id.trace_id() {
            let found = self.matches(id, self.get(&client, &format!("/{trace_id}"), &[]).await?);
            if !found.is_empty() {
                return Ok(found);
            }
        }
        for stretch in stretches(range) {
            let found = self.matches(id, self.search(&client, id, service, stretch).await?);
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// From 2.19 Jaeger answers with the traces that have the very tag. Earlier ones ignore the tag,
    /// and answer with any. Only if there are none may a search without it find more, for a prefix.
    async fn search(
        &self,
        client: &Client,
        id: &IdPattern,
        service: &str,
        stretch: Interval,
    ) -> Result<Vec<ResourceSpans>> {
        let tag = ("query.attributes", serde_json::json!({ "audit-id": id.given }).to_string());
        let (tagged, _) = self.deepest(client, service, stretch, Some(tag)).await?;
        if tagged.is_empty() {
            Ok(self.deepest(client, service, stretch, None).await?.0)
        } else {
            Ok(tagged)
        }
    }

    /// The pieces of the incidents in `range`, with those of up to four days before. If `wants_all` is false, it goes back only as
    /// far as the first stretch that has any. Also returns whether the store had more than it would give.
    pub async fn incidents(
        &self,
        range: Interval,
        wants_all: bool,
    ) -> Result<(Vec<Testimony>, bool)> {
        let (client, mut found, mut is_cut) = (self.client()?, Vec::new(), false);
        for stretch in stretches(Interval::new(range.start - LONGEST_PIECE, range.end)) {
            let (spans, depth) = self.deepest(&client, INCIDENT_SERVICE, stretch, None).await?;
            let pieces = incidents::pieces(spans, |id| self.trace_link(id));
            is_cut |= pieces.len() >= depth;
            found.extend(pieces);
            if !wants_all && !found.is_empty() {
                break;
            }
        }
        let ids = |are_first: bool| {
            let pieces = found.iter().filter(|it| (it.incident.piece == 1) == are_first);
            BTreeSet::from_iter(pieces.map(|it| it.incident.id.clone()))
        };
        let begun_earlier = &ids(false) - &ids(true);
        if let Some(earliest) = found
            .iter()
            .map(|it| it.incident.interval.start)
            .min()
            .filter(|_| !begun_earlier.is_empty())
        {
            let before = Interval::ending(earliest, FIRST_STRETCH);
            let (spans, _) = self.deepest(&client, INCIDENT_SERVICE, before, None).await?;
            let pieces = incidents::pieces(spans, |id| self.trace_link(id)).into_iter();
            found.extend(pieces.filter(|it| begun_earlier.contains(&it.incident.id)));
        }
        Ok((found, is_cut))
    }

    /// As many traces as the store will search for, and how many that is.
    async fn deepest(
        &self,
        client: &Client,
        service: &str,
        stretch: Interval,
        tag: Option<(&'static str, String)>,
    ) -> Result<(Vec<ResourceSpans>, usize)> {
        let mut depth = SEARCH_DEPTH;
        loop {
            let query =
                Vec::from_iter(parameters(service, stretch, depth).into_iter().chain(tag.clone()));
            match self.get(client, "", &query).await {
                // The memory store refuses a depth above its size, and does not say what that is.
                Err(error) if depth > 1 && format!("{error:#}").contains("search depth") => {
                    depth = depth * 4 / 5;
                }
                answer => return Ok((answer?, depth)),
            }
        }
    }

    fn client(&self) -> Result<Client> {
        Ok(http_client(&self.0).timeout(Timeout::from_mins(1)).build()?)
    }

    fn trace_link(&self, id: &str) -> String {
        format!("{}/trace/{id}", redacted(&self.0))
    }

    async fn get(
        &self,
        client: &Client,
        path: &str,
        query: &[(&str, String)],
    ) -> Result<Vec<ResourceSpans>> {
        let name = redacted(&self.0);
        let mut url = self.0.clone();
        url.set_path(&format!("{}/api/v3/traces{path}", self.0.path().trim_end_matches('/')));
        url.query_pairs_mut().extend_pairs(query);
        let cannot_reach = |error: reqwest::Error| {
            anyhow::Error::new(error.without_url())
                .context(format!("cannot reach Jaeger at {name}; give the address of its UI"))
        };
        let mut response = client.get(url).send().await.map_err(cannot_reach)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(cannot_reach)? {
            body.extend_from_slice(&chunk);
            ensure!(
                body.len() <= ANSWER_BYTES,
                "Jaeger's answer is over 256 MiB; narrow it with --since and --until"
            );
        }
        answer::understand(response.status(), &body)
            .with_context(|| format!("cannot search {name}"))
    }

    /// The requests with that id among `spans`, oldest first.
    fn matches(&self, id: &IdPattern, spans: Vec<ResourceSpans>) -> Vec<Tree> {
        let mut trees = trees::grow(spans);
        trees.retain(|tree| {
            tree.heading.audit_id.as_deref().is_some_and(|logged| id.matches(logged))
        });
        trees.sort_by_key(|tree| tree.interval().start);
        for tree in &mut trees {
            tree.link = Some(self.trace_link(&tree.trace_id));
        }
        trees
    }
}

/// Each has several names, since Jaeger has renamed them. It ignores those that it does not know.
fn parameters(service: &str, stretch: Interval, depth: usize) -> Vec<(&'static str, String)> {
    // A start must be before its end.
    let end = stretch.end.max(stretch.start + MICROSECOND);
    let values: [(&[&str], String); 4] = [
        (&["query.serviceName", "query.service_name"], service.into()),
        (&["query.startTimeMin", "query.start_time_min"], stretch.start.to_string()),
        (&["query.startTimeMax", "query.start_time_max"], end.to_string()),
        (&["query.searchDepth", "query.search_depth", "query.num_traces"], depth.to_string()),
    ];
    let under_each_name = |(names, value): (&[&'static str], String)| {
        names.iter().map(|&name| (name, value.clone())).collect::<Vec<_>>()
    };
    values.into_iter().flat_map(under_each_name).collect()
}

/// `range` in pieces that any store can search, newest first.
fn stretches(range: Interval) -> Vec<Interval> {
    let mut stretches = Vec::new();
    let mut end = range.end;
    loop {
        let length = if stretches.is_empty() { FIRST_STRETCH } else { LATER_STRETCH };
        let start = (end - length).max(range.start).min(end);
        stretches.push(Interval::new(start, end));
        if start <= range.start {
            return stretches;
        }
        end = start;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_cover_the_range_and_are_short() {
        let day = |number: i64| EARLIEST + DAY * number;
        let days = |(start, end)| Interval::new(day(start), day(end));
        for (range, expected) in [
            ((5, 5), &[(5, 5)][..]),
            ((0, 3), &[(0, 3)]),
            ((0, 4), &[(0, 4)]),
            ((0, 200), &[(196, 200), (106, 196), (16, 106), (0, 16)]),
        ] {
            assert_eq!(stretches(days(range)), Vec::from_iter(expected.iter().copied().map(days)));
        }
    }
}
