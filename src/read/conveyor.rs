//! Prepares items on several threads, and finishes them one at a time in their order.
//!
//! No thread has a job of its own. Each takes whichever is due, so all are busy whether the making
//! of the items, their preparing or their finishing is the most work.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// For each thread. With fewer, one that is held up for a moment would hold up the others.
const ITEMS_IN_FLIGHT: u64 = 4;

/// Takes an item. It fails with `BrokenPipe` once the finishing has failed.
pub type Put<'a, Raw> = dyn FnMut(Raw) -> io::Result<()> + 'a;

struct Conveyor<'a, Raw, Prepared> {
    prepare: &'a (dyn Fn(Raw) -> Prepared + Sync),
    belt: Mutex<Belt<'a, Raw, Prepared>>,
    has_changed: Condvar,
}

type Finish<'a, Prepared> = &'a mut (dyn FnMut(Prepared) -> io::Result<()> + Send);

/// Each item has its number.
struct Belt<'a, Raw, Prepared> {
    raw: VecDeque<(u64, Raw)>,
    prepared: BTreeMap<u64, Prepared>,
    /// It is absent while a thread is finishing an item.
    finish: Option<Finish<'a, Prepared>>,
    put: u64,
    finished: u64,
    failure: Option<io::Error>,
    is_closed: bool,
    sleepers: usize,
}

/// `make` runs on this thread, which is one of the `threads`. The others start only if they are needed.
pub fn run<Raw: Send, Prepared: Send, Made>(
    threads: usize,
    make: impl FnOnce(&mut Put<'_, Raw>) -> Made,
    prepare: impl Fn(Raw) -> Prepared + Sync,
    mut finish: impl FnMut(Prepared) -> io::Result<()> + Send,
) -> (Made, io::Result<()>) {
    let (raw, prepared, put, finished, failure, is_closed, sleepers) = Default::default();
    let finish = Some(&mut finish as Finish<'_, Prepared>);
    let belt = Belt { raw, prepared, finish, put, finished, failure, is_closed, sleepers }.into();
    let conveyor = Conveyor { prepare: &prepare, belt, has_changed: Condvar::new() };
    let made = thread::scope(|scope| {
        let (mut helpers, _stop_on_a_panic) = (0, StopOnPanic(&conveyor));
        let made = make(&mut |item| {
            let mut belt = conveyor.lock();
            let number = belt.put;
            belt.raw.push_back((number, item));
            belt.put += 1;
            conveyor.wake_the_others(&belt);
            if helpers + 1 < threads && belt.raw.len() as u64 >= ITEMS_IN_FLIGHT {
                helpers += 1;
                scope.spawn(|| {
                    let _stop_on_a_panic = StopOnPanic(&conveyor);
                    drop(conveyor.work_until(conveyor.lock(), |belt| belt.is_closed));
                });
            }
            let room = ITEMS_IN_FLIGHT * (helpers as u64 + 1);
            match conveyor.work_until(belt, |belt| belt.put - belt.finished < room).failure {
                Some(_) => Err(io::ErrorKind::BrokenPipe.into()),
                None => Ok(()),
            }
        });
        let mut belt = conveyor.work_until(conveyor.lock(), |belt| belt.finished == belt.put);
        belt.is_closed = true;
        conveyor.wake_the_others(&belt);
        made
    });
    (made, conveyor.lock().failure.take().map_or(Ok(()), Err))
}

type Guard<'g, 'a, Raw, Prepared> = MutexGuard<'g, Belt<'a, Raw, Prepared>>;

impl<'a, Raw, Prepared> Conveyor<'a, Raw, Prepared> {
    fn lock(&self) -> Guard<'_, 'a, Raw, Prepared> {
        self.belt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// That takes a system call, even when none is asleep.
    fn wake_the_others(&self, belt: &Belt<'a, Raw, Prepared>) {
        if belt.sleepers > 0 {
            self.has_changed.notify_all();
        }
    }

    fn work_until<'g>(
        &'g self,
        mut belt: Guard<'g, 'a, Raw, Prepared>,
        is_done: impl Fn(&Belt<'a, Raw, Prepared>) -> bool,
    ) -> Guard<'g, 'a, Raw, Prepared> {
        while !is_done(&belt) && belt.failure.is_none() {
            let next = belt.finished;
            if belt.prepared.contains_key(&next)
                && let Some(finish) = belt.finish.take()
            {
                let item = belt.prepared.remove(&next);
                drop(belt);
                let failure = item.and_then(|item| finish(item).err());
                belt = self.lock();
                (belt.finish, belt.finished) = (Some(finish), next + 1);
                belt.failure = belt.failure.take().or(failure);
                self.wake_the_others(&belt);
            } else if let Some((number, item)) = belt.raw.pop_front() {
                drop(belt);
                let item = (self.prepare)(item);
                belt = self.lock();
                belt.prepared.insert(number, item);
                self.wake_the_others(&belt);
            } else {
                belt.sleepers += 1;
                belt = self.has_changed.wait(belt).unwrap_or_else(PoisonError::into_inner);
                belt.sleepers -= 1;
            }
        }
        belt
    }
}

/// The other threads would wait for ever for the item of one that has panicked.
struct StopOnPanic<'g, 'a, Raw, Prepared>(&'g Conveyor<'a, Raw, Prepared>);

impl<Raw, Prepared> Drop for StopOnPanic<'_, '_, Raw, Prepared> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.lock().failure = Some(io::Error::other("a thread has panicked"));
            self.0.has_changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn squares(threads: usize, failing: u64) -> (Vec<u64>, bool) {
        let mut finished = Vec::new();
        let prepare = |number: u64| {
            (0..number % 7).for_each(|_| thread::yield_now());
            number * number
        };
        let finish = |square| {
            finished.push(square);
            if square == failing { Err(io::Error::other("full")) } else { Ok(()) }
        };
        let (_, outcome) = run(threads, |put| (0..500).try_for_each(put), prepare, finish);
        (finished, outcome.is_ok())
    }

    #[test]
    fn items_are_finished_in_their_order_until_one_fails() {
        let up_to = |last| Vec::from_iter((0..=last).map(|number: u64| number * number));
        for threads in [1, 2, 16] {
            assert_eq!(squares(threads, 2), (up_to(499), true));
            assert_eq!(squares(threads, 10_000), (up_to(100), false));
        }
    }

    #[test]
    #[should_panic]
    fn a_panic_on_one_thread_leaves_no_other_waiting() {
        _ = run(4, |put| (0..500).try_for_each(put), |number| assert_ne!(number, 99), Ok);
    }
}
