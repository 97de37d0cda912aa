//! Names or runs as a table for people.

use std::time::Duration;

use super::row::{PAUSED, StatusRow};
use crate::policy::guards::EndedRun;
use crate::text::{brief, printable};

/// A heading, and a row's cell if it has one.
type Column = (&'static str, fn(&StatusRow) -> Option<String>);

const COLUMNS: [Column; 15] = [
    ("NAME", |row| Some(printable(&row.name))),
    ("BREAKER", |row| row.has_breaker.then(|| row.breaker.into())),
    ("FAILURES", |row| Some(row.failures.filter(|_| row.has_breaker)?.to_string())),
    ("RETRY IN", |row| Some(brief(row.retry_at?.since(row.now)))),
    ("STATE", state),
    ("RUNNING", |row| Some(row.running?.to_string())),
    ("QUEUED", |row| Some(row.queued?.to_string())),
    ("REJECTED", |row| Some(row.rejected?.to_string())),
    ("LAST SUCCESS", |row| {
        let ago = row.last_success.map(|moment| format!("{} ago", row.age(moment)));
        ago.or_else(|| row.error.is_none().then(|| "never".into()))
    }),
    ("HELD FOR", |row| Some(brief(row.held_until?.since(row.now)))),
    ("AUTO RATE", |row| row.auto_rate.map(rate_text)),
    ("FAILED RUNS", |row| Some(row.failed_runs?.to_string())),
    ("LAST RUN", StatusRow::last_run_text),
    ("NEXT DUE", StatusRow::due_text),
    ("HOLDER", StatusRow::holder_text),
];

pub fn of_names(rows: &[StatusRow]) -> String {
    let is_filled =
        |heading: &str| COLUMNS.iter().any(|(own, cell)| *own == heading && rows.iter().any(|row| cell(row).is_some()));
    let cells = |row: &StatusRow| COLUMNS.map(|(_, cell)| or_dash(cell(row)));
    aligned(COLUMNS.map(|(heading, _)| heading), rows.iter().map(cells), |heading| match heading {
        "RETRY IN" => is_filled(heading) || is_filled("BREAKER"),
        "BREAKER" | "FAILURES" | "HELD FOR" | "AUTO RATE" | "NEXT DUE" | "HOLDER" => is_filled(heading),
        _ => true,
    })
}

/// Every word that applies, as in `failed,paused`.
fn state(row: &StatusRow) -> Option<String> {
    let mut words: Vec<_> = row.problems.iter().map(|problem| problem.as_str()).collect();
    words.extend(row.is_paused().then_some(PAUSED));
    words.extend((!row.holders.is_empty()).then_some("running"));
    if words.is_empty() { row.has_run().then(|| "ok".into()) } else { Some(words.join(",")) }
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
            or_dash(run.host.as_deref().map(printable)),
        ]
    };
    aligned(["RUN ID", "STARTED", "RESULT", "EXIT", "ATTEMPTS", "DURATION", "HOST"], runs.iter().map(cells), |_| true)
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
