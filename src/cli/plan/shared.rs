//! The parts of a plan that a command and a request have in common.

use std::rc::Rc;

use anyhow::{Result, bail};

use crate::cli::settings::Settings;
use crate::cli::{cache, guards, hints, monitoring, reporting, retry, schedule, scripts, signals, streams};
use crate::command::input::StdinMode;
use crate::policy::classify::Conditions;
use crate::policy::retry::{Attempts, Retry, Timeouts};
use crate::report::consumers::ReportPlan;
use crate::report::terminal::Verbosity;
use crate::run::plan::{GuardPlan, RunNames, RunPlan, TargetPlan};
use crate::run::run_end::RunEnd;
use crate::secrets::{mask_error, urls};

/// The settings that are resolved differently for a command and for a request.
pub struct Outline<'a> {
    pub retry: Retry,
    pub timeouts: Timeouts,
    pub conditions: Conditions,
    pub verbosity: Verbosity,
    pub label: String,
    /// Makes the default name, and is called only if something will use the name.
    pub default_name: &'a dyn Fn() -> String,
    /// Makes the default step, and is called only if something will show the step.
    pub default_step: &'a dyn Fn() -> String,
}

/// `load` may read files and ask for a password, so `load` runs only after every check for a usage error.
pub fn run_plan(settings: &Settings, outline: Outline, load: impl FnOnce() -> Result<TargetPlan>) -> Result<RunPlan> {
    let Outline { retry, timeouts, conditions, verbosity, label, default_name, default_step } = outline;
    // A row in `rules.rs` would drop a profile's period, and the job would then run at every start.
    if settings.has(&schedule::ONCE_PER) && !settings.has(&guards::NAME) {
        bail!("--once-per needs --name, by which the job's runs are remembered");
    }
    let needs_name = reporting::is_recorded(settings) || guards::GROUP.flags.iter().any(|flag| settings.has(*flag));
    let name = settings.get(&guards::NAME).unwrap_or_else(|| if needs_name { default_name() } else { label.clone() });
    let (launcher, hooks) = (scripts::launcher(settings)?, scripts::hooks(settings));
    let is_read_once = retry.attempts == Attempts::AtMost(1) && hooks.fallback.is_none() && !cache::is_on(settings);
    let stdin = match settings.value(&streams::STDIN)? {
        StdinMode::Replay if is_read_once => StdinMode::Inherit,
        mode => mode,
    };
    let show = settings.value(&streams::SHOW)?;

    let (mut guards, mut cache) = (GuardPlan::default(), None);
    let target = (|| {
        guards = guards::resolve(settings, &name)?;
        cache = super::cache::resolve(settings)?;
        load()
    })();
    Ok(RunPlan {
        target: target.unwrap_or_else(blocked),
        names: names(settings, &name, label, default_step),
        item: None,
        retry,
        seed: settings.get(&retry::SEED),
        timeouts,
        conditions: conditions.into(),
        guards,
        cache: cache.map(Rc::new),
        hooks: hooks.into(),
        launcher,
        stdin,
        forwarded: signals::forwarded(settings),
        show,
        report: report(settings, verbosity, false),
        trace: reporting::trace(settings),
        ping: settings.get(&monitoring::PING),
        keeps_transcript: needs_transcript(settings),
        log_tail_lines: settings.get(&monitoring::LOG_TAIL).unwrap_or(0),
    })
}

pub fn names(settings: &Settings, name: &str, label: String, default_step: &dyn Fn() -> String) -> RunNames {
    let name = urls::masked_if_url(name);
    let has_own_step = !settings.has(&guards::NAME) && reporting::shows_step(settings);
    RunNames { step: if has_own_step { default_step() } else { name.clone() }, name, label, item: None }
}

pub fn report(settings: &Settings, verbosity: Verbosity, is_wait: bool) -> Rc<ReportPlan> {
    Rc::new(ReportPlan {
        verbosity,
        is_wait,
        log: reporting::log(settings),
        folds: settings.is_on(&reporting::FOLD),
        annotates: !settings.is_on(&reporting::NO_ANNOTATIONS),
        hints: (verbosity >= Verbosity::Normal).then(|| hints::consumer(settings, is_wait)),
        observer: None,
    })
}

fn needs_transcript(settings: &Settings) -> bool {
    settings.has(&scripts::ON_SUCCESS)
        || settings.has(&scripts::ON_FAILURE)
        || settings.has(&monitoring::PING)
        || settings.is_on(&monitoring::LOG_TAIL)
        || settings.is_on(&guards::KEEP_OUTPUT)
}

fn blocked(error: anyhow::Error) -> TargetPlan {
    TargetPlan::Blocked(match error.into() {
        RunEnd::OwnFailure(why) => RunEnd::OwnFailure(mask_error(why)),
        other => other,
    })
}
