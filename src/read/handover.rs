//! Makes items on another thread, and hands them to this one in batches.

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::thread;

use super::outcome_of;

/// Waking a thread costs as much as the work on many items. More would leave the CPU's cache.
const BATCH_BYTES: usize = 128 << 10;
const QUEUED_BATCHES: usize = 4;

/// Takes an item and about how many bytes it holds. It asks to stop once the taker has.
pub type Give<'a, Item> = dyn FnMut(Item, usize) -> ControlFlow<()> + 'a;

/// With one thread, each item is taken as it is made.
pub fn run<Item: Send, Made: Send>(
    threads: usize,
    make: impl FnOnce(&mut Give<'_, Item>) -> Made + Send,
    mut take: impl FnMut(Item) -> ControlFlow<()>,
) -> Made {
    if threads == 1 {
        return make(&mut |item, _| take(item));
    }
    let (to_take, batches) = mpsc::sync_channel(QUEUED_BATCHES);
    let make_batches = move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let made = make(&mut |item, its_bytes| {
            batch.push(item);
            bytes += its_bytes + size_of::<Item>();
            if bytes < BATCH_BYTES {
                return ControlFlow::Continue(());
            }
            let next = Vec::with_capacity(batch.len());
            bytes = 0;
            match to_take.send(std::mem::replace(&mut batch, next)) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        });
        // If the taker has stopped, nobody wants these.
        _ = to_take.send(batch);
        made
    };
    thread::scope(|scope| {
        let making = scope.spawn(make_batches);
        _ = batches.into_iter().flatten().try_for_each(take);
        outcome_of(making)
    })
}
