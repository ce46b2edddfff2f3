//! `--from-cluster`

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::console::{Told, say};
use super::flags::FilterFlags;
use super::flags::cluster::ClusterFlags;
use super::{moment, progress, signals};
use crate::inventory::FetchRecord;
use crate::model::{HOUR, Instant, Interval, UtcOffset};
use crate::read::cluster::{Cluster, FetchFolder, FetchProgress};
use crate::render::dead_end;

pub struct Fetched {
    pub folder: PathBuf,
    pub record: FetchRecord,
    /// It is absent with `--save`. The folder is removed when this is dropped.
    pub temporary: Option<TempDir>,
}

/// `command` is the one that the user ran, such as `report`.
pub fn run(flags: &ClusterFlags, filter: &FilterFlags, command: &str) -> Result<Fetched> {
    let (path, temporary) = match &flags.save {
        Some(path) => (path.clone(), None),
        None => {
            let temporary = tempfile::Builder::new().prefix("klogspan-").tempdir();
            let temporary =
                temporary.context("cannot make a folder for the logs; name one with --save")?;
            signals::remove_on_signal(temporary.path())?;
            (temporary.path().into(), Some(temporary))
        }
    };
    let folder =
        FetchFolder::claim(&path).with_context(|| format!("cannot save in {}", path.display()))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let command = [vec![command.into()], filter.as_flags_but_the_range()].concat().join(" ");
    let outcome = runtime.block_on(fetch(flags, |now| range(filter, now), &folder, &command));
    // A lookup of the cluster's name may still hang.
    runtime.shutdown_background();
    let record = outcome?;
    if temporary.is_none() {
        say(&format!(
            "saved the logs in {}; give that folder to any command to ask again",
            path.display()
        ));
    }
    Ok(Fetched { folder: path, record, temporary })
}

async fn fetch(
    flags: &ClusterFlags,
    range_at: impl Fn(Instant) -> Result<Interval>,
    folder: &FetchFolder,
    command: &str,
) -> Result<FetchRecord> {
    let (mut range, progress) = (range_at(moment::now())?, Arc::<FetchProgress>::default());
    // A credential plugin may ask something on the terminal, so nothing is drawn before it has run.
    let mut cluster =
        Cluster::of(flags.kubeconfig.as_deref(), flags.context.as_deref(), &progress).await?;
    let bar = progress::of_a_fetch(progress.clone(), &cluster.names.context);
    let outcome = match cluster.greet().await {
        Ok(now) => {
            range = range_at(now)?;
            cluster.fetch(range, now, folder).await
        }
        Err(dead_end) => Err(dead_end),
    };
    drop(bar);
    outcome.map_err(|why| {
        let lines =
            dead_end::lines(&why, &cluster.names, cluster.provider.as_ref(), range, command);
        lines.iter().for_each(|line| say(line));
        Told.into()
    })
}

/// `now` is on the server's clock once that is known, since a laptop's may be wrong.
fn range(filter: &FilterFlags, now: Instant) -> Result<Interval> {
    let (since, until) = moment::without_a_log(&filter.filter_at(now)?, filter.timezone, now)?;
    let until = until.map_or(now, |until| until.min(now));
    let since = since.unwrap_or(until - HOUR).max(Instant::default());
    let time = now.at(UtcOffset::UTC).format("%F %T");
    ensure!(since <= until, "--since is in the future; the time is {time} UTC");
    Ok(Interval::new(since, until))
}
