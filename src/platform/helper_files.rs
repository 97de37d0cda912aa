//! The files through which other programs call back into dobara.

use std::fs::{self, File};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

/// A temporary folder that only the user can use. On Windows, the user's temporary directory already ensures that.
pub fn private_folder(prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(fs::Permissions::from_mode(0o700));
    builder.prefix(prefix).tempdir()
}

/// Makes a program available at another path. Windows gets a copy, since a symbolic link needs a privilege there.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, link);
    #[cfg(windows)]
    return std::fs::copy(program, link).map(drop);
}

/// Who may do what with a file. Only its owner may ever write to it.
#[derive(Clone, Copy)]
pub enum Access {
    Private = 0o600,
    Program = 0o700,
    Public = 0o644,
}

/// Writes a file in one step, so that no process finds a part of it.
#[cfg_attr(windows, expect(unused_variables))]
pub fn write(path: &Path, contents: &[u8], access: Access) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(contents)?;
    #[cfg(unix)]
    draft.as_file().set_permissions(fs::Permissions::from_mode(access as u32))?;
    // A program cannot be run while it is open for writing.
    Ok(draft.into_temp_path().persist(path)?)
}

/// Creates a folder, and those above it, for the user alone.
pub fn create_private_folders(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// Lets other users open the `Public` files of a private folder, by name.
#[cfg_attr(windows, expect(unused_variables))]
pub fn let_others_enter(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(folder, fs::Permissions::from_mode(0o711))?;
    Ok(())
}

/// Whether the folder is the user's, and no one else can write to it. On Windows that is not known.
#[cfg_attr(windows, expect(unused_variables))]
pub fn is_users_alone(folder: &Path) -> bool {
    #[cfg(unix)]
    return fs::metadata(folder)
        .is_ok_and(|found| found.uid() == nix::unistd::Uid::effective().as_raw() && found.mode() & 0o022 == 0);
    #[cfg(windows)]
    return false;
}

/// What another process can recognise an open file or pipe by. A pipe on Windows has no such thing.
#[cfg_attr(windows, expect(unused_variables))]
pub fn identity(file: &File) -> Option<String> {
    #[cfg(unix)]
    return file
        .metadata()
        .ok()
        .filter(|found| found.ino() != 0)
        .map(|found| format!("{}:{}", found.dev(), found.ino()));
    #[cfg(windows)]
    return None;
}
