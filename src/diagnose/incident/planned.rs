//! Planned work is no sign of trouble. It is in an incident only if it hurt some request.

use super::Facts;
use crate::diagnose::Occurrence;
use crate::diagnose::history::Restart;
use crate::model::{Duration, EventKind, Interval, LogKind, SECOND, UsedLog};

const LONGEST_TURN: Duration = Duration::seconds(1800);
const LONGEST_RESTART: Duration = Duration::seconds(120);

/// The server was told to stop in its turn, and another was there all the while. One that is stopped
/// alone may have failed its liveness probe.
pub fn is_a_rolling_restart(restart: &Restart<'_>, facts: &Facts<'_>) -> bool {
    let was_up = |log: &UsedLog| {
        let is_down_too = |it: &Restart<'_>| {
            facts.names[it.started.writer] == *log.name && it.down.overlaps(restart.down)
        };
        log.kind == LogKind::Apiserver
            && log.range.contains(restart.down)
            && !facts.history.restarts.iter().any(is_down_too)
    };
    let turns =
        Interval::new(restart.down.start - LONGEST_TURN, restart.down.end + LONGEST_RESTART);
    let is_anothers_turn = |it: &Restart<'_>| {
        it.started.writer != restart.started.writer
            && it.stopping.is_some()
            && it.down.overlaps(turns)
    };
    restart.stopping.is_some()
        && facts.history.restarts.iter().any(is_anothers_turn)
        && facts.logs.iter().any(was_up)
}

/// An apiserver that has the addresses of all members goes on dialling one that is gone, and uses the others.
pub fn is_a_dial_of_a_spare_member(dial: &Occurrence, facts: &Facts<'_>) -> bool {
    let history = facts.history;
    let by_etcds_logs = || {
        let mut stops =
            history.downtimes.iter().filter(|it| it.last_line.kind == EventKind::Stopping);
        let mut elections = history.interregnums.iter().filter(|it| !it.is_planned);
        history.has_peers(dial.interval.start)
            && stops.any(|it| it.down.padded(SECOND).contains(dial.interval))
            && !elections.any(|it| it.interval.overlaps(dial.interval))
    };
    facts.stored_throughout(dial.interval.padded(SECOND * 2)).unwrap_or_else(by_etcds_logs)
}

/// The member that could not be reached was back as soon as one that is restarted is.
pub fn is_a_brief_absence(probe: &Occurrence, facts: &Facts<'_>) -> bool {
    let between = |start, end| {
        facts
            .events_starting_in(Interval::new(start, end))
            .iter()
            .filter(|it| it.writer == probe.writer)
    };
    let now = probe.interval.start;
    let mut losses = between(now - LONGEST_RESTART, now)
        .filter(|it| matches!(it.kind, EventKind::PeerLost { .. }));
    let gone = losses.next_back().map_or(probe.since, |loss| loss.interval.start);
    between(now, gone + LONGEST_RESTART).any(|it| it.kind == EventKind::PeerBack)
}
