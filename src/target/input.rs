//! Gives every attempt the same stdin, without waiting for its end or taking what nobody reads.

use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::SFlag;
use nix::unistd::{Whence, lseek};

use super::control::{Control, Stop};
use super::spool::Spool;
use crate::os::pipe::{self, ROOMY};
use crate::os::spawn::Launch;
use crate::os::stdio::Stream;
use crate::os::worker::{CancelPipe, Worker};

/// Up to here, only bytes that the command has really read are taken from stdin. After it, dobara reads ahead, for speed.
const EXACT_BYTES: u64 = 1024 * 1024;
/// More than a system lets one message on a socket hold.
const LARGEST_MESSAGE: usize = 16 * 1024 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StdinMode {
    #[default]
    Replay,
    Inherit,
    Null,
}

pub enum Input {
    Inherit,
    Null,
    /// A file, and where in it dobara found stdin.
    Rewind(i64),
    /// A pipe or a socket.
    Spooled(Arc<Mutex<Replay>>),
}

/// What has been taken from stdin so far.
pub struct Replay {
    spool: Spool,
    ended: bool,
}

/// One reader's supply. Finish it when the reader is done.
pub struct Feed(Option<Worker<io::Result<()>>>);

impl Input {
    pub fn new(mode: StdinMode) -> Self {
        match mode {
            StdinMode::Inherit => Self::Inherit,
            StdinMode::Null => Self::Null,
            StdinMode::Replay => match Stream::Stdin.file_type() {
                SFlag::S_IFIFO | SFlag::S_IFSOCK => Self::Spooled(Arc::default()),
                SFlag::S_IFREG | SFlag::S_IFBLK => {
                    lseek(Stream::Stdin, 0, Whence::SeekCur).map_or(Self::Inherit, Self::Rewind)
                }
                _ => Self::Inherit,
            },
        }
    }

    /// Gives a program stdin from its start. If it cannot be kept whole, the reader is stopped through `control`.
    pub fn feed(&self, launch: &mut Launch, control: &Control) -> Result<Feed> {
        match self {
            Self::Inherit => Ok(Feed(None)),
            Self::Null => {
                launch.redirect(Stream::Stdin, std::fs::File::open("/dev/null").context("cannot open /dev/null")?);
                Ok(Feed(None))
            }
            Self::Rewind(start) => {
                lseek(Stream::Stdin, *start, Whence::SeekSet).context("cannot rewind stdin")?;
                Ok(Feed(None))
            }
            Self::Spooled(replay) => {
                let (reader, writer) = io::pipe()?;
                pipe::set_nonblocking(&writer)?;
                let (replay, control) = (Arc::clone(replay), control.clone());
                let worker = Worker::start(move |cancel| {
                    let result = replay.lock().unwrap_or_else(PoisonError::into_inner).pour(&writer, &cancel);
                    if result.is_err() {
                        // The pipe stays open until the reader is dead, or it would take cut input for the whole.
                        control.stop(Stop::Abandon);
                        let _ = cancel.wait(&writer, PollFlags::empty());
                    }
                    result
                })?;
                launch.redirect(Stream::Stdin, reader);
                Ok(Feed(Some(worker)))
            }
        }
    }
}

impl Feed {
    pub async fn finish(self) -> Result<()> {
        let Some(worker) = self.0 else { return Ok(()) };
        worker.finish().await?.context("cannot replay stdin (--stdin inherit turns replay off)")
    }
}

impl Default for Replay {
    fn default() -> Self {
        Self { spool: Spool::new(), ended: false }
    }
}

impl Replay {
    /// Reads what `source` gave from `offset` on, taking more from it if need be. 0 is the end; `None`, nothing yet.
    pub fn read_at(&mut self, source: impl AsFd, offset: u64, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        if offset < self.spool.len() || self.ended {
            return self.spool.read_at(offset, buffer).map(Some);
        }
        if poll(&mut [PollFd::new(source.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) != Ok(1) {
            return Ok(None);
        }
        let count = self.take(source, buffer)?;
        Ok((count > 0 || self.ended).then_some(count))
    }

    /// Writes the spool, then more of stdin, until stdin ends or the reader does.
    fn pour(&mut self, mut pipe: &PipeWriter, cancel: &CancelPipe) -> io::Result<()> {
        let mut buffer = vec![0; ROOMY];
        // A pipe of one page is writable only when it is empty, which tells us that the command has read it.
        let mut exact = !pipe::is_message_socket(Stream::Stdin) && pipe::resize(pipe, 1);
        let mut sent: u64 = 0;
        while (sent < self.spool.len() || !self.ended) && cancel.wait(pipe, PollFlags::POLLOUT)? {
            if exact && sent >= EXACT_BYTES {
                pipe::resize(pipe, ROOMY);
                exact = false;
            }
            let step = if sent < self.spool.len() {
                let room = if exact { 4096 } else { ROOMY };
                self.spool.read_at(sent, &mut buffer[..room]).and_then(|count| pipe.write(&buffer[..count]))
            } else if !cancel.wait(Stream::Stdin, PollFlags::POLLIN)? {
                break;
            } else if exact {
                let offered = self.offer(pipe, cancel, &mut buffer);
                // Some sandboxes lack `tee(2)`. Reading ahead needs no special call.
                exact = !offered.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::Unsupported);
                if exact { offered } else { Ok(0) }
            } else {
                self.take(Stream::Stdin, &mut buffer).and_then(|count| pipe.write(&buffer[..count]))
            };
            match step {
                Ok(count) => sent += count as u64,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Shows the command the next bytes, and takes from stdin as many as it reads.
    fn offer(&mut self, pipe: &PipeWriter, cancel: &CancelPipe, buffer: &mut [u8]) -> io::Result<usize> {
        let offered = pipe::offer_stdin(pipe, buffer.len())?;
        self.ended = offered == 0;
        // A command that has enlarged the pipe leaves bytes in it while it is writable. They count as read.
        let is_reading = cancel.wait(pipe, PollFlags::POLLOUT)? && !pipe::is_abandoned(pipe);
        let read = if is_reading { offered } else { offered.saturating_sub(pipe::unread(pipe)?) };
        // Fewer are there only if another process reads our stdin too.
        let taken = read.min(pipe::unread(Stream::Stdin)?);
        let mut owed = taken;
        while owed > 0 && !self.ended {
            owed -= self.take(Stream::Stdin, &mut buffer[..owed])?;
        }
        if is_reading { Ok(taken) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    }

    /// Moves bytes from their source to the spool, leaving a copy of the first of them in the buffer.
    fn take(&mut self, source: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.len() < LARGEST_MESSAGE && pipe::is_message_socket(&source) {
            let mut message = vec![0; LARGEST_MESSAGE];
            let count = self.take(source, &mut message)?.min(buffer.len());
            buffer[..count].copy_from_slice(&message[..count]);
            return Ok(count);
        }
        let count = match nix::unistd::read(source, buffer) {
            Err(Errno::EINTR) => return Ok(0),
            result => result?,
        };
        self.ended = count == 0;
        self.spool.write_all(&buffer[..count])?;
        Ok(count)
    }
}
