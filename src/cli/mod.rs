//! The command line. It only wires the stages together, and words what they report.

mod flags;
mod little;
mod moment;
mod output;
mod progress;
mod replay;
mod report;
mod search;
mod sending;
mod signals;
mod summary;
mod tail;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use crate::render::text::safe;

const EXAMPLES: &str = "\
Examples:
  klogspan report kube-apiserver.log --open        what went wrong
  klogspan search must-gather.tar.gz --audit-id 72484ab7
  klogspan replay /var/log/pods/                   send to Jaeger
  kubectl logs -f -n kube-system POD | klogspan tail

Exit status: 0 done, 1 nothing matched, 2 an error or spans not delivered.";

/// Says why a Kubernetes control plane was slow, from its logs, and rebuilds them into traces
#[derive(Parser)]
#[command(name = "klogspan", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::Flags),
    Search(search::Flags),
    Replay(replay::Flags),
    Tail(tail::Flags),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  klogspan completions bash > ~/.local/share/bash-completion/completions/klogspan"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page, or write one for each command into a folder
    #[command(
        after_help = "Examples:\n  klogspan man | man -l -\n  klogspan man ~/.local/share/man/man1"
    )]
    Man {
        folder: Option<PathBuf>,
    },
}

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    NothingFound = 1,
    Failed = 2,
}

/// The commands and their flags, for checking a command line without running it.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let status = match run(Cli::parse().command) {
        Ok(status) => status,
        // Whoever reads our output has seen enough.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            Status::Done
        }
        Err(error) => {
            say(&format!("error: {error:#}"));
            Status::Failed
        }
    };
    ExitCode::from(status as u8)
}

fn run(command: Command) -> Result<Status> {
    match command {
        Command::Report(flags) => return report::run(flags),
        Command::Search(flags) => return search::run(flags),
        Command::Replay(flags) => return replay::run(flags),
        Command::Tail(flags) => return tail::run(flags),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "klogspan", &mut script);
            io::stdout().write_all(&script)?;
        }
        Command::Man { folder: None } => {
            clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?
        }
        Command::Man { folder: Some(folder) } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
    }
    Ok(Status::Done)
}

/// Writes one line to standard error. It may hold text from a log or a receiver.
fn say(line: &str) {
    // With standard error gone, there is nobody to tell.
    _ = io::stderr().write_all(format!("{}\n", safe(line)).as_bytes());
}

/// Standard output, with colour only where it is wanted.
fn stdout() -> impl Write {
    io::BufWriter::new(anstream::stdout().lock())
}

fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
