//! `--retry-command` and `--junit`: chooses what each attempt runs, and holds it to what its test report says.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::{CommandTarget, OUTPUT_GRACE};
use crate::command::junit::files::{EarlierFiles, write_beside};
use crate::command::junit::merge::MergedReports;
use crate::command::junit::summarize;
use crate::event::{Event, Listener};
use crate::platform::threads::{blocking, on_thread};
use crate::platform::{Launch, TEMPORARY_DIRECTORY_VARIABLE, files};
use crate::policy::outcome::{Outcome, TimeoutKind};
use crate::policy::test_results::{TestId, TestPolicy, TestReport, TestResults, TestScope, TestVerdict, name_pattern};
use crate::secrets::urls::masked_in_text;
use crate::target::control::{AttemptControl, StopReason};
use crate::text::counted;

const NAMES_VARIABLE: &str = "DOBARA_FAILED_TESTS";
const PATTERN_VARIABLE: &str = "DOBARA_FAILED_PATTERN";
/// The pattern must fit in a command line: 8191 characters in cmd, and 128 KiB for one argument on Linux.
const MAX_PATTERN_BYTES: usize = if cfg!(windows) { 7000 } else { 100_000 };
const MAX_NAMES_IN_MESSAGE: usize = 10;
/// These two keep a line of the log under the length that `stats` reads.
const MAX_FLAKY_NAMES: usize = 500;
const MAX_NAME_BYTES: usize = 300;

pub struct Rerun {
    script: Option<OsString>,
    /// The values of `--junit`.
    patterns: Arc<[String]>,
    policy: TestPolicy,
    results: RefCell<TestResults>,
    /// The documents of each attempt so far. They are on a thread while more are added.
    merged: Cell<MergedReports>,
    /// The names of the flaky tests, once the run has finished.
    flaky: RefCell<Vec<String>>,
}

impl Rerun {
    pub fn new(script: Option<OsString>, patterns: Vec<String>, policy: TestPolicy) -> Self {
        let (results, merged, flaky) = Default::default();
        Self { script, patterns: patterns.into(), policy, results, merged, flaky }
    }

    pub(super) async fn attempt(
        &self,
        target: &CommandTarget<'_>,
        number: u64,
        control: &AttemptControl,
    ) -> Result<Outcome> {
        if self.patterns.is_empty() {
            let launch = self.retry_launch(target).filter(|_| number > 1).unwrap_or_else(|| target.launch());
            return target.run(launch, number, control).await;
        }
        let selection = self.selection();
        let (patterns, names) = (Arc::clone(&self.patterns), selection.as_ref().map(|(names, _)| names.clone()));
        let prepare = blocking(move || Ok((names.map(names_file).transpose()?, EarlierFiles::mark(&patterns))));
        let (names_file, earlier) = tokio::select! {
            prepared = prepare => prepared.with_context(|| {
                format!("cannot write {NAMES_VARIABLE}; free some space or set {TEMPORARY_DIRECTORY_VARIABLE}")
            })?,
            stop = control.stopped() => return Ok(stop.outcome()),
        };
        let is_whole = selection.is_none();
        let mut launch = self.retry_launch(target).filter(|_| !is_whole).unwrap_or_else(|| target.launch());
        if let Some(((_, pattern), file)) = selection.zip(names_file.as_ref()) {
            launch.set_variable(NAMES_VARIABLE, file);
            launch.set_variable(PATTERN_VARIABLE, pattern);
        } else if number > 1 && self.script.is_some() {
            target.listener.emit(Event::Notice("running the whole command again, not --retry-command".into()));
        }

        let mut outcome = target.run(launch, number, control).await?;

        let (patterns, ended, mut merged) = (Arc::clone(&self.patterns), outcome.kind, self.merged.take());
        let read = on_thread(move || -> Result<_> {
            drop(names_file);
            let fresh = earlier.read_fresh(&patterns, is_whole)?;
            let report = TestReport { is_missing: fresh.problem.is_some(), ..summarize(&fresh.documents, ended) };
            merged.add(fresh.documents);
            Ok((report, fresh.problem, merged))
        });
        let cut = async {
            control.run_is_ending().await;
            tokio::time::sleep(OUTPUT_GRACE).await;
        };
        let (report, problem, merged) = tokio::select! {
            read = read => read??,
            () = cut => return Ok(StopReason::Timeout(TimeoutKind::Total).outcome()),
        };
        self.merged.set(merged);
        let succeeded = target.conditions.succeeds(&outcome);
        let verdict = self.results.borrow_mut().record(self.policy, ended, succeeded, &report);
        self.apply(verdict, &report, problem, &mut outcome);
        Ok(outcome)
    }

    fn retry_launch(&self, target: &CommandTarget) -> Option<Launch> {
        let mut launch = target.launcher.prepare(&target.launcher.script_words(self.script.as_ref()?));
        launch.is_script = true;
        Some(launch)
    }

    /// The failed tests as lines and as a regex, if the retry command is to run.
    fn selection(&self) -> Option<(String, String)> {
        let results = self.results.borrow();
        let names: BTreeSet<&str> = results.failing().map(|test| test.name.as_str()).collect();
        let pattern = name_pattern(names.iter().copied());
        let lines = names.iter().map(|name| name.replace(['\r', '\n'], " ") + "\n").collect();
        (self.script.is_some() && results.next_scope() == TestScope::OnlyFailed && pattern.len() <= MAX_PATTERN_BYTES)
            .then_some((lines, pattern))
    }

    fn apply(&self, verdict: TestVerdict, report: &TestReport, problem: Option<String>, outcome: &mut Outcome) {
        let results = self.results.borrow();
        let (flaw, unrepeatable) = match verdict {
            TestVerdict::Passed => return,
            TestVerdict::Flaky => ("flaky tests", Some("--fail-on-flaky is set")),
            TestVerdict::TooManyFailed => {
                ("failed tests", Some("that is too many to be flaky; to retry them, raise --max-failed-tests"))
            }
            TestVerdict::Inconclusive if report.is_missing => ("no test report", None),
            TestVerdict::Inconclusive | TestVerdict::Failed => ("failed tests", None),
        };
        let tests = match verdict {
            TestVerdict::Flaky => listed(results.flaky(), "passed only on a retry"),
            _ => listed(results.failing(), "still failing"),
        };
        let unexplained = || "the test report may not show all that went wrong".to_owned();
        let problem = problem.or_else(|| (verdict == TestVerdict::Inconclusive).then(unexplained));
        let details: Vec<String> = problem.into_iter().chain(tests).collect();
        outcome.error.get_or_insert(details.join("; "));
        (outcome.flaw, outcome.unrepeatable) = (Some(flaw), unrepeatable);
    }

    /// Names the flaky tests, and puts the merged reports in place of the last attempt's.
    pub(super) async fn finish(&self, attempts: u64, listener: &dyn Listener) -> Result<()> {
        let (results, merged) = (self.results.take(), self.merged.take());
        let flaky: Vec<String> = results.flaky().take(MAX_FLAKY_NAMES).map(shown).collect();
        flaky.iter().for_each(|test| listener.emit(Event::Notice(format!("flaky test: {test}"))));
        self.flaky.replace(flaky);
        if attempts < 2 || self.patterns.is_empty() {
            return Ok(());
        }
        for (path, text) in on_thread(move || merged.into_files(&results)).await? {
            let write = async {
                let beside = path.clone();
                let written = blocking(move || write_beside(&beside, &text)).await?;
                files::replace(&written, &path).await
            };
            write.await.with_context(|| format!("cannot write the merged report {}", path.display()))?;
        }
        Ok(())
    }

    pub(super) fn flaky_tests(&self) -> Vec<String> {
        self.flaky.borrow().clone()
    }
}

fn names_file(names: String) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("dobara-tests-").suffix(".txt").tempfile()?;
    file.write_all(names.as_bytes())?;
    Ok(file.into_temp_path())
}

/// The parameters in a test's name can be long, and can hold a URL with a password.
fn shown(test: &TestId) -> String {
    let mut name = masked_in_text(&test.to_string());
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}

fn listed<'a>(mut tests: impl Iterator<Item = &'a TestId>, what_happened: &str) -> Option<String> {
    let names: Vec<String> = tests.by_ref().take(MAX_NAMES_IN_MESSAGE).map(shown).collect();
    let more = tests.count();
    let (count, rest) = (counted((names.len() + more) as u64, "test"), if more > 0 { ", ..." } else { "" });
    (!names.is_empty()).then(|| format!("{count} {what_happened}: {}{rest}", names.join(", ")))
}
