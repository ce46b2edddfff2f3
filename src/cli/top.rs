//! `klogspan top`

use std::io::Write;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::console::{Status, say, stdout, write_json};
use super::flags::{ReadFlags, how_many};
use super::logs::OpenLogs;
use super::moment::{self, RepeatedHour};
use super::progress;
use crate::diagnose::top::Dimension;
use crate::model::Filter;
use crate::read::shortcut::{self, Answered, Grounds};
use crate::read::{Evidence, top};
use crate::render;
use crate::render::account::little::Remedy;

const EXAMPLES: &str = "\
Examples:
  klogspan top audit.log
  klogspan top logs/ --by user --verb list --since 2h
  klogspan top audit/ --split '2026-01-06 14:00'      what changed since then";

/// Say who makes the load, from every request in the audit log or in httplog lines
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct TopFlags {
    #[command(flatten)]
    read: ReadFlags,
    /// What a row is
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "client,verb,resource",
        value_parser = PossibleValuesParser::new(Dimension::VARIANTS).try_map(|it| it.parse::<Dimension>()))]
    by: Vec<Dimension>,
    /// How many rows, or all
    #[arg(long, value_name = "N", default_value = "20", value_parser = how_many)]
    rows: usize,
    /// Compare the requests before this time with those from it on, and rank by what changed
    #[arg(long, value_name = "TIME")]
    split: Option<String>,
    /// Print one JSON object a line instead
    #[arg(long)]
    json: bool,
}

pub fn run(flags: TopFlags) -> Result<Status> {
    let zone = flags.read.filter.timezone;
    let split = flags
        .split
        .as_deref()
        .map(|text| moment::parse(text, zone, RepeatedHour::Earlier, moment::now()));
    let (split, logs) = (split.transpose()?, OpenLogs::of(&flags.read, "top")?);
    let bar = progress::bar(&logs.reader);
    let ask = |evidence: &mut Evidence, filter: &Filter| {
        let (range, clock) = (evidence.summary.range(), evidence.summary.inventory.offset);
        let split = split.zip(range).map(|(moment, range)| moment.dated(range, clock)).transpose();
        let instant = split.as_ref().ok().and_then(|moment| moment.as_ref()?.instant(clock));
        let (top, summary) = top::count(evidence, filter, flags.by.clone(), instant);
        let grounds = Grounds::of_a_range(&summary, filter, false);
        (split.map(|_| (top, summary)), grounds)
    };
    let Answered { answer, filter, .. } =
        shortcut::answer(&logs.reader, &logs.filter, || top::demand(&flags.by, &logs.filter), ask)?;
    let (top, summary) = answer?;
    let clock = summary.inventory.offset;
    drop(bar);
    if let Some(covered) = top.range().filter(|_| split.is_some()) {
        ensure!(
            top.lengths().iter().all(|length| length.is_positive()),
            "there is nothing to compare, as --split is not among the requests, which run from {}",
            covered.describe(clock)
        );
    }

    let (mut out, shown) = (stdout(), &top.rows[..top.rows.len().min(flags.rows)]);
    if flags.json {
        shown.iter().try_for_each(|row| write_json(&mut out, &render::top::json::of(&top, row)))?;
    } else if !shown.is_empty() {
        render::top::draw(&mut out, &top, shown, &summary)?;
    }
    out.flush()?;
    render::top::caveats(&top, shown.len(), &summary, &filter).iter().for_each(|line| say(line));
    let remedy = if summary.text_bytes == 0 { Remedy::Wanted } else { Remedy::Needless };
    Ok(flags.read.conclude(&summary, shown.len() as u64, remedy))
}
