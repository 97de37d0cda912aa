//! Flags for retrying a test suite.

use std::ffi::OsString;

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use super::values;
use crate::command::RerunPlan;
use crate::policy::test_results::TestPolicy;

pub const RETRY_COMMAND: Flag<OsString> = Flag::script(
    "retry-command",
    "Start each retry with SCRIPT, and run the whole command only if that passes; with --junit, it gets the failed \
     tests in the file DOBARA_FAILED_TESTS and as the regex DOBARA_FAILED_PATTERN",
);
pub const JUNIT: Flag<String> = Flag::new(
    "junit",
    "FILE",
    report_pattern,
    "Read this JUnit report to name the flaky tests, and add their earlier failures to it. It may be a glob",
)
.repeatable()
.completes_paths();
pub const FAIL_ON_FLAKY: Flag<bool> = Flag::switch("fail-on-flaky", "Fail if a test passed only on a retry");
pub const MAX_FAILED_TESTS: Flag<u64> =
    Flag::new("max-failed-tests", "N", values::whole_number, "Do not retry if more than N tests have failed")
        .default("10");

pub const GROUP: Group =
    Group { heading: "Flaky tests", flags: &[&RETRY_COMMAND, &JUNIT, &FAIL_ON_FLAKY, &MAX_FAILED_TESTS] };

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
