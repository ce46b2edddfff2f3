//! Runs the binary, and reads what it writes.

pub mod logs;
pub mod process;
pub mod receiver;
#[cfg(unix)]
pub mod rig;
pub mod spans;
pub mod tls;
pub mod truth;

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const EXAMPLE: &str = "examples/kube-apiserver.log";
pub const EXAMPLE_AUDIT: &str = "examples/audit.jsonl.gz";
pub const INCIDENT: &str = "examples/incident";
pub const EXAMPLE_SPANS: usize = 481;
pub const MS: i64 = 1_000_000;

/// The folders of all captures that have incidents.
pub fn captures() -> Vec<String> {
    let folders = ["incidents", "outages", "lab"].into_iter().flat_map(|kind| {
        glob::glob(&format!("tests/fixtures/{kind}/*/")).unwrap().map(Result::unwrap)
    });
    folders.map(|folder| folder.to_str().unwrap().into()).collect()
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    /// Asserts the exit status, and that standard error has each of `words`.
    #[track_caller]
    pub fn expect(self, code: i32, words: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.err);
        for words in words {
            assert!(self.err.contains(words), "{words:?} is not in:\n{}", self.err);
        }
        self
    }

    /// Those of requests and other work.
    pub fn spans(&self) -> Vec<spans::Span> {
        spans::without_incidents(spans::from_lines(&self.out))
    }

    pub fn incidents(&self) -> Vec<spans::Span> {
        spans::from_lines(&self.out).into_iter().filter(|it| it.is("incident")).collect()
    }

    pub fn json(&self) -> Vec<Value> {
        json_lines(&self.out)
    }
}

/// The binary, with none of the caller's settings.
pub fn klogspan(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_klogspan"));
    let is_setting = |name: &String| {
        name.starts_with("OTEL_")
            || name.contains("COLOR")
            || name == "COLUMNS"
            || name.to_uppercase().ends_with("_PROXY")
    };
    for (name, _) in std::env::vars().filter(|(name, _)| is_setting(name)) {
        command.env_remove(name);
    }
    command.args(args);
    command
}

pub fn run(args: &[&str]) -> Run {
    finish(&mut klogspan(args), b"")
}

pub fn run_on(input: impl AsRef<[u8]>, args: &[&str]) -> Run {
    finish(&mut klogspan(args), input.as_ref())
}

pub fn replay(input: impl AsRef<[u8]>) -> Run {
    run_on(input, &["replay", "--output", "-"])
}

pub fn finish(command: &mut Command, input: &[u8]) -> Run {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .filter(|line| !line.is_empty())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

pub fn read_gzipped(path: impl AsRef<Path>) -> String {
    String::from_utf8(gunzip(&std::fs::read(path).unwrap())).unwrap()
}

/// A folder that lasts as long as the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        self.append(name, bytes);
        self.path(name)
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = PathBuf::from(self.path(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }
}
