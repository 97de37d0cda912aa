//! Why a run stopped, and what that means for its status, its log line and its last message.

use std::io;
use std::time::Duration;

use crate::event::{Event, RunResult};
use crate::exit::{Exit, LocalFailure};
use crate::platform::small_file::TotalTimeoutPassed;
use crate::policy::condition::TargetKind;
use crate::policy::guards::Rejection;
use crate::policy::outcome::OutcomeKind;
use crate::policy::signal::Signal;
use crate::text::{brief, counted};

/// The reason for a skip under `--once-per`.
pub const PERIOD_USED: &str = "once per";

/// Why a run ended.
#[derive(Clone, Debug)]
pub enum RunEnd {
    /// An attempt succeeded, for this reason.
    Success(String),
    /// `--min-interval` or `--skip-existing` skipped the run. `reason` is for the log, and `why` for the message.
    Skipped {
        reason: &'static str,
        why: String,
    },
    /// `--cache` replayed an answer of this age.
    Cached(Duration),
    /// The last attempt's failure could have been retried, but a limit or a guard allowed no further attempt.
    Exhausted(LastFailure),
    Permanent(LastFailure),
    /// The total timeout ended the run. The text goes into the last message.
    OutOfTime(String),
    Rejected(Rejection),
    Interrupted(Signal),
    ReaderGone,
    /// dobara's own failure.
    OwnFailure(String),
    /// A failure of dobara's own that has one of curl's statuses, such as a reply that cannot be written.
    Local(LocalFailure),
}

/// The last attempt of a run that failed.
#[derive(Clone, Debug)]
pub struct LastFailure {
    pub kind: OutcomeKind,
    /// For the log.
    pub reason: String,
    /// For the message: the reason with its details.
    pub message: String,
}

impl LastFailure {
    /// Adds why no attempt follows: in fixed words for the log, if they matter there, and in full for the message.
    pub fn with_stop_reason(mut self, reason: Option<&str>, why: &str) -> Self {
        self.reason = reason.map_or(self.reason, String::from);
        self.message = format!("{}; {why}", self.message);
        self
    }
}

impl From<anyhow::Error> for RunEnd {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast_ref::<LocalFailure>() {
            _ if is_broken_pipe(&error) => Self::ReaderGone,
            _ if error.is::<TotalTimeoutPassed>() => Self::OutOfTime(format!("{error:#}")),
            Some(failure) => Self::Local(failure.clone()),
            None => Self::OwnFailure(format!("{error:#}")),
        }
    }
}

/// Whether the error is a write to stdout after its reader went away.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        && crate::platform::stdio::Stream::Stdout.is_abandoned()
}

impl RunEnd {
    pub fn total_timeout() -> Self {
        Self::OutOfTime("the total timeout has passed".into())
    }

    pub fn wait_does_not_fit(cause: Option<&str>, wait: Duration) -> Self {
        let cause = cause.map(|cause| format!("{cause}; ")).unwrap_or_default();
        Self::OutOfTime(format!("{cause}a wait of {} does not fit in the total timeout", brief(wait)))
    }

    pub fn exit(&self, target_kind: TargetKind, rejected: u8) -> Exit {
        match self {
            Self::Success(_) | Self::Skipped { .. } | Self::Cached(_) => Exit::SUCCESS,
            Self::Exhausted(failure) | Self::Permanent(failure) => Exit::of_failure(failure.kind, target_kind),
            Self::OutOfTime(_) => Exit::TIMED_OUT,
            Self::Rejected(_) => Exit::Status(rejected.into()),
            Self::Interrupted(signal) => Exit::Signal(*signal),
            Self::ReaderGone => Exit::READER_GONE,
            Self::OwnFailure(_) => Exit::OWN_FAILURE,
            Self::Local(failure) => failure.exit(),
        }
    }

    pub fn result(&self) -> RunResult {
        match self {
            Self::Success(_) => RunResult::Success,
            Self::Skipped { .. } | Self::Cached(_) => RunResult::Skipped,
            Self::Exhausted(_) => RunResult::Exhausted,
            Self::Permanent(_) | Self::OwnFailure(_) | Self::Local(_) => RunResult::Permanent,
            Self::OutOfTime(_) => RunResult::Timeout,
            Self::Rejected(_) => RunResult::Rejected,
            Self::Interrupted(_) | Self::ReaderGone => RunResult::Interrupted,
        }
    }

    pub fn reason(&self) -> String {
        match self {
            Self::Success(reason) | Self::OwnFailure(reason) | Self::Local(LocalFailure { why: reason, .. }) => {
                reason.clone()
            }
            Self::Skipped { reason, .. } => (*reason).into(),
            Self::Cached(_) => "cached".into(),
            Self::Exhausted(failure) | Self::Permanent(failure) => failure.reason.clone(),
            Self::OutOfTime(_) => "total timeout".into(),
            Self::Rejected(rejection) => rejection.reason().into(),
            Self::Interrupted(signal) => format!("interrupted by {signal}"),
            Self::ReaderGone => "stdout was closed".into(),
        }
    }

    /// The reason with its details.
    pub fn explanation(&self) -> String {
        match self {
            Self::Exhausted(failure) | Self::Permanent(failure) => failure.message.clone(),
            Self::OutOfTime(why) => why.clone(),
            other => other.reason(),
        }
    }

    pub fn allows_fallback(&self) -> bool {
        matches!(self, Self::Exhausted(_) | Self::Permanent(_) | Self::OutOfTime(_) | Self::Rejected(_))
    }

    /// `attempts` is `None` for a job, whose attempts are those of its tests and downloads.
    pub fn final_message(&self, attempts: Option<u64>, name: Option<&str>, holder: Option<&str>) -> Option<Event> {
        let giving_up = |why: &str| match attempts {
            None => Event::GivingUp(format!("the job failed: {why}")),
            Some(0) => Event::GivingUp(format!("giving up before the first attempt: {why}")),
            Some(attempts) => Event::GivingUp(format!("giving up after {}: {why}", counted(attempts, "attempt"))),
        };
        Some(match self {
            Self::Success(_) | Self::ReaderGone => return None,
            Self::Skipped { why, .. } => Event::Detail(format!("skipped: {why}")),
            Self::Cached(age) => Event::Detail(format!("replayed the answer from {} ago", brief(*age))),
            Self::Permanent(LastFailure { kind: OutcomeKind::Spawn { .. }, message, .. }) => {
                Event::Error(message.clone())
            }
            Self::Exhausted(failure) | Self::Permanent(failure) => giving_up(&failure.message),
            Self::OutOfTime(why) => giving_up(why),
            Self::Rejected(rejection) => {
                Event::GivingUp(format!("{} was rejected: {}", name.unwrap_or("the run"), rejection.naming(holder)))
            }
            Self::Interrupted(_) => Event::Detail(self.reason()),
            Self::OwnFailure(why) | Self::Local(LocalFailure { why, .. }) => Event::Error(why.clone()),
        })
    }
}
