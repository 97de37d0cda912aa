//! The pipe that is a command's stdin, while dobara passes its own stdin on and keeps a copy.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Write};
use std::ptr::null;

use windows_sys::Win32::System::Pipes::{PIPE_NOWAIT, SetNamedPipeHandleState};

use super::pipe::{self, Cancellation};
use super::{check, raw};
use crate::platform::IO_BUFFER_BYTES;
use crate::platform::stdio::Stream;

/// A write that does not fit may be refused whole, so each is far smaller than the pipe.
const WRITE_BYTES: usize = IO_BUFFER_BYTES / 8;

/// Every method blocks, and fails with `BrokenPipe` once it is cancelled or the command has closed its stdin.
pub struct InputPipe {
    pipe: PipeWriter,
    cancellation: Cancellation,
}

impl InputPipe {
    pub fn new(cancellation: Cancellation) -> io::Result<(Self, PipeReader)> {
        let (reader, pipe) = pipe::for_output()?;
        // SAFETY: the handle is open, and the call reads one integer.
        check(unsafe { SetNamedPipeHandleState(raw(&pipe), &PIPE_NOWAIT, null(), null()) })?;
        Ok((Self { pipe, cancellation }, reader))
    }

    pub fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let write_some = || {
                let count = self.pipe.write(&bytes[..bytes.len().min(WRITE_BYTES)])?;
                bytes = &bytes[count..];
                Ok(count > 0)
            };
            if !self.cancellation.wait_until(write_some)? {
                return Err(ErrorKind::BrokenPipe.into());
            }
        }
        Ok(())
    }

    /// Passes on the next bytes of stdin, and writes to `copy` whatever it takes from there. False at the end of stdin.
    pub fn pass_on_stdin(&mut self, copy: &mut impl Write) -> io::Result<bool> {
        let stdin = Stream::Stdin.file()?;
        if !self.cancellation.wait_to_read(&stdin)? {
            return Err(ErrorKind::BrokenPipe.into());
        }
        let Some(bytes) = pipe::read_if_ready(&stdin, IO_BUFFER_BYTES)? else { return Ok(true) };
        copy.write_all(&bytes)?;
        self.write_all(&bytes).map(|()| !bytes.is_empty())
    }

    /// Keeps the pipe open until the command has closed it.
    pub fn wait_until_closed(&self) {
        let _ = self.cancellation.wait_until(|| Ok(pipe::is_abandoned(&self.pipe)));
    }
}
