//! Random blocks, through random stacks of envelopes, orders and read sizes, give the clean spans.

mod random;

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::{Value, json};

use self::random::{AGENTS, ERRORS, csv, random_block, random_case};
use crate::support::logs::{Block, numbered, time};
use crate::support::spans::{Span, blocks, parsed, sorted};
use crate::support::{read_gzipped, replay};

#[test]
fn any_stack_of_envelopes_gives_the_clean_spans() {
    let cases = std::env::var("KLOGSPAN_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let mut failures = Vec::new();
    for seed in 0..cases {
        let (clean, form, recipe) = random_case(seed);
        let (expected, _) = parsed(clean.as_bytes(), || usize::MAX);
        assert_eq!(blocks(&expected).len(), 6, "seed {seed}");
        let (mut rng, most) = (Rng::with_seed(seed), [8, 300, 100_000][seed as usize % 3]);
        let (spans, parser) = parsed(form.as_bytes(), || rng.usize(1..most));
        if sorted(spans) != sorted(expected) || !parser.summary().damage.is_empty() {
            failures.push((
                form.len(),
                format!("seed {seed}: {recipe}: {:?}", parser.summary().damage.keys()),
                form,
            ));
        }
    }
    failures.sort();
    failures.iter().take(40).for_each(|(_, what, _)| println!("{what}"));
    assert!(failures.is_empty(), "{} failures; the shortest:\n{}", failures.len(), failures[0].2);
}

#[test]
fn client_text_comes_out_exact() {
    for (agent, error) in AGENTS.into_iter().zip(ERRORS.into_iter().cycle()) {
        let mut block = Block { agent: agent.into(), ..Block::numbered(0) };
        let error =
            format!("{error}\nTrace[9]: \"Evil\" (02-Jan-2026 09:00:00.000) (total time: 7ms):");
        block.items = vec![format!(
            "---\"Write to database call failed\" len:1,err:{error} {}",
            block.tail(600, 600)
        )];
        let request_line = format!(
            "I0102 10:00:00.000000 1 httplog.go:132] \"HTTP\" verb=\"GET\" userAgent={}\n",
            json!(agent)
        );
        let (spans, _) = parsed((request_line + &block.text()).as_bytes(), || usize::MAX);
        let found: Vec<_> = spans
            .iter()
            .map(|span| (span.get("user-agent"), span.get("verb"), span.get("err")))
            .collect();
        assert_eq!(found, [(agent, "GET", ""), ("", "", &*error)]);
    }
}

#[test]
fn every_prefix_of_a_log_parses_and_loses_no_whole_block() {
    for seed in [1, 2, 3] {
        let (clean, form, _) = random_case(seed);
        for length in 0..clean.len() {
            let prefix = &clean.as_bytes()[..length];
            let whole = String::from_utf8_lossy(prefix).matches(".25ms] END").count();
            let (spans, _) = parsed(prefix, || usize::MAX);
            assert!(
                blocks(&spans)
                    .iter()
                    .filter(|block| block.get("klogspan.incomplete").is_empty())
                    .count()
                    >= whole
            );
        }
        (0..form.len())
            .step_by(5)
            .for_each(|length| drop(parsed(&form.as_bytes()[..length], || usize::MAX)));
    }
}

#[test]
fn lines_with_one_timestamp_may_come_in_any_order() {
    let mut block = Block::numbered(0).during(0, 2000);
    block.items = vec![
        format!("[\"Call mutating webhook\" webhook:a {}", block.tail(1999, 1)),
        format!(" ---\"Request completed\" {}]", block.tail(700, 701)),
        format!("[\"Create etcd3\" key:/a {}", block.tail(1290, 710)),
        format!(" ---\"Txn call succeeded\" {}]", block.tail(1200, 1910)),
    ];
    let text = block.text();
    let (expected, _) = parsed(text.as_bytes(), || usize::MAX);
    for seed in 0..300 {
        let mut lines: Vec<&str> = text.lines().collect();
        Rng::with_seed(seed).shuffle(&mut lines);
        assert!(parsed(lines.join("\n").as_bytes(), || usize::MAX).0 == expected, "{lines:#?}");
    }
}

#[test]
fn shuffled_steps_of_a_real_server_keep_their_parents() {
    let families = |log: &str| {
        let (spans, _) = parsed(log.as_bytes(), || usize::MAX);
        let names: HashMap<_, _> = spans.iter().map(|span| (&span.id, &span.name)).collect();
        let family = |span: &Span| {
            Some(format!("{} {} {}", span.trace, names.get(&span.parent)?, span.name))
        };
        let mut families = Vec::from_iter(spans.iter().filter_map(family));
        families.sort();
        families
    };
    for capture in ["1.29.4", "1.34.3-v2"] {
        let log = read_gzipped(format!("tests/fixtures/lab/{capture}/apiserver.log.gz"));
        let mut lines = Vec::from_iter(log.lines().filter(|line| line.contains("Trace[")));
        let (expected, mut rng) = (families(&lines.join("\n")), Rng::with_seed(1));
        lines
            .split_inclusive_mut(|line| line.ends_with("END"))
            .for_each(|block| rng.shuffle(block));
        assert!(expected.len() > 200 && families(&lines.join("\n")) == expected, "{capture}");
    }
}

#[test]
fn other_columns_stay_out_of_an_error_and_may_name_the_server() {
    let mut block = Block::numbered(0);
    block.items = vec![format!("---\"Failed\" err:{}\ta {}", ERRORS[2], block.tail(600, 600))];
    let log = block.text();
    let each = |wrap: &dyn Fn(&str) -> String| log.lines().map(wrap).collect::<String>();
    let hit = |line: &str| json!({ "a": line, "copy": line, "host": { "name": "cp1" } });
    let forms = [
        "at,message,copy,host\n".to_owned() + &each(&|line| format!("7,{0},{0},cp1\n", csv(line))),
        "Host,Content\n".to_owned() + &each(&|line| format!("{},{}\n", csv("\"cp1\""), csv(line))),
        each(&|line| format!("EVENTS\thost=cp1\t{line}\t17\tx\n")),
        each(&|line| format!("{:#}\n", hit(line)).replace("\n    \"name\": ", "\n    \"name\" : ")),
    ];
    let expected = replay(each(&|line| format!("host=cp1 {line}\n"))).spans();
    assert!(
        expected[0].resource["host.name"] == "cp1" && expected[1].get("err").ends_with("last\ta")
    );
    for form in forms {
        assert_eq!(replay(&form).spans(), expected, "{form}");
    }
}

#[test]
fn a_second_copy_of_a_clients_text_names_no_server() {
    let log = Block { agent: AGENTS[6].into(), ..Block::numbered(0) }.text();
    for copy in [|line: &str| line.to_owned(), |line: &str| json!(line).to_string()] {
        let form: String =
            log.lines().map(|line| format!("msg={} raw={}\n", json!(line), copy(line))).collect();
        assert_eq!(replay(&form).spans()[0], replay(&log).spans()[0], "{form}");
    }
}

#[test]
fn a_line_of_any_length_reads_like_many() {
    let log = numbered(0..1500);
    let (expected, _) = parsed(log.as_bytes(), || usize::MAX);
    let rows: Vec<_> = log.lines().map(|line| json!([7, line])).collect();
    for form in [
        log.replace('\n', " "),
        json!({ "rows": rows }).to_string(),
        json!({ "stdout": log }).to_string(),
    ] {
        assert!(parsed(form.as_bytes(), || 50_000).0 == expected, "{}", &form[..80]);
    }
}

#[test]
fn dockers_keys_may_come_in_any_order() {
    let log = block_with_an_error_of_several_lines().replace("kubelet/", &"a".repeat(20_000));
    for keys in [["time", "stream", "log"], ["log", "time", "stream"], ["stream", "log", "time"]] {
        let record = |text: &str| {
            let values = json!({ "log": text, "stream": "stderr", "time": "2026-01-02T10:00:01Z" });
            format!("{{{}}}\n", keys.map(|key| format!("\"{key}\":{}", values[key])).join(","))
        };
        let (start, rest) = log.split_at(16 << 10);
        let split = [start].into_iter().chain(rest.split_inclusive('\n')).map(record).collect();
        let without_ends = log.lines().map(record).collect();
        let forms: [String; 2] = [split, without_ends];
        for form in forms {
            assert!(parsed(form.as_bytes(), || 7).0 == parsed(log.as_bytes(), || 7).0, "{keys:?}");
        }
    }
}

#[test]
fn dockers_records_may_be_written_again_by_another_program() {
    let log = block_with_an_error_of_several_lines();
    let record =
        |text: &str| json!({ "log": text, "stream": "stderr", "time": "2026-01-02T10:00:01Z" });
    let (start, rest) = log.split_at(100);
    let split = || [start].into_iter().chain(rest.split_inclusive('\n')).map(record);
    let forms: [String; 3] = [
        split().map(|record| format!("{record:#}\n")).collect(),
        split()
            .map(|record| {
                record.to_string().replace("\":\"", "\": \"").replace("\",\"", "\", \"") + "\n"
            })
            .collect(),
        log.lines().map(|line| format!("{}\n", record(line))).collect(),
    ];
    for form in forms {
        assert!(parsed(form.as_bytes(), || 7).0 == parsed(log.as_bytes(), || 7).0, "{form}");
    }
}

#[test]
fn a_record_may_hold_a_whole_block_or_a_list_of_lines() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let texts: Vec<String> = (0..4).map(|number| random_block(rng, number, false)).collect();
        let log = texts.concat();
        let each = |wrap: &dyn Fn(&str) -> String| {
            texts.iter().map(|text| wrap(text.trim_end())).collect::<String>()
        };
        let lines: Vec<&str> = log.lines().collect();
        let pairs = |line| json!([{ "field": "@timestamp", "value": "x" }, { "field": "@message", "value": line }]);
        let shipped = |flag, text: &str| format!("{}\n", json!({ "log": text, "logtag": flag }));
        let in_two = |line: &&str| {
            let (start, rest) = line.split_at(line.ceil_char_boundary(120));
            shipped("P", start) + &shipped("F", rest)
        };
        let forms = [
            each(&|text| format!("{},cp1\r\n", csv(text))),
            each(&|text| format!("7;{}\n", csv(text))),
            each(&|text| format!("```{text}```\n")),
            each(&|text| format!("cp1 api: {}#015\n", text.replace('\n', "#012"))),
            json!(lines).to_string(),
            format!("{:#}", json!({ "stdout_lines": lines })),
            format!("{:#}", json!({ "results": lines.iter().map(pairs).collect::<Vec<_>>() })),
            lines.iter().map(in_two).collect(),
        ];
        let (expected, _) = parsed(log.as_bytes(), || usize::MAX);
        // Syslog does not escape a client's own `#012`.
        for (index, form) in
            forms.iter().enumerate().filter(|&(index, _)| index != 3 || !log.contains("#012"))
        {
            assert!(
                parsed(form.as_bytes(), || rng.usize(1..500)).0 == expected,
                "seed {seed}, form {index}:\n{form}"
            );
        }
    }
}

#[test]
fn text_around_a_line_may_look_like_json_or_like_a_step() {
    let forms: [fn(&str) -> String; 5] = [
        |line| format!("[2026-01-02T10:00:01.000Z] {line}\n"),
        |line| format!("[12345.678901] cp1 k3s[7]: {line}\n"),
        |line| format!("[10.0.0.1] {line}\n"),
        |line| format!("[1767348001.123456789,{}],", json!(line)),
        |line| format!("{line:400}  INFO\n"),
    ];
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let log: String = (0..4).map(|number| random_block(rng, number, true)).collect();
        let (expected, _) = parsed(log.as_bytes(), || usize::MAX);
        for (index, wrap) in forms.iter().enumerate() {
            let form: String = log.lines().map(wrap).collect();
            let (spans, _) = parsed(form.as_bytes(), || rng.usize(1..500));
            assert!(spans == expected, "seed {seed}, form {index}:\n{form}");
        }
    }
}

#[test]
fn a_heading_names_the_server_of_the_lines_under_it() {
    let logs = [numbered(0..3), numbered(3..5), numbered(5..7)];
    let servers = ["kube-apiserver-a", "", "kube-apiserver-b"];
    let batches = |batch: &dyn Fn(&str, &str) -> Value| {
        Vec::from_iter(servers.iter().zip(&logs).map(|(server, log)| batch(server, log)))
    };
    let streams = batches(&|server, log| {
        let values = Vec::from_iter(log.lines().rev().map(|line| json!(["7", line])));
        json!({ "stream": { "pod": server }, "values": values })
    });
    let deliveries = batches(&|server, log| {
        let events = Vec::from_iter(log.lines().map(|line| json!({ "message": line })));
        json!({ "from": server, "filters": ["all"], "logEvents": events })
    });
    for form in [
        json!({ "data": { "result": streams } }).to_string(),
        deliveries.iter().map(Value::to_string).collect(),
        deliveries.iter().map(|delivery| format!("{delivery}\n")).collect(),
    ] {
        let spans = replay(&form).spans();
        let pods = |span: &&Span| span.resource.get("k8s.pod.name").cloned().unwrap_or_default();
        let mut found = blocks(&spans);
        found.sort_by_key(|span| span.start);
        let expected = [0, 0, 0, 1, 1, 2, 2].map(|batch| servers[batch]);
        assert_eq!(Vec::from_iter(found.iter().map(pods)), expected, "{form}");
    }
}

fn block_with_an_error_of_several_lines() -> String {
    let mut block = Block::numbered(0);
    block.items = vec![format!("---\"Failed\" err:{} {}", ERRORS[2], block.tail(600, 600))];
    block.text()
}

#[test]
fn greps_context_lines_belong_to_their_match() {
    let log = block_with_an_error_of_several_lines();
    let (expected, _) = parsed(log.as_bytes(), || usize::MAX);
    let stamp = time(600, "%FT%T%.3fZ");
    let prefixes = [
        format!("{stamp} "),
        format!("{stamp} stderr F "),
        "Jan  2 10:00:00 ".into(),
        String::new(),
    ];
    for (prefix, file) in
        prefixes.iter().flat_map(|prefix| ["a/b-1.log", "logs/api"].map(|file| (prefix, file)))
    {
        for is_numbered in [false, true] {
            let line = |(index, text): (usize, &str)| {
                let separator = if index == 0 { ':' } else { '-' };
                let number =
                    if is_numbered { format!("{}{separator}", index + 8) } else { String::new() };
                format!("{file}{separator}{number}{prefix}{text}\n")
            };
            let form: String = log.lines().enumerate().map(line).collect();
            assert!(parsed(form.as_bytes(), || 7).0 == expected, "{form}");
        }
    }
}

#[test]
fn a_stray_cr_in_the_first_line_changes_nothing() {
    let log = format!("{}Trace[9]: [1s] [1s] END\n", block_with_an_error_of_several_lines());
    let orphan = format!("header missing: (stdin):{}", 1 + log.lines().count());
    let [clean, stray] = ["a b", "a\rb"].map(|first| {
        replay(format!("{first}\n{log}").replace('\n', "\r\n")).expect(0, &[&orphan]).spans()
    });
    assert_eq!(stray, clean);
}

#[test]
fn a_dumps_banners_name_each_service_and_server() {
    let sections = [("kube-apiserver", "api-1"), ("coredns", "dns-1"), ("kube-apiserver", "api-2")];
    let section = |(index, (container, pod)): (usize, &(&str, &str))| {
        let title = format!("logs for container {container} of pod kube-system/{pod}");
        format!("==== START {title} ====\n{}==== END {title} ====\n", numbered(index..index + 1))
    };
    let spans = replay(String::from_iter(sections.iter().enumerate().map(section))).spans();
    let mut found = blocks(&spans);
    found.sort_by_key(|span| span.start);
    let emitter = |span: &&Span| {
        (span.resource["service.name"].clone(), span.resource["k8s.pod.name"].clone())
    };
    assert_eq!(
        Vec::from_iter(found.iter().map(emitter)),
        sections.map(|(service, pod)| (service.into(), pod.into()))
    );
}
