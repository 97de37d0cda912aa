//! Sets up and runs the engine for `run` and `http`, which differ only in their target.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use rand::{RngExt, SeedableRng};

use crate::batch::{Batch, BatchEnd, ItemEnd, ItemWork};
use crate::cli::settings::Settings;
use crate::cli::{batch, cache, guards, monitoring, name, reporting, retry, scripts, signals, streams};
use crate::command::input::{Input, StdinMode};
use crate::command::{Launcher, RunVariables};
use crate::event::{Event, Listener, RunResult};
use crate::exit::Exit;
use crate::output::deferred::{DeferredOutput, Show};
use crate::output::transcript::Transcript;
use crate::policy::Random;
use crate::policy::classify::Conditions;
use crate::policy::retry::{Attempts, Retry, Timeouts};
use crate::policy::signal::Signal;
use crate::report::terminal::{TerminalConsumer, Verbosity};
use crate::report::{Reporter, RunIdentity};
use crate::run::cache::Cache;
use crate::run::context::RunContext;
use crate::run::gate::{Gate, GateConfig, IdleStores, ServerWait, ServerWaits};
use crate::run::ping::Monitor;
use crate::run::run_end::{RunEnd, is_broken_pipe};
use crate::run::scripts::Hooks;
use crate::run::whole::WholeRun;
use crate::run::work::{WorkResult, WorkSummary};
use crate::run::{Engine, FinishedRun};
use crate::target::Target;

/// The settings that are resolved differently for a command and for a request.
pub struct RunSpec<'a> {
    pub retry: Retry,
    pub timeouts: Timeouts,
    pub conditions: Conditions,
    pub verbosity: Verbosity,
    /// What the log calls the target. It holds no secret.
    pub label: String,
    /// Called only if something will use the name.
    pub default_name: &'a dyn Fn() -> String,
    /// Called only if something will show the step.
    pub default_step: &'a dyn Fn() -> String,
}

/// What tells one item of a batch from the others.
pub struct ItemSpec<'a> {
    pub item: &'a str,
    pub label: String,
    /// Items with the same one go to the same server.
    pub default_name: String,
    pub default_step: &'a dyn Fn() -> String,
}

/// Everything that a run needs except its target, which is built afterwards because it borrows from this.
pub struct PreparedRun {
    pub retry: Retry,
    pub timeouts: Timeouts,
    pub conditions: Rc<Conditions>,
    pub reporter: Reporter,
    pub launcher: Launcher,
    pub variables: RunVariables,
    pub input: Input,
    pub transcript: Transcript,
    log_tail_lines: usize,
    monitor: Option<Monitor>,
    pub label: String,
    hooks: Rc<Hooks>,
    cache: Option<Cache>,
    pub show: Show,
    forwarded: Vec<Signal>,
    random: RefCell<Random>,
    run_ids: Rc<RefCell<Random>>,
    verbosity: Verbosity,
    server_waits: ServerWaits,
    idle_stores: IdleStores,
    is_batch: bool,
    batch_timeout: Option<Duration>,
    item_timeout: Option<Duration>,
    /// Why the run cannot start, although its flags were understood.
    setup_error: Cell<Option<anyhow::Error>>,
}

/// 64 random bits in hex. `ids` must not follow `--seed`, or seeded runs would share an id.
pub fn new_run_id(ids: &mut Random) -> String {
    format!("{:016x}", ids.random::<u64>())
}

fn identity(settings: &Settings, run_id: String, name: &str, default_step: &dyn Fn() -> String) -> RunIdentity {
    let name = crate::secrets::urls::masked_if_url(name);
    let has_own_step = !settings.has(&name::NAME) && reporting::shows_step(settings);
    RunIdentity { run_id, step: if has_own_step { default_step() } else { name.clone() }, name, item: None }
}

impl PreparedRun {
    pub fn new(settings: &Settings, spec: RunSpec) -> Result<(Self, GateConfig)> {
        let RunSpec { retry, timeouts, conditions, verbosity, label, default_name, default_step } = spec;
        let needs_name = settings.has(&reporting::LOG) || guards::GROUP.flags.iter().any(|flag| settings.has(*flag));
        let name = settings.get(&name::NAME).unwrap_or_else(|| if needs_name { default_name() } else { label.clone() });
        let gate = guards::resolve(settings, &name)?;
        let launcher = scripts::launcher(settings)?;
        let hooks = scripts::hooks(settings);
        let monitor = settings.get(&monitoring::PING).map(Monitor::new).transpose()?;
        let stdin = match settings.value(&streams::STDIN)? {
            _ if batch::is_on(settings) => StdinMode::Null,
            StdinMode::Replay
                if retry.attempts == Attempts::AtMost(1) && hooks.fallback.is_none() && !cache::is_on(settings) =>
            {
                StdinMode::Inherit
            }
            mode => mode,
        };
        let show = settings.value(&streams::SHOW)?;
        let mut run_ids = crate::platform::random_generator()?;
        let run_id = new_run_id(&mut run_ids);
        let mut consumers = reporting::run_consumers(settings, TerminalConsumer::new(verbosity, retry.attempts));
        consumers.extend(super::hints::for_run(settings, verbosity));
        let random = retry::random(settings)?;
        // Every usage error comes before this, so that none leaves an empty log behind.
        let (reporter, started) = Reporter::start(identity(settings, run_id.clone(), &name, default_step), consumers);
        let (cache, setup_error) = match started.and_then(|()| cache::resolve(settings, &gate)) {
            Ok(cache) => (cache, None),
            Err(error) => (None, Some(error)),
        };
        let prepared = Self {
            launcher,
            is_batch: batch::is_on(settings),
            batch_timeout: timeouts.total,
            item_timeout: settings.get(&batch::ITEM_TIMEOUT).flatten(),
            setup_error: setup_error.into(),
            variables: RunVariables { run_id, max_attempts: retry.attempts, item: None },
            input: Input::new(stdin),
            transcript: Transcript::new(scripts::needs_transcript(settings)),
            log_tail_lines: settings.get(&monitoring::LOG_TAIL).unwrap_or(0),
            monitor,
            random: random.into(),
            run_ids: Rc::new(run_ids.into()),
            verbosity,
            server_waits: ServerWaits::default(),
            idle_stores: IdleStores::default(),
            reporter,
            show,
            forwarded: signals::forwarded(settings),
            retry,
            timeouts,
            conditions: conditions.into(),
            label,
            hooks: hooks.into(),
            cache,
        };
        Ok((prepared, gate))
    }

    /// The run of one item of the batch that this was prepared for. The splay, `--show` and `--ping` stay with the batch.
    pub fn for_item(&self, settings: &Settings, spec: ItemSpec) -> Result<(Self, GateConfig)> {
        let ItemSpec { item, label, default_name, default_step } = spec;
        let (name, item) = (settings.get(&name::NAME).unwrap_or(default_name), Some(item.into()));
        let run_id = new_run_id(&mut self.run_ids.borrow_mut());
        let mut gate = guards::resolve_for_item(settings, &name)?;
        let identity = RunIdentity { item: item.clone(), ..identity(settings, run_id.clone(), &name, default_step) };
        gate.sharing.iter_mut().for_each(|sharing| sharing.idle_stores = Some(Rc::clone(&self.idle_stores)));
        gate.server_wait = Some(ServerWait { waits: Rc::clone(&self.server_waits), server: name });
        let prepared = Self {
            retry: Retry { splay: None, ..self.retry.clone() },
            timeouts: Timeouts { total: self.item_timeout, ..self.timeouts },
            setup_error: Cell::default(),
            conditions: Rc::clone(&self.conditions),
            reporter: self.reporter.for_run(identity),
            launcher: self.launcher.clone(),
            variables: RunVariables { run_id, max_attempts: self.retry.attempts, item },
            input: Input::Null,
            transcript: Transcript::new(self.transcript.is_on()),
            monitor: None,
            label,
            hooks: Rc::clone(&self.hooks),
            cache: cache::resolve(settings, &gate)?,
            show: Show::Always,
            forwarded: Vec::new(),
            random: Random::from_rng(&mut *self.random.borrow_mut()).into(),
            run_ids: Rc::clone(&self.run_ids),
            server_waits: Rc::clone(&self.server_waits),
            idle_stores: Rc::clone(&self.idle_stores),
            ..*self
        };
        Ok((prepared, gate))
    }

    /// An error in place of the target is a failed run, of which the hook, the monitor, the log and `status` all hear.
    pub fn run(&self, gate: GateConfig, target: Result<impl Target>) -> Result<Exit> {
        match self.setup_error.take().map_or(target, Err) {
            Ok(target) => self.run_process(self.timeouts, async |context| self.run_in(context, gate, &target).await),
            Err(error) => self.fail(gate, error),
        }
    }

    pub fn fail(&self, gate: GateConfig, why: impl Into<RunEnd>) -> Result<Exit> {
        self.run_process(self.timeouts, async |context| {
            let gate = Gate::new(gate, context);
            let run_end = match why.into() {
                RunEnd::OwnFailure(why) => RunEnd::OwnFailure(crate::secrets::mask_error(why)),
                other => other,
            };
            let finished = WholeRun { context, gate: &gate, label: &self.label }.give_up(run_end).await;
            self.run_failure_hook(context, &finished.work).await;
            Ok((finished.exit, finished.work))
        })
    }

    /// A hook that is written for an item could do harm with none, as `rm -r "out/$1"` would.
    async fn run_failure_hook(&self, context: &RunContext<'_>, work: &WorkSummary) {
        let names_item = |script: &std::ffi::OsString| {
            ["$1", "${1", "$@", "$*", "DOBARA_ITEM"].iter().any(|name| script.to_string_lossy().contains(name))
        };
        if !(self.is_batch && self.hooks.on_failure.as_ref().is_some_and(names_item)) {
            context.run_last_hook(&self.hooks, work).await;
        }
    }

    /// `open` is called once the guards have let the batch in.
    pub fn run_batch(
        &self,
        gate: GateConfig,
        open: impl FnOnce() -> Result<Batch>,
        work: &impl ItemWork,
        may_show_bar: bool,
    ) -> Result<Exit> {
        if let Some(error) = self.setup_error.take() {
            return self.fail(gate, error);
        }
        self.run_process(Timeouts { idle: None, ..self.timeouts }, async |context| {
            let deferred = self.defer_output(context).await?;
            let gate = Gate::new(gate, context);
            if let Some(slot) = gate.slot() {
                self.launcher.slot.get_or_init(|| slot);
            }
            let whole = WholeRun { context, gate: &gate, label: &self.label };
            let splay = self.retry.splay_wait(&mut self.random.borrow_mut());
            let shows_bar = may_show_bar && self.verbosity >= Verbosity::Normal && crate::platform::can_draw();
            let run = async {
                whole.enter(splay).await?;
                Ok(open()?.run(work, context, shows_bar).await?)
            };
            let watch = async {
                let (why, grace) = tokio::select! {
                    lost = gate.lost() => lost,
                    why = deferred.failed() => (why, self.launcher.termination.kill_after),
                };
                context.abandon(why, grace);
                std::future::pending().await
            };
            let ended: Result<BatchEnd, RunEnd> = tokio::select! {
                biased;
                never = watch => never,
                ended = run => ended,
            };
            let finished = match ended {
                Ok(BatchEnd { run_end, is_replaced, headline }) => {
                    let mut finished = whole.finish(run_end, 1).await;
                    finished.work.message = Some(headline);
                    FinishedRun { exit: if is_replaced { Exit::SUCCESS } else { finished.exit }, ..finished }
                }
                Err(run_end) => whole.give_up(run_end).await,
            };
            // The items have had their own hooks. This one is for a batch that could not run them all.
            if matches!(finished.work.run_result, RunResult::Permanent | RunResult::Timeout | RunResult::Rejected) {
                self.run_failure_hook(context, &finished.work).await;
            }
            Ok(self.finish_output(deferred, finished, context).await)
        })
    }

    /// Carries out a run that `for_item` made. It is stopped if the batch cannot go on.
    pub async fn run_item(&self, gate: GateConfig, target: &dyn Target, batch: &RunContext<'_>) -> Result<ItemEnd> {
        let total = self.timeouts.total.into_iter().chain(batch.time_left()).min();
        let context = self.context(Timeouts { total, ..self.timeouts });
        let watch = async {
            // To the item it is an interrupt, so that it is not recorded as a failure.
            let (_, kill_at) = batch.abandonment().await;
            context.end_early(RunEnd::ReaderGone, kill_at.duration_since(tokio::time::Instant::now()));
            std::future::pending().await
        };
        let (exit, work) = tokio::select! {
            biased;
            never = watch => never,
            ended = self.run_in(&context, gate, target) => ended?,
        };
        if batch.transcript.is_on() {
            let name = crate::report::shown_item(self.variables.item.as_deref().unwrap_or_default());
            batch.transcript.include(&self.transcript, &name, work.exit != Exit::SUCCESS);
        }
        let WorkSummary { run_result, reason, attempts, .. } = work;
        Ok(ItemEnd { exit, result: run_result, reason, attempts, run_id: Some(self.variables.run_id.clone()) })
    }

    /// Runs `--done-if` before any attempt of an item. It gives the script's status, if there is one and it has exited.
    pub async fn ask_done_if(&self, batch: &RunContext<'_>) -> Result<Option<u32>> {
        let Some(script) = &self.hooks.done_if else { return Ok(None) };
        let total = self.timeouts.total.into_iter().chain(batch.time_left()).min();
        let limits = Timeouts { total, idle: None, ..self.timeouts };
        let outcome = self.context(limits).run_aside(script, 0, &[] as &[(&str, &str)], limits).await?;
        Ok(outcome.kind.code().filter(|_| batch.forced_end().is_none()))
    }

    fn context(&self, timeouts: Timeouts) -> RunContext<'_> {
        RunContext::new(&self.reporter, &self.launcher, &self.variables, timeouts)
            .with_transcript(self.transcript.clone())
            .with_log_tail(self.log_tail_lines)
    }

    /// Serves signals and the monitor around all that the process does.
    fn run_process(
        &self,
        timeouts: Timeouts,
        run: impl AsyncFnOnce(&RunContext<'_>) -> Result<(Exit, WorkSummary)>,
    ) -> Result<Exit> {
        super::block_on_with_signals(&self.forwarded, async {
            let context = self.context(timeouts);
            let run = Box::pin(async {
                run(&context)
                    .await
                    .unwrap_or_else(|error| (self.exit_after(&error), WorkSummary::own_failure(format!("{error:#}"))))
            });
            let exit = match &self.monitor {
                Some(monitor) => Box::pin(monitor.watch(&context, run)).await,
                None => run.await.0,
            };
            context.flush().await;
            Ok(crate::platform::interrupts::first().map_or(exit, Exit::Signal))
        })
    }

    fn exit_after(&self, error: &anyhow::Error) -> Exit {
        if is_broken_pipe(error) {
            return Exit::READER_GONE;
        }
        self.reporter.emit(Event::Error(format!("{error:#}")));
        Exit::OWN_FAILURE
    }

    async fn run_in(
        &self,
        context: &RunContext<'_>,
        gate: GateConfig,
        target: &dyn Target,
    ) -> Result<(Exit, WorkSummary)> {
        let deferred = self.defer_output(context).await?;
        let gate = Gate::new(gate, context);
        if let Some(slot) = gate.slot() {
            self.launcher.slot.get_or_init(|| slot);
        }
        let Self { retry, conditions, hooks, label, input, .. } = self;
        let engine = Engine {
            context,
            retry,
            conditions,
            hooks,
            gate: &gate,
            cache: self.cache.as_ref(),
            target,
            label,
            input,
            deferred: &deferred,
        };
        let random = self.random.borrow().clone();
        let finished = engine.run(random).await;
        // What is left of a batch's time does not limit an item's hook.
        let total = self.timeouts.total.or(self.batch_timeout);
        self.context(Timeouts { total, ..self.timeouts }).run_last_hook(hooks, &finished.work).await;
        Ok(self.finish_output(deferred, finished, context).await)
    }

    async fn defer_output(&self, context: &RunContext<'_>) -> Result<DeferredOutput> {
        context.flush().await;
        if self.show == Show::Always { Ok(DeferredOutput::default()) } else { DeferredOutput::start() }
    }

    async fn finish_output(
        &self,
        deferred: DeferredOutput,
        finished: FinishedRun,
        context: &RunContext<'_>,
    ) -> (Exit, WorkSummary) {
        if !deferred.is_active() {
            return (finished.exit, finished.work);
        }
        let revealed = self.reveal_or_drop(deferred, &finished, context).await;
        let (exit, mut work) = (revealed.unwrap_or_else(|error| self.exit_after(&error)), finished.work);
        // Output that could not be delivered undoes a success.
        if work.result == WorkResult::Succeeded && exit != Exit::SUCCESS {
            work = WorkSummary { result: WorkResult::Failed, exit, ..work };
        }
        (exit, work)
    }

    async fn reveal_or_drop(
        &self,
        output: DeferredOutput,
        finished: &FinishedRun,
        context: &RunContext<'_>,
    ) -> Result<Exit> {
        let failed = finished.exit != Exit::SUCCESS;
        let reveal = finished.own_failure || if self.show == Show::Change { finished.changed } else { failed };
        // Cron sends no mail for a job that prints nothing.
        if self.show == Show::Change && finished.changed && finished.succeeded {
            self.reporter.emit(Event::Notice(format!("{} succeeded after failing", self.reporter.identity.name)));
        }
        context.flush().await;
        match context.unless_stalled(output.finish(reveal)).await {
            Ok(printed) => printed?,
            Err(run_end) => return Ok(run_end.exit(self.conditions.target_kind, crate::exit::REJECTED)),
        }
        // The user must learn that the guards were skipped, even if the job succeeds and its output is dropped.
        if let Some(warning) = finished.unguarded_warning.clone().filter(|_| !reveal) {
            self.reporter.emit(Event::Warning(warning));
        }
        Ok(finished.exit)
    }
}
