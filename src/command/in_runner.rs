//! `--tests`: lets the command's test runners retry their own tests, and reports what they tell.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;

use super::test_reports::{self, listed};
use crate::event::{Event, Listener, OtherTests, TestLists};
use crate::platform::Launch;
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::runners;
use crate::runners::protocol::{Record, TestRecord, TestResult, TestSettings};
use crate::runners::session::Session;
use crate::secrets::mask;

const NO_RUNNER: &str = "--tests saw no test runner, so no test was retried. Nothing is wrong if the command ended \
    before its tests, or if Go had every result cached. If a tool such as tox or docker gives the runner a new \
    environment, run dobara inside that tool; if the command sets a variable such as PYTHONPATH, keep its old value in \
    it; for another runner, use --junit";

pub struct TestsPlan {
    pub settings: TestSettings,
    /// What to say about the entries of the quarantine that have expired.
    pub expired: Vec<String>,
}

pub struct InRunner<'a> {
    plan: &'a TestsPlan,
    pub lists: RefCell<TestLists>,
}

impl<'a> InRunner<'a> {
    pub fn new(plan: &'a TestsPlan) -> Self {
        Self { plan, lists: RefCell::default() }
    }

    /// Leads the command's runners to a new session, which must last until the command has ended.
    pub fn attach(&self, launch: &mut Launch, listener: &dyn Listener) -> Result<Session> {
        self.plan.expired.iter().for_each(|entry| listener.emit(Event::Warning(entry.clone())));
        let session = runners::start(&self.plan.settings)?;
        session.variables.iter().for_each(|(name, value)| launch.set_variable(name, value));
        Ok(session)
    }

    /// Names the tests that did not simply pass. Only a false pass or `--fail-on-flaky` fails a good attempt.
    pub fn report(&self, session: &Session, outcome: &mut Outcome, listener: &dyn Listener) {
        let (mut tests, mut notices, mut saw_runner) = (BTreeMap::<String, TestRecord>::new(), Vec::new(), false);
        let (mut false_pass, mut passed) = (None, OtherTests::Passed);
        for record in runners::collect(session) {
            match record {
                Record::Runner { .. } => saw_runner = true,
                Record::Caches => passed = OtherTests::PassedOrCached,
                Record::Notice { text } if !notices.contains(&text) => notices.push(text),
                Record::Notice { .. } => {}
                Record::FalsePass { text } => false_pass = Some(text),
                Record::Test(test) => {
                    let (result, lost_ms) = (test.result, test.lost_ms);
                    let first = tests.entry(test.name.clone()).or_insert(TestRecord { lost_ms: Some(0), ..test });
                    first.result = first.result.max(result);
                    first.lost_ms = first.lost_ms.zip(lost_ms).map(|(earlier, lost)| earlier.saturating_add(lost));
                }
            }
        }
        // A command that was stopped may not have come as far as its tests.
        if !saw_runner && tests.is_empty() && session.told().is_empty() && matches!(outcome.kind, OutcomeKind::Exit(_))
        {
            notices.push(NO_RUNNER.into());
        }
        notices.iter().for_each(|notice| listener.emit(Event::Warning(mask(notice))));

        let with = |result: TestResult| tests.values().filter(move |test| test.result == result);
        let names = |result: TestResult| with(result).map(|test| test.name.as_str()).collect::<Vec<_>>();
        let errors = |result: TestResult| with(result).map(|test| (test.name.as_str(), test.error.as_str()));
        let mut lists = test_reports::announce(
            errors(TestResult::Flaky),
            errors(TestResult::Quarantined),
            errors(TestResult::Failed),
            listener,
        );
        if let Some(skipped) = listed(&names(TestResult::Skipped), "in quarantine did not run") {
            passed = OtherTests::Unknown;
            listener.emit(Event::Notice(skipped));
        }
        let times = with(TestResult::Flaky).filter_map(|test| Some((&test.name, test.lost_ms?)));
        test_reports::add_time_lost(&mut lists, times);
        let has_passed = saw_runner && matches!(outcome.kind, OutcomeKind::Exit(0));
        lists.other_tests = test_reports::other_tests(&lists, has_passed.then_some(passed));
        self.lists.replace(lists);

        let failed = names(TestResult::Failed);
        let refused = self.refused_flakes(names(TestResult::Flaky));
        if !outcome.kind.is_good() {
            let is_broken = failed.len() as u64 > self.plan.settings.max_failed && self.plan.settings.attempts > 1;
            let why =
                if is_broken { "; that is too many to be flaky, so retries stopped at --max-failed-tests" } else { "" };
            let flaky = refused.map(|flaky| flaky + "; --fail-on-flaky is set");
            outcome.error = outcome.error.take().or(listed(&failed, "failed").map(|failed| failed + why)).or(flaky);
        } else if let Some(why) = false_pass {
            (outcome.flaw, outcome.unrepeatable) = (Some("failed tests"), Some("--tests runs a command once"));
            outcome.error = listed(&failed, "failed").map(|failed| format!("{failed}; {}", mask(&why)));
        } else if refused.is_some() {
            (outcome.flaw, outcome.unrepeatable) = (Some("flaky tests"), Some("--fail-on-flaky is set"));
            outcome.error = refused;
        }
    }

    /// Names the flaky tests that `--fail-on-flaky` does not accept, if there are any.
    fn refused_flakes(&self, mut flaky: Vec<&str>) -> Option<String> {
        if !self.plan.settings.fail_on_flaky || flaky.is_empty() {
            return None;
        }
        let quarantine = self.plan.settings.quarantine_regex();
        flaky.retain(|name| !quarantine.as_ref().is_some_and(|quarantine| quarantine.is_match(name)));
        listed(&flaky, "passed only on a retry")
    }
}
