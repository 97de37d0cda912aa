//! Passes what is written to a pipe on to a sink as it comes, without waiting for a daemon that keeps the pipe open.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};

use super::control::{Control, Stop};
use crate::os::pipe::{self, ROOMY};
use crate::os::stdio::Stream;
use crate::os::worker::{Leash, Worker};

/// The name under which dobara runs itself to go on reading a daemon's output.
pub const DRAINER: &str = "dobara-drain";

/// A writer that outlives the command, such as `> >(sort)`, is taken for a daemon after this much silence,
const STRAGGLER_SILENCE_MILLIS: u8 = 100;
/// or if it is still writing after this long.
const STRAGGLER_TIME: Duration = Duration::from_secs(1);
/// Until this much of its output has been passed on, time lost to a slow reader is not held against it.
const STRAGGLER_BYTES: usize = 4 * 1024 * 1024;

pub struct Pump<S>(Worker<(S, io::Result<Lingering>)>);

/// The pipe, if a daemon still holds it. Without a reader the daemon's next write would kill it, so dropping this hands
/// the pipe to a detached process, which ends when the daemon closes it.
#[derive(Default)]
pub struct Lingering {
    pipe: Option<PipeReader>,
    /// Where the daemon's output goes on to. With none, it is discarded.
    pub forward_to: Option<Stream>,
}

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
    pub async fn finish(self) -> io::Result<(S, io::Result<Lingering>)> {
        self.0.finish().await
    }
}

fn pass_on(mut reader: PipeReader, sink: &mut impl Write, leash: &Leash, control: &Control) -> io::Result<Lingering> {
    let mut buffer = vec![0; ROOMY];
    let mut pass_some = |reader: &mut PipeReader| -> io::Result<usize> {
        let count = reader.read(&mut buffer)?;
        let _delivering = control.delivering();
        sink.write_all(&buffer[..count]).map(|()| count)
    };
    while leash.wait(&reader, PollFlags::POLLIN)? {
        if pass_some(&mut reader)? == 0 {
            return Ok(Lingering::default());
        }
    }

    // What is in the pipe now is the command's own, however long a slow reader takes over it.
    let mut owed = pipe::unread(&reader)?;
    while owed > 0 {
        owed = owed.saturating_sub(pass_some(&mut reader)?.max(1));
    }
    let (mut began, mut passed) = (Instant::now(), 0usize);
    loop {
        let is_silent = match poll(&mut [PollFd::new(reader.as_fd(), PollFlags::POLLIN)], STRAGGLER_SILENCE_MILLIS) {
            Err(Errno::EINTR) => continue,
            ready => ready? == 0,
        };
        if is_silent || began.elapsed() > STRAGGLER_TIME {
            return Ok(Lingering { pipe: Some(reader), forward_to: None });
        }
        let passing = Instant::now();
        match pass_some(&mut reader)? {
            0 => return Ok(Lingering::default()),
            count => passed = passed.saturating_add(count),
        }
        if passed < STRAGGLER_BYTES {
            began += passing.elapsed();
        }
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        let Some(pipe) = self.pipe.take() else { return };
        let onward = self.forward_to.filter(|stream| stream.is_file_or_terminal());
        let onward =
            onward.and_then(|stream| stream.as_fd().try_clone_to_owned().ok()).map_or_else(Stdio::null, Stdio::from);
        let _ = std::env::current_exe().and_then(|dobara| {
            Command::new(dobara).arg0(DRAINER).current_dir("/").stdin(pipe).stdout(onward).stderr(Stdio::null()).spawn()
        });
    }
}

/// The whole life of the drainer.
pub fn drain() -> io::Result<()> {
    // Out of the session, neither a hang-up nor a signal to our parent's group reaches it.
    let _ = nix::unistd::setsid();
    let mut daemon = io::stdin().lock();
    io::copy(&mut daemon, &mut Stream::Stdout).or_else(|_| io::copy(&mut daemon, &mut io::sink())).map(drop)
}
