//! The attempt log: JSON Lines, each in one write, so that many processes can share a file.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::Serialize;

use super::Identity;
use crate::event::Entry;
use crate::os::stdio::{Stream, write_message};

pub const VERSION: u64 = 1;

pub struct Log {
    /// `None` is stderr.
    file: Option<File>,
    path: PathBuf,
    has_failed: Cell<bool>,
}

#[derive(Serialize)]
struct Line<'a> {
    v: u64,
    time: String,
    run_id: &'a str,
    name: &'a str,
    #[serde(flatten)]
    entry: &'a Entry,
}

impl Log {
    /// The log is no message, so it goes past a `--show` that holds stderr.
    pub fn open(path: &Path, stderr_is_held: bool) -> Result<Self> {
        let duplicate = |stream: Stream| stream.as_fd().try_clone_to_owned().map(File::from);
        let file = if path == "-" {
            stderr_is_held.then(|| duplicate(Stream::Stderr))
        } else {
            // Opened anew, a redirected stream would get an offset of its own, and be written over.
            let stream = nix::sys::stat::stat(path)
                .ok()
                .and_then(|stat| [Stream::Stderr, Stream::Stdout].into_iter().find(|stream| stream.is_file(&stat)));
            Some(stream.map_or_else(|| File::options().append(true).create(true).open(path), duplicate))
        };
        let file = file.transpose().with_context(|| format!("cannot open the --log file {}", path.display()))?;
        Ok(Self { file, path: path.into(), has_failed: Cell::new(false) })
    }

    /// Returns a warning the first time that a line cannot be written.
    pub fn append(&self, identity: &Identity, entry: &Entry) -> Option<String> {
        let error = self.write(identity, entry).err()?;
        (!self.has_failed.replace(true)).then(|| format!("cannot write to the log {}: {error}", self.path.display()))
    }

    fn write(&self, identity: &Identity, entry: &Entry) -> io::Result<()> {
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string();
        let mut line =
            serde_json::to_vec(&Line { v: VERSION, time, run_id: &identity.run_id, name: &identity.name, entry })?;
        line.push(b'\n');
        match self.file.as_ref() {
            Some(mut file) => file.write_all(&line),
            None => write_message(&line),
        }
    }
}
