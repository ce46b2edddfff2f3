//! The sources as a whole. Every source's tests read their lines through the envelope, as here, so
//! that a line with no anchor fails them.

use super::*;
use crate::model::{CountedKind, EtcdCall, Event, IdPattern, Log, RequestRecord, Service};
use crate::parse::envelope::{Sinks, Unwrapper};
use crate::parse::source::block::text::Assembler;
use crate::parse::source::limits::{STREAMS, TALLIED_NAMES};

pub fn each_line(demand: &Demand, log: &[u8], mut take: impl FnMut(Line<'_>)) {
    let mut unwrapper = Unwrapper::new(Log::named("test.log"), demand.anchors().clone());
    let sinks = &mut Sinks { blocks: &mut Assembler::default(), lines: &mut take };
    unwrapper.feed(&[log, b"\n"].concat(), None, sinks);
    unwrapper.interrupt(sinks);
}

/// What the lines say, apart from being the first or the last.
pub fn read_with(demand: Demand, log: &str) -> (Vec<Undated>, AuditCounts) {
    let mut reader = LineReader::new(demand.clone());
    each_line(&demand, log.as_bytes(), |line| {
        if matches!(line.selection, Selection::Anchor(_)) {
            reader.read(&line);
        }
    });
    reader.flush();
    (reader.pending.lines, reader.audit_counts)
}

/// How many requests are read when these starts of ids are asked for.
pub fn requests_with_ids(starts: &[&str], log: &str) -> usize {
    let demand = Demand::WithIds(starts.iter().filter_map(|start| IdPattern::new(start)).collect());
    let has_ended = |it: &&Undated| matches!(&it.body, Body::Request(it) if !it.is_unfinished);
    read_with(demand, log).0.iter().filter(has_ended).count()
}

pub fn read(log: &str) -> Vec<Undated> {
    read_with(Demand::Notable, log).0
}

#[track_caller]
pub fn only(log: &str) -> Undated {
    let [reading] = read(log).try_into().unwrap_or_else(|all| panic!("{all:?} from {log}"));
    reading
}

impl Undated {
    /// Nothing where the line leaves it to the envelope.
    pub fn service(&self) -> Option<String> {
        let service = &self.origin.emitter.service;
        (*service != Service::Apiserver).then(|| service.name().to_owned())
    }

    pub fn event(&self) -> &Event {
        if let Body::Event(event) = &self.body { event } else { panic!("{self:?}") }
    }

    pub fn call(&self) -> &EtcdCall {
        if let Body::Etcd(call) = &self.body { call } else { panic!("{self:?}") }
    }

    pub fn request(&self) -> &RequestRecord {
        if let Body::Request(record) = &self.body { record } else { panic!("{self:?}") }
    }
}

pub fn klog(caller: &str, message: &str) -> String {
    format!("I0102 10:00:00.500000       1 {caller}] {message}")
}

fn time(written: Written) -> String {
    match written {
        Written::Instant(instant) => instant.to_string(),
        Written::Local(local) => local.format("%F %T%.f"),
        Written::Yearless(time) => time
            .nearest(crate::model::LocalTime::date(2026, 1, 1).unwrap())
            .unwrap()
            .format("%m%d %T%.f"),
    }
}

/// Each reading's end, length, service and kind.
pub fn shown(log: &str) -> Vec<String> {
    let show = |reading: &Undated| {
        let length = reading.length.is_positive().then(|| reading.length.to_string());
        let service = reading.service();
        let kind = match &reading.body {
            Body::Event(event) => format!("{:?}", event.kind),
            Body::Etcd(call) => call.method.name().into(),
            _ => format!("{:?}", reading.request().operation),
        };
        let parts = [Some(time(reading.end)), length, service, Some(kind)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    read(log).iter().map(show).collect()
}

/// Each log gives the events that are written beside it, set off by semicolons.
#[track_caller]
pub fn assert_kinds<'a>(table: impl IntoIterator<Item = (String, &'a str)>) {
    for (log, expected) in table {
        let kinds: Vec<_> =
            read(&log).iter().map(|found| format!("{:?}", found.event().kind)).collect();
        assert_eq!(kinds.join("; "), expected, "{log}");
    }
}

/// An httplog line at that time after 10:00.
fn access(seconds: &str, verb: &str, agent: &str, latency: &str, status: u16) -> String {
    format!(
        "I0102 10:00:{seconds}       1 httplog.go:134] \"HTTP\" verb=\"{verb}\" URI=\"/api/v1/pods\" \
        latency=\"{latency}\" userAgent=\"{agent}/v1\" audit-ID=\"AB-cd-{agent}\" srcIP=\"10.0.0.7:1\" resp={status}\n"
    )
}

fn loads(log: &str) -> Vec<(String, Load)> {
    let readings = read_with(Demand::WithLoad, log).0.into_iter();
    let load = |reading: Undated| match reading.body {
        Body::Load(load) => Some((time(reading.end), load)),
        _ => None,
    };
    readings.filter_map(load).collect()
}

#[test]
fn a_fast_request_is_read_if_its_id_is_asked_for() {
    let log = access("00.100000", "GET", "a", "1ms", 200)
        + &access("00.200000", "WATCH", "b", "5m0s", 200);
    let found = |start: &str| requests_with_ids(&[start], &log);
    assert_eq!(["abcd", "abcda", "abcdb", "abcdab", "cd"].map(found), [2, 1, 1, 0, 0]);
}

#[test]
fn load_is_counted_by_second_and_program_though_lines_are_out_of_order() {
    let log = [
        access("00.100000", "LIST", "a", "30ms", 200),
        access("01.000000", "PUT", "a", "1ms", 200),
        access("00.999000", "LIST", "a", "20ms", 429),
        access("00.999000", "PUT", "b", "1ms", 200),
        access("01.500000", "WATCH", "c", "5m0s", 200),
        access("07.000000", "PUT", "b", "2ms", 200),
    ];
    let expected = [
        "0102 10:00:01 a list 30 ms",
        "0102 10:00:01 a list 429 20 ms",
        "0102 10:00:01 b 1 ms",
        "0102 10:00:02 a 1 ms",
        "0102 10:00:08 b 2 ms",
    ];
    assert_eq!(counted(&log.concat()), expected);
}

/// Each request of the load, after the end of its second.
fn counted(log: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (end, load) in loads(log) {
        for request in &load.requests {
            let requester = load.labels.get(request.label);
            let marks = [
                (requester.is_exempt, " exempt"),
                (
                    matches!(request.kind, CountedKind::List { .. } | CountedKind::InitialList),
                    " list",
                ),
                (request.status == 429, " 429"),
            ];
            let marks: String = marks.iter().filter(|it| it.0).map(|it| it.1).collect();
            found.push(format!("{end} {}{marks} {}", requester.client, request.time));
        }
    }
    found
}

#[test]
fn a_watch_that_fills_an_informer_counts_as_a_list_when_it_does() {
    let filling = |seconds, latency| {
        access(seconds, "WATCH", "a", latency, 200)
            .replace(" resp=", " apf_pl=\"exempt\" watchlist_init_latency=\"2s\" resp=")
    };
    let log = access("00.100000", "PUT", "b", "1ms", 200)
        + &filling("50.000000", "45s")
        + &filling("50.000000", "5m0s");
    assert_eq!(counted(&log), ["0102 10:00:01 b 1 ms", "0102 10:00:08 a exempt list 2.00 s"]);

    let event = |stage: &str, query: &str| {
        let mut event: serde_json::Value =
            serde_json::from_str(&crate::parse::source::audit::tests::event("watch", 30, 200))
                .unwrap();
        (event["stage"], event["userAgent"]) = (stage.into(), "a".into());
        event["requestURI"] = format!("/api/v1/pods?watch=true{query}").into();
        event["user"]["groups"] = serde_json::json!(["system:masters"]);
        event["impersonatedUser"].take();
        format!("{event}\n")
    };
    let stages = ["RequestReceived", "ResponseStarted", "ResponseComplete"];
    let log = stages.map(|stage| event(stage, "") + &event(stage, "&sendInitialEvents=true"));
    assert_eq!(counted(&log.concat()), ["2026-01-02T10:00:01Z a exempt list 30 ms"]);
}

#[test]
fn a_crowded_second_comes_in_pieces_and_loses_no_request() {
    let line = |number| access("00.100000", "PUT", &format!("n{number}"), "1ms", 200);
    let found = loads(&(0..TALLIED_NAMES + 10).map(line).collect::<String>());
    let sizes: Vec<_> = found.iter().map(|(_, load)| load.requests.len()).collect();
    assert_eq!(sizes, [TALLIED_NAMES, 10]);
}

#[test]
fn servers_in_one_stream_are_counted_apart() {
    let line = |pod| {
        format!("[pod/api-{pod}/kube-apiserver] {}", access("00.100000", "PUT", "a", "1ms", 200))
    };
    let log: String = [1, 2, 1].map(line).concat();
    let requests = |it: &Undated| match &it.body {
        Body::Load(load) => format!("{} {}", it.origin.server, load.requests.len()),
        _ => panic!("{it:?}"),
    };
    let mut found: Vec<_> = read_with(Demand::WithLoad, &log).0.iter().map(requests).collect();
    found.sort();
    assert_eq!(found, ["api-1 2", "api-2 1"]);
    assert_eq!(loads(&(0..STREAMS + 5).map(line).collect::<String>()).len(), STREAMS + 5);
}

#[test]
fn a_flood_keeps_a_line_a_tenth_of_a_second_for_each_kind_and_server() {
    let mut log = String::new();
    for millisecond in 0..250 {
        for pod in ["a", "b"] {
            for error in ["no leader", "leader changed"] {
                log += &format!(
                    "[pod/{pod}/kube-apiserver] E0102 10:00:00.{millisecond:03}000 1 watcher.go:335] \
                    watch chan error: etcdserver: {error}\n"
                );
            }
        }
    }
    assert_eq!(read(&log).len(), 3 * 2 * 2);
}

#[test]
fn the_edges_of_any_log_have_a_time() {
    for (log, expected) in [
        (klog("a.go:1", "words"), "0102 10:00:00.500"),
        (
            r#"{"ts":1767348000500.25,"caller":"a/a.go:1","msg":"words"}"#.into(),
            "2026-01-02T10:00:00.500250Z",
        ),
        (
            r#"{"level":"info","ts":"2026-01-02T18:00:00.5+0800","msg":"words"}"#.into(),
            "2026-01-02T10:00:00.500Z",
        ),
        ("2026-01-02 10:00:00.500000 I | mvcc: words".into(), "2026-01-02 10:00:00.500"),
        (r#"time="2026-01-02T10:00:00Z" level=info msg="words""#.into(), "2026-01-02T10:00:00Z"),
        ("2026-01-02T10:00:00.5Z stderr F words".into(), "2026-01-02T10:00:00.500Z"),
        (crate::parse::source::audit::tests::event("get", 1500, 200), "2026-01-02T10:00:01.500Z"),
    ] {
        let mut reader = LineReader::new(Demand::Notable);
        each_line(&Demand::Notable, log.as_bytes(), |line| {
            if !matches!(line.selection, Selection::Anchor(_)) {
                reader.read(&line);
            }
        });
        let edge = |it: &Undated| (time(it.end), matches!(it.body, Body::Load(_)));
        let expected = (expected.to_owned(), log.contains("auditID"));
        assert_eq!(
            Vec::from_iter(reader.pending.lines.iter().map(edge)),
            [expected.clone(), expected]
        );
    }
}

#[test]
fn a_line_whose_blanks_a_web_page_has_replaced_is_still_found() {
    let line = "I0102 10:00:00.000000       1 server.go:147] Version: v1.33.4";
    assert_eq!(shown(line).len(), 1);
    assert_eq!(shown(&line.replace(' ', "\u{a0}")), shown(line));
}
