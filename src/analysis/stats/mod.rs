//! Gathers statistics from attempt logs, in one pass and in bounded memory.

mod advice;
mod copies;
mod days;
mod distribution;
mod failing_lines;
mod flaky_tests;
mod group_stats;
mod grouping;
mod history;
mod json;
pub mod log_files;
mod open_runs;
mod page;
mod reader;
mod throttling;

use std::io::{self, Read};
use std::time::SystemTime;

use crate::report::labels::Label;
use copies::Copies;
use days::Days;
use failing_lines::{FailingLine, FailingLines};
use flaky_tests::{FlakyTest, FlakyTests};
use group_stats::{GroupStats, RunCounts};
pub use grouping::GroupBy;
use grouping::Grouping;
use history::{History, TestRuns};
pub use page::NameLimits;
use reader::{LogLine, SkippedLines};

/// Selects the log lines that are counted.
#[derive(Default)]
pub struct Filter {
    /// A name or a step.
    pub name: Option<String>,
    pub since: Option<SystemTime>,
    pub labels: Vec<Label>,
}

/// Accumulates the lines of one or more logs. `finish` turns it into `Stats`.
pub struct StatsCollector {
    filter: Filter,
    groups: Grouping,
    names: Option<Grouping>,
    days: Days,
    failing_lines: FailingLines,
    flaky_tests: FlakyTests,
    test_runs: TestRuns,
    copies: Copies,
    skipped: SkippedLines,
}

pub struct Stats {
    by: GroupBy,
    /// The groups are sorted by the share of runs that needed a retry, highest first.
    groups: Vec<GroupStats>,
    /// The same runs, grouped by name, or nothing unless that grouping was asked for.
    names: Vec<GroupStats>,
    total: RunCounts,
    days: Days,
    failing_lines: Vec<FailingLine>,
    flaky_tests: Vec<FlakyTest>,
    pub history: History,
    /// Which limits the logs have reached.
    pub limits_reached: Vec<String>,
    pub skipped: SkippedLines,
}

impl StatsCollector {
    /// Only JSON has the names beside the groups, so other forms can save the work.
    pub fn new(filter: Filter, by: GroupBy, with_names: bool) -> Self {
        Self {
            filter,
            groups: Grouping::new(by),
            names: with_names.then(|| Grouping::new(GroupBy::Name)),
            days: Days::default(),
            failing_lines: FailingLines::default(),
            flaky_tests: FlakyTests::default(),
            test_runs: TestRuns::default(),
            copies: Copies::default(),
            skipped: SkippedLines::default(),
        }
    }

    /// `label` names the log in a message.
    pub fn read(&mut self, log: impl Read, label: &str) -> io::Result<()> {
        let mut skipped = std::mem::take(&mut self.skipped);
        self.copies.start_log();
        reader::read(log, label, &mut skipped, |line| self.add(line))?;
        self.skipped = skipped;
        Ok(())
    }

    fn add(&mut self, line: &LogLine) {
        let Filter { name, since, labels } = &self.filter;
        let is_another = name.as_ref().is_some_and(|name| *name != line.name && *name != line.step);
        if is_another || since.is_some_and(|since| line.time < since) {
            return;
        }
        if labels.iter().any(|(key, value)| line.label(key).unwrap_or_default() != *value) || self.copies.has(line.json)
        {
            return;
        }
        let group = self.groups.add(line);
        self.test_runs.add(line, group);
        if let Some(names) = &mut self.names {
            names.add(line);
        }
        self.days.add(line);
        line.failing_line.iter().for_each(|text| self.failing_lines.count(text, &line.step));
        self.flaky_tests.add(line);
    }

    pub fn finish(self) -> Stats {
        let by = self.groups.by.clone();
        let limits_reached = [self.copies.notice(), self.test_runs.notice()].into_iter().flatten().collect();
        let history = History::new(&self.test_runs, &self.groups.names());
        let groups = self.groups.finish();
        Stats {
            by,
            total: groups.iter().fold(RunCounts::default(), |total, stats| total.plus(&stats.counts)),
            groups,
            names: self.names.map(Grouping::finish).unwrap_or_default(),
            days: self.days,
            failing_lines: self.failing_lines.finish(),
            flaky_tests: self.flaky_tests.finish(),
            history,
            limits_reached,
            skipped: self.skipped,
        }
    }
}

fn truncated(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn seconds_since_epoch(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
