//! Reads the stored state, and prints the view that `status` was asked for.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};

use super::names::refuse_unknown;
use super::row::StatusRow;
use super::{json, prometheus, table};
use crate::platform::stdio::Stream;
use crate::policy::guards::{EndedRun, RunId};
use crate::report::terminal::print_message;
use crate::store::{BlobKind, Lease, Location, Name};
use crate::text::{counted, printable};

pub enum View {
    /// A row for each name.
    Names { only: Option<Name>, format: Format },
    /// The runs of a name that have ended.
    Runs { name: Name, as_json: bool },
    /// What a run printed. Without an id, the run is the last one.
    Output { name: Name, run_id: Option<String> },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Table,
    Json,
    Prometheus,
}

pub async fn show(view: View, location: &Location) -> Result<()> {
    match view {
        View::Names { only, format } => show_names(only.as_ref(), location, format).await,
        View::Runs { name, as_json } => {
            let runs = ended_runs(&name, location).await?;
            print(if as_json { json::render(&runs)? } else { table::of_runs(&runs) })
        }
        View::Output { name, run_id } => print(kept_output(&name, location, run_id.as_deref()).await?),
    }
}

async fn show_names(only: Option<&Name>, location: &Location, format: Format) -> Result<()> {
    let (mut rows, mut unreadable) = (Vec::new(), Vec::new());
    for reading in location.read_statuses(only).await? {
        match reading.status {
            Ok(status) => rows.extend(status.map(|status| StatusRow::new(&reading.name, status))),
            Err(error) if only.is_some() => return Err(error),
            // One bad record must not hide every other name from a monitor.
            Err(error) => {
                let error = format!("{error:#}");
                print_message(&format!("warning: {}", printable(&error)));
                unreadable.push(StatusRow::unreadable(&reading.name, error));
            }
        }
    }
    rows.append(&mut unreadable);
    if let Some(name) = only.filter(|_| rows.is_empty()) {
        // A reader of JSON still gets a whole document.
        if format == Format::Json {
            print(json::render(&rows)?)?;
        }
        return refuse_unknown(name, location).await;
    }
    print(match format {
        Format::Table => table::of_names(&rows),
        Format::Json => json::render(&rows)?,
        Format::Prometheus => prometheus::render(&rows),
    })
}

/// The runs of the name that have ended, newest first.
async fn ended_runs(name: &Name, location: &Location) -> Result<Vec<EndedRun>> {
    let entry = location.read_statuses(Some(name)).await?.pop();
    let status = entry.map(|entry| entry.status).transpose()?.flatten();
    let Some(runs) = status.map(|status| status.record.runs) else {
        return refuse_unknown(name, location).await;
    };
    // Without this notice, an earlier run's output could be taken for that of a job that hangs.
    if !runs.active.is_empty() {
        let active = counted(runs.active.len() as u64, "run");
        print_message(&format!("{name} has {active} under way; only runs that have ended are shown"));
    }
    Ok(runs.ended)
}

async fn kept_output(name: &Name, location: &Location, run_id: Option<&str>) -> Result<Vec<u8>> {
    let runs = ended_runs(name, location).await?;
    let run = match run_id {
        None => runs.first().with_context(|| format!("no run of {name} has ended"))?,
        Some(id) => runs.iter().find(|run| id.parse::<RunId>() == Ok(run.run_id)).with_context(|| {
            format!("{name} has no run '{}'; `dobara status NAME --runs` lists the last 20", printable(id))
        })?,
    };
    let (id, blobs) = (run.run_id, location.blobs(name, BlobKind::Output, Lease::default().length));
    let why = if run.was_killed() { "it was killed before it could be" } else { "runs need --keep-output for that" };
    let blob = blobs.get(&id.to_string(), Duration::MAX).await?;
    Ok(blob.with_context(|| format!("the output of run {id} of {name} is not kept; {why}"))?.bytes)
}

pub(super) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    Stream::Stdout.write_all(text.as_ref()).context("cannot write to stdout")
}
