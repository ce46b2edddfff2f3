//! Puts together what several nodes have sent of one incident. Each saw only its own logs, so one may
//! have the root cause and another only a symptom of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{Cause, Duration, IncidentSpan, Interval, MILLISECOND, MINUTE, Reason, Tree};

/// Hosts' clocks may be this far apart, and a symptom may be seen this long after its cause.
const SLACK: Duration = Duration::seconds(5);
/// A cause may be logged this long after the first of its symptoms.
const HEAD_START: Duration = Duration::seconds(15);

/// What one `tail`, or one `replay`, says of an incident.
#[derive(Clone, Debug)]
pub struct Testimony {
    /// Its first piece, with the time, the counts and the links of them all.
    pub incident: IncidentSpan,
    /// As far as the resource tells.
    pub cluster: Option<String>,
    pub node: Option<String>,
    /// In Jaeger's UI.
    pub url: String,
}

pub struct JointIncident {
    pub interval: Interval,
    /// The first has the deepest cause.
    pub testimonies: Vec<Testimony>,
}

/// In the order of their starts.
pub fn join(pieces: Vec<Testimony>) -> Vec<JointIncident> {
    let mut testimonies = whole_incidents(pieces);
    testimonies.sort_by_cached_key(|it| {
        let is_stated = it.incident.confidence.as_deref() == Some("stated");
        (it.shallowness(), Reverse((is_stated, it.incident.interval.length())))
    });
    let mut joint: Vec<JointIncident> = Vec::new();
    for testimony in testimonies {
        let interval = testimony.incident.interval;
        let candidates = joint.iter_mut().filter(|it| it.takes_in(&testimony));
        match candidates.max_by_key(|it| it.interval.shared_with(interval)) {
            Some(incident) => {
                incident.interval = incident.interval.hull(interval);
                incident.testimonies.push(testimony);
            }
            None => joint.push(JointIncident { interval, testimonies: vec![testimony] }),
        }
    }
    joint.sort_by_key(|incident| incident.interval);
    joint
}

fn whole_incidents(mut pieces: Vec<Testimony>) -> Vec<Testimony> {
    pieces.sort_by_key(|it| (it.incident.piece, Reverse(it.incident.requests)));
    let mut whole: BTreeMap<_, Testimony> = BTreeMap::new();
    for piece in pieces {
        let key = (piece.cluster.clone(), piece.node.clone(), piece.incident.id.clone());
        match whole.get_mut(&key) {
            // The same piece may have been sent again, from other logs.
            Some(known) if known.incident.piece == piece.incident.piece => {}
            Some(known) => known.incident.absorb(piece.incident),
            None => _ = whole.insert(key, piece),
        }
    }
    whole.into_values().collect()
}

impl JointIncident {
    pub fn best(&self) -> &Testimony {
        &self.testimonies[0]
    }

    fn takes_in(&self, other: &Testimony) -> bool {
        let (best, time) = (self.best(), other.incident.interval);
        let is_as_deep = |it: &&Testimony| it.incident.reason == best.incident.reason;
        let times = self.testimonies.iter().filter(is_as_deep).map(|it| it.incident.interval);
        let own = times.fold(best.incident.interval, Interval::hull);
        if best.cluster != other.cluster || !own.padded(SLACK).overlaps(time) {
            return false;
        }
        // One detector had both before it, and found them to be two.
        // Nodes with no names may have files of the same names, and only then is one time told of twice.
        let is_told_twice = own.shared_with(time) * 2 > own.length().min(time.length());
        let is_same_witness = (&best.node, &best.incident.logs)
            == (&other.node, &other.incident.logs)
            && (best.node.is_some() || !is_told_twice);
        let is_steady = time.length() > MINUTE.max(own.length() * 4);
        let may_follow = time.start >= own.start - HEAD_START;
        match (best.reason(), other.reason()) {
            _ if is_same_witness => false,
            (Some(cause), Some(its)) if cause == its => {
                cause.is_in_etcd() || best.incident.subject == other.incident.subject
            }
            (Some(cause), Some(its)) => {
                may_follow
                    && may_bring_on(cause, its)
                    && (!is_steady || its == Reason::EtcdMemberDown)
            }
            _ if other.incident.reason.is_some() => best.incident.reason == other.incident.reason,
            (Some(cause), None) => may_follow && !is_steady && may_make_wait(cause, other.cause()),
            (None, _) => {
                let causes = [best.cause(), other.cause()];
                best.incident.reason.is_none()
                    && own.length() <= MINUTE.max(time.length() * 4)
                    && (causes[0] == causes[1] || causes.contains(&Cause::Unknown))
            }
        }
    }
}

/// The one that lists the request or, failing that, the only one that is too large to list it and fits it.
pub fn incident_of<'a>(request: &Tree, all: &'a [JointIncident]) -> Option<&'a JointIncident> {
    let those = |test: fn(&Testimony, &Tree) -> bool| {
        let is_near =
            |it: &&Testimony| it.incident.interval.padded(SLACK).overlaps(request.interval());
        let holds =
            |it: &&JointIncident| it.testimonies.iter().filter(is_near).any(|it| test(it, request));
        Vec::from_iter(all.iter().filter(holds))
    };
    match (&those(Testimony::lists)[..], &those(Testimony::may_hold)[..]) {
        ([incident, ..], _) | ([], [incident]) => Some(incident),
        _ => None,
    }
}

impl Testimony {
    fn lists(&self, request: &Tree) -> bool {
        self.incident.request_ids.iter().any(|start| request.trace_id.starts_with(start))
    }

    fn may_hold(&self, request: &Tree) -> bool {
        let (incident, heading) = (&self.incident, &request.heading);
        // An APIService is called by its version and its group.
        let is_for_its_api = || {
            let group = heading.path.as_deref().and_then(|path| path.split('/').nth(2));
            group.zip(incident.subject.as_deref()).is_some_and(|(group, it)| it.ends_with(group))
        };
        (incident.request_ids.len() as u64) < incident.requests
            && incident.interval.padded(MILLISECOND).contains(request.interval())
            && incident.request_causes.iter().any(|it| it.parse().ok() == heading.cause)
            && (self.reason() != Some(Reason::AggregatedApi) || is_for_its_api())
    }

    /// Nothing also for a reason that only a later release knows.
    fn reason(&self) -> Option<Reason> {
        self.incident.reason.as_deref()?.parse().ok()
    }

    fn cause(&self) -> Cause {
        self.incident.cause.parse().unwrap_or(Cause::Unknown)
    }

    /// A reason has a greater one than all that may bring it on.
    fn shallowness(&self) -> u8 {
        use Reason::*;
        match self.reason() {
            None if self.incident.reason.is_none() => 7,
            Some(FlowControl) => 6,
            Some(PathToEtcd) => 5,
            Some(EtcdElection) => 4,
            Some(EtcdQuorum | EtcdUnreachable | EtcdMemberDown) => 3,
            Some(EtcdPeers) => 2,
            Some(EtcdPaused) => 1,
            _ => 0,
        }
    }
}

/// Whether a node that cannot see `cause` may take it for `symptom`.
fn may_bring_on(cause: Reason, symptom: Reason) -> bool {
    use Reason::*;
    let is_gone = matches!(cause, EtcdCrash | EtcdDiskFull | EtcdStopped | EtcdTls | OutOfMemory);
    let stands_still = matches!(cause, EtcdPaused | HostPaused);
    let stalls = stands_still || matches!(cause, EtcdDisk | EtcdDefrag);
    match symptom {
        EtcdElection => is_gone || stalls || matches!(cause, EtcdPeers | EtcdQuorum),
        EtcdQuorum | EtcdPeers => is_gone || stalls,
        EtcdMemberDown => is_gone || stands_still || cause == EtcdPeers,
        EtcdUnreachable => is_gone || stands_still,
        EtcdPaused => cause == HostPaused,
        PathToEtcd => cause.is_in_etcd() && cause != EtcdMemberDown,
        FlowControl => may_make_wait(cause, Cause::Queue),
        _ => false,
    }
}

/// Whether requests on another node may spend their time there because of it.
fn may_make_wait(reason: Reason, place: Cause) -> bool {
    use Reason::*;
    let is_untold = matches!(place, Cause::Unknown | Cause::Queue);
    let is_storage = matches!(place, Cause::Etcd | Cause::EtcdOrResponse | Cause::Cache);
    match reason {
        AggregatedApi | Credentials | EncryptionKey | EtcdMemberDown => false,
        // These hold up only the apiserver that they are about.
        ApiserverPaused | PathToEtcd | FlowControl => false,
        HeavyClient | HostPaused | OutOfMemory => is_untold || is_storage,
        _ if reason.cause() == Some(Cause::Etcd) => is_untold || is_storage,
        _ => is_untold || reason.cause() == Some(place),
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use strum::VariantNames;

    use super::*;
    use crate::diagnose::samples::millis;

    /// `said` is a reason with its subject or, after `?`, where the requests waited.
    fn piece(node: &str, seconds: Range<i64>, said: &str) -> Testimony {
        let (reason, subject) = said.split_once(' ').unwrap_or((said, ""));
        let incident = IncidentSpan {
            id: format!("{} {said}", seconds.start),
            piece: 1,
            interval: millis(seconds.start * 1000, seconds.end * 1000),
            reason: Some(reason.into()).filter(|_| reason != "?"),
            subject: Some(subject.into()),
            cause: subject.into(),
            requests: 1,
            ..IncidentSpan::default()
        };
        Testimony { incident, cluster: None, node: Some(node.into()), url: String::new() }
    }

    /// For each incident, its nodes, with the one that has the cause first.
    fn joined(pieces: &[(&str, Range<i64>, &str)]) -> Vec<String> {
        let pieces = pieces.iter().map(|(node, time, said)| piece(node, time.clone(), said));
        let nodes =
            |it: JointIncident| it.testimonies.into_iter().filter_map(|it| it.node).collect();
        join(pieces.collect()).into_iter().map(nodes).collect()
    }

    #[test]
    fn a_cause_takes_in_its_symptoms_and_nothing_else() {
        let disk = ("a", 10..20, "etcd-disk etcd-1");
        for (others, expected) in [
            (&[("b", 9..30, "etcd-election"), ("c", 11..19, "? etcd")][..], &["abc"][..]),
            (&[("b", 10..20, "etcd-disk etcd-2")], &["ab"]),
            (&[("b", 11..20, "? webhook")], &["a", "b"]),
            (&[("b", 11..20, "webhook slow.example")], &["a", "b"]),
            (&[("b", 26..30, "? etcd")], &["a", "b"]),
            (&[("b", 11..900, "? etcd")], &["a", "b"]),
            (&[("b", -10..20, "etcd-election")], &["b", "a"]),
            (&[("a", 11..20, "etcd-election")], &["a", "a"]),
            (&[("b", 0..900, "aggregated-api x"), ("c", 500..510, "? unknown")], &["b", "a", "c"]),
            (&[("b", 11..20, "from-the-future"), ("c", 11..20, "from-the-future")], &["a", "bc"]),
        ] {
            let first = std::slice::from_ref(&disk);
            assert_eq!(joined(&[others, first].concat()).len(), expected.len(), "{others:?}");
            assert_eq!(joined(&[first, others].concat()), expected, "{others:?}");
        }
        assert_eq!(joined(&[("a", 0..9, "webhook one"), ("b", 1..9, "webhook two")]), ["a", "b"]);
        assert_eq!(joined(&[("a", 0..9, "? etcd"), ("b", 1..9, "? unknown")]), ["ab"]);
    }

    #[test]
    fn nodes_with_no_names_are_told_apart_by_their_times() {
        let nameless = |time, said| Testimony { node: None, ..piece("", time, said) };
        let with =
            |time| join(vec![nameless(0..9, "etcd-disk"), nameless(time, "etcd-election")]).len();
        assert_eq!([with(1..9), with(13..15)], [1, 2]);
    }

    #[test]
    fn two_clusters_share_no_incident() {
        let other = Testimony { cluster: Some("test".into()), ..piece("b", 0..9, "etcd-disk") };
        assert_eq!(join(vec![piece("a", 0..9, "etcd-disk"), other]).len(), 2);
    }

    #[test]
    fn pieces_add_up_and_one_that_was_sent_twice_counts_once() {
        let (first, mut second) =
            (piece("a", 0..90, "etcd-disk"), piece("a", 90..300, "etcd-disk"));
        (second.incident.id, second.incident.piece) = (first.incident.id.clone(), 2);
        let [whole] = &join(vec![second.clone(), first, second])[..] else { panic!() };
        assert_eq!((whole.interval, whole.best().incident.requests), (millis(0, 300_000), 2));
    }

    #[test]
    fn every_cause_is_looked_at_before_its_symptoms() {
        let depth = |name: &str| piece("a", 0..1, name).shallowness();
        for (cause, symptom) in
            Reason::VARIANTS.iter().flat_map(|a| Reason::VARIANTS.iter().map(move |b| (a, b)))
        {
            let is_one = may_bring_on(cause.parse().unwrap(), symptom.parse().unwrap());
            assert!(!is_one || depth(cause) < depth(symptom), "{cause} {symptom}");
        }
    }
}
