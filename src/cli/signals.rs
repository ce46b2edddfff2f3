//! Ctrl-C and SIGTERM.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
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

/// The files and folders that must not outlive the process.
static LEFTOVERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Has a file or a folder removed if a signal ends the process.
pub fn remove_on_signal(path: &Path) -> io::Result<()> {
    let mut leftovers = LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner);
    if leftovers.is_empty() {
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
        }
        thread::Builder::new().spawn(|| {
            loop {
                end_if_signalled();
                thread::sleep(POLL);
            }
        })?;
    }
    leftovers.push(path.into());
    Ok(())
}

pub fn end_if_signalled() {
    let signal = SIGNAL.load(Ordering::Relaxed);
    if signal != 0 {
        for path in LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
        _ = low_level::emulate_default_handler(signal as i32);
    }
}
