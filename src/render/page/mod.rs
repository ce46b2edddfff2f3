//! The report as one HTML file that makes no network request.
//!
//! The file is `page.html` with the style, the script and three kinds of data in it: the
//! [`summary`], a row for each request ([`rows`]), and as many [`waterfalls`] as there is room for.
//! `script/types.d.ts` describes them as the script sees them.

mod packed;
mod priority;
mod rows;
mod script;
mod summary;
mod waterfalls;

use std::io;

use anstream::adapter::strip_str;

use self::packed::packed;
use self::rows::Columns;
use self::summary::PageSummary;
use self::waterfalls::Waterfalls;
use super::terminal;
use super::wording::ReportWording;
use crate::diagnose::{Call, Report};
use crate::model::Trace;

pub const MOST_ROWS: usize = 250_000;
/// Waterfalls fill the page's data up to this size,
const DATA_BYTES: usize = 7_500_000;
/// but get this much however many rows there are.
const LEAST_WATERFALL_BYTES: usize = 1_000_000;

/// A report keeps too little of a trace to draw it, so the page is offered them all once more.
pub struct Page<'a> {
    report: &'a Report,
    /// In the order of their starts.
    rows: Vec<&'a Call>,
    waterfalls: Waterfalls<'a>,
}

impl<'a> Page<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut ranked: Vec<_> =
            priority::ranked(&report.calls).into_iter().take(MOST_ROWS).enumerate().collect();
        ranked.sort_by_key(|(_, call)| call.interval.start);
        Self {
            report,
            waterfalls: Waterfalls::new(&ranked, &report.names),
            rows: ranked.into_iter().map(|(_, call)| call).collect(),
        }
    }

    pub fn offer(&mut self, trace: &Trace) {
        self.waterfalls.offer(trace);
    }

    /// `inputs` are the arguments with which another command would read the same logs.
    pub fn html(self, inputs: &[String]) -> io::Result<String> {
        let Self { report, rows, waterfalls } = self;
        let words = ReportWording::new(report);
        let summary = packed(&PageSummary::new(report, &words, inputs, rows.len()))?;
        let rows = packed(&Columns::new(report, &words, &rows))?;
        let room = DATA_BYTES.saturating_sub(summary.len() + rows.len());
        Ok(format!(
            include_str!("page.html"),
            style = concat!(
                include_str!("style/base.css"),
                include_str!("style/report.css"),
                include_str!("style/timeline.css"),
                include_str!("style/request.css"),
            ),
            text = as_text(report)?,
            summary = summary,
            rows = rows,
            waterfalls = waterfalls.elements(room.max(LEAST_WATERFALL_BYTES))?,
            script = script::joined(),
        ))
    }
}

/// The terminal's report as the content of an element, for a viewer that runs no script.
fn as_text(report: &Report) -> io::Result<String> {
    let mut drawn = Vec::new();
    terminal::draw(&mut drawn, report, terminal::IN_FULL)?;
    let text = strip_str(&String::from_utf8_lossy(&drawn)).to_string();
    Ok(text.replace('&', "&amp;").replace('<', "&lt;"))
}
