//! Shared state as a table, as JSON and as Prometheus text.

use std::time::Duration;

use serde::Serialize;

use crate::policy::guards::{ActiveRun, BreakerState, EndedRun, Moment};
use crate::store::{Name, NameStatus};
use crate::text::{brief, printable};

const PAUSED: &str = "paused";
const UNREADABLE: &str = "unreadable";

/// One name's line in the output of `status`.
#[derive(Default, Serialize)]
pub struct StatusRow {
    name: String,
    breaker: &'static str,
    /// The counts are `None` for a name that cannot be read.
    failures: Option<u32>,
    /// When the cooldown or the pause ends.
    retry_at: Option<Moment>,
    running: Option<usize>,
    queued: Option<usize>,
    rejected: Option<u64>,
    last_success: Option<Moment>,
    /// When a server's `Retry-After` ends.
    held_until: Option<Moment>,
    /// The attempts a second that `--rate auto` allows.
    auto_rate: Option<f64>,
    last_run: Option<EndedRun>,
    /// Runs in a row that did not succeed.
    failed_runs: Option<u64>,
    last_rejected: Option<Moment>,
    last_skipped: Option<Moment>,
    /// The runs that are under way, oldest first.
    holders: Vec<ActiveRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    now: Moment,
}

impl StatusRow {
    pub fn new(name: &Name, NameStatus { record, now, running, queued }: NameStatus) -> Self {
        let (breaker, until) = match record.paused_until.filter(|until| *until > now) {
            Some(until) => (PAUSED, Some(until)),
            None => (record.breaker.state_at(now).as_str(), record.breaker.retry_at),
        };
        Self {
            name: name.as_str().to_owned(),
            breaker,
            failures: Some(record.breaker.failures),
            retry_at: until.filter(|until| *until > now && *until != Moment::NEVER),
            running: Some(running),
            queued: Some(queued),
            rejected: Some(record.rejected),
            last_success: record.last_success,
            held_until: record.held_until.filter(|until| *until > now),
            auto_rate: record.auto_rate(now).map(|rate| (rate * 1e4).round() / 1e4),
            last_run: record.runs.ended.into_iter().next(),
            failed_runs: Some(record.runs.failed),
            last_rejected: record.runs.last_rejected,
            last_skipped: record.runs.last_skipped,
            holders: record.runs.active,
            error: None,
            now,
        }
    }

    pub fn unreadable(name: &Name, error: String) -> Self {
        Self { name: name.as_str().to_owned(), breaker: UNREADABLE, error: Some(error), ..Self::default() }
    }
}

pub fn json(rows: &[impl Serialize]) -> serde_json::Result<String> {
    serde_json::to_string_pretty(rows).map(|json| json + "\n")
}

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
pub fn table(rows: &[StatusRow]) -> String {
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

pub fn runs_table(runs: &[EndedRun]) -> String {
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

/// Name, type, help, and a row's value if it has one.
type Metric = (&'static str, &'static str, &'static str, fn(&StatusRow) -> Option<f64>);

const METRICS: [Metric; 13] = [
    ("unreadable", "gauge", "1 if the name's state cannot be read.", |row| Some(u8::from(row.error.is_some()).into())),
    ("held_until_timestamp_seconds", "gauge", "When a server's Retry-After ends.", |row| row.held_until.map(seconds)),
    ("auto_rate_per_second", "gauge", "The rate that --rate auto allows.", |row| row.auto_rate),
    ("failures", "gauge", "Unhealthy calls in a row.", |row| row.failures.map(f64::from)),
    ("retry_at_timestamp_seconds", "gauge", "When the cooldown or the pause ends.", |row| row.retry_at.map(seconds)),
    ("running", "gauge", "Slots in use.", |row| Some(row.running? as f64)),
    ("queued", "gauge", "Runs that wait for a slot, a permit or the breaker.", |row| Some(row.queued? as f64)),
    ("rejected_total", "counter", "Runs that a guard turned away.", |row| Some(row.rejected? as f64)),
    ("last_success_timestamp_seconds", "gauge", "When a run last succeeded.", |row| row.last_success.map(seconds)),
    ("failed_runs", "gauge", "Runs in a row that did not succeed.", |row| Some(row.failed_runs? as f64)),
    ("last_run_success", "gauge", "1 if the last run succeeded.", |row| {
        Some(u8::from(row.last_run.as_ref()?.succeeded()).into())
    }),
    ("last_run_timestamp_seconds", "gauge", "When the last run started.", |row| {
        Some(seconds(row.last_run.as_ref()?.started))
    }),
    ("last_run_duration_seconds", "gauge", "How long the last run took.", |row| {
        Some(row.last_run.as_ref()?.duration_ms? as f64 / 1000.0)
    }),
];

fn seconds(moment: Moment) -> f64 {
    (moment.micros() / 1000) as f64 / 1000.0
}

/// The format can escape only `\`, `"` and a line feed. Any other control character is spelt out, as in the table.
fn label_value(name: &str) -> String {
    let escape = |line| printable(line).replace('\\', "\\\\").replace('"', "\\\"");
    name.split('\n').map(escape).collect::<Vec<_>>().join("\\n")
}

pub fn prometheus(rows: &[StatusRow]) -> String {
    let header = |metric, kind, help| format!("# HELP dobara_{metric} {help}\n# TYPE dobara_{metric} {kind}\n");
    let label = |row: &StatusRow| label_value(&row.name);
    let states = [BreakerState::Closed, BreakerState::Open, BreakerState::HalfOpen].map(BreakerState::as_str);

    let mut text = header("breaker_state", "gauge", "1 for the state that the breaker is in.");
    for row in rows.iter().filter(|row| row.error.is_none()) {
        for state in states.into_iter().chain([PAUSED]) {
            let (name, value) = (label(row), u8::from(state == row.breaker));
            text += &format!("dobara_breaker_state{{name=\"{name}\",state=\"{state}\"}} {value}\n");
        }
    }
    for (metric, kind, help, value) in METRICS {
        text += &header(metric, kind, help);
        text.extend(
            rows.iter().filter_map(|row| Some(format!("dobara_{metric}{{name=\"{}\"}} {}\n", label(row), value(row)?))),
        );
    }
    text
}
