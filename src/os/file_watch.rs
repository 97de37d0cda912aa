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
        #[cfg(target_os = "linux")]
        let _ = self.wait_with_inotify(path).await;
        while self.is_at(path) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    #[cfg(target_os = "linux")]
    async fn wait_with_inotify(self, path: &Path) -> io::Result<()> {
        use std::os::fd::AsFd;

        use nix::sys::inotify::{AddWatchFlags as Watch, InitFlags, Inotify};
        use tokio::io::Interest;
        use tokio::io::unix::AsyncFd;

        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
        // SAFETY: the descriptor is borrowed, so it stays open and the same for as long as it is registered.
        let readable = unsafe { AsyncFd::register_with_interest(inotify.as_fd(), Interest::READABLE) }?;
        // Deleting a file that is still open changes only its count of links, which is an attribute.
        let unlinked = Watch::IN_MOVE_SELF | Watch::IN_ATTRIB;
        inotify.add_watch(path, unlinked)?;
        for step in path.ancestors() {
            // A directory that cannot be read cannot be watched, and is unlikely to be moved by this user.
            if step != path {
                let _ = inotify.add_watch(step, Watch::IN_MOVE_SELF);
            }
            if step.is_symlink() {
                let _ = inotify.add_watch(step, unlinked | Watch::IN_DONT_FOLLOW);
            }
        }
        while self.is_at(path) {
            readable.async_io(Interest::READABLE, |_| Ok(inotify.read_events()?)).await?;
        }
        Ok(())
    }
}
