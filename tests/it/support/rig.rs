//! What a test of `tail` needs around the process.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::process::{Process, eventually, free_port, http};
use super::receiver::{Export, Receiver, Reply};
use super::spans::Span;
use super::{Scratch, gunzip, gzip, klogspan, replay, run};

/// A folder of logs, a state folder, and a receiver that can be taken down.
pub struct Rig {
    pub scratch: Scratch,
    pub receiver: Receiver,
    pub is_down: Arc<AtomicBool>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(|_| Reply::Accept)
    }

    pub fn with(script: fn(&Export) -> Reply) -> Self {
        let is_down = Arc::new(AtomicBool::new(false));
        let down = is_down.clone();
        let receiver = Receiver::start(move |_, export| {
            if down.load(Ordering::Relaxed) { Reply::unavailable() } else { script(export) }
        });
        Self { scratch: Scratch::new(), receiver, is_down }
    }

    pub fn tail(&self, pattern: &str, more: &[&str]) -> Process {
        self.start(self.command(pattern).args(more))
    }

    /// As `tail`, started by a shell after `setup`.
    pub fn tail_after(&self, setup: &str, pattern: &str, more: &[&str]) -> Process {
        self.tail_under(&["sh", "-c", &format!("{setup}; exec \"$0\" \"$@\"")], pattern, more)
    }

    /// As `tail`, but held to the modes of files even if the tests run as root.
    pub fn tail_unprivileged(&self, pattern: &str, more: &[&str]) -> Process {
        let locked = self.scratch.write("locked", "");
        self.set_mode("locked", 0);
        if fs::File::open(locked).is_err() {
            return self.tail(pattern, more);
        }
        self.tail_under(&["setpriv", "--bounding-set=-all", "--inh-caps=-all"], pattern, more)
    }

    pub fn tail_under(&self, launcher: &[&str], pattern: &str, more: &[&str]) -> Process {
        let (tail, mut command) = (self.command(pattern), Command::new(launcher[0]));
        command.args(&launcher[1..]).arg(tail.get_program()).args(tail.get_args()).args(more);
        for (name, _) in tail.get_envs() {
            command.env_remove(name);
        }
        self.start(&mut command)
    }

    pub fn command(&self, pattern: &str) -> Command {
        let (pattern, state) = (self.scratch.path(pattern), self.scratch.path("state"));
        klogspan(["tail", &pattern, "--state-dir", &state, "--endpoint", &self.receiver.url])
    }

    pub fn start(&self, command: &mut Command) -> Process {
        let process = Process::start(command);
        process.wait_for("sending to");
        process
    }

    /// Waits for the spans of `log`, and asserts that nothing else came: a repeat must be identical.
    #[track_caller]
    pub fn assert_receives(&self, log: &str) {
        let expected: BTreeSet<Span> = replay(log).spans().into_iter().collect();
        eventually("every span has arrived", || self.distinct().is_superset(&expected));
        assert_eq!(self.distinct().difference(&expected).next(), None);
    }

    #[track_caller]
    pub fn assert_refuses_to_start(&self, cause: &str) {
        let (log, state) = (self.scratch.path("api.log"), self.scratch.path("state"));
        run(&["tail", &log, "--state-dir", &state, "-o", "-"]).expect(2, &[cause]);
    }

    pub fn distinct(&self) -> BTreeSet<Span> {
        self.receiver.accepted().into_iter().collect()
    }

    /// Sorted, with any repeats: two logs' batches arrive in either order.
    pub fn block_ids(&self) -> Vec<usize> {
        let id = |span: &Span| span.attributes.get("klogspan.block.id")?.parse().ok();
        let mut ids: Vec<usize> = self.receiver.accepted().iter().filter_map(id).collect();
        ids.sort();
        ids
    }

    /// Unpacks the logs of a capture into `logs`.
    pub fn copy_logs(&self, folder: &str) {
        for path in fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()) {
            let (name, bytes) =
                (path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
            if name.contains(".log") || name.starts_with("audit") {
                let text = if name.ends_with(".gz") { gunzip(&bytes) } else { bytes };
                self.scratch.write(&format!("logs/{}", name.trim_end_matches(".gz")), text);
            }
        }
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.scratch.path(from), self.scratch.path(to)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.scratch.path(name)).unwrap();
    }

    pub fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.scratch.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Makes or turns a link, in one step.
    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.scratch.path("next")).unwrap();
        self.rename("next", name);
    }

    /// As the kubelet does it.
    pub fn compress(&self, name: &str) {
        self.scratch
            .write(&format!("{name}.tmp"), gzip(fs::read(self.scratch.path(name)).unwrap()));
        self.rename(&format!("{name}.tmp"), &format!("{name}.gz"));
        fs::remove_file(self.scratch.path(name)).unwrap();
    }
}

/// An address for `--listen`, and the metrics there.
pub struct Scrape {
    pub address: String,
}

impl Scrape {
    pub fn new() -> Self {
        Self { address: format!("127.0.0.1:{}", free_port()) }
    }

    pub fn flags(&self) -> [&str; 2] {
        ["--listen", &self.address]
    }

    pub fn text(&self) -> String {
        http(&format!("http://{}/metrics", self.address), None).1
    }

    pub fn metric(&self, name: &str) -> usize {
        let text = self.text();
        let start = format!("klogspan_{name} ");
        text.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok()).unwrap()
    }
}
