//! Ctrl-C and SIGTERM.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// A handler can only set a flag, and not every system has a way to wait for one.
const POLL: Duration = Duration::from_millis(10);

/// A flag that is set when the process is asked to stop.
pub fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// A file that is removed if a signal ends the process.
#[derive(Clone)]
pub struct RemovedOnSignal {
    path: PathBuf,
    signal: Arc<AtomicUsize>,
}

impl RemovedOnSignal {
    pub fn new(path: PathBuf) -> io::Result<Self> {
        let file = Self { path, signal: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, file.signal.clone(), signal as usize)?;
        }
        let watched = file.clone();
        thread::Builder::new().spawn(move || {
            loop {
                watched.end_if_signalled();
                thread::sleep(POLL);
            }
        })?;
        Ok(file)
    }

    pub fn end_if_signalled(&self) {
        let signal = self.signal.load(Ordering::Relaxed);
        if signal != 0 {
            _ = fs::remove_file(&self.path);
            _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}
