//! The files through which other programs call back into dobara.

use std::io;
use std::path::Path;

use tempfile::TempDir;

/// A temporary folder that only the user can use. On Windows, the user's temporary directory already ensures that.
pub fn private_folder(prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir()
}

/// Makes a program available at another path. Windows gets a copy, since a symbolic link needs a privilege there.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, link);
    #[cfg(windows)]
    return std::fs::copy(program, link).map(drop);
}
