//! Links that lead nowhere, as a pod's log does when the container runtime's folder is not mounted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::News;
use crate::tail::follow::disk::{Fault, destination_of};

/// A link may be made a moment before its file.
const WAIT: Duration = Duration::from_secs(1);

enum Verdict {
    Pending {
        since: Duration,
        cause: String,
    },
    Reported,
    /// We have followed its file, whose own chain knows whether anything was lost.
    Harmless,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DanglingLink {
    path: PathBuf,
    destination: PathBuf,
}

#[derive(Default)]
pub struct DanglingLinks(BTreeMap<DanglingLink, Verdict>);

impl DanglingLinks {
    /// Takes all the links that dangle now.
    pub fn update(
        &mut self,
        links: Vec<Fault>,
        is_followed: impl Fn(&Path) -> bool,
        now: Duration,
    ) {
        let mut earlier = std::mem::take(&mut self.0);
        for Fault { path, cause } in links {
            let link = DanglingLink { destination: destination_of(&path), path };
            let verdict = match earlier.remove(&link) {
                Some(verdict) => verdict,
                None if is_followed(&link.destination) => Verdict::Harmless,
                None => Verdict::Pending { since: now, cause: cause.to_string() },
            };
            self.0.entry(link).or_insert(verdict);
        }
    }

    pub fn report(&mut self, now: Duration, news: &mut Vec<News>) {
        for (link, verdict) in &mut self.0 {
            if let Verdict::Pending { since, cause } = verdict
                && now - *since >= WAIT
            {
                news.push(News::Dangling {
                    link: link.path.display().to_string(),
                    destination: link.destination.display().to_string(),
                    cause: std::mem::take(cause),
                });
                *verdict = Verdict::Reported;
            }
        }
    }

    pub fn reported(&self) -> usize {
        self.0.values().filter(|verdict| matches!(verdict, Verdict::Reported)).count()
    }
}
