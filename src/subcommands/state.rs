//! `status`, `pause` and `reset`: seeing and steering the state that runs share.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{block_on, print};
use crate::cli::flag::{Flag, Group};
use crate::cli::guards::{self, STATE};
use crate::cli::resolve::Overrides;
use crate::cli::rules::{Rows, Rule};
use crate::cli::settings::Settings;
use crate::cli::subcommand::{Subcommand, positional};
use crate::cli::{profile, synonyms, values};
use crate::exit::Exit;
use crate::policy::guards::{EndedRun, RunId};
use crate::report::status::{self, StatusRow};
use crate::report::terminal::print_message;
use crate::store::{BlobKind, Lease, Location, Name, Warn};
use crate::text::{counted, printable};

const NAME: &str = "NAME";
const RUN_ID: &str = "RUN_ID";
const JSON: Flag<bool> = Flag::switch("json", "Print a JSON array").typed_only();
const PROMETHEUS: Flag<bool> = Flag::switch("prometheus", "Print Prometheus text exposition").typed_only();
const RUNS: Flag<bool> = Flag::switch("runs", "List the last 20 runs of NAME, newest first").typed_only();
const OUTPUT: Flag<bool> =
    Flag::switch("output", "Print what the last run of NAME, or the run RUN_ID, printed under --keep-output")
        .typed_only();
const FOR: Flag<Duration> =
    Flag::new("for", "DUR", values::duration, "End the pause after this long [default: at reset]").typed_only();

const STATUS_RULES: Rows =
    &[(&[&JSON, &RUNS], Rule::Conflicts(&[&PROMETHEUS])), (&[&OUTPUT], Rule::Conflicts(&[&RUNS, &JSON, &PROMETHEUS]))];

pub const STATUS: Subcommand = Subcommand {
    name: "status",
    about: "Show the last run, the lock's holder and the breaker of each name",
    usage: "dobara status [OPTIONS] [NAME]\n       dobara status NAME --output [RUN_ID]",
    examples: "  dobara status\n  dobara status backup --json\n  dobara status backup --runs\n  dobara status backup --output",
    common: &[
        ("runs", "List the last 20 runs of NAME"),
        ("output", "Print a run's output, if it had --keep-output"),
        ("json", "Print JSON"),
        ("prometheus", "Print metrics for Prometheus"),
        ("state", "The directory or redis:// URL that the runs use"),
    ],
    groups: &[&Group { heading: "State", flags: &[&RUNS, &OUTPUT, &JSON, &PROMETHEUS, &STATE] }, &profile::GROUP],
    overrides: Overrides { rules: STATUS_RULES, ..Overrides::NONE },
    positionals: || {
        vec![positional(NAME, "Show only this name"), positional(RUN_ID, "With --output, a run that --runs lists")]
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
    about: "Forget a name's pause, breaker, history, kept output and cache",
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

fn name(settings: &Settings) -> Result<Option<Name>> {
    let Some(word) = settings.words(NAME).pop() else { return Ok(None) };
    Name::new(word.to_str().context("the name is not valid UTF-8")?).map(Some)
}

fn warn() -> Warn {
    Rc::new(|warning| print_message(&format!("warning: {}", printable(&warning))))
}

fn show(settings: Settings) -> Result<Exit> {
    let (name, location) = (name(&settings)?, guards::location(&settings)?);
    let run_id = settings.words(RUN_ID).pop().map(|word| word.to_string_lossy().into_owned());
    if settings.is_on(&OUTPUT) {
        let name = name.context("--output needs a NAME, as in: dobara status backup --output")?;
        return print(kept_output(&name, &location, run_id.as_deref())?);
    }
    ensure!(run_id.is_none(), "give one NAME; a RUN_ID after it needs --output");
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
    if let Some(name) = name.filter(|_| rows.is_empty()) {
        // A reader of JSON still gets a whole document.
        if settings.is_on(&JSON) {
            print(status::json(&rows)?)?;
        }
        return block_on(refuse_unknown(&name, &location));
    }
    if settings.is_on(&JSON) {
        return print(status::json(&rows)?);
    }
    if settings.is_on(&PROMETHEUS) {
        return print(status::prometheus(&rows));
    }
    print(status::table(&rows))
}

/// The runs of the name that have ended, newest first.
fn ended_runs(name: &Name, location: &Location) -> Result<Vec<EndedRun>> {
    let entry = block_on(location.read_statuses(Some(name)))?.pop();
    let status = entry.map(|entry| entry.status).transpose()?.flatten();
    let Some(runs) = status.map(|status| status.record.runs) else {
        return block_on(refuse_unknown(name, location));
    };
    // Without this notice, an earlier run's output could be taken for that of a job that hangs.
    if !runs.active.is_empty() {
        let active = counted(runs.active.len() as u64, "run");
        print_message(&format!("{name} has {active} under way; only runs that have ended are shown"));
    }
    Ok(runs.ended)
}

fn kept_output(name: &Name, location: &Location, run_id: Option<&str>) -> Result<Vec<u8>> {
    let runs = ended_runs(name, location)?;
    let run = match run_id {
        None => runs.first().with_context(|| format!("no run of {name} has ended"))?,
        Some(id) => runs.iter().find(|run| id.parse::<RunId>() == Ok(run.run_id)).with_context(|| {
            format!("{name} has no run '{}'; `dobara status NAME --runs` lists the last 20", printable(id))
        })?,
    };
    let (id, blobs) = (run.run_id, location.blobs(name, BlobKind::Output, Lease::default().length));
    let why = if run.was_killed() { "it was killed before it could be" } else { "runs need --keep-output for that" };
    let blob = block_on(blobs.get(&id.to_string(), Duration::MAX))?;
    Ok(blob.with_context(|| format!("the output of run {id} of {name} is not kept; {why}"))?.bytes)
}

fn required_name(settings: &Settings) -> Result<Name> {
    name(settings)?.ok_or_else(|| anyhow!("give a NAME"))
}

/// Whether the name has no state, which may be a typing mistake. A record that cannot be read is for a transaction to
/// set aside or refuse.
async fn is_unknown(name: &Name, location: &Location) -> bool {
    location.read_statuses(Some(name)).await.is_ok_and(|readings| readings.is_empty())
}

/// The names that have state, from the most like `name` to the least.
async fn names_by_likeness(name: &Name, location: &Location) -> Result<Vec<Name>> {
    let mut names: Vec<_> = location.read_statuses(None).await?.into_iter().map(|entry| entry.name).collect();
    names.sort_by_cached_key(|other| strsim::osa_distance(name.as_str(), other.as_str()));
    Ok(names)
}

async fn refuse_unknown<T>(name: &Name, location: &Location) -> Result<T> {
    let remedy = match names_by_likeness(name, location).await?.first() {
        Some(nearest) => format!("the nearest name is '{nearest}'"),
        None => "run this as the job's user, and with the job's --state".into(),
    };
    bail!("nothing is recorded for {name} in {location}; {remedy}")
}

/// A name may be paused before its first run. If the name looks like a slip for another name, whose job goes on,
/// the pause is stored but is no success.
fn pause(settings: Settings) -> Result<Exit> {
    let (name, location, span) = (required_name(&settings)?, guards::location(&settings)?, settings.get(&FOR));
    block_on(async {
        let is_new = is_unknown(&name, &location).await;
        let others = if is_new { names_by_likeness(&name, &location).await? } else { Vec::new() };
        location.open(&name, Lease::default(), warn())?.transact(|record, _, now| record.pause(span, now)).await?;
        let notice = format!("paused {name}, a name that has not run in {location}");
        let is_slip_for = |other: &&Name| {
            let other = other.as_str().to_ascii_lowercase().replace('_', "-");
            synonyms::misspelt(name.as_str(), std::iter::once(other.as_str())).is_some()
        };
        if let Some(meant) = others.iter().find(is_slip_for) {
            bail!("{notice}; did you mean '{meant}'?");
        }
        if is_new {
            print_message(&format!("{notice}; `dobara status` lists the names"));
        }
        Ok(Exit::SUCCESS)
    })
}

fn reset(settings: Settings) -> Result<Exit> {
    let (name, location, lease) = (required_name(&settings)?, guards::location(&settings)?, Lease::default());
    block_on(async {
        let mut had_state = !is_unknown(&name, &location).await;
        if had_state {
            let store = location.open(&name, lease, warn())?;
            let forget = store.transact(|record, claims, _| {
                record.settle_runs(claims);
                record.reset();
            });
            forget.await?;
        }
        for kind in BlobKind::ALL {
            had_state |= location.blobs(&name, kind, lease.length).clear().await?;
        }
        if had_state || name.as_str() == crate::run::cache::SHARED_NAME {
            return Ok(Exit::SUCCESS);
        }
        refuse_unknown(&name, &location).await
    })
}
