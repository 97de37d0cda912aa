//! What survives a power cut.

use std::fs::File;
use std::io;
use std::path::Path;

/// Waits until a file is on its disk. A folder cannot be opened in this way, and NTFS logs its changes by itself.
pub fn sync(path: &Path) -> io::Result<()> {
    if path.is_dir() { Ok(()) } else { File::options().write(true).open(path)?.sync_all() }
}

/// Windows has no documented id of its boot.
pub fn boot_id() -> Option<String> {
    None
}

/// A full sync is needed only where there is a `boot_id`.
pub fn sync_everything() {}
