//! Opens logs, and finds them in folders.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;

use crate::encoding::decoder;
use crate::text::{counted, printable};

/// A file in a folder is a log if this much of its start holds a log line.
const SEARCHED_BYTES: u64 = 64 << 10;

/// The files in folders that were not read.
#[derive(Default)]
pub struct IgnoredFiles {
    count: u64,
    first: Option<PathBuf>,
}

impl IgnoredFiles {
    pub fn notice(&self) -> Option<String> {
        let (files, first) = (counted(self.count, "file"), shown(self.first.as_ref()?));
        Some(format!(
            "ignored {files}, starting with {first}; in a folder, only regular files that start like a log are read"
        ))
    }
}

/// Calls `read` with the log at `path`, or with each log under it. `-` is stdin.
pub fn visit(
    path: &Path,
    ignored: &mut IgnoredFiles,
    read: &mut impl FnMut(Box<dyn Read>, &str) -> io::Result<()>,
) -> Result<()> {
    let label = shown(path);
    if path == Path::new("-") || !path.is_dir() {
        return open(path).and_then(|log| read(log, &label)).with_context(|| format!("cannot read the log {label}"));
    }
    for (path, kind) in sorted_entries(path).with_context(|| format!("cannot read the folder {label}"))? {
        // A link could lead in a circle, or to a log that is read anyway.
        if kind.is_dir() || (kind.is_file() && may_be_log(&path)) {
            visit(&path, ignored, read)?;
        } else {
            ignored.count += 1;
            ignored.first.get_or_insert(path);
        }
    }
    Ok(())
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<(PathBuf, fs::FileType)>> {
    let entries = fs::read_dir(folder)?.map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// A file that cannot be read may be a log, so reading it must report the error.
fn may_be_log(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = open(path).and_then(|file| decoder(file, None).take(SEARCHED_BYTES).read_to_end(&mut start));
    let has = |field: &[u8]| memchr::memmem::find(&start, field).is_some();
    // A tar archive of logs has their lines too, but also NULs in its first header.
    let is_text = !start.iter().take(512).any(|byte| *byte == 0);
    read.is_err() || start.is_empty() || (is_text && has(br#""run_id":"#) && has(br#""event":"#))
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut source = BufReader::new(source);
    let is_gzip = source.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) })
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
