//! Shared state as a table, as JSON and as Prometheus text.

use std::time::Duration;

use serde::Serialize;

use crate::policy::guards::{BreakerState, Moment};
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
            error: None,
            now,
        }
    }

    pub fn unreadable(name: &Name, error: String) -> Self {
        Self { name: name.as_str().to_owned(), breaker: UNREADABLE, error: Some(error), ..Self::default() }
    }
}

pub fn json(rows: &[StatusRow]) -> serde_json::Result<String> {
    serde_json::to_string_pretty(rows).map(|json| json + "\n")
}

const HEADINGS: [&str; 9] =
    ["NAME", "BREAKER", "FAILURES", "RETRY IN", "RUNNING", "QUEUED", "REJECTED", "LAST SUCCESS", "HELD FOR"];

/// The last column appears only while some name is held.
pub fn table(rows: &[StatusRow]) -> String {
    let columns = HEADINGS.len() - usize::from(rows.iter().all(|row| row.held_until.is_none()));
    let lines: Vec<_> = std::iter::once(HEADINGS.map(String::from)).chain(rows.iter().map(cells)).collect();
    let widths: Vec<usize> =
        (0..columns).map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)).collect();
    let aligned = |line: &[String; HEADINGS.len()]| {
        let padded: String = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", padded.trim_end())
    };
    lines.iter().map(aligned).collect()
}

fn cells(row: &StatusRow) -> [String; HEADINGS.len()] {
    fn or_dash(value: Option<impl ToString>) -> String {
        value.map_or_else(|| "-".into(), |value| value.to_string())
    }
    let ago = |success| format!("{} ago", brief(Duration::from_secs(row.now.since(success).as_secs())));
    let left = |end: Moment| brief(end.since(row.now));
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
    ]
}

/// Name, type, help, and a row's value if it has one.
type Metric = (&'static str, &'static str, &'static str, fn(&StatusRow) -> Option<f64>);

const METRICS: [Metric; 8] = [
    ("unreadable", "gauge", "1 if the name's state cannot be read.", |row| Some(u8::from(row.error.is_some()).into())),
    ("held_until_timestamp_seconds", "gauge", "When a server's Retry-After ends.", |row| row.held_until.map(seconds)),
    ("failures", "gauge", "Unhealthy calls in a row.", |row| row.failures.map(f64::from)),
    ("retry_at_timestamp_seconds", "gauge", "When the cooldown or the pause ends.", |row| row.retry_at.map(seconds)),
    ("running", "gauge", "Slots in use.", |row| Some(row.running? as f64)),
    ("queued", "gauge", "Runs that wait for a slot, a permit or the breaker.", |row| Some(row.queued? as f64)),
    ("rejected_total", "counter", "Runs that a guard turned away.", |row| Some(row.rejected? as f64)),
    ("last_success_timestamp_seconds", "gauge", "When a run last succeeded.", |row| row.last_success.map(seconds)),
];

fn seconds(moment: Moment) -> f64 {
    (moment.micros() / 1000) as f64 / 1000.0
}

pub fn prometheus(rows: &[StatusRow]) -> String {
    let header = |metric, kind, help| format!("# HELP dobara_{metric} {help}\n# TYPE dobara_{metric} {kind}\n");
    let label = |row: &StatusRow| row.name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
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
