//! Passes what is written to a pipe on to a sink as it comes, without waiting for a daemon that keeps the pipe open.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::poll::{PollFd, PollFlags, poll};

use super::control::{Control, Stop};
use crate::os::pipe::{self, ROOMY};
use crate::os::worker::{Leash, Worker};

/// The name under which dobara runs itself to read and discard a daemon's output.
pub const DRAINER: &str = "dobara-drain";

/// How long a writer that outlives the command, such as `> >(tee log)`, gets to finish.
const STRAGGLER_MILLIS: u8 = 50;

pub struct Pump<S>(Worker<(S, io::Result<()>)>);

impl<S: Write + Send + 'static> Pump<S> {
    /// If the sink fails, the pipe is closed. Unless the sink's own reader went away, the attempt is also stopped.
    pub fn start(mut sink: S, control: Control) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        pipe::resize(&reader, ROOMY);
        let worker = Worker::start(move |leash| {
            let result = pass_on(reader, &mut sink, &leash, &control);
            if result.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::BrokenPipe) {
                control.stop(Stop::Abandon);
            }
            (sink, result)
        })?;
        Ok((Self(worker), writer))
    }

    /// Passes on what has been written so far, and gives the sink back with the first error.
    pub async fn finish(self) -> io::Result<(S, io::Result<()>)> {
        self.0.finish().await
    }
}

fn pass_on(mut reader: PipeReader, sink: &mut impl Write, leash: &Leash, control: &Control) -> io::Result<()> {
    let mut buffer = vec![0; ROOMY];
    while leash.wait(&reader, PollFlags::POLLIN)? {
        let count = reader.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        let _delivering = control.delivering();
        sink.write_all(&buffer[..count])?;
    }

    let mut pass_unread = |reader: &PipeReader| io::copy(&mut reader.take(pipe::unread(reader)? as u64), sink);
    pass_unread(&reader)?;
    let hung_up = poll(&mut [PollFd::new(reader.as_fd(), PollFlags::POLLHUP)], STRAGGLER_MILLIS) == Ok(1);
    pass_unread(&reader)?;
    if !hung_up {
        hand_to_drainer(reader);
    }
    Ok(())
}

/// Without a reader, the daemon's next write would kill it. The drainer ends when the daemon closes the pipe.
fn hand_to_drainer(reader: PipeReader) {
    let _ = std::env::current_exe().and_then(|dobara| {
        let mut drainer = Command::new(dobara);
        drainer
            .arg0(DRAINER)
            .current_dir("/")
            .process_group(0)
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    });
}
