//! The command line. It only wires the stages together, and words what they report.

mod console;
mod fetch;
mod flags;
mod logs;
mod moment;
mod output;
mod progress;
mod replay;
mod report;
mod search;
mod sending;
mod signals;
mod tail;
mod top;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use console::{Status, Told, say};

const EXAMPLES: &str = "\
Examples:
  klogspan report --from-cluster --since 30m       what went wrong
  klogspan report kube-apiserver.log --open
  klogspan search must-gather.tar.gz --audit-id 72484ab7
  klogspan top audit.log                           who makes the load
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
    Report(report::ReportFlags),
    Search(search::SearchFlags),
    Top(top::TopFlags),
    Replay(replay::ReplayFlags),
    Tail(tail::TailFlags),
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
        Err(error) if error.is::<Told>() => Status::Failed,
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
        Command::Top(flags) => return top::run(flags),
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
