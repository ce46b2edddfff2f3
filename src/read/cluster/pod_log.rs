//! A container's newest file, through `pods/log`.
//!
//! When its own connection to the kubelet breaks, the apiserver ends its answer as if all were well.
//! So the log's last line is asked for first, and an answer is whole only if it has got that far.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};

use bstr::ByteSlice;

use super::api::{Setbacks, words_of};
use super::failure::FetchError;
use super::job::{FetchJob, MOST_BYTES_OF_A_LOG};
use super::pods::ControlPlanePod;
use crate::model::time::parse;
use crate::model::{Instant, SECOND};

/// As long as the longest audit event that is read.
const LONGEST_LINE: usize = 16 << 20;

pub struct ContainerLog<'a> {
    job: FetchJob<'a>,
    pod: &'a ControlPlanePod,
    is_previous: bool,
    /// With its stamp. It is empty if the file is.
    pub last_line: Vec<u8>,
}

/// What has been saved so far.
#[derive(Default)]
struct SavedLines {
    /// It is made for the first line.
    file: Option<BufWriter<File>>,
    length: u64,
    last_stamp: Option<Instant>,
    /// Where the lines of that stamp's second begin. `sinceTime` can ask for no less than all of them.
    last_second_at: u64,
}

impl<'a> ContainerLog<'a> {
    pub async fn open(
        job: FetchJob<'a>,
        pod: &'a ControlPlanePod,
        is_previous: bool,
    ) -> Result<Self, FetchError> {
        let mut log = Self { job, pod, is_previous, last_line: Vec::new() };
        log.last_line = job.api.read(&log.url("tailLines=1"), LONGEST_LINE).await?;
        if log.end().is_none() && !log.last_line.is_empty() {
            // The kubelet says in this way that the runtime no longer has the container.
            let words = words_of(&log.last_line);
            return Err(FetchError::Refused { status: 404, words, retry_after: None });
        }
        Ok(log)
    }

    fn url(&self, query: &str) -> String {
        let ControlPlanePod { namespace, name, container, .. } = self.pod;
        let previous = if self.is_previous { "&previous=true" } else { "" };
        format!(
            "/api/v1/namespaces/{namespace}/pods/{name}/log?container={container}&timestamps=true{previous}&{query}"
        )
    }

    fn end(&self) -> Option<Instant> {
        self.last_line.lines().rev().find_map(parse::leading_instant)
    }

    /// Saves its lines of the window, and returns the time from which the file has all of those.
    pub async fn fetch(&self) -> Result<Option<Instant>, FetchError> {
        let FetchJob { api, window, .. } = self.job;
        let mut saved = SavedLines::default();
        let mut reach = None;
        let attempt =
            async |setbacks: &mut Setbacks| self.resume(&mut saved, &mut reach, setbacks).await;
        api.persist(attempt).await?;
        // With no line of the run before, a restart would look like a first start.
        let has_restarted = self.pod.starts.first().is_some_and(|&start| start >= window.start);
        if let Some(end) = self.end().filter(|&end| end < window.start)
            && self.is_previous
            && has_restarted
        {
            self.save(&mut saved, &self.last_line, end, false)?;
        }
        saved.file.as_mut().map_or(Ok(()), Write::flush)?;
        if self.end().is_some_and(|end| end < window.start) {
            // That covers its own run, and says nothing of the run after it.
            return Ok(Some(self.pod.start_of_run(self.is_previous.into()).min(window.start)));
        }
        // This comes last, so that a rotation in the meantime shows as lines that are missing.
        Ok(parse::leading_instant(&api.read(&self.url("limitBytes=64"), 64).await?))
    }

    /// `reach` is the last stamp and the unfinished line of the last answer that seemed to end well.
    async fn resume(
        &self,
        saved: &mut SavedLines,
        reach: &mut Option<(Option<Instant>, Vec<u8>)>,
        setbacks: &mut Setbacks,
    ) -> Result<(), FetchError> {
        let (FetchJob { api, window, .. }, before) = (self.job, saved.last_stamp);
        let since = before.unwrap_or(window.start).floor(SECOND);
        let mut reply = api.get(&self.url(&format!("sinceTime={since}")), &[]).await?;
        let (mut unfinished, mut is_first) = (Vec::new(), true);
        while let Some(more) = reply.next(usize::MAX).await? {
            let whole = more.rfind_byte(b'\n').map_or(0, |end| unfinished.len() + end + 1);
            unfinished.extend_from_slice(&more);
            for line in unfinished[..whole].lines_with_terminator() {
                match parse::leading_instant(line) {
                    Some(stamp) if stamp > window.end => return Ok(()),
                    Some(stamp) if stamp >= since => {
                        self.save(saved, line, stamp, std::mem::take(&mut is_first))?;
                    }
                    _ => {}
                }
            }
            unfinished.drain(..whole);
            if saved.length > MOST_BYTES_OF_A_LOG || unfinished.len() > LONGEST_LINE {
                return Err(FetchError::TooLarge);
            }
            if saved.last_stamp > before {
                *setbacks = Setbacks::none();
            }
        }
        let (cut, end) =
            (parse::leading_instant(&unfinished), self.end().filter(|&it| it >= since));
        let last = saved.last_stamp.max(cut);
        if unfinished.is_empty() && last >= end {
            return Ok(());
        }
        // A killed program may leave half a line, and the last part of a split line has a later stamp.
        let is_near_the_end = last.map(|last| last + SECOND) >= end;
        let is_repeated =
            reach.replace((last, unfinished.clone())) == Some((last, unfinished.clone()));
        match cut {
            _ if !(is_near_the_end && is_repeated) => {
                Err(FetchError::Broken("the stream kept breaking off".into()))
            }
            Some(stamp) => self.save(saved, &unfinished, stamp, false),
            None => Ok(()),
        }
    }

    /// An answer's first line may repeat those of the last second, which it then replaces.
    fn save(
        &self,
        saved: &mut SavedLines,
        line: &[u8],
        stamp: Instant,
        is_first: bool,
    ) -> Result<(), FetchError> {
        let file = match &mut saved.file {
            Some(file) => file,
            none => {
                none.insert(BufWriter::new(self.job.folder.create(&self.pod.node, &self.path())?))
            }
        };
        if saved.last_stamp.is_none_or(|last| last.floor(SECOND) < stamp.floor(SECOND)) {
            saved.last_second_at = saved.length;
        } else if is_first {
            saved.length = file.seek(SeekFrom::Start(saved.last_second_at))?;
            file.get_ref().set_len(saved.length)?;
        }
        file.write_all(line)?;
        saved.length += line.len() as u64;
        saved.last_stamp = saved.last_stamp.max(Some(stamp));
        Ok(())
    }

    /// As the kubelet names the file.
    fn path(&self) -> String {
        let ControlPlanePod { uid, container, restarts, .. } = self.pod;
        let run = if self.is_previous { restarts.saturating_sub(1) } else { *restarts };
        format!("pods/{}{uid}/{container}/{run}.log", self.pod.folder_prefix())
    }
}
