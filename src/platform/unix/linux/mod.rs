//! The calls that only Linux has. `generic.rs` has the same functions for other systems.

mod job_log;
mod peek;
mod procfs;
mod spawn;

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use nix::NixPath;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, SpliceFFlags, fcntl, splice, tee};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub use self::job_log::stdout_is_job_log;
pub use self::peek::peek_whole_stdin;
pub use self::procfs::{find_process, has_variable, list_processes};
pub use self::spawn::spawn;
use crate::platform::stdio::Stream;

/// From now on, a descendant whose parent dies becomes our child and not init's. Says whether that worked.
pub fn adopt_orphans() -> bool {
    nix::sys::prctl::set_child_subreaper(true).is_ok()
}

/// The link still leads to this binary after an upgrade has replaced its file.
pub fn own_binary() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn sent_by_kernel(info: &libc::siginfo_t) -> bool {
    info.si_code == libc::SI_KERNEL
}

/// Sets a pipe's capacity, rounded up to a page, and says whether that worked.
pub fn resize_pipe(pipe: impl AsFd, bytes: usize) -> bool {
    i32::try_from(bytes).is_ok_and(|bytes| fcntl(pipe, FcntlArg::F_SETPIPE_SZ(bytes)).is_ok())
}

/// Opens stdout's pipe a second time, so that it can be non-blocking for dobara alone.
pub fn reopen_stdout() -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    File::options().write(true).custom_flags(libc::O_NONBLOCK).open("/proc/self/fd/1")
}

/// Puts as much of a part of a file into a pipe as fits now, without copying it.
pub fn splice_file(file: &File, offset: u64, length: usize, pipe: &File) -> io::Result<usize> {
    Ok(splice(file, Some(&mut offset.cast_signed()), pipe, None, length, SpliceFFlags::SPLICE_F_NONBLOCK)?)
}

/// Copies the first bytes of stdin, a pipe or a socket, into an empty one-page pipe without consuming them.
/// 0 is the end.
pub fn peek_stdin_into(pipe: &PipeWriter) -> io::Result<usize> {
    use nix::sys::socket::{MsgFlags, recv};
    let mut page = [0u8; 4096];
    match recv(0, &mut page, MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT) {
        Err(Errno::ENOTSOCK) => match tee(Stream::Stdin, pipe, page.len(), SpliceFFlags::SPLICE_F_NONBLOCK) {
            // Some sandboxes lack the call.
            Err(Errno::ENOSYS | Errno::EINVAL | Errno::EPERM) => Err(io::ErrorKind::Unsupported.into()),
            copied => Ok(copied?),
        },
        peeked => Ok(nix::unistd::write(pipe, &page[..peeked?])?),
    }
}

/// Swaps two files of a directory, and says whether that worked.
///
/// ext4 starts a disk write when a file is renamed over another, which costs more than the whole of a short run.
/// An exchange is as atomic and does not.
pub fn exchange(directory: &File, one: &str, other: &str) -> bool {
    let result = one.with_nix_path(|one| {
        other.with_nix_path(|other| {
            let (here, flags) = (directory.as_raw_fd(), libc::RENAME_EXCHANGE);
            // SAFETY: both names end in NUL and outlive the call. Not every C library wraps it.
            unsafe { libc::syscall(libc::SYS_renameat2, here, one.as_ptr(), here, other.as_ptr(), flags) }
        })
    });
    result == Ok(Ok(0))
}

/// Sleeps while `is_unchanged` holds, and asks it again whenever the file or a directory above it is moved or deleted.
pub async fn watch_path(path: &Path, is_unchanged: impl Fn() -> bool) -> io::Result<()> {
    let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
    // SAFETY: the descriptor is borrowed, so it stays open and the same for as long as it is registered.
    let readable = unsafe { AsyncFd::register_with_interest(inotify.as_fd(), Interest::READABLE) }?;
    // Deleting a file that is still open changes only its count of links, which is an attribute.
    let unlinked = AddWatchFlags::IN_MOVE_SELF | AddWatchFlags::IN_ATTRIB;
    inotify.add_watch(path, unlinked)?;
    for step in path.ancestors() {
        // A directory that cannot be read cannot be watched, and is unlikely to be moved by this user.
        if step != path {
            let _ = inotify.add_watch(step, AddWatchFlags::IN_MOVE_SELF);
        }
        if step.is_symlink() {
            let _ = inotify.add_watch(step, unlinked | AddWatchFlags::IN_DONT_FOLLOW);
        }
    }
    while is_unchanged() {
        readable.async_io(Interest::READABLE, |_| Ok(inotify.read_events()?)).await?;
    }
    Ok(())
}
