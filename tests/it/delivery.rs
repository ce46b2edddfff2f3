//! `replay` against a receiver that fails on purpose, over gRPC and both kinds of HTTP.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use tonic::Code;

use crate::support::logs::numbered;
use crate::support::process::free_port;
use crate::support::receiver::{Export, Receiver, Reply, for_each_protocol};
use crate::support::spans::{Span, sorted};
use crate::support::tls::{Authority, Files};
use crate::support::{
    EXAMPLE, EXAMPLE_SPANS, INCIDENT, Run, Scratch, finish, klogspan, run, run_on,
};

fn send(url: &str, protocol: &str, more: &[&str]) -> Run {
    run(&[&["replay", EXAMPLE, "--endpoint", url, "--protocol", protocol], more].concat())
}

fn against(
    script: fn(usize, &Export) -> Reply,
    more: &[&str],
    check: impl Fn(Run, &Receiver) + Sync,
) {
    for_each_protocol(|protocol| {
        let receiver = Receiver::start(script);
        check(send(&receiver.url, protocol, more), &receiver);
    });
}

fn assert_all_arrived(outcome: Run, receiver: &Receiver) {
    outcome.expect(0, &["sent 488 spans", "/search?service=kube-apiserver&lookback=custom"]);
    assert!(
        sorted(receiver.accepted()) == sorted(run(&["replay", EXAMPLE, "--output", "-"]).spans())
    );
}

#[test]
fn headers_and_gzip_reach_the_receiver() {
    against(
        |_, _| Reply::Accept,
        &["--header", "x-team=on call", "--compression", "gzip"],
        |outcome, receiver| {
            assert_all_arrived(outcome, receiver);
            let headers = &receiver.exports()[0].headers;
            assert!(
                headers["x-team"] == "on call"
                    && headers.get("grpc-encoding").or(headers.get("content-encoding")).unwrap()
                        == "gzip"
            );
        },
    );
}

#[test]
fn variables_are_honoured_and_flags_beat_them() {
    for_each_protocol(|protocol| {
        let receiver = Receiver::start(|_, _| Reply::Accept);
        let mut command =
            klogspan(["replay", EXAMPLE, "--header", "b=flag", "--compression", "none"]);
        let variables = [
            ("ENDPOINT", &*receiver.url),
            ("TRACES_PROTOCOL", protocol),
            ("HEADERS", "a=1,b=2"),
            ("COMPRESSION", "gzip"),
        ];
        command.envs(variables.map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), value)));
        assert_all_arrived(finish(&mut command, b""), &receiver);
        let headers = &receiver.exports()[0].headers;
        assert!(
            headers["a"] == "1"
                && headers["b"] == "flag"
                && !headers
                    .keys()
                    .any(|name| name == "grpc-encoding" || name == "content-encoding")
        );
    });
}

#[test]
fn an_unknown_value_in_a_variable_is_a_warning() {
    let variables = [
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "no pair"),
        ("OTEL_RESOURCE_ATTRIBUTES", "a=1,no pair"),
    ];
    for_each_protocol(|protocol| {
        let receiver = Receiver::start(|_, _| Reply::Accept);
        let mut command =
            klogspan(["replay", EXAMPLE, "--endpoint", &receiver.url, "--protocol", protocol]);
        let outcome = finish(command.envs(variables), b"");
        for (name, _) in variables {
            assert_eq!(outcome.err.matches(name).count(), 1, "{}", outcome.err);
        }
        assert_all_arrived(outcome, &receiver);
    });
}

/// Only the proxy knows where the receiver's name leads, so the name is never looked up.
#[test]
fn grpc_goes_through_the_proxy() {
    let receiver = Receiver::start(|_, _| Reply::Accept);
    let address = receiver.url.replace("http://", "");
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("http://me:hunter2@{}", proxy.local_addr().unwrap());
    let tunnelling = std::thread::spawn(move || {
        let (client, _) = proxy.accept().unwrap();
        let lines = BufReader::new(&client).lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let server = TcpStream::connect(address).unwrap();
        (&client).write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        for (from, to) in [(&client, &server), (&server, &client)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            std::thread::spawn(move || io::copy(&mut from, &mut to));
        }
        head
    });
    let mut command = klogspan(["replay", EXAMPLE, "--endpoint", "http://collector.invalid:4317"]);
    let outcome = finish(command.env("HTTPS_PROXY", proxy_url), b"");
    assert!(outcome.err.contains("through the proxy") && !outcome.err.contains("hunter2"));
    assert_all_arrived(outcome, &receiver);
    let head = tunnelling.join().unwrap();
    assert_eq!(head[0], "CONNECT collector.invalid:4317 HTTP/1.1");
    assert!(head.iter().any(|line| line.ends_with("Basic bWU6aHVudGVyMg==")), "{head:?}");
}

#[test]
fn batches_are_capped_and_keep_traces_together() {
    let receiver = Receiver::start(|_, _| Reply::Accept);
    run_on(numbered(0..3000), &["replay", "--endpoint", &receiver.url]).expect(0, &["6,000 spans"]);
    let exports = receiver.exports();
    assert!(exports.len() > 2 && exports.iter().all(|export| export.body.len() <= 1 << 20));
    assert!(
        exports
            .iter()
            .filter(|export| !export.spans[0].is("incident"))
            .all(|export| export.spans.chunks(2).all(|pair| pair[1].parent == pair[0].id))
    );
}

#[test]
fn a_trace_with_spans_of_two_services_arrives_whole_even_when_split() {
    let expected = sorted(run(&["replay", INCIDENT, "--output", "-"]).spans());
    let service = |span: &Span| span.resource["service.name"].clone();
    let is_under_the_apiserver = |child: &Span| {
        expected.iter().any(|span| span.id == child.parent && service(span) == "kube-apiserver")
    };
    assert!(expected.iter().any(|span| service(span) == "etcd" && is_under_the_apiserver(span)));
    for_each_protocol(|protocol| {
        let receiver = Receiver::start(|_, export| match export.spans.len() {
            ..100 => Reply::Accept,
            _ => Reply::Refuse(Code::ResourceExhausted, 413, "too large".into()),
        });
        run(&["replay", INCIDENT, "--endpoint", &receiver.url, "--protocol", protocol])
            .expect(0, &[]);
        assert!(sorted(receiver.accepted()) == expected);
    });
}

#[test]
fn an_outage_is_waited_out() {
    let script = |number, _: &Export| match number {
        0 | 2 => Reply::unavailable(),
        1 => Reply::HangUp,
        _ => Reply::Accept,
    };
    against(script, &[], assert_all_arrived);
}

#[test]
fn a_resend_has_the_same_bytes() {
    let attributes =
        ["a=1", "b=2", "c=3", "d=4"].map(|pair| ["--resource-attribute", pair]).concat();
    against(
        |number, _| if number < 2 { Reply::unavailable() } else { Reply::Accept },
        &attributes,
        |_, receiver| {
            let mut exports = receiver.exports();
            exports.retain(|export| !export.spans[0].is("incident"));
            assert!(
                exports.len() == 3 && exports.iter().all(|export| export.body == exports[0].body)
            );
        },
    );
}

#[test]
fn a_receiver_may_start_late() {
    for_each_protocol(|protocol| {
        let stand_in = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = stand_in.local_addr().unwrap().port();
        std::thread::scope(|scope| {
            let sending = scope.spawn(|| {
                send(&format!("http://127.0.0.1:{port}"), protocol, &["--retry-for", "1m"])
            });
            // The receiver starts only when an attempt is known to have failed.
            drop(stand_in.accept().unwrap());
            let receiver = Receiver::serve(stand_in, None, |_, _| Reply::Accept);
            assert_all_arrived(sending.join().unwrap(), &receiver);
        });
    });
}

#[test]
fn an_outage_past_the_deadline_is_an_error() {
    against(
        |_, _| Reply::unavailable(),
        &["--retry-for", "3s"],
        |outcome, receiver| {
            assert!(receiver.exports().len() > 1);
            outcome.expect(2, &["488 of the spans were not delivered", "gave up", "down for now"]);
        },
    );
}

#[test]
fn with_nothing_listening_it_says_what_to_do() {
    for_each_protocol(|protocol| {
        send(&format!("http://127.0.0.1:{}", free_port()), protocol, &[])
            .expect(2, &["nothing is listening", "Start Jaeger", "--output", "search"]);
    });
}

#[test]
fn the_receivers_delay_is_honoured() {
    const DELAY: Duration = Duration::from_secs(1);
    against(
        |number, _| if number == 0 { Reply::Throttle(DELAY) } else { Reply::Accept },
        &[],
        |outcome, receiver| {
            assert_all_arrived(outcome, receiver);
            let exports = receiver.exports();
            assert!(exports[1].at - exports[0].at >= DELAY);
        },
    );
}

#[test]
fn a_request_that_is_too_large_is_split() {
    let script = |_, export: &Export| match export.spans.len() {
        ..60 => Reply::Accept,
        _ => Reply::Refuse(Code::ResourceExhausted, 413, "received message larger than max".into()),
    };
    against(script, &[], assert_all_arrived);
}

#[test]
fn one_trace_that_is_too_large_is_reported_and_the_rest_arrive() {
    let script = |_, export: &Export| match export
        .spans
        .iter()
        .any(|span| span.get("klogspan.block.id") == "2115179765")
    {
        true => Reply::Refuse(Code::OutOfRange, 400, "request body too large".into()),
        false => Reply::Accept,
    };
    against(script, &[], |outcome, receiver| {
        outcome.expect(
            2,
            &[
                "rejected 5 spans",
                "request body too large (List secrets at 2026-12-31T05:57:01.832Z)",
            ],
        );
        assert_eq!(receiver.accepted().len(), EXAMPLE_SPANS - 5);
    });
}

#[test]
fn a_partial_rejection_is_reported_and_not_resent() {
    against(
        |_, _| Reply::Partial(7, "spans are too old"),
        &[],
        |outcome, receiver| {
            outcome.expect(2, &["sent 474 spans", "rejected 14 spans", "spans are too old"]);
            assert_eq!(receiver.exports().len(), 2, "one of requests, and one of incidents");
        },
    );
    against(
        |_, _| Reply::Partial(0, "only a warning"),
        &[],
        |outcome, _| drop(outcome.expect(0, &["only a warning"])),
    );
}

#[test]
fn a_permanent_refusal_is_not_retried() {
    let scripts: [fn(usize, &Export) -> Reply; 2] = [
        |_, _| Reply::Refuse(Code::InvalidArgument, 400, "own \x1b[2J words".into()),
        |_, _| Reply::Refuse(Code::Internal, 500, "own \x1b[2J words".into()),
    ];
    for script in scripts {
        against(script, &[], |outcome, receiver| {
            outcome.expect(2, &["own \\u{1b}[2J words"]);
            let bodies =
                Vec::from_iter(receiver.exports().iter().map(|export| export.body.clone()));
            assert!(matches!(&bodies[..], [_] | [_, _]) && bodies.first() != bodies.get(1));
        });
    }
}

#[test]
fn bad_credentials_are_reported_and_never_printed() {
    let script = |_, export: &Export| {
        Reply::Refuse(
            Code::Unauthenticated,
            401,
            format!("bad token {:?} or hunter2 or hunter3", export.headers["x-key"]),
        )
    };
    for_each_protocol(|protocol| {
        let receiver = Receiver::start(script);
        let url = receiver.url.replace("://", "://me:hunter2@") + "/?key=hunter3";
        let outcome = send(&url, protocol, &["--header", "x-key=hunter4 hunter5"])
            .expect(2, &["bad token", "not delivered"]);
        assert!(
            !outcome.err.contains("hunter") && receiver.exports().len() == 1,
            "{}",
            outcome.err
        );
    });
    for flags in [
        &["--header", "Bearer hunter2"][..],
        &["--header", "Authorization=Bearer", "hunter2"],
        &["--endpoint", "ftp://me:hunter2@localhost"],
    ] {
        assert!(
            !run(&[&["replay", EXAMPLE][..], flags].concat()).expect(2, &[]).err.contains("hunter")
        );
    }
}

#[test]
fn a_200_from_something_else_is_no_acknowledgement() {
    let scripts: [fn(usize, &Export) -> Reply; 2] = [
        |_, _| Reply::Foreign("text/html", "<!doctype html>"),
        |_, _| Reply::Foreign("application/json", r#"{"error":"invalid token"}"#),
    ];
    for script in scripts {
        against(script, &[], |outcome, _| {
            outcome.expect(2, &["488 of the spans were not delivered"]);
        });
    }
    send(&Receiver::start(scripts[1]).url, "http/protobuf", &[])
        .expect(2, &["no OTLP receiver", "invalid token"]);
}

#[test]
fn tls_checks_both_sides() {
    let (authority, scratch) = (Authority::new(), Scratch::new());
    let Files { ca, cert, key: key_file } = authority.write(&scratch);
    for_each_protocol(|protocol| {
        let receiver = Receiver::start_on(0, Some(authority.server_config()), |_, _| Reply::Accept);

        let identity = ["--client-cert", &cert, "--client-key", &key_file, "--retry-for", "300ms"];
        send(&receiver.url, protocol, &identity).expect(2, &["certificate", "--ca-cert"]);
        send(&receiver.url, protocol, &["--ca-cert", &ca, "--retry-for", "300ms"])
            .expect(2, &["--client-cert"]);
        assert!(receiver.exports().is_empty());
        // The second names the system's roots, where that can be done with a variable.
        for variable in ["OTEL_EXPORTER_OTLP_CERTIFICATE", "SSL_CERT_FILE"]
            .into_iter()
            .take(if cfg!(target_os = "linux") { 2 } else { 1 })
        {
            let mut command =
                klogspan(["replay", EXAMPLE, "--endpoint", &receiver.url, "--protocol", protocol]);
            receiver.exports().clear();
            assert_all_arrived(finish(command.args(identity).env(variable, &ca), b""), &receiver);
        }
    });
}
