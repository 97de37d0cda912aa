//! What dobara and the adapters tell each other. The adapters in Python and JavaScript follow this file.
//!
//! `DOBARA_TEST_SESSION` names a folder that only the user can write, with these files:
//!
//! - `settings.json` holds the `TestSettings`.
//! - `records.jsonl` gets a `Record` on each line. A line is appended in one write, so processes can share the file.
//! - `failures` gets one byte for each test that has failed for good, and is not quarantined.
//! - `flakes` gets one byte for each flaky test that is not quarantined, under `fail_on_flaky`. That is how
//!   a runner's main process learns of its workers' flakes.

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

pub const SESSION_VARIABLE: &str = "DOBARA_TEST_SESSION";
pub(super) const SETTINGS_FILE: &str = "settings.json";
pub(super) const RECORDS_FILE: &str = "records.jsonl";
pub(super) const FAILURES_FILE: &str = "failures";
pub(super) const FLAKES_FILE: &str = "flakes";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestSettings {
    /// The most attempts of each test, the first included.
    pub attempts: u64,
    /// A test is retried only while the file `failures` is shorter than this.
    pub max_failed: u64,
    /// A runner that had a flake must fail, so that a script does not go on to a step such as a deploy.
    pub fail_on_flaky: bool,
    /// The names of the quarantined tests, for a runner that can only be told to skip them.
    pub quarantine: Vec<String>,
    /// A regex for the whole of each such name, in the syntax that Python, JavaScript and Rust share. It allows for
    /// the ways in which dobara changes a name when it prints one.
    pub quarantine_pattern: Option<String>,
    /// Where dobara started. The files of a project below it are named from here, so that two projects' tests differ.
    pub root: String,
}

impl TestSettings {
    pub fn quarantine_regex(&self) -> Option<Regex> {
        // The largest quarantine is over the default limit.
        RegexBuilder::new(self.quarantine_pattern.as_deref()?).size_limit(1 << 30).build().ok()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Record {
    /// A runner has started, whether or not the adapter supports its version.
    Runner { runner: String },
    /// The runner leaves out the tests whose passes it has cached.
    Caches,
    /// One line for the user. It is shown once, however many processes record it.
    Notice { text: String },
    /// The runner has let a failed test pass, for this reason. It fails a command that succeeded.
    FalsePass { text: String },
    /// A test that did not simply pass.
    Test(TestRecord),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRecord {
    /// `PLACE::NAME`, where the place is a file, a package or a class. It is the same in every checkout.
    pub name: String,
    pub result: TestResult,
    /// The message of the first failure. Only its first line is shown.
    #[serde(default)]
    pub error: String,
    /// For a flaky test, the time that its retries cost, if the adapter can tell.
    pub lost_ms: Option<u64>,
}

/// In rising order of weight: of several records for one test, the weightiest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestResult {
    /// The test is quarantined, and its runner could only leave it out.
    Skipped,
    /// The test failed and then passed, by dobara's retries or by the runner's own.
    Flaky,
    /// The test failed every attempt, but is quarantined and so did not fail the run.
    Quarantined,
    Failed,
}
