//! `stats --quarantine`: writes the flakiest tests as a quarantine, and says what was left out of it.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};

use super::{History, MIN_HEALTHY_PASSES, State, TestHistory, date};
use crate::runners::quarantine::Quarantine;
use crate::text::printable;

const MAX_NEW_ENTRIES: usize = 20;
/// One flake may be the fault of the machine.
const MIN_FLAKES: usize = 2;
const MAX_REMARKS: usize = 100;
/// Starts a comment that is written anew each time.
const REMARK: &str = "# stats: ";

type ByName<'a> = BTreeMap<&'a str, Vec<&'a TestHistory>>;

impl History {
    /// `current` is the text of the quarantine so far. Its lines are kept as they are, but for its healthy entries.
    pub fn quarantine(&self, current: &str) -> Result<String> {
        ensure!(
            self.repos < 2,
            "a quarantine is for one repository, and these logs have the tests of {}; choose one with --only repo=NAME",
            self.repos
        );
        // An entry covers its test in every step.
        let mut by_name = ByName::new();
        self.tests.iter().for_each(|test| by_name.entry(&test.test).or_default().push(test));
        let steps = |name: &str| by_name.get(name).map_or(&[][..], Vec::as_slice);
        let is_failing = |name: &str| steps(name).iter().any(|test| test.state == State::Failing);

        let (mut lines, mut remarks, mut done) = (Vec::new(), Vec::new(), HashSet::new());
        for line in current.lines().filter(|line| !line.starts_with(REMARK)) {
            let Some(name) = Quarantine::name_on(line) else {
                lines.push(line.to_owned());
                continue;
            };
            if self.is_healthy(&name, &by_name) {
                remarks.push(format!("healthy again, so removed: {name}"));
            } else {
                remarks.extend(is_failing(&name).then(|| format!("kept, but still failing: {name}")));
                lines.push(line.to_owned());
            }
            done.insert(name);
        }

        let mut added = 0;
        for test in self.tests.iter().filter(|test| done.insert(test.test.to_string())) {
            let (name, figures) = (&*test.test, &test.figures);
            let why_not = if is_failing(name) {
                "still failing, so not listed"
            } else if test.state == State::Healthy && self.is_healthy(name, &by_name) {
                "healthy again"
            } else if test.state != State::Flaky {
                continue;
            } else if figures.flakes < MIN_FLAKES {
                "flaky only once, so not listed"
            } else if added == MAX_NEW_ENTRIES {
                "flaky, but not among the worst"
            } else if let Some(entry) = Quarantine::entry_for(name) {
                let last = date(figures.last_seen).unwrap_or_default();
                lines.push(format!("{entry}  # {}, last on {last}", figures.how_flaky()));
                added += 1;
                continue;
            } else {
                "flaky, but no entry would match it alone"
            };
            if remarks.len() < MAX_REMARKS {
                remarks.push(format!("{why_not}: {name}"));
            }
        }
        if lines.is_empty() {
            remarks.insert(0, "no test needs a quarantine".into());
        }
        let remarks = remarks.iter().map(|remark| printable(&format!("{REMARK}{remark}")));
        Ok(lines.into_iter().chain(remarks).map(|line| line + "\n").collect())
    }

    fn is_healthy(&self, name: &str, by_name: &ByName) -> bool {
        let has_recovered = |test: &TestHistory| {
            test.state == State::Healthy || (test.state == State::Fixed && test.passes_since >= MIN_HEALTHY_PASSES)
        };
        // An entry also covers Go's subtests.
        let start = format!("{name}/");
        let parts = by_name.range(start.as_str()..).take_while(|(other, _)| other.starts_with(&start));
        let mut tests = by_name.get(name).into_iter().chain(parts.map(|(_, tests)| tests)).flatten().peekable();
        if tests.peek().is_some() {
            return tests.all(|test| has_recovered(test));
        }
        // No log says which suite has a test that never failed, so every suite must have passed.
        self.fewest_passes >= MIN_HEALTHY_PASSES && Quarantine::entry_for(name).is_some()
    }
}
