//! One download of a job, as a run of the engine. Its caller does not know of dobara, and must see no difference.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::ledger::{Entry, Ledger};
use super::session::Session;
use super::{NetworkSettings, safety};
use crate::command::input::StdinMode;
use crate::command::{CommandPlan, Holding, KillPolicy, Launcher, NETWORK_SESSION_VARIABLE, PtyMode, Surroundings};
use crate::event::{AttemptEntry, Event, LogEntry, RunResult};
use crate::exit::Exit;
use crate::output::deferred::Show;
use crate::output::destination::Destination;
use crate::output::stdout;
use crate::platform::files::check_writable;
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::{CAN_PEEK_PIPES, DEFAULT_SIGNAL, SYSTEM_SHELL, signals};
use crate::policy::classify::Conditions;
use crate::policy::condition::{Condition, ConditionList, TargetKind};
use crate::policy::network::Download;
use crate::policy::outcome::OutcomeKind;
use crate::policy::retry::Timeouts;
use crate::report::consumers::{LogPlan, ReportPlan};
use crate::report::terminal::{Verbosity, queue_message};
use crate::report::{Consumer, RunIdentity};
use crate::run::plan::{GuardPlan, RunNames, RunPlan, TargetPlan};
use crate::run::run_end::RunEnd;
use crate::run::{self, engine};
use crate::secrets::mask;
use crate::telemetry::TracePlan;
use crate::text::brief;

/// How long a command that has been sent a signal may take to end. Its caller can always send KILL sooner.
const GRACE: Duration = Duration::from_secs(60 * 60);

pub fn run(
    session: &Session,
    words: Vec<OsString>,
    variables: Vec<(String, OsString)>,
    Download { step, fail_on, saves_in }: Download,
) -> Result<Exit> {
    let settings = &session.settings;
    let is_held = !stdout::is_proven_log() && !Stream::Stdout.is_null();
    // As in `$(curl -sS URL 2>&1)`. Both streams are then data, and dobara may add nothing to them.
    let is_merged = is_held && Stream::Stdout.shares_file_with(Stream::Stderr);
    let verbosity = if is_merged { Verbosity::Quiet } else { settings.verbosity };
    let log = settings.log.clone().filter(|log| if log == Path::new("-") { !is_merged } else { can_append(log) });
    let ledger = Rc::new(session.ledger());
    let recorder = Recorder { ledger: Rc::clone(&ledger), verbosity, has_retried: Cell::new(false) };
    let label = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let command = CommandPlan {
        words,
        is_script: false,
        is_job: false,
        rerun: None,
        tests: None,
        destination: is_held.then_some(Destination::Stdout),
        holding: Holding::Unasked,
        kills_leftovers: false,
        watches_idleness: false,
        pty_mode: PtyMode::Auto,
        surroundings: Surroundings { variables, merges_streams: is_merged, ..Surroundings::default() },
    };
    let plan = RunPlan {
        target: TargetPlan::Command(command.into()),
        names: RunNames { name: step.clone(), step, label, item: None },
        item: None,
        retry: settings.retry.clone(),
        seed: settings.seed,
        timeouts: Timeouts::default(),
        conditions: conditions(settings, fail_on)?.into(),
        guards: GuardPlan { retry_limit: Some(safety::limit(saves_in, ledger)), ..GuardPlan::default() },
        cache: None,
        hooks: Rc::default(),
        launcher: Launcher {
            shell: SYSTEM_SHELL.into(),
            is_shell_chosen: false,
            termination: KillPolicy {
                signal: signals::parse(DEFAULT_SIGNAL).map_err(|why| anyhow!(why))?,
                kill_after: GRACE,
            },
            slot: Default::default(),
            private_variables: vec![NETWORK_SESSION_VARIABLE.into()],
        },
        // To read ahead of the command would take the lines of a `while read` loop.
        stdin: if CAN_PEEK_PIPES || Stream::Stdin.kind() != StreamKind::Pipe {
            StdinMode::Replay
        } else {
            StdinMode::Inherit
        },
        forwarded: Vec::new(),
        show: Show::Always,
        report: Rc::new(ReportPlan {
            verbosity: if verbosity == Verbosity::Verbose { verbosity } else { Verbosity::Quiet },
            is_wait: false,
            log: log.map(|path| LogPlan { path, labels: settings.labels.clone(), stderr_is_held: false }),
            folds: false,
            annotates: settings.annotates && !is_merged,
            hints: None,
            observer: Some(Rc::new(recorder)),
        }),
        trace: TracePlan::new(None, || settings.labels.clone()),
        ping: None,
        keeps_transcript: settings.log_tail_lines > 0,
        log_tail_lines: settings.log_tail_lines,
    };
    let exit = run::execute(&plan, async |context| {
        let mut finished = engine::run(context).await;
        finished.exit = own_status(&finished.run_end).unwrap_or(finished.exit);
        finished
    })?;
    // A program that gets no shim is only not retried, which must not fail the install that brought it.
    let _ = session.add_missing_shims();
    Ok(exit)
}

/// A job that removes the log's folder must not lose its downloads by that.
fn can_append(log: &Path) -> bool {
    check_writable(if log.exists() { log } else { log.parent().unwrap_or(log) }).is_ok()
}

/// The engine would turn death by a signal into a code, and the 0 of a failed `apt-get update` into 1.
fn own_status(run_end: &RunEnd) -> Option<Exit> {
    let (RunEnd::Exhausted(failure) | RunEnd::Permanent(failure)) = run_end else { return None };
    match failure.kind {
        OutcomeKind::Exit(code) => Some(Exit::Status(code)),
        OutcomeKind::Signal(signal) => Some(Exit::Signal(signal)),
        _ => None,
    }
}

/// The user's `--retry-on` adds to `auto`, unless it has the stricter `transient`.
fn conditions(settings: &NetworkSettings, fail_on: Option<&str>) -> Result<Conditions> {
    let mut conditions = Conditions { target_kind: TargetKind::Command, ..Conditions::default() };
    let mut read = |texts: &[String]| -> Result<Vec<Condition>> {
        let lists = texts.iter().map(|text| ConditionList::parse(text, signals::parse).map_err(|why| anyhow!(why)));
        Ok(lists.map(|list| Ok(conditions.register(list?))).collect::<Result<Vec<_>>>()?.concat())
    };
    let (mut retry_on, mut stop_on) = (read(&settings.retry_on)?, read(&settings.stop_on)?);
    if !retry_on.contains(&Condition::Transient) {
        retry_on.push(Condition::Auto);
    }
    // Whoever kills a download wants it to end.
    stop_on.extend(read(&["signal".into()])?);
    let fail_on = read(fail_on.map(|regex| format!("output:{regex}")).as_slice())?;
    Ok(Conditions { retry_on, stop_on, fail_on, ..conditions })
}

/// Enters the retries in the ledger, and tells of each. A command that is not retried gets no word.
struct Recorder {
    ledger: Rc<Ledger>,
    verbosity: Verbosity,
    has_retried: Cell<bool>,
}

impl Consumer for Recorder {
    fn consume(&self, run: &RunIdentity, event: &Event) {
        match event {
            Event::Log(LogEntry::Attempt(AttemptEntry {
                attempt, duration_ms, reason, delay_ms: Some(wait), ..
            })) => {
                self.has_retried.set(true);
                let (step, lost_ms) = (run.step.clone(), duration_ms.saturating_add(*wait));
                if self.verbosity == Verbosity::Normal {
                    let wait = brief(Duration::from_millis(*wait));
                    queue_message(&format!("{step}: attempt {attempt} failed: {reason}; retrying in {wait}"));
                }
                self.ledger.add(&Entry::Retry { run_id: run.run_id.clone(), step, reason: mask(reason), lost_ms });
            }
            Event::Log(LogEntry::Run(ended)) if self.has_retried.get() && ended.result == RunResult::Success => {
                self.ledger.add(&Entry::Success { run_id: run.run_id.clone() });
            }
            _ => {}
        }
    }
}
