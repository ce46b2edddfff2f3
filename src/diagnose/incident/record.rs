//! All that is kept of an incident.

use std::collections::BTreeMap;

use super::errors::{self, LoggedError};
use super::{Explanation, Lack, rules};
use crate::diagnose::track::TroubleTrack;
use crate::diagnose::{
    Call, Citation, Lease, Member, Name, Ranked, Risk, UsageChange, figures, leases,
};
use crate::model::{
    Cause, Duration, ErrorDetail, Instant, Interval, MINUTE, Reason, SpanAddress, Split,
};
#[cfg(feature = "cli")]
use crate::model::{Filter, UtcOffset};

/// In ranking incidents, a failed request weighs as much as one that waited this long.
pub const FAILURE: Duration = Duration::seconds(2);
pub const VICTIMS: usize = 10;

/// A stretch of slow or failed requests, or of a server or etcd being down, across all servers.
// Its figures are of the calls that pass the filters.
#[derive(Clone, Debug)]
pub struct Incident {
    /// The pieces of one long incident share it.
    pub(crate) number: u32,
    /// Which piece it is, from 1, and when the first began.
    pub(crate) piece: u32,
    pub(crate) began: Instant,
    pub(crate) track: TroubleTrack,
    pub(crate) interval: Interval,
    /// It is the trouble that went on between other incidents.
    pub(crate) is_steady: bool,
    /// The apiservers that the logs show to be in it.
    pub(crate) servers: Vec<Name>,
    /// Some of its requests are from an audit log that does not say whose they are.
    pub(crate) is_partly_unplaced: bool,
    /// The slow and the failed requests in it.
    pub requests: u64,
    /// All that ended or hung in its time, quick ones too, where a log of requests covers it.
    pub(crate) all_requests: Option<u64>,
    pub(crate) background: u64,
    /// Requests that the server failed or turned away.
    pub failed: u64,
    /// Requests whose receipt the audit log has, and not their end.
    pub(crate) unfinished: u64,
    /// Requests that took 500 ms or more.
    pub(crate) slow: u64,
    pub(crate) split: Split,
    /// How many of its requests have each cause or, if it has none, how many background calls.
    pub(crate) calls_by_cause: [u64; Cause::ALL.len()],
    /// Where its requests waited.
    pub cause: Cause,
    /// Why it happened, or else what would help to tell.
    pub(crate) explanation: Result<Explanation, Lack>,
    /// The words of its errors that say what to fix.
    pub(crate) detail: Option<ErrorDetail>,
    /// What is missing of etcd's logs, where its reason may be only the symptom of another.
    pub(crate) etcd_lack: Option<Lack>,
    /// The members that the logs speak of, and whose own logs are missing.
    pub(crate) members_without_logs: Vec<Member>,
    /// A few lines: those that show the reason, or with no reason the trouble.
    pub evidence: Vec<Citation>,
    /// The errors that came with it, and that no rule knows.
    pub(crate) errors: Vec<LoggedError>,
    /// The lines that are its signs, where it has no calls.
    pub(crate) lines: u64,
    /// Who made the load. Empty with neither an audit log nor httplog.
    pub(crate) load: Vec<UsageChange>,
    /// Who suffered most. A client that is the reason is not among them.
    pub(crate) clients: Vec<Ranked>,
    pub(crate) namespaces: Vec<Ranked>,
    /// The leases that were lost or at risk, the worst first.
    pub(crate) leases: Vec<Lease>,
    /// The apiservers that restarted in it, and when each first did.
    pub(crate) restarted: BTreeMap<Name, Instant>,
    /// etcd's leader at its end, if that changed, and when it won.
    pub(crate) new_leader: Option<(Member, Instant)>,
    /// The traces of its requests. Nothing if they are very many.
    pub(crate) request_spans: Vec<SpanAddress>,
    pub(crate) longest_call: Duration,
    /// Some of its calls are kept or sent.
    pub(crate) has_watched_calls: bool,
    /// A few of those, the worst first.
    pub(crate) worst_calls: Vec<Call>,
}

impl Incident {
    /// When its first sign of trouble began.
    pub fn start_time(&self) -> std::time::SystemTime {
        self.interval.start.into()
    }

    /// How long it lasted.
    pub fn duration(&self) -> std::time::Duration {
        self.interval.length().into()
    }

    /// Its root cause, if the logs show one.
    pub fn reason(&self) -> Option<Reason> {
        self.explanation.as_ref().ok().map(Explanation::reason)
    }

    /// `stated` if a line states its reason, and `likely` if that was inferred.
    pub(crate) fn confidence(&self) -> Option<&'static str> {
        Some(if self.explanation.as_ref().ok()?.is_inferred() { "likely" } else { "stated" })
    }

    /// The client that is its reason.
    pub(crate) fn culprit(&self) -> Option<Name> {
        self.explanation.as_ref().ok()?.culprit()
    }

    /// Readies it to be shown. `shows_blocks` says whether every apiserver's own log would have a block for a slow request.
    pub(crate) fn conclude(&mut self, shows_blocks: bool) {
        if shows_blocks && matches!(self.explanation, Err(Lack::Blocks)) {
            self.explanation = Err(Lack::Metrics);
        }
        self.errors.retain(|error| error.is_notable);
    }

    /// Whether a report with this filter would have it, if the calls that pass were watched.
    #[cfg(feature = "cli")]
    pub(crate) fn passes(&self, filter: &Filter, offset: UtcOffset) -> bool {
        self.has_watched_calls
            || (filter.asks_only_about_time() && filter.covers(self.interval, offset))
    }

    /// Takes in the next piece of it.
    pub(in crate::diagnose) fn absorb(&mut self, mut piece: Self) {
        self.interval = self.interval.hull(piece.interval);
        self.is_steady |= piece.is_steady;
        self.is_partly_unplaced |= piece.is_partly_unplaced;
        self.requests += piece.requests;
        self.all_requests = self.all_requests.zip(piece.all_requests).map(|(one, more)| one + more);
        self.background += piece.background;
        self.failed += piece.failed;
        self.unfinished += piece.unfinished;
        self.slow += piece.slow;
        self.lines += piece.lines;
        self.split += piece.split;
        self.calls_by_cause
            .iter_mut()
            .zip(piece.calls_by_cause)
            .for_each(|(sum, more)| *sum += more);
        self.cause = cause(&self.split, self.reason());
        if let (Ok(explanation), Ok(more)) = (&mut self.explanation, &piece.explanation) {
            explanation.absorb(more);
        }
        for (ranking, more) in
            [(&mut self.clients, piece.clients), (&mut self.namespaces, piece.namespaces)]
        {
            *ranking = figures::worst_hit(ranking, &more, VICTIMS);
        }
        self.servers = rules::distinct(self.servers.iter().copied().chain(piece.servers));
        for (server, time) in piece.restarted {
            self.restarted.entry(server).or_insert(time);
        }
        self.leases = leases::worst_of_each(self.leases.iter().chain(&piece.leases));
        self.new_leader = piece.new_leader.or(self.new_leader);
        // What begins with a later piece did not begin with the incident.
        let may_be_new = matches!(self.track, TroubleTrack::Core | TroubleTrack::Errors);
        piece.errors.iter_mut().for_each(|error| error.is_notable &= may_be_new);
        errors::add_to(&mut self.errors, piece.errors);
        errors::keep_the_worst(&mut self.errors);
    }

    /// The apiserver's log and the audit log each have a line for one.
    pub(crate) fn rejections(&self) -> u64 {
        if let Ok(Explanation::Stated { lines, .. }) = self.explanation {
            lines
        } else {
            self.lines
        }
    }

    /// The time that was waited, with failures and outages weighed in. A lost lease outweighs all.
    pub(in crate::diagnose) fn harm(&self) -> (bool, Duration) {
        let has_lost_a_lease = self.leases.iter().any(|lease| lease.risk == Risk::Lost);
        let turned_away =
            if self.track == TroubleTrack::Credentials { self.rejections() } else { 0 };
        let waited = self.split.total() + FAILURE * (self.failed + turned_away) as i64;
        // Most of a flood's waiting is its own.
        let by_others: Duration = self.clients.iter().map(|client| client.tally.total).sum();
        let waited = if self.culprit().is_some() { by_others + waited / 10 } else { waited };
        let harm = waited + self.interval.length();
        // What is always there counts for a minute of it, so that the bursts come first.
        let minutes = self.interval.length().nanos() / MINUTE.nanos();
        let is_steady = self.is_steady || (self.track != TroubleTrack::Core && minutes > 0);
        (has_lost_a_lease, if is_steady { waited / minutes.max(1) } else { harm })
    }
}

/// Time that no log explains was spent where the reason is.
pub fn cause(split: &Split, reason: Option<Reason>) -> Cause {
    let mut split = *split;
    if let Some(cause) = reason.and_then(Reason::cause) {
        split.transfer(Cause::Unknown, cause, Duration::MAX);
    }
    split.cause()
}
