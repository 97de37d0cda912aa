//! What dobara needs of pipes beyond reading and writing.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

#[cfg(target_os = "linux")]
use super::stdio::Stream;

/// Large enough that a busy stream seldom waits for its reader.
pub const ROOMY: usize = 256 * 1024;

pub fn set_nonblocking(pipe: impl AsFd) -> io::Result<()> {
    Ok(fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map(drop)?)
}

/// Lets the runtime wait until a pipe is ready.
pub fn watch(pipe: File, interest: Interest) -> io::Result<AsyncFd<File>> {
    // SAFETY: a `File` owns its descriptor, which stays open and the same until the `AsyncFd` drops it.
    Ok(unsafe { AsyncFd::register_with_interest(pipe, interest) }?)
}

/// Whether the reader of a pipe or socket has gone.
pub fn is_abandoned(pipe: impl AsFd) -> bool {
    let mut polled = [PollFd::new(pipe.as_fd(), PollFlags::POLLOUT)];
    poll(&mut polled, PollTimeout::ZERO).is_ok()
        && polled[0].revents().is_some_and(|events| events.intersects(PollFlags::POLLERR | PollFlags::POLLHUP))
}

/// How many bytes are in the pipe. Linux answers for either end, other systems for the reading end.
pub fn unread(pipe: impl AsFd) -> io::Result<usize> {
    let mut count: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int, and the descriptor is borrowed for the call.
    nix::errno::Errno::result(unsafe { libc::ioctl(pipe.as_fd().as_raw_fd(), libc::FIONREAD, &mut count) })?;
    Ok(usize::try_from(count).unwrap_or(0))
}

/// Whether this is a socket that keeps messages apart, and drops the part of one that a read has no room for.
pub fn is_message_socket(source: impl AsFd) -> bool {
    use nix::sys::socket::{SockType, getsockopt, sockopt};
    getsockopt(&source, sockopt::SockType).is_ok_and(|kind| kind != SockType::Stream)
}

/// Sets the capacity, rounded up to a page, and says whether that worked.
#[cfg(target_os = "linux")]
pub fn resize(pipe: impl AsFd, bytes: usize) -> bool {
    i32::try_from(bytes).is_ok_and(|bytes| fcntl(pipe, FcntlArg::F_SETPIPE_SZ(bytes)).is_ok())
}

#[cfg(not(target_os = "linux"))]
pub fn resize(_pipe: impl AsFd, _bytes: usize) -> bool {
    false
}

/// Copies the first bytes of stdin, a pipe or a socket, into an empty one-page pipe without consuming them. 0 is the end.
#[cfg(target_os = "linux")]
pub fn offer_stdin(pipe: impl AsFd, most: usize) -> io::Result<usize> {
    if Stream::Stdin.file_type() == nix::sys::stat::SFlag::S_IFIFO {
        use nix::errno::Errno::{EINVAL, ENOSYS, EPERM};
        return match nix::fcntl::tee(Stream::Stdin, pipe, most, nix::fcntl::SpliceFFlags::SPLICE_F_NONBLOCK) {
            Err(ENOSYS | EINVAL | EPERM) => Err(io::ErrorKind::Unsupported.into()),
            copied => Ok(copied?),
        };
    }
    let mut page = [0u8; 4096];
    // SAFETY: the length is within the buffer's.
    let peeked =
        unsafe { libc::recv(0, page.as_mut_ptr().cast(), page.len().min(most), libc::MSG_PEEK | libc::MSG_DONTWAIT) };
    let peeked = usize::try_from(peeked).map_err(|_| io::Error::last_os_error())?;
    Ok(nix::unistd::write(pipe, &page[..peeked])?)
}

/// Never reached: it is used only on a pipe that `resize` has shrunk.
#[cfg(not(target_os = "linux"))]
pub fn offer_stdin(_pipe: impl AsFd, _most: usize) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
