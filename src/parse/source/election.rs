//! client-go's leader election, as any controller logs it.

use bstr::ByteSlice;

use super::{LineKind, Source, Statement, text};
use crate::model::{EventKind, Service};
use crate::parse::log_line::LogLine;

/// A longer line that has the words quotes another program's last message.
const LONGEST_FAREWELL: usize = 120;

pub const SOURCE: Source = Source {
    may_have_written: |_| true,
    service: || None,
    lines: &[&[
        LineKind::holding(&["acquired lease"], |line, _| {
            let lease = lease(line, "successfully acquired lease")?;
            Some(about(line, lease, |lease| EventKind::LeaseAcquired { lease }))
        }),
        LineKind::holding(&["renew lease"], |line, _| {
            let lease = lease(line, "failed to renew lease")?;
            let was_told_to_stop = line.words().ends_with(b"context canceled");
            let kind = |lease| EventKind::LeaseNotRenewed { lease };
            (!was_told_to_stop).then(|| about(line, lease, kind))
        }),
        LineKind::holding(&["election lost"], |line, _| farewell(&line.words())),
    ]],
};

fn farewell(words: &[u8]) -> Option<Statement> {
    // controller-runtime gives up its lease when it is told to stop, and reports that as a loss.
    let was_told_to_stop = words.starts_with(b"error received after stop sequence was engaged");
    if was_told_to_stop || words.len() > LONGEST_FAREWELL {
        return None;
    }
    let lowered = words.to_ascii_lowercase();
    (lowered.contains_str("leaderelection lost") || lowered.contains_str("leader election lost"))
        .then(|| Statement::event(EventKind::LeadershipLost, words))
}

/// The lease that is named after `opening`, or in a field where the line has those.
fn lease(line: &LogLine<'_>, opening: &str) -> Option<String> {
    let (start, rest) = line.message.split_at_checked(opening.len())?;
    if !start.eq_ignore_ascii_case(opening.as_bytes()) {
        return None;
    }
    let lease = match rest.fields_with(char::is_whitespace).next() {
        Some(word) => text::name(word.strip_suffix(b":").unwrap_or(word)),
        None => text::name(&line.get("lock")?.bytes()),
    };
    lease.contains('/').then_some(lease)
}

fn about(line: &LogLine<'_>, lease: String, kind: impl Fn(String) -> EventKind) -> Statement {
    let service = match lease.strip_prefix("kube-system/") {
        Some(
            name @ ("kube-scheduler" | "kube-controller-manager" | "cloud-controller-manager"),
        ) => Some(Service::Other(name.into())),
        _ => None,
    };
    Statement { service, ..Statement::event(kind(lease), &line.with_fields(&["lock", "err"])) }
}

#[cfg(test)]
mod tests {
    use crate::parse::line_reader::tests::{assert_kinds, klog, only};

    #[test]
    fn leases_are_won_and_lost_in_every_spelling() {
        let (won, late) =
            (r#"LeaseAcquired { lease: "a/b" }"#, r#"LeaseNotRenewed { lease: "a/b" }"#);
        let election = |words| klog("leaderelection.go:253", words);
        assert_kinds([
            (election("successfully acquired lease a/b"), won),
            (election(r#""Successfully acquired lease" lock="a/b""#), won),
            (r#"{"ts":1767348000000.5,"msg":"successfully acquired lease a/b\n","v":0}"#.into(), won),
            (election("failed to renew lease a/b: timed out waiting for the condition"), late),
            (election(r#""Failed to renew lease" lock="a/b" err="context deadline exceeded""#), late),
            (klog("server.go:199", "leaderelection lost"), "LeadershipLost"),
            (klog("server.go:319", r#""Leaderelection lost""#), "LeadershipLost"),
            (r#"time="2026-01-02T10:00:00Z" level=fatal msg="leaderelection lost for k3s""#.into(), "LeadershipLost"),
            (r#"{"level":"error","ts":1.767348e9,"msg":"problem running manager","error":"leader election lost"}"#.into(), "LeadershipLost"),
            (election("failed to renew lease a/b: context canceled"), ""),
            (r#"{"level":"error","ts":1.767348e9,"msg":"error received after stop sequence was engaged","error":"leader election lost"}"#.into(), ""),
            (election("attempting to acquire leader lease a/b..."), ""),
            (klog("status_manager.go:9", &format!("{} Message:leaderelection lost", "State:x ".repeat(20))), ""),
        ]);
    }

    #[test]
    fn a_lease_of_the_control_plane_names_its_holder() {
        let holder = |lease: &str| {
            let line =
                klog("leaderelection.go:253", &format!("successfully acquired lease {lease}"));
            only(&line).service()
        };
        assert_eq!(holder("kube-system/kube-scheduler").as_deref(), Some("kube-scheduler"));
        assert_eq!(holder("shop/operator"), None);
    }
}
