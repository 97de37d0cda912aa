//! Where a payload goes, and how it is held until its attempt has succeeded.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use nix::sys::stat::SFlag;
use nix::unistd::{AccessFlags, access};
use tempfile::NamedTempFile;

use super::spool::Spool;
use crate::os::stdio::Stream;
use crate::os::worker::blocking;

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Stdout,
    /// A regular file, by a path that is no symlink. It is replaced in one step.
    File(PathBuf),
    /// A device, a FIFO or a descriptor's alias. It is written to and never replaced.
    Special(PathBuf),
}

/// One attempt's payload. Dropping it leaves the destination as it was.
pub enum Held {
    /// With the special file that it is for, or `None` for stdout.
    Spooled(Spool, Option<PathBuf>),
    /// With the file that it will replace.
    Beside(NamedTempFile, PathBuf),
}

/// Whether stdout is a regular file of its own, as in `> dump.sql`, and not a log that stderr shares.
pub fn stdout_is_own_file() -> bool {
    Stream::Stdout.file_type() == SFlag::S_IFREG && !Stream::Stdout.shares_file_with(Stream::Stderr)
}

impl Destination {
    /// Also checks that the path can be written, so that a mistake is found before anything runs.
    pub fn of_path(path: &Path) -> Result<Self> {
        Self::resolve(path).with_context(|| format!("cannot write the output file {}", path.display()))
    }

    fn resolve(path: &Path) -> Result<Self> {
        if path == Path::new("-") || nix::sys::stat::stat(path).is_ok_and(|stat| Stream::Stdout.is_file(&stat)) {
            return Ok(Self::Stdout);
        }
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other?),
        };
        if existing.as_ref().is_some_and(fs::Metadata::is_dir) || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            bail!("it is a directory; name a file in it");
        }
        if let Some(existing) = existing {
            access(path, AccessFlags::W_OK).map_err(io::Error::from)?;
            if !existing.is_file() || ["/dev/fd", "/dev/stderr", "/proc"].iter().any(|alias| path.starts_with(alias)) {
                return Ok(Self::Special(path.into()));
            }
        }
        // Links are followed by hand because the last one may point at a file that is yet to be made.
        // The loop ends: `metadata` has refused any cycle.
        let mut real = std::path::absolute(path)?;
        while let Ok(link) = fs::read_link(&real) {
            real = directory_of(&real).join(link);
        }
        access(directory_of(&real), AccessFlags::W_OK).map_err(io::Error::from)?;
        Ok(Self::File(real))
    }

    pub fn hold(&self) -> Result<Held> {
        Ok(match self {
            Self::Stdout => Held::Spooled(Spool::new(), None),
            Self::Special(path) => Held::Spooled(Spool::new(), Some(path.clone())),
            Self::File(path) => {
                Held::Beside(beside(path).with_context(|| format!("cannot write {}", path.display()))?, path.clone())
            }
        })
    }
}

impl Held {
    pub async fn deliver(self) -> Result<()> {
        match self {
            Self::Spooled(spool, None) if spool.is_empty() => Ok(()),
            Self::Spooled(mut spool, None) => {
                blocking(move || spool.copy_to(&mut Stream::Stdout)).await.context("cannot write to stdout")
            }
            Self::Spooled(mut spool, Some(path)) => {
                let failure = format!("cannot write {}", path.display());
                blocking(move || spool.copy_to(&mut File::options().append(true).open(path)?)).await.context(failure)
            }
            Self::Beside(file, path) => file
                .persist(&path)
                .map(drop)
                .map_err(|failed| failed.error)
                .with_context(|| format!("cannot replace {}", path.display())),
        }
    }

    /// Shows a failed attempt's payload on stderr, where it can do no harm.
    pub async fn divert(self) {
        let _ = match self {
            Self::Spooled(spool, _) if spool.is_empty() => Ok(()),
            Self::Spooled(mut spool, _) => blocking(move || spool.copy_to(&mut Stream::Stderr)).await,
            Self::Beside(file, _) => {
                let mut file = file.into_file();
                blocking(move || file.rewind().and_then(|()| io::copy(&mut file, &mut Stream::Stderr)).map(drop)).await
            }
        };
    }
}

impl Write for Held {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Spooled(spool, _) => spool.write(bytes),
            Self::Beside(file, path) => file
                .as_file_mut()
                .write(bytes)
                .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A temporary file in the same directory as the one that it will replace.
fn beside(path: &Path) -> io::Result<NamedTempFile> {
    let mode = Permissions::from_mode(if path.exists() { 0o600 } else { 0o666 });
    let file = tempfile::Builder::new().prefix(".dobara-").permissions(mode).tempfile_in(directory_of(path))?;
    take_on_mode(file.as_file(), path)?;
    Ok(file)
}

/// Gives a file the mode and, where allowed, the owner of the one at `path`, if there is one.
pub fn take_on_mode(file: &File, path: &Path) -> io::Result<()> {
    let Ok(old) = fs::metadata(path) else { return Ok(()) };
    let chown = |owner: Option<u32>| std::os::unix::fs::fchown(file, owner, Some(old.gid()));
    let _ = chown(Some(old.uid())).or_else(|_| chown(None));
    file.set_permissions(old.permissions())
}

fn directory_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
