//! Reads a file that a flag names, whole, within a bound. `-` is stdin.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::stdio::Stream;
use crate::encoding::decode;

const MAX_BYTES: u64 = 8 * 1024 * 1024;

/// How long a pipe may take to deliver its file. These files are read before the run's own clock starts.
pub static TIME_LIMIT: OnceLock<Duration> = OnceLock::new();

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let bytes = match TIME_LIMIT.get().filter(|_| path == "-" || !path.is_file()) {
            None => read_to_limit(path)?,
            Some(&limit) => {
                let ((sender, result), path) = (mpsc::channel(), path.to_owned());
                super::threads::spawn(move || drop(sender.send(read_to_limit(&path))))?;
                result.recv_timeout(limit).map_err(|_| TotalTimeoutPassed)??
            }
        };
        if bytes.len() as u64 > MAX_BYTES {
            bail!("it is larger than the limit of 8 MiB");
        }
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn read_to_limit(path: &Path) -> io::Result<Vec<u8>> {
    let file = if path == "-" { Stream::Stdin.duplicate()? } else { File::open(path)? };
    let length = super::files::regular_metadata(&file)?.map_or(0, |metadata| metadata.len());
    let mut bytes = Vec::with_capacity(length.min(MAX_BYTES) as usize + 1);
    // A socket that keeps messages apart drops the part of a message that a read has no room for.
    let room = if super::pipe::is_message_socket(&file) { MAX_BYTES as usize + 1 } else { 0 };
    BufReader::with_capacity(room, file).take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[derive(Debug)]
pub struct TotalTimeoutPassed;

impl std::fmt::Display for TotalTimeoutPassed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the total timeout has passed")
    }
}

impl std::error::Error for TotalTimeoutPassed {}

/// Text as editors save it: any byte order mark is dropped, and a lone CR ends a line too.
pub fn text(path: &Path) -> Result<String> {
    let bytes = decode(&bytes(path)?, None);
    let Some(text) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
        bail!("{} is not UTF-8 text; save it as UTF-8", path.display());
    };
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}
