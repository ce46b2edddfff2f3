//! The logs that a batch command reads: those that were named, and those fetched from a cluster.

use std::io::IsTerminal;

use anyhow::{Result, ensure};

use super::fetch::{self, Fetched};
use super::flags::ReadFlags;
use crate::model::Filter;
use crate::{Input, Reader};

/// Fetched logs last as long as this does.
pub struct OpenLogs {
    pub reader: Reader,
    pub filter: Filter,
    fetched: Option<Fetched>,
}

impl OpenLogs {
    /// `command` is the one that the user ran, such as `report`.
    pub fn of(flags: &ReadFlags, command: &str) -> Result<Self> {
        let (mut filter, mut inputs, zone) =
            (flags.filter.filter()?, flags.inputs()?, flags.filter.timezone);
        let fetch = || fetch::run(&flags.cluster, &flags.filter, command);
        let fetched = flags.reads_the_cluster()?.then(fetch).transpose()?;
        if let Some(Fetched { folder, record, .. }) = &fetched {
            inputs.insert(0, Input::Path(folder.clone()));
            record.set_range_of(&mut filter);
        }
        ensure!(
            flags.names_a_log() || fetched.is_some() || !std::io::stdin().is_terminal(),
            "no log to read; name a file, a folder or an archive, pipe one in, or give --from-cluster"
        );
        let mut reader = Reader::new(inputs);
        if let Some(zone) = zone {
            reader = reader.timezone(zone);
        }
        if let Some(temporary) = fetched.as_ref().and_then(|it| it.temporary.as_ref()) {
            reader.root = temporary.path().into();
        }
        reader.threads = flags.threads;
        Ok(Self { reader, filter, fetched })
    }

    /// The filters that were given. A fetch's range is no filter, since its logs have little else.
    pub fn filter_flags(&self, flags: &ReadFlags) -> Vec<String> {
        match self.fetched {
            Some(_) => flags.filter.as_flags_but_the_range(),
            None => flags.filter.as_flags(),
        }
    }

    /// The arguments with which another command would read the same logs. `LOG` stands for a pipe.
    pub fn arguments(&self, flags: &ReadFlags) -> Result<Vec<String>> {
        let mut arguments = match &self.fetched {
            Some(Fetched { record, temporary: Some(_), .. }) => {
                let mut to_fetch_again = vec![
                    "--from-cluster".into(),
                    format!("--context={}", record.context),
                    format!("--since={}", record.range.start),
                    format!("--until={}", record.range.end),
                ];
                let kubeconfig = flags.cluster.kubeconfig.as_ref();
                to_fetch_again
                    .extend(kubeconfig.map(|path| format!("--kubeconfig={}", path.display())));
                to_fetch_again
            }
            Some(saved) => vec![saved.folder.display().to_string()],
            None => Vec::new(),
        };
        arguments.extend(flags.inputs()?.iter().map(|input| match input {
            Input::Path(path) if !input.is_pipe() => path.display().to_string(),
            _ => "LOG".into(),
        }));
        arguments.extend(flags.filter.timezone.map(|zone| format!("--timezone={zone}")));
        Ok(arguments)
    }
}
