//! Reads a file that a flag names, whole, within a bound. `-` is stdin.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};

const MOST_BYTES: u64 = 8 * 1024 * 1024;

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if path == "-" {
            io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(path)?;
            bytes.reserve(file.metadata()?.len().min(MOST_BYTES) as usize + 1);
            file.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        }
        if bytes.len() as u64 > MOST_BYTES {
            bail!("it is larger than the limit of 8 MiB");
        }
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Text as editors save it: any byte order mark is dropped, and a lone CR ends a line too.
pub fn text(path: &Path) -> Result<String> {
    let bytes = bytes(path)?;
    let Some(text) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
        bail!("{} is not UTF-8 text; save it as UTF-8", path.display());
    };
    Ok(if text.contains(['\r']) || text.starts_with('\u{feff}') {
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}
