//! Retries the failed tests of a program that was built with Rust's own test harness.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::FirstError;
use crate::exit::Exit;
use crate::platform::IO_BUFFER_BYTES;
use crate::platform::stdio::{Stream, StreamKind};
use crate::runners::wrapper::{self, JoinedSession, Watch};

/// One of the harness's messages. A program with `harness = false` lacks it.
const SIGNATURE: &[u8] = b"argument for --test-threads must not be 0";
const TESTS_FAILED: Exit = Exit::Status(101);
const FLAGS_WITH_VALUES: [&str; 7] =
    ["--color", "--format", "--logfile", "--shuffle-seed", "--skip", "--test-threads", "-Z"];
/// Keeps a command line within what Windows allows.
const MAX_NAME_BYTES: usize = 24_000;

pub fn is_in(program: &Path) -> bool {
    let Ok(mut file) = File::open(program) else { return false };
    let mut window = Vec::with_capacity(IO_BUFFER_BYTES + SIGNATURE.len());
    while let Ok(1..) = file.by_ref().take(IO_BUFFER_BYTES as u64).read_to_end(&mut window) {
        if memchr::memmem::find(&window, SIGNATURE).is_some() {
            return true;
        }
        window.drain(..window.len().saturating_sub(SIGNATURE.len()));
    }
    false
}

pub fn run(session: &JoinedSession, place: &str, start: &[OsString], arguments: &[OsString]) -> Result<Exit> {
    session.record_runner("cargo test");
    let has = |flag: &str| arguments.iter().any(|word| word.as_encoded_bytes().starts_with(flag.as_bytes()));
    // A retry would overwrite this file.
    if has("--logfile") {
        return wrapper::pass_through(&[start, arguments].concat());
    }
    let mut start = start.to_vec();
    if Stream::Stdout.kind() == StreamKind::Terminal && !has("--color") && !has("--nocapture") && !has("--no-capture") {
        start.push("--color=always".into());
    }

    let name = |test: &str| format!("{place}::{test}");
    let (mut exit, first) = attempt(&[&start, arguments].concat())?;
    let Some(mut first) = first.filter(|first| !first.failed.is_empty()) else { return Ok(exit) };
    let mut error = |test: &str| first.errors.remove(test).unwrap_or_default().text;
    let (mut failed, mut attempts, mut is_understood) = (first.failed, 1, true);
    // The tests of one retry share its time equally.
    let mut lost = Duration::ZERO;
    while !failed.is_empty()
        && session.may_retry_after(attempts)
        && failed.iter().map(|test| test.len() + 1).sum::<usize>() < MAX_NAME_BYTES
    {
        let names = failed.iter().map(OsString::from);
        let words: Vec<_> =
            start.iter().cloned().chain(["--exact".into()]).chain(names).chain(options(arguments)).collect();
        let report;
        let began = Instant::now();
        (exit, report) = attempt(&words)?;
        lost += began.elapsed().div_f64(failed.len() as f64);
        attempts += 1;
        let Some(report) = report.filter(|report| report.passed + report.failed.len() == failed.len()) else {
            is_understood = false;
            break;
        };
        for test in failed.extract_if(.., |test| !report.failed.contains(test)) {
            session.record_flake(name(&test), error(&test), Some(lost));
        }
    }
    let unexcused = failed.iter().filter(|test| !session.record_failure(name(test), error(test))).count();
    Ok(match exit {
        _ if is_understood && unexcused == 0 => Exit::SUCCESS,
        Exit::SUCCESS => TESTS_FAILED,
        exit => exit,
    })
}

/// The arguments without those that choose tests by name.
fn options(arguments: &[OsString]) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next().filter(|word| *word != "--") {
        if FLAGS_WITH_VALUES.iter().any(|flag| word == flag) {
            kept.extend([word].into_iter().chain(words.next()).cloned());
        } else if word.as_encoded_bytes().starts_with(b"-") && word != "--exact" {
            kept.push(word.clone());
        }
    }
    kept
}

/// There is a report only if every test ran, and the failed tests account for the status.
fn attempt(words: &[OsString]) -> Result<(Exit, Option<Report>)> {
    let mut report = Report::default();
    let read = |line: &[u8]| report.read(String::from_utf8_lossy(line).trim_end());
    let ended = wrapper::run(words, Watch::Live(Stream::Stdout), read)?;
    let expected = if report.failed.is_empty() { Exit::SUCCESS } else { TESTS_FAILED };
    Ok((ended.exit, (report.is_whole && ended.exit == expected && !ended.was_interrupted).then_some(report)))
}

/// Tests may print a report of their own, so the first count and the last summary are the ones that count.
#[derive(Default)]
struct Report {
    planned: Option<usize>,
    is_whole: bool,
    passed: usize,
    failed: Vec<String>,
    errors: BTreeMap<String, FirstError>,
    /// The names under the latest heading `failures:`.
    listed: Option<Vec<String>>,
    /// The test whose output is being shown.
    shown: Option<String>,
}

impl Report {
    fn read(&mut self, line: &str) {
        if let Some(count) = line.strip_prefix("running ").filter(|_| self.planned.is_none()) {
            self.planned = count.split(' ').next().and_then(|count| count.parse().ok());
        } else if let Some(test) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            self.shown = Some(test.into());
        } else if line == "failures:" {
            self.listed = Some(Vec::new());
        } else if let Some((_, counts)) = line.strip_prefix("test result: ").and_then(|rest| rest.split_once(". ")) {
            let count = |word| counts.split("; ").find_map(|part| part.strip_suffix(word)?.parse::<usize>().ok());
            let total: Option<usize> = [" passed", " failed", " ignored", " measured"].into_iter().map(count).sum();
            self.failed = self.listed.take().filter(|_| count(" failed") != Some(0)).unwrap_or_default();
            self.passed = count(" passed").unwrap_or(0);
            self.is_whole = total == self.planned && count(" failed") == Some(self.failed.len());
        } else {
            if let (Some(listed), Some(test)) = (&mut self.listed, line.strip_prefix("    ")) {
                listed.push(test.into());
            }
            if let Some(test) = &self.shown {
                self.errors.entry(test.clone()).or_default().read(line);
            }
        }
    }
}
