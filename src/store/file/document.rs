//! Reading and atomically replacing `NAME.json`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Far above any record. What is longer is cut, and so fails to parse.
const MAX_BYTES: u64 = 1 << 20;

/// Never blocks, even if someone has put a FIFO there.
pub fn open_existing(path: &Path) -> io::Result<Option<File>> {
    match File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = open_existing(path)? else { return Ok(None) };
    let mut bytes = Vec::with_capacity(4096);
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// The caller holds the name's lock. Only a `durable` write waits for the disk.
pub fn replace(path: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
    let draft = path.with_extension("new");
    let create = || File::options().write(true).create_new(true).mode(0o600).open(&draft);
    let mut file = match create() {
        // Left by a writer that was killed. It may be an earlier record that someone is still reading.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => fs::remove_file(&draft).and_then(|()| create()),
        created => created,
    }?;
    file.write_all(bytes)?;
    if durable {
        file.sync_all()?;
    }
    drop(file);
    if exchange(&draft, path) {
        let _ = fs::remove_file(&draft);
        return Ok(());
    }
    fs::rename(&draft, path)
}

/// ext4 starts a disk write when a file is renamed over another, which costs more than the whole
/// of a short run. An exchange is as atomic and does not.
#[cfg(target_os = "linux")]
fn exchange(one: &Path, other: &Path) -> bool {
    use nix::NixPath;

    let result = one.with_nix_path(|one| {
        other.with_nix_path(|other| {
            let (here, flags) = (libc::AT_FDCWD, libc::RENAME_EXCHANGE);
            // SAFETY: both paths end in NUL and outlive the call. Not every C library wraps it.
            unsafe { libc::syscall(libc::SYS_renameat2, here, one.as_ptr(), here, other.as_ptr(), flags) }
        })
    });
    result == Ok(Ok(0))
}

#[cfg(not(target_os = "linux"))]
fn exchange(_: &Path, _: &Path) -> bool {
    false
}
