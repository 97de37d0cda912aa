//! One attempt's output, held until it is known whether its destination gets it.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::hold_back::HoldBack;
use super::sink::Sink;
use super::spool::Spool;
use super::staged::{StagedFile, cannot_write};
use crate::event::Event;
use crate::platform::files;
use crate::platform::stdio::Stream;
use crate::platform::threads::blocking;
use crate::text::counted;

/// Dropping held output leaves the destination unchanged, unless a `HoldBack` has given way.
pub enum HeldOutput {
    /// The path is the special file that gets the output. `None` means stdout.
    Spooled(Spool, Option<PathBuf>),
    /// For stdout, when no option asks for a hold.
    HeldBack(HoldBack),
    Staged(StagedFile),
}

impl HeldOutput {
    pub fn length(&self) -> io::Result<u64> {
        match self {
            Self::Spooled(spool, _) => Ok(spool.len()),
            Self::HeldBack(held) => Ok(held.len()),
            Self::Staged(staged) => Ok(staged.file().metadata()?.len()),
        }
    }

    /// A copy of all the bytes, or an error if there are more than `limit`.
    pub fn read_all(&mut self, limit: u64) -> Result<Vec<u8>> {
        let length = self.length()?;
        ensure!(length <= limit, "it is over the limit of {} MiB", limit >> 20);
        let mut bytes = vec![0; length as usize];
        match self {
            Self::Spooled(spool, _) => spool.copy_to(0, &mut bytes.as_mut_slice())?,
            Self::HeldBack(_) => anyhow::bail!("it was not held whole"),
            Self::Staged(staged) => files::read_exact_at(staged.file(), &mut bytes, 0)?,
        }
        Ok(bytes)
    }

    pub async fn deliver(self, sink: &Sink) -> Result<()> {
        match self {
            Self::Spooled(spool, None) => sink.write(spool).await.context("cannot write to stdout"),
            Self::HeldBack(mut held) => sink.write(held.release()).await.context("cannot write to stdout"),
            Self::Spooled(mut spool, Some(path)) => {
                let failure = cannot_write(&path);
                blocking(move || spool.copy_to(0, &mut File::options().append(true).open(path)?)).await.context(failure)
            }
            Self::Staged(mut staged) => staged.replace().await,
        }
    }
}

/// The one line that tells of data that its destination does not get.
pub fn discarded(length: u64) -> Event {
    Event::Notice(format!("discarded {} of the failed attempt's output", counted(length, "byte")))
}

impl Write for HeldOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Spooled(spool, _) => spool.write(bytes),
            Self::HeldBack(held) => held.keep_or_pass_on(bytes, &mut Stream::Stdout).map(|()| bytes.len()),
            Self::Staged(staged) => staged.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
