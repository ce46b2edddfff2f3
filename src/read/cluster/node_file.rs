//! One file of a node's `/var/log`, through `nodes/proxy`. The kubelet serves any range of its bytes.

use std::fs::File;
use std::io::{Read, Write};

use bstr::ByteSlice;
use flate2::read::GzDecoder;
use http::header::{CONTENT_RANGE, IF_MODIFIED_SINCE, RANGE};

use super::api::Setbacks;
use super::failure::FetchError;
use super::job::FetchJob;
use crate::model::Instant;
use crate::model::time::parse;

/// An audit event has its times after its bodies, so a sample grows until it holds a whole one.
const SAMPLES: [u64; 3] = [32 << 10, 1 << 20, 32 << 20];
/// One more request to halve this much would cost more than it saves.
const SMALLEST_HALVED: u64 = 1 << 20;
/// A request that goes on from an earlier one asks again for this much, to see that it is the same file.
const OVERLAP: usize = 256;

pub struct NodeFile<'a> {
    pub job: FetchJob<'a>,
    pub node: &'a str,
    /// Under `/var/log`.
    pub path: &'a str,
}

#[derive(Clone, Default)]
pub struct FileSample {
    offset: u64,
    /// Unless the file is compressed, they begin with a line.
    bytes: Vec<u8>,
    /// That of the first line which shows one.
    pub time: Option<Instant>,
    /// It is absent if the server gives no ranges.
    file_length: Option<u64>,
}

/// The part of a file that has the window's lines, or as much of that as there is room for.
pub struct FilePart {
    pub start: FileSample,
    /// It is absent for the file's end, wherever that is by then.
    end: Option<u64>,
    pub lacks_its_start: bool,
}

/// What has been saved so far.
struct SavedBytes {
    file: File,
    /// The offset, in the node's file, of the next byte.
    next: u64,
    last_bytes: Vec<u8>,
    length: u64,
    /// The length of its whole lines.
    whole: u64,
}

pub fn url(node: &str, path: &str) -> String {
    format!("/api/v1/nodes/{node}/proxy/logs/{path}")
}

impl NodeFile<'_> {
    /// Nothing if the file has not changed since the window began. Its name cannot show that, since
    /// the time in it is in the node's zone.
    pub async fn head(&self) -> Result<Option<FileSample>, FetchError> {
        self.sample(0).await
    }

    async fn sample(&self, offset: u64) -> Result<Option<FileSample>, FetchError> {
        let mut sample = None;
        for size in SAMPLES {
            sample = self.sample_of(size, offset).await?;
            let is_too_short = |it: &FileSample| {
                it.time.is_none() && it.offset + it.bytes.len() as u64 == offset + size
            };
            if !sample.as_ref().is_some_and(is_too_short) {
                break;
            }
        }
        Ok(sample)
    }

    async fn sample_of(&self, size: u64, offset: u64) -> Result<Option<FileSample>, FetchError> {
        let (FetchJob { api, window, .. }, url) = (self.job, url(self.node, self.path));
        let headers = [
            (RANGE, format!("bytes={offset}-{}", offset + size - 1)),
            (IF_MODIFIED_SINCE, httpdate::fmt_http_date(window.start.into())),
        ];
        api.persist(async |_| {
            let mut reply = match api.get(&url, &headers).await {
                Ok(reply) if reply.status == 304 => return Ok(None),
                Err(error) if error.status() == Some(416) => {
                    return Ok(Some(FileSample::default()));
                }
                reply => reply?,
            };
            let range = reply.header(CONTENT_RANGE);
            let file_length = range.and_then(|it| it.rsplit_once('/')?.1.parse().ok());
            let mut bytes = reply.up_to(size as usize).await?;
            let cut = bytes.find_byte(b'\n').map_or(bytes.len(), |end| end + 1);
            let offset = offset + bytes.drain(..if offset > 0 { cut } else { 0 }).len() as u64;
            Ok(Some(FileSample { offset, time: self.first_time(&bytes), bytes, file_length }))
        })
        .await
    }

    fn is_compressed(&self) -> bool {
        self.path.ends_with(".gz")
    }

    fn first_time(&self, bytes: &[u8]) -> Option<Instant> {
        let mut unpacked = Vec::new();
        if self.is_compressed() {
            // It is only the file's beginning, so an error is to be expected.
            _ = GzDecoder::new(bytes).take(SAMPLES[2]).read_to_end(&mut unpacked);
        }
        let of_an_event =
            |line: &[u8]| parse::leading_instant(line.rsplit_once_str(r#""stageTimestamp":""#)?.1);
        let text = if self.is_compressed() { &unpacked } else { bytes };
        text.lines().find_map(|line| parse::leading_instant(line).or_else(|| of_an_event(line)))
    }

    pub async fn part(&self, head: FileSample, room: u64) -> Result<FilePart, FetchError> {
        let FetchJob { window, reaches_the_end, .. } = self.job;
        let Some(length) = head.file_length.filter(|_| !self.is_compressed()) else {
            return Ok(FilePart { start: head, end: None, lacks_its_start: false });
        };
        let (mut start, _) = self.close_in_on(window.start, head, length).await?;
        let mut end = length;
        if !reaches_the_end {
            (_, end) = self.close_in_on(window.end, start.clone(), length).await?;
        }
        let lacks_its_start = end.saturating_sub(start.offset) > room;
        if lacks_its_start {
            start = self.sample(end - room).await?.ok_or(FetchError::Rotated)?;
        }
        Ok(FilePart {
            start,
            end: (end < length || lacks_its_start).then_some(end),
            lacks_its_start,
        })
    }

    /// Searches by halves, and gives a sample before `time` and an offset after it.
    async fn close_in_on(
        &self,
        time: Instant,
        mut before: FileSample,
        mut after: u64,
    ) -> Result<(FileSample, u64), FetchError> {
        while before.time.is_some_and(|it| it < time) && after > before.offset + SMALLEST_HALVED {
            let middle = before.offset.midpoint(after);
            let sample = self.sample(middle).await?.unwrap_or_default();
            match sample.time {
                _ if sample.file_length < before.file_length => return Err(FetchError::Rotated),
                Some(its) if its < time => before = sample,
                Some(_) => after = middle,
                None => break,
            }
        }
        Ok((before, after))
    }

    /// Saves it, and takes its length from `room`. After a failure, its whole lines so far are kept.
    pub async fn save(&self, part: &FilePart, room: &mut u64) -> Result<(), FetchError> {
        let (FilePart { start, end, .. }, job) = (part, self.job);
        let (file, next) = (job.folder.create(self.node, self.path)?, start.offset);
        let mut saved = SavedBytes { file, next, last_bytes: Vec::new(), length: 0, whole: 0 };
        saved.add(&start.bytes)?;
        let goal = end.or(start.file_length);
        let mut outcome = Ok(());
        if goal.is_none_or(|goal| saved.next < goal) && !start.bytes.is_empty() {
            // A file that is still growing may get a little further than its part was planned to.
            let limit = *room + SMALLEST_HALVED;
            let attempt = async |it: &mut Setbacks| self.resume(part, limit, &mut saved, it).await;
            outcome = job.api.persist(attempt).await;
        }
        if outcome.is_err() || end.is_some() {
            saved.file.set_len(if self.is_compressed() { 0 } else { saved.whole })?;
        }
        *room = room.saturating_sub(saved.length);
        outcome
    }

    async fn resume(
        &self,
        part: &FilePart,
        limit: u64,
        saved: &mut SavedBytes,
        setbacks: &mut Setbacks,
    ) -> Result<(), FetchError> {
        let from = saved.next - saved.last_bytes.len() as u64;
        let last = part.end.map(|end| (end - 1).to_string()).unwrap_or_default();
        let (url, range) = (url(self.node, self.path), format!("bytes={from}-{last}"));
        let mut reply = match self.job.api.get(&url, &[(RANGE, range)]).await {
            Err(error) if error.status() == Some(416) => return Err(FetchError::Rotated),
            reply => reply?,
        };
        let broken = || FetchError::Broken("the stream kept breaking off".into());
        // A proxy may drop the range, and give the whole file.
        let mut unwanted = if reply.status == 206 { 0 } else { from as usize };
        while unwanted > 0 {
            unwanted -= reply.next(unwanted).await?.ok_or(FetchError::Rotated)?.len();
        }
        if reply.up_to(saved.last_bytes.len()).await? != saved.last_bytes {
            return Err(FetchError::Rotated);
        }
        while let Some(more) = reply.next(usize::MAX).await? {
            saved.add(&more)?;
            *setbacks = Setbacks::none();
            if saved.length > limit {
                return Err(FetchError::TooLarge);
            }
        }
        if Some(saved.next) < part.end.or(part.start.file_length) { Err(broken()) } else { Ok(()) }
    }
}

impl SavedBytes {
    fn add(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.whole = bytes.rfind_byte(b'\n').map_or(self.whole, |end| self.length + end as u64 + 1);
        self.length += bytes.len() as u64;
        self.next += bytes.len() as u64;
        self.last_bytes.extend_from_slice(&bytes[bytes.len().saturating_sub(OVERLAP)..]);
        self.last_bytes.drain(..self.last_bytes.len().saturating_sub(OVERLAP));
        self.file.write_all(bytes)
    }
}
