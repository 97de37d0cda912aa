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
    Flag::path("quarantine", "FILE", "Keep the tests that FILE lists, one on each line, from failing the run");
pub const RETRY_COMMAND: Flag<OsString> = Flag::script(
    "retry-command",
    "Start each retry with SCRIPT, and run the whole command only if that passes; with --junit, it gets the failed \
     tests in the file DOBARA_FAILED_TESTS and as the regex DOBARA_FAILED_PATTERN",
);
pub const JUNIT: Flag<String> = Flag::new(
    "junit",
    "FILE",
    report_pattern,
    "For another runner: read this JUnit report to name the flaky tests, and add their earlier failures to it. It may be a glob",
)
.repeatable()
.completes_paths();
pub const FAIL_ON_FLAKY: Flag<bool> = Flag::switch("fail-on-flaky", "Fail if a test passed only on a retry");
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
        fails_on_flaky: settings.is_on(&FAIL_ON_FLAKY),
        settings: TestSettings {
            attempts: match settings.get(&retry::ATTEMPTS) {
                Some(Attempts::AtMost(attempts)) => attempts,
                _ => DEFAULT_TEST_ATTEMPTS,
            },
            max_failed: settings.value(&MAX_FAILED_TESTS)?,
            quarantine_pattern: quarantine.pattern(),
            quarantine: quarantine.names,
            root: std::env::current_dir().context("cannot find the working folder")?.to_string_lossy().into(),
        },
    }))
}
