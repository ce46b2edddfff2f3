//! `klogspan tail`

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::console::{Status, conclude, say};
use super::flags::FilterFlags;
use super::output::Output;
use super::sending::SendFlags;
use super::signals;
use crate::model::Filter;
use crate::otlp::send::Patience;
use crate::parse::Demand;
use crate::render::account::Occasion;
use crate::render::account::little::Remedy;
use crate::render::tail_log;
use crate::render::wording::incident_span;
use crate::tail::follow::{
    Checkpoint, Logs, Patterns, Pipe, SavedState, Start, StateDir, live_paths,
};
use crate::tail::incidents::Sentry;
use crate::tail::live::Live;
use crate::tail::metrics::{Metrics, listener};
use crate::tail::{Dispatch, Follower, Notice, PipeAccount, Relay, Review, RunResult, Saver};
use crate::{Input, Reader};

const EXAMPLES: &str = "\
Examples:
  klogspan tail '/var/log/pods/kube-system_kube-apiserver-*/kube-apiserver/*.log'
  klogspan tail /var/log/kube-apiserver.log /var/log/etcd.log /var/log/kubernetes/audit.log
  klogspan tail /var/log/kube-apiserver.log --state-dir /var/lib/klogspan --listen 127.0.0.1:9464
  kubectl logs -f -n kube-system POD | klogspan tail";

/// For connections, the state, and the files that are open only to be identified or read.
const OTHER_DESCRIPTORS: u64 = 128;
const MOST_DESCRIPTORS: u64 = 1 << 16;

/// Follow live logs and keep sending, across rotations, restarts and outages
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct TailFlags {
    /// Live files, folders or quoted globs; - or nothing for standard input
    #[arg(value_name = "PATH_OR_GLOB")]
    paths: Vec<PathBuf>,
    /// One more input; an audit log is also recognised among the others
    #[arg(long = "audit-log", value_name = "PATH")]
    audit_logs: Vec<PathBuf>,
    /// Where the position is kept [default: the user's state folder, apart for each set of inputs and filters]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// With no saved state, start at the end of the logs
    #[arg(long)]
    from_end: bool,
    /// Serve /healthz and /metrics, for example on 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    send: SendFlags,
}

pub fn run(flags: TailFlags) -> Result<Status> {
    ensure!(
        !flags.paths.is_empty() || !std::io::stdin().is_terminal(),
        "no log to follow; name a file or a glob, or pipe one in"
    );
    let given = || flags.paths.iter().chain(&flags.audit_logs);
    let paths: Vec<PathBuf> = given().filter(|path| *path != "-").cloned().collect();
    let follows_stdin = flags.paths.is_empty() || given().any(|path| path == "-");
    let output = flags.send.output.as_ref().map(std::path::absolute).transpose()?;
    let patterns = Patterns::new(&paths, output.clone())?;
    let filter = dated_filter(&flags.filter, &patterns)?;
    check_output(&flags, &patterns)?;

    let state = match &flags.state_dir {
        _ if paths.is_empty() => None,
        Some(folder) => Some(StateDir::open(folder)?),
        None => {
            let folder = default_folder(&patterns, output.as_deref(), &flags.filter)?;
            Some(StateDir::open(&folder)?)
        }
    };
    let saved = match &state {
        Some(state) => state.load(|warning| log(&warning))?,
        None => None,
    };

    let (_background, shipper) = flags.send.shipper(None, Patience::Endless)?;
    let stop = signals::stop_flag()?;
    let metrics = Arc::new(Metrics::new());
    if let Some(address) = flags.listen {
        let bound = listener::serve(address, shipper.runtime(), metrics.clone())
            .with_context(|| format!("cannot listen on {address}"))?;
        log(&format!("serving /healthz and /metrics on {bound}"));
    }
    let position = match &state {
        Some(state) => format!("state in {}", state.path().display()),
        None => "standard input has no saved position".into(),
    };
    log(&format!("sending to {}; {position}", shipper.transport().name));

    let saver = state.map(|state| Saver::new(state, tell));
    let start = match &saver {
        Some(saver) if flags.from_end && saved.is_none() => saver.start_from_end(&metrics),
        _ => Start::Beginning,
    };
    let SavedState { spans, incidents } = saved.unwrap_or_default();
    let (expected_logs, descriptors) =
        (patterns.texts().len() + usize::from(follows_stdin), descriptors_for_logs()?);
    let mut pipes = follows_stdin.then(Pipe::stdin).into_iter().flatten();
    let mut relay = |demand: Demand, from: Checkpoint| {
        let notes = from.logs.iter().map(|log| (log.path.clone(), log.notes.clone())).collect();
        let live = Live::new(demand, flags.filter.timezone, expected_logs, notes, from.etcd);
        Relay::new(Logs::new(patterns.clone(), pipes.next(), from.logs, descriptors / 2), live)
    };
    let (for_spans, for_incidents) =
        (relay(Demand::Notable, spans), relay(Demand::WithLoad, incidents.position.clone()));
    let sentry =
        Sentry::new(for_incidents, incidents, filter.clone(), incident_span, metrics.clone(), tell);
    let account = paths.is_empty().then(PipeAccount::default);
    let review = Review::new(filter, metrics.clone(), account, tell);
    let dispatch = Dispatch::new(shipper, metrics.clone(), tell);
    let follower = Follower::new(for_spans, sentry, saver, review, dispatch, metrics, tell);
    Ok(match follower.run(start, &stop)? {
        RunResult::Done => Status::Done,
        RunResult::Failed => Status::Failed,
        RunResult::NothingInThePipe(summary) => {
            let (remedy, filters) = (Remedy::Wanted, &flags.filter.as_flags());
            conclude(&summary, &Occasion { matched: 0, remedy, filters, is_verbose: false })
        }
    })
}

/// A trial run, with filters or into a file, must not move the position of the real one.
fn default_folder(
    patterns: &Patterns,
    output: Option<&Path>,
    filter: &FilterFlags,
) -> Result<PathBuf> {
    let base = dirs::state_dir()
        .or_else(dirs::data_local_dir)
        .context("this user has no state folder; name one with --state-dir")?;
    let output = output.unwrap_or(Path::new("")).display().to_string();
    let key = [patterns.texts().join("\0"), output, filter.texts().join("\0")].join("\0");
    Ok(base.join("klogspan").join(format!("{:016x}", xxh3_64(key.as_bytes()))))
}

/// A time of day takes its date from the live files, as it would in `replay`.
fn dated_filter(flags: &FilterFlags, patterns: &Patterns) -> Result<Filter> {
    let mut filter = flags.filter()?;
    if filter.needs_a_date() {
        let reader = Reader::new(live_paths(patterns));
        let reader = flags.timezone.into_iter().fold(reader, Reader::timezone);
        let evidence = reader.gather(&Demand::Notable);
        if let Some(range) = evidence.summary.range() {
            filter.date(range, evidence.summary.inventory.offset)?;
        }
    }
    Ok(filter)
}

fn check_output(flags: &TailFlags, patterns: &Patterns) -> Result<()> {
    ensure!(
        !patterns.would_read_the_output(),
        "--output is one of the logs to follow; choose another name"
    );
    if let Some(path) = flags.send.output_file() {
        let mut inputs = Vec::from_iter(live_paths(patterns).iter().map(Input::from));
        inputs.push(Input::Stdin);
        Output::claim(path, &inputs)?;
    }
    Ok(())
}

fn descriptors_for_logs() -> Result<usize> {
    let limit = rlimit::increase_nofile_limit(MOST_DESCRIPTORS)
        .context("cannot raise the limit on open files")?;
    Ok(limit.min(MOST_DESCRIPTORS).saturating_sub(OTHER_DESCRIPTORS) as usize)
}

fn log(line: &str) {
    say(&format!("{} {line}", humantime::format_rfc3339_seconds(SystemTime::now())));
}

fn tell(notice: Notice<'_>) {
    tail_log::lines(notice).iter().for_each(|line| log(line));
}
