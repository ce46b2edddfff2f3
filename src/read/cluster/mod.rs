//! Fetches a control plane's logs through its API, into a folder that is then read like any other.
//!
//! `pods` finds the programs. For each of their logs, `harvest` asks `pod_log` for the newest lines and
//! `node_log` for the rest. What is still `missing` is saved with the logs, and becomes a blind spot.

mod api;
mod failure;
mod folder;
mod harvest;
mod job;
mod kubeconfig;
mod missing;
mod node_file;
mod node_log;
mod pod_log;
mod pods;
mod provider;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use futures_util::{StreamExt, stream};

pub use failure::FetchError;
pub use folder::FetchFolder;
pub use kubeconfig::ContextNames;
pub use provider::Provider;

use crate::inventory::{FetchGap, FetchRecord, Obstacle};
use crate::model::{Duration, Instant, Interval, LogKind};
use api::ClusterApi;
use harvest::{Harvest, Harvested};
use job::FetchJob;
use node_log::NodeLogs;
use pods::FoundPods;

/// A root cause may come before the range, and a healthy member of etcd logs only every five minutes.
const MARGIN: Duration = Duration::seconds(360);
/// That is every log of three nodes.
const MOST_LOGS_AT_ONCE: usize = 15;

/// For a progress bar.
#[derive(Debug, Default)]
pub struct FetchProgress {
    pub logs: AtomicU64,
    pub done: AtomicU64,
    pub bytes: AtomicU64,
}

/// Why a cluster gave no log at all.
#[derive(Debug)]
pub enum DeadEnd {
    Failed(FetchError),
    /// The control plane is not in pods, and the provider is known.
    Hosted,
    NoPods,
    /// It is what stood in the way of the first log.
    Blocked(Obstacle),
}

impl<E: Into<FetchError>> From<E> for DeadEnd {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub struct Cluster<'a> {
    api: ClusterApi<'a>,
    progress: &'a FetchProgress,
    pub names: ContextNames,
    /// As far as it is known yet.
    pub provider: Option<Provider>,
}

impl<'a> Cluster<'a> {
    pub async fn of(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
        progress: &'a FetchProgress,
    ) -> Result<Self, FetchError> {
        let (client, names) = kubeconfig::connect(kubeconfig, context).await?;
        let (api, provider) = (ClusterApi::new(client, &progress.bytes), Provider::of("", &names));
        Ok(Self { api, progress, names, provider })
    }

    /// Finds out whether it can be reached, and who runs it. Returns the time on the server's clock.
    pub async fn greet(&mut self) -> Result<Instant, DeadEnd> {
        let (date, about) = match self.api.version().await {
            Err(error) if matches!(error.status(), Some(403 | 404)) => (None, Vec::new()),
            answer => answer?,
        };
        let about: serde_json::Value = serde_json::from_slice(&about).unwrap_or_default();
        self.provider = Provider::of(about["gitVersion"].as_str().unwrap_or(""), &self.names);
        Ok(date.unwrap_or_else(SystemTime::now).into())
    }

    pub async fn fetch(
        &mut self,
        range: Interval,
        now: Instant,
        folder: &FetchFolder,
    ) -> Result<FetchRecord, DeadEnd> {
        let FoundPods { pods, unlisted } = self.find_pods().await?;
        let gap = |(log, obstacle)| FetchGap { pod: None, log, time: range, obstacle };
        let (context, running) = (self.names.context.clone(), Vec::new());
        let gaps = vec![gap((LogKind::Other, Obstacle::Interrupted))];
        let is_up_to_now = range.end >= now;
        let mut record =
            FetchRecord { klogspan_fetch: 1, context, range, is_up_to_now, running, gaps };
        folder.keep(&record)?;

        let window =
            range.padded(MARGIN).clipped_to(Interval::new(Instant::default(), Instant::MAX));
        let job = FetchJob { api: &self.api, folder, window, reaches_the_end: window.end >= now };
        let nodes =
            BTreeMap::from_iter(pods.iter().map(|it| (&it.node, NodeLogs::new(job, &it.node))));
        let audit_logs = pods.iter().filter_map(|pod| Some((pod, Some(pod.audit_log.as_ref()?))));
        let logs = Vec::from_iter(pods.iter().map(|pod| (pod, None)).chain(audit_logs));
        self.progress.logs.store(logs.len() as u64, Ordering::Relaxed);
        let harvests =
            stream::iter(logs.iter().enumerate()).map(async |(place, &(pod, audit_log))| {
                let harvest = Harvest { job, range, pod, node: &nodes[&pod.node] };
                let harvested = match audit_log {
                    Some(path) => harvest.audit_log(path).await,
                    None => harvest.pod_log().await,
                };
                self.progress.done.fetch_add(1, Ordering::Relaxed);
                (place, harvested)
            });
        let all: BTreeMap<_, _> = harvests.buffer_unordered(MOST_LOGS_AT_ONCE).collect().await;

        record.gaps = unlisted.into_iter().map(gap).collect();
        for Harvested { gaps, running } in all.into_values() {
            record.gaps.extend(gaps);
            record.running.extend(running.map(|pod| (pod, window.end.min(now))));
        }
        let failure = record.gaps.iter().find(|it| {
            it.pod.is_some() && !matches!(it.obstacle, Obstacle::Gone | Obstacle::Stopped)
        });
        if let Some(gap) = failure.filter(|gap| gap.log != LogKind::Audit && folder.has_no_log()) {
            folder.clear();
            return Err(DeadEnd::Blocked(gap.obstacle.clone()));
        }
        folder.keep(&record)?;
        Ok(record)
    }

    async fn find_pods(&mut self) -> Result<FoundPods, DeadEnd> {
        if self.provider.is_some() {
            return Err(DeadEnd::Hosted);
        }
        let mut found = pods::find(&self.api).await?;
        if !found.pods.is_empty() {
            return Ok(found);
        }
        self.provider = Provider::of_a_plain_version(&self.api, &self.names).await;
        Err(match found.unlisted.pop() {
            _ if self.provider.is_some() => DeadEnd::Hosted,
            Some((_, obstacle)) => DeadEnd::Blocked(obstacle),
            None => DeadEnd::NoPods,
        })
    }
}
