//! `-C -`: a download kept as `FILE.part` between invocations, with its validator in `FILE.part.json`.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::resume::ResumeValidator;
use crate::output::staged::{StagedFile, cannot_write};
use crate::platform::{FileId, files};

pub struct PartFile {
    staged: StagedFile,
    /// A later invocation could resume the part.
    is_resumable: bool,
}

/// The contents of `FILE.part.json`.
#[derive(Serialize, Deserialize)]
pub struct PartInfo {
    /// The request's fingerprint.
    pub request: String,
    #[serde(rename = "edition")]
    pub validator: ResumeValidator,
}

impl PartFile {
    /// Opens or creates the part, and keeps other processes from it.
    pub fn open(destination: &Path) -> Result<Self> {
        let path = suffixed(destination, ".part");
        let opened = files::create_options(destination.exists()).read(true).open(&path);
        let file = opened.with_context(|| cannot_write(&path))?;
        // The other process may also have finished, and renamed the file, between our opening and locking it.
        let is_taken = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
        if is_taken || !FileId::of(&file)?.is_at(&path) {
            bail!("another process is downloading to {}; wait for it, or use --lock", path.display());
        }
        Ok(Self { staged: StagedFile::lasting(file, path, destination), is_resumable: true })
    }

    /// What an earlier invocation left, if anything: its info, and how many bytes.
    pub fn left_over(&self) -> Option<(PartInfo, u64)> {
        let info = serde_json::from_slice(&crate::platform::small_file::bytes(&self.info_path()).ok()?).ok()?;
        Some((info, self.file().metadata().ok()?.len())).filter(|(_, length)| *length > 0)
    }

    /// Empties the part for a new download. The old info is removed first, so a kill never leaves it with new bytes.
    pub fn start_over(&mut self, info: Option<PartInfo>) -> Result<()> {
        self.is_resumable = info.is_some();
        let _ = fs::remove_file(self.info_path());
        let started = self.file().set_len(0).and_then(|()| match info {
            Some(info) => files::create_options(false)
                .truncate(true)
                .open(self.info_path())?
                .write_all(&serde_json::to_vec(&info)?),
            None => Ok(()),
        });
        started.with_context(|| self.failure())
    }

    /// Makes sure that no later invocation resumes from these bytes.
    pub fn invalidate(&mut self) {
        self.is_resumable = false;
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        // On Windows, a file that is opened for appending cannot be emptied.
        self.file().seek(SeekFrom::End(0)).with_context(|| self.failure())?;
        Ok(self.staged.write_all(bytes)?)
    }

    pub fn file(&self) -> &File {
        self.staged.file()
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        files::read_exact_at(self.file(), buffer, offset)
    }

    pub async fn deliver(mut self) -> Result<()> {
        // The part is whole, so it is kept even if it cannot be put in place.
        self.is_resumable = true;
        let destination = self.staged.destination();
        files::copy_permissions(self.file(), destination).with_context(|| cannot_write(destination))?;
        self.staged.replace().await?;
        let _ = fs::remove_file(self.info_path());
        Ok(())
    }

    fn info_path(&self) -> PathBuf {
        suffixed(self.staged.path(), ".json")
    }

    fn failure(&self) -> String {
        cannot_write(self.staged.path())
    }
}

impl Drop for PartFile {
    fn drop(&mut self) {
        if !self.is_resumable || self.file().metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = (fs::remove_file(self.info_path()), fs::remove_file(self.staged.path()));
        }
    }
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
