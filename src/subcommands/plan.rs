//! `dobara plan`: what a run's options would do, with nothing run.

use anyhow::{Result, bail};

use super::analysis_output::AnalysisOutput;
use super::http::HTTP;
use super::run::RUN;
use super::shown_settings;
use super::{GRAMMAR, print};
use crate::analysis::page::Block;
use crate::analysis::plan::Plan;
use crate::cli::flag::Group;
use crate::cli::grammar::{COMMAND, Parsed, Subcommand, command_words};
use crate::cli::http::{RequestFiles, output, repeats, request, urls};
use crate::cli::settings::{FlagKey, SettingSource, Settings};
use crate::cli::{analysis, conditions, guards, reporting, retry, scripts, signals, streams, timeouts};
use crate::exit::Exit;
use crate::policy::condition::{Condition, TargetKind};
use crate::policy::guards::Guards;
use crate::policy::retry::{EXPECTED_REFUSALS, Retry, Timeouts};
use crate::report::terminal::{Verbosity, print_message};

/// Its own flag, then every flag of a run.
const GROUPS: [&Group; RUN.groups.len() + 1] = {
    let mut groups = [&Group { heading: "Output", flags: &[&analysis::JSON] }; RUN.groups.len() + 1];
    groups.split_at_mut(1).1.copy_from_slice(RUN.groups);
    groups
};

pub const PLAN: Subcommand = Subcommand {
    name: "plan",
    about: "Show the waits and the longest run that options give; run nothing",
    usage: "dobara plan [OPTIONS] [[--] COMMAND [ARG...]]\n       dobara plan [--json] http [OPTIONS] URL",
    examples: "  dobara plan -n 8 --delay 500ms -t 30s --total-timeout 5m
  dobara plan --profile deploy -- ./deploy.sh
  dobara plan http --retry 5 --max-time 10 https://api.example.com/items",
    common: &[
        ("attempts", "Attempts in all, or 'unlimited'"),
        ("delay", "The first wait"),
        ("backoff", "How the waits grow"),
        ("max-delay", "The longest wait"),
        ("jitter", "How random each wait is"),
        ("timeout", "Time limit for each attempt"),
        ("total-timeout", "Time limit for the whole run"),
        ("profile", "Take settings from dobara.toml"),
        ("json", "Print JSON in place of the chart"),
    ],
    groups: &GROUPS,
    positionals: || vec![command_words("A command, which is not run")],
    run,
    ..Subcommand::BASE
};

const AUTO_NOTE: &str = "That is for a transient failure. Under auto, a command's failure that is not recognised gets \
                         one further attempt in the run, and a permanent one gets none.";

/// The parts of a policy that are read differently for a command and for a request.
struct PlannedRun {
    retry: Retry,
    timeouts: Timeouts,
    verbosity: Verbosity,
    target_kind: TargetKind,
    /// `auto` gives some failures fewer attempts than the chart shows.
    limits_by_class: bool,
}

fn run(settings: Settings) -> Result<Exit> {
    let writer = AnalysisOutput::new(&settings)?;
    let words = settings.words(COMMAND);
    let after_dashes = settings.command_follows_dashes;
    let Some(Subcommand { name, .. }) = words.first().and_then(|word| GRAMMAR.find(word)).filter(|_| !after_dashes)
    else {
        return show(&writer, &settings, of_command(&settings)?);
    };
    if ![RUN.name, HTTP.name].contains(name) {
        bail!("'{name}' has no plan; only a command or an 'http' request has one");
    }
    if settings
        .iter()
        .any(|setting| setting.source == SettingSource::Typed && setting.spec.long != analysis::JSON.spec().long)
    {
        bail!("'{name}' goes before its options: dobara plan [--json] {name} [OPTIONS] ...");
    }
    match GRAMMAR.parse(&words)? {
        Parsed::Run(subcommand, matches) => {
            let settings = GRAMMAR.settings(subcommand, matches, &words)?;
            show(&writer, &settings, if *name == HTTP.name { of_request(&settings) } else { of_command(&settings) }?)
        }
        Parsed::Print(help) => print(help),
    }
}

fn of_command(settings: &Settings) -> Result<PlannedRun> {
    // Options with no command may be meant for a request.
    let conditions = conditions::resolve(settings, TargetKind::Command)
        .or_else(|why_inapplicable| conditions::resolve(settings, TargetKind::Http).map_err(|_| why_inapplicable))?;
    streams::hold_destination(settings)?;
    Ok(PlannedRun {
        retry: retry::resolve(settings)?,
        timeouts: timeouts::resolve(settings),
        verbosity: reporting::verbosity(settings),
        target_kind: TargetKind::Command,
        limits_by_class: conditions.retry_on.contains(&Condition::Auto)
            && !conditions.retry_on.contains(&Condition::Any),
    })
}

fn of_request(settings: &Settings) -> Result<PlannedRun> {
    repeats::conditions(settings)?;
    Ok(PlannedRun {
        retry: repeats::retry(
            settings,
            &request::resolve(settings, urls::resolve(settings)?, &RequestFiles::new(false))?,
        )?,
        timeouts: repeats::timeouts(settings),
        verbosity: output::verbosity(settings),
        target_kind: TargetKind::Http,
        limits_by_class: false,
    })
}

fn show(writer: &AnalysisOutput, settings: &Settings, planned: PlannedRun) -> Result<Exit> {
    let PlannedRun { retry, timeouts, verbosity, target_kind, limits_by_class } = planned;
    let guards = guards::resolve(settings, PLAN.name)?.sharing.map(|sharing| sharing.guards);
    let plan = Plan::new(&retry, timeouts, extras(settings, &guards.unwrap_or_default(), target_kind));

    let mut json = plan.to_json();
    json["settings"] = shown_settings::to_json(settings);
    let note = (limits_by_class && retry.attempts.allow_more_than(1)).then(|| Block::Text(AUTO_NOTE.into()));
    let rate_note = (guards::has_auto_rate(settings) && retry.refusals_are_free).then(|| {
        Block::Text(format!(
            "Under --rate auto, up to {EXPECTED_REFUSALS} refusals by a rate limit are retried on top of these \
             attempts. Set --attempts to count them."
        ))
    });
    let exit = writer.print(&json, || {
        shown_settings::table(settings).into_iter().chain(plan.blocks()).chain(note).chain(rate_note).collect()
    })?;
    for warning in plan.warnings().into_iter().filter(|_| verbosity > Verbosity::Quiet) {
        print_message(&format!("warning: {warning}"));
    }
    Ok(exit)
}

/// What else can take time before the total timeout, and cannot be known beforehand.
fn extras(settings: &Settings, guards: &Guards, target_kind: TargetKind) -> Vec<&'static str> {
    let may_wait = guards.rate.is_some()
        || guards.max_wait.is_some_and(|wait| !wait.is_zero())
        || guards.bulkhead.is_some_and(|bulkhead| bulkhead.queue.is_some());
    let extras = [
        (may_wait, "waiting for the guards"),
        (settings.has(&scripts::DONE_IF), "--done-if"),
        (settings.is_on(&signals::KILL_LEFTOVERS), "--kill-leftovers"),
        (settings.has(&scripts::ON_RETRY), "--on-retry"),
        (target_kind == TargetKind::Http, "a server's Retry-After"),
    ];
    extras.into_iter().filter_map(|(applies, what)| applies.then_some(what)).collect()
}
