//! Reads and unpacks a share on a thread of its own, ahead of the one that interprets it.
//!
//! Only plain bytes change threads, since the CPU streams those. Small objects made on one core and
//! used on another cost more in cache misses than the work on them does.

use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use super::outcome_of;
use crate::model::Log;
use crate::read::input::{self, InputError, Progress, Share};

/// Waking a thread costs as much as searching a chunk, so they are handed over this many at a time.
const BUNDLE_CHUNKS: usize = 4;
/// When this many bundles are waiting, so does the reading.
const QUEUED_BUNDLES: usize = 2;

pub enum Piece<T> {
    Start(Arc<Log>),
    /// Some text, and what a look at it found, if there was time for one.
    Chunk(Vec<u8>, Option<T>),
    End(FileEnding),
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileEnding {
    Whole,
    /// The rest could not be read.
    Cut,
}

/// Gives `take` the share's texts in order, until it fails.
///
/// The reading thread gives a chunk its `look` if it has the time, and otherwise `take` must. That keeps both
/// busy, whether the unpacking, the look or the rest is the most work.
pub fn read<T: Send>(
    share: &Share,
    progress: &Progress,
    look: impl Fn(&[u8]) -> T + Sync,
    mut take: impl FnMut(&mut Piece<T>) -> io::Result<()>,
) -> (Vec<InputError>, io::Result<()>) {
    let (look, backlog) = (&look, &AtomicUsize::new(0));
    thread::scope(|threads| {
        let (to_take, bundles) = mpsc::sync_channel(QUEUED_BUNDLES);
        let (to_reuse, spare_buffers) = mpsc::channel();
        let outbox = ChunkSender { to_take, spare_buffers, backlog, bundle: Vec::new(), chunks: 0 };
        let reading = threads.spawn(move || outbox.fill(share, progress, look));
        let taken = bundles.into_iter().try_for_each(|bundle: Vec<Piece<T>>| {
            for mut piece in bundle {
                take(&mut piece)?;
                if let Piece::Chunk(buffer, _) = piece {
                    _ = to_reuse.send(buffer);
                }
            }
            backlog.fetch_sub(1, Ordering::Relaxed);
            Ok(())
        });
        (outcome_of(reading), taken)
    })
}

struct ChunkSender<'a, T> {
    to_take: mpsc::SyncSender<Vec<Piece<T>>>,
    spare_buffers: mpsc::Receiver<Vec<u8>>,
    /// The bundles that have been sent, and are not done with.
    backlog: &'a AtomicUsize,
    bundle: Vec<Piece<T>>,
    chunks: usize,
}

impl<T> ChunkSender<'_, T> {
    fn fill(
        mut self,
        share: &Share,
        read: &Progress,
        look: impl Fn(&[u8]) -> T,
    ) -> Vec<InputError> {
        let mut buffer = Vec::new();
        let errors = share.read(read, &mut |log: Arc<Log>, text: &mut dyn Read| {
            self.bundle.push(Piece::Start(log));
            let outcome = input::chunks(text, &mut buffer, |chunk| self.add(chunk, &look));
            self.bundle.push(Piece::End(if outcome.is_ok() {
                FileEnding::Whole
            } else {
                FileEnding::Cut
            }));
            outcome
        });
        // If the taker has failed, nobody wants these.
        _ = self.send();
        errors
    }

    fn add(&mut self, chunk: &mut Vec<u8>, look: impl Fn(&[u8]) -> T) -> io::Result<()> {
        let has_time = self.backlog.load(Ordering::Relaxed) > 1;
        let found = has_time.then(|| look(chunk));
        let spare = self.spare_buffers.try_recv().unwrap_or_default();
        self.bundle.push(Piece::Chunk(std::mem::replace(chunk, spare), found));
        self.chunks += 1;
        if self.chunks < BUNDLE_CHUNKS { Ok(()) } else { self.send() }
    }

    fn send(&mut self) -> io::Result<()> {
        self.chunks = 0;
        self.backlog.fetch_add(1, Ordering::Relaxed);
        let sent = self.to_take.send(std::mem::take(&mut self.bundle));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
