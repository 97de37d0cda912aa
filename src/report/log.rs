//! The attempt log: JSON Lines, each in one write, so that many processes can share a file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Once, OnceLock};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use serde::Serialize;

use super::labels::Labels;
use super::{Consumer, RunIdentity};
use crate::event::{Event, LogEntry};
use crate::platform::stdio::{self, Stream};
use crate::platform::write_queue::WriteQueue;
use crate::secrets;

pub const VERSION: u64 = 1;

/// The runs of one process, such as the targets of `wait`, share one log and so one thread.
static WRITES: LazyLock<WriteQueue> = LazyLock::new(WriteQueue::default);

pub struct Log {
    file: Arc<LogFile>,
    labels: Labels,
    is_among_messages: bool,
    warned: Once,
}

struct LogFile {
    path: PathBuf,
    /// A stream, a FIFO or a device stays open. A regular file is opened for each line, so that rotation loses none.
    kept_open: OnceLock<File>,
    first_error: OnceLock<io::Error>,
}

#[derive(Serialize)]
struct StampedEntry<'a> {
    v: u64,
    time: String,
    run_id: &'a str,
    #[serde(serialize_with = "secrets::serialize")]
    name: &'a str,
    #[serde(serialize_with = "secrets::serialize")]
    step: &'a str,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "secrets::serialize")]
    item: &'a Option<String>,
    #[serde(flatten)]
    entry: &'a LogEntry,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    labels: &'a Labels,
}

impl Log {
    pub fn open(path: &Path, labels: Labels, stderr_is_deferred: bool) -> Result<Self> {
        let file = Arc::new(LogFile { path: path.into(), kept_open: OnceLock::new(), first_error: OnceLock::new() });
        let mut log = Self { file, labels, is_among_messages: false, warned: Once::new() };
        log.check(stderr_is_deferred).with_context(|| format!("cannot open the --log file {}", path.display()))?;
        Ok(log)
    }

    fn check(&mut self, stderr_is_deferred: bool) -> io::Result<()> {
        let path = &self.file.path;
        // Opened anew, a redirected stream would get an offset of its own, and be written over.
        let stream = [Stream::Stderr, Stream::Stdout].into_iter().find(|stream| path == "-" || stream.is_at(path));
        match stream {
            Some(Stream::Stderr) if !stderr_is_deferred => self.is_among_messages = true,
            Some(stream) => drop(self.file.kept_open.set(stream.duplicate()?)),
            // Opening a FIFO waits for its reader, so that is left to the thread.
            None if is_special(path) => crate::platform::files::check_writable(path)?,
            None => drop(open_for_append(path)?),
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Consumer for Log {
    fn consume(&self, run: &RunIdentity, event: &Event) {
        let Event::Log(entry) = event else { return };
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string();
        let RunIdentity { run_id, name, step, item, .. } = run;
        let line = StampedEntry { v: VERSION, time, run_id, name, step, item, entry, labels: &self.labels };
        let Ok(line) = serde_json::to_string(&line).map(|json| json + "\n") else { return };
        if self.is_among_messages {
            return stdio::write_message(line);
        }
        let file = Arc::clone(&self.file);
        WRITES.push(move || file.append(&line).unwrap_or_else(|error| drop(file.first_error.set(error))));
    }

    async fn flush(&self) -> Result<()> {
        WRITES.flush().await;
        let Some(error) = self.file.first_error.get().filter(|_| !self.warned.is_completed()) else { return Ok(()) };
        self.warned.call_once(|| {});
        Err(anyhow!("cannot write to the log {}: {error}", self.file.path.display()))
    }
}

impl LogFile {
    fn append(&self, line: &str) -> io::Result<()> {
        if self.kept_open.get().is_none() && is_special(&self.path) {
            let _ = self.kept_open.set(File::options().append(true).open(&self.path)?);
        }
        if let Some(mut file) = self.kept_open.get() {
            return file.write_all(line.as_bytes());
        }
        let mut file = open_for_append(&self.path)?;
        let separator = if ends_in_torn_line(&self.path) { "\n" } else { "" };
        file.write_all([separator, line].concat().as_bytes())
    }
}

fn is_special(path: &Path) -> bool {
    crate::platform::names_device(path)
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

fn open_for_append(path: &Path) -> io::Result<File> {
    let open = || File::options().append(true).create(true).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

/// Whether the file's last line lacks its end, as after a full disk.
fn ends_in_torn_line(path: &Path) -> bool {
    let unfinished_at = || {
        let (mut file, mut last) = (File::open(path).ok()?, [0u8]);
        let position = file.seek(SeekFrom::End(-1)).ok()?;
        file.read_exact(&mut last).ok().filter(|()| last != *b"\n").map(|()| position)
    };
    // A line that another process is writing at this moment looks the same, but only briefly.
    unfinished_at().is_some_and(|position| {
        std::thread::sleep(Duration::from_millis(50));
        unfinished_at() == Some(position)
    })
}
