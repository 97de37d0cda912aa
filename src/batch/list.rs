//! Reads the list of a batch on a thread, a little ahead of the items that run.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::{mpsc, oneshot};

use crate::encoding::{decoder, trim_line};
use crate::platform::stdio::Stream;
use crate::platform::threads;

const MAX_LINE_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 16 * 1024;

/// A line that is not blank, without its end and the spaces around it.
pub struct Line {
    /// From 1.
    pub number: u64,
    pub bytes: Vec<u8>,
}

pub struct List {
    path: PathBuf,
    chunks: mpsc::Receiver<Result<Vec<Line>>>,
    chunk: std::vec::IntoIter<Line>,
}

/// Fails as reading the list would, where that can be known without waiting.
pub fn check(path: &Path) -> Result<()> {
    let check = || {
        let metadata = std::fs::metadata(path)?;
        ensure!(!metadata.is_dir(), "it is a directory");
        // Opening a FIFO would wait for its writer.
        if metadata.is_file() {
            File::open(path)?;
        }
        Ok(())
    };
    if path == "-" || crate::platform::names_device(path) { Ok(()) } else { check().with_context(|| cannot_read(path)) }
}

fn cannot_read(path: &Path) -> String {
    if path == "-" {
        "cannot read the list on stdin".into()
    } else {
        format!("cannot read the list {}", path.display())
    }
}

impl List {
    pub fn start(path: &Path) -> Result<Self> {
        let ((sender, chunks), own_path) = (mpsc::channel(1), path.to_owned());
        threads::spawn(move || {
            if let Err(error) = read(&own_path, |chunk| sender.blocking_send(Ok(chunk)).is_ok()) {
                let _ = sender.blocking_send(Err(error));
            }
        })?;
        Ok(Self { path: path.into(), chunks, chunk: Vec::new().into_iter() })
    }

    /// The next line, if it has been read already.
    pub fn next_if_read(&mut self) -> Option<Line> {
        self.chunk.next()
    }

    /// The lines that have been read and not yet taken.
    pub fn ahead(&self) -> impl Iterator<Item = &str> {
        self.chunk.as_slice().iter().filter_map(|line| str::from_utf8(&line.bytes).ok())
    }

    /// Waits for more lines. Returns false at the end of the list.
    pub async fn read_more(&mut self) -> Result<bool> {
        let Some(chunk) = self.chunks.recv().await else { return Ok(false) };
        self.chunk = chunk.with_context(|| cannot_read(&self.path))?.into_iter();
        Ok(true)
    }
}

/// Counts the items on a thread, if the list is a file that can be read twice.
pub fn count(path: &Path) -> Option<oneshot::Receiver<Option<u64>>> {
    let is_own_file = path != "-" && path.is_file() && !path.starts_with("/dev");
    let (path, mut count) = (is_own_file.then(|| path.to_owned())?, 0);
    let count = move || {
        let add = |chunk: Vec<Line>| {
            count += chunk.len() as u64;
            true
        };
        read(&path, add).ok().map(|()| count)
    };
    threads::start(count).ok()
}

fn read(path: &Path, take: impl FnMut(Vec<Line>) -> bool) -> Result<()> {
    let file = if path == "-" { Stream::Stdin.duplicate()? } else { File::open(path)? };
    let mut source = BufReader::with_capacity(READ_BYTES, file);
    // The decoder waits for three bytes, and would hold up a slow pipe whose first item is one character.
    if matches!(source.fill_buf()?, [0..0x80, ..]) { split(source, take) } else { split(decoder(source, None), take) }
}

/// Gives `take` the lines that each read completes, until it returns false. LF, CRLF and CR each end a line.
fn split(mut source: impl Read, mut take: impl FnMut(Vec<Line>) -> bool) -> Result<()> {
    let (mut buffer, mut line, mut number, mut follows_cr) = (vec![0; READ_BYTES], Vec::new(), 1, false);
    loop {
        let count = match source.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        let mut chunk = Vec::new();
        for &byte in if count == 0 { &b"\r"[..] } else { &buffer[..count] } {
            match byte {
                b'\n' if follows_cr => {}
                b'\n' | b'\r' => {
                    let text = trim_line(&line);
                    chunk.extend((!text.is_empty()).then(|| Line { number, bytes: text.into() }));
                    line.clear();
                    number += 1;
                }
                0 => bail!("line {number} has a NUL byte; put one item on each line, and save it as UTF-8"),
                _ if line.len() == MAX_LINE_BYTES => bail!("line {number} is longer than the limit of 1 MiB"),
                _ => line.push(byte),
            }
            follows_cr = byte == b'\r';
        }
        if (!chunk.is_empty() && !take(chunk)) || count == 0 {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn line_ends_and_reads_change_no_item(lines in prop::collection::vec("[a ]{0,3}", 0..6), end in 0usize..3, cut in 0usize..30) {
            let saved = format!("\u{feff}{}", lines.join(["\n", "\r\n", "\r"][end]));
            let (first, rest) = saved.as_bytes().split_at(cut.min(saved.len()));
            let mut found = Vec::new();
            split(first.chain(rest), |chunk| {
                found.extend(chunk.into_iter().map(|line| (line.number, String::from_utf8(line.bytes).unwrap())));
                true
            }).unwrap();
            prop_assert_eq!(found, (1..).zip(lines.iter().map(|line| line.trim().to_owned())).filter(|(_, line)| line.contains('a')).collect::<Vec<_>>());
        }
    }
}
