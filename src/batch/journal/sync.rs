//! Puts files on the disk: a new journal, and the output that the journal is about to record.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::platform::disk;

/// Also syncs the folders that the paths name, which may be new. A file that a script has moved away is left out.
pub fn sync_files<'a>(files: impl IntoIterator<Item = &'a Path>) -> io::Result<()> {
    let mut folders = BTreeSet::new();
    for file in files.into_iter().filter(|file| file.is_file()) {
        unless_unsupported(disk::sync(file))?;
        folders.extend(file.ancestors().skip(1));
    }
    folders.into_iter().try_for_each(|folder| unless_unsupported(disk::sync(&Path::new(".").join(folder))))
}

/// Some file systems cannot sync, and a file or a folder may be closed to its own writer.
pub fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    use ErrorKind::{InvalidInput, NotFound, PermissionDenied, ReadOnlyFilesystem, Unsupported};
    synced.or_else(|error| match error.kind() {
        InvalidInput | NotFound | PermissionDenied | ReadOnlyFilesystem | Unsupported => Ok(()),
        _ => Err(error),
    })
}
