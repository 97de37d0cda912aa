//! The events through which a run reports what it does. Messages, the JSON log and `stats` all read these types.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::policy::classify::Verdict;
use crate::policy::transient::FailureClass;
use crate::secrets;

/// A wait this long would look like a hang, so it is explained even under `-sS`.
pub const LONG_WAIT: Duration = Duration::from_secs(5);

/// Something that happened during a run.
#[derive(Debug)]
pub enum Event {
    /// Something that the log keeps.
    Log(LogEntry),
    /// A batch has ended, and the log has the lines of its items in place of this entry.
    BatchEnds(RunEntry),
    /// The attempt of this number is about to start. The second copy of a hedged request has no such event.
    AttemptBegins(u64),
    /// A wait of known length begins.
    WaitBegins(Duration),
    /// Why a guard keeps the run waiting for at least [`LONG_WAIT`].
    LongWait(String),
    /// A wait or a download is over.
    WaitEnds,
    /// A long download has received this many bytes.
    Progress { done: u64, total: Option<u64> },
    /// A message that is printed only under `-v`.
    Detail(String),
    /// A message that is printed unless `-q` is given.
    Notice(String),
    /// A fault that does not change the run's status.
    Warning(String),
    /// Why the run failed, was rejected or was interrupted.
    GivingUp(String),
    /// dobara's own failure, which even `-q` does not hide.
    Error(String),
}

/// Receives a run's events. `report::Reporter` passes them on to each consumer.
#[async_trait(?Send)]
pub trait Listener {
    /// Never blocks: what must be written is queued.
    fn emit(&self, event: Event);

    /// Waits until every event so far has been written. A reader may stall, so the caller supplies a deadline.
    async fn flush(&self);

    /// As `flush`, at the very end of the work.
    async fn close(&self) {
        self.flush().await;
    }
}

/// One line of the JSON log.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum LogEntry {
    Attempt(AttemptEntry),
    Breaker { from: String, to: String },
    Run(RunEntry),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AttemptEntry {
    pub attempt: u64,
    /// How many attempts so far did not count toward the limit. Only messages use it.
    #[serde(skip)]
    pub uncounted: u64,
    /// When the attempt began and ended. Only its span uses this field and the next two.
    #[serde(skip)]
    pub times: Option<[Instant; 2]>,
    #[serde(skip)]
    pub is_from_mirror: bool,
    /// dobara stopped the attempt on purpose, so its end is no fault.
    #[serde(skip)]
    pub is_cancelled: bool,
    pub duration_ms: u64,
    pub outcome: OutcomeName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "secrets::serialize")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<FailureClass>,
    pub verdict: Verdict,
    #[serde(serialize_with = "secrets::serialize")]
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_ms: Option<u64>,
    /// The attempt only found that an `--until` does not hold yet, or that a target of `wait` is not ready.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
    /// Under `--log-tail`, the last lines that a failed attempt printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutcomeName {
    Exit,
    Signal,
    Timeout,
    Status,
    Network,
    Spawn,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunEntry {
    pub result: RunResult,
    #[serde(serialize_with = "secrets::serialize")]
    pub reason: String,
    pub attempts: u64,
    /// How many of them were `waiting`, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_attempts: Option<u64>,
    pub duration_ms: u64,
    pub exit_code: u32,
    pub fallback: bool,
    #[serde(serialize_with = "secrets::serialize")]
    pub target: String,
    #[serde(flatten)]
    pub tests: TestLists,
}

/// Under `--tests` or `--junit`, the tests that did not simply pass. Their names and errors are masked already.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TestLists {
    /// The tests that passed only on a retry.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky_tests: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_tests: Vec<String>,
    /// The tests that failed, but that the quarantine kept from failing the run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quarantined_tests: Vec<String>,
    /// The first line of each test's first error, by the test's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub test_errors: BTreeMap<String, String>,
    /// The time that each flaky test's retries cost, where it is known.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub test_lost_ms: BTreeMap<String, u64>,
    /// `None` if no test is known to have come to a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_tests: Option<OtherTests>,
}

/// What a run shows of the tests that it does not name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OtherTests {
    Passed,
    /// The runner may have taken earlier passes from its cache.
    PassedOrCached,
    /// The runner may have stopped before them, or the lists were too long for the log.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunResult {
    Success,
    Exhausted,
    Permanent,
    Timeout,
    Rejected,
    Skipped,
    Interrupted,
}

impl RunResult {
    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Exhausted => "exhausted",
            Self::Permanent => "permanent",
            Self::Timeout => "timeout",
            Self::Rejected => "rejected",
            Self::Skipped => "skipped",
            Self::Interrupted => "interrupted",
        }
    }
}
