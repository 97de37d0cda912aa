//! The flags of `dobara http`: curl's, with curl's meaning, and a few of dobara's own.

pub mod body;
pub mod connection;
mod form;
pub mod headers;
pub mod lacking;
pub mod output;
pub mod repeats;
pub mod request;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::flag::Flag;

/// A flag whose value is sent as it is, and may be a secret.
const fn sent(long: &'static str, value: &'static str, help: &'static str) -> Flag<Vec<u8>> {
    Flag::bytes(long, value, |value| Ok(value.as_bytes().to_vec()), help).curl_style().secret()
}

const fn text(long: &'static str, value: &'static str, help: &'static str) -> Flag<String> {
    Flag::new(long, value, |text| Ok(text.into()), help).curl_style()
}

const fn path(long: &'static str, value: &'static str, help: &'static str) -> Flag<PathBuf> {
    Flag::path(long, value, help).curl_style()
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}
