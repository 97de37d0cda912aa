//! The pipe that is a command's stdin, while dobara passes its own stdin on and keeps a copy.
//!
//! Bytes that the command does not read should stay on stdin for the next reader, as in a `while read` loop. So the
//! pipe holds one page, and bytes are shown in it without being consumed. The pipe is writable again only when the
//! command has read them, and only then are they taken from stdin.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Write};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::PollFlags;

use super::kernel;
use super::pipe::{self, Cancellation};
use crate::platform::IO_BUFFER_BYTES;
use crate::platform::stdio::Stream;

/// Past this many bytes, dobara reads ahead of the command, for speed.
const EXACT_BYTES: usize = 1024 * 1024;

/// Every method blocks, and fails with `BrokenPipe` once it is cancelled or the command has closed its stdin.
pub struct InputPipe {
    pipe: PipeWriter,
    cancellation: Cancellation,
    /// Only bytes that the command has read are taken from stdin.
    is_exact: bool,
    sent: usize,
}

impl InputPipe {
    pub fn new(cancellation: Cancellation) -> io::Result<(Self, PipeReader)> {
        let (reader, pipe) = io::pipe()?;
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let is_exact = !pipe::is_message_socket(Stream::Stdin) && kernel::resize_pipe(&pipe, 1);
        Ok((Self { pipe, cancellation, is_exact, sent: 0 }, reader))
    }

    pub fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            self.wait_for_room()?;
            match self.pipe.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                written => {
                    let count = written?;
                    (bytes, self.sent) = (&bytes[count..], self.sent.saturating_add(count));
                }
            }
        }
        Ok(())
    }

    /// Passes on the next bytes of stdin, and writes to `copy` whatever it takes from there. False at the end of stdin.
    pub fn pass_on_stdin(&mut self, copy: &mut impl Write) -> io::Result<bool> {
        self.wait_for_room()?;
        if !self.cancellation.wait_to_read(Stream::Stdin)? {
            return Err(ErrorKind::BrokenPipe.into());
        }
        if self.is_exact {
            match kernel::peek_stdin_into(&self.pipe) {
                Err(error) if error.kind() == ErrorKind::Unsupported => self.is_exact = false,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(true),
                Ok(0) => return Ok(false),
                shown => return self.take_what_was_read(shown?, copy).map(|()| true),
            }
        }
        let Some(bytes) = pipe::read_if_ready(Stream::Stdin, IO_BUFFER_BYTES)? else { return Ok(true) };
        copy.write_all(&bytes)?;
        self.write_all(&bytes).map(|()| !bytes.is_empty())
    }

    /// Keeps the pipe open until the command has closed it.
    pub fn wait_until_closed(&self) {
        let _ = self.cancellation.wait(&self.pipe, PollFlags::empty());
    }

    fn wait_for_room(&mut self) -> io::Result<()> {
        if !self.cancellation.wait(&self.pipe, PollFlags::POLLOUT)? {
            return Err(ErrorKind::BrokenPipe.into());
        }
        if self.is_exact && self.sent >= EXACT_BYTES {
            kernel::resize_pipe(&self.pipe, IO_BUFFER_BYTES);
            self.is_exact = false;
        }
        Ok(())
    }

    fn take_what_was_read(&mut self, shown: usize, copy: &mut impl Write) -> io::Result<()> {
        // A command that has enlarged the pipe leaves bytes in it while it is writable. Such bytes count as read.
        let is_reading = self.cancellation.wait(&self.pipe, PollFlags::POLLOUT)? && !pipe::is_abandoned(&self.pipe);
        let mut owed = if is_reading { shown } else { shown.saturating_sub(pipe::unread(&self.pipe)?) };
        self.sent += owed;
        // Fewer are there only if another process reads our stdin too.
        while owed > 0
            && let Some(bytes) = pipe::read_if_ready(Stream::Stdin, owed)?.filter(|bytes| !bytes.is_empty())
        {
            copy.write_all(&bytes)?;
            owed -= bytes.len();
        }
        if is_reading { Ok(()) } else { Err(ErrorKind::BrokenPipe.into()) }
    }
}
