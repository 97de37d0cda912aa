//! Reads the lines of a log, and counts those that are incomplete or were not written by dobara.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};
use std::time::SystemTime;

use serde::Deserialize;

use crate::event::{OutcomeName, RunResult};
use crate::platform::{IO_BUFFER_BYTES, small_file};
use crate::policy::classify::Verdict;
use crate::report::log::VERSION;
use crate::text::counted;

/// This is far more than dobara writes. The rest of a longer line is discarded.
const MAX_LINE_BYTES: u64 = 1 << 20;
const LINE_START: &[u8] = br#"{"v":"#;

pub struct LogLine<'a> {
    pub time: SystemTime,
    pub run_id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub reason: Cow<'a, str>,
    pub event: LoggedEvent,
}

#[derive(Clone, Copy)]
pub enum LoggedEvent {
    Attempt { number: u64, duration_ms: u64, verdict: Verdict, timed_out: bool, delay_ms: Option<u64> },
    Breaker { opened: bool },
    Run { result: RunResult, attempts: u64, duration_ms: u64, fallback: bool },
}

#[derive(Default)]
pub struct SkippedLines {
    pub lines: u64,
    /// The position of the first skipped line and what is wrong with it. Its text is left out, as it may hold secrets.
    first: Option<String>,
}

impl SkippedLines {
    pub fn notice(&self) -> Option<String> {
        let lines = counted(self.lines, "torn or foreign line");
        Some(format!("skipped {lines}, starting with {}", self.first.as_ref()?))
    }
}

/// The fields of every kind of `event::LogEntry`, flat and borrowed. Serde reads a tagged enum by first
/// copying the whole line into a tree, which is several times slower.
#[derive(Deserialize)]
struct RawLine<'a> {
    v: u64,
    event: &'a str,
    time: &'a str,
    #[serde(borrow)]
    run_id: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, default)]
    reason: Cow<'a, str>,
    attempt: Option<u64>,
    duration_ms: Option<u64>,
    outcome: Option<OutcomeName>,
    verdict: Option<Verdict>,
    delay_ms: Option<u64>,
    to: Option<&'a str>,
    result: Option<RunResult>,
    attempts: Option<u64>,
    #[serde(default)]
    fallback: bool,
}

pub fn read(log: impl Read, label: &str, skipped: &mut SkippedLines, mut each: impl FnMut(&LogLine)) -> io::Result<()> {
    let mut log = io::BufReader::with_capacity(IO_BUFFER_BYTES, small_file::decoded(log));
    refuse_other_encodings(log.fill_buf()?)?;
    let (mut buffer, mut number) = (Vec::new(), 0_u64);
    loop {
        buffer.clear();
        let length = (&mut log).take(MAX_LINE_BYTES).read_until(b'\n', &mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        if length as u64 == MAX_LINE_BYTES && !buffer.ends_with(b"\n") {
            log.skip_until(b'\n')?;
        }
        number += 1;
        let text = buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&buffer).trim_ascii();
        if let Some(line) = parse(text) {
            each(&line);
        } else if !text.is_empty() {
            skipped.lines += 1;
            skipped.first.get_or_insert_with(|| format!("{label}:{number}, which {}", why_skipped(text)));
            // A torn line has no line end, so the next writer's line follows it at once.
            let appended = memchr::memmem::rfind(text, LINE_START).and_then(|start| parse(text.get(start..)?));
            appended.iter().for_each(&mut each);
        }
    }
}

fn refuse_other_encodings(start: &[u8]) -> io::Result<()> {
    Err(io::Error::other(match start {
        [0x1f, 0x8b, ..] => "it is compressed; try 'gzip -dc FILE | dobara stats -'",
        [b'{', 0, ..] | [0, b'{', ..] => "it is UTF-16 with no byte order mark; save it as UTF-8",
        _ => return Ok(()),
    }))
}

fn parse(text: &[u8]) -> Option<LogLine<'_>> {
    let fields: RawLine = serde_json::from_str(str::from_utf8(text).ok()?).ok()?;
    let event = match (fields.v, fields.event) {
        (VERSION, "attempt") => LoggedEvent::Attempt {
            number: fields.attempt?,
            duration_ms: fields.duration_ms?,
            verdict: fields.verdict?,
            timed_out: fields.outcome == Some(OutcomeName::Timeout),
            delay_ms: fields.delay_ms,
        },
        (VERSION, "breaker") => LoggedEvent::Breaker { opened: fields.to? == "open" },
        (VERSION, "run") => LoggedEvent::Run {
            result: fields.result?,
            attempts: fields.attempts?,
            duration_ms: fields.duration_ms?,
            fallback: fields.fallback,
        },
        _ => return None,
    };
    let time = humantime::parse_rfc3339(fields.time).ok()?;
    Some(LogLine { time, run_id: fields.run_id, name: fields.name, reason: fields.reason, event })
}

fn why_skipped(text: &[u8]) -> &'static str {
    #[derive(Deserialize)]
    struct Versioned {
        v: Option<f64>,
    }
    match serde_json::from_slice(text) {
        Ok(Versioned { v: Some(version) }) if version > VERSION as f64 => "is in a later format than this dobara reads",
        Ok(Versioned { v: Some(_) }) => "lacks a field, or has a number, word or time that dobara does not write",
        Ok(Versioned { v: None }) => "was not written by dobara",
        Err(_) if text.trim_ascii().contains(&b'\r') => "has a carriage return in it, where a line feed should be",
        Err(_) => "is not one whole JSON object of a log",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const WHOLE: &str = r#"{"v":1,"time":"2026-01-02T03:04:05.678Z","run_id":"a","name":"é\"","event":"run","result":"success","attempts":1,"duration_ms":5}"#;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_torn_line_costs_only_itself(cut in 1..WHOLE.len(), noise: Vec<u8>) {
            let log = [WHOLE.as_bytes(), b"\n", &noise, b"\n", &WHOLE.as_bytes()[..cut], WHOLE.as_bytes(), b"\r\n"].concat();
            let (mut skipped, mut names) = (SkippedLines::default(), Vec::new());
            read(log.as_slice(), "log", &mut skipped, |line| names.push(line.name.to_string())).unwrap();
            prop_assert_eq!(names, ["é\"", "é\""]);
            prop_assert!(skipped.lines >= 1);
        }
    }
}
