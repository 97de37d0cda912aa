//! A helper process that reads a pipe for as long as a daemon holds it. With no reader, its next write would kill it.

use std::io::{self, PipeReader};

use super::stdio::Stream;

pub const NAME: &str = "dobara-drain";

/// The daemon's later output goes on to `forward_to`, or is discarded.
pub fn start(pipe: PipeReader, forward_to: Option<Stream>) -> io::Result<()> {
    let mut command = super::system::helper::command(NAME)?;
    if let Some(stream) = forward_to {
        command.stdout(stream.duplicate()?);
    }
    command.current_dir("/").stdin(pipe).spawn().map(drop)
}

pub fn run() -> io::Result<()> {
    let mut daemon = io::stdin().lock();
    match io::copy(&mut daemon, &mut Stream::Stdout) {
        // When a pipe's reader has gone, the writer must find that out, as it would have without dobara.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => io::copy(&mut daemon, &mut io::sink()).map(drop),
        _ => Ok(()),
    }
}
