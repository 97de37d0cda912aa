//! Names or runs as a table for people.

use std::time::Duration;

use super::row::StatusRow;
use crate::policy::guards::{ActiveRun, EndedRun, Moment};
use crate::text::{brief, printable};

const HEADINGS: [&str; 13] = [
    "NAME",
    "BREAKER",
    "FAILURES",
    "RETRY IN",
    "RUNNING",
    "QUEUED",
    "REJECTED",
    "LAST SUCCESS",
    "HELD FOR",
    "AUTO RATE",
    "FAILED RUNS",
    "LAST RUN",
    "HOLDER",
];

/// `HELD FOR`, `AUTO RATE` and `HOLDER` appear only while some name has one.
pub fn of_names(rows: &[StatusRow]) -> String {
    let is_held = rows.iter().any(|row| row.held_until.is_some());
    let has_auto_rate = rows.iter().any(|row| row.auto_rate.is_some());
    let has_holder = rows.iter().any(|row| !row.holders.is_empty());
    aligned(HEADINGS, rows.iter().map(cells), |heading| match heading {
        "HELD FOR" => is_held,
        "AUTO RATE" => has_auto_rate,
        "HOLDER" => has_holder,
        _ => true,
    })
}

pub fn of_runs(runs: &[EndedRun]) -> String {
    let cells = |run: &EndedRun| {
        [
            run.run_id.to_string(),
            humantime::format_rfc3339_seconds(run.started.into()).to_string(),
            printable(&run.result),
            or_dash(run.exit_code),
            run.attempts.to_string(),
            or_dash(run.duration_ms.map(|millis| brief(Duration::from_millis(millis)))),
        ]
    };
    aligned(["RUN ID", "STARTED", "RESULT", "EXIT", "ATTEMPTS", "DURATION"], runs.iter().map(cells), |_| true)
}

fn aligned<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    is_shown: impl Fn(&str) -> bool,
) -> String {
    let lines: Vec<_> = std::iter::once(headings.map(String::from)).chain(rows).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let columns: Vec<_> =
        (0..N).filter(|&column| is_shown(headings[column])).map(|column| (column, width(column))).collect();
    let pad = |line: &[String; N]| {
        let padded: String = columns.iter().map(|&(column, width)| format!("{:width$}  ", line[column])).collect();
        format!("{}\n", padded.trim_end())
    };
    lines.iter().map(pad).collect()
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

fn rate_text(per_second: f64) -> String {
    if per_second < 1.0 { format!("{:.1}/m", per_second * 60.0) } else { format!("{per_second:.1}/s") }
}

fn cells(row: &StatusRow) -> [String; HEADINGS.len()] {
    let age = |moment| brief(Duration::from_secs(row.now.since(moment).as_secs()));
    let ago = |moment| format!("{} ago", age(moment));
    let left = |end: Moment| brief(end.since(row.now));
    let last_run = |run: &EndedRun| {
        let exit = run.exit_code.filter(|_| !run.succeeded()).map(|code| format!(" (exit {code})"));
        format!("{}{} {}", printable(&run.result), exit.unwrap_or_default(), ago(run.started))
    };
    let holder = |run: &ActiveRun| {
        let others = (row.holders.len() > 1).then(|| format!(" and {} more", row.holders.len() - 1));
        format!("pid {} on {} for {}{}", run.pid, printable(&run.host), age(run.since), others.unwrap_or_default())
    };
    [
        printable(&row.name),
        row.breaker.into(),
        or_dash(row.failures),
        or_dash(row.retry_at.map(left)),
        or_dash(row.running),
        or_dash(row.queued),
        or_dash(row.rejected),
        or_dash(row.last_success.map(ago).or_else(|| row.error.is_none().then(|| "never".into()))),
        or_dash(row.held_until.map(left)),
        or_dash(row.auto_rate.map(rate_text)),
        or_dash(row.failed_runs),
        or_dash(row.last_run.as_ref().map(last_run)),
        or_dash(row.holders.iter().find(|run| run.has_slot).or(row.holders.first()).map(holder)),
    ]
}
