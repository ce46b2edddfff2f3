//! Why spans did not arrive.

use crate::otlp::send::{Failure, Transport};

/// What happened, and what to do about it.
pub fn explain(failure: &Failure, transport: &Transport) -> Vec<String> {
    let name = &transport.name;
    let (what, advice): (String, &[&str]) = match failure {
        Failure::Unreachable(why) if why.contains("refused") => (
            format!("nothing is listening at {name}: {why}"),
            &[
                "Start Jaeger:     docker run --rm -p 127.0.0.1:4317:4317 -p 127.0.0.1:16686:16686 jaegertracing/jaeger:2.12.0",
                "Send elsewhere:   --endpoint URL",
                "Write a file:     --output FILE (Jaeger's UI can open it)",
                "Or use no server: klogspan search, klogspan report",
            ],
        ),
        Failure::Unreachable(why) => (
            format!("cannot talk to {name}: {why}"),
            &[
                "Check --endpoint (http or https) and --protocol, and for TLS --ca-cert, --client-cert and --client-key.",
                "With no server, use --output FILE, klogspan search or klogspan report.",
            ],
        ),
        Failure::Deadline(why) => (
            format!("gave up on {name}: {why}"),
            &["Sending again is safe. --retry-for allows more time."],
        ),
        Failure::Refused(why) if transport.is_file() => {
            (format!("cannot write {name}: {why}"), &[])
        }
        Failure::Refused(why) => (
            format!("{name} refused: {why}"),
            &["Check --endpoint, --protocol and the credentials in --header."],
        ),
        Failure::OutputClosed => (format!("{name} was closed"), &[]),
    };
    let mut lines = vec![format!("error: {what}")];
    lines.extend(advice.iter().map(|line| format!("  {line}")));
    lines
}
