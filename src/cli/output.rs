//! The files that `--output` and `--html` write. A log may be the only record of an outage, so they
//! replace nothing but an empty file or our own earlier output.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use tempfile::NamedTempFile;

use super::console::{Status, say};
use super::signals;
use crate::read::input::{HEAD, Input, Listing, is_own_output};

/// A path that may be written.
pub struct Output {
    path: PathBuf,
    occupant: Occupant,
}

/// What was at the path when the run began.
#[derive(Clone, Copy, PartialEq)]
enum Occupant {
    Nothing,
    EmptyFile,
    DeviceOrPipe,
    EarlierOutput,
}

impl Output {
    /// Refuses a path whose content would be lost, or that is among `inputs`. It changes nothing.
    pub fn claim(path: &Path, inputs: &[Input]) -> Result<Self> {
        let name = path.display();
        let claimed = |occupant| Ok(Self { path: path.into(), occupant });
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return claimed(Occupant::Nothing);
            }
            Err(error) => return Err(error).with_context(|| cannot_write(path)),
            Ok(found) if found.is_dir() => bail!("{name} is a folder; name a file"),
            Ok(found) if !found.is_file() => return claimed(Occupant::DeviceOrPipe),
            Ok(_) => {}
        }

        let file = File::options().read(true).write(true).open(path);
        let file = file.and_then(Handle::from_file).with_context(|| cannot_write(path))?;
        let mut head = Vec::new();
        file.as_file().take(HEAD).read_to_end(&mut head).with_context(|| cannot_write(path))?;
        let is_ours = is_own_output(&head);

        let mut listed = Listing::of(inputs).files;
        // In a folder, our own output is passed over.
        listed.retain(|input| (input.is_named || !is_ours) && input.path.is_file());
        let stdin = inputs.iter().filter(|input| matches!(input, Input::Stdin));
        let is_input = (listed.iter().map(|input| Handle::from_path(&input.path)))
            .chain(stdin.map(|_| Handle::stdin()))
            .any(|input| input.is_ok_and(|input| input == file));
        ensure!(!is_input, "{name} is an input, and would be overwritten; choose another name");
        ensure!(
            is_ours || head.is_empty(),
            "{name} exists, and klogspan did not write it; choose another name, or remove it"
        );
        claimed(if is_ours { Occupant::EarlierOutput } else { Occupant::EmptyFile })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Earlier output stays whole until [`Writing::finish`].
    pub fn create(self) -> Result<Writing> {
        let target = match self.occupant {
            Occupant::EarlierOutput => OutputFile::beside(&self.path),
            _ => File::create(&self.path).map(OutputFile::InPlace),
        };
        Ok(Writing { target: target.with_context(|| cannot_write(&self.path))?, output: self })
    }
}

/// An output that is being written.
pub struct Writing {
    output: Output,
    target: OutputFile,
}

enum OutputFile {
    /// There was nothing to lose.
    InPlace(File),
    /// `earlier` has its links resolved, so that a link stays one.
    Beside { draft: NamedTempFile, earlier: PathBuf },
}

impl OutputFile {
    fn beside(path: &Path) -> io::Result<Self> {
        let earlier = fs::canonicalize(path)?;
        let folder = earlier.parent().unwrap_or(&earlier);
        let draft =
            tempfile::Builder::new().prefix("klogspan-").suffix(".part").tempfile_in(folder)?;
        signals::remove_on_signal(draft.path())?;
        draft.as_file().set_permissions(fs::metadata(&earlier)?.permissions())?;
        Ok(Self::Beside { draft, earlier })
    }
}

/// Whether the path holds what this run wrote.
#[derive(PartialEq)]
pub enum OutputState {
    Kept,
    Discarded,
}

impl Writing {
    pub fn file(&self) -> &File {
        match &self.target {
            OutputFile::InPlace(file) => file,
            OutputFile::Beside { draft, .. } => draft.as_file(),
        }
    }

    /// Replaces earlier output only if the run ends with `Status::Done`.
    pub fn finish(self, status: Status) -> Result<OutputState> {
        let Output { path, occupant } = &self.output;
        match self.target {
            // In an input folder, the next run could not tell an empty file from a new log.
            OutputFile::InPlace(file) if *occupant == Occupant::Nothing && is_empty(&file) => {
                drop(file);
                fs::canonicalize(path).and_then(fs::remove_file).map(|()| OutputState::Discarded)
            }
            OutputFile::InPlace(_) => Ok(OutputState::Kept),
            OutputFile::Beside { draft, earlier } if status == Status::Done => {
                // Ctrl-C also ends the program that fed us, and that looks like the input's end.
                signals::end_if_signalled();
                draft.persist(earlier).map(|_| OutputState::Kept).map_err(Into::into)
            }
            OutputFile::Beside { .. } => {
                say(&format!("{} still holds an earlier run's output", path.display()));
                Ok(OutputState::Discarded)
            }
        }
        .with_context(|| cannot_write(path))
    }
}

fn is_empty(file: &File) -> bool {
    file.metadata().is_ok_and(|found| found.len() == 0)
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
