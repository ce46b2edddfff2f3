//! The progress bars. Each is drawn on standard error if that is a terminal, until it is dropped.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use indicatif::style::ProgressTracker;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use crate::Reader;
use crate::read::cluster::FetchProgress;
use crate::read::input::Progress;
use crate::render::text::safe;

pub fn bar(reader: &Reader) -> ProgressBar {
    const CELLS: u64 = 30;
    let progress: Arc<Progress> = reader.progress.clone();
    let draw = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        let (read, total) =
            (progress.read.load(Ordering::Relaxed), progress.total.load(Ordering::Relaxed));
        _ = match (read * CELLS).checked_div(total).filter(|&done| done <= CELLS) {
            Some(done) => write!(
                out,
                "{:░<30} {} of {}",
                "█".repeat(done as usize),
                HumanBytes(read),
                HumanBytes(total)
            ),
            None => write!(out, "{} read", HumanBytes(read)),
        };
    };
    drawn_by(draw)
}

pub fn of_a_fetch(progress: Arc<FetchProgress>, context: &str) -> ProgressBar {
    let context = safe(context);
    drawn_by(move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        let [logs, done, bytes] =
            [&progress.logs, &progress.done, &progress.bytes].map(|it| it.load(Ordering::Relaxed));
        _ = match logs {
            0 => write!(out, "looking for the control plane of {context}"),
            _ => {
                write!(out, "fetched {done} of {logs} logs, {}, from {context}", HumanBytes(bytes))
            }
        };
    })
}

fn drawn_by(draw: impl ProgressTracker + 'static) -> ProgressBar {
    let style = ProgressStyle::with_template("{read} {wide_msg}")
        .expect("the template is a constant")
        .with_key("read", draw);
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
