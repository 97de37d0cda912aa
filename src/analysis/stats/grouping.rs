//! Sorts log lines into a bounded number of groups, by their step, their name or a label.

use std::collections::HashMap;

use super::group_stats::GroupStats;
use super::open_runs::OpenRuns;
use super::reader::{LogLine, LoggedEvent};
use super::truncated;

pub const MAX_GROUPS: usize = 1000;
const NO_LABEL: &str = "(none)";

#[derive(Clone)]
pub enum GroupBy {
    Step,
    Name,
    Label(String),
}

impl GroupBy {
    pub fn new(key: String) -> Self {
        match key.as_str() {
            "step" => Self::Step,
            "name" => Self::Name,
            _ => Self::Label(key),
        }
    }

    pub fn key(&self) -> &str {
        match self {
            Self::Label(key) => key,
            _ => self.noun(),
        }
    }

    /// What a report calls one group.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Step => "step",
            Self::Name => "name",
            Self::Label(_) => "group",
        }
    }
}

pub struct Grouping {
    pub by: GroupBy,
    indexes: HashMap<String, usize>,
    groups: Vec<GroupStats>,
    open_runs: OpenRuns,
}

impl Grouping {
    pub fn new(by: GroupBy) -> Self {
        Self { by, indexes: HashMap::new(), groups: Vec::new(), open_runs: OpenRuns::default() }
    }

    /// Returns the place of the line's group in `names`.
    pub fn add(&mut self, line: &LogLine) -> usize {
        let index = match &self.by {
            GroupBy::Step => self.index_of(&line.step),
            GroupBy::Name => self.index_of(&line.name),
            GroupBy::Label(key) => self.index_of(line.label(key).as_deref().unwrap_or(NO_LABEL)),
        };
        match line.event {
            LoggedEvent::Attempt { number, .. } => self.open_runs.attempt(&line.run_id, index, number),
            LoggedEvent::Run { attempts, .. } => self.open_runs.end(&line.run_id, index, attempts),
            LoggedEvent::Breaker { .. } => {}
        }
        if let Some(stats) = self.groups.get_mut(index) {
            stats.add(line);
        }
        index
    }

    pub fn names(&self) -> Vec<&str> {
        self.groups.iter().map(|group| group.name.as_str()).collect()
    }

    fn index_of(&mut self, name: &str) -> usize {
        let name = truncated(name, GroupStats::MAX_NAME_BYTES);
        if let Some(index) = self.indexes.get(name) {
            return *index;
        }
        let index = self.indexes.len();
        if index < MAX_GROUPS {
            self.indexes.insert(name.into(), index);
            self.groups.push(GroupStats::new(name));
        } else if self.groups.len() == MAX_GROUPS {
            let others = GroupStats::new(&format!("(other {}s)", self.by.noun()));
            self.groups.push(GroupStats { is_overflow: true, ..others });
        }
        index
    }

    /// Returns the groups, the flakiest first.
    pub fn finish(self) -> Vec<GroupStats> {
        let mut groups = self.groups;
        for (index, count) in self.open_runs.unfinished() {
            if let Some(stats) = groups.get_mut(index) {
                stats.counts.unfinished += count;
            }
        }
        let flakiness = |GroupStats { counts, .. }: &GroupStats| {
            (counts.share(counts.flaky_runs()), counts.share(counts.failed), counts.runs)
        };
        groups.sort_by(|a, b| {
            let flakier = flakiness(b).partial_cmp(&flakiness(a)).unwrap_or(std::cmp::Ordering::Equal);
            a.is_overflow.cmp(&b.is_overflow).then(flakier).then_with(|| a.name.cmp(&b.name))
        });
        groups
    }
}
