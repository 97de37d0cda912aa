//! The open files of one name.
//!
//! If the lock file is deleted, a new run would create another and find every slot free, until the holders have
//! noticed and locked the new file. To close that gap, each holder also keeps a marker: a shared lock on one byte
//! of the directory above the state directory. The byte's position says which name it is for and which lock file
//! the holder has. A run that sees a marker for a different lock file waits for that holder to move.

use std::io;
use std::path::Path;

use ring::digest;

use crate::platform::{Byte, ByteLocks, FileId, StateDir};

/// Each name has this many marker bytes, and the lock file's number picks one.
const MARKERS_PER_NAME: Byte = 1 << 24;

pub struct OpenFiles {
    pub directory: StateDir,
    pub locks: ByteLocks,
    pub id: FileId,
    /// `None` if the directory above cannot be read. A holder still notices a lost slot without markers.
    markers: Option<ByteLocks>,
    first_marker: Byte,
}

impl OpenFiles {
    pub fn open(path: &Path, lock_file: &str) -> io::Result<Self> {
        let directory = StateDir::create(path)?;
        // Otherwise the first write would fail only after the command had run.
        directory.check_writable()?;
        let file = directory.open_or_create(lock_file)?;
        let directory_name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let hash = digest::digest(&digest::SHA256, &[directory_name, b"/", lock_file.as_bytes()].concat());
        Ok(Self {
            id: FileId::of(&file)?,
            locks: ByteLocks::new(file),
            markers: directory.parent().ok().map(ByteLocks::new),
            first_marker: hash.as_ref().iter().take(4).fold(0, |sum, &byte| sum << 8 | Byte::from(byte))
                * MARKERS_PER_NAME,
            directory,
        })
    }

    fn own_marker(&self) -> Byte {
        self.first_marker + (self.id.number % MARKERS_PER_NAME as u64) as Byte
    }

    pub fn set_marker(&self, has_slot: bool) {
        match &self.markers {
            Some(markers) if has_slot => drop(markers.lock_shared(self.own_marker())),
            Some(markers) => markers.unlock(self.own_marker()),
            None => {}
        }
    }

    /// Whether some process has a slot of this name in a different lock file.
    pub fn has_holder_elsewhere(&self) -> bool {
        let Some(markers) = &self.markers else { return false };
        let others =
            [self.first_marker..self.own_marker(), self.own_marker() + 1..self.first_marker + MARKERS_PER_NAME];
        others.into_iter().any(|range| markers.is_any_locked(range).unwrap_or(false))
    }
}
