//! `dobara plan`: what a run's options would do, with nothing run.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::GRAMMAR;
use super::present::Presenter;
use super::run::RUN;
use crate::analysis::page::{Block, Column, Row, Table};
use crate::analysis::plan::Plan;
use crate::cli::flag::{AnyFlag, Group, Reach};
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

/// A flag that is set and applies.
struct Setting {
    flag: &'static str,
    value: String,
    source: String,
}

fn run(settings: Settings) -> Result<Exit> {
    refuse_subcommand(&settings)?;
    let presenter = Presenter::new(&settings)?;
    let retry = retry::resolve(&settings, &retry::DEFAULTS)?;
    let plan = Plan::new(&retry, timeouts::resolve(&settings, Timeouts::default())?);

    // A run's checks refuse what a run would refuse, and strike out the settings that it would pass over.
    conditions::resolve(&settings, Subject::Command)?;
    streams::held_for(&settings)?;
    scripts::launcher(&settings)?;
    let guards = guards::resolve(&settings, PLAN.name)?.sharing.map(|sharing| sharing.guards);
    let verbosity = reporting::verbosity(&settings)?;
    let shown = settings.flags().filter_map(|flag| setting(&settings, flag).transpose()).collect::<Result<Vec<_>>>()?;

    let mut json = plan.to_json();
    let entry = |Setting { flag, value, source }: &Setting| (*flag, json!({"value": value, "source": source}));
    json["settings"] = shown.iter().map(entry).collect::<Value>();
    let extras = extras(&settings, &guards.unwrap_or_default());
    let exit = presenter.print(&json, || table(shown).into_iter().chain(plan.blocks(&extras)).collect())?;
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
        Some(Subcommand { name, .. }) => bail!("'plan' takes the place of '{name}': dobara plan [OPTIONS]"),
        None => Ok(()),
    }
}

fn setting(settings: &Settings, flag: &dyn AnyFlag) -> Result<Option<Setting>> {
    let spec = flag.spec();
    let Some((source, values)) = settings.raw(flag) else { return Ok(None) };
    for value in &values {
        flag.check(value).map_err(|why| settings.refusal(flag, value, &why))?;
    }
    // A script is as likely to hold a password as a command's arguments are.
    let value = if spec.secret || spec.value == Some("SCRIPT") {
        "(not shown)".into()
    } else {
        values.iter().map(|value| value.to_string_lossy()).collect::<Vec<_>>().join("; ")
    };
    // What can only be typed says what to run or to print, and is no part of a policy.
    Ok((spec.reach > Reach::CommandLine).then(|| Setting { flag: spec.long, value, source: source.to_string() }))
}

fn table(settings: Vec<Setting>) -> Option<Block> {
    let row = |Setting { flag, value, source }| Row::new([format!("--{flag}"), value, source]);
    let rows: Vec<Row> = settings.into_iter().map(row).collect();
    (!rows.is_empty())
        .then(|| Block::Table(Table { columns: ["setting", "value", "from"].map(Column::Words).into(), rows }))
}

/// What else can take time before the total timeout, and cannot be known beforehand.
fn extras(settings: &Settings, guards: &Guards) -> Vec<&'static str> {
    let may_wait = guards.rate.is_some()
        || guards.max_wait.is_some_and(|wait| !wait.is_zero())
        || guards.bulkhead.is_some_and(|bulkhead| bulkhead.queue.is_some());
    let extras = [(may_wait, "waiting for the guards"), (settings.source(&scripts::ON_RETRY).is_some(), "--on-retry")];
    extras.into_iter().filter_map(|(applies, what)| applies.then_some(what)).collect()
}
