//! Admission: what the shared guards allow this run to do. The policy decides, and the store makes each
//! decision atomic. The gate adds the waiting and the messages.

mod calls;
mod history;
mod results;
mod slot;

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::timeout;

use self::history::OwnRun;
use self::results::PendingResults;
pub use self::results::{Admission, CallReport};
use super::context::RunContext;
use super::open_stores::OpenStore;
use super::plan::SharedState;
use super::run_end::RunEnd;
use super::scripts;
use crate::event::{Event, LogEntry};
use crate::exit::Exit;
use crate::platform::HeldSlot;
use crate::policy::Health;
use crate::policy::guards::{BreakerState, BreakerToken, Claim, Claims, Moment, Record, Rejection, RunId, Transition};
use crate::policy::retry::Timeouts;

/// How long a run that is interrupted or out of time still tries to record its result and free its slot.
const FINAL_WRITE_GRACE: Duration = Duration::from_millis(500);
/// `--on-change` gets this long even if the total timeout, which may be what opened the breaker, has passed.
const ON_CHANGE_GRACE: Duration = Duration::from_secs(5);

/// How often a holder tries again to lock a lock file that it could not replace.
const RELOCK_INTERVAL: Duration = Duration::from_millis(250);
/// How long a command has to stop once another run has its slot in a state directory.
const OVERLAP_GRACE: Duration = Duration::from_secs(1);

/// Asks the shared guards whether a run and each of its attempts may go ahead.
pub struct Gate<'a> {
    context: &'a RunContext<'a>,
    shared: Option<GuardedRun<'a>>,
    /// Used only where there is no state to reach.
    server: Option<&'a str>,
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
    config: &'a SharedState,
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

impl<'a> Gate<'a> {
    /// Never waits or fails: a store that cannot be reached shows in `enter`, under the total timeout.
    pub fn new(context: &'a RunContext<'a>) -> Self {
        let shared = context.plan.guards.shared.as_ref().map(|state| GuardedRun::new(state, context));
        if let Some(slot) = shared.as_ref().and_then(GuardedRun::slot) {
            context.launcher.slot.get_or_init(|| slot);
        }
        Self { context, shared, server: context.plan.guards.server.as_deref() }
    }

    fn reachable(&self) -> Option<&GuardedRun<'a>> {
        self.shared.as_ref().filter(|shared| !shared.unreachable.get())
    }

    /// Passes the pause, `--min-interval` and the bulkhead.
    pub async fn enter(&self) -> Result<(), RunEnd> {
        let Some(shared) = self.reachable() else { return Ok(()) };
        match self.within_run(shared.enter()).await? {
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
            return self.within_run(self.wait_for_server(has_mirror)).await?;
        };
        let admission = match self.within_run(shared.admit(is_retry, has_mirror)).await? {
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

    /// Waits for the guards, unless the run ends first.
    async fn within_run<T>(&self, answer: impl Future<Output = T>) -> Result<T, RunEnd> {
        self.context.unless_ended(answer).await.map_err(|run_end| match run_end {
            RunEnd::OutOfTime(why) => {
                RunEnd::OutOfTime(format!("{why} while waiting for its turn to run, or for the shared state"))
            }
            other => other,
        })
    }

    /// What is left of a `Retry-After` that another run of this process has met.
    fn server_wait(&self) -> Option<Duration> {
        self.context.session.server_waits.left(self.server?)
    }

    async fn wait_for_server(&self, has_mirror: bool) -> Result<Admission, RunEnd> {
        while let Some(wait) = self.server_wait().filter(|_| !has_mirror) {
            if self.context.time_left().is_some_and(|left| wait >= left) {
                return Err(RunEnd::wait_does_not_fit(Some("the server sent a Retry-After"), wait));
            }
            tokio::time::sleep(wait).await;
        }
        Ok(Admission { server_wait: self.server_wait(), ..Admission::default() })
    }

    /// Never waits. A hedge is optional, so it is left out if the state cannot be reached.
    pub async fn admit_hedge(&self) -> Option<Admission> {
        let Some(shared) = self.reachable() else {
            return self.server_wait().is_none().then(Admission::default);
        };
        let admission = shared.admit_hedge().await.map_err(|error| shared.warn_of(error)).ok()??;
        shared.stage.set(Stage::Running(shared.attempts() + 1));
        Some(admission)
    }

    /// Returns a rejection if the retry is sure to be turned away, so that the run ends without waiting for it.
    pub async fn record(&self, admission: Admission, report: CallReport) -> Option<Rejection> {
        if let Some((server, asked)) = self.server.zip(report.retry_after) {
            self.context.session.server_waits.extend(server, asked);
        }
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
            scripts::run_hook(self.context, "--on-change", script, shared.attempts(), &variables, limits).await;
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

    /// Keeps the run's slot. Resolves only if a needed slot is lost, with the time that the command has left to stop.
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
        let why = tokio::select! {
            biased;
            why = store.lost() => why,
            never = relock => never,
        };
        if !config.needs_slot {
            shared.emit(Event::Warning(format!("{why:#}; the job goes on, because it has no --lock")));
            return std::future::pending().await;
        }
        (why, grace)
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
    fn new(config: &'a SharedState, context: &'a RunContext<'a>) -> Self {
        Self {
            context,
            own_run: OwnRun::new(
                context.variables.run_id.parse().unwrap_or(RunId(0)),
                config.guards.bulkhead.is_some(),
            ),
            holder: OnceCell::new(),
            store: context.session.stores.take(config),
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

    /// `None` without a bulkhead.
    fn slot(&self) -> Option<HeldSlot> {
        self.config.guards.bulkhead?;
        Some(HeldSlot { lock_file: self.store.as_ref().ok()?.store.lock_file() })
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
