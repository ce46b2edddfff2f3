//! The incidents that `replay` sends.

use std::collections::BTreeSet;

use crate::support::logs::numbered;
use crate::support::receiver::{Receiver, Reply, for_each_protocol};
use crate::support::rig::Rig;
use crate::support::spans::{Span, outlines, reported};
use crate::support::{INCIDENT, Run, captures, replay, run};

fn replayed(arguments: &[&str]) -> Run {
    run(&[&["replay", "--output", "-"], arguments].concat())
}

#[track_caller]
fn assert_links_lead_somewhere(sent: &Run) {
    let spans: BTreeSet<_> = sent.spans().into_iter().map(|span| (span.trace, span.id)).collect();
    for incident in sent.incidents() {
        assert!(incident.links.iter().all(|link| spans.contains(link)), "{incident:?}");
    }
}

#[test]
fn on_every_capture_they_are_the_reports_and_link_to_spans_that_are_sent() {
    let mut count = 0;
    for folder in captures() {
        let rig = Rig::new();
        rig.copy_logs(&folder);
        let logs = rig.scratch.path("logs");
        let (sent, expected) = (replayed(&[&logs]), reported(&[&logs]));
        assert_eq!(outlines(&sent.incidents()), expected, "{folder}");
        assert_links_lead_somewhere(&sent);
        count += expected.len();
    }
    assert!(count > 150, "{count}");
}

#[test]
fn one_has_its_reason_evidence_and_advice_and_leads_through_a_request_into_etcd() {
    let sent = replayed(&[
        INCIDENT,
        "--service-name",
        "api",
        "--resource-attribute",
        "k8s.cluster.name=prod",
    ]);
    let ([incident], spans) = (&sent.incidents()[..], sent.spans()) else { panic!() };
    let report = run(&["report", "--json", INCIDENT]).json().remove(0);
    for key in ["reason", "subject", "confidence", "why", "advice"] {
        assert_eq!(report["incidents"][0][key], incident.get(&format!("klogspan.{key}")));
    }
    assert_eq!([&incident.name, &incident.parent], ["incident: etcd-disk", ""]);
    assert_eq!(["klogspan.requests", "klogspan.failed"].map(|key| incident.get(key)), ["33", "14"]);
    assert_eq!(incident.error.as_deref(), Some(incident.get("klogspan.why")));
    assert_eq!(Vec::from_iter(incident.resource.values()), ["prod", "klogspan"]);
    assert!(incident.get("klogspan.logs").contains("etcd-1, etcd-2, etcd-3"));

    let event = |name: &str, words: &str| {
        let is_it = |it: &&(i64, String, _)| it.1 == name && format!("{:?}", it.2).contains(words);
        incident.events.iter().find(is_it).unwrap().0
    };
    let linked = |link: &(String, String)| spans.iter().find(|span| span.id == link.1).unwrap();
    let sync = linked(incident.links.last().unwrap());
    assert_eq!((&*sync.name, sync.end), ("WAL sync", event("evidence", "slow fdatasync")));
    assert!((sync.end..incident.end).contains(&event("effect", "kube-scheduler lost its lease")));
    assert!(linked(&incident.links[0]).descendants(&spans).iter().any(|span| span.is("etcd")));
}

#[test]
fn the_same_logs_in_another_folder_give_the_same_span_over_every_protocol() {
    let (rig, expected) = (Rig::new(), replayed(&[INCIDENT]).incidents());
    rig.copy_logs(INCIDENT);
    for_each_protocol(|protocol| {
        let receiver = Receiver::start(|_, _| Reply::Accept);
        run(&[
            "replay",
            &rig.scratch.path("logs"),
            "--endpoint",
            &receiver.url,
            "--protocol",
            protocol,
        ])
        .expect(0, &["what went wrong, and why: http://localhost:16686/search?service=klogspan&"]);
        assert_eq!(receiver.incidents(), expected);
    });
}

#[test]
fn filters_choose_incidents_and_links_and_change_no_count() {
    for (filter, incidents) in [
        (&["--resource", "leases"][..], 1),
        (&["--audit-id", "ffc46cb3"], 1),
        (&["--until", "03:57:22"], 1),
        (&["--until", "03:57:10"], 0),
        (&["--resource", "nothing"], 0),
    ] {
        let sent = replayed(&[&[INCIDENT], filter].concat());
        assert_eq!(sent.incidents().len(), incidents, "{filter:?}");
        assert!(
            sent.incidents()
                .iter()
                .all(|it| it.get("klogspan.requests") == "33" && !it.links.is_empty())
        );
        assert_links_lead_somewhere(&sent);
    }
}

#[test]
fn a_shift_moves_it_with_its_events_and_its_links() {
    let (plain, sent) = (replayed(&[INCIDENT]), replayed(&[INCIDENT, "--shift-to-now"]));
    let [before, after] = [&plain, &sent].map(|it| it.incidents().remove(0));
    let shift = sent.spans()[0].start - plain.spans()[0].start;
    assert_eq!([after.start - before.start, after.events[0].0 - before.events[0].0], [shift; 2]);
    assert!(after.trace != before.trace && !after.get("klogspan.original_start").is_empty());
    assert_links_lead_somewhere(&sent);
}

#[test]
fn a_long_one_is_in_pieces_that_count_each_request_once() {
    let sent = replay(numbered(0..2000)).expect(0, &["1 incident, as "]);
    let pieces = sent.incidents();
    let requests = |piece: &Span| piece.get("klogspan.requests").parse::<u64>().unwrap();
    assert!(pieces.len() >= 4 && pieces.iter().map(requests).sum::<u64>() == 2000);
    assert_eq!(
        BTreeSet::from_iter(pieces.iter().map(|it| it.get("klogspan.incident.id"))).len(),
        1
    );
    assert_eq!(BTreeSet::from_iter(pieces.iter().map(|it| &it.trace)).len(), pieces.len());
}

#[test]
fn one_that_has_no_trace_is_sent_too() {
    let line = r#"{"level":"fatal","ts":"2026-01-02T10:00:00.000Z","caller":"etcdserver/raft.go:1","msg":"failed to save Raft hard state and entries","error":"no space left on device"}"#;
    let sent = replay(format!("{line}\n")).expect(0, &["wrote 1 span"]);
    assert_eq!(sent.incidents()[0].name, "incident: etcd-disk-full");
}
