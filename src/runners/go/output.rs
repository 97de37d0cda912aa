//! Reads a Go test program's output, and passes it on so that several attempts read as one run.
//!
//! Output is live until a test fails. From there it is held until it is known whether the attempt is the last, since
//! `-json`, gotestsum and the like would count each `--- FAIL` line as a failed test.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use crate::platform::stdio::Stream;

/// Under `-json`, this starts each line that is the testing package's own.
const MARKER: char = '\x16';

/// Whether the test is the other one, or one of its subtests.
pub fn is_within(test: &str, other: &str) -> bool {
    test.strip_prefix(other).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Start,
    /// Says whose output follows.
    Switch,
    Pass,
    Skip,
    Fail,
    Other,
}

struct Line {
    kind: Kind,
    /// Empty for a line of the package itself.
    test: String,
    bytes: Vec<u8>,
}

/// What one attempt has printed.
#[derive(Default)]
pub struct Attempt {
    /// The tests ran to their end, with no panic or exit among them.
    pub has_finished: bool,
    pub has_timed_out: bool,
    failed: BTreeSet<String>,
    passed: BTreeSet<String>,
    errors: BTreeMap<String, String>,
    current: String,
}

impl Attempt {
    /// Leaves out a test that has a failed subtest.
    pub fn failed_tests(&self) -> Vec<String> {
        let is_parent = |test: &String| {
            let start = format!("{test}/");
            self.failed.range(start.clone()..).next().is_some_and(|next| next.starts_with(&start))
        };
        self.failed.iter().filter(|test| !is_parent(test)).cloned().collect()
    }

    pub fn has_passed(&self, test: &str) -> bool {
        self.passed.contains(test)
    }

    pub fn error(&self, test: &str) -> String {
        self.errors.get(test).cloned().unwrap_or_default()
    }

    fn read(&mut self, text: &str, needs_marker: bool) -> Kind {
        let own = if needs_marker { text.strip_prefix(MARKER) } else { Some(text) };
        if let Some((kind, test)) = own.and_then(framing) {
            match kind {
                Kind::Fail => drop(self.failed.insert(test.into())),
                Kind::Pass => drop(self.passed.insert(test.into())),
                _ => {}
            }
            self.current = test.into();
            return kind;
        }
        self.has_timed_out |= text.starts_with("panic: test timed out");
        if matches!(own, Some("FAIL" | "PASS")) {
            self.has_finished = true;
            self.current.clear();
        } else if is_message(text) && !self.errors.contains_key(&self.current) {
            self.errors.insert(self.current.clone(), text.trim().into());
        }
        Kind::Other
    }
}

fn framing(text: &str) -> Option<(Kind, &str)> {
    if let Some(rest) = text.strip_prefix("=== ") {
        let mut words = rest.split_whitespace();
        let kind = match words.next()? {
            "RUN" => Kind::Start,
            "NAME" | "CONT" | "PAUSE" => Kind::Switch,
            _ => return None,
        };
        return Some((kind, words.next().unwrap_or_default()));
    }
    // A test's own output may have left the line unfinished.
    let (report, _) = text.strip_suffix("s)")?.rsplit_once(" (")?;
    let (report, test) = report.rsplit_once(": ").filter(|(_, test)| !test.contains(' '))?;
    let kinds = [("--- FAIL", Kind::Fail), ("--- PASS", Kind::Pass), ("--- SKIP", Kind::Skip)];
    kinds.into_iter().find(|(end, _)| report.ends_with(end)).map(|(_, kind)| (kind, test))
}

fn is_message(text: &str) -> bool {
    text.starts_with("panic: ") || text.starts_with("    ") && text.contains(".go:")
}

pub struct Relay {
    needs_marker: bool,
    attempt: Attempt,
    /// `None` until a test has failed.
    held: Option<Vec<Line>>,
    /// The tests whose start, and whose result, have been passed on.
    started: BTreeSet<String>,
    reported: BTreeSet<String>,
    is_repeat: bool,
}

impl Relay {
    pub fn new(needs_marker: bool) -> Self {
        let (started, reported) = Default::default();
        Self { needs_marker, attempt: Attempt::default(), held: None, started, reported, is_repeat: false }
    }

    pub fn attempt(&self) -> &Attempt {
        &self.attempt
    }

    pub fn take(&mut self, bytes: &[u8]) {
        let kind = self.attempt.read(String::from_utf8_lossy(bytes).trim_end(), self.needs_marker);
        let test = &self.attempt.current;
        if kind == Kind::Fail || self.held.is_some() {
            return self.held.get_or_insert_default().push(Line { kind, test: test.clone(), bytes: bytes.into() });
        }
        match kind {
            Kind::Start => drop(self.started.insert(test.clone())),
            Kind::Pass | Kind::Skip => drop(self.reported.insert(test.clone())),
            _ => {}
        }
        write(bytes);
    }

    /// Shows what the failed tests printed, as remarks that no reader takes for results.
    pub fn start_again(&mut self) {
        let attempt = std::mem::take(&mut self.attempt);
        for line in self.held.replace(Vec::new()).unwrap_or_default() {
            if attempt.failed.contains(&line.test) && matches!(line.kind, Kind::Fail | Kind::Other) {
                let text = String::from_utf8_lossy(&line.bytes).replace(MARKER, "").replace("--- FAIL:", "failed:");
                write(format!("dobara: earlier attempt: {}\n", text.trim_end()).as_bytes());
            }
        }
        self.is_repeat = true;
    }

    /// Passes on the last attempt, without what the first has already told.
    pub fn finish(mut self) {
        let marker = if self.needs_marker { MARKER.to_string() } else { String::new() };
        let held = self.held.take().unwrap_or_default();
        if self.is_repeat {
            // A reader takes a test with no result for a failed one.
            let seen: BTreeSet<&String> = held.iter().map(|line| &line.test).collect();
            for test in self.started.iter().rev().filter(|test| !self.reported.contains(*test) && !seen.contains(test))
            {
                write(format!("{marker}--- SKIP: {test} (0.00s)\n").as_bytes());
            }
        }
        let is_clean = self.attempt.has_finished;
        for Line { kind, test, bytes } in held {
            // A crash's report follows whichever test came last.
            let is_old = self.reported.contains(&test) && !self.attempt.failed.contains(&test);
            if !self.is_repeat {
                write(&bytes);
            } else if is_old && (is_clean || kind != Kind::Other) {
                continue;
            } else if kind == Kind::Start && self.started.contains(&test) && !self.reported.contains(&test) {
                write(format!("{marker}=== NAME  {test}\n").as_bytes());
            } else {
                write(&bytes);
            }
        }
    }
}

/// If Go has stopped reading, there is nobody to tell.
fn write(bytes: &[u8]) {
    let _ = Stream::Stdout.write_all(bytes);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn the_innermost_failure_is_named(subtest in "[!-.0-~é]{1,12}", junk in "\\PC{0,20}") {
            let (mut attempt, name) = (Attempt::default(), format!("TestA/{subtest}"));
            for line in [&junk, &format!("{junk}--- FAIL: TestA (0.00s)"), &format!("    --- FAIL: {name} (1.25s)")] {
                attempt.read(line, false);
            }
            prop_assert_eq!(attempt.failed_tests(), [name]);
        }
    }
}
