//! Noticing that a path no longer names the file that was opened.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use windows_sys::Win32::Storage::FileSystem::{BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle};

use super::{check, raw};
use crate::platform::names_device;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What tells a file from every other for as long as it is open.
#[derive(Clone, Copy, PartialEq)]
pub struct FileId {
    volume: u32,
    pub number: u64,
}

impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        let mut info = BY_HANDLE_FILE_INFORMATION::default();
        // SAFETY: the handle is open, and `info` is a valid place for the result.
        check(unsafe { GetFileInformationByHandle(raw(file), &mut info) })?;
        let number = u64::from(info.nFileIndexHigh) << 32 | u64::from(info.nFileIndexLow);
        Ok(Self { volume: info.dwVolumeSerialNumber, number })
    }

    pub fn is_at(self, path: &Path) -> bool {
        // Opening a named pipe would use up one of its connections.
        !names_device(path)
            && File::options().access_mode(0).open(path).and_then(|file| Self::of(&file)).is_ok_and(|id| id == self)
    }

    /// Resolves when the file or a directory above it has been deleted, moved or replaced.
    pub async fn gone_from(self, path: &Path) {
        while self.is_at(path) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
