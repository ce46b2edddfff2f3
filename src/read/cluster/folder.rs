//! The folder that fetched logs go into. Only its owner can read it, or anything in it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::inventory::FetchRecord;
use crate::model::rotation::Rotation;

const RECORD: &str = "klogspan-fetch.json";

/// It has a folder for each node, which is laid out as that node's `/var/log` is.
pub struct FetchFolder(PathBuf);

impl FetchFolder {
    /// It must be new or empty, since the logs of two fetches would be read as those of one.
    pub fn claim(path: &Path) -> io::Result<Self> {
        make_folder(path)?;
        if fs::read_dir(path)?.next().is_some() {
            return Err(io::Error::other("it is not empty; name a new folder"));
        }
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        Ok(Self(path.into()))
    }

    /// Nothing is overwritten. If the name is taken, the file becomes one more rotation of that log.
    pub fn create(&self, node: &str, path: &str) -> io::Result<File> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let folder = self.0.join(node);
        make_folder(folder.join(path).parent().unwrap_or(&folder))?;
        let live_name = Rotation::of(path).live_name;
        let mut names =
            [path.into()].into_iter().chain((1..).map(|it| format!("{live_name}.{it}")));
        let name = names.find(|name| !folder.join(name).exists()).unwrap_or_default();
        options.open(folder.join(name))
    }

    /// It replaces the one before in one step.
    pub fn keep(&self, record: &FetchRecord) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.write_all(&serde_json::to_vec_pretty(record)?)?;
        draft.persist(self.0.join(RECORD))?;
        Ok(())
    }

    pub fn has_no_log(&self) -> bool {
        fs::read_dir(&self.0)
            .is_ok_and(|mut all| all.all(|it| it.is_ok_and(|it| it.file_name() == RECORD)))
    }

    /// For a fetch that got no log, so that the same folder can be named again.
    pub fn clear(&self) {
        _ = fs::remove_file(self.0.join(RECORD));
    }
}

fn make_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
