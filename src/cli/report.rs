//! `klogspan report`

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::console::{Status, say, stdout, write_json};
use super::flags::{ReadFlags, how_many};
use super::logs::OpenLogs;
use super::output::{Output, OutputState, cannot_write};
use super::progress;
use crate::diagnose::{Health, Report, ReportOptions};
use crate::model::{Filter, Finding};
use crate::parse::Demand;
use crate::read::Evidence;
use crate::read::shortcut::{self, Answered, Grounds};
use crate::render::account::little::Remedy;
use crate::render::page::{self, Page};
use crate::render::{markdown, terminal};

const EXAMPLES: &str = "\
Examples:
  klogspan report --from-cluster --since 30m
  klogspan report kube-apiserver.log
  klogspan report must-gather.tar.gz --open
  klogspan report logs/ audit.log --since 2h --html incident.html
  klogspan report logs/ --markdown > post-mortem.md
  journalctl -u k3s | klogspan report --json";

/// Say what went wrong, and name its root cause and the next step
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct ReportFlags {
    #[command(flatten)]
    read: ReadFlags,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
    /// Print a post-mortem in Markdown instead, to paste into a ticket
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Show only the incident with this number, or show all of them in full
    #[arg(long, value_name = "N|all", value_parser = how_many, conflicts_with_all = ["json", "markdown"])]
    incident: Option<usize>,
    /// Exit with 0 if all is clear, 1 for an incident, and 3 if the logs cannot tell
    #[arg(long)]
    check: bool,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the page, print its path, and open a browser if there is one
    #[arg(long)]
    open: bool,
    /// How long a leader may take to renew its lease, such as 10s [default: what the logs show]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    renew_deadline: Option<Duration>,
}

pub fn run(flags: ReportFlags) -> Result<Status> {
    let output = flags.html.as_deref().map(|path| flags.read.claim_output(path)).transpose()?;
    let logs = OpenLogs::of(&flags.read, "report")?;
    let (bar, has_page) = (progress::bar(&logs.reader), flags.html.is_some() || flags.open);
    let most_calls = if has_page { page::MOST_ROWS } else { 0 };
    let options =
        ReportOptions { renew_deadline: flags.renew_deadline.map(Into::into), most_calls };
    let ask = |evidence: &mut Evidence, filter: &Filter| {
        let (report, summary) = evidence.report(filter.clone(), options);
        let grounds = Grounds::of_a_report(&report, &summary, filter);
        ((report, summary), grounds)
    };
    let Answered { answer: (mut report, summary), evidence, .. } =
        shortcut::answer(&logs.reader, &logs.filter, || Demand::WithLoad, ask)?;
    report.filters = logs.filter_flags(&flags.read);
    drop(bar);

    // First, so that a closed pipe does not keep the page from being written.
    let page = if has_page {
        let status = if summary.errors.is_empty() { Status::Done } else { Status::Failed };
        write_page(
            output,
            &render_page(&report, &evidence, &logs.arguments(&flags.read)?)?,
            status,
        )?
    } else {
        None
    };
    // With nothing read, the error says all that there is to say.
    if summary.text_bytes > 0 || summary.errors.is_empty() || flags.json {
        print(&report, &flags)?;
    }
    // The text has said what the logs cannot show, and what to do about it.
    let remedy = if !flags.json && report.status() == Health::Unknown {
        Remedy::Given
    } else {
        Remedy::Wanted
    };
    let status = flags.read.conclude(&summary, u64::from(!report.is_empty()), remedy);
    if let Some(path) = page {
        say(&format!("wrote {}", path.display()));
        if flags.open && !(has_display() && open::that_detached(&path).is_ok()) {
            say("there is no browser here; copy that one file to a machine that has one");
        }
    }
    Ok(match report.status() {
        _ if !flags.check || status == Status::Failed => status,
        Health::Clear => Status::Done,
        Health::Incident => Status::NothingFound,
        Health::Unknown => Status::Unknown,
    })
}

fn print(report: &Report, flags: &ReportFlags) -> Result<()> {
    let (mut out, all) = (stdout(), report.incidents.len());
    match flags.incident {
        _ if flags.json => write_json(&mut out, report)?,
        _ if flags.markdown => markdown::write(&mut out, report)?,
        None => terminal::draw(&mut out, report, terminal::IN_FULL)?,
        Some(usize::MAX) => terminal::draw(&mut out, report, usize::MAX)?,
        Some(number) if number <= all => terminal::draw_one_incident(&mut out, report, number - 1)?,
        Some(number) => bail!("there is no incident {number}, since the logs have {all}"),
    }
    Ok(out.flush()?)
}

fn render_page(report: &Report, evidence: &Evidence, inputs: &[String]) -> Result<String> {
    let mut page = Page::new(report);
    evidence.findings(|finding| {
        if let Finding::Trace(trace) = finding {
            page.offer(&trace);
        }
        ControlFlow::Continue(())
    })?;
    Ok(page.html(inputs)?)
}

/// Returns where the page is, unless an earlier one was kept because the run failed.
fn write_page(output: Option<Output>, html: &str, status: Status) -> Result<Option<PathBuf>> {
    let output = match output {
        Some(output) => output,
        None => {
            let file = tempfile::Builder::new().prefix("klogspan-").suffix(".html").tempfile();
            let file = file.context("cannot make a file for the page; name one with --html")?;
            Output::claim(&file.into_temp_path().keep()?, &[])?
        }
    };
    let path = std::path::absolute(output.path())?;
    let writing = output.create()?;
    writing.file().write_all(html.as_bytes()).with_context(|| cannot_write(&path))?;
    Ok((writing.finish(status)? == OutputState::Kept).then_some(path))
}

fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos"))
        || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"].into_iter().any(is_set)
}
