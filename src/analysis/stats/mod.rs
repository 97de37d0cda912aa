//! Gathers statistics for each name from attempt logs, in one pass and in bounded memory.

mod advice;
mod distribution;
mod json;
mod name_stats;
mod open_runs;
mod page;
mod reader;

use std::collections::HashMap;
use std::io::{self, Read};
use std::time::SystemTime;

use name_stats::{NameStats, RunCounts};
use open_runs::OpenRuns;
pub use page::Detail;
use reader::{LogLine, LoggedEvent, SkippedLines};

const MAX_NAMES: usize = 1000;
const MAX_NAME_BYTES: usize = 512;
const OTHER_NAMES: &str = "(other names)";

/// Selects the log lines that are counted.
#[derive(Default)]
pub struct Filter {
    pub name: Option<String>,
    pub since: Option<SystemTime>,
}

/// Accumulates the lines of one or more logs. `finish` turns it into `Stats`.
#[derive(Default)]
pub struct StatsCollector {
    filter: Filter,
    indexes: HashMap<String, usize>,
    names: Vec<NameStats>,
    open_runs: OpenRuns,
    skipped: SkippedLines,
}

pub struct Stats {
    /// These are sorted by the share of runs that needed a retry, highest first.
    names: Vec<NameStats>,
    total: RunCounts,
    pub skipped: SkippedLines,
}

impl StatsCollector {
    pub fn new(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }

    /// `label` names the log in a message.
    pub fn read(&mut self, log: impl Read, label: &str) -> io::Result<()> {
        let mut skipped = std::mem::take(&mut self.skipped);
        reader::read(log, label, &mut skipped, |line| self.add(line))?;
        self.skipped = skipped;
        Ok(())
    }

    fn add(&mut self, line: &LogLine) {
        let Filter { name, since } = &self.filter;
        if name.as_ref().is_some_and(|name| *name != line.name) || since.is_some_and(|since| line.time < since) {
            return;
        }
        let index = self.index_of(truncated(&line.name, MAX_NAME_BYTES));
        match line.event {
            LoggedEvent::Attempt { number, .. } => self.open_runs.attempt(&line.run_id, index, number),
            LoggedEvent::Run { attempts, .. } => self.open_runs.end(&line.run_id, index, attempts),
            LoggedEvent::Breaker { .. } => {}
        }
        if let Some(stats) = self.names.get_mut(index) {
            stats.add(line);
        }
    }

    fn index_of(&mut self, name: &str) -> usize {
        if let Some(index) = self.indexes.get(name) {
            return *index;
        }
        let index = self.indexes.len();
        if index < MAX_NAMES {
            self.indexes.insert(name.into(), index);
            self.names.push(NameStats::new(name));
        } else if self.names.len() == MAX_NAMES {
            self.names.push(NameStats { is_overflow: true, ..NameStats::new(OTHER_NAMES) });
        }
        index
    }

    pub fn finish(self) -> Stats {
        let mut names = self.names;
        for (index, count) in self.open_runs.unfinished() {
            if let Some(stats) = names.get_mut(index) {
                stats.counts.unfinished += count;
            }
        }
        let flakiness = |NameStats { counts, .. }: &NameStats| {
            (counts.share(counts.succeeded_after_retry), counts.share(counts.failed), counts.runs)
        };
        names.sort_by(|a, b| {
            let flakier = flakiness(b).partial_cmp(&flakiness(a)).unwrap_or(std::cmp::Ordering::Equal);
            a.is_overflow.cmp(&b.is_overflow).then(flakier).then_with(|| a.name.cmp(&b.name))
        });
        let total = names.iter().fold(RunCounts::default(), |total, stats| total.plus(&stats.counts));
        Stats { names, total, skipped: self.skipped }
    }
}

fn truncated(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
