//! Goes back through the files of one log on a node, until the window is covered.

use tokio::sync::OnceCell;

use super::failure::FetchError;
use super::job::{FetchJob, MOST_BYTES_OF_A_LOG};
use super::node_file::{NodeFile, url};
use super::pods::{ControlPlanePod, is_plain};
use crate::model::Instant;
use crate::model::rotation::{Age, Rotation};
use crate::parse::source::text;

const LONGEST_LISTING: usize = 4 << 20;
/// A log is gone through again if it is rotated meanwhile.
const MOST_ROUNDS: usize = 3;

/// One node's `/var/log`.
pub struct NodeLogs<'a> {
    job: FetchJob<'a>,
    node: &'a str,
    /// The names in `pods`. They are asked for first and once, so a refusal costs only one request.
    pod_folders: OnceCell<Result<Vec<String>, FetchError>>,
}

/// What is known of one log.
pub struct Haul {
    /// For each file that has been dealt with, the time from which its lines were fetched.
    pub beginnings: Vec<Instant>,
    room: u64,
}

impl Haul {
    pub fn with(beginnings: Vec<Instant>) -> Self {
        Self { beginnings, room: MOST_BYTES_OF_A_LOG }
    }
}

impl<'a> NodeLogs<'a> {
    pub fn new(job: FetchJob<'a>, node: &'a str) -> Self {
        Self { job, node, pod_folders: OnceCell::new() }
    }

    pub async fn audit_log(&self, path: &str, haul: &mut Haul) -> Result<(), FetchError> {
        self.pod_folders().await?;
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let rank = |other: &str| {
            let Rotation { live_name, age, .. } = Rotation::of(other);
            (live_name == name && age != Age::Live).then_some((age, Instant::default()))
        };
        // The live file comes before the listing, so that a rotation between the two loses nothing.
        in_rounds(async || {
            if !self.take(path, Instant::default(), haul).await? {
                self.go_back(folder, rank, haul).await?;
            }
            Ok(())
        })
        .await
    }

    pub async fn pod_log(&self, pod: &ControlPlanePod, haul: &mut Haul) -> Result<(), FetchError> {
        let prefix = pod.folder_prefix();
        for folder in self.pod_folders().await?.iter().filter(|it| it.starts_with(&prefix)) {
            let is_an_older_pods = !folder.ends_with(&pod.uid);
            // The kubelet names a file by its container's number of restarts.
            let rank = |name: &str| {
                let Rotation { live_name, age, .. } = Rotation::of(name);
                let run = live_name.strip_suffix(".log")?.parse::<u64>().ok()?;
                let start = pod.start_of_run(pod.restarts.saturating_sub(run));
                Some(((run, age), if is_an_older_pods { Instant::default() } else { start }))
            };
            let folder = format!("pods/{folder}/{}/", pod.container);
            in_rounds(async || self.go_back(&folder, rank, haul).await).await?;
        }
        Ok(())
    }

    async fn pod_folders(&self) -> Result<&[String], FetchError> {
        self.pod_folders.get_or_init(|| self.list("pods/")).await.as_deref().map_err(Clone::clone)
    }

    /// `rank` gives a file's rank, which is greater for a newer one, and the start of the run that wrote
    /// it. It gives nothing for a file that is not of this log.
    async fn go_back<Rank: Ord>(
        &self,
        folder: &str,
        rank: impl Fn(&str) -> Option<(Rank, Instant)>,
        haul: &mut Haul,
    ) -> Result<(), FetchError> {
        let names = self.list(folder).await?;
        let mut files = Vec::from_iter(names.iter().filter_map(|name| Some((rank(name)?, name))));
        files.sort();
        for ((_, start_of_run), name) in files.into_iter().rev() {
            if self.take(&format!("{folder}{name}"), start_of_run, haul).await? {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether no older file is needed.
    async fn take(
        &self,
        path: &str,
        start_of_run: Instant,
        haul: &mut Haul,
    ) -> Result<bool, FetchError> {
        let (file, window) = (NodeFile { job: self.job, node: self.node, path }, self.job.window);
        let Some(head) = file.head().await? else {
            // It ended before the window. That covers its own run, and says nothing of a later one.
            haul.beginnings.push(start_of_run.min(window.start));
            return Ok(true);
        };
        let first = head.time;
        // It may have been fetched under another name, or through `pods/log`.
        if first.is_none_or(|first| first <= window.end && !haul.beginnings.contains(&first)) {
            let part = file.part(head, haul.room).await?;
            file.save(&part, &mut haul.room).await?;
            if part.lacks_its_start {
                haul.beginnings.extend(part.start.time);
                return Err(FetchError::TooLarge);
            }
        }
        haul.beginnings.extend(first);
        Ok(first.is_some_and(|first| first <= window.start))
    }

    /// The kubelet lists a folder as a page of links. One that is not there has no names.
    async fn list(&self, folder: &str) -> Result<Vec<String>, FetchError> {
        let page = match self.job.api.read(&url(self.node, folder), LONGEST_LISTING).await {
            Err(error) if error.status() == Some(404) => Vec::new(),
            page => page?,
        };
        let page = text::lossy(&page);
        let links = page.split("href=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let names = links.filter_map(|link| link.trim_end_matches('/').rsplit('/').next());
        Ok(names.filter(|name| is_plain(name)).map(String::from).collect())
    }
}

/// A rotation also removes a name, when it compresses that file.
async fn in_rounds(
    mut round: impl AsyncFnMut() -> Result<(), FetchError>,
) -> Result<(), FetchError> {
    for _ in 1..MOST_ROUNDS {
        match round().await {
            Err(FetchError::Rotated | FetchError::Refused { status: 404, .. }) => {}
            outcome => return outcome,
        }
    }
    round().await
}
