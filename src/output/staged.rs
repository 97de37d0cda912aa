//! A file that is written under another name, and takes its destination's name only when it is whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use crate::platform::files;
use crate::platform::threads::blocking;
use crate::text::printable;

/// Dropping a staged file leaves the destination unchanged.
pub struct StagedFile {
    file: File,
    path: PathBuf,
    destination: PathBuf,
    /// The file is removed on drop.
    is_temporary: bool,
}

impl StagedFile {
    /// A temporary file beside the destination, with the permissions that the destination has or would get.
    pub fn create(destination: &Path) -> Result<Self> {
        Self::create_with(destination, |folder| files::create_replacement(folder, destination))
    }

    /// As `create`, but only its owner can read the destination afterwards, whoever could before.
    pub fn create_private(destination: &Path) -> Result<Self> {
        Self::create_with(destination, |folder| tempfile::Builder::new().prefix(".dobara-").tempfile_in(folder))
    }

    fn create_with(destination: &Path, create: impl FnOnce(&Path) -> io::Result<NamedTempFile>) -> Result<Self> {
        let created = folder_of(destination).and_then(|folder| Ok(create(&folder)?.keep()?));
        let (file, path) = created.with_context(|| cannot_write(destination))?;
        Ok(Self { file, path, destination: destination.into(), is_temporary: true })
    }

    /// A file at `path` that outlives the process, so that another can go on with it.
    pub fn lasting(file: File, path: PathBuf, destination: &Path) -> Self {
        Self { file, path, destination: destination.into(), is_temporary: false }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Puts the file in the destination's place. After a power cut, the destination has its old or its new content.
    pub async fn replace(&mut self) -> Result<()> {
        // A new name has no old content to lose, so it is spared the wait for the disk.
        let has_old_content = self.destination.exists();
        if has_old_content {
            let file = self.file.try_clone()?;
            blocking(move || sync(&file)).await.with_context(|| cannot_write(&self.destination))?;
        }
        // The work is done, so its result is kept even if it cannot be put in place.
        self.is_temporary = false;
        let failure =
            || format!("cannot replace {}; the output is in {}", self.destination.display(), self.path.display());
        files::replace(&self.path, &self.destination).await.with_context(failure)?;
        if has_old_content {
            let folder = folder_of(&self.destination)?;
            // Windows cannot open a folder in this way, and nor can a user who may only write in it.
            let synced = blocking(move || File::open(folder).map_or(Ok(()), |folder| sync(&folder))).await;
            synced.with_context(|| cannot_write(&self.destination))?;
        }
        Ok(())
    }

    /// Gives the file its destination's name, and fails with `AlreadyExists` if another file has that name.
    pub fn put_as_new(mut self) -> io::Result<()> {
        let path = TempPath::try_from_path(&self.path)?;
        self.is_temporary = false;
        Ok(path.persist_noclobber(&self.destination)?)
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let named = if self.is_temporary { &self.destination } else { &self.path };
        self.file
            .write(bytes)
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", cannot_write(named))))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if self.is_temporary {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Some file systems have no way to sync.
fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        synced => synced,
    }
}

fn folder_of(file: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(file)?;
    path.pop();
    Ok(path)
}

/// A server may have chosen the name.
pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", printable(&path.to_string_lossy()))
}
