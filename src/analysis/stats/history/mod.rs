//! Each test's history.
//!
//! A log names only the tests that did not simply pass. So a test's runs are those of each *suite* that has named it:
//! the runs of tests of one repository, step and job.

mod flakes;
mod page;
mod quarantine;
mod runs;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::SystemTime;

use flakes::{Flakes, Verdict};
pub use runs::TestRuns;
use runs::{Details, TestRun};
use serde::{Serialize, Serializer};

use crate::analysis::page::Mark;
use crate::event::OtherTests;

/// How many tests of each state a report lists.
const MAX_LISTED: usize = 500;
const RECENT_RUNS: usize = 30;
const MIN_HEALTHY_PASSES: usize = 20;
/// An unchanged test passes for three times its usual gap between failures only once in twenty times.
const HEALTHY_GAPS: usize = 3;

pub struct History {
    /// In order of state, and then the flakiest first.
    tests: Vec<TestHistory>,
    /// The groups that ran tests, the flakiest first.
    pub groups: Vec<GroupHistory>,
    repos: usize,
    /// The fewest passes that any suite has.
    fewest_passes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Flaky,
    /// It failed, and has not passed since.
    Failing,
    /// It was flaky or in quarantine, and has since passed too often for that to be luck.
    Healthy,
    /// It failed and has since passed, but was never flaky. No report lists it.
    Fixed,
}

#[derive(Serialize)]
pub struct TestHistory {
    test: Box<str>,
    repo: Option<Box<str>>,
    step: Box<str>,
    state: State,
    #[serde(flatten)]
    figures: Figures,
    failures: usize,
    /// The runs since the last sighting in which it is sure to have passed.
    passes_since: usize,
    recent: Vec<Mark>,
}

#[derive(Serialize)]
pub struct GroupHistory {
    name: String,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Default, Serialize)]
struct Figures {
    /// `None` if a log of 0.1.0 has a part in the figures.
    runs: Option<usize>,
    /// The runs that had a flake.
    flakes: usize,
    flake_rate: Option<f64>,
    #[serde(serialize_with = "rfc3339")]
    first_seen: Option<SystemTime>,
    #[serde(serialize_with = "rfc3339")]
    last_seen: Option<SystemTime>,
    time_lost_ms: Option<u64>,
    /// The flakes that `time_lost_ms` leaves out.
    untimed_flakes: usize,
    last_url: Option<Box<str>>,
}

/// A run with its place in the order of time.
#[derive(Clone, Copy)]
struct Placed<'a> {
    place: usize,
    time: SystemTime,
    run: &'a TestRun,
}

#[derive(Default)]
struct Suite<'a> {
    runs: Vec<(usize, &'a TestRun)>,
    /// The places of the runs in which every test that is not named ran and passed.
    passes: Vec<usize>,
    last_success: Option<(usize, &'a TestRun)>,
}

type Seen<'a> = (Placed<'a>, Verdict);

impl History {
    pub fn new(runs: &TestRuns, group_names: &[&str]) -> Self {
        let flakes = Flakes::new(runs);
        let mut suites = HashMap::<u64, Suite>::new();
        let mut sightings = HashMap::<(u64, &str, &str), Vec<Seen>>::new();
        let mut groups = BTreeMap::<usize, Figures>::new();
        for (place, (time, run)) in runs.iter().enumerate() {
            let placed = Placed { place, time, run };
            suites.entry(run.suite).or_default().add(placed);
            let group = groups.entry(run.group).or_insert_with(|| Figures { runs: Some(0), ..Figures::default() });
            group.runs = group.runs.filter(|_| run.others.is_some()).map(|runs| runs + 1);
            let Some(details) = &run.details else { continue };
            let mut has_flake = false;
            for (test, verdict) in flakes.judge(run) {
                let seen = sightings.entry((run.repo, &details.step, test));
                seen.or_insert_with(|| Vec::with_capacity(1)).push((placed, verdict));
                if let Verdict::Flaky { lost_ms } = verdict {
                    has_flake = true;
                    group.add_time(lost_ms);
                }
            }
            if has_flake {
                group.flakes += 1;
                group.add_sighting(placed);
            }
        }

        let test = |((_, _, test), seen): (_, Vec<Seen>)| TestHistory::new(test, &seen, &suites);
        let mut tests: Vec<TestHistory> = sightings.into_iter().filter_map(test).collect();
        tests.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        let group = |(index, figures): (usize, Figures)| {
            Some(GroupHistory { name: group_names.get(index)?.to_string(), figures: figures.with_rate() })
        };
        let mut groups: Vec<GroupHistory> = groups.into_iter().filter_map(group).collect();
        groups.sort_by_cached_key(|group| (group.figures.rank(), group.name.clone()));
        Self {
            tests,
            groups,
            repos: runs.iter().map(|(_, run)| run.repo).collect::<BTreeSet<_>>().len(),
            fewest_passes: suites.values().map(|suite| suite.passes.len()).min().unwrap_or(0),
        }
    }

    fn in_state(&self, state: State) -> impl Iterator<Item = &TestHistory> {
        self.tests.iter().filter(move |test| test.state == state)
    }

    pub fn listed(&self) -> impl Iterator<Item = &TestHistory> {
        let states = [State::Flaky, State::Failing, State::Healthy];
        states.into_iter().flat_map(|state| self.in_state(state).take(MAX_LISTED))
    }
}

impl<'a> Suite<'a> {
    fn add(&mut self, Placed { place, run, .. }: Placed<'a>) {
        self.runs.push((place, run));
        if run.others == Some(OtherTests::Passed) {
            self.passes.push(place);
        }
        if run.has_passed() {
            self.last_success = Some((place, run));
        }
    }

    /// Whether a test's last sighting in this suite is a failure that no pass has followed.
    fn still_fails(&self, (failure, verdict): Seen) -> bool {
        // A pass of the same commit that did not make the failure a flake may be that of another leg of a matrix.
        let change = |run: &TestRun| run.commit.or(run.url);
        let follows = |(place, run): (usize, &TestRun)| {
            place > failure.place && (change(run).is_none() || change(run) != change(failure.run))
        };
        matches!(verdict, Verdict::Failed) && !self.last_success.is_some_and(follows)
    }
}

impl TestHistory {
    /// `seen` is in order of time.
    fn new(test: &str, seen: &[Seen], suites: &HashMap<u64, Suite>) -> Option<Self> {
        let last = seen.last()?.0;
        let Details { repo, step, .. } = last.run.details.as_deref()?;
        let last_by_suite: HashMap<u64, Seen> = seen.iter().map(|seen| (seen.0.run.suite, *seen)).collect();
        let own = || last_by_suite.keys().filter_map(|suite| suites.get(suite));

        let mut figures = Figures::default();
        for (_, verdict) in seen {
            if let Verdict::Flaky { lost_ms } = verdict {
                figures.flakes += 1;
                figures.add_time(*lost_ms);
            }
        }
        let is_failing =
            last_by_suite.iter().any(|(suite, last)| suites.get(suite).is_some_and(|suite| suite.still_fails(*last)));
        // A flaky test's link must lead to a flake, and not to a change that broke every test.
        let shown = || seen.iter().filter(|(_, verdict)| is_failing || matches!(verdict, Verdict::Flaky { .. }));
        shown().next().into_iter().chain(shown().next_back()).for_each(|(placed, _)| figures.add_sighting(*placed));
        let is_counted = seen.iter().all(|(placed, _)| placed.run.others.is_some());
        figures.runs = is_counted.then(|| own().map(|suite| suite.runs.len()).sum());

        let runs_until: usize = own().map(|suite| suite.runs.partition_point(|(place, _)| *place <= last.place)).sum();
        let passes_after =
            |suite: &Suite| suite.passes.len() - suite.passes.partition_point(|place| *place <= last.place);
        let passes_since = own().map(passes_after).sum();
        let is_healthy = passes_since >= MIN_HEALTHY_PASSES.max((HEALTHY_GAPS * runs_until).div_ceil(seen.len()));
        let was_quarantined = || {
            let is_quarantined = |(name, how): &(Box<str>, _)| **name == *test && *how == runs::Sighting::Quarantined;
            seen.iter().any(|(placed, _)| placed.run.tests().iter().any(is_quarantined))
        };
        let state = match figures.flakes {
            _ if is_failing => State::Failing,
            1.. if is_healthy => State::Healthy,
            1.. => State::Flaky,
            0 if is_healthy && was_quarantined() => State::Healthy,
            0 => State::Fixed,
        };
        Some(Self {
            test: test.into(),
            repo: repo.clone(),
            step: step.clone(),
            state,
            failures: seen.len() - figures.flakes,
            figures: figures.with_rate(),
            passes_since,
            recent: recent_marks(own(), seen),
        })
    }

    fn rank(&self) -> impl Ord {
        (self.state, self.figures.rank(), Reverse(self.failures), &self.test, &self.repo, &self.step)
    }
}

fn recent_marks<'a>(suites: impl Iterator<Item = &'a Suite<'a>>, seen: &[Seen]) -> Vec<Mark> {
    let mut runs: Vec<_> = suites.flat_map(|suite| suite.runs.iter().rev().take(RECENT_RUNS)).collect();
    runs.sort_unstable_by_key(|(place, _)| *place);
    let mark = |(place, run): &&(usize, &TestRun)| {
        let sighting = seen.binary_search_by_key(place, |(placed, _)| placed.place).ok().and_then(|at| seen.get(at));
        match sighting {
            Some((_, Verdict::Flaky { .. })) => Mark::Flaky,
            Some((_, Verdict::Failed)) => Mark::Failed,
            None if run.has_passed() => Mark::Passed,
            None => Mark::Unknown,
        }
    };
    runs.iter().skip(runs.len().saturating_sub(RECENT_RUNS)).map(mark).collect()
}

impl Figures {
    fn add_time(&mut self, lost_ms: Option<u64>) {
        match lost_ms {
            Some(millis) => self.time_lost_ms = Some(self.time_lost_ms.unwrap_or(0).saturating_add(millis)),
            None => self.untimed_flakes += 1,
        }
    }

    /// Sightings must come in order of time.
    fn add_sighting(&mut self, Placed { time, run, .. }: Placed) {
        self.first_seen.get_or_insert(time);
        self.last_seen = Some(time);
        self.last_url = run.details.as_ref().and_then(|details| details.url.clone());
    }

    fn with_rate(self) -> Self {
        Self { flake_rate: self.runs.map(|runs| self.flakes as f64 / runs.max(1) as f64), ..self }
    }

    /// The most flakes come first, then the most time lost, then the highest rate.
    fn rank(&self) -> (Reverse<usize>, Reverse<Option<u64>>, usize) {
        (Reverse(self.flakes), Reverse(self.time_lost_ms), self.runs.unwrap_or(usize::MAX))
    }
}

fn rfc3339<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| humantime::format_rfc3339_seconds(time).to_string()).serialize(serializer)
}

fn date(time: Option<SystemTime>) -> Option<String> {
    Some(humantime::format_rfc3339_seconds(time?).to_string().split_once('T')?.0.into())
}
