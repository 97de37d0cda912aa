//! Where a download's bytes are written, and whether they can still be taken back.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use bytes::Bytes;

use super::fault::write_error;
use super::part::PartFile;
use super::server_name::NewFile;
use crate::output::destination::{HeldOutput, stdout_is_own_file};
use crate::platform::AsyncStdout;
use crate::platform::stdio::Stream;

/// Dropping a sink that was not delivered removes its bytes, where that is possible.
#[derive(Default)]
pub enum BodySink {
    #[default]
    Discard,
    Stdout(Streaming),
    Held(HeldOutput),
    Part(PartFile),
    New(NewFile),
}

/// Holds back the start of a body, so that most cut replies can simply be fetched again, and streams the rest.
#[derive(Default)]
pub struct Streaming {
    held: Vec<u8>,
    hold_back: usize,
    stdout: AsyncStdout,
    released: u64,
    /// Where the body starts in a stdout that is a file of its own.
    start_in_file: Option<u64>,
}

impl BodySink {
    pub fn stdout(hold_back: usize) -> Self {
        let mut stream = Streaming::default();
        stream.hold_back = hold_back;
        Self::Stdout(stream)
    }

    pub fn accept(&mut self, bytes: Bytes) -> Result<()> {
        match self {
            Self::Discard => {}
            Self::Stdout(stream) if stream.released == 0 && stream.held.len() + bytes.len() <= stream.hold_back => {
                // Growing step by step would leave copies behind, and room that is never written costs no memory.
                stream.held.reserve_exact(stream.hold_back - stream.held.len());
                stream.held.extend_from_slice(&bytes);
            }
            Self::Stdout(stream) => stream.release(bytes),
            // A full spool is dobara's own failure, as it is for a command.
            Self::Held(held @ HeldOutput::Spooled(..)) => held.write_all(&bytes)?,
            Self::Held(held) => held.write_all(&bytes).map_err(|error| write_error(error.into()))?,
            Self::New(file) => file.append(&bytes).map_err(write_error)?,
            Self::Part(part) => part.append(&bytes).map_err(write_error)?,
        }
        Ok(())
    }

    /// Waits for stdout's reader. The future may be dropped, and nothing is lost or repeated.
    pub async fn flush(&mut self) -> Result<()> {
        let Self::Stdout(stream) = self else { return Ok(()) };
        stream.stdout.flush().await.context("cannot write to stdout").map_err(write_error)
    }

    /// Whether a reader may have seen bytes that cannot be taken back.
    pub fn has_reached_stdout(&self) -> bool {
        matches!(self, Self::Stdout(stream) if stream.released > 0 && stream.rollback_length().is_none())
    }

    /// The file that will become the output file.
    pub fn file(&self) -> Option<&File> {
        match self {
            Self::Held(HeldOutput::TempFile(file, _)) => Some(file.as_file()),
            Self::Part(part) => Some(part.file()),
            Self::New(file) => Some(file.file()),
            _ => None,
        }
    }

    pub fn is_on_terminal(&self) -> bool {
        self.has_reached_stdout() && std::io::IsTerminal::is_terminal(&std::io::stdout())
    }

    pub async fn deliver(mut self) -> Result<()> {
        match self {
            Self::Discard => Ok(()),
            Self::Held(held) => held.deliver().await,
            Self::Part(part) => part.deliver().await,
            Self::New(file) => file.deliver().await,
            Self::Stdout(ref mut stream) => {
                stream.release(Bytes::new());
                stream.stdout.flush().await.context("cannot write to stdout")?;
                stream.start_in_file = None;
                Ok(())
            }
        }
    }
}

impl Streaming {
    fn release(&mut self, bytes: Bytes) {
        if self.released == 0 && self.hold_back > 0 && stdout_is_own_file() {
            self.start_in_file = stdout_length();
        }
        self.released += (self.held.len() + bytes.len()) as u64;
        self.stdout.push(std::mem::take(&mut self.held).into());
        self.stdout.push(bytes);
    }

    /// The length to cut stdout back to, if it is a file that has grown by our bytes and by no one else's.
    fn rollback_length(&self) -> Option<u64> {
        self.start_in_file.filter(|start| stdout_length() == start.checked_add(self.released))
    }
}

impl Drop for Streaming {
    fn drop(&mut self) {
        if let Some(start) = self.rollback_length() {
            let _ = Stream::Stdout
                .duplicate()
                .and_then(|mut file| file.set_len(start).and_then(|()| file.seek(SeekFrom::Start(start))));
        }
    }
}

fn stdout_length() -> Option<u64> {
    Some(Stream::Stdout.duplicate().ok()?.metadata().ok()?.len())
}
