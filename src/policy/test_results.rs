//! Keeps track of the tests that have failed, to name the flaky ones and to choose what the retry command runs.
//!
//! No report shows all that can go wrong in a command. So a report can turn a success into a failure, but never a
//! failure into a success.

use std::collections::{HashMap, HashSet};

use super::test_names::TestName;

/// A hash of what tells a test from the others. A suite's name can be too long to keep with each of its tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestKey(pub u64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TestStatus {
    Passed,
    /// The test passed on a retry by the runner itself.
    Flaky,
    Failed,
    Skipped,
}

/// What the reports of one run of the command, or of the retry command, say together.
#[derive(Clone, Debug, Default)]
pub struct TestReport {
    entries: Vec<(TestKey, TestStatus)>,
    /// The names of the failed and the flaky entries.
    names: Vec<(TestKey, TestName)>,
    /// A report is missing or cannot be read.
    pub is_missing: bool,
    /// A suite has a failure that belongs to none of its tests.
    pub has_unlisted_failure: bool,
}

impl TestReport {
    pub fn add(&mut self, key: TestKey, status: TestStatus, name: impl FnOnce() -> TestName) {
        self.entries.push((key, status));
        if matches!(status, TestStatus::Failed | TestStatus::Flaky) {
            self.names.push((key, name()));
        }
    }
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
    Failed,
    TooManyFailed,
}

/// What has become of a test that failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Failing,
    Flaky,
    /// The whole command has since succeeded without running it. A set-up hook is listed only when it fails.
    Cleared,
}

#[derive(Default)]
pub struct TestResults {
    /// Every test that has ever failed.
    tests: HashMap<TestKey, (TestName, Standing)>,
    latest_failures: HashSet<TestKey>,
    has_passed: bool,
}

impl TestResults {
    /// Takes in a run of the whole command. `succeeded` is what the conditions make of that run without its report.
    pub fn record_whole(&mut self, policy: TestPolicy, succeeded: bool, report: TestReport) -> TestVerdict {
        let is_sound = succeeded && !report.is_missing && !report.has_unlisted_failure;
        self.record(succeeded, report);
        self.has_passed = is_sound && self.latest_failures.is_empty();
        if !self.has_passed {
            return self.failure(policy);
        }
        for (_, standing) in self.tests.values_mut().filter(|(_, standing)| *standing == Standing::Failing) {
            *standing = Standing::Cleared;
        }
        if policy.fail_on_flaky && self.has_had_failures() { TestVerdict::Flaky } else { TestVerdict::Passed }
    }

    /// Takes in a run of the retry command. With `None`, no test failed again, and the whole command must decide.
    pub fn record_screen(&mut self, policy: TestPolicy, succeeded: bool, report: TestReport) -> Option<TestVerdict> {
        let selected = std::mem::take(&mut self.latest_failures);
        self.record(succeeded, report);
        (!selected.is_disjoint(&self.latest_failures)).then(|| self.failure(policy))
    }

    fn record(&mut self, succeeded: bool, report: TestReport) {
        self.latest_failures.clear();
        self.tests.extend(report.names.into_iter().map(|(key, name)| (key, (name, Standing::Failing))));
        for (key, status) in report.entries {
            let Some((_, standing)) = self.tests.get_mut(&key) else { continue };
            match status {
                TestStatus::Failed => {
                    self.latest_failures.insert(key);
                    *standing = Standing::Failing;
                }
                // In a run that failed, a pass after a failure may be that of another test with the same name.
                TestStatus::Passed | TestStatus::Flaky if succeeded || !self.latest_failures.contains(&key) => {
                    self.latest_failures.remove(&key);
                    *standing = Standing::Flaky;
                }
                _ => {}
            }
        }
    }

    fn failure(&self, policy: TestPolicy) -> TestVerdict {
        let is_too_many = self.latest_failures.len() as u64 > policy.max_failed;
        if is_too_many { TestVerdict::TooManyFailed } else { TestVerdict::Failed }
    }

    /// Whether the last run of the whole command succeeded, with a clean report.
    pub fn has_passed(&self) -> bool {
        self.has_passed
    }

    pub fn has_had_failures(&self) -> bool {
        !self.tests.is_empty()
    }

    pub fn standing(&self, key: TestKey) -> Option<Standing> {
        self.tests.get(&key).map(|(_, standing)| *standing)
    }

    /// The tests that failed in the latest report, in order.
    pub fn latest_failures(&self) -> Vec<&TestName> {
        self.names(|key, _| self.latest_failures.contains(&key))
    }

    /// The tests of this standing, in order.
    pub fn with_standing(&self, wanted: Standing) -> Vec<&TestName> {
        self.names(|_, standing| standing == wanted)
    }

    fn names(&self, is_wanted: impl Fn(TestKey, Standing) -> bool) -> Vec<&TestName> {
        let wanted = self.tests.iter().filter(|(key, (_, standing))| is_wanted(**key, *standing));
        let mut names: Vec<&TestName> = wanted.map(|(_, (name, _))| name).collect();
        names.sort();
        names
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::TestStatus::*;
    use super::*;

    const POLICY: TestPolicy = TestPolicy { max_failed: 10, fail_on_flaky: false };

    fn report(tests: impl IntoIterator<Item = (u64, TestStatus)>) -> TestReport {
        let mut report = TestReport::default();
        for (test, status) in tests {
            report.add(TestKey(test), status, || TestName::new("", &test.to_string()));
        }
        report
    }

    fn any_report() -> impl Strategy<Value = TestReport> {
        let tests = vec((0..3_u64, select(vec![Passed, Passed, Flaky, Failed, Skipped])), 0..5);
        let rarely = || proptest::bool::weighted(0.1);
        (tests, rarely(), rarely()).prop_map(|(tests, is_missing, has_unlisted_failure)| TestReport {
            is_missing,
            has_unlisted_failure,
            ..report(tests)
        })
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn only_a_whole_run_that_succeeds_with_a_clean_report_passes(
            runs in vec((any::<bool>(), any::<bool>(), any_report()), 1..6),
        ) {
            let (mut results, mut last_results) = (TestResults::default(), HashMap::new());
            for (is_whole, succeeded, report) in runs {
                let ran = report.entries.iter().copied().filter(|(_, status)| *status != Skipped);
                let last: HashMap<TestKey, TestStatus> = ran.collect();
                let is_clean = !report.is_missing && !report.has_unlisted_failure && !last.values().any(|s| *s == Failed);
                let verdict = if is_whole {
                    Some(results.record_whole(POLICY, succeeded, report))
                } else {
                    results.record_screen(POLICY, succeeded, report)
                };
                prop_assert_eq!(verdict == Some(TestVerdict::Passed), is_whole && succeeded && is_clean);
                last_results.extend(last);
                for (key, status) in &last_results {
                    prop_assert!(*status != Failed || results.standing(*key) != Some(Standing::Flaky));
                }
            }
        }

        #[test]
        fn the_whole_command_runs_again_as_soon_as_the_flakiest_test_passes(
            failures in vec(1..4_u64, 1..8),
            fail_on_flaky: bool,
        ) {
            let (mut results, most) = (TestResults::default(), *failures.iter().max().unwrap());
            let policy = TestPolicy { fail_on_flaky, ..POLICY };
            let run = |attempt| report((0..).zip(&failures).map(|(at, n)| (at, if *n > attempt { Failed } else { Passed })));
            prop_assert_eq!(results.record_whole(policy, false, run(0)), TestVerdict::Failed);
            for attempt in 1..=most {
                prop_assert_eq!(results.record_screen(policy, attempt == most, run(attempt)).is_none(), attempt == most);
            }
            let last = if fail_on_flaky { TestVerdict::Flaky } else { TestVerdict::Passed };
            prop_assert_eq!(results.record_whole(policy, true, run(most)), last);
            prop_assert_eq!(results.with_standing(Standing::Flaky).len(), failures.len());
        }
    }
}
