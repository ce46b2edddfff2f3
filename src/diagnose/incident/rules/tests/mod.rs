//! Each rule holds at each of its thresholds, and does not hold one step beyond.

mod sketch;

use super::{Diagnosis, apiserver, callee, etcd_down, etcd_slow, heavy_client, stated};
use crate::diagnose::etcd::Activity;
use crate::diagnose::incident::scene::Scene;
use crate::model::Reason::{self, *};
use crate::model::{Cause, EventKind, Operation, StorageFault, StorageUse};
use sketch::{APISERVER, Sketch};

const MEMBERS: [&str; 3] = ["etcd-1", "etcd-2", "etcd-3"];
const CLIENTS: [&str; 3] = ["kubelet", "scheduler", "operator"];
const LOST: EventKind = EventKind::LeaderLost { member: 1, leader: 2 };
const ELECTED: EventKind = EventKind::LeaderElected { member: 1, leader: 3, previous: None };

#[track_caller]
fn assert_edge<T>(
    rule: fn(&Scene<'_>) -> Option<Diagnosis>,
    (within, reason): (T, Reason),
    beyond: T,
    draw: impl Fn(&mut Sketch, T),
) {
    let judged = [within, beyond].map(|value| {
        let mut sketch = Sketch::default();
        draw(&mut sketch, value);
        sketch.judged_by(rule)
    });
    assert_eq!(judged, [Some(reason), None]);
}

/// Four calls, of which so many are running at 0.
fn calls_at_the_start(sketch: &mut Sketch, running: i64) {
    for index in 0..4 {
        sketch.call(if index < running { 0..1000 } else { 20_000..21_000 }, "kubelet");
    }
}

#[test]
fn a_refusal_must_touch_half_of_the_calls() {
    let no_leader =
        EventKind::StorageFailed { fault: StorageFault::NoLeader, during: StorageUse::Request };
    let rules: [(fn(&Scene<'_>) -> _, _, _); 3] = [
        (etcd_down::over_quota, EventKind::NoSpace, EtcdQuota),
        (etcd_down::no_quorum, no_leader, EtcdQuorum),
        (callee::failing_kms, EventKind::KmsFailed, Kms),
    ];
    for (rule, kind, reason) in rules {
        assert_edge(rule, (2, reason), 1, |sketch, running| {
            calls_at_the_start(sketch, running);
            sketch.event(APISERVER, 0..0, kind.clone());
        });
    }
}

/// A delay counts with 400 ms on each side, for the clocks.
#[test]
fn a_stated_delay_must_cover_two_fifths_of_the_waiting() {
    let rules: [(fn(&Scene<'_>) -> _, _, _); 3] = [
        (etcd_slow::defragmentation, EventKind::Defragmented, EtcdDefrag),
        (etcd_slow::slow_sync, EventKind::SlowSync, EtcdDisk),
        (etcd_slow::slow_sql, EventKind::SlowSql, Sql),
    ];
    for (rule, kind, reason) in rules {
        assert_edge(rule, (3200, reason), 3199, |sketch, length| {
            sketch.call(0..10_000, "kubelet");
            sketch.event("etcd-1", 1000..1000 + length, kind.clone());
        });
    }
}

#[test]
fn storage_explains_nothing_if_over_three_quarters_of_the_time_were_a_webhooks() {
    assert_edge(etcd_slow::slow_sync, (3000, EtcdDisk), 3001, |sketch, length| {
        sketch.call(0..1000, "kubelet");
        sketch.request(0..length, "operator", Operation::Create, Cause::Webhook);
        sketch.event("etcd-1", 0..1000, EventKind::SlowSync);
    });
}

#[test]
fn three_seconds_without_a_leader_are_a_loss_of_quorum() {
    assert_edge(etcd_down::no_quorum, (3000, EtcdQuorum), 2999, |sketch, length| {
        sketch.call(0..5000, "kubelet");
        sketch.event("etcd-1", 0..0, LOST);
        sketch.event("etcd-1", length..length, ELECTED);
    });
}

#[test]
fn a_member_is_cut_off_only_if_a_majority_is_seen_to_keep_its_leader() {
    let judged = [&MEMBERS[..], &MEMBERS[..2]].map(|logs| {
        let mut sketch = Sketch::default();
        sketch.etcd_logs(logs);
        sketch.call(0..5000, "kubelet");
        sketch.event("etcd-1", 0..0, LOST);
        sketch.event("etcd-2", 0..0, EventKind::PeerLost { peer: 1 });
        sketch.judged_by(etcd_down::no_quorum)
    });
    assert_eq!(judged, [Some(EtcdPeers), Some(EtcdQuorum)]);
}

#[test]
fn an_election_is_not_the_first_cause_after_two_late_heartbeats() {
    assert_edge(etcd_down::election, (1, EtcdElection), 2, |sketch, late| {
        sketch.call(0..5000, "kubelet");
        for index in 0..late {
            sketch.record("etcd-2", index * 500..index * 500 + 300, Activity::LateHeartbeat, 0);
        }
        sketch.event("etcd-1", 2000..2000, LOST);
        sketch.event("etcd-1", 3000..3000, ELECTED);
    });
}

#[test]
fn a_failed_dial_needs_a_call_of_four_seconds() {
    assert_edge(etcd_down::unreachable, (4000, EtcdUnreachable), 3999, |sketch, length| {
        sketch.call(0..length, "kubelet");
        sketch.event(APISERVER, 0..0, EventKind::DialFailed { address: None });
    });
}

#[test]
fn failures_that_have_recurred_for_over_five_minutes_explain_nothing() {
    let rules: [(fn(&Scene<'_>) -> _, _, _); 2] = [
        (etcd_down::unreachable, EventKind::DialFailed { address: None }, EtcdUnreachable),
        (callee::failing_kms, EventKind::KmsFailed, Kms),
    ];
    for (rule, kind, reason) in rules {
        assert_edge(rule, (300_000, reason), 300_001, |sketch, age: i64| {
            sketch.call(0..5000, "kubelet");
            for time in [-age, -200_000, -100_000, 0] {
                sketch.event(APISERVER, time..time, kind.clone());
            }
        });
    }
}

#[test]
fn a_restart_must_begin_within_three_seconds_of_the_trouble() {
    assert_edge(apiserver::restart, (3000, ApiserverRestart), 3001, |sketch, time| {
        sketch.call(0..9000, "kubelet");
        sketch.event(APISERVER, time..time, EventKind::Stopping);
        sketch.event(APISERVER, 8000..8000, EventKind::Started { version: None });
    });
}

#[test]
fn a_flood_is_ten_requests_five_times_the_usual_and_most_of_the_time() {
    let edges =
        [((10, 0, 501), (9, 0, 501)), ((20, 4, 501), (19, 4, 501)), ((20, 0, 501), (20, 0, 500))];
    for (within, beyond) in edges {
        assert_edge(heavy_client::flood, (within, HeavyClient), beyond, |sketch, busiest| {
            let (lists, before, time) = busiest;
            sketch.call(0..1000, "kubelet");
            sketch.load(lists, before, time);
            sketch.load(1, 1, 1000 - time);
        });
    }
}

#[test]
fn slow_lists_are_a_load_from_eight_at_once_or_five_alone() {
    for (within, has_company) in [(8, true), (5, false)] {
        assert_edge(
            heavy_client::slow_lists,
            (within, HeavyClient),
            within - 1,
            |sketch, lists| {
                for _ in 0..lists {
                    sketch.request(0..1000, "operator", Operation::List, Cause::Etcd);
                }
                if has_company {
                    sketch.call(0..1000, "kubelet");
                }
            },
        );
    }
}

#[test]
fn large_reads_are_eight_of_eight_mebibytes_with_three_at_once() {
    let within = (8, 8 << 20, 3);
    for beyond in [(7, 8 << 20, 3), (8, (8 << 20) - 1, 3), (8, 8 << 20, 2)] {
        assert_edge(heavy_client::large_reads, (within, HeavyClient), beyond, |sketch, reads| {
            let (count, bytes, at_once) = reads;
            sketch.call(0..4000, "kubelet");
            for start in (0..count).map(|index| index / at_once * 1000) {
                sketch.record("etcd-1", start..start + 900, Activity::Scan, bytes);
            }
        });
    }
}

/// Heartbeats that are `length` late each second. The leader logs work during so many of them, and
/// a request arrives during so many.
fn late_heartbeats(sketch: &mut Sketch, [count, length, with_work, with_arrivals]: [i64; 4]) {
    sketch.call(0..count * 1000, "kubelet");
    for (index, start) in (0..count).map(|index| (index, index * 1000)) {
        sketch.record("etcd-1", start..start + length, Activity::LateHeartbeat, 0);
        if index < with_work {
            sketch.record("etcd-1", start + 100..start + 100, Activity::Upkeep, 0);
        }
        if index < with_arrivals {
            sketch.call(start + 100..start + 700, "operator");
        }
    }
}

#[test]
fn a_late_leader_that_works_during_a_third_of_its_delays_has_a_slow_disk() {
    for beyond in [[7, 250, 2, 0], [6, 249, 2, 0]] {
        assert_edge(etcd_slow::late_leader, ([6, 250, 2, 0], EtcdDisk), beyond, late_heartbeats);
    }
}

#[test]
fn one_that_works_during_a_sixth_while_requests_arrive_has_no_cpu() {
    for beyond in [[5, 375, 1, 3], [6, 374, 1, 3], [6, 375, 1, 2]] {
        assert_edge(etcd_slow::late_leader, ([6, 375, 1, 3], EtcdPaused), beyond, late_heartbeats);
    }
}

#[test]
fn a_members_disk_is_slow_from_two_applies_of_a_quarter_second() {
    for beyond in [(1, 250), (2, 249)] {
        assert_edge(etcd_slow::slow_member, ((2, 250), EtcdDisk), beyond, |sketch, applies| {
            let (count, length) = applies;
            sketch.call(0..1000, "kubelet");
            for start in (0..count).map(|index| index * 400) {
                sketch.record("etcd-1", start..start + length, Activity::SlowApply, 0);
            }
        });
    }
}

#[test]
fn a_member_has_no_cpu_from_three_bursts() {
    assert_edge(etcd_slow::slow_member, (3, EtcdPaused), 2, |sketch, bursts| {
        sketch.call(0..bursts * 700, "kubelet");
        for start in (0..bursts * 3).map(|index| index / 3 * 700) {
            sketch.record("etcd-1", start..start + 700, Activity::Call, 0);
        }
    });
}

#[test]
fn an_apiserver_has_no_cpu_from_three_bursts_of_three_clients() {
    for beyond in [(2, 3), (3, 2)] {
        assert_edge(apiserver::paused, ((3, 3), ApiserverPaused), beyond, |sketch, work| {
            let (bursts, clients) = work;
            for index in 0..bursts * 3 {
                let start = index as i64 / 3 * 700;
                sketch.call(start..start + 700, CLIENTS[index % clients]);
            }
        });
    }
}

#[test]
fn a_webhook_is_slow_if_it_has_over_half_of_the_time() {
    assert_edge(callee::slow_or_failing, (1001, Webhook), 1000, |sketch, length| {
        sketch.call(0..1000, "kubelet");
        sketch.request(0..length, "operator", Operation::Create, Cause::Webhook);
    });
}

#[test]
fn a_webhook_is_failing_from_three_lines_unless_over_a_fifth_of_the_calls_are_reads() {
    let failed = EventKind::WebhookFailed { webhook: "a".into(), failed_open: false };
    for beyond in [(2, 4), (3, 3)] {
        assert_edge(callee::slow_or_failing, ((3, 4), Webhook), beyond, |sketch, counts| {
            let (lines, writes) = counts;
            for operation in [Operation::Create].repeat(writes).into_iter().chain([Operation::Get])
            {
                sketch.request(0..1000, "operator", operation, Cause::Unknown);
            }
            for _ in 0..lines {
                sketch.event(APISERVER, 500..500, failed.clone());
            }
        });
    }
}

/// Calls of 600 ms that end at any time, as they do behind a slow network.
fn steadily_slow_calls(sketch: &mut Sketch, count: usize, clients: usize) {
    for index in 0..count {
        let start = index as i64 * 100;
        sketch.call(start..start + 600, CLIENTS[index % clients]);
    }
}

#[test]
fn peers_are_slow_from_six_waits_if_every_member_is_seen_and_none_stalls() {
    for beyond in [(5, 3, 249), (6, 2, 249), (6, 3, 250)] {
        assert_edge(etcd_slow::slow_peers, ((6, 3, 249), EtcdPeers), beyond, |sketch, values| {
            let (waits, logs, apply) = values;
            sketch.etcd_logs(&MEMBERS[..logs]);
            steadily_slow_calls(sketch, 10, 3);
            sketch.record("etcd-2", 0..apply, Activity::SlowApply, 0);
            for start in (0..waits).map(|index| index * 100) {
                sketch.record("etcd-1", start..start + 600, Activity::Call, 0);
            }
        });
    }
}

#[test]
fn the_path_to_etcd_is_slow_if_every_member_is_seen_and_logs_a_tenth_of_the_calls_at_most() {
    let rule = apiserver::slow_path_to_etcd;
    for beyond in [(9, 3, 3), (10, 2, 3), (10, 3, 2)] {
        assert_edge(rule, ((10, 3, 3), PathToEtcd), beyond, |sketch, (calls, logs, clients)| {
            sketch.etcd_logs(&MEMBERS[..logs]);
            steadily_slow_calls(sketch, calls, clients);
            sketch.record("etcd-1", 0..600, Activity::Call, 0);
        });
    }
}

#[test]
fn an_incident_must_lie_within_the_compaction() {
    assert_edge(etcd_slow::compaction, (5500, EtcdCompaction), 5501, |sketch, end| {
        sketch.call(1000..end, "kubelet");
        sketch.event(MEMBERS[0], 0..5000, EventKind::Compacted);
    });
}

#[test]
fn a_member_that_is_stopped_late_in_an_incident_did_not_bring_it_on() {
    assert_edge(stated::member_gone, (3000, EtcdStopped), 3001, |sketch, stop| {
        sketch.call(0..9000, "kubelet");
        sketch.event(MEMBERS[0], stop..stop, EventKind::Stopping);
        sketch.event(APISERVER, 4000..4000, EventKind::DialFailed { address: None });
    });
}

#[test]
fn the_beat_of_a_cpu_limit_takes_fifteen_periods() {
    assert_edge(apiserver::throttled, (15, ApiserverPaused), 14, |sketch, periods| {
        for index in 0..periods {
            sketch.call(index * 37..700 + index * 301, CLIENTS[index as usize % 3]);
        }
    });
}

#[test]
fn eight_lists_must_be_running_at_a_kill() {
    assert_edge(heavy_client::lists_at_a_kill, (8, HeavyClient), 7, |sketch, lists| {
        for _ in 0..lists {
            sketch.request(0..4000, "lister", Operation::List, Cause::Unknown);
        }
        sketch.event(APISERVER, -9000..-9000, EventKind::Serving);
        sketch.event(APISERVER, 4100..4100, EventKind::Started { version: None });
    });
}
