//! GET requests to an apiserver that may be in trouble. Nothing else is ever sent.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, Request};
use http_body_util::BodyExt;
use kube::client::Body;
use tokio::time::{Instant, sleep_until, timeout};

use super::failure::FetchError;
use crate::model::redact::{self, Sensitivity};
use crate::parse::source::text;

/// A cluster that has given no answer for so long is unreachable.
const FIRST_ANSWER: Duration = Duration::from_secs(12);
/// The longest wait for a later answer, or for more of one.
const STALL: Duration = Duration::from_secs(20);
/// A request that makes no progress is tried so many times, and is not tried again after so long.
const MOST_TRIES: u32 = 4;
const PERSISTENCE: Duration = Duration::from_secs(15);
/// It takes the place of both where the server has said when to come back.
const PERSISTENCE_WHEN_ASKED: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);

pub struct ClusterApi<'a> {
    client: kube::Client,
    bytes_read: &'a AtomicU64,
    /// It is absent once the apiserver has answered.
    deadline: Cell<Option<Instant>>,
    /// One 429 holds back all requests.
    not_before: Cell<Instant>,
}

pub struct ApiReply<'a> {
    pub status: u16,
    headers: HeaderMap,
    body: Body,
    unread: Bytes,
    bytes_read: &'a AtomicU64,
}

/// The failures of one request since it last got anywhere.
pub struct Setbacks {
    count: u32,
    since: Instant,
}

impl Setbacks {
    pub fn none() -> Self {
        Self { count: 0, since: Instant::now() }
    }
}

impl<'a> ClusterApi<'a> {
    pub fn new(client: kube::Client, bytes_read: &'a AtomicU64) -> Self {
        let now = Instant::now();
        Self {
            client,
            bytes_read,
            deadline: Some(now + FIRST_ANSWER).into(),
            not_before: now.into(),
        }
    }

    /// Repeats `attempt` for as long as its failure may pass.
    pub async fn persist<T>(
        &self,
        mut attempt: impl AsyncFnMut(&mut Setbacks) -> Result<T, FetchError>,
    ) -> Result<T, FetchError> {
        let mut setbacks = Setbacks::none();
        loop {
            match attempt(&mut setbacks).await {
                Err(error) => sleep_until(self.next_try(&error, &mut setbacks).ok_or(error)?).await,
                done => return done,
            }
        }
    }

    fn next_try(&self, error: &FetchError, setbacks: &mut Setbacks) -> Option<Instant> {
        let asked = match error {
            FetchError::Refused { status: 429 | 500.., retry_after, .. } => *retry_after,
            FetchError::Broken(_) => None,
            _ => return None,
        };
        // The pause grows even where the server asks for the same one each time.
        let pause = (FIRST_PAUSE * (1 << setbacks.count.min(5))).max(asked.unwrap_or_default());
        setbacks.count += 1;
        let last = match asked {
            Some(_) => setbacks.since + PERSISTENCE_WHEN_ASKED,
            None if setbacks.count >= MOST_TRIES => return None,
            None => self.deadline.get().unwrap_or(setbacks.since + PERSISTENCE),
        };
        let next = Instant::now().checked_add(pause).filter(|&next| next < last)?;
        if error.status() == Some(429) {
            self.not_before.set(self.not_before.get().max(next));
        }
        Some(next)
    }

    /// One attempt. Any status from 400 is an error.
    pub async fn get(
        &self,
        path: &str,
        headers: &[(HeaderName, String)],
    ) -> Result<ApiReply<'a>, FetchError> {
        while self.not_before.get() > Instant::now() {
            sleep_until(self.not_before.get()).await;
        }
        let request =
            headers.iter().fold(Request::get(path), |it, (key, value)| it.header(key, value));
        let request = request.body(Body::empty()).map_err(kube::Error::HttpError)?;
        let (parts, body) = self.in_time(self.client.send(request)).await??.into_parts();
        let (status, headers, unread) = (parts.status.as_u16(), parts.headers, Bytes::new());
        let mut reply = ApiReply { status, headers, body, unread, bytes_read: self.bytes_read };
        let retry_after = reply.retry_after();
        if status < 300 || status == 304 {
            return Ok(reply);
        }
        // A load balancer with no server behind it answers too.
        if status < 500 || retry_after.is_some() {
            self.deadline.set(None);
        }
        let said = self.in_time(reply.up_to(4096)).await.flatten().unwrap_or_default();
        Err(FetchError::Refused { status, words: words_of(&said), retry_after })
    }

    /// The first `most` bytes of an answer, with as many attempts as that takes.
    pub async fn read(&self, path: &str, most: usize) -> Result<Vec<u8>, FetchError> {
        self.persist(async |_| self.get(path, &[]).await?.up_to(most).await).await
    }

    /// The time on the server's clock, and what it says of its version. That needs no etcd.
    pub async fn version(&self) -> Result<(Option<SystemTime>, Vec<u8>), FetchError> {
        self.persist(async |_| {
            let mut reply = self.get("/version", &[]).await?;
            let about = self.in_time(reply.up_to(4096)).await??;
            self.deadline.set(None);
            Ok((reply.date(), about))
        })
        .await
    }

    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, FetchError> {
        let patience = self.deadline.get().map_or(STALL, |deadline| deadline - Instant::now());
        timeout(patience, work).await.map_err(|_| no_answer())
    }
}

fn no_answer() -> FetchError {
    FetchError::Broken("no answer came in time".into())
}

/// The message of a `Status`, or else the first line of what a proxy or a kubelet wrote.
pub fn words_of(body: &[u8]) -> String {
    let status: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let whole = text::lossy(body);
    let line = status["message"].as_str().unwrap_or(&whole).trim().lines().next();
    let line = redact::message(line.unwrap_or("with no message"), Sensitivity::Ordinary);
    line[..line.floor_char_boundary(300)].into()
}

impl ApiReply<'_> {
    pub fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The time on the server's clock.
    pub fn date(&self) -> Option<SystemTime> {
        httpdate::parse_http_date(self.header(DATE)?).ok()
    }

    fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?;
        let now = self.date().unwrap_or_else(SystemTime::now);
        let until_then = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
        text.parse().ok().map(Duration::from_secs).or_else(until_then)
    }

    /// At most `most` more bytes. Nothing at the answer's end.
    pub async fn next(&mut self, most: usize) -> Result<Option<Bytes>, FetchError> {
        while self.unread.is_empty() {
            let frame = timeout(STALL, self.body.frame()).await.map_err(|_| no_answer())?;
            let Some(frame) = frame else { return Ok(None) };
            self.unread = frame?.into_data().unwrap_or_default();
            self.bytes_read.fetch_add(self.unread.len() as u64, Ordering::Relaxed);
        }
        Ok(Some(self.unread.split_to(most.min(self.unread.len()))))
    }

    pub async fn up_to(&mut self, most: usize) -> Result<Vec<u8>, FetchError> {
        let mut all = Vec::new();
        while all.len() < most
            && let Some(more) = self.next(most - all.len()).await?
        {
            all.extend_from_slice(&more);
        }
        Ok(all)
    }
}
