//! Admission: what the shared guards allow this run to do. The policy decides, and the store makes each
//! decision atomic. The gate adds the waiting and the messages.

mod calls;
mod history;
mod open_stores;
mod results;
mod server_waits;
mod slot;

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::timeout;

use self::history::OwnRun;
pub use self::open_stores::IdleStores;
use self::open_stores::OpenStore;
use self::results::PendingResults;
pub use self::results::{Admission, CallReport};
pub use self::server_waits::{ServerWait, ServerWaits};
use super::context::RunContext;
use super::run_end::RunEnd;
use crate::event::{Event, LogEntry};
use crate::exit::{Exit, REJECTED};
use crate::platform::HeldSlot;
use crate::policy::Health;
use crate::policy::guards::{
    BreakerState, BreakerToken, Claim, Claims, Guards, Moment, Record, Rejection, RunId, Transition,
};
use crate::policy::retry::Timeouts;
use crate::store::{Lease, Location, Name};

/// How long a run that is interrupted or out of time still tries to record its result and free its slot.
const FINAL_WRITE_GRACE: Duration = Duration::from_millis(500);
/// `--on-change` gets this long even if the total timeout, which may be what opened the breaker, has passed.
const ON_CHANGE_GRACE: Duration = Duration::from_secs(5);

/// How often a holder tries again to lock a lock file that it could not replace.
const RELOCK_INTERVAL: Duration = Duration::from_millis(250);
/// How long a command has to stop once another run has its slot in a state directory.
const OVERLAP_GRACE: Duration = Duration::from_secs(1);

pub struct GateConfig {
    /// `None` for a run with no name and no guard.
    pub sharing: Option<SharedStateConfig>,
    pub rejected_exit: u8,
    /// Set for an item of a batch.
    pub server_wait: Option<ServerWait>,
}

/// A run's guards, and where their state is stored.
pub struct SharedStateConfig {
    pub name: Name,
    pub guards: Guards,
    pub location: Location,
    pub lease: Lease,
    pub ignore_errors: bool,
    /// Whether `--show change` reports, once, that a run found no slot.
    pub reports_overlap: bool,
    /// Whether the run is listed in the history, and counts as the name's last success or failure.
    pub keeps_history: bool,
    pub keeps_output: bool,
    pub on_change: Option<OsString>,
    /// Set for an item of a batch.
    pub idle_stores: Option<IdleStores>,
}

/// Asks the shared guards whether a run and each of its attempts may go ahead.
pub struct Gate<'a> {
    context: &'a RunContext<'a>,
    shared: Option<GuardedRun<'a>>,
    /// Used only where there is no state to reach.
    server_wait: Option<ServerWait>,
    pub rejected_exit: u8,
}

/// How far a run has come.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Arriving,
    /// It found the bulkhead full, and has not got in since.
    WithoutSlot,
    /// It is past the bulkhead, and waited this long for its slot.
    Entered(Duration),
    /// It has begun this many attempts.
    Running(u64),
}

/// What the guards have decided for a run.
enum GateOutcome<T> {
    Proceed(T),
    End(RunEnd),
}

/// The state of a run that has a store.
struct GuardedRun<'a> {
    context: &'a RunContext<'a>,
    config: SharedStateConfig,
    store: Result<OpenStore>,
    /// The state could not be reached before the first attempt, and is not tried again.
    unreachable: Cell<bool>,
    /// The last transaction failed, and a warning has said so.
    failing: Cell<bool>,
    /// The warning, if the run went ahead without its guards.
    unguarded: OnceCell<String>,
    stage: Cell<Stage>,
    own_run: OwnRun,
    /// The oldest holder of a slot, if the run was rejected and the record names one.
    holder: OnceCell<String>,
    /// Where the breaker counts runs: this run's token, and how long its last attempt took.
    run_call: Cell<Option<(BreakerToken, Duration)>>,
    pending: RefCell<PendingResults>,
    pending_transitions: RefCell<Vec<Transition>>,
}

impl Default for GateConfig {
    fn default() -> Self {
        Self { sharing: None, rejected_exit: REJECTED, server_wait: None }
    }
}

impl<'a> Gate<'a> {
    /// Never waits or fails: a store that cannot be reached shows in `enter`, under the total timeout.
    pub fn new(config: GateConfig, context: &'a RunContext<'a>) -> Self {
        let shared = config.sharing.map(|sharing| GuardedRun::new(sharing, context));
        Self { context, shared, server_wait: config.server_wait, rejected_exit: config.rejected_exit }
    }

    fn reachable(&self) -> Option<&GuardedRun<'a>> {
        self.shared.as_ref().filter(|shared| !shared.unreachable.get())
    }

    /// Passes the pause, `--min-interval` and the bulkhead.
    pub async fn enter(&self) -> Result<(), RunEnd> {
        let Some(shared) = self.reachable() else { return Ok(()) };
        match shared.enter().await {
            Ok(GateOutcome::Proceed(())) => Ok(()),
            Ok(GateOutcome::End(run_end)) => Err(run_end),
            Err(error) => {
                shared.unreachable.set(true);
                shared.fail_before_running(error)
            }
        }
    }

    /// Passes the budget, the breaker and the rate limit.
    pub async fn admit(&self, is_retry: bool, has_mirror: bool) -> Result<Admission, RunEnd> {
        let Some(shared) = self.reachable() else {
            let Some(wait) = &self.server_wait else { return Ok(Admission::default()) };
            return wait.admit(has_mirror, self.context).await;
        };
        let admission = match shared.admit(is_retry, has_mirror).await {
            Ok(GateOutcome::Proceed(admission)) => admission,
            Ok(GateOutcome::End(run_end)) => return Err(run_end),
            Err(error) if is_retry => {
                shared.warn_of(error);
                Admission::default()
            }
            Err(error) => shared.fail_before_running(error).map(|()| Admission::default())?,
        };
        shared.own_run.start_clock();
        shared.stage.set(Stage::Running(shared.attempts() + 1));
        Ok(admission)
    }

    /// Never waits. A hedge is optional, so it is left out if the state cannot be reached.
    pub async fn admit_hedge(&self) -> Option<Admission> {
        let Some(shared) = self.reachable() else {
            return self.server_wait.as_ref().is_none_or(ServerWait::is_over).then(Admission::default);
        };
        let admission = shared.admit_hedge().await.map_err(|error| shared.warn_of(error)).ok()??;
        shared.stage.set(Stage::Running(shared.attempts() + 1));
        Some(admission)
    }

    /// Returns a rejection if the retry is sure to be turned away, so that the run ends without waiting for it.
    pub async fn record(&self, admission: Admission, report: CallReport) -> Option<Rejection> {
        self.server_wait.iter().zip(report.retry_after).for_each(|(wait, asked)| wait.extend(asked));
        self.reachable()?.record(admission, report).await
    }

    /// Emits the breaker's changes and runs `--on-change`, after the attempt that caused them is logged.
    /// `result` and `last_exit` are the run's so far, for the script.
    pub async fn report_transitions(&self, result: &str, last_exit: Exit) {
        let Some(shared) = &self.shared else { return };
        for transition in shared.pending_transitions.take() {
            shared.log(transition);
            // A failed probe continues the same outage, so the script does not run for it.
            let is_news = transition.from == BreakerState::Closed || transition.to == BreakerState::Closed;
            let Some(script) = shared.config.on_change.as_ref().filter(|_| is_news) else { continue };
            let last_exit = last_exit.code().to_string();
            let variables = [
                ("DOBARA_RUN_NAME", shared.config.name.as_str()),
                ("DOBARA_BREAKER_STATE", transition.to.as_str()),
                ("DOBARA_RESULT", result),
                ("DOBARA_LAST_EXIT", &last_exit),
            ];
            let limits =
                [self.context.timeouts.attempt, self.context.time_left().map(|left| left.max(ON_CHANGE_GRACE))];
            let limits = Timeouts { attempt: limits.into_iter().flatten().min(), ..Timeouts::default() };
            self.context.run_hook("--on-change", script, shared.attempts(), &variables, limits).await;
        }
    }

    /// Frees the slot, and says whether `--show change` has something to show.
    pub async fn leave(&self, run_end: &RunEnd, exit: Exit, last_health: Health) -> bool {
        let changed = match self.reachable() {
            Some(shared) => shared.leave(run_end, exit, last_health).await,
            None => None,
        };
        // If there is no last run to compare with, any failure counts as a change.
        changed.unwrap_or(!matches!(
            run_end,
            RunEnd::Success(_) | RunEnd::Skipped { .. } | RunEnd::Cached(_) | RunEnd::Rejected(_)
        ))
    }

    /// Keeps the run's slot. Resolves only if the slot is lost, with the time that the command has left to stop.
    pub async fn lost(&self) -> (anyhow::Error, Duration) {
        let Some(shared @ GuardedRun { store: Ok(OpenStore { store, .. }), config, .. }) = &self.shared else {
            return std::future::pending().await;
        };
        let relock = async {
            loop {
                store.needs_transaction().await;
                if let Err(error) = store.transact(|_, _, _| ()).await {
                    shared.warn_of(error);
                    tokio::time::sleep(RELOCK_INTERVAL).await;
                }
            }
        };
        let grace = if store.lock_file().is_some() { OVERLAP_GRACE } else { config.lease.time_to_stop };
        tokio::select! {
            biased;
            why = store.lost() => (why, grace),
            never = relock => never,
        }
    }

    /// `None` without a bulkhead.
    pub fn slot(&self) -> Option<HeldSlot> {
        let shared = self.shared.as_ref().filter(|shared| shared.config.guards.bulkhead.is_some())?;
        Some(HeldSlot { lock_file: shared.store.as_ref().ok()?.store.lock_file() })
    }

    pub fn unguarded_warning(&self) -> Option<String> {
        self.shared.as_ref()?.unguarded.get().cloned()
    }

    /// The run that kept this one from a slot.
    pub fn holder(&self) -> Option<&str> {
        self.shared.as_ref()?.holder.get().map(String::as_str)
    }

    pub fn name(&self) -> Option<&str> {
        self.shared.as_ref().map(|shared| shared.config.name.as_str())
    }
}

impl<'a> GuardedRun<'a> {
    fn new(config: SharedStateConfig, context: &'a RunContext<'a>) -> Self {
        Self {
            context,
            own_run: OwnRun::new(
                context.variables.run_id.parse().unwrap_or(RunId(0)),
                config.guards.bulkhead.is_some(),
            ),
            holder: OnceCell::new(),
            store: OpenStore::for_run(&config),
            config,
            unreachable: Cell::new(false),
            failing: Cell::new(false),
            unguarded: OnceCell::new(),
            stage: Cell::new(Stage::Arriving),
            run_call: Cell::new(None),
            pending: RefCell::default(),
            pending_transitions: RefCell::default(),
        }
    }

    fn attempts(&self) -> u64 {
        if let Stage::Running(attempts) = self.stage.get() { attempts } else { 0 }
    }

    /// One transaction, which also carries any results that are yet to be recorded.
    async fn transact<T>(&self, mut change: impl FnMut(&mut Record, &mut dyn Claims, Moment) -> T) -> Result<T> {
        let OpenStore { store, warnings } = self.store.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let pending = self.pending.borrow().clone();
        let both = |record: &mut Record, claims: &mut dyn Claims, now| {
            (pending.apply(&self.config.guards, record, claims, now), change(record, claims, now))
        };
        let result = store.transact(both).await;
        warnings.take().into_iter().for_each(|warning| self.emit(Event::Warning(warning)));
        let (transitions, value) = result?;
        self.failing.set(false);
        self.pending.take();
        self.pending_transitions.borrow_mut().extend(transitions);
        Ok(value)
    }

    /// Runs a transaction, and only warns if it fails.
    async fn transact_or_warn<T>(&self, change: impl FnMut(&mut Record, &mut dyn Claims, Moment) -> T) -> Option<T> {
        self.with_final_grace(self.transact(change)).await.map_err(|error| self.warn_of(error)).ok()
    }

    /// After an interrupt or the deadline, the write gets `FINAL_WRITE_GRACE`.
    async fn with_final_grace<T>(&self, write: impl Future<Output = Result<T>>) -> Result<T> {
        let cut = async {
            self.context.interrupted_or_late().await;
            tokio::time::sleep(FINAL_WRITE_GRACE).await;
        };
        tokio::select! {
            biased;
            result = write => result,
            () = cut => Err(anyhow!("the run ended before its state could be written")),
        }
    }

    async fn wait_in(&self, queue: Claim, at_most: Duration) {
        if let Ok(OpenStore { store, .. }) = &self.store {
            let _ = timeout(at_most, store.wait_in(queue)).await;
        }
    }

    fn fail_before_running(&self, error: anyhow::Error) -> Result<(), RunEnd> {
        self.failing.set(true);
        if !self.config.ignore_errors {
            return Err(RunEnd::OwnFailure(format!("{error:#}")));
        }
        let warning = self.unguarded.get_or_init(|| format!("{error:#}; running unguarded"));
        self.emit(Event::Warning(warning.clone()));
        Ok(())
    }

    fn warn_of(&self, error: anyhow::Error) {
        if !self.failing.replace(true) {
            self.emit(Event::Warning(format!("{error:#}")));
        }
    }

    fn log(&self, Transition { from, to }: Transition) {
        self.emit(Event::Log(LogEntry::Breaker { from: from.as_str().into(), to: to.as_str().into() }));
    }

    fn emit(&self, event: Event) {
        self.context.listener.emit(event);
    }
}
