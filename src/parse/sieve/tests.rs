//! A log says the same whether or not it is sieved, and wherever it is cut into chunks.

use serde_json::json;

use super::*;
use crate::model::{Body, Instant};
use crate::parse::Decoder;

fn capture(name: &str) -> String {
    let file = std::fs::File::open(format!("tests/fixtures/{name}.gz")).unwrap();
    let log = std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
    log.split_inclusive('\n')
        .rev()
        .skip(300)
        .take(500)
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .collect()
}

/// All that it says, with each request of a load apart, and how many of its lines the sieve took.
fn said(log: &str, chunk_bytes: Option<usize>) -> (Vec<String>, usize) {
    let (input, demand) = (Log::named("a.log"), Demand::WithLoad);
    let mut decoder = Decoder::new(input.clone(), demand.clone(), None, Instant::MAX);
    let mut taken_lines = 0;
    for chunk in log.as_bytes().chunks(chunk_bytes.unwrap_or(usize::MAX)) {
        match chunk_bytes.and_then(|_| sieve(chunk, &input, &demand, None)) {
            Some(sieved) => {
                taken_lines += sieved.rest.windows(2).filter(|pair| pair == b"\n\n").count();
                decoder.feed_sieved(chunk, sieved);
            }
            None => decoder.feed(chunk, None),
        }
    }
    decoder.finish();
    let damage = decoder.take_damage();
    let mut said = vec![format!("{:?} {damage:?}", decoder.lines.audit_counts)];
    for seen in decoder.drain(u64::MAX) {
        let (origin, interval, line) = (&seen.origin, seen.interval, seen.position.line);
        match &seen.body {
            Body::Load(load) => said.extend(load.requests.iter().map(|request| {
                let (label, counted) =
                    (load.labels.get(request.label), request.interval(interval.start));
                format!("{origin:?} {label:?} {counted:?} {} {:?}", request.identity, request.kind)
            })),
            body => said.push(format!("{origin:?} {interval:?} {line} {body:?}")),
        }
    }
    said.sort();
    (said, taken_lines)
}

#[test]
fn in_any_form() {
    fn each(log: &str, wrap: impl Fn(&str) -> String) -> String {
        log.lines().map(wrap).collect()
    }
    fn record(line: &str) -> serde_json::Value {
        json!({ "logStreamName": format!("kube-apiserver-{}", "ab".repeat(16)), "message": line })
    }
    fn in_two(line: &str) -> [String; 2] {
        let (one, other) = line.split_at(line.floor_char_boundary(line.len() * 2 / 3));
        [("P", one), ("F", other)]
            .map(|(flag, text)| format!("2027-01-01T00:00:00Z stderr {flag} {text}"))
    }
    type Form = fn(&str) -> String;
    let forms: [(&str, bool, Form); 10] = [
        ("plain", true, |log| log.into()),
        ("CRLF", true, |log| log.replace('\n', "\r\n")),
        ("CRI", true, |log| each(log, |line| format!("2027-01-01T00:00:00.1Z stdout F {line}\n"))),
        ("Docker", true, |log| {
            each(log, |line| {
                format!("{{\"log\":{},\"stream\":\"stderr\"}}\n", json!(format!("{line}\n")))
            })
        }),
        ("JSON lines", true, |log| each(log, |line| format!("{}\n", record(line)))),
        ("indented", true, |log| {
            format!("{:#}", json!({ "events": Vec::from_iter(log.lines().map(record)) }))
        }),
        ("split", false, |log| each(log, |line| in_two(line).join("\n") + "\n")),
        ("split and shipped", false, |log| {
            each(log, |line| in_two(line).map(|it| format!("{}\n", record(&it))).concat())
        }),
        ("under banners", false, |log| {
            let lines = Vec::from_iter(log.split_inclusive('\n'));
            let section = |(number, lines): (usize, &[&str])| {
                format!("==> api-{number}.log <==\n{}", lines.concat())
            };
            lines.chunks(150).enumerate().map(section).collect()
        }),
        ("cut lines", true, |log| {
            let cut = |(number, line): (usize, &str)| {
                line[..if number % 9 == 0 { line.floor_char_boundary(number) } else { line.len() }]
                    .to_owned()
            };
            log.split_inclusive('\n').enumerate().map(cut).collect()
        }),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for name in [
        "incidents/1.37.3-v2-etcd3.7/audit.jsonl",
        "incidents/1.32.3-v3-etcd3.5-single/apiserver.log",
    ] {
        for (form, is_sieved, wrap) in forms {
            let log = wrap(&capture(name));
            let (whole, (in_chunks, taken)) =
                (said(&log, None).0, said(&log, Some(random.usize(20_000..60_000))));
            let difference = whole.iter().zip(&in_chunks).find(|(one, other)| one != other);
            assert!(whole == in_chunks, "{name}, {form}: {difference:#?}");
            assert!(whole.len() > 50 && (taken > 20 || !is_sieved), "{name}, {form}: {taken}");
        }
    }
}
