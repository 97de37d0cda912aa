//! Where a payload goes, and how it is held until its attempt has succeeded.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use super::item_output;
use super::spool::Spool;
use crate::platform::files::{self, check_writable};
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::threads::blocking;
use crate::platform::{ends_in_separator, names_device};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Stdout,
    /// A regular file, by a path that is no symlink. It is replaced in one step.
    File(PathBuf),
    /// A device, a FIFO or a descriptor's alias. It is written to and never replaced.
    Special(PathBuf),
}

/// One attempt's output, held back until it has succeeded. Dropping it leaves the destination unchanged.
pub enum HeldOutput {
    /// The path is the special file that gets the output. `None` means stdout.
    Spooled(Spool, Option<PathBuf>),
    /// A temporary file in the same directory as the path that it will replace.
    TempFile(NamedTempFile, PathBuf),
}

/// Whether stdout is a regular file of its own, as in `> dump.sql`, and not a log that stderr shares.
pub fn stdout_is_own_file() -> bool {
    Stream::Stdout.kind() == StreamKind::File && !Stream::Stdout.shares_file_with(Stream::Stderr)
}

impl Destination {
    /// Also checks that the path can be written, so that a mistake is found before anything runs.
    pub fn of_path(path: &Path) -> Result<Self> {
        Self::resolve(path).with_context(|| format!("cannot write the output file {}", path.display()))
    }

    fn resolve(path: &Path) -> Result<Self> {
        if path == Path::new("-") || Stream::Stdout.is_at(path) {
            return Ok(Self::Stdout);
        }
        if names_device(path) {
            let is_null = path.as_os_str().eq_ignore_ascii_case(files::NULL_DEVICE);
            return Ok(Self::Special(if is_null { files::NULL_DEVICE.into() } else { path.into() }));
        }
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other?),
        };
        if existing.as_ref().is_some_and(fs::Metadata::is_dir) || ends_in_separator(path) {
            bail!("it is a directory; name a file in it");
        }
        if let Some(existing) = existing {
            check_writable(path)?;
            if !existing.is_file() || files::is_descriptor_alias(path) {
                return Ok(Self::Special(path.into()));
            }
        }
        // Links are followed by hand because the last one may point at a file that is yet to be made.
        // The loop ends: `metadata` has refused any cycle.
        let mut real = std::path::absolute(path)?;
        while let Ok(link) = fs::read_link(&real) {
            real = directory_of(&real).join(link);
        }
        check_writable(directory_of(&real))?;
        Ok(Self::File(real))
    }

    pub fn hold(&self) -> Result<HeldOutput> {
        Ok(match self {
            Self::Stdout => HeldOutput::Spooled(Spool::default(), None),
            Self::Special(path) => HeldOutput::Spooled(Spool::default(), Some(path.clone())),
            Self::File(path) => {
                let file = files::create_replacement(directory_of(path), path);
                HeldOutput::TempFile(file.with_context(|| format!("cannot write {}", path.display()))?, path.clone())
            }
        })
    }

    /// As `hold`, but only its owner can read a file afterwards, whoever could before.
    pub fn hold_privately(&self) -> Result<HeldOutput> {
        let Self::File(path) = self else { return self.hold() };
        let file = tempfile::Builder::new().prefix(".dobara-").tempfile_in(directory_of(path));
        Ok(HeldOutput::TempFile(file.with_context(|| format!("cannot write {}", path.display()))?, path.clone()))
    }
}

impl HeldOutput {
    pub fn length(&self) -> io::Result<u64> {
        match self {
            Self::Spooled(spool, _) => Ok(spool.len()),
            Self::TempFile(file, _) => Ok(file.as_file().metadata()?.len()),
        }
    }

    /// A copy of all the bytes. It is an error if there are more than `limit`.
    pub fn read_all(&mut self, limit: u64) -> Result<Vec<u8>> {
        let length = self.length()?;
        ensure!(length <= limit, "it is over the limit of {} MiB", limit >> 20);
        let mut bytes = vec![0; length as usize];
        match self {
            Self::Spooled(spool, _) => spool.copy_to(0, &mut bytes.as_mut_slice())?,
            Self::TempFile(file, _) => files::read_exact_at(file.as_file(), &mut bytes, 0)?,
        }
        Ok(bytes)
    }

    pub async fn deliver(self) -> Result<()> {
        match self {
            Self::Spooled(spool, None) if spool.is_empty() => Ok(()),
            Self::Spooled(spool, None) if item_output::is_collected() => {
                item_output::add(spool);
                Ok(())
            }
            Self::Spooled(mut spool, None) => {
                blocking(move || spool.copy_to(0, &mut Stream::Stdout)).await.context("cannot write to stdout")
            }
            Self::Spooled(mut spool, Some(path)) => {
                let failure = format!("cannot write {}", path.display());
                blocking(move || spool.copy_to(0, &mut File::options().append(true).open(path)?)).await.context(failure)
            }
            Self::TempFile(file, path) => {
                // The work is done, so its result is kept even if it cannot be put in place.
                let whole = file.into_temp_path().keep()?;
                let failure = || format!("cannot replace {}; the output is in {}", path.display(), whole.display());
                files::replace(&whole, &path).await.with_context(failure)
            }
        }
    }

    /// Shows a failed attempt's output on stderr, so that stdout stays clean. `limit` keeps only the last bytes.
    /// The output is given back, in case it must be delivered after all.
    pub async fn show_on_stderr(mut self, limit: Option<u64>) -> io::Result<Self> {
        if self.length()? == 0 {
            return Ok(self);
        }
        blocking(move || {
            let _ = match &mut self {
                Self::Spooled(spool, _) => show_end(spool, limit),
                Self::TempFile(file, _) => {
                    file.as_file().try_clone().and_then(|file| show_end(&mut Spool::from_file(file), limit))
                }
            };
            Ok(self)
        })
        .await
    }
}

fn show_end(spool: &mut Spool, limit: Option<u64>) -> io::Result<()> {
    let skipped = limit.map_or(0, |limit| spool.len().saturating_sub(limit));
    if skipped > 0 {
        writeln!(Stream::Stderr, "dobara: the first {skipped} bytes of the failed attempt's output are left out")?;
    }
    spool.copy_to(skipped, &mut Stream::Stderr)
}

impl Write for HeldOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Spooled(spool, _) => spool.write(bytes),
            Self::TempFile(file, path) => file
                .as_file_mut()
                .write(bytes)
                .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn directory_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
