//! The rows of `top`, in bounded memory.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use indexmap::IndexMap;

use super::sketch::Sketch;
use crate::diagnose::Usage;
use crate::diagnose::distinct::Selected;
use crate::model::{CountedRequest, Instant, Label};

/// With more, the half that has taken the least time is dropped.
const MOST_ROWS: usize = 200_000;

/// One of the names by which requests can be told apart.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames
)]
#[strum(serialize_all = "kebab-case")]
pub enum Dimension {
    Client,
    Verb,
    Resource,
    User,
    Namespace,
    Status,
    Server,
}

#[derive(Clone, Default)]
pub struct TopRow {
    /// One for each dimension. It is empty where the logs have none.
    pub names: Box<[Box<str>]>,
    /// Before the split and after it. With no split, all is before.
    pub sides: [RowFigures; 2],
}

#[derive(Clone, Default)]
pub struct RowFigures {
    pub usage: Usage,
    pub lengths: Sketch,
}

#[derive(Default)]
pub struct TopRows {
    /// By a hash of their names.
    rows: IndexMap<u64, TopRow, foldhash::fast::RandomState>,
    /// The index of the row for a label on a server, with a status.
    known: HashMap<(u64, u16), usize>,
    dropped: Option<TopRow>,
}

impl TopRows {
    pub fn add(&mut self, selected: &Selected<'_>, by: &[Dimension], split: Option<Instant>) {
        let (server, second) = (&*selected.seen.origin.server, selected.seen.interval.start);
        let (labels, of_the_server) =
            (&selected.load.labels, FixedState::default().hash_one(server));
        for request in selected.requests {
            let key = (labels.hash(request.label) ^ of_the_server, request.status);
            let row = self.known.get(&key).copied().unwrap_or_else(|| {
                let row = self.row_of(&labels.get(request.label), request.status, server, by);
                *self.known.entry(key).or_insert(row)
            });
            let is_after = split.is_some_and(|split| request.interval(second).start >= split);
            self.rows[row].sides[usize::from(is_after)].add(request);
        }
        if self.rows.len() > MOST_ROWS {
            self.drop_the_lesser_half();
            self.known.clear();
        } else if self.known.len() > MOST_ROWS {
            self.known.clear();
        }
    }

    fn row_of(&mut self, label: &Label<'_>, status: u16, server: &str, by: &[Dimension]) -> usize {
        let mut digits = itoa::Buffer::new();
        let status = if status == 0 { "" } else { digits.format(status) };
        let names = by.iter().map(|dimension| match dimension {
            Dimension::Client => label.client,
            Dimension::Verb => label.verb,
            Dimension::Resource => label.resource,
            Dimension::User => label.user,
            Dimension::Namespace => label.namespace,
            Dimension::Status => status,
            Dimension::Server => server,
        });
        let mut hasher = FixedState::default().build_hasher();
        names.clone().for_each(|name| name.hash(&mut hasher));
        let entry = self.rows.entry(hasher.finish());
        let index = entry.index();
        entry.or_insert_with(|| TopRow {
            names: names.map(Into::into).collect(),
            ..TopRow::default()
        });
        index
    }

    fn drop_the_lesser_half(&mut self) {
        self.rows.sort_by_cached_key(|_, row| {
            let [before, after] = row.sides.each_ref().map(|side| side.usage);
            std::cmp::Reverse((before.time + after.time, before.requests + after.requests))
        });
        let dropped = self.dropped.get_or_insert_default();
        self.rows.drain(MOST_ROWS / 2..).for_each(|(_, row)| dropped.absorb(&row));
    }

    pub fn finish(self) -> (Vec<TopRow>, Option<TopRow>) {
        (self.rows.into_values().collect(), self.dropped)
    }
}

impl TopRow {
    pub fn absorb(&mut self, other: &Self) {
        self.sides.iter_mut().zip(&other.sides).for_each(|(sum, more)| sum.absorb(more));
    }

    /// Both sides together.
    pub fn whole(&self) -> RowFigures {
        let mut whole = self.sides[0].clone();
        whole.absorb(&self.sides[1]);
        whole
    }
}

impl RowFigures {
    fn add(&mut self, request: &CountedRequest) {
        self.usage += Usage::of(request);
        if let Some(length) = request.working_time() {
            self.lengths.add(length);
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.usage += other.usage;
        self.lengths.absorb(&other.lengths);
    }
}
