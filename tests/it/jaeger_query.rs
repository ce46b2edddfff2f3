//! `search --jaeger` against what may stand in front of Jaeger, or behind it. `real` has Jaeger itself.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use chrono::DateTime;

use crate::support::logs::{EPOCH_MS, audit_id, numbered};
use crate::support::{Run, replay, run};

type Query = HashMap<String, String>;

const NO_TRACES: &str = r#"{"error":{"httpCode":404,"message":"No traces found"}}"#;

/// Searches a server that gives `answer`'s status and body.
fn search(id: &str, answer: impl Fn(Query) -> (u16, String) + Send + 'static) -> Run {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut connection in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&connection).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let query = head[0].split([' ', '?']).nth(2).unwrap();
            let (status, body) =
                answer(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect());
            write!(connection, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    run(&["search", "--audit-id", id, "--jaeger", &address])
}

#[test]
fn an_old_trace_is_found_in_a_store_that_cannot_search_a_long_range() {
    let store = |query: Query| {
        let bound = |key: &str| DateTime::parse_from_rfc3339(&query[key]).unwrap();
        let (start, end) = (bound("query.start_time_min"), bound("query.start_time_max"));
        let is_held = (start.timestamp_millis()..end.timestamp_millis()).contains(&EPOCH_MS);
        if (end - start).num_days() as usize * "jaeger-span-2026-01-02%2C".len() > 4096 {
            (500, r#"{"error":{"httpCode":500,"message":"too_long_frame_exception"}}"#.into())
        } else if is_held && !query.contains_key("query.attributes") {
            (200, format!(r#"{{"result":{}}}"#, replay(numbered(0..2)).out))
        } else {
            (404, NO_TRACES.into())
        }
    };
    let drawn = search(&audit_id(1)[..8], store).expect(0, &[]).out;
    assert!(drawn.contains(&audit_id(1)) && !drawn.contains(&audit_id(0)), "{drawn}");
    search("ffff", store).expect(1, &["Jaeger has no trace"]);
}

#[test]
fn what_stands_in_front_of_jaeger_is_named() {
    for (status, body, words) in [
        (404, r#"{"message":"no route"}"#, "proxy"),
        (404, "", "proxy"),
        (200, "<html><title>Sign in</title></html>", "login"),
        (302, "", "login"),
        (401, "", "login"),
    ] {
        search(&audit_id(0), move |_| (status, body.into())).expect(2, &[words]);
    }
}

#[test]
fn a_small_store_that_knows_only_the_newest_parameters_is_searched() {
    let store = |query: Query| {
        assert!(query["query.startTimeMin"] < query["query.startTimeMax"]);
        if query["query.searchDepth"].parse::<usize>().unwrap() > 1000 {
            let refusal = "search depth must be greater than 0 and less than max traces";
            (500, format!(r#"{{"error":{{"httpCode":500,"message":"{refusal}"}}}}"#))
        } else {
            (200, format!(r#"{{"result":{}}}"#, replay(numbered(0..2)).out))
        }
    };
    assert!(search(&audit_id(1)[..8], store).expect(0, &[]).out.contains(&audit_id(1)));
}
