//! `status --check`: a line for each job that needs attention, and none otherwise, because cron mails any output.

use anyhow::Result;

use super::names::{WRONG_STORE_REMEDY, refuse_unknown};
use super::row::{Problem, StatusRow};
use super::show::print;
use crate::exit::Exit;
use crate::secrets::mask;
use crate::store::{Location, Name, StatusEntry};
use crate::text::{counted, printable};

/// Checks these names, or all if there are none. What cannot be read or found fails the check.
pub async fn check(names: &[Name], location: &Location) -> Result<Exit> {
    let mut lines = Vec::new();
    if names.is_empty() {
        lines = of_all(location).await.unwrap_or_else(|error| vec![format!("{error:#}")]);
    }
    for name in names {
        match location.read_statuses(Some(name)).await {
            Ok(mut entries) => lines.extend(of_named(name, entries.pop(), location).await),
            // Each further name would wait for the same store, and say the same.
            Err(error) => {
                lines.push(format!("{error:#}"));
                break;
            }
        }
    }
    print(lines.iter().map(|line| printable(&mask(line)) + "\n").collect::<String>())?;
    Ok(if lines.is_empty() { Exit::SUCCESS } else { Exit::CHECK_FAILED })
}

async fn of_all(location: &Location) -> Result<Vec<String>> {
    let rows: Vec<_> = location.read_statuses(None).await?.into_iter().filter_map(row_of).collect();
    anyhow::ensure!(!rows.is_empty(), "nothing is recorded in {location}; {WRONG_STORE_REMEDY}");
    Ok(rows.iter().filter_map(line).collect())
}

async fn of_named(name: &Name, entry: Option<StatusEntry>, location: &Location) -> Option<String> {
    let why = match entry.and_then(row_of) {
        Some(row) if row.has_run() || !row.problems.is_empty() => return line(&row),
        Some(_) => "no run is recorded".into(),
        None => format!("{:#}", refuse_unknown::<()>(name, location).await.err()?),
    };
    Some(format!("{}: unknown; {why}", name.as_str()))
}

fn row_of(StatusEntry { name, status }: StatusEntry) -> Option<StatusRow> {
    match status {
        Ok(status) => Some(StatusRow::new(&name, status?)),
        Err(error) => Some(StatusRow::unreadable(&name, format!("{error:#}"))),
    }
}

/// The name, its problems, and the facts that help to find their cause.
fn line(row: &StatusRow) -> Option<String> {
    if row.problems.is_empty() {
        return None;
    }
    let problems: Vec<_> = row.problems.iter().copied().map(Problem::as_str).collect();
    let host = row.last_run.as_ref().and_then(|run| Some(format!(" on {}", run.host.as_ref()?))).unwrap_or_default();
    let facts = [
        Some(problems.join(", ")),
        row.error.clone(),
        row.due_text().map(|when| format!("due {when}")),
        row.last_run_text().map(|run| format!("last run {run}{host}")),
        row.failed_runs.filter(|count| *count > 1).map(|count| counted(count, "failed run") + " in a row"),
        row.is_paused().then(|| "paused".into()),
        row.holder_text().map(|holder| format!("running as {holder}")),
    ];
    Some(format!("{}: {}", row.name, facts.into_iter().flatten().collect::<Vec<_>>().join("; ")))
}
