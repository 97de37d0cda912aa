//! Gives every attempt the same stdin. Stdin is read only as fast as the command reads, and so may be endless.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};

use crate::output::spool::Spool;
use crate::output::worker::Worker;
use crate::platform::files::NULL_DEVICE;
use crate::platform::pipe::{self, Cancellation};
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::{IO_BUFFER_BYTES, InputPipe, Launch};
use crate::target::control::{AttemptControl, StopReason};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StdinMode {
    #[default]
    Replay,
    Inherit,
    Null,
}

/// Where the stdin of commands and scripts comes from.
pub enum Input {
    Inherit,
    Null,
    /// Stdin is a file. Each attempt starts at this offset, where dobara found it.
    Rewind(u64),
    /// Stdin is a pipe or a socket, so its bytes are kept for the next attempt.
    Spooled(Arc<Mutex<StdinSpool>>),
}

/// What has been taken from stdin so far.
#[derive(Default)]
pub struct StdinSpool {
    spool: Spool,
    ended: bool,
}

/// The thread, if any, that writes stdin to one process. Call `finish` when the process has ended.
pub struct StdinWriter(Option<Worker<io::Result<()>>>);

impl Input {
    pub fn new(mode: StdinMode) -> Self {
        match mode {
            StdinMode::Inherit => Self::Inherit,
            StdinMode::Null => Self::Null,
            StdinMode::Replay => match Stream::Stdin.kind() {
                StreamKind::Pipe => Self::Spooled(Arc::default()),
                StreamKind::Terminal | StreamKind::Device => Self::Inherit,
                StreamKind::File => seek_stdin(SeekFrom::Current(0)).map_or(Self::Inherit, Self::Rewind),
            },
        }
    }

    /// Gives a program stdin from its start. If it cannot be kept whole, the reader is stopped through `control`.
    pub fn attach(&self, launch: &mut Launch, control: &AttemptControl) -> Result<StdinWriter> {
        match self {
            Self::Inherit => Ok(StdinWriter(None)),
            Self::Null => {
                launch.redirect(Stream::Stdin, File::open(NULL_DEVICE).context("cannot open the null device")?);
                Ok(StdinWriter(None))
            }
            Self::Rewind(start) => {
                seek_stdin(SeekFrom::Start(*start)).context("cannot rewind stdin")?;
                Ok(StdinWriter(None))
            }
            Self::Spooled(spool) => {
                let (cancellation, cancel_on_drop) = Cancellation::new()?;
                let (mut pipe, reader) = InputPipe::new(cancellation)?;
                let (spool, control) = (Arc::clone(spool), control.clone());
                let worker = Worker::start(cancel_on_drop, move || {
                    match spool.lock().unwrap_or_else(PoisonError::into_inner).write_to(&mut pipe) {
                        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                            // If the pipe closed before the process died, it would treat partial input as complete.
                            control.stop(StopReason::Abandon);
                            pipe.wait_until_closed();
                            Err(error)
                        }
                        _ => Ok(()),
                    }
                })?;
                launch.redirect(Stream::Stdin, reader);
                Ok(StdinWriter(Some(worker)))
            }
        }
    }
}

impl StdinWriter {
    pub async fn finish(self) -> Result<()> {
        let Some(worker) = self.0 else { return Ok(()) };
        worker.finish().await?.context("cannot replay stdin (--stdin inherit turns replay off)")
    }
}

impl StdinSpool {
    /// Reads at `offset`, taking more from `source` if needed. Returns 0 at the end, and `None` if it would block.
    pub fn read_at(&mut self, source: &File, offset: u64, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        if offset >= self.spool.len() && !self.ended {
            let Some(bytes) = pipe::read_if_ready(source, buffer.len())? else { return Ok(None) };
            self.ended = bytes.is_empty();
            self.spool.write_all(&bytes)?;
        }
        self.spool.read_at(offset, buffer).map(Some)
    }

    /// Writes the spool, then more of stdin, until stdin ends.
    fn write_to(&mut self, pipe: &mut InputPipe) -> io::Result<()> {
        let (mut buffer, mut sent) = (vec![0; IO_BUFFER_BYTES], 0);
        while let count @ 1.. = self.spool.read_at(sent, &mut buffer)? {
            pipe.write_all(&buffer[..count])?;
            sent += count as u64;
        }
        while !self.ended {
            self.ended = !pipe.pass_on_stdin(&mut self.spool)?;
        }
        Ok(())
    }
}

fn seek_stdin(position: SeekFrom) -> io::Result<u64> {
    Stream::Stdin.duplicate()?.seek(position)
}
