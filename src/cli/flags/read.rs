//! Which logs a batch command reads.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::FilterFlags;
use super::cluster::ClusterFlags;
use crate::cli::console::{Status, conclude, say};
use crate::cli::output::Output;
use crate::model::LogKind;
use crate::render::account::Occasion;
use crate::render::account::little::Remedy;
use crate::{Input, Summary};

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
    pub threads: Option<NonZeroUsize>,
    /// End with every log that was read, how well they matched, and every warning
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    pub cluster: ClusterFlags,
    #[command(flatten)]
    pub filter: FilterFlags,
}

impl ReadFlags {
    pub fn names_a_log(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub fn reads_the_cluster(&self) -> Result<bool> {
        self.cluster.is_wanted(self.names_a_log() || !self.audit_logs.is_empty())
    }

    /// With neither a log nor a cluster named, that is standard input.
    pub fn inputs(&self) -> Result<Vec<Input>> {
        let mut inputs = Vec::from_iter(self.inputs.iter().map(Input::from));
        if inputs.is_empty() && !self.reads_the_cluster()? {
            inputs.push(Input::Stdin);
        }
        let reads_stdin_twice = inputs.iter().any(|input| matches!(input, Input::Stdin))
            && self.audit_logs.contains(&"-".into());
        ensure!(
            !reads_stdin_twice,
            "the log and the audit log cannot both come from standard input"
        );
        inputs.extend(self.audit_logs.iter().map(Input::from));
        Ok(inputs)
    }

    /// Ends a reading with its account. `matched` is the number of results.
    pub fn conclude(&self, summary: &Summary, matched: u64, remedy: Remedy) -> Status {
        let asks_for_users = self.filter.criteria.0.iter().any(|&(flag, _)| flag == "user");
        if asks_for_users && !summary.has(LogKind::Audit) {
            say("--user needs an audit log, and the inputs hold none");
        }
        let filters = &self.filter.as_flags();
        conclude(summary, &Occasion { matched, remedy, filters, is_verbose: self.verbose })
    }

    /// Refuses an output that would cost an input, or any other file that is not ours.
    pub fn claim_output(&self, path: &Path) -> Result<Output> {
        Output::claim(path, &self.inputs()?)
    }
}
