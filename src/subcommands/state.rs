//! `status`, `pause` and `reset`: seeing and steering the state that runs share.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::{block_on, print};
use crate::cli::flag::{Flag, Group, Rule};
use crate::cli::grammar::{Subcommand, positional};
use crate::cli::guards::{self, STATE};
use crate::cli::settings::Settings;
use crate::cli::{profile, values};
use crate::exit::Exit;
use crate::policy::guards::{EndedRun, Moment, Record};
use crate::report::status::{self, StatusRow};
use crate::report::terminal::print_message;
use crate::store::{Lease, Location, Name, Warn};
use crate::text::printable;

const NAME: &str = "NAME";
const JSON: Flag<bool> =
    Flag::switch("json", "Print a JSON array").typed_only().rules(&[Rule::Conflicts(&[&PROMETHEUS])]);
const PROMETHEUS: Flag<bool> = Flag::switch("prometheus", "Print Prometheus text exposition").typed_only();
const RUNS: Flag<bool> = Flag::switch("runs", "List the last 20 runs of NAME, newest first")
    .typed_only()
    .rules(&[Rule::Conflicts(&[&PROMETHEUS])]);
const FOR: Flag<Duration> =
    Flag::new("for", "DUR", values::duration, "End the pause after this long [default: at reset]").typed_only();

pub const STATUS: Subcommand = Subcommand {
    name: "status",
    about: "Show the last run, the lock's holder and the breaker of each name",
    usage: "dobara status [OPTIONS] [NAME]",
    examples: "  dobara status\n  dobara status backup --json\n  dobara status backup --runs",
    groups: &[&Group { heading: "State", flags: &[&RUNS, &JSON, &PROMETHEUS, &STATE] }, &profile::GROUP],
    positionals: || vec![positional(NAME, "Show only this name")],
    unknown_flag,
    run: show,
    ..Subcommand::BASE
};

pub const PAUSE: Subcommand = Subcommand {
    name: "pause",
    about: "Reject every run of a name, until reset or for a time",
    usage: "dobara pause [OPTIONS] NAME",
    examples: "  dobara pause backup --for 2h",
    groups: &[&Group { heading: "State", flags: &[&FOR, &STATE] }, &profile::GROUP],
    positionals: || vec![positional(NAME, "The name to pause").required(true)],
    unknown_flag,
    run: |settings| {
        let span = settings.get(&FOR);
        change(&settings, IfMissing::Create, |record, now| record.pause(span, now))
    },
    ..Subcommand::BASE
};

pub const RESET: Subcommand = Subcommand {
    name: "reset",
    about: "Close a name's breaker, end its pause and forget its history",
    usage: "dobara reset [OPTIONS] NAME",
    examples: "  dobara reset backup",
    groups: &[&Group { heading: "State", flags: &[&STATE] }, &profile::GROUP],
    positionals: || vec![positional(NAME, "The name to reset").required(true)],
    unknown_flag,
    run: |settings| change(&settings, IfMissing::Leave, |record, _| record.reset()),
    ..Subcommand::BASE
};

fn unknown_flag(flag: &str) -> Option<String> {
    (flag == "--name").then(|| "give the name as an argument, as in: dobara status backup".into())
}

fn name(settings: &Settings) -> Result<Option<Name>> {
    let Some(word) = settings.words(NAME).pop() else { return Ok(None) };
    Name::new(word.to_str().context("the name is not valid UTF-8")?).map(Some)
}

fn warn() -> Warn {
    Rc::new(|warning| print_message(&format!("warning: {}", printable(&warning))))
}

fn show(settings: Settings) -> Result<Exit> {
    let (name, location) = (name(&settings)?, guards::location(&settings)?);
    if settings.is_on(&RUNS) {
        let runs = ended_runs(&name.context("--runs needs a NAME, as in: dobara status backup --runs")?, &location)?;
        return print(if settings.is_on(&JSON) { status::json(&runs)? } else { status::runs_table(&runs) });
    }
    let (mut rows, mut unreadable) = (Vec::new(), Vec::new());
    for reading in block_on(location.read_statuses(name.as_ref()))? {
        match reading.status {
            Ok(status) => rows.extend(status.map(|status| StatusRow::new(&reading.name, status))),
            Err(error) if name.is_some() => return Err(error),
            // One bad record must not hide every other name from a monitor.
            Err(error) => {
                warn()(format!("{error:#}"));
                unreadable.push(StatusRow::unreadable(&reading.name, format!("{error:#}")));
            }
        }
    }
    rows.append(&mut unreadable);
    if settings.is_on(&JSON) {
        return print(status::json(&rows)?);
    }
    if settings.is_on(&PROMETHEUS) {
        return print(status::prometheus(&rows));
    }
    if let Some(name) = name.filter(|_| rows.is_empty()) {
        print_message(&format!("nothing is recorded for {name} in {location}"));
    }
    print(status::table(&rows))
}

/// Newest first.
fn ended_runs(name: &Name, location: &Location) -> Result<Vec<EndedRun>> {
    let entry = block_on(location.read_statuses(Some(name)))?.pop();
    let status = entry.map(|entry| entry.status).transpose()?.flatten();
    if status.is_none() {
        print_message(&format!("nothing is recorded for {name} in {location}"));
    }
    Ok(status.map(|status| status.record.runs.ended).unwrap_or_default())
}

/// What to do about a name that has no state, which may be a typing mistake.
#[derive(PartialEq)]
enum IfMissing {
    Create,
    Leave,
}

fn change(settings: &Settings, if_missing: IfMissing, apply: impl Fn(&mut Record, Moment)) -> Result<Exit> {
    let (name, location) = (name(settings)?.ok_or_else(|| anyhow!("give a NAME"))?, guards::location(settings)?);
    block_on(async {
        // A record that cannot be read is for the transaction to set aside or refuse.
        let found = location.read_statuses(Some(&name)).await;
        if found.is_ok_and(|readings| readings.is_empty()) {
            if if_missing == IfMissing::Leave {
                print_message(&format!(
                    "nothing was recorded for {name} in {location}; `dobara status` lists the names"
                ));
                return Ok(Exit::SUCCESS);
            }
            print_message(&format!(
                "pausing {name}, a name that has not run in {location}; `dobara status` lists the names"
            ));
        }
        location.open(&name, Lease::default(), warn())?.transact(|record, _, now| apply(record, now)).await?;
        Ok(Exit::SUCCESS)
    })
}
