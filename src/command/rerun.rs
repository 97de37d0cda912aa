//! `--retry-command` and `--junit`: runs an attempt of a test suite, and holds it to what its report says.
//!
//! The retry command is only a quick screen. The screen can fail an attempt, but only the whole command can pass one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::junit::files::{EarlierFiles, write_beside};
use super::junit::history::ReportHistory;
use super::test_reports::{add_time_lost, announce, listed, other_tests};
use super::{CommandTarget, OUTPUT_GRACE};
use crate::event::{Event, Listener, OtherTests, TestLists};
use crate::platform::threads::{blocking, on_thread};
use crate::platform::{TEMPORARY_DIRECTORY_VARIABLE, files};
use crate::policy::outcome::{Outcome, TimeoutKind};
use crate::policy::test_names::name_pattern;
use crate::policy::test_results::{Standing, TestPolicy, TestReport, TestResults, TestVerdict};
use crate::target::Target;
use crate::target::control::{AttemptControl, StopReason};

const NAMES_VARIABLE: &str = "DOBARA_FAILED_TESTS";
const PATTERN_VARIABLE: &str = "DOBARA_FAILED_PATTERN";
/// The pattern must fit in a command line: 8191 characters in cmd, and 128 KiB for one argument on Linux.
const MAX_PATTERN_BYTES: usize = if cfg!(windows) { 7000 } else { 100_000 };
const CLEARED: &str = "failed earlier, and did not run when the command passed";

pub struct RerunPlan {
    /// `--retry-command`.
    pub script: Option<OsString>,
    /// The values of `--junit`.
    pub patterns: Arc<[String]>,
    pub policy: TestPolicy,
}

pub struct Rerun {
    script: Option<OsString>,
    /// The values of `--junit`.
    patterns: Arc<[String]>,
    policy: TestPolicy,
    results: RefCell<TestResults>,
    /// The history is moved to a thread while more reports are added.
    history: Cell<ReportHistory>,
    /// When the whole command first started, and how much later it last did, if that was for a failed test.
    first_start: Cell<Option<Instant>>,
    time_lost: Cell<Option<Duration>>,
}

/// What a command's reports say.
struct Reading {
    report: TestReport,
    /// Why a report is missing.
    problem: Option<String>,
}

impl Rerun {
    pub fn new(RerunPlan { script, patterns, policy }: &RerunPlan) -> Self {
        let (results, history, first_start, time_lost) = Default::default();
        Self {
            script: script.clone(),
            patterns: Arc::clone(patterns),
            policy: *policy,
            results,
            history,
            first_start,
            time_lost,
        }
    }

    pub(super) async fn attempt(
        &self,
        target: &CommandTarget<'_>,
        number: u64,
        control: &AttemptControl,
    ) -> Result<Outcome> {
        if let Some(script) = self.script.as_ref().filter(|_| number > 1) {
            if let Some(failure) = self.screen(script, target, number, control).await? {
                return Ok(failure);
            }
            target.clean_up_failure(control).await;
            // A stop is ordered only once, so the whole command would never hear of a stop that the screen took.
            if let Some(stop) = control.first_stop() {
                return Ok(stop.outcome());
            }
            target.context.listener.emit(Event::Notice("running the whole command again".into()));
        }
        target.stdout.discard(target.context.listener).await;
        let first_start = self.first_start.get().unwrap_or_else(Instant::now);
        self.first_start.set(Some(first_start));
        self.time_lost.set(self.results.borrow().has_had_failures().then(|| first_start.elapsed()));
        let run = target.run(target.launch(), &target.stdout, number, control);
        let (mut outcome, reading) = self.with_reports(true, control, run).await?;
        if let Some(Reading { report, problem }) = reading {
            let succeeded = target.context.conditions.succeeds(&outcome);
            let verdict = self.results.borrow_mut().record_whole(self.policy, succeeded, report);
            self.apply(verdict, problem, &mut outcome);
        }
        Ok(outcome)
    }

    /// Runs the retry command, if there is anything for it to run. Returns its outcome only if that fails the attempt.
    async fn screen(
        &self,
        script: &OsStr,
        target: &CommandTarget<'_>,
        number: u64,
        control: &AttemptControl,
    ) -> Result<Option<Outcome>> {
        let mut launch = target.context.launcher.prepare(&target.context.launcher.script_words(script));
        launch.is_script = true;
        let _names_file = if self.patterns.is_empty() {
            None
        } else {
            let Some((names, pattern)) = self.selection() else { return Ok(None) };
            let file = blocking(move || names_file(&names)).await.with_context(|| {
                format!("cannot write {NAMES_VARIABLE}; free some space or set {TEMPORARY_DIRECTORY_VARIABLE}")
            })?;
            launch.set_variable(NAMES_VARIABLE, &file);
            launch.set_variable(PATTERN_VARIABLE, pattern);
            Some(file)
        };
        let stdout = target.stdout.aside();
        let run = target.run(launch, &stdout, number, control);
        let (mut outcome, reading) = self.with_reports(false, control, run).await?;
        stdout.discard(target.context.listener).await;
        let succeeded = target.context.conditions.succeeds(&outcome);
        let Some(Reading { report, problem }) = reading else {
            return Ok((!succeeded).then_some(outcome));
        };
        let verdict = self.results.borrow_mut().record_screen(self.policy, succeeded, report);
        Ok(verdict.map(|verdict| {
            self.apply(verdict, problem, &mut outcome);
            outcome
        }))
    }

    /// The failed tests as lines and as a regex, unless there are none or too many.
    fn selection(&self) -> Option<(String, String)> {
        let results = self.results.borrow();
        let names: BTreeSet<&str> = results.latest_failures().into_iter().map(|test| &*test.name).collect();
        let pattern = name_pattern(names.iter().copied());
        let lines = names.iter().map(|name| name.replace(['\r', '\n'], " ") + "\n").collect();
        (!names.is_empty() && pattern.len() <= MAX_PATTERN_BYTES).then_some((lines, pattern))
    }

    /// Carries out `run`, and reads the reports that it wrote. There are none without `--junit`, or after some stops.
    async fn with_reports(
        &self,
        is_whole: bool,
        control: &AttemptControl,
        run: impl Future<Output = Result<Outcome>>,
    ) -> Result<(Outcome, Option<Reading>)> {
        if self.patterns.is_empty() {
            return Ok((run.await?, None));
        }
        // After a failed test, the runner is known to write reports, and two quick runs can have the same timestamp.
        let (patterns, may_repeat) = (Arc::clone(&self.patterns), self.results.borrow().has_had_failures());
        let earlier = tokio::select! {
            earlier = on_thread(move || EarlierFiles::mark(&patterns, may_repeat)) => earlier?,
            stop = control.stopped() => return Ok((stop.outcome(), None)),
        };

        let outcome = run.await?;

        let (patterns, mut history) = (Arc::clone(&self.patterns), self.history.take());
        let read = on_thread(move || -> Result<_> {
            let fresh = earlier.read_fresh(&patterns, is_whole)?;
            let mut report = history.add(fresh.documents, is_whole);
            report.is_missing = fresh.problem.is_some();
            Ok((Reading { report, problem: fresh.problem }, history))
        });
        let cut = async {
            control.run_is_ending().await;
            tokio::time::sleep(OUTPUT_GRACE).await;
        };
        let (reading, history) = tokio::select! {
            read = read => read??,
            () = cut => return Ok((StopReason::Timeout(TimeoutKind::Total).outcome(), None)),
        };
        self.history.set(history);
        Ok((outcome, Some(reading)))
    }

    fn apply(&self, verdict: TestVerdict, problem: Option<String>, outcome: &mut Outcome) {
        let results = self.results.borrow();
        let (flaw, unrepeatable) = match verdict {
            TestVerdict::Passed => return,
            TestVerdict::Flaky => ("flaky tests", Some("--fail-on-flaky is set")),
            TestVerdict::TooManyFailed => {
                ("failed tests", Some("that is too many to be flaky; to retry them, raise --max-failed-tests"))
            }
            TestVerdict::Failed if problem.is_some() => ("no test report", None),
            TestVerdict::Failed => ("failed tests", None),
        };
        let details = if verdict == TestVerdict::Flaky {
            let with = |standing, what_happened| listed(&results.with_standing(standing), what_happened);
            [with(Standing::Flaky, "passed only on a retry"), with(Standing::Cleared, CLEARED)]
        } else {
            [problem, listed(&results.latest_failures(), "still failing")]
        };
        let details = details.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"));
        outcome.error.get_or_insert(details.unwrap_or_else(|| "the report lists no failed test".into()));
        (outcome.flaw, outcome.unrepeatable) = (Some(flaw), unrepeatable);
    }

    /// Names the flaky tests, and puts the merged reports in place of the last ones.
    pub(super) async fn finish(&self, tests: &mut TestLists, listener: &dyn Listener) -> Result<()> {
        let (results, history) = (self.results.take(), self.history.take());
        let (flaky, failed) = (results.with_standing(Standing::Flaky), results.latest_failures());
        let without_errors = |names: Vec<_>| names.into_iter().map(|name| (name, ""));
        *tests = announce(without_errors(flaky.clone()), std::iter::empty(), without_errors(failed), listener);
        // In a run that failed, the retries were not the flaky tests' doing alone.
        if let Some(lost) = self.time_lost.get().filter(|_| results.has_passed()) {
            let share = (lost.as_millis() / flaky.len().max(1) as u128) as u64;
            add_time_lost(tests, flaky.iter().map(|name| (name, share)));
        }
        let cleared = results.with_standing(Standing::Cleared);
        let passed = if cleared.is_empty() { OtherTests::Passed } else { OtherTests::Unknown };
        tests.other_tests = other_tests(tests, results.has_passed().then_some(passed));
        if let Some(cleared) = listed(&cleared, CLEARED) {
            listener.emit(Event::Notice(cleared));
        }
        if self.patterns.is_empty() {
            return Ok(());
        }
        for (path, text) in on_thread(move || history.merge(&results)).await? {
            let write = async {
                let beside = path.clone();
                let written = blocking(move || write_beside(&beside, &text)).await?;
                files::replace(&written, &path).await
            };
            write.await.with_context(|| format!("cannot write the merged report {}", path.display()))?;
        }
        Ok(())
    }
}

fn names_file(names: &str) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("dobara-tests-").suffix(".txt").tempfile()?;
    file.write_all(names.as_bytes())?;
    Ok(file.into_temp_path())
}
