//! Noticing that a path no longer names the file that was opened.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

/// How often the path is checked where the system cannot report changes.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// What tells a file from every other for as long as it is open.
#[derive(Clone, Copy, PartialEq)]
pub struct FileId {
    device: u64,
    pub number: u64,
}

impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::from_metadata)
    }

    fn from_metadata(metadata: Metadata) -> Self {
        Self { device: metadata.dev(), number: metadata.ino() }
    }

    pub fn is_at(self, path: &Path) -> bool {
        path.metadata().map(Self::from_metadata).is_ok_and(|found| found == self)
    }

    /// Resolves when the file or a directory above it has been deleted, moved or replaced.
    pub async fn gone_from(self, path: &Path) {
        // This fails if, for one, the user has no inotify instance left.
        let _ = super::kernel::watch_path(path, || self.is_at(path)).await;
        while self.is_at(path) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
