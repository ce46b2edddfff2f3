//! Works out who is there from the passages of all logs: zones first, then servers, then skews.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::bystanders::{self, ApiserverEvidence, CallCounts, EtcdEvidence, TELLING_CALLS};
use super::clock::{ClockHistory, Probe, Question};
use super::content::Content;
use super::placement::{self, Placement};
use super::survey::{Passage, PassageId};
use super::{Platform, logs, servers};
use crate::model::{
    Bystander, Duration, Interval, LogKind, Origin, UsedLog, UtcOffset, YearBasis, Zone,
};

/// Which servers there are, and how their clocks stand.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub logs: Vec<UsedLog>,
    /// The logs that decide nothing, by their servers or, for quotations, their files.
    pub bystanders: BTreeSet<(Bystander, Arc<str>)>,
    /// The clock on which the apiserver's log shows its times.
    pub offset: UtcOffset,
    pub drifts: Vec<Drift>,
    /// The members whose clocks could not be compared with the apiservers', and may well be off.
    pub unchecked_clocks: Vec<Arc<str>>,
    /// The audit logs that tell of some time twice, with that time.
    pub repeated_times: Vec<(Arc<str>, Interval)>,
    /// How many clusters the members' logs are from, where nothing shows which are in use.
    pub etcd_clusters: usize,
    /// A log that shows no zone lies apart from those that do.
    pub has_a_stray_zone: bool,
    pub platform: Platform,
}

/// A member of etcd whose times were moved.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    pub member: Arc<str>,
    /// How far its clock is ahead of the apiservers'. Negative if it is behind them.
    pub ahead: Duration,
    /// The pairs of a call and a request that show it.
    pub pairs: u64,
    /// At other times it stood otherwise.
    pub is_temporary: bool,
}

struct Census<'a> {
    passages: &'a [Passage],
    placements: Vec<Placement>,
    inventory: Inventory,
}

impl Inventory {
    /// Also gives each passage's placement. `probes` gives all of one passage's, in any order.
    pub fn take<Probes: Iterator<Item = Probe>>(
        passages: &[Passage],
        given: Option<Zone>,
        probes: impl Fn(PassageId) -> Probes,
    ) -> (Self, Vec<Placement>) {
        let placements = Placement::of_each(passages, given);
        let mut census = Census { passages, placements, inventory: Self::default() };
        census.admit_sole_quotations();
        census.find_zones(&probes);
        let identities = servers::identify(passages, &census.placements);
        census.inventory.repeated_times = identities.repeated_times;
        for (id, server) in identities.renamed {
            census.change_origin(id, |origin| origin.server = server);
        }
        census.tell_namesakes_apart();
        census.find_add_ons();
        census.sort_out_etcd(&probes);
        census.finish(given)
    }
}

impl Census<'_> {
    /// The passages that decide something, and are of one of these kinds.
    fn of_kinds(&self, kinds: &[LogKind]) -> impl Iterator<Item = PassageId> {
        (0..self.passages.len()).filter(|&id| {
            self.passages[id].kind.is_some_and(|kind| kinds.contains(&kind))
                && self.placements[id].origin.bystander.is_none()
        })
    }

    /// All passages of each server that has one of this kind, but for those of other known kinds.
    fn servers(&self, kind: LogKind) -> BTreeMap<Arc<str>, Vec<PassageId>> {
        let name = |id: PassageId| &self.placements[id].origin.server;
        let mut servers: BTreeMap<_, _> =
            self.of_kinds(&[kind]).map(|id| (name(id).clone(), Vec::new())).collect();
        for (id, passage) in self.passages.iter().enumerate() {
            if passage.kind.is_none_or(|its| its == kind)
                && self.placements[id].origin.bystander.is_none()
                && let Some(ids) = servers.get_mut(name(id))
            {
                ids.push(id);
            }
        }
        servers
    }

    fn content(&self, ids: impl IntoIterator<Item = PassageId>) -> Content {
        let mut content = Content::default();
        ids.into_iter().for_each(|id| content.absorb(&self.passages[id].content));
        content
    }

    fn change_origin(&mut self, id: PassageId, change: impl FnOnce(&mut Origin)) {
        change(Arc::make_mut(&mut self.placements[id].origin));
    }

    fn set_aside(&mut self, ids: &[PassageId], why: Bystander) {
        ids.iter().for_each(|&id| self.change_origin(id, |origin| origin.bystander = Some(why)));
    }

    /// A quotation is better than nothing.
    fn admit_sole_quotations(&mut self) {
        if self.of_kinds(&[LogKind::Apiserver, LogKind::Audit, LogKind::Etcd]).next().is_none() {
            for id in 0..self.passages.len() {
                if self.placements[id].origin.bystander.is_some() {
                    self.change_origin(id, |origin| origin.bystander = None);
                }
            }
        }
    }

    /// The probes of these passages, with their times as far as those are settled.
    fn references<Probes: Iterator<Item = Probe>>(
        &self,
        ids: impl Iterator<Item = PassageId>,
        probes: &impl Fn(PassageId) -> Probes,
    ) -> impl Iterator<Item = Probe> {
        let has_any = |&id: &PassageId| self.passages[id].probes.iter().next().is_some();
        ids.filter(has_any)
            .flat_map(move |id| probes(id).map(move |it| self.placements[id].probe(it)))
    }

    fn find_zones<Probes: Iterator<Item = Probe>>(
        &mut self,
        probes: &impl Fn(PassageId) -> Probes,
    ) {
        let (mut doubtful, mut certain) = (BTreeMap::<_, Vec<PassageId>>::new(), Vec::new());
        for (id, Passage { origin, clock, .. }) in self.passages.iter().enumerate() {
            if self.placements[id].is_in_doubt() {
                doubtful.entry((&origin.family, &origin.server)).or_default().push(id);
            } else if clock.year == YearBasis::Known {
                certain.push(id);
            }
        }
        let (clocks, references) =
            (Vec::from_iter(doubtful.into_values()), self.references(certain.into_iter(), probes));
        let (_, zones) = placement::line_up(
            Question::Zone,
            &clocks,
            self.passages,
            &self.placements,
            references,
        );
        for (id, zone) in zones {
            self.placements[id].zone = zone;
        }
        let range_where = |is_unknown: bool| {
            let deciding = self.of_kinds(&[LogKind::Apiserver, LogKind::Audit, LogKind::Etcd]);
            let ids = deciding.filter(|&id| self.placements[id].has_no_zone() == is_unknown);
            ids.map(|id| self.placements[id].range(self.passages[id].range)).reduce(Interval::hull)
        };
        self.inventory.has_a_stray_zone = range_where(true)
            .zip(range_where(false))
            .is_some_and(|(unknown, known)| !unknown.overlaps(known));
    }

    fn tell_namesakes_apart(&mut self) {
        let origins = self.placements.iter().map(|placement| &placement.origin);
        let pods = origins.filter_map(|it| Some((it.server.clone(), it.namespace.clone()?)));
        let shared = servers::names_in_several_namespaces(pods);
        for id in 0..self.placements.len() {
            if shared.contains(&self.placements[id].origin.server) {
                self.change_origin(id, Origin::name_by_namespace);
            }
        }
    }

    fn find_add_ons(&mut self) {
        let all = self.content(self.of_kinds(&[LogKind::Apiserver, LogKind::Audit]));
        for ids in self.servers(LogKind::Apiserver).values().filter(|_| all.is_of_the_core) {
            let Content { requests, is_of_the_core, .. } = self.content(ids.iter().copied());
            if bystanders::is_an_add_on(requests, is_of_the_core) {
                self.set_aside(ids, Bystander::AddOn);
            }
        }
    }

    /// Calls that are found among the requests show both whose a member is and how its clock stands.
    fn sort_out_etcd<Probes: Iterator<Item = Probe>>(
        &mut self,
        probes: &impl Fn(PassageId) -> Probes,
    ) {
        let of_apiservers = || self.of_kinds(&[LogKind::Apiserver, LogKind::Audit]);
        let (names, members): (Vec<_>, Vec<_>) = self.servers(LogKind::Etcd).into_iter().unzip();
        let requests = self.references(of_apiservers(), probes);
        let (histories, skews) =
            placement::line_up(Question::Skew, &members, self.passages, &self.placements, requests);

        let namespace = |id: PassageId| &self.passages[id].origin.namespace;
        let evidence = members.iter().zip(&histories).map(|(ids, history)| EtcdEvidence {
            content: self.content(ids.iter().copied()),
            namespace: ids.iter().find_map(|&id| namespace(id).clone()),
            calls: CallCounts {
                sought: history.probes,
                found: history.offsets().map(|offset| history.pairs_showing(offset)).sum(),
            },
        });
        let apiservers = ApiserverEvidence {
            has_any_log: of_apiservers().next().is_some(),
            namespaces: of_apiservers().filter_map(|id| namespace(id).as_deref()).collect(),
        };
        let evidence: Vec<_> = evidence.collect();
        let are_others = bystanders::are_of_another_etcd(&evidence, &apiservers);
        let kept = evidence.into_iter().zip(&are_others).filter(|(_, is_other)| !**is_other);
        self.inventory.etcd_clusters =
            bystanders::clusters_in_doubt(&Vec::from_iter(kept.map(|(it, _)| it)));

        for (id, skew) in skews {
            self.placements[id].skew = skew;
        }
        let mut ours = Vec::new();
        for (index, member) in names.into_iter().enumerate() {
            if are_others[index] {
                self.set_aside(&members[index], Bystander::OtherEtcd);
                members[index].iter().for_each(|&id| self.placements[id].skew = Default::default());
            } else {
                ours.push((member, &histories[index]));
            }
        }
        self.note_skews(&ours);
    }

    fn note_skews(&mut self, members: &[(Arc<str>, &ClockHistory)]) {
        let has = |kind| self.of_kinds(&[kind]).next().is_some();
        let (has_audit_log, has_own_log) = (has(LogKind::Audit), has(LogKind::Apiserver));
        let is_known = |history: &ClockHistory| history.offsets().next().is_some();
        let drifts = Vec::from_iter(
            members.iter().filter_map(|(name, it)| greatest_drift(name.clone(), it)),
        );
        // Where the requests are known and one clock is right, a member with little to show is trusted.
        let are_all_in_doubt =
            !drifts.is_empty() || !(has_audit_log || members.iter().any(|(_, it)| is_known(it)));
        for (name, history) in members.iter().filter(|_| has_audit_log || has_own_log) {
            if !is_known(history)
                && (are_all_in_doubt || (has_audit_log && history.probes >= TELLING_CALLS))
            {
                self.inventory.unchecked_clocks.push(name.clone());
            }
        }
        self.inventory.drifts = drifts;
    }

    fn finish(self, given: Option<Zone>) -> (Inventory, Vec<Placement>) {
        let deciding = || self.of_kinds(&[LogKind::Apiserver, LogKind::Audit, LogKind::Etcd]);
        let by_names = || deciding().find_map(|id| Platform::of_origin(&self.passages[id].origin));
        // A provider does not give out etcd's log.
        let has_etcds_log = self.of_kinds(&[LogKind::Etcd]).next().is_some();
        let by_names = || by_names().filter(|&it| it != Platform::Hosted || !has_etcds_log);
        let platform = self.content(deciding()).platform.or_else(by_names).unwrap_or_default();
        let Self { passages, placements, inventory } = self;

        let logs = logs::used_logs(passages, &placements);
        let of_the_given_zone =
            || Some(given?.offsets(logs.first()?.range.end.at(UtcOffset::UTC)).first_time);
        let offset = logs::prevailing_offset(passages, &placements).or_else(of_the_given_zone);
        let of_use = passages
            .iter()
            .zip(&placements)
            .filter(|(it, _)| it.kind.is_some_and(|kind| kind != LogKind::Other));
        let bystanders = of_use.filter_map(|(_, Placement { origin, .. })| {
            let why = origin.bystander?;
            Some((
                why,
                if why == Bystander::Quotation { &origin.file } else { &origin.server }.clone(),
            ))
        });
        let (bystanders, offset) = (bystanders.collect(), offset.unwrap_or_default());
        (Inventory { logs, bystanders, offset, platform, ..inventory }, placements)
    }
}

fn greatest_drift(member: Arc<str>, history: &ClockHistory) -> Option<Drift> {
    let ahead =
        history.offsets().max_by_key(|offset| offset.abs()).filter(|&it| it != Duration::ZERO)?;
    let is_temporary = history.offsets().count() > 1;
    Some(Drift { member, ahead, pairs: history.pairs_showing(ahead), is_temporary })
}
