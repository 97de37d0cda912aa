//! Flags for retrying a test suite.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::flag::{Flag, Group};
use super::settings::Settings;
use super::{retry, values};
use crate::command::{RerunPlan, TestsPlan};
use crate::platform::small_file;
use crate::policy::retry::Attempts;
use crate::policy::test_results::TestPolicy;
use crate::runners::protocol::TestSettings;
use crate::runners::quarantine::{ExpiredEntry, Quarantine};

const DEFAULT_TEST_ATTEMPTS: u64 = 3;

pub const TESTS: Flag<bool> = Flag::switch(
    "tests",
    "Run the command once, and retry each failed test inside its runner, such as pytest, jest, go test or cargo test. \
     -n is then the attempts of each test, and 3 by default",
);
pub const QUARANTINE: Flag<PathBuf> =
    Flag::path("quarantine", "FILE", "Keep the tests that FILE names, as dobara prints them, from failing the run")
        .details(
            "A line may end in '# until 2027-01-31', and then holds through that day in UTC. Write \\# for a # between \
     blanks in a name. A file may have 10,000 entries. Under Go, an entry covers its subtests. Playwright does \
     not excuse a test of a serial group or a failed hook, because other tests were then left out.",
        );
pub const RETRY_COMMAND: Flag<OsString> = Flag::script(
    "retry-command",
    "Start each retry with SCRIPT, and run the whole command only if that passes; with --junit, it gets the failed \
     tests in the file DOBARA_FAILED_TESTS and as the regex DOBARA_FAILED_PATTERN",
)
.details(
    "DOBARA_FAILED_TESTS has one name on each line, and DOBARA_FAILED_PATTERN matches those whole names. The \
     script is left out if the report names no failed test, or too many for a command line. It shares --timeout \
     with the whole command, and its stdout goes only to a log.",
);
pub const JUNIT: Flag<String> = Flag::new(
    "junit",
    "FILE",
    report_pattern,
    "For another runner: read this JUnit report to name the flaky tests, and add their earlier failures to it. It may be a glob",
)
.repeatable()
.completes_paths()
.details(
    "A report from before the attempt is never believed: dobara sets its time back to see whether it is written, \
     and refuses one that has a timestamp and the same bytes as before. Two runs at once must not write one \
     report. An attempt's reports may take 64 MiB, and may have no DOCTYPE. After a retry, each report holds the \
     last run of the whole command in UTF-8, with the other runs' failures as Surefire's flakyFailure and \
     rerunFailure. A test that a report marks with flakyFailure, or lists as passed after a failure, is flaky. One \
     that failed, and did not run when the command passed, counts as skipped.",
);
pub const FAIL_ON_FLAKY: Flag<bool> =
    Flag::switch("fail-on-flaky", "Fail if a test passed only on a retry; under --tests, its runner fails");
pub const MAX_FAILED_TESTS: Flag<u64> =
    Flag::new("max-failed-tests", "N", values::whole_number, "Do not retry if more than N tests have failed")
        .default("10");

pub const GROUP: Group = Group {
    heading: "Flaky tests",
    flags: &[&TESTS, &QUARANTINE, &FAIL_ON_FLAKY, &MAX_FAILED_TESTS, &JUNIT, &RETRY_COMMAND],
};

fn report_pattern(text: &str) -> Result<String, String> {
    if matches!(text, "" | "-") {
        return Err("it must name the file that the tests write".into());
    }
    glob::Pattern::new(text)
        .map_err(|error| format!("it is not a valid glob: {}; write a literal [ as [[]", error.msg))?;
    Ok(text.into())
}

pub fn resolve(settings: &Settings) -> Result<Option<RerunPlan>> {
    let (script, patterns) = (settings.get(&RETRY_COMMAND), settings.all(&JUNIT));
    if script.is_none() && patterns.is_empty() {
        return Ok(None);
    }
    let policy =
        TestPolicy { max_failed: settings.value(&MAX_FAILED_TESTS)?, fail_on_flaky: settings.is_on(&FAIL_ON_FLAKY) };
    Ok(Some(RerunPlan { script, patterns: patterns.into(), policy }))
}

/// Reads the quarantine.
pub fn in_runner(settings: &Settings) -> Result<Option<TestsPlan>> {
    if !settings.is_on(&TESTS) {
        return Ok(None);
    }
    let (mut quarantine, file) = (Quarantine::default(), settings.get(&QUARANTINE));
    if let Some(file) = &file {
        let parsed = Quarantine::parse(&small_file::text(file)?, SystemTime::now());
        quarantine = parsed.with_context(|| format!("cannot use the quarantine {}", file.display()))?;
    }
    let describe = |ExpiredEntry { line, name, last_day }: &ExpiredEntry| {
        format!("the quarantine of {name} ended on {last_day}, so it can fail the run; renew or remove line {line}")
    };
    Ok(Some(TestsPlan {
        expired: quarantine.expired.iter().map(describe).collect(),
        settings: TestSettings {
            attempts: match settings.get(&retry::ATTEMPTS) {
                Some(Attempts::AtMost(attempts)) => attempts,
                _ => DEFAULT_TEST_ATTEMPTS,
            },
            max_failed: settings.value(&MAX_FAILED_TESTS)?,
            fail_on_flaky: settings.is_on(&FAIL_ON_FLAKY),
            quarantine_pattern: quarantine.pattern(),
            quarantine: quarantine.names,
            root: std::env::current_dir().context("cannot find the working folder")?.to_string_lossy().into(),
        },
    }))
}
