//! The flags of `dobara http`: curl's, with curl's meaning, and a few of dobara's own.

pub mod body;
pub mod connection;
pub mod cookies;
pub mod destinations;
mod form;
pub mod headers;
pub mod output;
pub mod repeats;
pub mod request;
pub mod rules;
pub mod unsupported_curl_flags;
pub mod updates;
pub mod urls;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::flag::Flag;
use crate::platform::small_file;

/// Reads the files that a request's flags name, within one limit for all of them.
pub struct RequestFiles {
    /// `plan` takes stdin as empty, so that the input is left unread.
    reads_stdin: bool,
    total: Cell<usize>,
}

impl RequestFiles {
    pub fn new(reads_stdin: bool) -> Self {
        Self { reads_stdin, total: Cell::new(0) }
    }

    fn read<T: Default + AsRef<[u8]>>(&self, path: &Path, read: fn(&Path) -> Result<T>) -> Result<T> {
        let contents =
            if self.reads_stdin || (path != "-" && path != "/dev/stdin") { read(path)? } else { T::default() };
        self.total.update(|total| total + contents.as_ref().len());
        ensure!(
            self.total.get() <= 12 << 20,
            "with {}, the request's files pass their joint limit of 12 MiB",
            path.display()
        );
        Ok(contents)
    }

    fn text(&self, path: &Path) -> Result<String> {
        self.read(path, small_file::text)
    }
}

/// A flag whose value is sent as it is, and may be a secret.
const fn secret_bytes(long: &'static str, value: &'static str, help: &'static str) -> Flag<Vec<u8>> {
    Flag::secret_bytes(long, value, |value| Ok(value.to_vec()), help)
}

const fn text(long: &'static str, value: &'static str, help: &'static str) -> Flag<String> {
    Flag::new(long, value, |text| Ok(text.into()), help).curl_style()
}

const fn path(long: &'static str, value: &'static str, help: &'static str) -> Flag<PathBuf> {
    Flag::path(long, value, help).curl_style()
}

fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}
