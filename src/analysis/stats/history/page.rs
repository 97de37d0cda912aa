//! Lays out the tests' history: which test to mend first, and then a table for each state and for the groups.

use super::{Figures, History, MAX_LISTED, State, TestHistory, date};
use crate::analysis::page::{Block, Column, Row, Table, percent};
use crate::analysis::stats::page::time;
use crate::analysis::stats::{GroupBy, NameLimits};
use crate::text::counted;

const NOT_KNOWN: &str = "–";
/// The marks that a terminal has room for.
const NARROW_MARKS: usize = 10;

/// A column, and how to fill it.
type Field<'a, T> = (Column, &'a dyn Fn(&T) -> String);

impl History {
    pub(in crate::analysis::stats) fn blocks(&self, limits: NameLimits, by: &GroupBy) -> Vec<Block> {
        let mut blocks = Vec::new();
        if let Some(worst) = self.in_state(State::Flaky).next() {
            let place = worst.repo.as_ref().map(|repo| format!(" in {repo}")).unwrap_or_default();
            blocks.push(Block::Heading(format!("Mend first: {}{place}", worst.test)));
            blocks.push(Block::Text(verdict(&worst.figures)));
        }
        for (state, head) in
            [(State::Flaky, "flaky test"), (State::Failing, "still failing"), (State::Healthy, "healthy again")]
        {
            let tests: Vec<_> = self.in_state(state).take(limits.listed.min(MAX_LISTED)).collect();
            blocks.extend(self.tests_table(&tests, state, head, limits.is_wide));
            let rest = self.in_state(state).count() - tests.len();
            blocks.extend((rest > 0).then(|| Block::Text(format!("{} not shown.", counted(rest as u64, "more test")))));
        }
        if !blocks.is_empty() {
            blocks.push(Block::MarksLegend);
        }
        if self.listed().any(|test| test.figures.runs.is_none()) {
            let text = "A log of dobara 0.1.0 does not say which runs ran tests, so a test that it names has no rate.";
            blocks.push(Block::Text(text.into()));
        }
        if matches!(by, GroupBy::Label(_)) && !self.groups.is_empty() {
            blocks.push(Block::Text(format!("The runs of tests by {}, and those with a flake:", by.key())));
            blocks.push(self.groups_table(limits));
        }
        blocks
    }

    fn tests_table(&self, tests: &[&TestHistory], state: State, head: &'static str, is_wide: bool) -> Option<Block> {
        let first = tests.first()?;
        let has_steps = tests.iter().any(|test| test.step != first.step);
        let place = |test: &TestHistory| {
            let parts = [test.repo.as_deref().filter(|_| self.repos > 1), has_steps.then_some(&test.step)];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        };
        let marks = |test: &TestHistory| {
            let hidden = if is_wide { 0 } else { test.recent.len().saturating_sub(NARROW_MARKS) };
            test.recent.iter().skip(hidden).map(|mark| mark.sign()).collect()
        };
        let is_failing = state == State::Failing;
        let fields: [(bool, Field<TestHistory>); 11] = [
            (true, (Column::Text(head), &|test| test.test.to_string())),
            (has_steps || self.repos > 1, (Column::Text("in"), &place)),
            (true, (Column::Number("runs"), &|test| test.figures.runs())),
            (is_failing, (Column::Number("failed"), &|test| test.failures.to_string())),
            (true, (Column::Number("flakes"), &|test| test.figures.flakes.to_string())),
            (!is_failing, (Column::Number("rate"), &|test| test.figures.rate())),
            (!is_failing, (Column::Number("time lost"), &|test| test.figures.time_lost())),
            (is_wide, (Column::Number("first seen"), &|test| or_not_known(date(test.figures.first_seen)))),
            (is_wide, (Column::Number("last seen"), &|test| or_not_known(date(test.figures.last_seen)))),
            (true, (Column::Marks("recent"), &marks)),
            (
                is_wide && tests.iter().any(|test| test.figures.last_url.is_some()),
                (Column::Link("last run"), &|test| test.figures.url()),
            ),
        ];
        Some(table(&fields, tests.iter().copied()))
    }

    fn groups_table(&self, limits: NameLimits) -> Block {
        let has_links = limits.is_wide && self.groups.iter().any(|group| group.figures.last_url.is_some());
        let fields: [(bool, Field<super::GroupHistory>); 8] = [
            (true, (Column::Text("group"), &|group| group.name.clone())),
            (true, (Column::Number("runs"), &|group| group.figures.runs())),
            (true, (Column::Number("flaky"), &|group| group.figures.flakes.to_string())),
            (true, (Column::Number("rate"), &|group| group.figures.rate())),
            (true, (Column::Number("time lost"), &|group| group.figures.time_lost())),
            (true, (Column::Number("first seen"), &|group| or_not_known(date(group.figures.first_seen)))),
            (true, (Column::Number("last seen"), &|group| or_not_known(date(group.figures.last_seen)))),
            (has_links, (Column::Link("last run"), &|group| group.figures.url())),
        ];
        table(&fields, self.groups.iter().take(limits.listed))
    }
}

/// Each field comes with whether it is shown.
fn table<'a, T: 'a>(fields: &[(bool, Field<T>)], rows: impl Iterator<Item = &'a T>) -> Block {
    let shown = || fields.iter().filter(|(is_shown, _)| *is_shown).map(|(_, field)| field);
    let row = |row| Row::new(shown().map(|(_, cell)| cell(row)).collect::<Vec<_>>());
    Block::Table(Table { columns: shown().map(|(column, _)| *column).collect(), rows: rows.map(row).collect() })
}

fn verdict(figures: &Figures) -> String {
    let cost = figures.time_lost_ms.map(|_| format!(", which cost {}", figures.time_lost())).unwrap_or_default();
    let [first, last] = [figures.first_seen, figures.last_seen].map(|time| or_not_known(date(time)));
    let when = if first == last { format!("on {last}") } else { format!("from {first} to {last}") };
    format!("It was {} {when}{cost}.", figures.how_flaky())
}

fn or_not_known(text: Option<String>) -> String {
    text.unwrap_or_else(|| NOT_KNOWN.into())
}

impl Figures {
    pub(super) fn how_flaky(&self) -> String {
        match self.runs {
            Some(runs) => format!("flaky in {} of {}", self.flakes, counted(runs as u64, "run")),
            None => format!("flaky in {}", counted(self.flakes as u64, "run")),
        }
    }

    fn runs(&self) -> String {
        or_not_known(self.runs.map(|runs| runs.to_string()))
    }

    fn rate(&self) -> String {
        or_not_known(self.flake_rate.map(percent))
    }

    fn time_lost(&self) -> String {
        let at_least = if self.untimed_flakes > 0 { "≥" } else { "" };
        or_not_known(self.time_lost_ms.map(|millis| format!("{at_least}{}", time(millis))))
    }

    fn url(&self) -> String {
        self.last_url.as_deref().unwrap_or_default().into()
    }
}
