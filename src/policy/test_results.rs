//! Decides, from each attempt's test report, whether the tests have passed and what the next attempt must run.
//!
//! A test that has failed stays failed until a later report shows it passing. Being absent or skipped is not passing.

use std::collections::BTreeMap;
use std::fmt;

use super::outcome::OutcomeKind;

/// From here up, a status is how a shell or `timeout` reports a command that was killed or never ran.
const FIRST_CRASH_STATUS: u32 = 124;

/// What tells a test from the others, as far as a report says.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId {
    pub class: String,
    pub name: String,
    pub file: String,
    pub suite: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TestStatus {
    Passed,
    /// It passed when the runner itself tried it again.
    Flaky,
    Failed,
    Skipped,
    /// An entry that stands for tests which could not be loaded or set up. No report ever shows it passing.
    SuiteError,
}

/// What the reports of one attempt say together.
#[derive(Clone, Debug, Default)]
pub struct TestReport {
    pub tests: Vec<(TestId, TestStatus)>,
    /// A report is missing or cannot be read.
    pub is_missing: bool,
    /// A suite has a failure that belongs to none of its tests.
    pub has_unlisted_failure: bool,
    /// There are signs that the runner stopped before it had run every test.
    pub may_be_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TestScope {
    Whole,
    OnlyFailed,
}

#[derive(Clone, Copy, Debug)]
pub struct TestPolicy {
    pub max_failed: u64,
    pub fail_on_flaky: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TestVerdict {
    Passed,
    /// The tests have passed, but `--fail-on-flaky` does not accept how.
    Flaky,
    /// Running the failed tests again is enough.
    Failed,
    /// The report does not account for all that went wrong, so the whole command must run again.
    Inconclusive,
    TooManyFailed,
}

/// What is known of each test after the attempts so far.
#[derive(Default)]
pub struct TestResults {
    tests: BTreeMap<TestId, TestHistory>,
    /// Every test has had its turn, and the failed ones are all that is wrong.
    is_conclusive: bool,
}

#[derive(Clone, Copy, Default)]
pub struct TestHistory {
    pub is_failing: bool,
    pub has_run: bool,
    has_failed: bool,
    is_suite_error: bool,
    /// How many tests share the id. Nothing says which of them failed, so all must pass in one attempt.
    copies: usize,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    has_flaked: bool,
    is_suite_error: bool,
}

impl TestResults {
    pub fn next_scope(&self) -> TestScope {
        if self.is_conclusive && self.failing().next().is_some() { TestScope::OnlyFailed } else { TestScope::Whole }
    }

    /// Takes in an attempt. `succeeded` is what the conditions make of it without its report.
    pub fn record(
        &mut self,
        policy: TestPolicy,
        ended: OutcomeKind,
        succeeded: bool,
        report: &TestReport,
    ) -> TestVerdict {
        let tallies = tally(report);
        let exited = matches!(ended, OutcomeKind::Exit(status) if succeeded || status < FIRST_CRASH_STATUS);
        let shows_failure = tallies.values().any(|tally| tally.failed > 0);
        let is_explained = if shows_failure { !report.may_be_partial } else { succeeded };
        self.is_conclusive = exited
            && is_explained
            && !report.is_missing
            && !report.has_unlisted_failure
            && !tallies.values().any(|tally| tally.is_suite_error);
        // A suite error is always followed by the whole command, so this attempt has been through that suite.
        if self.is_conclusive {
            self.tests.values_mut().filter(|test| test.is_suite_error).for_each(|test| test.is_failing = false);
        }
        for (id, tally) in tallies {
            let test = self.tests.entry(id.clone()).or_default();
            test.copies = test.copies.max(tally.passed + tally.failed);
            test.has_run = test.copies > 0;
            test.has_failed |= tally.failed > 0 || tally.has_flaked;
            if tally.failed > 0 {
                (test.is_failing, test.is_suite_error) = (true, tally.is_suite_error);
            } else if tally.passed == test.copies {
                test.is_failing = false;
            }
        }
        match self.failing().map(|id| self.tests[id].is_suite_error).filter(|is_error| !is_error).count() as u64 {
            failed if failed > policy.max_failed => TestVerdict::TooManyFailed,
            _ if !self.is_conclusive => TestVerdict::Inconclusive,
            1.. => TestVerdict::Failed,
            0 if policy.fail_on_flaky && self.flaky().next().is_some() => TestVerdict::Flaky,
            0 => TestVerdict::Passed,
        }
    }

    pub fn is_conclusive(&self) -> bool {
        self.is_conclusive
    }

    pub fn history(&self, id: &TestId) -> TestHistory {
        self.tests.get(id).copied().unwrap_or_default()
    }

    pub fn failing(&self) -> impl Iterator<Item = &TestId> {
        self.tests.iter().filter(|(_, test)| test.is_failing).map(|(id, _)| id)
    }

    /// The tests that failed and have since passed.
    pub fn flaky(&self) -> impl Iterator<Item = &TestId> {
        self.tests.iter().filter(|(_, test)| test.has_failed && !test.is_failing).map(|(id, _)| id)
    }
}

fn tally(report: &TestReport) -> BTreeMap<&TestId, Tally> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    for (id, status) in &report.tests {
        let tally = tallies.entry(id).or_default();
        tally.passed += usize::from(matches!(status, TestStatus::Passed | TestStatus::Flaky));
        tally.failed += usize::from(matches!(status, TestStatus::Failed | TestStatus::SuiteError));
        tally.has_flaked |= *status == TestStatus::Flaky;
        tally.is_suite_error |= *status == TestStatus::SuiteError;
    }
    tallies
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // jest repeats the name as the class.
        match [&self.class, &self.file].into_iter().find(|place| !place.is_empty() && **place != self.name) {
            Some(place) => write!(f, "{place}::{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// A regex for exactly these names, in the syntax that JavaScript, Go, Rust, Python and PCRE share.
///
/// Go splits a pattern at `/` and `|` unless they are in parentheses, and nextest ends one at an unescaped `/`.
pub fn name_pattern<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let escape = |character: char| match character {
        '\\' | '.' | '+' | '*' | '?' | '(' | ')' | '|' | '[' | ']' | '{' | '}' | '^' | '$' | '/' => {
            format!("\\{character}")
        }
        // cmd would end its quotes at a quote, and expand what lies between percent signs.
        '\0'..='\x1f' | '"' | '%' => format!("\\x{:02x}", character as u8),
        // This stands for a character that the report could not hold.
        char::REPLACEMENT_CHARACTER => ".".into(),
        _ => character.into(),
    };
    let names: Vec<String> = names.map(|name| name.chars().map(escape).collect()).collect();
    format!(r"^\s*({})\s*$", names.join("|"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::TestStatus::*;
    use super::*;
    use crate::policy::outcome::TimeoutKind;

    const POLICY: TestPolicy = TestPolicy { max_failed: 10, fail_on_flaky: false };

    fn id(number: usize) -> TestId {
        TestId { name: number.to_string(), ..TestId::default() }
    }

    fn attempt() -> impl Strategy<Value = (OutcomeKind, TestReport)> {
        let exits = [0, 0, 0, 1, 1, 137].map(OutcomeKind::Exit);
        let ended = select([&exits[..], &[OutcomeKind::Timeout(TimeoutKind::Attempt)]].concat());
        let test = ((0..3_usize).prop_map(id), select(vec![Passed, Passed, Passed, Failed, Skipped]));
        let rarely = || proptest::bool::weighted(0.1);
        let report = (proptest::collection::vec(test, 0..5), rarely(), rarely(), rarely()).prop_map(
            |(tests, is_missing, has_unlisted_failure, may_be_partial)| TestReport {
                tests,
                is_missing,
                has_unlisted_failure,
                may_be_partial,
            },
        );
        (ended, report)
    }

    fn count(report: &TestReport, id: &TestId, status: TestStatus) -> usize {
        report.tests.iter().filter(|test| test.0 == *id && test.1 == status).count()
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_pass_needs_a_good_last_attempt_and_a_later_pass_of_each_failure(
            attempts in proptest::collection::vec(attempt(), 1..6),
        ) {
            let mut results = TestResults::default();
            for (last, (ended, report)) in attempts.iter().enumerate() {
                if results.record(POLICY, *ended, ended.is_good(), report) != TestVerdict::Passed {
                    continue;
                }
                prop_assert!(ended.is_good() && !report.is_missing && !report.has_unlisted_failure);
                for (at, (_, earlier)) in attempts[..=last].iter().enumerate() {
                    for (id, _) in earlier.tests.iter().filter(|test| test.1 == Failed) {
                        let copies = count(earlier, id, Failed) + count(earlier, id, Passed);
                        let passes = |later| count(later, id, Passed) >= copies && count(later, id, Failed) == 0;
                        prop_assert!(attempts[at + 1..=last].iter().any(|(_, later)| passes(later)));
                        prop_assert!(results.flaky().any(|flaky| flaky == id));
                    }
                }
            }
        }

        #[test]
        fn the_whole_command_follows_whatever_a_report_does_not_explain(
            attempts in proptest::collection::vec(attempt(), 1..6),
        ) {
            let mut results = TestResults::default();
            for (ended, report) in &attempts {
                results.record(POLICY, *ended, ended.is_good(), report);
                let shows_failure = report.tests.iter().any(|test| test.1 == Failed);
                if !matches!(ended, OutcomeKind::Exit(0 | 1))
                    || report.is_missing
                    || (shows_failure && report.may_be_partial)
                    || (!shows_failure && !ended.is_good())
                {
                    prop_assert_eq!(results.next_scope(), TestScope::Whole);
                }
            }
        }

        #[test]
        fn an_honest_runner_passes_as_soon_as_its_flakiest_test_does(
            failures in proptest::collection::vec(0..4_usize, 1..8),
            fail_on_flaky: bool,
        ) {
            let (mut results, most) = (TestResults::default(), *failures.iter().max().unwrap());
            for attempt in 0..=most {
                prop_assert_eq!(results.next_scope() == TestScope::Whole, attempt == 0);
                let tests = failures.iter().enumerate().filter(|(_, failures)| **failures >= attempt);
                let tests = tests.map(|(at, failures)| (id(at), if *failures > attempt { Failed } else { Passed }));
                let report = TestReport { tests: tests.collect(), ..TestReport::default() };
                let (policy, ended) = (TestPolicy { fail_on_flaky, ..POLICY }, OutcomeKind::Exit((attempt < most).into()));
                let last = if fail_on_flaky && most > 0 { TestVerdict::Flaky } else { TestVerdict::Passed };
                let verdict = results.record(policy, ended, ended.is_good(), &report);
                prop_assert_eq!(verdict, if attempt < most { TestVerdict::Failed } else { last });
            }
            prop_assert_eq!(results.flaky().count(), failures.iter().filter(|failures| **failures > 0).count());
        }

        #[test]
        fn a_pattern_matches_its_names_and_no_longer_one(names in proptest::collection::vec("[ -~\n\té]{1,8}", 1..3)) {
            let pattern = regex::Regex::new(&name_pattern(names.iter().map(String::as_str))).unwrap();
            for name in &names {
                let longer = [name, "ü"].concat();
                prop_assert!(pattern.is_match(name) && !pattern.is_match(&longer));
            }
        }
    }
}
