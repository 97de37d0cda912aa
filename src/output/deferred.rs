//! `--show`: holds back a run's log until it is known whether anyone wants to see it. Data is never hidden.
//!
//! dobara's own stderr, and stdout if that is a log, are swapped for pipes. Attempts, scripts and messages are thus all
//! covered, in order.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, anyhow};
use tokio::sync::watch;

use super::excerpt::Excerpt;
use super::pipe_copier::PipeCopier;
use super::spool::Spool;
use super::stdout;
use crate::platform::stdio::{Stream, write_message};
use crate::platform::threads::blocking;

/// How much of the end of the output is kept in memory once the spool is full.
const OVERFLOW_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Show {
    #[default]
    Always,
    Failure,
    Change,
}

/// The default holds nothing back.
#[derive(Default)]
pub struct DeferredOutput {
    originals: RefCell<Vec<(Stream, File)>>,
    copiers: RefCell<Vec<(Stream, PipeCopier<Buffer>)>>,
    /// Why output can no longer be kept whole, once that is so.
    failure: watch::Sender<Option<String>>,
    /// The messages that are printed even if the rest is dropped.
    vital_messages: RefCell<Vec<String>>,
}

/// Takes every write. Closing the pipe would kill the command with PIPE, and hide the real cause.
struct Buffer {
    spool: Spool,
    overflow: Option<Excerpt>,
    failure: watch::Sender<Option<String>>,
}

impl DeferredOutput {
    pub fn start(&self) -> Result<()> {
        let streams: &[Stream] = if stdout::is_log() { &[Stream::Stdout, Stream::Stderr] } else { &[Stream::Stderr] };
        // Where both go to one place, as under cron, one pipe keeps their order.
        let together = Stream::Stdout.shares_file_with(Stream::Stderr);
        let mut originals: Vec<(Stream, File)> = Vec::new();
        let mut pipes: Vec<(Stream, io::PipeWriter)> = Vec::new();
        for group in streams.chunks(if together { 2 } else { 1 }) {
            let buffer = Buffer { spool: Spool::default(), overflow: None, failure: self.failure.clone() };
            let (copier, pipe) = PipeCopier::start(buffer, ())?;
            self.copiers.borrow_mut().push((group[0], copier));
            for stream in group {
                originals.push((*stream, stream.duplicate()?));
                pipes.push((*stream, pipe.try_clone()?));
            }
        }
        // Last, so that an error above can still be shown.
        pipes.iter().try_for_each(|(stream, pipe)| stream.redirect_to(pipe))?;
        self.originals.replace(originals);
        Ok(())
    }

    pub fn is_active(&self) -> bool {
        !self.originals.borrow().is_empty()
    }

    /// Whether dobara was started with stderr on a terminal.
    pub fn is_for_terminal(&self) -> bool {
        let originals = self.originals.borrow();
        let original = originals.iter().find(|(stream, _)| *stream == Stream::Stderr);
        original.map_or_else(|| io::stderr().is_terminal(), |(_, file)| file.is_terminal())
    }

    /// Makes sure that the user sees a warning that has just been printed, whatever becomes of the rest.
    pub fn never_drop(&self, warning: &str) {
        self.vital_messages
            .borrow_mut()
            .extend(self.is_active().then(|| format!("dobara: warning: {}\n", crate::text::printable(warning))));
    }

    /// Takes in all that has been printed so far, and fails if some of it could not be kept.
    pub async fn check(&self) -> Result<()> {
        for (stream, copier) in self.copiers.take() {
            let copier = copier.catch_up().await?;
            self.copiers.borrow_mut().push((stream, copier));
        }
        self.failure.borrow().clone().map_or(Ok(()), |why| Err(anyhow!(why)))
    }

    /// Resolves when output can no longer be kept.
    pub async fn failed(&self) -> anyhow::Error {
        let why = self.failure.subscribe().wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
        anyhow!(why.unwrap_or_default())
    }

    /// Puts the streams back, and prints what was held if `reveal`.
    pub async fn finish(&self, reveal: bool) -> Result<()> {
        self.originals.take().iter().try_for_each(|(stream, original)| stream.redirect_to(original))?;
        let mut printed: io::Result<()> = Ok(());
        for (stream, copier) in self.copiers.take() {
            let (buffer, result) = copier.finish().await?;
            if reveal {
                printed = printed.and(blocking(move || buffer.print(stream)).await);
            }
            printed = result.map(drop).and(printed);
        }
        self.vital_messages.take().into_iter().filter(|_| !reveal).for_each(write_message);
        printed.context("the output that --show held is cut short")
    }
}

impl Buffer {
    fn print(mut self, mut stream: Stream) -> io::Result<()> {
        self.spool.copy_to(0, &mut stream)?;
        let Some(overflow) = self.overflow else { return Ok(()) };
        let (_, left_out, end) = overflow.into_parts();
        if left_out > 0 {
            writeln!(stream, "\ndobara: {left_out} bytes of output could not be kept; the rest follows")?;
        }
        stream.write_all(&end)
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.overflow.is_none() {
            match self.spool.write(bytes) {
                Ok(count) => return Ok(count),
                Err(error) => self.failure.send_replace(Some(format!("cannot hold the output for --show: {error}"))),
            };
        }
        self.overflow.get_or_insert_with(|| Excerpt::tail(OVERFLOW_BYTES)).push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
