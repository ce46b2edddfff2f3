use super::*;
use crate::model::{Instance, Service};

const OTHER: &str = r#"I0102 10:00:00.000000       1 other.go:1] a "quoted" remark, of no use"#;
const REQUEST: &str = r#"I0102 10:00:01.000000       1 httplog.go:134] "HTTP" verb="LIST" URI="/a?b=c,d" name="" userAgent="x \"y\"" resp=200"#;
const FAST_REQUEST: &str =
    r#"I0102 10:00:01.000000       1 httplog.go:134] "HTTP" verb="GET" URI="/fast""#;
const NO_LEADER: &str =
    "E0102 10:00:01.000000       1 watcher.go:335] watch chan error: etcdserver: no leader";
const UNHANDLED: &str = r#"E0102 10:00:01.000000       1 status.go:71] "Unhandled Error" err="rpctypes.EtcdError{desc:\"etcdserver: timed out\"}: etcdserver: timed out""#;
const ETCD: &str = r#"{"level":"warn","ts":"2026-01-02T10:00:01Z","msg":"apply request took too long","request":"key:\"/a\" ","error":"etcdserver: x"}"#;
const ETCD_ERROR: &str = r#"{"level":"warn","ts":"2026-01-02T10:00:01Z","msg":"failed to apply","error":"etcdserver: no space"}"#;
const JSON_REQUEST: &str =
    r#"{"ts":1767348001000.1,"caller":"httplog/httplog.go:134","msg":"HTTP","verb":"GET"}"#;
const OLD_ETCD: &str = r#"2026-01-02 10:00:01.123456 W | etcdserver: read-only range request "key:\"/a\" " with result "size:5" took too long (1s) to execute"#;

#[test]
fn klogs_lines_start_at_their_header() {
    let lines = [OTHER, REQUEST, FAST_REQUEST, NO_LEADER, OTHER, UNHANDLED];
    let wanted = [REQUEST, NO_LEADER, UNHANDLED];
    assert_read_in_any_form(&lines, &wanted);
    let each = |wrap: fn(&str) -> String| lines.map(wrap).concat();
    for log in [
        each(|line| format!("\x1b[96mapi-1\x1b[0m \x1b[36mapi\x1b[0m {line}\n")),
        each(|line| format!("│ {line:200} │\n")),
        each(|line| format!("{line}\r")),
        each(|line| format!("7,{}\n", cell(line))),
        each(|line| format!("2-1-2026 10:00:01\t{}\n", line.replace('"', "\"\""))),
        json!({ "stdout": lines.join("\n") }).to_string(),
        json!({ "stdout_lines": lines }).to_string(),
        format!("{:#}", json!({ "stdout_lines": lines })),
    ] {
        assert_eq!(texts(&log), wanted, "{log}");
    }
}

#[test]
fn a_programs_own_json_is_kept_whole() {
    let lines = [
        ETCD,
        r#"{"level":"info","ts":"2026-01-02T10:00:01Z","msg":"other"}"#,
        ETCD_ERROR,
        JSON_REQUEST,
    ];
    assert_read_in_any_form(&lines, &[ETCD, ETCD_ERROR, JSON_REQUEST]);

    let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let indented = texts(&lines.map(|line| format!("{:#}\n", value(line))).concat());
    assert_eq!(
        Vec::from_iter(indented.iter().map(|text| value(text))),
        [ETCD, ETCD_ERROR, JSON_REQUEST].map(value)
    );
}

#[test]
fn a_shippers_json_is_an_envelope_whatever_its_keys() {
    for line in [NO_LEADER, ETCD, OLD_ETCD] {
        assert_eq!(texts(&json!({ "ts": 1, "msg": line }).to_string()), [line]);
    }
    let merged = format!("{{\"log\":{},{}", json!(ETCD), &ETCD[1..]);
    assert_eq!(texts(&merged), [ETCD]);
}

#[test]
fn other_lines_are_the_innermost_text() {
    assert_read_in_any_form(&[OTHER, OLD_ETCD], &[OLD_ETCD]);
    assert_read_in_any_form(
        &[OTHER, "INFO[0007] Slow SQL: SELECT a"],
        &["INFO[0007] Slow SQL: SELECT a"],
    );
    let kine = r#"Jan  2 10:00:01 n1 k3s[7]: time="2026-01-02T10:00:01Z" level=info msg="Slow SQL: SELECT \"a\", b""#;
    assert_eq!(texts(kine), [r#"Slow SQL: SELECT "a", b"#]);
}

#[test]
fn a_log_may_have_lost_its_line_breaks() {
    let lines = [OTHER, REQUEST, NO_LEADER, OTHER, UNHANDLED].repeat(300);
    let wanted = [REQUEST, NO_LEADER, UNHANDLED].repeat(300);
    assert_eq!(texts(&lines[..5].join(" ")), wanted[..3]);
    assert!(texts(&lines.join(" ")) == wanted);
}

#[test]
fn an_unwanted_source_file_hides_its_own_message_and_no_other() {
    assert_eq!(texts(&format!("{FAST_REQUEST} userAgent=\"Slow SQL\"")), [""; 0]);
    assert_eq!(texts(&format!("{FAST_REQUEST} {NO_LEADER}")), [NO_LEADER]);
}

#[test]
fn a_key_in_a_programs_own_json_makes_no_second_line() {
    let line = r#"{"ts":1,"msg":"it took too long","auditID":"a"}"#;
    assert_eq!(texts(line), [line]);
}

#[test]
fn a_string_may_be_longer_than_any_record() {
    let other = format!("{OTHER} {}", "a".repeat(3000));
    let log = json!({ "stdout": format!("{other}\n{NO_LEADER}\n").repeat(800) }).to_string();
    assert!(log.len() > limits::RECORD_BYTES && texts(&log) == [NO_LEADER].repeat(800));
}

#[test]
fn a_client_cannot_write_a_line() {
    let forged = format!("x {NO_LEADER} ");
    let request = format!("{FAST_REQUEST} userAgent={}", json!(forged));
    assert_eq!(texts(&request), [request.as_str()]);
    assert_eq!(texts(&format!("Trace[1]: \"Get\" agent:{forged} (1s):")), [""; 0]);
    assert_eq!(texts(&json!({ "userAgent": forged }).to_string()), [""; 0]);
    assert_eq!(texts(&json!({ "auditID": "fast", "message": forged }).to_string()), [""; 0]);
}

#[test]
fn a_banner_names_the_emitter_of_its_section() {
    let banners = [
        "==== START logs for container etcd of pod kube-system/etcd-a ====",
        "==== END logs for container etcd of pod kube-system/etcd-a ====",
        "* ==> coredns [0273b13b6930] <==\r",
        "==> api.log <==",
    ];
    let found = anchored(&banners.map(|banner| format!("{banner}\n{NO_LEADER}\n")).concat());
    let etcd = Emitter { service: Service::Etcd, instance: Some(Instance::Pod("etcd-a".into())) };
    let coredns = Emitter { service: Service::Other("coredns".into()), instance: None };
    assert_eq!(
        Vec::from_iter(found.into_iter().map(|line| (line.line, line.emitter))),
        [(2, etcd), (4, Emitter::default()), (6, coredns), (8, Emitter::default())]
    );
}

#[test]
fn one_stray_cr_ends_no_line() {
    let found = anchored(&format!("a\rb\r\n{NO_LEADER}\r\n{OTHER}\r\n{REQUEST}\r\n"));
    assert_eq!(Vec::from_iter(found.iter().map(|line| line.line)), [2, 4]);
}

#[test]
fn any_number_of_anchors_are_found() {
    let phrase = |number| &*format!("phrase {number} of many").leak();
    let anchor = |text| Anchor { text, shape: Shape::Message, is_wanted: |_, _| true };
    let anchors = Anchors::new((0..500).map(|number| anchor(phrase(number).as_bytes())).collect());
    let mut found = Vec::new();
    let lines = &mut |line: Line<'_>| found.push(line.selection);
    let log = format!("{}\nphrase 500 of many\n{}\n", phrase(0), phrase(499));
    let mut unwrapper = Unwrapper::new(Log::named("log"), Arc::new(anchors));
    unwrapper.feed(log.as_bytes(), None, &mut Sinks { blocks: &mut NoBlocks, lines });
    assert_eq!(found, [0, 499].map(Selection::Anchor));
}
