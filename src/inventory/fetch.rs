//! What was asked of a cluster, and what it did not give. It is saved beside the logs that it gave.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::logs::LONGEST_HEALTHY_SILENCE;
use crate::model::{Filter, Instant, Interval, LogKind, Moment, Times, UsedLog};

/// A later release must still read this, since people attach the folder to tickets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FetchRecord {
    /// The version of this format. The file is recognised by this key, so it comes first.
    pub klogspan_fetch: u32,
    pub context: String,
    /// The time that was asked about. The logs reach a little beyond it.
    pub range: Interval,
    /// It ends when the fetch began, so all that the logs have from its start on is meant.
    pub is_up_to_now: bool,
    /// The pods that were running, each with the time up to which all of its lines were read.
    pub running: Vec<(String, Instant)>,
    pub gaps: Vec<FetchGap>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FetchGap {
    /// It is absent where no pod was found.
    pub pod: Option<Arc<str>>,
    pub log: LogKind,
    pub time: Interval,
    pub obstacle: Obstacle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    /// It holds the right that was missing, such as `get nodes/proxy`.
    Forbidden(String),
    /// It holds the words of the server or of the network.
    Failed(String),
    /// The node has nothing of that time.
    Gone,
    /// The container has ended, and has not been started again.
    Stopped,
    TooLarge,
    NoAuditFile,
    /// It holds the audit log's path on the node.
    OutsideVarLog(String),
    NoPod,
    Interrupted,
}

impl FetchRecord {
    /// Gives the filter this range, in place of any that it has.
    pub fn set_range_of(&self, filter: &mut Filter) {
        filter.since = Some(Moment::Instant(self.range.start));
        filter.until = (!self.is_up_to_now).then_some(Moment::Instant(self.range.end));
    }

    /// A member's silence is evidence only while its log is known to be whole. A file cannot show
    /// that for the time after its last line, but the fetch can.
    pub fn vouch_for(&self, logs: &mut [UsedLog]) {
        for log in logs.iter_mut().filter(|log| log.kind == LogKind::Etcd) {
            let mut whole = Vec::from_iter(log.unbroken.iter());
            if let Some(&(_, until)) = self.running.iter().find(|(pod, _)| **pod == *log.name) {
                let silence = Interval::new(log.range.end, until.max(log.range.end));
                if silence.length() <= LONGEST_HEALTHY_SILENCE {
                    log.range.end = silence.end;
                    whole.push(silence);
                }
            }
            let its_gaps = self.gaps.iter().filter(|gap| gap.pod.as_ref() == Some(&log.name));
            let missing = Times::from_iter(its_gaps.map(|gap| gap.time));
            let less_the_gaps = |part: Interval| {
                let fetched = missing.gaps().filter(move |it| it.overlaps(part));
                fetched.map(move |it| it.clipped_to(part))
            };
            log.unbroken = whole.into_iter().flat_map(less_the_gaps).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MINUTE;

    fn minutes(start: i64, end: i64) -> Interval {
        Interval::new(Instant::default() + MINUTE * start, Instant::default() + MINUTE * end)
    }

    #[test]
    fn a_running_member_is_a_witness_up_to_the_fetch_but_not_in_a_gap() {
        let unbroken = |running: &str, until| {
            let (kind, range) = (LogKind::Etcd, minutes(0, 10));
            let (name, unbroken) = (Arc::<str>::from("etcd-1"), Times::from_iter([range]));
            let (pod, obstacle) = (Some(name.clone()), Obstacle::Gone);
            let gaps = vec![FetchGap { pod, log: kind, time: minutes(2, 3), obstacle }];
            let running = vec![(running.into(), minutes(0, until).end)];
            let mut logs = [UsedLog { kind, name, range, unbroken, lacks_info: false }];
            FetchRecord { running, gaps, ..FetchRecord::default() }.vouch_for(&mut logs);
            Vec::from_iter(logs[0].unbroken.iter())
        };
        assert_eq!(unbroken("etcd-1", 14), [minutes(0, 2), minutes(3, 14)]);
        assert_eq!(unbroken("etcd-2", 14), [minutes(0, 2), minutes(3, 10)]);
        assert_eq!(unbroken("etcd-1", 30), [minutes(0, 2), minutes(3, 10)]);
    }
}
