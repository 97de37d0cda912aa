//! Where a payload goes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};

use super::held::HeldOutput;
use super::spool::Spool;
use super::staged::StagedFile;
use super::stdout;
use crate::platform::files::{self, check_writable};
use crate::platform::stdio::Stream;
use crate::platform::{ends_in_separator, names_device};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Stdout,
    /// A regular file, by a path that is no symlink. The file is replaced in one step.
    File(PathBuf),
    /// A device, a FIFO or a descriptor's alias, which is written to and never replaced.
    Special(PathBuf),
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
            Self::File(path) => HeldOutput::Staged(StagedFile::create(path)?),
        })
    }

    /// As `hold`, but only its owner can read a file afterwards, whoever could before.
    pub fn hold_privately(&self) -> Result<HeldOutput> {
        let Self::File(path) = self else { return self.hold() };
        StagedFile::create_private(path).map(HeldOutput::Staged)
    }

    /// Whether what goes here is read by people, and so may be copied to another log.
    pub fn is_log(&self) -> bool {
        *self == Self::Stdout && stdout::is_log()
    }
}

fn directory_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
