//! Keeps the latest runs of tests in order of time, whatever the order of the logs.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::time::SystemTime;

use crate::analysis::stats::reader::{LogLine, LoggedEvent, TestFields};
use crate::analysis::stats::truncated;
use crate::event::{OtherTests, RunResult};

const MAX_BYTES: usize = 32 << 20;
/// What a run and a test in it take without their texts, both here and while their history is worked out.
const RUN_BYTES: usize = 200;
const TEST_BYTES: usize = 400;
/// dobara writes no longer name or label.
const MAX_TEXT_BYTES: usize = 1024;
/// The runs of one repository and step have the same tests, unless they differ in one of these labels.
const SUITE_LABELS: [&str; 5] = ["workflow", "job", "ci_step", "matrix", "shard"];

/// The time of a run, and a hash of its id.
type RunKey = (SystemTime, u64);

#[derive(Default)]
pub struct TestRuns {
    runs: BTreeMap<RunKey, TestRun>,
    bytes: usize,
    /// The latest run that was dropped for lack of room.
    dropped: Option<RunKey>,
}

/// A run that names no test keeps no text: each `u64` here is a hash.
pub struct TestRun {
    pub repo: u64,
    pub suite: u64,
    /// The command, and every label but `commit` and `url`.
    pub setup: u64,
    pub commit: Option<u64>,
    pub url: Option<u64>,
    pub group: usize,
    /// `None` in a log of 0.1.0, which does not mark its other runs of tests.
    pub others: Option<OtherTests>,
    pub details: Option<Box<Details>>,
}

pub struct Details {
    pub repo: Option<Box<str>>,
    pub step: Box<str>,
    pub url: Option<Box<str>>,
    pub duration_ms: u64,
    /// In order of name.
    pub tests: Box<[(Box<str>, Sighting)]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sighting {
    Flaky { lost_ms: Option<u64> },
    Quarantined,
    Failed,
}

impl TestRuns {
    pub fn add(&mut self, line: &LogLine, group: usize) {
        let is_of_tests = line.other_tests.is_some() || !line.flaky_tests.is_empty();
        if !is_of_tests {
            return;
        }
        let key = (line.time, hash(&line.run_id));
        if Some(key) <= self.dropped || self.runs.contains_key(&key) {
            return;
        }
        let Some(run) = TestRun::of(line, group) else { return };
        self.bytes += run.bytes();
        self.runs.insert(key, run);
        while self.bytes > MAX_BYTES
            && let Some((key, oldest)) = self.runs.pop_first()
        {
            (self.bytes, self.dropped) = (self.bytes - oldest.bytes(), Some(key));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (SystemTime, &TestRun)> {
        self.runs.iter().map(|((time, _), run)| (*time, run))
    }

    pub fn notice(&self) -> Option<String> {
        let (count, time) = (self.runs.len(), humantime::format_rfc3339_seconds(self.dropped?.0));
        Some(format!("the tests' history has room only for the {count} runs since {time}; narrow it with --only"))
    }
}

impl TestRun {
    fn of(line: &LogLine, group: usize) -> Option<Self> {
        let LoggedEvent::Run { result, duration_ms, .. } = line.event else { return None };
        let TestFields { mut labels, item, failed_tests, quarantined_tests, test_lost_ms } = line.test_fields()?;
        let (commit, url) = (labels.remove("commit"), labels.remove("url"));
        let repo = labels.get("repo");

        // A runner that is being stopped fails the tests that it has begun.
        let was_stopped = matches!(result, RunResult::Interrupted | RunResult::Timeout)
            || line.reason.ends_with("timeout")
            || line.reason.starts_with("signal");
        let flaky =
            line.flaky_tests.iter().map(|name| (name, Sighting::Flaky { lost_ms: test_lost_ms.get(name).copied() }));
        let quarantined = quarantined_tests.iter().map(|name| (name, Sighting::Quarantined));
        let failed = failed_tests.iter().filter(|_| !was_stopped).map(|name| (name, Sighting::Failed));
        let tests: BTreeMap<_, _> =
            flaky.chain(quarantined).chain(failed).map(|(name, how)| (text(name), how)).collect();
        let details = (!tests.is_empty()).then(|| Details {
            repo: repo.map(|repo| text(repo)),
            step: text(&line.step),
            url: url.as_deref().map(text),
            duration_ms,
            tests: tests.into_iter().collect(),
        });
        Some(Self {
            repo: hash(repo),
            suite: hash((repo, &line.step, &item, SUITE_LABELS.map(|key| labels.get(key)))),
            setup: hash((&line.name, &line.step, &item, &labels)),
            commit: commit.map(hash),
            url: url.map(hash),
            group,
            others: line.other_tests,
            details: details.map(Box::new),
        })
    }

    pub fn has_passed(&self) -> bool {
        matches!(self.others, Some(OtherTests::Passed | OtherTests::PassedOrCached))
    }

    pub fn tests(&self) -> &[(Box<str>, Sighting)] {
        self.details.as_ref().map_or(&[], |details| &details.tests)
    }

    fn bytes(&self) -> usize {
        let Some(details) = &self.details else { return RUN_BYTES };
        let length = |text: &Option<Box<str>>| text.as_deref().map_or(0, str::len);
        let tests: usize = details.tests.iter().map(|(name, _)| TEST_BYTES + name.len()).sum();
        RUN_BYTES + length(&details.repo) + details.step.len() + length(&details.url) + tests
    }
}

fn text(text: &str) -> Box<str> {
    truncated(text, MAX_TEXT_BYTES).replace(['\r', '\n', '\t'], " ").into()
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
