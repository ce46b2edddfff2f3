//! The first pass. Shares of the inputs are read side by side.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::SystemTime;

use super::share::{ShareOutcome, ShareReader};
use super::spool::Spool;
use super::{Evidence, Reader, Summary, outcome_of};
use crate::inventory::{FetchRecord, Inventory, Passage, Survey};
use crate::model::{Focus, Instant, Log, LogKind};
use crate::parse::{Decoder, Demand};
use crate::read::input::{InputError, Share};

/// Each share that is being read has some megabytes of buffers.
const MOST_SHARES_AT_ONCE: usize = 4;
/// One thread reads a share's text, and cannot keep more than these busy.
const MOST_THREADS_FOR_A_SHARE: usize = 8;

/// What all shares have in common.
struct Gathering<'a> {
    reader: &'a Reader,
    demand: &'a Demand,
    focus: Option<&'a Focus>,
    threads: usize,
    now: Instant,
    spool: Spool,
}

impl Reader {
    pub(crate) fn gather(&self, demand: &Demand) -> Evidence {
        self.gather_within(demand, None)
    }

    pub(super) fn gather_within(&self, demand: &Demand, focus: Option<&Focus>) -> Evidence {
        let (shares, errors) = Share::all_of(&self.inputs, &self.progress);
        let gathering = Gathering {
            reader: self,
            demand,
            focus,
            threads: self.threads.or(thread::available_parallelism().ok()).map_or(1, usize::from),
            now: self.now.unwrap_or_else(SystemTime::now).into(),
            spool: Spool::new(),
        };
        let read = gathering.read_all(&shares);

        let (mut spool, mut passages) = (gathering.spool, Vec::new());
        let mut summary = Summary { errors, ..Summary::default() };
        for share in read {
            summary.add_share(share.summary);
            match share.runs {
                Ok(runs) => spool.add(runs, passages.len()),
                Err(cause) => summary.errors.push(InputError::of_spool(cause)),
            }
            passages.extend(share.passages);
        }
        let useful = useful_families(&passages);
        summary.unused = shares.iter().flat_map(|it| it.named_but_not_among(&useful)).collect();
        let (mut inventory, placements) =
            Inventory::take(&passages, self.zone, |it| spool.probes(it));
        summary.fetches.iter().for_each(|(_, record)| record.vouch_for(&mut inventory.logs));
        Evidence {
            spool,
            placements,
            sole_fetch: sole_fetch(&summary, &useful),
            threads: gathering.threads,
            has_a_step_back: passages
                .iter()
                .any(|it| it.is_out_of_order && it.kind <= Some(LogKind::Audit)),
            summary: Summary { inventory, ..summary },
        }
    }
}

/// The names of the files, less any mark of rotation, in which some line was of use.
fn useful_families(passages: &[Passage]) -> BTreeSet<Arc<str>> {
    let is_useful = |it: &&Passage| it.kind.is_some() || it.origin.emitter.instance.is_some();
    passages.iter().filter(is_useful).map(|passage| passage.origin.family.clone()).collect()
}

/// The record of the fetch that all of these logs came from, if they did.
fn sole_fetch(summary: &Summary, families: &BTreeSet<Arc<str>>) -> Option<FetchRecord> {
    let [(file, record)] = &summary.fetches[..] else { return None };
    let folder = file.trim_end_matches(|it| !['/', '\\', '!'].contains(&it));
    families.iter().all(|family| family.starts_with(folder)).then(|| record.clone())
}

impl Gathering<'_> {
    /// In the order of `shares`, whichever is done first.
    fn read_all(&self, shares: &[Share]) -> Vec<ShareOutcome> {
        // The largest goes first, or it would be left to run alone at the end.
        let mut by_size: Vec<_> = shares.iter().enumerate().collect();
        by_size.sort_by_cached_key(|(_, share)| Reverse(share.bytes()));
        let next = AtomicUsize::new(0);
        let take_turns = || {
            let turns = std::iter::from_fn(|| by_size.get(next.fetch_add(1, Ordering::Relaxed)));
            turns.map(|&(number, share)| (number, self.read(share))).collect::<Vec<_>>()
        };
        let helpers = self.threads.min(shares.len()).clamp(1, MOST_SHARES_AT_ONCE) - 1;
        let mut read = thread::scope(|threads| {
            let helpers: Vec<_> = (0..helpers).map(|_| threads.spawn(take_turns)).collect();
            let own = take_turns();
            helpers.into_iter().flat_map(outcome_of).chain(own).collect::<Vec<_>>()
        });
        read.sort_by_key(|&(number, _)| number);
        read.into_iter().map(|(_, share)| share).collect()
    }

    fn read(&self, share: &Share) -> ShareOutcome {
        let reader = ShareReader {
            demand: self.demand,
            focus: self.focus,
            decoder: Decoder::new(Log::named(""), self.demand.clone(), self.reader.zone, self.now),
            survey: Survey::default(),
            sorter: self.spool.sorter(),
            summary: Summary::default(),
        };
        let Reader { root, progress, .. } = self.reader;
        reader.read(share, root, progress, self.threads.min(MOST_THREADS_FOR_A_SHARE))
    }
}
