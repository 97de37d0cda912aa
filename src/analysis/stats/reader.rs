//! Reads the lines of a log, and counts the lines that are incomplete or were not written by dobara.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufRead, Read};
use std::time::SystemTime;

use serde::Deserialize;

use super::failing_lines::most_telling;
use crate::encoding::{decoder, trim_line};
use crate::event::{OtherTests, OutcomeName, RunResult};
use crate::platform::IO_BUFFER_BYTES;
use crate::policy::classify::Verdict;
use crate::policy::transient::FailureClass;
use crate::report::labels::Labels;
use crate::report::log::VERSION;
use crate::text::counted;

/// dobara writes far shorter lines. The rest of a longer line is discarded.
const MAX_LINE_BYTES: u64 = 1 << 20;
const LINE_START: &[u8] = br#"{"v":"#;

pub struct LogLine<'a> {
    pub time: SystemTime,
    pub run_id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// The name stands in for it in a log that has no steps.
    pub step: Cow<'a, str>,
    pub reason: Cow<'a, str>,
    /// What a failed attempt printed that best says why it failed, or else dobara's own error.
    pub failing_line: Option<String>,
    pub flaky_tests: Vec<String>,
    pub other_tests: Option<OtherTests>,
    pub event: LoggedEvent,
    pub json: &'a str,
}

/// The fields that only a run of tests needs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TestFields {
    pub labels: Labels,
    pub item: Option<String>,
    pub failed_tests: Vec<String>,
    pub quarantined_tests: Vec<String>,
    pub test_lost_ms: HashMap<String, u64>,
}

impl LogLine<'_> {
    /// This parses the line again, so that labels cost nothing unless they are used.
    pub fn label(&self, key: &str) -> Option<String> {
        #[derive(Deserialize)]
        struct Labelled {
            labels: Labels,
        }
        serde_json::from_str::<Labelled>(self.json).ok()?.labels.remove(key)
    }

    pub fn test_fields(&self) -> Option<TestFields> {
        serde_json::from_str(self.json).ok()
    }
}

#[derive(Clone, Copy)]
pub enum LoggedEvent {
    Attempt {
        number: u64,
        duration_ms: u64,
        verdict: Verdict,
        timed_out: bool,
        throttled: bool,
        waiting: bool,
        delay_ms: Option<u64>,
    },
    Breaker {
        opened: bool,
    },
    Run {
        result: RunResult,
        attempts: u64,
        waiting_attempts: u64,
        duration_ms: u64,
        fallback: bool,
    },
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
    #[serde(borrow, default)]
    step: Cow<'a, str>,
    output_tail: Option<String>,
    error: Option<String>,
    status: Option<u16>,
    class: Option<FailureClass>,
    attempt: Option<u64>,
    duration_ms: Option<u64>,
    outcome: Option<OutcomeName>,
    verdict: Option<Verdict>,
    delay_ms: Option<u64>,
    #[serde(default)]
    waiting: bool,
    #[serde(default)]
    waiting_attempts: u64,
    to: Option<&'a str>,
    result: Option<RunResult>,
    attempts: Option<u64>,
    #[serde(default)]
    fallback: bool,
    #[serde(default)]
    flaky_tests: Vec<String>,
    other_tests: Option<OtherTests>,
}

pub fn read(log: impl Read, label: &str, skipped: &mut SkippedLines, mut each: impl FnMut(&LogLine)) -> io::Result<()> {
    let mut log = io::BufReader::with_capacity(IO_BUFFER_BYTES, decoder(log, None));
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
        let text = trim_line(&buffer);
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
    match start {
        [b'{', 0, ..] | [0, b'{', ..] => {
            Err(io::Error::other("it is UTF-16 with no byte order mark; save it as UTF-8"))
        }
        _ => Ok(()),
    }
}

fn parse(text: &[u8]) -> Option<LogLine<'_>> {
    let json = str::from_utf8(text).ok()?;
    let fields: RawLine = serde_json::from_str(json).ok()?;
    let failed = fields.verdict.is_some_and(|verdict| verdict != Verdict::Success);
    let texts = [&fields.output_tail, &fields.error].into_iter().flatten();
    let failing_line = texts.filter(|_| failed).find_map(|text| most_telling(text));
    let event = match (fields.v, fields.event) {
        (VERSION, "attempt") => LoggedEvent::Attempt {
            number: fields.attempt?,
            duration_ms: fields.duration_ms?,
            verdict: fields.verdict?,
            timed_out: fields.outcome == Some(OutcomeName::Timeout),
            throttled: failed && is_throttled(&fields, failing_line.as_deref()),
            waiting: fields.waiting,
            delay_ms: fields.delay_ms,
        },
        (VERSION, "breaker") => LoggedEvent::Breaker { opened: fields.to? == "open" },
        (VERSION, "run") => LoggedEvent::Run {
            result: fields.result?,
            attempts: fields.attempts?,
            waiting_attempts: fields.waiting_attempts,
            duration_ms: fields.duration_ms?,
            fallback: fields.fallback,
        },
        _ => return None,
    };
    let time = humantime::parse_rfc3339(fields.time).ok()?;
    let RawLine { run_id, name, step, reason, flaky_tests, other_tests, .. } = fields;
    let step = if step.is_empty() { name.clone() } else { step };
    Some(LogLine { time, run_id, name, step, reason, failing_line, flaky_tests, other_tests, event, json })
}

fn is_throttled(fields: &RawLine, failing_line: Option<&str>) -> bool {
    let says_so = |line: &str| {
        let line = line.to_ascii_lowercase();
        let signs = ["too many requests", "toomanyrequests", "rate limit", "error: 429", "status 429", "http 429"];
        signs.iter().any(|sign| line.contains(sign))
    };
    match fields.status {
        Some(429) => true,
        // GitHub limits with 403 and AWS with 400. dobara calls such a status transient when the reply says so.
        Some(400 | 403) => fields.class == Some(FailureClass::Transient),
        _ => says_so(&fields.reason) || failing_line.is_some_and(says_so),
    }
}

fn why_skipped(text: &[u8]) -> &'static str {
    #[derive(Deserialize)]
    struct Versioned {
        v: Option<f64>,
        batch_id: Option<serde::de::IgnoredAny>,
    }
    match serde_json::from_slice(text) {
        Ok(Versioned { batch_id: Some(_), .. }) => "begins a batch's --journal; stats reads what --log writes",
        Ok(Versioned { v: Some(version), .. }) if version > VERSION as f64 => {
            "is in a later format than this dobara reads"
        }
        Ok(Versioned { v: Some(_), .. }) => "lacks a field, or has a number, word or time that dobara does not write",
        Ok(Versioned { v: None, .. }) => "was not written by dobara",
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
