//! `status`, `pause` and `reset`: seeing and steering the state that runs share.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ArgAction;

use crate::cli::flag::{Flag, Group};
use crate::cli::guards::{self, STATE};
use crate::cli::resolve::Overrides;
use crate::cli::rules::{Rows, Rule};
use crate::cli::settings::Settings;
use crate::cli::subcommand::{Subcommand, positional};
use crate::cli::{profile, values};
use crate::exit::Exit;
use crate::platform::runtime::block_on;
use crate::status::{self, Format, View};
use crate::store::Name;

const NAME: &str = "NAME";
const CHECK: Flag<bool> = Flag::switch(
    "check",
    "Print a line for each job, or each NAME, that failed, was killed or is overdue, and exit 1 if there is one",
)
.typed_only();
const JSON: Flag<bool> = Flag::switch("json", "Print a JSON array").typed_only();
const PROMETHEUS: Flag<bool> = Flag::switch("prometheus", "Print Prometheus text exposition").typed_only();
const RUNS: Flag<bool> = Flag::switch("runs", "List the last 20 runs of NAME, newest first").typed_only();
const OUTPUT: Flag<bool> =
    Flag::switch("output", "Print what the last run of NAME, or the run RUN_ID, printed under --keep-output")
        .typed_only();
const FOR: Flag<Duration> =
    Flag::new("for", "DUR", values::duration, "End the pause after this long [default: at reset]").typed_only();

const STATUS_RULES: Rows = &[
    (&[&JSON, &RUNS], Rule::Conflicts(&[&PROMETHEUS])),
    (&[&OUTPUT, &CHECK], Rule::Conflicts(&[&RUNS, &JSON, &PROMETHEUS])),
    (&[&CHECK], Rule::Conflicts(&[&OUTPUT])),
];

pub const STATUS: Subcommand = Subcommand {
    name: "status",
    about: "Show the last run, the lock's holder and the breaker of each name",
    usage: "dobara status [OPTIONS] [NAME]\n       dobara status --check [NAME...]\n       dobara status NAME --output [RUN_ID]",
    examples: "  dobara status\n  dobara status --check\n  dobara status backup --json\n  dobara status backup --runs\n  dobara status backup --output",
    common: &[
        ("check", "Exit 1 if a job failed, was killed or is overdue"),
        ("runs", "List the last 20 runs of NAME"),
        ("output", "Print a run's output, if it had --keep-output"),
        ("json", "Print JSON"),
        ("prometheus", "Print metrics for Prometheus"),
        ("state", "The directory or redis:// URL that the runs use"),
    ],
    reference: include_str!("reference/status.txt"),
    groups: &[
        &Group { heading: "State", flags: &[&CHECK, &RUNS, &OUTPUT, &JSON, &PROMETHEUS, &STATE] },
        &profile::GROUP,
    ],
    overrides: Overrides { rules: STATUS_RULES, ..Overrides::NONE },
    positionals: || {
        let help = "Show only this name; --check takes several, and --output takes the id of a run after it";
        vec![positional(NAME, help).action(ArgAction::Append)]
    },
    unknown_flag,
    run: show,
    ..Subcommand::BASE
};

pub const PAUSE: Subcommand = Subcommand {
    name: "pause",
    about: "Reject every run of a name, until reset or for a time",
    usage: "dobara pause [OPTIONS] NAME",
    examples: "  dobara pause backup --for 2h",
    common: &[
        ("for", "End the pause after this long, not only at reset"),
        ("state", "The directory or redis:// URL that the runs use"),
    ],
    groups: &[&Group { heading: "State", flags: &[&FOR, &STATE] }, &profile::GROUP],
    positionals: || vec![positional(NAME, "The name to pause").required(true)],
    unknown_flag,
    run: pause,
    ..Subcommand::BASE
};

pub const RESET: Subcommand = Subcommand {
    name: "reset",
    about: "Forget a name's pause, period, breaker, history and cache",
    usage: "dobara reset [OPTIONS] NAME",
    examples: "  dobara reset backup",
    common: &[("state", "The directory or redis:// URL that the runs use")],
    groups: &[&Group { heading: "State", flags: &[&STATE] }, &profile::GROUP],
    positionals: || vec![positional(NAME, "The name to reset").required(true)],
    unknown_flag,
    run: reset,
    ..Subcommand::BASE
};

fn unknown_flag(flag: &str) -> Option<String> {
    (flag == "--name").then(|| "give the name as an argument, as in: dobara status backup".into())
}

fn parse_name(word: &OsString) -> Result<Name> {
    Name::new(word.to_str().context("the name is not valid UTF-8")?)
}

fn required_name(settings: &Settings) -> Result<Name> {
    parse_name(settings.words(NAME).first().context("give a NAME")?)
}

fn show(settings: Settings) -> Result<Exit> {
    let (words, location) = (settings.words(NAME), guards::location(&settings)?);
    if settings.is_on(&CHECK) {
        let names = words.iter().map(parse_name).collect::<Result<Vec<_>>>()?;
        return block_on(status::check(&names, &location));
    }
    let name = words.first().map(parse_name).transpose()?;
    let run_id = words.get(1).map(|word| word.to_string_lossy().into_owned());
    let view = if settings.is_on(&OUTPUT) && words.len() <= 2 {
        View::Output { name: name.context("--output needs a NAME, as in: dobara status backup --output")?, run_id }
    } else if run_id.is_some() {
        bail!("give one NAME; one RUN_ID after it needs --output, and several names need --check")
    } else if settings.is_on(&RUNS) {
        let name = name.context("--runs needs a NAME, as in: dobara status backup --runs")?;
        View::Runs { name, as_json: settings.is_on(&JSON) }
    } else if settings.is_on(&JSON) {
        View::Names { only: name, format: Format::Json }
    } else if settings.is_on(&PROMETHEUS) {
        View::Names { only: name, format: Format::Prometheus }
    } else {
        View::Names { only: name, format: Format::Table }
    };
    block_on(status::show(view, &location)).map(|()| Exit::SUCCESS)
}

fn pause(settings: Settings) -> Result<Exit> {
    let (name, location) = (required_name(&settings)?, guards::location(&settings)?);
    block_on(status::pause(&name, &location, settings.get(&FOR))).map(|()| Exit::SUCCESS)
}

fn reset(settings: Settings) -> Result<Exit> {
    let (name, location) = (required_name(&settings)?, guards::location(&settings)?);
    block_on(status::reset(&name, &location)).map(|()| Exit::SUCCESS)
}
