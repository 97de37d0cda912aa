//! Opening, reading and replacing files, where that differs between systems.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use nix::unistd::{AccessFlags, access};
use tempfile::NamedTempFile;

use crate::platform::stdio::Stream;

pub const NULL_DEVICE: &str = "/dev/null";

/// Fails as a write would, but opens nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    Ok(access(path, AccessFlags::W_OK)?)
}

pub fn can_execute(path: &Path) -> bool {
    access(path, AccessFlags::X_OK).is_ok() && path.is_file()
}

/// Whether the path is another name for an open descriptor, which must be written to and not replaced.
pub fn is_descriptor_alias(path: &Path) -> bool {
    ["/dev/fd", "/dev/stderr", "/proc"].iter().any(|alias| path.starts_with(alias))
}

/// Whether the path names a pipe, other than a standard stream, that a command could read. The pipe is not opened.
pub fn is_input_pipe(path: &Path) -> bool {
    let is_standard = || [Stream::Stdin, Stream::Stdout, Stream::Stderr].iter().any(|stream| stream.is_at(path));
    if !path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) || is_standard() {
        return false;
    }
    let number = ["/dev/fd", "/proc/self/fd"].iter().find_map(|folder| path.strip_prefix(folder).ok());
    let Some(descriptor) = number.and_then(|number| number.to_str()?.parse::<libc::c_int>().ok()) else { return true };
    // SAFETY: both calls only ask about the number.
    let (flags, status) = unsafe { (libc::fcntl(descriptor, libc::F_GETFD), libc::fcntl(descriptor, libc::F_GETFL)) };
    // A descriptor that closes on `exec` is dobara's own, so the command means another by that number.
    flags & libc::FD_CLOEXEC == 0 && status & libc::O_ACCMODE != libc::O_WRONLY
}

/// Opens a file for reading, without waiting for the writer of a FIFO.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// `None` for a pipe, a device or a directory.
pub fn regular_metadata(file: &File) -> io::Result<Option<Metadata>> {
    Ok(Some(file.metadata()?).filter(Metadata::is_file))
}

/// Options that write or create a file whose name is easy to guess, so a link planted under it is not followed.
pub fn create_options(is_private: bool) -> OpenOptions {
    let mut options = File::options();
    options.write(true).create(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options.mode(if is_private { 0o600 } else { 0o666 });
    options
}

/// Threads may read one file at different offsets at the same time.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// A temporary file in `folder`, with the permissions that `path` has or would get.
pub fn create_replacement(folder: &Path, path: &Path) -> io::Result<NamedTempFile> {
    let mode = Permissions::from_mode(if path.exists() { 0o600 } else { 0o666 });
    let file = tempfile::Builder::new().prefix(".dobara-").permissions(mode).tempfile_in(folder)?;
    copy_permissions(file.as_file(), path)?;
    Ok(file)
}

/// Gives a file the mode and, where allowed, the owner of the one at `path`, if there is one.
pub fn copy_permissions(file: &File, path: &Path) -> io::Result<()> {
    let Ok(old) = fs::metadata(path) else { return Ok(()) };
    let chown = |owner: Option<u32>| std::os::unix::fs::fchown(file, owner, Some(old.gid()));
    let _ = chown(Some(old.uid())).or_else(|_| chown(None));
    file.set_permissions(old.permissions())
}

/// Moves a finished file to `to`. After an error it is still at `from`.
///
/// A file that cannot be renamed over, such as a bind mount or another user's in `/tmp`, is overwritten instead.
pub async fn replace(from: &Path, to: &Path) -> io::Result<()> {
    use ErrorKind::{CrossesDevices, PermissionDenied, ResourceBusy};
    match fs::rename(from, to) {
        Err(error) if matches!(error.kind(), ResourceBusy | CrossesDevices | PermissionDenied) && to.is_file() => {
            let (from, to) = (from.to_owned(), to.to_owned());
            crate::platform::threads::blocking(move || overwrite(&from, &to)).await
        }
        renamed => renamed,
    }
}

fn overwrite(from: &Path, to: &Path) -> io::Result<()> {
    // The old file is cut only at the end, so that its space on the disk is not given up first.
    let mut file = File::options().write(true).open(to)?;
    let length = io::copy(&mut File::open(from)?, &mut file)?;
    file.set_len(length)?;
    fs::remove_file(from)
}
