//! Everything that decides how one run goes. `cli` builds it from the words, and nothing below sees a flag.

use std::ffi::OsString;
use std::rc::Rc;
use std::time::Duration;

use url::Url;

use super::run_end::RunEnd;
use crate::command::input::StdinMode;
use crate::command::{CommandPlan, Launcher};
use crate::exit::{Exit, REJECTED};
use crate::http::target::RequestPlan;
use crate::output::deferred::Show;
use crate::output::destination::Destination;
use crate::policy::classify::Conditions;
use crate::policy::guards::Guards;
use crate::policy::record::Record;
use crate::policy::retry::{Retry, Timeouts};
use crate::policy::signal::Signal;
use crate::report::consumers::ReportPlan;
use crate::store::{Lease, Location, Name};
use crate::target::cache_key::CacheKey;
use crate::telemetry::TracePlan;
use crate::wait::{HttpCheckPlan, ReadinessTarget};

/// The larger parts are shared, because a batch copies the plan for each item.
#[derive(Clone)]
pub struct RunPlan {
    pub target: TargetPlan,
    pub names: RunNames,
    /// In a batch, the item that scripts are told of.
    pub item: Option<Rc<Record>>,
    pub retry: Retry,
    /// Seeds the jitter. With `None`, the system does.
    pub seed: Option<u64>,
    pub timeouts: Timeouts,
    pub conditions: Rc<Conditions>,
    pub guards: GuardPlan,
    pub cache: Option<Rc<CachePlan>>,
    pub hooks: Rc<Hooks>,
    pub launcher: Launcher,
    pub stdin: StdinMode,
    /// The signals that go to the command and do not end the run.
    pub forwarded: Vec<Signal>,
    pub show: Show,
    pub report: Rc<ReportPlan>,
    pub trace: Option<Rc<TracePlan>>,
    pub ping: Option<Url>,
    /// Whether a hook, a ping or the log needs what the attempts print.
    pub keeps_transcript: bool,
    /// How many lines of a failed attempt's output the log gets.
    pub log_tail_lines: usize,
}

/// What is attempted.
#[derive(Clone)]
pub enum TargetPlan {
    Command(Rc<CommandPlan>),
    Request(Rc<RequestPlan>),
    /// A URL that `wait` asks until the reply is a success.
    HttpCheck(Rc<HttpCheckPlan>),
    /// A script that `wait` runs until it succeeds.
    ScriptCheck(OsString),
    /// A port, a file or a database that `wait` checks.
    ServiceCheck(Rc<ReadinessTarget>),
    /// The flags were understood, but the run cannot start. The hook, the monitor, the log and `status` all hear of it.
    Blocked(RunEnd),
}

/// What reports call a run. None of these holds a secret but the item, which is masked where it is shown.
#[derive(Clone)]
pub struct RunNames {
    pub name: String,
    /// What people call the run. Unlike a default name, it does not change with the arguments.
    pub step: String,
    /// What the log calls the target.
    pub label: String,
    /// The key of the item, in a batch.
    pub item: Option<String>,
}

#[derive(Clone)]
pub struct GuardPlan {
    /// `None` for a run with no name and no guard.
    pub shared: Option<SharedState>,
    pub rejected_exit: u8,
    /// The runs of one process that name the same server here wait for each other's `Retry-After`, even with no state.
    pub server: Option<String>,
    pub retry_limit: Option<Rc<dyn RetryLimit>>,
}

/// A reason outside the run to make no retry, such as the time that several runs have spent on them together.
pub trait RetryLimit {
    /// Why no retry may follow after this wait, if none may.
    fn refuses(&self, wait: Duration) -> Option<String>;
}

/// A run's guards, and where their state is stored.
#[derive(Clone)]
pub struct SharedState {
    pub name: Name,
    pub guards: Guards,
    pub location: Location,
    pub lease: Lease,
    pub ignore_errors: bool,
    /// Whether the command is stopped if its slot is lost.
    pub needs_slot: bool,
    /// Whether the run is listed in the history, and counts as the name's last success or failure.
    pub keeps_history: bool,
    pub keeps_output: bool,
    pub on_change: Option<OsString>,
}

pub struct CachePlan {
    pub location: Location,
    pub lease: Duration,
    /// An answer younger than this is replayed.
    pub fresh_for: Duration,
    /// For how much longer an answer stands in for a run that fails.
    pub stale_for: Option<Duration>,
    /// What the settings add to the key.
    pub key: CacheKey,
}

/// The user's scripts around the attempts.
#[derive(Default)]
pub struct Hooks {
    pub on_retry: Option<OsString>,
    pub done_if: Option<OsString>,
    pub fallback: Option<OsString>,
    pub on_success: Option<OsString>,
    pub on_failure: Option<OsString>,
}

impl RunPlan {
    /// The status of a run that ends in this way, before any fallback.
    pub fn exit(&self, run_end: &RunEnd) -> Exit {
        run_end.exit(self.conditions.target_kind, self.guards.rejected_exit)
    }

    pub fn command(&self) -> Option<&CommandPlan> {
        if let TargetPlan::Command(command) = &self.target { Some(command) } else { None }
    }

    pub fn request(&self) -> Option<&RequestPlan> {
        if let TargetPlan::Request(request) = &self.target { Some(request) } else { None }
    }

    /// Where a payload that is held back goes.
    pub fn destination(&self) -> Option<&Destination> {
        match &self.target {
            TargetPlan::Command(command) => command.destination.as_ref(),
            _ => self.request()?.output.destination(),
        }
    }

    /// Why the run is not needed, because its output is there already.
    pub async fn reason_to_skip(&self) -> Option<String> {
        self.request()?.output.reason_to_skip().await
    }
}

impl Default for GuardPlan {
    fn default() -> Self {
        Self { shared: None, rejected_exit: REJECTED, server: None, retry_limit: None }
    }
}
