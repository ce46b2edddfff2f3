//! Data as the page holds it: JSON, gzipped, in base64. No text in it can be taken for markup.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use crate::model::{Duration, Instant, Interval, MICROSECOND};

pub fn packed(data: &impl Serialize) -> io::Result<String> {
    packed_json(&serde_json::to_string(data)?)
}

pub fn packed_json(json: &str) -> io::Result<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(json.as_bytes())?;
    Ok(STANDARD.encode(gzip.finish()?))
}

/// In milliseconds since 1970, as a script counts time.
#[derive(Serialize)]
pub struct Period {
    start: i64,
    end: i64,
}

impl From<Interval> for Period {
    fn from(interval: Interval) -> Self {
        Self { start: unix_millis(interval.start), end: unix_millis(interval.end) }
    }
}

pub fn unix_millis(instant: Instant) -> i64 {
    (instant - Instant::default()).whole_millis()
}

pub fn micros(duration: Duration) -> i64 {
    duration.nanos() / MICROSECOND.nanos()
}
