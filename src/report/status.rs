//! Shared state as a table, as JSON and as Prometheus text.

use std::time::Duration;

use serde::Serialize;

use crate::policy::guards::{BreakerState, Moment};
use crate::store::Survey;
use crate::text::{brief, printable};

const PAUSED: &str = "paused";

#[derive(Serialize)]
pub struct Row {
    name: String,
    breaker: &'static str,
    failures: u32,
    /// When the cooldown or the pause ends.
    retry_at: Option<Moment>,
    running: usize,
    queued: usize,
    rejected: u64,
    last_success: Option<Moment>,
    #[serde(skip)]
    now: Moment,
}

impl From<Survey> for Row {
    fn from(Survey { name, record, now, running, queued }: Survey) -> Self {
        let (breaker, until) = match record.paused_until.filter(|until| *until > now) {
            Some(until) => (PAUSED, Some(until)),
            None => (record.breaker.state_at(now).as_str(), record.breaker.retry_at),
        };
        Self {
            name: name.as_str().to_owned(),
            breaker,
            failures: record.breaker.failures,
            retry_at: until.filter(|until| *until > now && *until != Moment::NEVER),
            running,
            queued,
            rejected: record.rejected,
            last_success: record.last_success,
            now,
        }
    }
}

pub fn json(rows: &[Row]) -> serde_json::Result<String> {
    serde_json::to_string_pretty(rows).map(|json| json + "\n")
}

pub fn table(rows: &[Row]) -> String {
    let heading = ["NAME", "BREAKER", "FAILURES", "RETRY IN", "RUNNING", "QUEUED", "REJECTED", "LAST SUCCESS"];
    let lines: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows.iter().map(cells)).collect();
    let widths: [usize; 8] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    let aligned = |line: &[String; 8]| {
        let padded: String = line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", padded.trim_end())
    };
    lines.iter().map(aligned).collect()
}

fn cells(row: &Row) -> [String; 8] {
    let ago = |success| format!("{} ago", brief(Duration::from_secs(row.now.since(success).as_secs())));
    [
        printable(&row.name),
        row.breaker.into(),
        row.failures.to_string(),
        row.retry_at.map_or_else(|| "-".into(), |at| brief(at.since(row.now))),
        row.running.to_string(),
        row.queued.to_string(),
        row.rejected.to_string(),
        row.last_success.map_or_else(|| "never".into(), ago),
    ]
}

/// Name, type, help, and a row's value if it has one.
type Metric = (&'static str, &'static str, &'static str, fn(&Row) -> Option<f64>);

const METRICS: [Metric; 6] = [
    ("failures", "gauge", "Unhealthy calls in a row.", |row| Some(row.failures.into())),
    ("retry_at_timestamp_seconds", "gauge", "When the cooldown or the pause ends.", |row| row.retry_at.map(seconds)),
    ("running", "gauge", "Slots in use.", |row| Some(row.running as f64)),
    ("queued", "gauge", "Runs that wait for a slot, a permit or the breaker.", |row| Some(row.queued as f64)),
    ("rejected_total", "counter", "Runs that a guard turned away.", |row| Some(row.rejected as f64)),
    ("last_success_timestamp_seconds", "gauge", "When a run last succeeded.", |row| row.last_success.map(seconds)),
];

fn seconds(moment: Moment) -> f64 {
    (moment.micros() / 1000) as f64 / 1000.0
}

pub fn prometheus(rows: &[Row]) -> String {
    let header = |metric, kind, help| format!("# HELP dobara_{metric} {help}\n# TYPE dobara_{metric} {kind}\n");
    let label = |row: &Row| row.name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let states = [BreakerState::Closed, BreakerState::Open, BreakerState::HalfOpen].map(BreakerState::as_str);

    let mut text = header("breaker_state", "gauge", "1 for the state that the breaker is in.");
    for row in rows {
        for state in states.into_iter().chain([PAUSED]) {
            text += &format!(
                "dobara_breaker_state{{name=\"{}\",state=\"{state}\"}} {}\n",
                label(row),
                u8::from(state == row.breaker)
            );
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
