//! `dobara plan`: what a run's options would do, with nothing run.

use anyhow::{Result, bail};

use super::GRAMMAR;
use super::present::Presenter;
use super::run::RUN;
use super::shown_settings::ShownSettings;
use crate::analysis::plan::Plan;
use crate::cli::flag::Group;
use crate::cli::grammar::{COMMAND, Subcommand, command_words};
use crate::cli::settings::Settings;
use crate::cli::{analysis, conditions, guards, reporting, retry, scripts, streams, timeouts};
use crate::exit::Exit;
use crate::policy::condition::Subject;
use crate::policy::guards::Guards;
use crate::policy::retry::Timeouts;
use crate::report::terminal::{Verbosity, say};

/// Its own flag, then every flag of a run.
const GROUPS: [&Group; RUN.groups.len() + 1] = {
    let mut groups = [&Group { heading: "Output", flags: &[&analysis::JSON] }; RUN.groups.len() + 1];
    groups.split_at_mut(1).1.copy_from_slice(RUN.groups);
    groups
};

pub const PLAN: Subcommand = Subcommand {
    name: "plan",
    about: "Chart the waits and the worst case of a policy, and run nothing",
    usage: "dobara plan [OPTIONS] [[--] COMMAND [ARG...]]",
    examples: "  dobara plan -n 8 --delay 500ms -t 30s --total-timeout 5m
  dobara plan --profile deploy -- ./deploy.sh",
    notes: "",
    groups: &GROUPS,
    positionals: || vec![command_words("A command, which is not run")],
    unknown_flag: |_| None,
    run,
};

fn run(settings: Settings) -> Result<Exit> {
    refuse_subcommand(&settings)?;
    let presenter = Presenter::new(&settings)?;
    let retry = retry::resolve(&settings, &retry::DEFAULTS)?;
    let plan = Plan::new(&retry, timeouts::resolve(&settings, Timeouts::default())?);

    // A run's checks refuse what a run would refuse, and strike out the settings that it would pass over.
    conditions::resolve(&settings, Subject::Command)
        .or_else(|misfit| conditions::resolve(&settings, Subject::Http).map_err(|_| misfit))?;
    streams::held_for(&settings)?;
    scripts::launcher(&settings)?;
    let guards = guards::resolve(&settings, PLAN.name)?.sharing.map(|sharing| sharing.guards);
    let verbosity = reporting::verbosity(&settings)?;
    let shown = ShownSettings::new(&settings)?;

    let mut json = plan.to_json();
    json["settings"] = shown.to_json();
    let extras = extras(&settings, &guards.unwrap_or_default());
    let exit = presenter.print(&json, || shown.table().into_iter().chain(plan.blocks(&extras)).collect())?;
    for warning in plan.warnings().iter().filter(|_| verbosity > Verbosity::Quiet) {
        say(&format!("warning: {warning}"));
    }
    Ok(exit)
}

/// Options after a subcommand's name would be taken for a command's arguments, and left out of the plan.
fn refuse_subcommand(settings: &Settings) -> Result<()> {
    let command = settings.words(COMMAND);
    let after_dashes = std::env::args_os().rev().nth(command.len()).is_some_and(|word| word == "--");
    match command.first().and_then(|word| GRAMMAR.find(word)).filter(|_| !after_dashes) {
        Some(Subcommand { name, .. }) => bail!(
            "'{name}' is a subcommand and goes first; to plan its waits, give just the options: dobara plan [OPTIONS]"
        ),
        None => Ok(()),
    }
}

/// What else can take time before the total timeout, and cannot be known beforehand.
fn extras(settings: &Settings, guards: &Guards) -> Vec<&'static str> {
    let may_wait = guards.rate.is_some()
        || guards.max_wait.is_some_and(|wait| !wait.is_zero())
        || guards.bulkhead.is_some_and(|bulkhead| bulkhead.queue.is_some());
    let extras = [(may_wait, "waiting for the guards"), (settings.source(&scripts::ON_RETRY).is_some(), "--on-retry")];
    extras.into_iter().filter_map(|(applies, what)| applies.then_some(what)).collect()
}
