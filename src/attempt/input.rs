//! Gives every attempt the same stdin, without waiting for its end or taking what nobody reads.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};

use super::control::{AttemptControl, Stop};
use super::spool::Spool;
use super::worker::Worker;
use crate::platform::files::NULL_DEVICE;
use crate::platform::pipe::{self, Cancellation};
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::{IO_BUFFER_BYTES, InputPipe, Launch};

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
    Rewind(u64),
    /// A pipe or a socket.
    Spooled(Arc<Mutex<StdinSpool>>),
}

/// What has been taken from stdin so far.
#[derive(Default)]
pub struct StdinSpool {
    spool: Spool,
    ended: bool,
}

/// One reader's supply. Finish it when the reader is done.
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
                            // The pipe stays open until the reader is dead, or it would take cut input for the whole.
                            control.stop(Stop::Abandon);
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
    /// Reads what `source` gave from `offset` on, taking more from it if need be. 0 is the end; `None`, nothing yet.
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
