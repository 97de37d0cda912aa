//! The plan of `dobara [run]`: a program or a script.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Result, bail};
use ring::digest;

use super::command_items::{CommandItems, words_with_fields};
use super::shared::{self, Outline};
use super::{Plan, Purpose, batch};
use crate::cli::settings::Settings;
use crate::cli::subcommand::{COMMAND, Subcommand};
use crate::cli::{conditions, flaky_tests, network, reporting, retry, scripts, signals, streams, timeouts};
use crate::command::{CommandPlan, shown_name};
use crate::network::shim_files::is_shim_folder;
use crate::policy::classify::Conditions;
use crate::policy::condition::TargetKind;
use crate::policy::retry::Attempts;
use crate::report::consumers::ReportPlan;
use crate::report::step;
use crate::run::plan::{RunPlan, TargetPlan};

pub fn resolve(settings: &Settings, subcommand: &Subcommand, purpose: Purpose) -> Result<Plan> {
    let words = match (settings.get(&scripts::COMMAND_SCRIPT), settings.words(COMMAND)) {
        (Some(script), words) if words.is_empty() => scripts::launcher(settings)?.script_words(&script),
        (Some(_), _) => bail!("give either -c SCRIPT or a command, not both; quote the whole script as one argument"),
        (None, words) if words.is_empty() && purpose == Purpose::Run => bail!(
            "nothing to run; give a command to retry, as in:\n\n{}\n\nFor the common options, run 'dobara -h'.",
            subcommand.examples
        ),
        (None, words) => words,
    };
    let templates = |list: &std::path::Path| words_with_fields(settings, &words, list);
    let Some(mut options) = crate::cli::batch::resolve(settings, subcommand.flags(), templates)? else {
        let load = || Ok(TargetPlan::Command(command(settings, words.clone())?.into()));
        return Ok(Plan::Run(run_plan(settings, &words, purpose, load)?.into()));
    };
    let items = CommandItems::new(settings, subcommand, &words, &mut options)?;
    let run = run_plan(settings, &words, purpose, || items.sample_target(command_to_stdout(settings, words.clone())?))?;
    Ok(batch::split(settings, run, Box::new(items), options))
}

/// How to report on work that is not a run of this process.
pub fn report(settings: &Settings) -> ReportPlan {
    ReportPlan { hints: None, ..(*shared::report(settings, reporting::verbosity(settings), false)).clone() }
}

fn run_plan(
    settings: &Settings,
    words: &[OsString],
    purpose: Purpose,
    load: impl FnOnce() -> Result<TargetPlan>,
) -> Result<RunPlan> {
    let label = words.first().map(|program| label(program)).unwrap_or_default();
    let mut retry = retry::resolve(settings)?;
    // The attempts are then those of each test or download.
    if is_job(settings) {
        retry.attempts = Attempts::AtMost(1);
    }
    let mut conditions = command_conditions(settings, purpose)?;
    if settings.is_on(&network::NETWORK) {
        (conditions.retry_on, conditions.stop_on) = Default::default();
    }
    let outline = Outline {
        retry,
        timeouts: timeouts::resolve(settings),
        conditions,
        verbosity: reporting::verbosity(settings),
        label: label.clone(),
        default_name: &|| default_name(scripts::naming_words(settings).as_deref().unwrap_or(words)),
        default_step: &|| match settings.get(&scripts::COMMAND_SCRIPT) {
            Some(script) => step::of_script(&script.to_string_lossy()).unwrap_or_else(|| label.clone()),
            None => step::of_command(&label, words.get(1..).unwrap_or_default()),
        },
    };
    shared::run_plan(settings, outline, load)
}

fn is_job(settings: &Settings) -> bool {
    settings.is_on(&flaky_tests::TESTS) || settings.is_on(&network::NETWORK)
}

fn command_conditions(settings: &Settings, purpose: Purpose) -> Result<Conditions> {
    conditions::resolve(settings, TargetKind::Command).or_else(|why_inapplicable| match purpose {
        Purpose::Run => Err(why_inapplicable),
        // The options that `plan` is asked about may be meant for a request.
        Purpose::Describe => {
            let conditions = conditions::resolve(settings, TargetKind::Http).map_err(|_| why_inapplicable)?;
            Ok(Conditions { target_kind: TargetKind::Command, ..conditions })
        }
    })
}

fn command(settings: &Settings, words: Vec<OsString>) -> Result<CommandPlan> {
    Ok(CommandPlan { destination: streams::hold_destination(settings)?, ..command_to_stdout(settings, words)? })
}

/// The command, with no look at where its output goes.
fn command_to_stdout(settings: &Settings, words: Vec<OsString>) -> Result<CommandPlan> {
    Ok(CommandPlan {
        words,
        is_script: settings.has(&scripts::COMMAND_SCRIPT),
        is_job: is_job(settings),
        rerun: flaky_tests::resolve(settings)?,
        tests: flaky_tests::in_runner(settings)?,
        destination: None,
        holding: streams::holding(settings),
        kills_leftovers: settings.is_on(&signals::KILL_LEFTOVERS),
        watches_idleness: timeouts::resolve(settings).idle.is_some(),
        pty_mode: streams::pty_mode(settings),
        surroundings: Default::default(),
    })
}

fn label(program: &OsStr) -> String {
    shown_name(program).rsplit(std::path::is_separator).next().unwrap_or_default().to_owned()
}

/// State is stored under this name, so the name must stay the same from release to release.
fn default_name(words: &[OsString]) -> String {
    let Some((program, arguments)) = words.split_first() else { return "plan".into() };
    // A run has the same name inside a job of `--network` as outside it.
    let mut found = which::which_all(program).into_iter().flatten();
    let path = found.find(|path| !path.parent().is_some_and(is_shim_folder)).and_then(|path| path.canonicalize().ok());
    let mut hash = digest::Context::new(&digest::SHA256);
    hash.update(path.unwrap_or_else(|| PathBuf::from(program)).as_os_str().as_encoded_bytes());
    for argument in arguments {
        hash.update(&[0]);
        hash.update(argument.as_encoded_bytes());
    }
    format!("{}-{}", label(program), crate::text::hex(&hash.finish().as_ref()[..4]))
}
