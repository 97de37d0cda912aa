//! Sets up and runs the engine for `run` and `http`, which differ only in their target.

use anyhow::Result;
use rand::RngExt;

use crate::attempt::Target;
use crate::attempt::command::{Launcher, RunVariables};
use crate::attempt::input::{Input, StdinMode};
use crate::attempt::masked_tail::Secrets;
use crate::attempt::transcript::Transcript;
use crate::cli::settings::Settings;
use crate::cli::{cache, guards, monitoring, name, reporting, retry, scripts, signals, streams};
use crate::engine::cache::Cache;
use crate::engine::context::RunContext;
use crate::engine::gate::{Gate, GateConfig};
use crate::engine::ping::Monitor;
use crate::engine::run_end::is_broken_pipe;
use crate::engine::scripts::Hooks;
use crate::engine::work::{WorkResult, WorkSummary};
use crate::engine::{Engine, FinishedRun};
use crate::event::{Event, Listener};
use crate::exit::Exit;
use crate::policy::Random;
use crate::policy::classify::Conditions;
use crate::policy::retry::{Attempts, Retry, Timeouts};
use crate::policy::signal::Signal;
use crate::report::deferred_output::{DeferredOutput, Show};
use crate::report::terminal::{Terminal, Verbosity};
use crate::report::{Reporter, RunIdentity};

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

/// Everything that a run needs except its target, which is built afterwards because it borrows from this.
pub struct PreparedRun {
    pub retry: Retry,
    pub timeouts: Timeouts,
    pub conditions: Conditions,
    pub reporter: Reporter,
    pub launcher: Launcher,
    pub variables: RunVariables,
    pub input: Input,
    pub transcript: Transcript,
    pub secrets: Secrets,
    log_tail_lines: usize,
    monitor: Option<Monitor>,
    label: String,
    hooks: Hooks,
    cache: Option<Cache>,
    pub show: Show,
    forwarded: Vec<Signal>,
    random: Random,
}

/// 64 random bits in hex. `--seed` does not apply, or seeded runs would share an id.
pub fn new_run_id() -> Result<String> {
    Ok(format!("{:016x}", crate::platform::random_generator()?.random::<u64>()))
}

impl PreparedRun {
    pub fn new(settings: &Settings, spec: RunSpec) -> Result<(Self, GateConfig)> {
        let RunSpec { retry, timeouts, conditions, verbosity, label, default_name, default_step } = spec;
        let needs_name = settings.has(&reporting::LOG) || guards::GROUP.flags.iter().any(|flag| settings.has(*flag));
        let name = settings.get(&name::NAME).unwrap_or_else(|| if needs_name { default_name() } else { label.clone() });
        let gate = guards::resolve(settings, &name)?;
        let cache = cache::resolve(settings, &gate)?;
        let hooks = scripts::hooks(settings);
        let monitor = settings.get(&monitoring::PING).map(Monitor::new).transpose()?;
        let mut secrets =
            if monitoring::masks_output(settings) { Secrets::of_environment() } else { Secrets::default() };
        monitor.iter().for_each(|monitor| monitor.add_secrets(&mut secrets));
        let stdin = match settings.value(&streams::STDIN)? {
            StdinMode::Replay
                if retry.attempts == Attempts::AtMost(1) && hooks.fallback.is_none() && cache.is_none() =>
            {
                StdinMode::Inherit
            }
            mode => mode,
        };
        let show = settings.value(&streams::SHOW)?;
        let run_id = new_run_id()?;
        let has_own_step = !settings.has(&name::NAME) && reporting::shows_step(settings);
        let step = if has_own_step { default_step() } else { crate::secret::masked_if_url(&name) };
        let prepared = Self {
            launcher: scripts::launcher(settings)?,
            variables: RunVariables { run_id: run_id.clone(), max_attempts: retry.attempts },
            input: Input::new(stdin),
            transcript: Transcript::new(scripts::needs_transcript(settings)),
            secrets,
            log_tail_lines: settings.get(&monitoring::LOG_TAIL).unwrap_or(0),
            monitor,
            random: retry::random(settings)?,
            // Last, so that a usage error leaves no empty log behind.
            reporter: Reporter::start(
                RunIdentity { run_id, name: crate::secret::masked_if_url(&name), step },
                reporting::run_consumers(settings, Terminal::new(verbosity, retry.attempts)),
            )?,
            show,
            forwarded: signals::forwarded(settings),
            retry,
            timeouts,
            conditions,
            label,
            hooks,
            cache,
        };
        // `--show` holds stderr only once the run starts, so it cannot hide this.
        if let Some(warning) = scripts::pipeline_warning(settings) {
            prepared.reporter.emit(Event::Warning(warning));
        }
        Ok((prepared, gate))
    }

    pub fn run(&self, gate: GateConfig, target: &dyn Target) -> Result<Exit> {
        super::block_on_with_signals(&self.forwarded, async {
            let context = RunContext::new(&self.reporter, &self.launcher, &self.variables, self.timeouts)
                .with_transcript(self.transcript.clone())
                .with_tails(&self.secrets, self.log_tail_lines);
            let run = Box::pin(async {
                self.run_in(&context, gate, target)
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
        context.flush().await;
        let deferred = if self.show == Show::Always { DeferredOutput::default() } else { DeferredOutput::start()? };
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
        let finished = engine.run(self.random.clone()).await;
        context.run_last_hook(hooks, &finished.work).await;
        if !deferred.is_active() {
            return Ok((finished.exit, finished.work));
        }
        let revealed = self.reveal_or_drop(deferred, &finished, context).await;
        let (exit, mut work) = (revealed.unwrap_or_else(|error| self.exit_after(&error)), finished.work);
        // Output that could not be delivered undoes a success.
        if work.result == WorkResult::Succeeded && exit != Exit::SUCCESS {
            work = WorkSummary { result: WorkResult::Failed, exit, ..work };
        }
        Ok((exit, work))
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
