//! Who is who. Content decides before names do: logs that tell of the same minutes in other lines are
//! of different servers, and logs with the same lines or the same member's id are of one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::content::Content;
use super::placement::Placement;
use super::survey::{LinePrints, Passage, PassageId};
use crate::model::{Duration, Interval, LogKind, Origin};

/// Each part is compared with all others of its kind. Past this many, their names decide.
const MOST_COMPARED: usize = 512;
/// A clock that is set back repeats some of its log: an hour at most, when summer time ends.
const LONGEST_REPETITION: Duration = Duration::seconds(65 * 60);

const DISORDER_AT_A_ROTATION: Duration = Duration::seconds(3);

/// One kind of log in one part of a file.
struct LogPart<'a> {
    origin: &'a Origin,
    number: usize,
    range: Interval,
    content: Content,
    prints: LinePrints,
}

#[derive(PartialEq)]
enum Kinship {
    Same,
    Different,
    Unknown,
}

pub struct Identities {
    /// The passages whose server is not the one that their names say, each with its server's name.
    pub renamed: Vec<(PassageId, Arc<str>)>,
    /// The times of which an audit log tells twice. That its clock was set back is only a guess.
    pub repeated_times: Vec<(Arc<str>, Interval)>,
}

pub fn identify(passages: &[Passage], placements: &[Placement]) -> Identities {
    let (mut names, mut repeated_times) = (BTreeMap::new(), Vec::new());
    for kind in [LogKind::Apiserver, LogKind::Audit, LogKind::Etcd] {
        let parts = parts_of(kind, passages, placements);
        if parts.len() <= MOST_COMPARED {
            let servers = sort_out(&parts);
            for (server, name) in servers.iter().zip(name_each(&servers)) {
                if kind == LogKind::Audit {
                    repeated_times.extend(repeated_time(server).map(|time| (name.clone(), time)));
                }
                for part in server {
                    let place = (part.origin.file.clone(), part.origin.server.clone(), part.number);
                    names.insert((place.clone(), Some(kind)), name.clone());
                    // Its first and last lines, and those of no program in particular, go with it.
                    names.entry((place, None)).or_insert_with(|| name.clone());
                }
            }
        }
    }
    let new_name = |(id, passage): (PassageId, &Passage)| {
        let place = (passage.origin.file.clone(), passage.origin.server.clone(), passage.part);
        let name =
            names.get(&(place.clone(), passage.kind)).or_else(|| names.get(&(place, None)))?;
        (*name != passage.origin.server).then(|| (id, name.clone()))
    };
    Identities {
        renamed: passages.iter().enumerate().filter_map(new_name).collect(),
        repeated_times,
    }
}

/// Takes pods by their names and namespaces. Any namespace may have an `etcd-0`.
pub fn names_in_several_namespaces(
    pods: impl Iterator<Item = (Arc<str>, Arc<str>)>,
) -> BTreeSet<Arc<str>> {
    let mut seen = BTreeSet::new();
    let names = BTreeSet::from_iter(pods).into_iter().map(|(name, _)| name);
    names.filter(|name| !seen.insert(name.clone())).collect()
}

fn repeated_time(server: &Server<'_>) -> Option<Interval> {
    let pairs = server.iter().flat_map(|one| server.iter().map(move |other| (one, other)));
    let repeats = pairs.filter(|(one, other)| {
        one.range.shared_with(other.range) > DISORDER_AT_A_ROTATION
            && one.kinship(other) == Kinship::Unknown
            && one.shares_lines_with(other) == Some(false)
    });
    repeats.map(|(one, other)| one.range.clipped_to(other.range)).reduce(Interval::hull)
}

/// In the order of the input.
fn parts_of<'a>(
    kind: LogKind,
    passages: &'a [Passage],
    placements: &[Placement],
) -> Vec<LogPart<'a>> {
    let (mut parts, mut places) = (Vec::new(), BTreeMap::new());
    for (passage, placement) in passages.iter().zip(placements) {
        if passage.kind != Some(kind) || placement.origin.bystander.is_some() {
            continue;
        }
        let (origin, number, range) =
            (&*passage.origin, passage.part, placement.range(passage.ends));
        let index = *places.entry((&origin.file, &origin.server, number)).or_insert_with(|| {
            let (content, prints) = Default::default();
            parts.push(LogPart { origin, number, range, content, prints });
            parts.len() - 1
        });
        let part = &mut parts[index];
        part.range = part.range.hull(range);
        part.content.absorb(&passage.content);
        passage
            .prints
            .iter()
            .for_each(|(print, end)| part.prints.offer(print, placement.instant(end)));
    }
    parts
}

type Server<'a> = Vec<&'a LogPart<'a>>;

/// The part that a server is named after comes first in it.
fn sort_out<'a>(parts: &'a [LogPart<'a>]) -> Vec<Server<'a>> {
    let mut servers: Vec<Server<'_>> = Vec::new();
    for part in parts {
        let is_its =
            |server: &mut Server<'_>| server.iter().any(|it| it.kinship(part) == Kinship::Same);
        let its = servers.extract_if(.., is_its).flatten().chain([part]).collect();
        servers.push(its);
    }
    for name in BTreeSet::from_iter(parts.iter().map(|part| &part.origin.server)) {
        let its_file = |server: &Server<'a>| {
            server
                .iter()
                .map(|it| it.origin)
                .find(|it| it.server == *name)
                .map(|it| it.file.as_bytes())
        };
        let namesakes = servers.extract_if(.., |it| its_file(it).is_some());
        let namesakes = namesakes.filter_map(|server| Some((its_file(&server)?, server))).collect();
        servers.extend(join_namesakes(namesakes));
    }
    let mut servers = join_sequels(servers);
    // Their places in memory are in the order of the input.
    servers.sort_by_key(|server| server.iter().map(|&part| std::ptr::from_ref(part)).min());
    for server in &mut servers {
        server.sort_by_key(|part| (!part.is_named(), -part.range.length()));
    }
    servers
}

/// They are one server unless any two of them cannot be. If so, those whose files' names begin more
/// alike may still be. Each comes with its file's name.
fn join_namesakes<'a>(namesakes: Vec<(&[u8], Server<'a>)>) -> Vec<Server<'a>> {
    let has_a_rival =
        |index: usize| namesakes[..index].iter().any(|it| are_apart(&it.1, &namesakes[index].1));
    if !(0..namesakes.len()).any(has_a_rival) {
        return vec![namesakes.into_iter().flat_map(|(_, server)| server).collect()];
    }
    let first = namesakes[0].0;
    let differs_at = |&at: &usize| namesakes.iter().any(|(file, _)| file.get(at) != first.get(at));
    let Some(at) = (0..=first.len()).find(differs_at) else {
        return namesakes.into_iter().map(|(_, server)| server).collect();
    };
    let mut alike: BTreeMap<Option<&u8>, Vec<_>> = BTreeMap::new();
    for namesake in namesakes {
        alike.entry(namesake.0.get(at)).or_default().push(namesake);
    }
    alike.into_values().flat_map(join_namesakes).collect()
}

/// A log that begins where another ends is its sequel, as an export's files for each hour are.
/// Where several end then, it follows the one whose file's name is most like its own.
fn join_sequels(mut servers: Vec<Server<'_>>) -> Vec<Server<'_>> {
    servers.iter_mut().for_each(|server| server.sort_by_key(|part| part.range.end));
    servers.sort_by_key(|server| server.iter().map(|part| part.range.start).min());
    let mut joined: Vec<Server<'_>> = Vec::new();
    for server in servers {
        let first = server.iter().min_by_key(|part| part.range.start);
        let fit = |earlier: &Server<'_>| {
            let (last, first) = (earlier.last()?, first?);
            let goes_on = (first.range.start - last.range.end).abs() <= DISORDER_AT_A_ROTATION
                && first.range.start > last.range.start
                && last.range.length().min(first.range.length()) > DISORDER_AT_A_ROTATION * 2;
            (goes_on && !are_apart(earlier, &server))
                .then(|| likeness(&last.origin.file, &first.origin.file))
        };
        let likenesses: Vec<Option<usize>> = joined.iter().map(fit).collect();
        let best = likenesses.iter().max().filter(|it| it.is_some());
        let mut likeliest = joined.iter_mut().zip(&likenesses).filter(|(_, it)| Some(*it) == best);
        match (likeliest.next(), likeliest.next()) {
            (Some((earlier, _)), None) => earlier.extend(server),
            _ => joined.push(server),
        }
    }
    joined
}

/// How many bytes two names have in common, at their starts and at their ends.
fn likeness(one: &str, other: &str) -> usize {
    let is_same = |(one, other): &(u8, u8)| one == other;
    one.bytes().zip(other.bytes()).take_while(is_same).count()
        + one.bytes().rev().zip(other.bytes().rev()).take_while(is_same).count()
}

fn are_apart(one: &Server<'_>, other: &Server<'_>) -> bool {
    one.iter().any(|part| other.iter().any(|it| it.kinship(part) == Kinship::Different))
}

/// Servers that had one name are called by their files or, if they share those too, by numbers.
fn name_each(servers: &[Server<'_>]) -> Vec<Arc<str>> {
    let name = |(index, server): (usize, &Server<'_>)| {
        let Origin { server: name, file, family, .. } = server[0].origin;
        let is_namesake = |other: &&Server<'_>| other[0].origin.server == *name;
        let namesakes = || servers.iter().filter(is_namesake);
        if namesakes().count() == 1 {
            name.clone()
        } else if name == family && namesakes().filter(|it| it[0].origin.file == *file).count() == 1
        {
            file.clone()
        } else {
            format!("{name}#{}", servers[..=index].iter().filter(is_namesake).count()).into()
        }
    };
    servers.iter().enumerate().map(name).collect()
}

impl LogPart<'_> {
    fn is_named(&self) -> bool {
        self.origin.server != self.origin.family
    }

    fn kinship(&self, other: &Self) -> Kinship {
        let is_one_file = self.origin.file == other.origin.file;
        let are_named = self.is_named() && other.is_named();
        let is_one_member =
            self.content.member().zip(other.content.member()).map(|(one, its)| one == its);
        let shares_lines = self.shares_lines_with(other);
        match is_one_member {
            _ if are_named && self.origin.server != other.origin.server => Kinship::Different,
            // An export may have a server's lines in any order.
            _ if are_named && is_one_file => Kinship::Same,
            // A member that is replaced keeps its pod's name.
            Some(false) if !are_named => Kinship::Different,
            Some(true) if is_one_file => Kinship::Same,
            _ if shares_lines == Some(true) => Kinship::Same,
            // Members that were set up alike have the same id, in any number of clusters.
            _ if shares_lines == Some(false) && self.runs_beside(other) => Kinship::Different,
            Some(true) => Kinship::Same,
            _ => Kinship::Unknown,
        }
    }

    /// Whether they overlap by more than a clock that was set back would account for.
    fn runs_beside(&self, other: &Self) -> bool {
        let overlap = self.range.shared_with(other.range);
        let later = if self.range.start > other.range.start { self } else { other };
        let is_most_of_one = overlap * 2 >= self.range.length().min(other.range.length());
        let follows_a_step_back = later.number > 0 && overlap <= LONGEST_REPETITION;
        overlap > DISORDER_AT_A_ROTATION && (is_most_of_one || !follows_a_step_back)
    }

    /// In the time that both cover. Nothing if their samples have no line from then.
    fn shares_lines_with(&self, other: &Self) -> Option<bool> {
        if !self.range.overlaps(other.range) {
            return None;
        }
        let both = self.range.clipped_to(other.range);
        let cutoff = self.prints.cutoff().min(other.prints.cutoff());
        let [ours, theirs] = [self, other].map(|part| -> Vec<u64> {
            let counts = |&(print, end): &_| print <= cutoff && both.contains(Interval::at(end));
            part.prints.iter().filter(counts).map(|(print, _)| print).collect()
        });
        let shared = ours.iter().filter(|print| theirs.binary_search(print).is_ok()).count();
        let is_most = shared * 2 > ours.len().min(theirs.len());
        (ours.len() + theirs.len() > 0).then_some(is_most)
    }
}
