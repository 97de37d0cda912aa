//! What survives a power cut.

use std::io;
use std::path::Path;

/// Waits until a file or a folder is on its disk.
pub fn sync(path: &Path) -> io::Result<()> {
    super::files::open_without_waiting(path)?.sync_all()
}

/// Changes whenever the system starts. While it is the same, what was written and not synced is still there.
/// Only Linux has this file.
pub fn boot_id() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().into())
}

/// Waits until all that any process has written is on its disk. Only a system with a `boot_id` is sure to wait.
pub fn sync_everything() {
    // SAFETY: the call takes no arguments and touches no memory.
    unsafe { libc::sync() }
}
