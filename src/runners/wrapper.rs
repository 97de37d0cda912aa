//! What dobara needs when a runner starts it in place of a test program: its side of the protocol, and a way to run
//! that program.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;

use super::protocol::{
    FAILURES_FILE, RECORDS_FILE, Record, SESSION_VARIABLE, SETTINGS_FILE, TestRecord, TestResult, TestSettings,
};
use super::session::SEEN_PREFIX;
use crate::exit::Exit;
use crate::platform::stand_in::StandIn;
use crate::platform::stdio::Stream;
use crate::platform::{IO_BUFFER_BYTES, Launch, drainer, pipe};
use crate::policy::outcome::OutcomeKind;

/// How soon a program's end is noticed while a daemon still holds its output.
const EXIT_CHECK: Duration = Duration::from_millis(100);
/// A longer line is handled in pieces.
const MAX_LINE_BYTES: usize = 1 << 20;

/// A session as a wrapper sees it. A record that cannot be written is lost, since that must not fail a test.
pub struct JoinedSession {
    folder: PathBuf,
    settings: TestSettings,
    /// It is compiled only once a test has failed.
    quarantine: OnceCell<Option<Regex>>,
    has_refused_flake: Cell<bool>,
}

impl JoinedSession {
    /// `None` if the session's variable or its folder is gone.
    pub fn join() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(SESSION_VARIABLE).filter(|folder| !folder.is_empty())?);
        let settings = serde_json::from_slice(&fs::read(folder.join(SETTINGS_FILE)).ok()?).ok()?;
        Some(Self { folder, settings, quarantine: OnceCell::new(), has_refused_flake: Cell::new(false) })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn may_retry_after(&self, attempts: u64) -> bool {
        let failures = fs::metadata(self.path(FAILURES_FILE));
        attempts < self.settings.attempts && failures.is_ok_and(|file| file.len() < self.settings.max_failed)
    }

    pub fn is_quarantined(&self, name: &str) -> bool {
        let pattern = self.quarantine.get_or_init(|| self.settings.quarantine_regex());
        pattern.as_ref().is_some_and(|pattern| pattern.is_match(name))
    }

    /// Records the runner once, however many of its programs are wrapped.
    pub fn record_runner(&self, runner: &str) {
        self.record_once(runner, &Record::Runner { runner: runner.into() });
    }

    pub fn record_once(&self, key: &str, record: &Record) {
        if fs::File::create_new(self.path(&format!("{SEEN_PREFIX}{key}"))).is_ok() {
            self.record(record);
        }
    }

    pub fn record_flake(&self, name: String, error: String, lost: Option<Duration>) {
        if self.settings.fail_on_flaky && !self.is_quarantined(&name) {
            self.has_refused_flake.set(true);
        }
        let lost_ms = lost.and_then(|lost| lost.as_millis().try_into().ok());
        self.record(&Record::Test(TestRecord { name, result: TestResult::Flaky, error, lost_ms }));
    }

    /// The status to give the runner, for a program that ended with `exit`.
    pub fn status(&self, exit: Exit) -> Exit {
        if exit == Exit::SUCCESS && self.has_refused_flake.get() { Exit::Status(1) } else { exit }
    }

    pub fn record_test(&self, name: String, result: TestResult, error: String) {
        if result == TestResult::Failed {
            self.append(FAILURES_FILE, b"x");
        }
        self.record(&Record::Test(TestRecord { name, result, error, lost_ms: None }));
    }

    /// Records a test that failed its last attempt, and says whether it is quarantined.
    pub fn record_failure(&self, name: String, error: String) -> bool {
        let is_quarantined = self.is_quarantined(&name);
        self.record_test(name, if is_quarantined { TestResult::Quarantined } else { TestResult::Failed }, error);
        is_quarantined
    }

    pub fn record(&self, record: &Record) {
        if let Ok(line) = serde_json::to_string(record) {
            self.append(RECORDS_FILE, format!("{line}\n").as_bytes());
        }
    }

    fn append(&self, name: &str, bytes: &[u8]) {
        let _ = OpenOptions::new().append(true).open(self.path(name)).and_then(|mut file| file.write_all(bytes));
    }
}

/// Becomes the program, as if the runner had started it.
pub fn pass_through(words: &[OsString]) -> Result<Exit> {
    Err(Launch::new(words).exec()).with_context(|| cannot_run(words))
}

fn cannot_run(words: &[OsString]) -> String {
    format!("cannot run {}", words.first().cloned().unwrap_or_default().display())
}

/// Which of a program's streams are read.
#[derive(Clone, Copy)]
pub enum Watch {
    /// One stream, which is passed on as it comes.
    Live(Stream),
    /// Both streams in one pipe. The caller passes the lines on to stdout.
    Merged,
}

#[derive(Clone, Copy)]
pub struct Ended {
    pub exit: Exit,
    /// The runner or the user told the program to stop, so it must not be started again.
    pub was_interrupted: bool,
}

/// Runs a test program, and gives `on_line` each line with its line break.
/// A runner that a test starts finds no session.
pub fn run(words: &[OsString], watch: Watch, mut on_line: impl FnMut(&[u8])) -> Result<Ended> {
    let mut launch = Launch::new(words);
    launch.remove_variable(SESSION_VARIABLE.as_ref());
    let (mut output, writer) = pipe::for_output()?;
    let mut destination = match watch {
        Watch::Live(stream) => stream,
        Watch::Merged => {
            launch.redirect(Stream::Stderr, writer.try_clone()?);
            Stream::Stdout
        }
    };
    launch.redirect(destination, writer);
    let mut child = StandIn::start(launch).with_context(|| cannot_run(words))?;

    let (mut buffer, mut line) = (vec![0; IO_BUFFER_BYTES], Vec::new());
    let mut has_ended = false;
    // The pass after the program's end takes what it left in the pipe, which one read can hold.
    let is_held_by_daemon = loop {
        if pipe::is_readable_within(&output, if has_ended { Duration::ZERO } else { EXIT_CHECK })? {
            let count = output.read(&mut buffer)?;
            // With no reader left, closing the pipe tells the program so.
            if count == 0 || matches!(watch, Watch::Live(_)) && destination.write_all(&buffer[..count]).is_err() {
                break false;
            }
            for piece in buffer[..count].split_inclusive(|&byte| byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") || line.len() > MAX_LINE_BYTES {
                    on_line(&line);
                    line.clear();
                }
            }
            // The end of the pipe may come next, and then there is no daemon.
            if has_ended && pipe::unread(&output)? == 0 && pipe::is_readable_within(&output, Duration::ZERO)? {
                continue;
            }
        }
        if has_ended {
            break true;
        }
        has_ended = child.has_ended()?;
    };
    if !line.is_empty() {
        on_line(&line);
    }
    if is_held_by_daemon {
        drainer::start(output, Some(destination))?;
    } else {
        drop(output);
    }
    let (outcome, was_interrupted) = child.wait()?;
    let exit = match outcome {
        OutcomeKind::Exit(status) => Exit::Status(status),
        OutcomeKind::Signal(signal) => Exit::Signal(signal),
        _ => Exit::OWN_FAILURE,
    };
    Ok(Ended { exit, was_interrupted })
}
