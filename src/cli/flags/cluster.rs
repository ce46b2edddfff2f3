//! The flags that choose a cluster to read.

use std::io::{BufRead, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

#[derive(clap::Args)]
#[group(skip)]
pub struct ClusterFlags {
    /// Fetch the control plane's logs through its API [default range: the last hour]
    #[arg(long, help_heading = "Cluster")]
    from_cluster: bool,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub context: Option<String>,
    /// The kubeconfig [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub kubeconfig: Option<PathBuf>,
    /// Keep the fetched logs in this new folder, which only you can read
    #[arg(long, value_name = "FOLDER", help_heading = "Cluster")]
    pub save: Option<PathBuf>,
}

impl ClusterFlags {
    /// Whether the cluster is to be read. `has_inputs` is whether any log was named.
    pub fn is_wanted(&self, has_inputs: bool) -> Result<bool> {
        let is_implied = self.context.is_some() || self.kubeconfig.is_some() || self.save.is_some();
        ensure!(
            self.from_cluster || !(is_implied && has_inputs),
            "--context, --kubeconfig and --save are about a cluster; to read it beside these logs, add --from-cluster"
        );
        Ok(self.from_cluster || is_implied || (!has_inputs && is_a_plugin() && stdin_is_empty()))
    }
}

/// kubectl runs `kubectl-klogspan` for `kubectl klogspan`.
fn is_a_plugin() -> bool {
    let program = std::env::args_os().next().unwrap_or_default();
    Path::new(&program).file_stem().is_some_and(|name| name == "kubectl-klogspan")
}

/// What it looks at stays in the buffer, for whoever reads standard input next.
fn stdin_is_empty() -> bool {
    let mut stdin = std::io::stdin().lock();
    stdin.is_terminal() || stdin.fill_buf().is_ok_and(<[u8]>::is_empty)
}
