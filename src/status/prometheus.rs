//! Names as Prometheus text.

use super::row::{PAUSED, Problem, StatusRow};
use crate::policy::guards::{BreakerState, Moment};
use crate::text::printable;

/// Name, type, help, and a row's value if it has one.
type Metric = (&'static str, &'static str, &'static str, fn(&StatusRow) -> Option<f64>);

const METRICS: [Metric; 15] = [
    ("unreadable", "gauge", "1 if the name's state cannot be read.", |row| Some(u8::from(row.error.is_some()).into())),
    ("held_until_timestamp_seconds", "gauge", "When a server's Retry-After ends.", |row| row.held_until.map(seconds)),
    ("auto_rate_per_second", "gauge", "The rate that --rate auto allows.", |row| row.auto_rate),
    ("failures", "gauge", "Unhealthy calls in a row.", |row| row.failures.map(f64::from)),
    ("retry_at_timestamp_seconds", "gauge", "When the cooldown or the pause ends.", |row| row.retry_at.map(seconds)),
    ("running", "gauge", "Slots in use.", |row| Some(row.running? as f64)),
    ("queued", "gauge", "Runs that wait for a slot, a permit or the breaker.", |row| Some(row.queued? as f64)),
    ("rejected_total", "counter", "Runs that a guard turned away.", |row| Some(row.rejected? as f64)),
    ("last_success_timestamp_seconds", "gauge", "When a run last succeeded.", |row| row.last_success.map(seconds)),
    ("next_due_timestamp_seconds", "gauge", "When the next run is due.", |row| row.next_due.map(seconds)),
    ("overdue_at_timestamp_seconds", "gauge", "When the next run is overdue.", |row| row.overdue_at.map(seconds)),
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

pub fn render(rows: &[StatusRow]) -> String {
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
    text += &header("problem", "gauge", "1 for each problem that fails status --check.");
    for row in rows.iter().filter(|row| row.error.is_none()) {
        for problem in Problem::OF_A_JOB {
            let (name, word, value) = (label(row), problem.as_str(), u8::from(row.problems.contains(&problem)));
            text += &format!("dobara_problem{{name=\"{name}\",problem=\"{word}\"}} {value}\n");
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
