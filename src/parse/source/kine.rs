//! kine, which stands in for etcd over SQL, as in k3s.

use bstr::ByteSlice;

use super::text::between;
use super::{LineKind, Source, Statement};
use crate::model::time::parse;
use crate::model::{EventKind, Reason, Service, Written};
use crate::parse::log_line::{LogLine, Logger, Value};

pub const SOURCE: Source = Source {
    may_have_written: |line| line.logger != Logger::Klog,
    service: || Some(Service::Other("kine".into())),
    lines: &[&[
        LineKind::holding(&["Kine "], |line, _| {
            let (message, openings) = (message(line)?, ["Kine available at", "Kine listening on"]);
            let is_start = openings.iter().any(|opening| message.starts_with_str(opening));
            is_start.then(|| Statement::event(EventKind::KineStarted, message))
        }),
        LineKind::holding(&["Slow SQL"], |line, _| {
            let message = message(line)?;
            slow_sql(line, message).or_else(|| slow_sql_in_words(message))
        })
        .stating(&[(Reason::Sql, r#"time="2027-01-02T10:00:03Z" level=info msg="Slow SQL: INSERT INTO kine(name, value) values('/registry/a')" duration=3.5s name=Insert started="2027-01-02T10:00:00.25Z""#)]),
    ]],
};

/// On a terminal, logrus writes `INFO[0012] ` first.
fn message<'a>(line: &'a LogLine<'_>) -> Option<&'a [u8]> {
    match line.message.split_at_checked(4) {
        Some((b"INFO" | b"WARN" | b"TRAC", rest)) => Some(rest.split_once_str("] ")?.1),
        _ => Some(&line.message),
    }
}

/// `Slow SQL: INSERT … values('/registry/a', …)`, with the fields `duration` and `started`.
fn slow_sql(line: &LogLine<'_>, message: &[u8]) -> Option<Statement> {
    if !message.starts_with(b"Slow SQL: ") {
        return None;
    }
    let length = line.get_anywhere("duration")?.duration()?;
    let end = line.get_anywhere("started").and_then(Value::instant).map(|start| start + length);
    // The arguments are in the statement, and the first that is not a number is quoted.
    let statement = message.split_once_str("'").map_or(message, |(statement, _)| statement);
    Some(
        Statement::event(EventKind::SlowSql, statement)
            .lasting(length)
            .ending(end.map(Written::Instant)),
    )
}

/// Up to 0.15: `Slow SQL (started: 2026-01-02 15:04:05.5 +0000 UTC) (total time: 3.1s): SELECT … : [[…]]`
fn slow_sql_in_words(message: &[u8]) -> Option<Statement> {
    let rest = message.strip_prefix(b"Slow SQL (started: ")?;
    let length = parse::duration(between(rest, "(total time: ", ")")?)?;
    let start = parse::zoned_time(rest).map(|(local, offset)| local.in_zone(offset));
    // The arguments hold stored values.
    let statement = message.split_once_str(" : [").map_or(message, |(statement, _)| statement);
    let end = start.map(|start| Written::Instant(start + length));
    Some(Statement::event(EventKind::SlowSql, statement).lasting(length).ending(end))
}

#[cfg(test)]
mod tests {
    use crate::parse::line_reader::tests::{only, shown};

    const SLOW: &str = "Slow SQL (started: 2026-01-02 11:00:00.25 +0100 CET m=+5120.7) (total time: 3.5s): \
        INSERT INTO kine(name, value) values(?, ?)";

    #[test]
    fn a_slow_statement_has_its_own_times_and_no_arguments() {
        let words = format!("{SLOW} : [[/registry/secrets/a/b [83 69 67]]]");
        for line in [
            format!(r#"time="2026-01-02T10:00:03Z" level=info msg="{words}""#),
            format!(
                r#"Jan 02 11:00:03 n1 k3s[9]: time="2026-01-02T11:00:03+01:00" level=warning msg="{words}" duration=3.5s"#
            ),
            format!(r#"{{"level":"info","msg":"{words}","time":"2026-01-02T10:00:03Z"}}"#),
            format!("INFO[5124] {words}"),
        ] {
            assert_eq!(shown(&line), ["2026-01-02T10:00:03.750Z 3.50 s kine SlowSql"], "{line}");
            assert_eq!(only(&line).event().text, SLOW);
        }
    }

    #[test]
    fn from_0_16_the_times_are_fields() {
        let statement = "Slow SQL: INSERT INTO kine(name, value) values(";
        let (words, started) =
            (format!("{statement}'/registry/a', [9]byte(...))"), "2026-01-02T11:00:00.25+01:00");
        let fields = format!(r#"duration=3.5s name=Insert started="{started}""#);
        for line in [
            format!(r#"time="2026-01-02T10:00:03Z" level=info msg="{words}" {fields}"#),
            format!(
                r#"{{"duration":"3.5s","level":"info","msg":"{words}","started":"{started}","time":"2026-01-02T10:00:03Z"}}"#
            ),
            format!("INFO[5124] {words}  {fields}"),
        ] {
            assert_eq!(shown(&line), ["2026-01-02T10:00:03.750Z 3.50 s kine SlowSql"], "{line}");
            assert_eq!(only(&line).event().text, statement);
        }
    }

    #[test]
    fn a_start_keeps_no_password() {
        let line =
            r#"time="2026-01-02T10:00:03Z" level=info msg="Kine available at http://u:p@h:2379""#;
        assert_eq!(shown(line), ["2026-01-02T10:00:03Z kine KineStarted"]);
        assert_eq!(only(line).event().text, "Kine available at http://REDACTED@h:2379");
    }
}
