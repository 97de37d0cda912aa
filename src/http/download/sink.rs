//! Where a download's bytes are written, and whether they can still be taken back.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use bytes::Bytes;

use super::part::PartFile;
use super::server_name::NewFile;
use crate::http::fault::write_error;
use crate::output::held::HeldOutput;
use crate::output::hold_back::HoldBack;
use crate::output::sink::Sink;
use crate::output::stdout::{self, StdoutRole};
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

/// Holds back the start of a body, so that a cut reply can simply be fetched again, and streams the rest.
pub struct Streaming {
    held: HoldBack,
    stdout: AsyncStdout,
    released: u64,
    can_roll_back: bool,
    /// Where the body starts in a stdout that is a file of its own.
    start_in_file: Option<u64>,
}

impl BodySink {
    /// A file can be cut back and a log is waited for, so for them only `hold_back` bytes are held.
    /// 0 holds none at all.
    pub fn stdout(hold_back: usize) -> Self {
        let can_roll_back = hold_back > 0 && stdout::is_data_file();
        let held = match stdout::role() {
            StdoutRole::Unread => return Self::Discard,
            StdoutRole::Data if hold_back > 0 && !can_roll_back => HoldBack::for_data(),
            _ => HoldBack::up_to(hold_back as u64),
        };
        let (stdout, released, start_in_file) = Default::default();
        Self::Stdout(Streaming { held, stdout, released, can_roll_back, start_in_file })
    }

    pub fn accept(&mut self, bytes: Bytes) -> Result<()> {
        match self {
            Self::Discard => {}
            Self::Stdout(stream) => match stream.held.keep(&bytes) {
                [] => {}
                rest => stream.release(bytes.slice_ref(rest)),
            },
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
            Self::Held(HeldOutput::Staged(staged)) => Some(staged.file()),
            Self::Part(part) => Some(part.file()),
            Self::New(file) => Some(file.file()),
            _ => None,
        }
    }

    /// How many bytes are lost if the sink is dropped now.
    pub fn held_length(&self) -> u64 {
        match self {
            Self::Stdout(stream) => stream.held.len() + stream.rollback_length().map_or(0, |_| stream.released),
            Self::Held(held) => held.length().unwrap_or(0),
            Self::New(file) => file.file().metadata().map_or(0, |metadata| metadata.len()),
            Self::Discard | Self::Part(_) => 0,
        }
    }

    /// Whether the body must be kept out of logs and pings.
    pub fn is_data(&self) -> bool {
        !(matches!(self, Self::Stdout(_) | Self::Held(HeldOutput::Spooled(_, None))) && stdout::is_log())
    }

    pub fn is_on_terminal(&self) -> bool {
        self.has_reached_stdout() && std::io::IsTerminal::is_terminal(&std::io::stdout())
    }

    pub async fn deliver(mut self, sink: &Sink) -> Result<()> {
        match self {
            Self::Discard => Ok(()),
            Self::Held(held) => held.deliver(sink).await,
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
        if self.released == 0 {
            self.start_in_file = stdout::length().filter(|_| self.can_roll_back);
            let held = self.held.release();
            self.released = held.len();
            held.push_to(&mut self.stdout);
        }
        self.released += bytes.len() as u64;
        self.stdout.push(bytes);
    }

    /// The length to cut stdout back to, if it is a file that has grown by our bytes and by no one else's.
    fn rollback_length(&self) -> Option<u64> {
        self.start_in_file.filter(|start| stdout::length() == start.checked_add(self.released))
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
