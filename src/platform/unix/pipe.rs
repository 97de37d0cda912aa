//! Reading pipes and sockets without getting stuck in them.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::select::{FD_SETSIZE, FdSet, select};
use nix::sys::socket::{SockType, getsockopt, sockopt};
use nix::sys::time::{TimeVal, TimeValLike};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub use super::kernel::peek_whole_stdin;
use crate::platform::IO_BUFFER_BYTES;

/// More than a system lets one message on a socket hold.
const LARGEST_MESSAGE: usize = 16 * 1024 * 1024;

/// The most that Linux gives an ordinary user's pipe.
const LARGEST_PIPE: usize = 1024 * 1024;

/// On macOS, neither `poll` nor kqueue reports that the last writer of a named FIFO has gone. Only `select` does.
const POLL_SEES_FIFO_END: bool = cfg!(all(target_os = "linux", not(feature = "portable-unix")));

/// How often to look for the end of a named FIFO, where the runtime is not told of it.
const FIFO_RECHECK_INTERVAL: Duration = Duration::from_millis(50);

/// Dropping this ends every wait of the `Cancellation` that came with it.
pub struct CancelOnDrop(#[expect(dead_code, reason = "it is kept to be closed")] PipeWriter);

/// Lets a thread wait for a pipe until it is told to stop.
pub struct Cancellation(PipeReader);

impl Cancellation {
    pub fn new() -> io::Result<(Self, CancelOnDrop)> {
        io::pipe().map(|(reader, writer)| (Self(reader), CancelOnDrop(writer)))
    }

    /// Waits until a read would not block. False if the wait was cancelled.
    pub fn wait_to_read(&self, source: impl AsFd) -> io::Result<bool> {
        wait_for_input([self.0.as_fd(), source.as_fd()], PollTimeout::NONE).map(|[is_cancelled, _]| !is_cancelled)
    }

    pub(super) fn wait(&self, descriptor: impl AsFd, ready: PollFlags) -> io::Result<bool> {
        let mut polled = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN), PollFd::new(descriptor.as_fd(), ready)];
        poll_on(&mut polled, PollTimeout::NONE).map(|()| polled[0].any() == Some(false))
    }
}

/// A pipe for a command's output.
pub fn for_output() -> io::Result<(PipeReader, PipeWriter)> {
    io::pipe().inspect(|(reader, _)| _ = super::kernel::resize_pipe(reader, IO_BUFFER_BYTES))
}

/// Whether a read would not block, after waiting so long at most.
pub fn is_readable_within(source: impl AsFd, time: Duration) -> io::Result<bool> {
    wait_for_input([source.as_fd()], time.try_into().unwrap_or(PollTimeout::MAX)).map(|[is_readable]| is_readable)
}

/// Resolves when a read would not block.
pub async fn readable(source: &File) -> io::Result<()> {
    // Each waiter gets its own descriptor, since two copies of a hedged request may wait at once.
    let watched = watch(source.try_clone()?, Interest::READABLE)?;
    loop {
        tokio::select! {
            ready = watched.readable() => return ready.map(drop),
            () = tokio::time::sleep(FIFO_RECHECK_INTERVAL), if !POLL_SEES_FIFO_END => {}
        }
        if is_readable_within(source, Duration::ZERO)? {
            return Ok(());
        }
    }
}

/// One read of at most `limit` bytes, or of one whole message however long. `None` if there is nothing yet; empty at
/// the end.
pub fn read_if_ready(source: impl AsFd, limit: usize) -> io::Result<Option<Vec<u8>>> {
    if !is_readable_within(&source, Duration::ZERO)? {
        return Ok(None);
    }
    let mut bytes = vec![0; if is_message_socket(&source) { LARGEST_MESSAGE } else { limit }];
    match nix::unistd::read(source, &mut bytes) {
        Err(Errno::EINTR | Errno::EAGAIN) => return Ok(None),
        count => bytes.truncate(count?),
    }
    Ok(Some(bytes))
}

/// How many bytes are in the pipe. Linux answers for either end, other systems for the reading end.
pub fn unread(pipe: impl AsFd) -> io::Result<usize> {
    let mut count: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int, and the descriptor is borrowed for the call.
    Errno::result(unsafe { libc::ioctl(pipe.as_fd().as_raw_fd(), libc::FIONREAD, &mut count) })?;
    Ok(usize::try_from(count).unwrap_or(0))
}

/// Whether this is a socket that keeps messages apart, and drops the part of a message that a read has no room for.
pub fn is_message_socket(source: impl AsFd) -> bool {
    getsockopt(&source, sockopt::SockType).is_ok_and(|kind| kind != SockType::Stream)
}

/// Whether the reader of a pipe or socket has gone.
pub(super) fn is_abandoned(pipe: impl AsFd) -> bool {
    let mut polled = [PollFd::new(pipe.as_fd(), PollFlags::POLLOUT)];
    poll(&mut polled, PollTimeout::ZERO).is_ok()
        && polled[0].revents().is_some_and(|events| events.intersects(PollFlags::POLLERR | PollFlags::POLLHUP))
}

/// A non-blocking description of stdout's pipe, which no other process shares.
pub struct NonBlockingStdout {
    pipe: AsyncFd<File>,
    is_enlarged: bool,
}

impl NonBlockingStdout {
    pub fn open() -> Option<Self> {
        let pipe = super::kernel::reopen_stdout().and_then(|pipe| watch(pipe, Interest::WRITABLE)).ok()?;
        Some(Self { pipe, is_enlarged: false })
    }

    /// Writes what fits. If nothing does, it waits for room and returns 0.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait_if_full(self.pipe.get_ref().write(bytes)).await
    }

    /// As `write`, for a part of a file. The pipe shares the file's pages.
    pub async fn splice(&mut self, file: &File, offset: u64, length: usize) -> io::Result<usize> {
        match super::kernel::splice_file(file, offset, length, self.pipe.get_ref()) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            moved => self.wait_if_full(moved).await,
        }
    }

    async fn wait_if_full(&mut self, written: io::Result<usize>) -> io::Result<usize> {
        match written {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                if !std::mem::replace(&mut self.is_enlarged, true) {
                    super::kernel::resize_pipe(self.pipe.get_ref(), LARGEST_PIPE);
                }
                self.pipe.ready(Interest::WRITABLE | Interest::ERROR).await?.clear_ready();
                Ok(0)
            }
            written => written,
        }
    }
}

/// Lets the runtime wait until a pipe is ready.
fn watch(pipe: File, interest: Interest) -> io::Result<AsyncFd<File>> {
    // SAFETY: a `File` owns its descriptor, which stays open and the same until the `AsyncFd` drops it.
    Ok(unsafe { AsyncFd::register_with_interest(pipe, interest) }?)
}

/// Waits until a read of any source would not block, and says for each whether that is so.
fn wait_for_input<const N: usize>(sources: [BorrowedFd; N], timeout: PollTimeout) -> io::Result<[bool; N]> {
    // `select` cannot take a high descriptor. Only a batch has high ones, for its own pipes, which `poll` serves well.
    if POLL_SEES_FIFO_END || sources.iter().any(|source| source.as_raw_fd() as usize >= FD_SETSIZE) {
        let mut polled = sources.map(|source| PollFd::new(source, PollFlags::POLLIN));
        return poll_on(&mut polled, timeout).map(|()| polled.map(|source| source.any() != Some(false)));
    }
    loop {
        let mut ready = FdSet::new();
        sources.iter().for_each(|&source| ready.insert(source));
        let mut limit = timeout.is_some().then(|| TimeVal::milliseconds(timeout.into()));
        match select(None, &mut ready, None, None, limit.as_mut()) {
            Err(Errno::EINTR) => {}
            count => return Ok(count.map(|_| sources.map(|source| ready.contains(source)))?),
        }
    }
}

/// Waits until any descriptor is ready. A signal does not end the wait.
fn poll_on(descriptors: &mut [PollFd], timeout: PollTimeout) -> io::Result<()> {
    loop {
        match poll(descriptors, timeout) {
            Err(Errno::EINTR) => {}
            count => return Ok(count.map(drop)?),
        }
    }
}
