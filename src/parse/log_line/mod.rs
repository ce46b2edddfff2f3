//! A line as its logger laid it out: a time, a source file, a message and named values.

mod fields;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::hash::BuildHasher;

use bstr::ByteSlice;
use foldhash::quality::FixedState;

pub use fields::{Field, Fields, Value, quoted, values_of};

use crate::model::time::parse;
use crate::model::{Instant, MICROSECOND, Severity, Written, Yearless};
use crate::parse::envelope::{Line, klog};

pub struct LogLine<'a> {
    pub logger: Logger,
    pub time: Option<Written>,
    /// Nothing for a line that is no warning, or whose logger does not say.
    pub severity: Option<Severity>,
    /// `status.go:71`, without its folder. Empty if the logger does not say.
    caller: Cow<'a, [u8]>,
    pub message: Cow<'a, [u8]>,
    pub fields: Fields<'a>,
    /// What was around the message. logrus's fields are there, where it was taken for an envelope.
    envelope: &'a [u8],
    /// The fields, once any has been asked for by name.
    listed: OnceCell<Vec<Field<'a>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logger {
    /// Kubernetes' own, as text or as JSON.
    Klog,
    /// etcd's, up to 3.4.
    Capnslog,
    /// zap, logrus or raft's; or none, as in the journal.
    Other,
}

impl<'a> LogLine<'a> {
    pub fn of(line: &Line<'a>) -> Self {
        let text = line.text.trim_ascii();
        Self::klog(text)
            .or_else(|| Self::json(text))
            .or_else(|| Self::logrus(text))
            .or_else(|| Self::raft(text))
            .or_else(|| Self::capnslog(text))
            .or_else(|| Self::zap_console(text))
            .or_else(|| Self::klog_without_header(text, line))
            .unwrap_or_else(|| Self {
                envelope: line.envelope,
                ..Self::plain(leading_time(text), text)
            })
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.listed().iter().find(|field| field.key == key.as_bytes()).map(|field| field.value)
    }

    /// A field of logrus's. On a terminal, those follow the message with nothing to set them off.
    pub fn get_anywhere(&self, key: &str) -> Option<Value<'_>> {
        let texts = [self.envelope, &self.message];
        self.get(key).or_else(|| texts.into_iter().find_map(|text| values_of(text, key).last()))
    }

    fn listed(&self) -> &[Field<'a>] {
        self.listed.get_or_init(|| self.fields.listed())
    }

    /// Of all but its time, where that is not among its fields.
    pub fn hash_of_its_words(&self) -> u64 {
        let (Fields::Json(fields) | Fields::Pairs(fields)) = self.fields;
        FixedState::default().hash_one((&self.caller, &self.message, fields, self.envelope))
    }

    /// `status.go:71`
    pub fn caller(&self) -> &[u8] {
        &self.caller
    }

    /// `status.go`
    pub fn file(&self) -> &[u8] {
        self.caller.split_once_str(":").map_or(&self.caller, |(file, _)| file)
    }

    /// The number of the line in that file.
    pub fn line_in_file(&self) -> Option<i64> {
        parse::number(self.caller.split_once_str(":")?.1)
    }

    /// The error that it reports, by klog's name for it or by zap's.
    pub fn error(&self) -> Option<Cow<'a, [u8]>> {
        self.get("err").or_else(|| self.get("error")).map(Value::bytes)
    }

    /// Its message and its error, as a logger with no fields has them.
    pub fn words(&self) -> Cow<'_, [u8]> {
        match self.error() {
            Some(error) if *self.message == *b"Unhandled Error" => error,
            Some(error) => [&self.message, &b": "[..], &error].concat().into(),
            None => Cow::Borrowed(&self.message),
        }
    }

    /// Its message, and those of its fields that are named in `keys`, in that order.
    pub fn with_fields(&self, keys: &[&str]) -> Vec<u8> {
        const USUAL_BYTES: usize = 192;
        let mut words = Vec::with_capacity(USUAL_BYTES);
        words.extend_from_slice(&self.message);
        for key in keys {
            if let Some(value) = self.get(key).filter(|value| !value.raw().is_empty()) {
                for part in [b" ", key.as_bytes(), b"=", &value.bytes()] {
                    words.extend_from_slice(part);
                }
            }
        }
        words
    }

    fn plain(time: Option<Written>, message: &'a [u8]) -> Self {
        let (logger, caller, fields) = (Logger::Other, Cow::default(), Fields::NONE);
        Self {
            logger,
            time,
            severity: None,
            caller,
            message: message.into(),
            fields,
            envelope: &[],
            listed: OnceCell::new(),
        }
    }

    /// `E0102 15:04:05.000000   1 status.go:71] words`, or `…] "words" key="value"`
    fn klog(text: &'a [u8]) -> Option<Self> {
        let header = klog::header_at(text, 0)?;
        let [month, day] = [1, 3].map(|at| parse::number(&text[at..at + 2]).unwrap_or(0) as u8);
        let end = text[..text.len().min(klog::LONGEST)].find_byte(b']')?;
        let time = Some(Written::Yearless(Yearless { month, day, time_of_day: header.clock }));
        let caller = last_name(&text[..end]).into();
        Some(Self {
            time,
            caller,
            severity: severity(&text[..1]),
            ..Self::klog_body(text[end + 1..].trim_ascii_start())
        })
    }

    /// GKE and some shippers take the header apart, into fields of the envelope.
    fn klog_without_header(text: &'a [u8], line: &Line<'_>) -> Option<Self> {
        let entry = Self::klog_body(text);
        match line.caller() {
            Some(caller) => Some(Self { caller: caller.into(), ..entry }),
            None => text.starts_with(b"\"").then_some(entry),
        }
    }

    fn klog_body(body: &'a [u8]) -> Self {
        let (message, fields) = match quoted(body) {
            Some((message, pairs @ ([] | [b' ', ..]))) => {
                (Value::Quoted(message).bytes(), Fields::Pairs(pairs))
            }
            _ => (body.into(), Fields::NONE),
        };
        Self { logger: Logger::Klog, message, fields, ..Self::plain(None, &[]) }
    }

    /// `{"ts":…,"caller":"wal/wal.go:805","msg":"words","key":"value"}`
    fn json(text: &'a [u8]) -> Option<Self> {
        let fields @ Fields::Json(_) = Fields::of_object(text) else { return None };
        let mut entry = Self {
            logger: Logger::Klog,
            severity: Some(Severity::Error),
            fields,
            ..Self::plain(None, &[])
        };
        for Field { key, value } in fields {
            match key {
                b"level" => (entry.logger, entry.severity) = (Logger::Other, severity(value.raw())),
                // klog's JSON has no level. Only its errors lack a verbosity.
                b"v" if entry.logger == Logger::Klog => entry.severity = None,
                b"ts" => entry.time = json_time(value),
                b"time" => entry.time = entry.time.or_else(|| json_time(value)),
                b"caller" => entry.caller = last_name(value.raw()).into(),
                b"msg" => entry.message = without_line_end(value).bytes(),
                _ => {}
            }
            // zap writes these first, and the rest of its records may be long.
            let has_all = entry.logger == Logger::Other && entry.time.is_some();
            if has_all && !entry.caller.is_empty() && !entry.message.is_empty() {
                break;
            }
        }
        Some(entry)
    }

    /// `time="2026-01-02T15:04:05Z" level=info msg="words"`
    fn logrus(text: &'a [u8]) -> Option<Self> {
        let is_logrus = text.starts_with(b"time=") || text.starts_with(b"level=");
        let fields = is_logrus.then_some(Fields::Pairs(text))?;
        let time = fields.get("time").and_then(|time| leading_time(time.raw()));
        let severity = fields.get("level").and_then(|level| severity(level.raw()));
        Some(Self {
            message: fields.get("msg")?.bytes(),
            severity,
            fields,
            ..Self::plain(time, &[])
        })
    }

    /// `raft2026/01/02 15:04:05 INFO: words`, from etcd 3.4.
    fn raft(text: &'a [u8]) -> Option<Self> {
        let (stamp, rest) = text.strip_prefix(b"raft")?.split_first_chunk::<19>()?;
        let dashed = stamp.map(|byte| if byte == b'/' { b'-' } else { byte });
        let (time, _) = parse::leading_local_time(&dashed)?;
        Some(Self::plain(Some(Written::Local(time)), rest.split_once_str(": ")?.1))
    }

    /// `2026-01-02 15:04:05.000000 W | wal: words`, from etcd up to 3.4.
    fn capnslog(text: &'a [u8]) -> Option<Self> {
        let (time, [b' ', level, b' ', b'|', b' ', rest @ ..]) = parse::leading_local_time(text)?
        else {
            return None;
        };
        let (_package, message) = rest.split_once_str(": ")?;
        Some(Self {
            logger: Logger::Capnslog,
            severity: severity(&[*level]),
            ..Self::plain(Some(Written::Local(time)), message)
        })
    }

    /// A time, a level, perhaps a logger and a caller, words and perhaps an object, set off by tabs.
    fn zap_console(text: &'a [u8]) -> Option<Self> {
        let (time, columns) = text.split_once_str("\t")?;
        let time = parse::leading_instant(time).map(Written::Instant).or_else(|| epoch(time))?;
        let (columns, fields) = match columns.find("\t{") {
            Some(tab) => (&columns[..tab], Fields::of_object(&columns[tab..])),
            None => (columns, Fields::NONE),
        };
        let (before, message) = columns.rsplit_once_str("\t")?;
        let severity = before.split_str("\t").next().and_then(severity);
        Some(Self {
            caller: last_name(before).into(),
            severity,
            fields,
            ..Self::plain(Some(time), message)
        })
    }
}

/// By a level's name, or by its letter.
pub fn severity(level: &[u8]) -> Option<Severity> {
    match level.first()?.to_ascii_lowercase() {
        b'w' => Some(Severity::Warning),
        b'e' => Some(Severity::Error),
        b'f' | b'p' | b'c' => Some(Severity::Fatal),
        _ => None,
    }
}

fn last_name(text: &[u8]) -> &[u8] {
    memchr::memrchr3(b' ', b'/', b'\t', text).map_or(text, |at| &text[at + 1..])
}

/// Some versions of klog keep the end of a line in JSON.
fn without_line_end(message: Value<'_>) -> Value<'_> {
    message.raw().strip_suffix(b"\\n").map_or(message, Value::Quoted)
}

fn leading_time(text: &[u8]) -> Option<Written> {
    let local = || parse::leading_local_time(text).map(|(time, _)| time);
    parse::leading_instant(text).map(Written::Instant).or_else(|| local().map(Written::Local))
}

pub fn json_time(value: Value<'_>) -> Option<Written> {
    leading_time(&value.bytes()).or_else(|| epoch(value.raw()))
}

/// zap counts seconds and klog milliseconds, in a float that is good to the microsecond.
fn epoch(text: &[u8]) -> Option<Written> {
    let micros = match str::from_utf8(text).ok()?.parse::<f64>().ok()? {
        seconds @ 1e9..7e9 => seconds * 1e6,
        millis @ 1e12..7e12 => millis * 1e3,
        _ => return None,
    };
    Some(Written::Instant(Instant::default() + MICROSECOND * micros.round() as i64))
}
