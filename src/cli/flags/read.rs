//! Which logs a batch command reads.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::FilterFlags;
use crate::cli::console::say;
use crate::cli::output::Output;
use crate::model::LogKind;
use crate::{Input, Reader, Summary};

#[derive(clap::Args)]
#[group(skip)]
pub struct ReadFlags {
    /// Log files, folders, archives or quoted globs; - or nothing for standard input
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// One more input; an audit log is also recognised among the others
    #[arg(long = "audit-log", value_name = "PATH")]
    audit_logs: Vec<PathBuf>,
    /// How many threads read a log [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub filter: FilterFlags,
}

impl ReadFlags {
    pub fn reader(&self) -> Result<Reader> {
        ensure!(
            !self.inputs.is_empty() || !std::io::stdin().is_terminal(),
            "no log to read; name a file, a folder or an archive, or pipe one in"
        );
        let inputs = self.logs();
        let reads_stdin_twice = inputs.iter().any(|input| matches!(input, Input::Stdin))
            && self.audit_logs.contains(&"-".into());
        ensure!(
            !reads_stdin_twice,
            "the log and the audit log cannot both come from standard input"
        );
        let mut reader = self.audit_logs.iter().fold(Reader::new(inputs), Reader::audit_log);
        if let Some(zone) = self.filter.timezone {
            reader = reader.timezone(zone);
        }
        reader.threads = self.threads;
        Ok(reader)
    }

    /// Says so if a filter needs a log that is not there.
    pub fn check_filters(&self, summary: &Summary) {
        let asks_for_users = self.filter.criteria.0.iter().any(|&(flag, _)| flag == "user");
        if asks_for_users && !summary.has(LogKind::Audit) {
            say("--user needs an audit log, and the inputs hold none");
        }
    }

    /// Refuses an output that would cost an input, or any other file that is not ours.
    pub fn claim_output(&self, path: &Path) -> Result<Output> {
        let mut inputs = self.logs();
        inputs.extend(self.audit_logs.iter().map(Input::from));
        Output::claim(path, &inputs)
    }

    /// The arguments with which another command would read the same logs. `LOG` stands for a pipe.
    pub fn input_arguments(&self) -> Vec<String> {
        let inputs = self.logs().into_iter().chain(self.audit_logs.iter().map(Input::from));
        let names = inputs.map(|input| match &input {
            Input::Path(path) if !input.is_pipe() => path.display().to_string(),
            _ => "LOG".into(),
        });
        names.chain(self.filter.timezone.map(|zone| format!("--timezone={zone}"))).collect()
    }

    fn logs(&self) -> Vec<Input> {
        if self.inputs.is_empty() {
            return vec![Input::Stdin];
        }
        self.inputs.iter().map(Input::from).collect()
    }
}
