//! Against a real kube-apiserver at its default verbosity, which logs no block.
//! `.ci/run` installs it.

use std::io::Write;
use std::process::Command;

use regex::Regex;

use crate::support::logs::klog;
use crate::support::process::{Process, eventually};
use crate::support::spans::{Span, blocks};
use crate::support::{MS, Scratch, finish, list, run, run_on};

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see .ci/run"))
}

pub fn lab_program(name: &str) -> String {
    format!("{}/{name}", setting("KLOGSPAN_LAB_BIN"))
}

/// One of the commands of `tests/lab`, which writes its logs into `out`.
pub fn lab(command: &str, out: &str) -> Command {
    let mut lab = Command::new(setting("KLOGSPAN_LAB_PYTHON"));
    lab.args(["tests/lab", command, "--out", out]);
    lab.args(["--apiserver", &lab_program("kube-apiserver")]);
    lab.args(["--etcd", &lab_program("etcd")]);
    lab
}

/// A command of the lab's that keeps its servers running, and injects a fault for each line of input.
pub struct Lab(Process);

impl Lab {
    pub fn start(command: &mut Command) -> Self {
        let lab = Self(Process::start(command));
        lab.0.wait_for("ready");
        lab
    }

    /// Returns what the lab says was slow.
    pub fn inject(&self) -> String {
        let earlier = self.said("slow: ").len();
        writeln!(self.0.child.stdin.as_ref().unwrap()).unwrap();
        eventually("the fault is over", || self.said("slow: ").len() > earlier);
        self.said("slow: ").remove(earlier)
    }

    /// What follows `label` in each whole line of its output.
    pub fn said(&self, label: &str) -> Vec<String> {
        let rest = |line: &str| Some(line.strip_prefix(label)?.strip_suffix('\n')?.into());
        self.0.output().split_inclusive('\n').filter_map(rest).collect()
    }
}

impl Drop for Lab {
    /// The end of its input makes the lab stop its servers, which would outlive a kill.
    fn drop(&mut self) {
        drop(self.0.child.stdin.take());
        _ = self.0.child.wait();
    }
}

/// kube-apiserver with an audit log, and etcd.
pub struct ControlPlane {
    lab: Lab,
    scratch: Scratch,
}

impl ControlPlane {
    pub fn start(apiserver_flags: &[&str]) -> Self {
        let scratch = Scratch::new();
        let mut command = lab("stock", &scratch.path("logs"));
        if !apiserver_flags.is_empty() {
            command.arg("--").args(apiserver_flags);
        }
        Self { lab: Lab::start(&mut command), scratch }
    }

    /// The path of `apiserver.log`, `etcd.log` or `audit.jsonl`.
    pub fn log(&self, name: &str) -> String {
        self.scratch.path(&format!("logs/{name}"))
    }

    /// Updates a ConfigMap while each sync of etcd's disk takes 1.2 s. Returns the audit-id.
    pub fn slow_request(&mut self) -> String {
        self.lab.inject()
    }

    fn kubectl(&self) -> Command {
        let mut kubectl = Command::new(lab_program("kubectl"));
        kubectl.args(["--kubeconfig", &self.lab.said("ready: ")[0]]);
        kubectl.args(["--cache-dir", &self.scratch.path("cache")]);
        kubectl
    }

    /// A request is audited after its block is logged, so no block of it is still to come.
    fn blocks_once_audited(&self, audit_id: &str) -> Vec<Span> {
        eventually("the request is audited", || {
            std::fs::read_to_string(self.log("audit.jsonl")).unwrap().contains(audit_id)
        });
        let spans = run(&["replay", &self.log("apiserver.log"), "--output", "-"]).spans();
        blocks(&spans).into_iter().cloned().collect()
    }
}

#[track_caller]
fn assert_logs_a_block(plane: &mut ControlPlane) {
    let audit_id = plane.slow_request();
    let blocks = plane.blocks_once_audited(&audit_id);
    let block = blocks.iter().find(|block| block.get("audit-id") == audit_id).unwrap();
    assert_eq!((block.logged_name(), block.get("klogspan.cause")), ("Update", "etcd"));
    assert!(block.end - block.start >= 1200 * MS, "{block:?}");
}

#[test]
#[ignore = "needs kube-apiserver, etcd and strace"]
fn vmodule_makes_a_stock_apiserver_log_blocks() {
    assert_logs_a_block(&mut ControlPlane::start(&["--vmodule=trace=2"]));
}

#[test]
#[ignore = "needs kube-apiserver, etcd and strace"]
fn the_flag_that_we_advise_suits_an_apiserver_that_logs_json() {
    let advice = run_on(klog(0, "server.go:150] Version: v1.34.3"), &["search"]).err;
    let (_, rest) = advice.split_once("start the apiserver with ").unwrap();
    let flag = rest.split_whitespace().next().unwrap();
    let mut plane = ControlPlane::start(&["--logging-format=json", flag]);
    assert_logs_a_block(&mut plane);
    let found = run(&["report", &plane.log("apiserver.log"), "--json"]).json().remove(0);
    let events = list(&found["events"]);
    assert!(
        events.iter().any(|it| it["what"].as_str().unwrap().starts_with("started, version v1."))
    );
}

#[test]
#[ignore = "needs kube-apiserver, kubectl and etcd"]
fn the_flags_and_metrics_that_our_advice_names_exist() {
    let plane = ControlPlane::start(&[]);
    let help = |tool| {
        let said = finish(Command::new(lab_program(tool)).arg("--help"), b"");
        said.out + &said.err
    };
    let known = || {
        let metrics = finish(plane.kubectl().args(["get", "--raw", "/metrics"]), b"").out;
        [help("kube-apiserver"), help("etcd"), metrics].concat()
    };
    let advice = std::fs::read_to_string("src/render/wording/advice.rs").unwrap();
    let names = Regex::new(r"--[a-z]+-[a-z-]+|--profiling|apiserver_resource_\w+").unwrap();
    assert!(names.find_iter(&advice).count() >= 6);
    // That one is a flag of OpenShift's client.
    let is_a_servers = |name: &&str| *name != "--rotated-pod-logs";
    for name in names.find_iter(&advice).map(|found| found.as_str()).filter(is_a_servers) {
        // The server counts its objects some time after it starts.
        eventually(name, || known().contains(name));
    }
}

#[test]
#[ignore = "needs kube-apiserver, kubectl, etcd and strace"]
fn a_stock_apiserver_logs_no_block_until_its_verbosity_is_raised() {
    let mut plane = ControlPlane::start(&[]);
    let audit_id = plane.slow_request();
    assert_eq!(plane.blocks_once_audited(&audit_id), []);
    assert!(!std::fs::read_to_string(plane.log("apiserver.log")).unwrap().contains("Trace["));

    let raise = ["replace", "--raw", "/debug/flags/v", "-f", "-"];
    finish(plane.kubectl().args(raise), b"2").expect(0, &[]);
    assert_logs_a_block(&mut plane);
}
