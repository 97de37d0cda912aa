//! A directory of state files, which take their permissions from it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};

use super::files::{check_writable, retry_while_busy};

pub struct StateDir(PathBuf);

impl StateDir {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(Path::new(".").join(path))?;
        if fs::metadata(&path)?.is_dir() { Ok(Self(path)) } else { Err(ErrorKind::NotADirectory.into()) }
    }

    /// Opens the directory, after creating it and its parents if they are missing.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::open(path).or_else(|_| fs::create_dir_all(path).and_then(|()| Self::open(path)))
    }

    pub fn open_directory(&self, name: &str) -> io::Result<Self> {
        Self::open(&self.0.join(name))
    }

    /// Succeeds also if the directory exists.
    pub fn create_directory(&self, name: &OsStr) -> io::Result<()> {
        fs::create_dir_all(self.0.join(name))
    }

    /// A directory cannot be locked here. Nothing needs that, since an open lock file cannot be deleted.
    pub fn parent(&self) -> io::Result<File> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn check_writable(&self) -> io::Result<()> {
        check_writable(&self.0)
    }

    pub fn open_to_read(&self, name: &str) -> io::Result<Option<File>> {
        match retry_while_busy(|| File::open(self.0.join(name))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Opens the file for reading and writing, and creates it if it is missing. While it is open, no one can delete or
    /// move it.
    pub fn open_or_create(&self, name: &str) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).write(true).create(true).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE);
        retry_while_busy(|| options.open(self.0.join(name)))
    }

    /// The first `limit` bytes of the file, if it exists.
    pub fn read(&self, name: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let Some(file) = self.open_to_read(name)? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes).map(|_| Some(bytes))
    }

    /// Replaces `name` atomically, by way of `draft`, which no one else may be writing.
    /// Only a `durable` write waits for the disk.
    pub fn replace(&self, name: &str, draft: &str, bytes: &[u8], durable: bool) -> io::Result<()> {
        let mut file = retry_while_busy(|| File::create(self.0.join(draft)))?;
        file.write_all(bytes)?;
        if durable {
            file.sync_all()?;
        }
        drop(file);
        self.rename(draft, name)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        retry_while_busy(|| fs::remove_file(self.0.join(name)))
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        retry_while_busy(|| fs::rename(self.0.join(from), self.0.join(to)))
    }
}
