//! A helper process that reads a pipe for as long as a daemon holds it. With no reader, its next write would kill it.

use std::io::{self, PipeReader};

use super::stdio::{Stream, StreamKind};

pub const NAME: &str = "dobara-drain";

/// The daemon's later output goes on to `forward_to` if that is a file or a terminal, and is otherwise discarded.
pub fn start(pipe: PipeReader, forward_to: Option<Stream>) -> io::Result<()> {
    let mut command = super::system::helper::command(NAME)?;
    // Holding a pipe of ours would keep its reader waiting for as long as the daemon lives.
    if let Some(stream) = forward_to.filter(|stream| matches!(stream.kind(), StreamKind::File | StreamKind::Terminal)) {
        command.stdout(stream.duplicate()?);
    }
    command.current_dir("/").stdin(pipe).spawn().map(drop)
}

pub fn run() -> io::Result<()> {
    let mut daemon = io::stdin().lock();
    io::copy(&mut daemon, &mut Stream::Stdout).or_else(|_| io::copy(&mut daemon, &mut io::sink())).map(drop)
}
