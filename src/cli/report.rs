//! `klogspan report`

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::flags::ReadFlags;
use super::{Status, say, stdout, summary, write_json};
use crate::report::json::Json;
use crate::report::{Entries, Report, page, terminal};
use crate::view::Slowest;

const EXAMPLES: &str = "\
Examples:
  klogspan report kube-apiserver.log
  klogspan report must-gather.tar.gz --open
  klogspan report logs/ --audit-log audit.log --since 2h --html incident.html
  journalctl -u k3s | klogspan report --json";

/// Say what went wrong: causes, stalls, and who was hit
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    read: ReadFlags,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the page, print its path, and open a browser if there is one
    #[arg(long)]
    open: bool,
}

pub fn run(flags: Flags) -> Result<Status> {
    let mut reader = flags.read.reader()?;
    // Older servers log a request in parts, which have no client or verb to be filtered by.
    let mut filter = std::mem::take(&mut reader.filter);
    (reader.filter.since, reader.filter.until) = (filter.since, filter.until);
    let causes = std::mem::take(&mut filter.causes);
    flags.html.iter().try_for_each(|path| flags.read.ensure_may_overwrite(path))?;
    let mut slowest =
        (flags.html.is_some() || flags.open).then(|| Slowest::new(page::TRACES, page::TRACE_BYTES));
    let mut entries = Entries::default();
    let bar = summary::progress_bar(&reader);
    let summary = reader.read(|trace| {
        let is_wanted = filter.matches(&trace);
        entries.add(&trace, is_wanted);
        if let Some(slowest) = &mut slowest
            && is_wanted
            && (causes.is_empty() || causes.contains(&trace.cause()))
        {
            slowest.offer(trace);
        }
        ControlFlow::Continue(())
    });
    let report = Report::new(entries, &causes);
    drop(bar);

    // First, so that a closed pipe does not keep the page from being written.
    let page = slowest
        .filter(|_| !report.is_empty())
        .map(|slowest| write_page(flags.html, &page::render(&report, &slowest)))
        .transpose()?;
    let mut out = stdout();
    if flags.json {
        write_json(&mut out, &Json::new(&report, usize::MAX))?;
    } else if !report.is_empty() {
        terminal::draw(&mut out, &report)?;
    }
    out.flush()?;
    let status = summary::conclude(&summary, report.traces);
    if let Some(path) = page {
        say(&format!("wrote {}", path.display()));
        if flags.open && !(has_display() && open::that_detached(&path).is_ok()) {
            say("there is no browser here; copy that one file to a machine that has one");
        }
    }
    Ok(status)
}

fn write_page(path: Option<PathBuf>, html: &str) -> Result<PathBuf> {
    let temporary =
        || Ok(tempfile::Builder::new().prefix("klogspan-").suffix(".html").tempfile()?.keep()?.1);
    let path = path
        .map_or_else(temporary, std::path::absolute)
        .context("cannot make a file for the page; name one with --html")?;
    std::fs::write(&path, html).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos"))
        || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"].into_iter().any(is_set)
}
