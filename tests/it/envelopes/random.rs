//! Random blocks, and random stacks of envelopes around them.

use fastrand::Rng;
use serde_json::json;

use crate::support::logs::{Block, EPOCH_MS, time};

pub const AGENTS: [&str; 8] = [
    "kubelet/v1.28.13 (linux/amd64) kubernetes/024ab2a",
    "inventory/0.3 (mode:scan,verb:GET,resource:all)",
    r#"deploy-bot/2.1 (team "core, infra"; C:\new\tools) [canary]"#,
    "überwacher/1.0 (監視; café) 😀 <b>",
    "backup/4.2 (timeout 500ms (12:00:00.000))",
    r#"x,verb:GET (02-Jan-2026 09:00:00.000) (total time: 5ms): Trace[1]: "Evil" (02-Jan-2026 09:00:00.000) (total time: 7ms): Trace[1]: [7ms] [7ms] END"#,
    r#"a#012Trace[2]: ---"Evil" 1ms (10:00:00.000)] pod="evil" 2026-01-02T15:00:00Z"#,
    r#"{"a":1},{"log":"b"} stderr P x"#,
];
pub const ERRORS: [&str; 4] = [
    "etcdserver: request timed out",
    r#"Deployment.apps "a" is invalid: [x: 1, y: "2"] after 250ms (10:00:00.000)]"#,
    "denied: \n\nrules:\n  \"image\": 'from [a, b]'\n[{\"a\":1},{\"b\":2}] waited 5ms (10:00:00.000)]\nlast",
    "denied:\nsee the policy\n",
];

pub fn random_block(rng: &mut Rng, number: usize, is_one_line: bool) -> String {
    let mut block = Block::numbered(number).during(number as i64 * 700, 900);
    block.agent = rng.choice(AGENTS).unwrap().into();
    let error = rng.choice(&ERRORS[..if is_one_line { 2 } else { 4 }]).unwrap();
    let hook = |name: &str| {
        format!(
            "[\"Call validating webhook\" configuration:c,webhook:{name},resource:/v1, Resource=pods,subresource:,operation:UPDATE,UID:1"
        )
    };
    block.items = match rng.u8(0..5) {
        0 => vec![],
        1 => vec![format!(
            "---\"Write to database call failed\" len:{number},err:{error} {}",
            block.tail(899, 899)
        )],
        2 => vec![
            format!(
                "[\"GuaranteedUpdate etcd3\" audit-id:{},key:/pods/a,type:*core.Pod,resource:pods {}",
                block.audit_id,
                block.tail(899, 1)
            ),
            format!(" ---\"Txn call failed\" err:{error} {}]", block.tail(800, 801)),
            format!("---\"Writing http response done\" count:3 {}", block.tail(98, 900)),
        ],
        // The two steps are the same line, and both are real.
        3 => ["a", "b"]
            .into_iter()
            .flat_map(|name| {
                [
                    format!("{} {}", hook(name), block.tail(899, 1)),
                    format!(" ---\"Request completed\" {}]", block.tail(700, 701)),
                ]
            })
            .collect(),
        _ => {
            let (id, started) = (block.id, time(block.start, "%F %T%.3f"));
            return format!(
                "{}       1 trace.go:116] Trace[{id}]: \"List\" url:/api/v1/pods,user-agent:{},client:::1 (started: {started} +0000 UTC m=+1.5) (total time: 900.5ms):\n\
                 Trace[{id}]: [600ms] [599.5ms] Listing from storage done\nTrace[{id}]: [900.4ms] [30.5µs] Writing http response done count:{number}\n",
                time(block.start + 900, "I%m%d %T%.6f"),
                block.agent,
            );
        }
    };
    block.text()
}

/// A line, with the server that wrote it and when.
#[derive(Clone)]
pub struct Line {
    pub server: usize,
    pub time: i64,
    pub text: String,
}

pub fn csv(text: &str) -> String {
    if text.contains([',', '"']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.into()
    }
}

const PREFIXES: usize = 7;
const QUOTINGS: usize = 5;

/// The first few envelopes name the server.
pub fn wrap(kind: usize, index: usize, Line { server, time: when, text }: &Line) -> String {
    let stamp = time(*when, "%FT%T%.3fZ");
    match kind {
        0 => format!("[pod/api-{server}/kube-apiserver] {text}"),
        1 => format!("{} cp-{server} k3s[77]: {text}", time(*when, "%b %e %T")),
        2 => format!("\x1b[96mapi-{server}\x1b[0m {text}"),
        3 => format!("cp{server}/api.log:{}:{text}", index + 95),
        4 => format!("{stamp} {text}"),
        5 => format!("> {text}"),
        6 => format!("    {text}"),
        7 => json!({ "at": stamp, "id": format!("e{index:x}a"), "body": { "line": text }, "pod": format!("api-{server}") }).to_string(),
        8 => format!("ts={stamp} level=info msg={} host=cp-{server}", json!(text)),
        9 => format!("{},{},kube-apiserver-cp{server}", EPOCH_MS + when, csv(text)),
        10 => json!({ "a": text, "b": EPOCH_MS + when }).to_string(),
        _ => json!([(EPOCH_MS + when).to_string(), text]).to_string(),
    }
}

fn fragments(rng: &mut Rng, line: &Line, is_docker: bool, least: usize) -> Vec<Line> {
    let (mut rest, stamp, mut records) =
        (line.text.as_str(), time(line.time, "%FT%T%.3fZ"), Vec::new());
    loop {
        let size = if rng.bool() { rest.len() } else { rng.usize(least..least + 60) };
        let (piece, later) = rest.split_at(rest.ceil_char_boundary(size));
        let text = match (is_docker, later.is_empty()) {
            (true, is_last) => format!(
                r#"{{"log":{},"stream":"stderr","time":"{stamp}"}}"#,
                json!(format!("{piece}{}", if is_last { "\n" } else { "" }))
            ),
            (false, is_last) => {
                format!("{stamp} stderr {} {piece}", if is_last { 'F' } else { 'P' })
            }
        };
        records.push(Line { text, ..line.clone() });
        rest = later;
        if rest.is_empty() {
            return records;
        }
    }
}

/// The clean log, the same in some form, and what was done to it.
pub fn random_case(seed: u64) -> (String, String, String) {
    let rng = &mut Rng::with_seed(seed);
    let (ending, runtime) = (rng.u8(0..8), rng.u8(0..6));
    let is_one_line = ending == 0;
    let mut kinds: Vec<usize> = (0..rng.usize(0..3))
        .map(|_| rng.usize(..PREFIXES + QUOTINGS))
        .filter(|_| !is_one_line)
        .collect();
    // Prefixes go inside quotings, and nothing goes around a table.
    kinds.sort_by_key(|&kind| (kind >= PREFIXES, kind == 9));
    kinds.dedup();
    kinds.retain(|&kind| kind != 9 || !matches!(ending, 2 | 3));
    let has_runtime = runtime < 2 && !is_one_line;
    let names_servers = kinds.iter().any(|kind| matches!(kind, 0 | 1 | 7 | 8 | 9));
    let servers = if names_servers && !has_runtime && rng.bool() { 2 } else { 1 };

    let (mut clean, mut streams) = (String::new(), vec![Vec::new(); servers]);
    for number in 0..6 {
        let (server, time) = (number % servers, number as i64 * 700 + 900);
        let block = random_block(rng, number, is_one_line);
        // Two servers that never seeded their random source print the same ids.
        let block = block.replace(
            &format!("Trace[{}]", 1000 + number),
            &format!("Trace[{}]", 1000 + number / servers),
        );
        let text = format!(
            "W0102 10:00:00.000000       1 other.go:1] a \"quoted\" remark, no block\n{block}"
        );
        streams[server].extend(text.lines().map(|line| Line { server, time, text: line.into() }));
        clean += &text;
    }
    let mut lines = Vec::new();
    while let Some(stream) =
        rng.choice(streams.iter_mut().filter(|stream| !stream.is_empty()).collect::<Vec<_>>())
    {
        lines.push(stream.remove(0));
    }
    let order = if is_one_line { 0 } else { rng.u8(0..5) };
    match order {
        1 => lines.reverse(),
        2 => lines = lines.into_iter().flat_map(|line| [line.clone(), line]).collect(),
        3 => lines.extend(lines.clone()),
        _ => {}
    }
    if has_runtime {
        // Inside another envelope, a line must show its marker for the envelope to be found.
        let is_quoted = kinds.iter().any(|&kind| kind >= PREFIXES) || matches!(ending, 2 | 3);
        let least = if is_quoted { 70 } else { 1 };
        lines = lines
            .iter()
            .flat_map(|line| {
                fragments(
                    rng,
                    line,
                    runtime == 0 && kinds.first().is_none_or(|&kind| kind >= PREFIXES),
                    least,
                )
            })
            .collect();
    }
    let mut texts: Vec<String> = lines.iter().map(|line| line.text.clone()).collect();
    for &kind in &kinds {
        texts = texts
            .into_iter()
            .zip(&lines)
            .enumerate()
            .map(|(index, (text, line))| wrap(kind, index, &Line { text, ..line.clone() }))
            .collect();
    }
    if kinds.contains(&9) {
        texts.insert(0, "timestamp,message,stream".into());
    }
    let document = || json!({ "events": texts.iter().map(|text| json!({ "kind": "log", "message": text, "z": 1 })).collect::<Vec<_>>() });
    let form = match ending {
        0 => texts.join(" "),
        1 => texts.join(if rng.bool() { "\r\n" } else { "\r" }),
        2 => document().to_string(),
        3 => format!("{:#}", document()),
        _ => texts.join("\n") + "\n",
    };
    (
        clean,
        form,
        format!(
            "envelopes {kinds:?}, runtime {runtime}, {servers} servers, order {order}, ending {ending}"
        ),
    )
}
