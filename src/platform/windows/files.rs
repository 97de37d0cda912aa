//! Opening, reading and replacing files, where that differs between systems.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_TYPE_DISK, FILE_TYPE_PIPE, FILE_WRITE_DATA,
    GetFileType,
};

use super::{has_code, raw};
use crate::platform::stdio::StreamKind;
use crate::platform::{names_device, threads};

pub const NULL_DEVICE: &str = "NUL";

/// How long another program, such as a virus scanner, may keep a file from being opened or renamed.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const BUSY_PAUSE: Duration = Duration::from_millis(2);

pub fn can_execute(path: &Path) -> bool {
    path.is_file()
}

/// Fails as a write would, but changes nothing. For a directory, the same right is that to add a file.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if names_device(path) {
        return Ok(());
    }
    match File::options().access_mode(FILE_WRITE_DATA).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path) {
        // Whoever has the file open now may have closed it by the time of the write.
        Err(error) if has_code(&error, &[ERROR_SHARING_VIOLATION]) => Ok(()),
        opened => opened.map(drop),
    }
}

/// No path here is another name for an open handle.
pub fn is_descriptor_alias(_: &Path) -> bool {
    false
}

/// A named pipe gives each client a stream of its own, and no shell here has `<(...)`.
pub fn is_input_pipe(_: &Path) -> bool {
    false
}

/// Opening never waits here. As on Unix, a directory opens too.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub(super) fn kind_of(file: &File) -> StreamKind {
    // SAFETY: the handle is open.
    match unsafe { GetFileType(raw(file)) } {
        FILE_TYPE_DISK => StreamKind::File,
        // Git Bash's terminal is a pipe, which the standard library knows by its name.
        _ if file.is_terminal() => StreamKind::Terminal,
        FILE_TYPE_PIPE => StreamKind::Pipe,
        _ => StreamKind::Device,
    }
}

/// `None` for a pipe, a device or a directory. The metadata of a pipe is an error, or makes it look like a file.
pub fn regular_metadata(file: &File) -> io::Result<Option<Metadata>> {
    Ok((kind_of(file) == StreamKind::File).then(|| file.metadata()).transpose()?.filter(Metadata::is_file))
}

/// Options that write or create a file whose name is easy to guess, so a link planted under it is not followed.
/// Who may read it is decided by its directory.
pub fn create_options(_is_private: bool) -> OpenOptions {
    let mut options = File::options();
    options.write(true).create(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
    options
}

/// Threads may read one file at different offsets at the same time. This moves the file's position.
pub fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        let count @ 1.. = file.seek_read(buffer, offset)? else { return Err(ErrorKind::UnexpectedEof.into()) };
        (buffer, offset) = (&mut buffer[count..], offset + count as u64);
    }
    Ok(())
}

/// A temporary file in `folder`, which gives it its permissions.
pub fn create_replacement(folder: &Path, _path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".dobara-").tempfile_in(folder)
}

/// A new file takes its permissions from its directory, as a file that `move` puts in another's place does.
pub fn copy_permissions(_: &File, _: &Path) -> io::Result<()> {
    Ok(())
}

/// Moves a finished file to `to`. After an error it is still at `from`.
///
/// A program that keeps `to` open makes this fail. `to` is not overwritten, since that program would read a mixture.
pub async fn replace(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (from.to_owned(), to.to_owned());
    threads::blocking(move || retry_while_busy(|| fs::rename(&from, &to))).await
}

/// Windows refuses to replace a file that is open, and to open a file that is being replaced.
pub(super) fn retry_while_busy<T>(mut action: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let began = Instant::now();
    loop {
        match action() {
            Err(error) if has_code(&error, &[ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION]) => {
                if began.elapsed() > BUSY_TIMEOUT {
                    return Err(io::Error::new(error.kind(), format!("{error}; another program may have it open")));
                }
                std::thread::sleep(BUSY_PAUSE);
            }
            result => return result,
        }
    }
}
