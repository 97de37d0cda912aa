//! Copies a pipe or a pseudo-terminal to a writer on a thread. A daemon that keeps the pipe open is not waited for.

use std::cell::RefCell;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::stdout;
use super::worker::Worker;
use crate::platform::IO_BUFFER_BYTES;
use crate::platform::pipe::{self, Cancellation};
use crate::platform::pty::{self, Pty};
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::threads::blocking;

/// A writer that outlives the command, such as `> >(sort)`, is treated as a daemon after this much silence.
const LATE_WRITER_SILENCE: Duration = Duration::from_millis(100);
/// Such a writer is also treated as a daemon if it is still writing after this long.
const LATE_WRITER_TIME: Duration = Duration::from_secs(1);
/// For this much of its output, time spent waiting for a slow reader does not count towards that limit.
const LATE_WRITER_BYTES: usize = 4 * 1024 * 1024;
/// More than any system lets a pseudo-terminal hold.
const PTY_CAPACITY: usize = 256 * 1024;

thread_local! {
    /// A thread copies for one command after another, and clearing a buffer for each would slow a batch of short ones.
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; IO_BUFFER_BYTES]);
}

/// What writes to the pipe, as far as the copier must tell it of the sink.
pub trait Source: Send + 'static {
    /// The sink has failed, and closing the pipe does not say so.
    fn abandon(&self);

    /// Runs a write to the sink. The source is not idle meanwhile, however long the write takes.
    fn while_writing(&self, write: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()>;
}

/// For output that is no attempt's.
impl Source for () {
    fn abandon(&self) {}

    fn while_writing(&self, write: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        write()
    }
}

pub struct PipeCopier<S>(Worker<(CopyState<S>, io::Result<()>)>);

struct CopyState<S> {
    /// `None` once the pipe has ended or the sink has failed.
    pipe: Option<PipeReader>,
    /// Set if `pipe` is the reading end of a pseudo-terminal.
    pty: Option<Arc<Pty>>,
    sink: S,
    source: Box<dyn Source>,
}

/// The pipe, if a daemon still holds it. Without a reader the daemon's next write would kill it, so dropping this hands
/// the pipe to a detached process, which ends when the daemon closes it.
#[derive(Default)]
pub struct DaemonPipe {
    pipe: Option<PipeReader>,
    /// Where the daemon's output goes on to. With none, it is discarded.
    pub forward_to: Option<Stream>,
}

impl<S: Write + Send + 'static> PipeCopier<S> {
    /// If the sink fails, the pipe is closed. Unless the sink's own reader went away, the attempt is also stopped.
    pub fn start(sink: S, source: impl Source) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = pipe::for_output()?;
        Ok((Self::start_on(reader, None, sink, source)?, writer))
    }

    /// As `start`, for an open pipe or pseudo-terminal. The latter cannot raise PIPE in a writer, so any failure of the
    /// sink stops the attempt.
    pub fn start_on(reader: PipeReader, pty: Option<Arc<Pty>>, sink: S, source: impl Source) -> io::Result<Self> {
        Self::run(CopyState { pipe: Some(reader), pty, sink, source: Box::new(source) })
    }

    fn run(mut state: CopyState<S>) -> io::Result<Self> {
        let (cancel, cancel_on_drop) = Cancellation::new()?;
        let work = move || {
            let result = state.pass_on_until(&cancel);
            if let Err(error) = &result {
                state.pipe = None;
                if error.kind() != io::ErrorKind::BrokenPipe || state.pty.is_some() {
                    state.source.abandon();
                }
            }
            (state, result)
        };
        Worker::start(cancel_on_drop, work).map(Self)
    }

    /// Waits until the sink has what has been written so far, and goes on.
    pub async fn catch_up(self) -> io::Result<Self> {
        let (state, result) = self.0.finish().await?;
        result.and_then(|()| Self::run(state))
    }

    /// Passes on what has been written so far, and gives the sink back with the first error.
    pub async fn finish(self) -> io::Result<(S, io::Result<DaemonPipe>)> {
        let (mut state, result) = self.0.finish().await?;
        if state.pipe.is_none() {
            return Ok((state.sink, result.map(|()| DaemonPipe::default())));
        }
        blocking(move || {
            let result = state.pass_on_late_writes();
            Ok((state.sink, result.map(|()| DaemonPipe { pipe: state.pipe, forward_to: None })))
        })
        .await
    }
}

impl<S: Write> CopyState<S> {
    fn pass_on_until(&mut self, cancel: &Cancellation) -> io::Result<()> {
        while let Some(pipe) = &self.pipe
            && cancel.wait_to_read(pipe)?
        {
            self.pass_on_some()?;
        }
        // The command wrote what is in the pipe now, so all of it is copied, however slow the reader is.
        let mut owed = match &self.pipe {
            // A pseudo-terminal's count omits bytes that the kernel has yet to move. Polling moves them.
            Some(_) if self.pty.is_some() => PTY_CAPACITY,
            Some(pipe) => pipe::unread(pipe)?,
            None => 0,
        };
        while owed > 0 && self.is_readable_within(Duration::ZERO)? {
            owed = owed.saturating_sub(self.pass_on_some()?.max(1));
        }
        // This sees the end of the pipe if every writer has gone.
        if self.is_readable_within(Duration::ZERO)? {
            self.pass_on_some()?;
        }
        Ok(())
    }

    fn pass_on_late_writes(&mut self) -> io::Result<()> {
        let (mut began, mut passed) = (Instant::now(), 0usize);
        while self.is_readable_within(LATE_WRITER_SILENCE)? && began.elapsed() <= LATE_WRITER_TIME {
            let passing = Instant::now();
            passed = passed.saturating_add(self.pass_on_some()?);
            if passed < LATE_WRITER_BYTES {
                began += passing.elapsed();
            }
        }
        Ok(())
    }

    fn is_readable_within(&self, time: Duration) -> io::Result<bool> {
        self.pipe.as_ref().map_or(Ok(false), |reader| pipe::is_readable_within(reader, time))
    }

    fn pass_on_some(&mut self) -> io::Result<usize> {
        BUFFER.with_borrow_mut(|buffer| {
            let count = match self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer)) {
                Err(error) if pty::is_end(&error) => 0,
                count => count?,
            };
            self.pipe.take_if(|_| count == 0);
            self.source.while_writing(&mut || self.sink.write_all(&buffer[..count])).map(|()| count)
        })
    }
}

impl Drop for DaemonPipe {
    fn drop(&mut self) {
        let Some(pipe) = self.pipe.take() else { return };
        // Holding a pipe keeps its reader waiting for as long as the daemon lives. Only data is worth that.
        let is_wanted = |stream: &Stream| {
            matches!(stream.kind(), StreamKind::File | StreamKind::Terminal)
                || (*stream == Stream::Stdout && stdout::is_data())
        };
        let _ = crate::platform::drainer::start(pipe, self.forward_to.filter(is_wanted));
    }
}
