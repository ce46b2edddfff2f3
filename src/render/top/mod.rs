//! What `top` prints: a heading, its table and the habits, and what the logs cannot show.

mod habits;
pub mod json;
mod table;

use std::io::{self, Write};

use super::style::{BOLD, width, wrap};
use super::text::{counted, number};
use super::wording;
use crate::Summary;
use crate::diagnose::top::{Top, TopRow};
use crate::inventory::{Blindness, Platform};
use crate::model::Filter;

const LISTED_BLIND_SPOTS: usize = 3;

pub fn draw(out: &mut impl Write, top: &Top, rows: &[TopRow], summary: &Summary) -> io::Result<()> {
    for line in wrap(&heading(top, summary), width()) {
        writeln!(out, "{BOLD}{line}{BOLD:#}")?;
    }
    writeln!(out)?;
    table::draw(out, top, rows)?;
    habits::draw(out, &top.habits)
}

fn heading(top: &Top, summary: &Summary) -> String {
    let (clock, usage) = (summary.inventory.offset, top.totals().whole().usage);
    let watches = match usage.watches {
        0 => String::new(),
        1 => " and 1 watch".into(),
        count => format!(" and {} watches", number(count)),
    };
    let range = top.range().unwrap_or_default().describe(clock);
    let all = format!("{}{watches}, {range}.", counted(usage.requests, "request"));
    let Some(split) = top.split else { return all };
    let [before, after] = top.lengths().map(|length| length.rough());
    format!(
        "{all} Each figure is for the {before} before {}, and then for the {after} from then on. The greatest change comes first.",
        split.at(clock).format("%F %T")
    )
}

/// What is missing from the rows that were shown, for standard error.
pub fn caveats(top: &Top, shown: usize, summary: &Summary, filter: &Filter) -> Vec<String> {
    if !summary.has_request_log() {
        return vec![
            "top counts the requests in an audit log, or in the httplog lines that an apiserver writes from -v=3; these inputs have neither".into(),
        ];
    }
    let mut lines = Vec::new();
    if shown < top.rows.len() {
        let (shown, all) = (number(shown as u64), counted(top.rows.len() as u64, "row"));
        lines.push(format!("the first {shown} of {all}; --rows N or all shows more"));
    }
    if let Some(dropped) = &top.dropped {
        lines.push(format!(
            "there were too many rows to hold, so {} of the lesser ones are in no row; give --by fewer names",
            counted(dropped.whole().usage.requests, "request")
        ));
    }
    let mut spots = summary.blind_spots(filter);
    spots.retain(|spot| {
        use Blindness::*;
        matches!(spot.why, Silence | NoReads | NoLengths | FewerLogsThanServers { .. })
    });
    spots.sort_by_key(|spot| spot.interval.map(|interval| -interval.length()));
    for spot in spots.iter().take(LISTED_BLIND_SPOTS) {
        let (why, _) = wording::blind_spot(spot, summary.inventory.platform == Platform::Hosted);
        let time = spot.interval.unwrap_or_default().describe(summary.inventory.offset);
        let log = spot.server.as_ref().map(|log| format!(" in {log}")).unwrap_or_default();
        lines.push(format!("a blind spot{log}, {time}: {why}"));
    }
    lines
}
