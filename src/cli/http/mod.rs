//! The flags of `dobara http`: curl's, with curl's meaning, and a few of dobara's own.

pub mod body;
pub mod connection;
mod form;
pub mod headers;
mod method;
pub mod output;
pub mod repeats;
pub mod request;
pub mod unsupported_curl_flags;
pub mod urls;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::flag::Flag;
use crate::os::small_file;

/// Whether a file named `-` is read from stdin. `plan` takes it as empty, so that it consumes nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Stdin {
    Read,
    Leave,
}

impl Stdin {
    fn read<T: Default>(self, path: &Path, read: fn(&Path) -> Result<T>) -> Result<T> {
        if self == Self::Leave && (path == "-" || path == "/dev/stdin") { Ok(T::default()) } else { read(path) }
    }

    fn text(self, path: &Path) -> Result<String> {
        self.read(path, small_file::text)
    }
}

/// A flag whose value is sent as it is, and may be a secret.
const fn sent(long: &'static str, value: &'static str, help: &'static str) -> Flag<Vec<u8>> {
    Flag::bytes(long, value, |value| Ok(value.as_encoded_bytes().to_vec()), help).curl_style().secret()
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
