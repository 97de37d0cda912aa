//! Decides which sightings of a test are flakes: a pass on a retry, or a failure and a pass on one commit.

use std::collections::{HashMap, HashSet};

use super::runs::{Sighting, TestRun, TestRuns};

/// More failures at once suggest a fault that they share, as for `--max-failed-tests`.
const MAX_FAILED_TOGETHER: usize = 10;

/// A setup and a commit.
type Build = (u64, u64);

#[derive(Default)]
pub struct Flakes<'a> {
    /// For each build in which a test failed, the number of runs in which every test that is not named passed.
    passing_runs: HashMap<Build, i64>,
    /// What to add to that number for one test.
    corrections: HashMap<(Build, &'a str), i64>,
}

#[derive(Clone, Copy)]
pub enum Verdict {
    Flaky { lost_ms: Option<u64> },
    Failed,
}

impl<'a> Flakes<'a> {
    pub fn new(runs: &'a TestRuns) -> Self {
        let runs = || runs.iter().map(|(_, run)| run);
        // Runs that are alike on one page of a CI system may be legs of a matrix, which prove nothing of each other.
        let mut seen = HashSet::new();
        let is_repeated = |run: &&TestRun| run.url.is_some_and(|url| !seen.insert(run.setup ^ url.rotate_left(1)));
        let with_legs: HashSet<u64> = runs().filter(is_repeated).map(|run| run.setup).collect();

        let mut flakes = Self::default();
        let failing = runs().filter(|run| failures(run) > 0 && !with_legs.contains(&run.setup));
        flakes.passing_runs.extend(failing.filter_map(build).map(|build| (build, 0)));
        for run in runs() {
            let Some(build) = build(run) else { continue };
            let Some(passing_runs) = flakes.passing_runs.get_mut(&build) else { continue };
            *passing_runs += i64::from(run.has_passed());
            for (test, sighting) in run.tests() {
                let has_passed = matches!(sighting, Sighting::Flaky { .. });
                *flakes.corrections.entry((build, test)).or_default() +=
                    i64::from(has_passed) - i64::from(run.has_passed());
            }
        }
        flakes
    }

    /// Judges each test that the run names.
    pub fn judge(&self, run: &'a TestRun) -> impl Iterator<Item = (&'a str, Verdict)> {
        let failures = failures(run);
        // The whole run had to be repeated. A summary has no duration of its own.
        let duration_ms = run.details.as_ref().map(|details| details.duration_ms).filter(|millis| *millis > 0);
        let failed = run.tests().iter().filter(|(_, sighting)| *sighting == Sighting::Failed).count() as u64;
        run.tests().iter().map(move |(test, sighting)| {
            let verdict = match *sighting {
                Sighting::Flaky { lost_ms } => Verdict::Flaky { lost_ms },
                _ if failures > MAX_FAILED_TOGETHER || !self.passed_elsewhere(run, test) => Verdict::Failed,
                Sighting::Failed => Verdict::Flaky { lost_ms: duration_ms.map(|millis| millis / failed) },
                Sighting::Quarantined => Verdict::Flaky { lost_ms: None },
            };
            (&**test, verdict)
        })
    }

    fn passed_elsewhere(&self, run: &TestRun, test: &'a str) -> bool {
        let passes = |build| Some(self.passing_runs.get(&build)? + self.corrections.get(&(build, test))?);
        build(run).and_then(passes).is_some_and(|passes| passes > 0)
    }
}

fn build(run: &TestRun) -> Option<Build> {
    Some((run.setup, run.commit?))
}

fn failures(run: &TestRun) -> usize {
    run.tests().iter().filter(|(_, sighting)| !matches!(sighting, Sighting::Flaky { .. })).count()
}
