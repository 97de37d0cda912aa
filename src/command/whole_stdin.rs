//! Reads all of stdin ahead of the command, for a cache key.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::input::{Input, StdinSpool};
use crate::platform::pipe;
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::threads::blocking;

/// A pipe may never end, so stdin is part of a key only if it is this short and never silent for longer than this.
const MAX_STDIN_BYTES: u64 = 8 << 20;
const MAX_STDIN_SILENCE: Duration = Duration::from_secs(1);
const REMEDY: &str = "if the command needs no input, add --stdin null";

/// The bytes of a stdin that is a pipe or a file. The command still gets all of them, even after an error.
pub async fn read(input: &Input) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match input {
        Input::Inherit if matches!(Stream::Stdin.kind(), StreamKind::Pipe | StreamKind::File) => {
            bail!("--stdin inherit does not let dobara see the input; {REMEDY}")
        }
        Input::Inherit | Input::Null => {}
        &Input::Rewind(start) => bytes = blocking(move || read_file(start)).await.context("cannot read stdin")?,
        Input::Spooled(spool) => bytes = read_pipe(spool).await?,
    }
    ensure!(bytes.len() as u64 <= MAX_STDIN_BYTES, "stdin is over {} MiB; {REMEDY}", MAX_STDIN_BYTES >> 20);
    Ok(bytes)
}

/// The bytes stay in the pipe where the system allows that, because they may be the list of a `while read` loop.
async fn read_pipe(spool: &Mutex<StdinSpool>) -> Result<Vec<u8>> {
    let not_ended = || format!("stdin is a pipe that has not ended; {REMEDY}");
    match blocking(|| pipe::peek_whole_stdin(MAX_STDIN_SILENCE)).await {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
        peeked => return peeked.context("cannot read stdin")?.with_context(not_ended),
    }
    let (stdin, mut bytes, mut buffer) = (Stream::Stdin.duplicate()?, Vec::new(), vec![0; 64 * 1024]);
    while bytes.len() as u64 <= MAX_STDIN_BYTES {
        let read =
            spool.lock().unwrap_or_else(PoisonError::into_inner).read_at(&stdin, bytes.len() as u64, &mut buffer);
        match read.context("cannot read stdin")? {
            Some(0) => break,
            Some(count) => bytes.extend(&buffer[..count]),
            None => {
                tokio::time::timeout(MAX_STDIN_SILENCE, pipe::readable(&stdin)).await.ok().with_context(not_ended)??
            }
        }
    }
    Ok(bytes)
}

fn read_file(start: u64) -> io::Result<Vec<u8>> {
    let (mut stdin, mut bytes) = (Stream::Stdin.duplicate()?, Vec::new());
    (&stdin).take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes)?;
    stdin.seek(SeekFrom::Start(start))?;
    Ok(bytes)
}
