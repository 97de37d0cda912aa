//! What a policy does when every attempt fails: the bounds of each wait, and the worst case.

use std::time::Duration;

use serde_json::{Value, json};

use super::page::{Block, Column, Row, Table};
use crate::policy::backoff::{BackoffState, WaitRange};
use crate::policy::millis;
use crate::policy::retry::{Attempts, Retry, Timeouts};
use crate::text::{brief, counted};

/// Later waits are not computed one by one. An upper bound is used for them.
const MAX_COMPUTED_WAITS: usize = 100_000;
const MAX_LISTED_WAITS: usize = 1000;
const MAX_CHART_ROWS: usize = 20;

pub struct Plan<'a> {
    retry: &'a Retry,
    timeouts: Timeouts,
    /// Descriptions of other things that take time, but whose duration is unknown.
    extras: Vec<&'static str>,
    /// The first waits, in order.
    waits: Vec<WaitRange>,
}

/// Consecutive waits that have the same bounds, and so share one row of the chart.
struct WaitGroup {
    first_attempt: u64,
    last_attempt: u64,
    range: WaitRange,
    /// The sum of all waits up to the end of this group.
    waited: WaitRange,
}

impl<'a> Plan<'a> {
    pub fn new(retry: &'a Retry, timeouts: Timeouts, extras: Vec<&'static str>) -> Self {
        let mut position = BackoffState::default();
        let next = |_| {
            let range = retry.backoff.range(position);
            position = position.after(range.max);
            range
        };
        let made = (1..).take_while(|made| retry.attempts.allow_more_than(*made));
        Self { retry, timeouts, extras, waits: made.take(MAX_COMPUTED_WAITS).map(next).collect() }
    }

    /// The number of waits that are not in `waits`; `None` if there is no end to them.
    fn uncomputed(&self) -> Option<u64> {
        let Attempts::AtMost(attempts) = self.retry.attempts else { return None };
        Some(attempts.saturating_sub(self.waits.len() as u64 + 1))
    }

    /// The most time that the splay and the waits can take.
    fn max_waiting(&self) -> Option<Duration> {
        let (mut sum, mut longest) = (self.retry.splay.unwrap_or_default(), Duration::ZERO);
        for wait in &self.waits {
            // Starting over can bring an earlier wait back, and in a list that may be a longer one.
            longest = if self.retry.reset_after.is_some() { longest.max(wait.max) } else { wait.max };
            sum = sum.saturating_add(longest);
        }
        let has_settled = self.waits.last() == self.waits.get(self.waits.len() / 2);
        let each_later = if has_settled { longest } else { self.retry.backoff.max_delay };
        Some(sum.saturating_add(times(each_later, self.uncomputed()?)))
    }

    /// The sum of the longest waits and the attempts' timeouts.
    fn without_total_timeout(&self) -> Option<Duration> {
        let Attempts::AtMost(attempts) = self.retry.attempts else { return None };
        Some(self.max_waiting()?.saturating_add(times(self.timeouts.attempt.unwrap_or_default(), attempts)))
    }

    /// The longest that a run can take. If there is no timeout, only the waits are counted.
    fn worst_case(&self) -> Option<Duration> {
        match self.timeouts {
            Timeouts { total: Some(total), attempt: None, .. } => Some(total),
            Timeouts { total, .. } => {
                [self.without_total_timeout(), self.retry_window_end(), total].into_iter().flatten().min()
            }
        }
    }

    /// The end of an attempt that starts as late as `--retry-max-time` allows.
    fn retry_window_end(&self) -> Option<Duration> {
        let last_start = self.retry.retry_window?.max(self.retry.splay.unwrap_or_default());
        Some(last_start.saturating_add(self.timeouts.attempt.unwrap_or_default()))
    }

    fn omits_extras(&self) -> bool {
        !self.extras.is_empty() && self.worst_case() != self.timeouts.total
    }

    /// The time from which no attempt starts, and the limit that sets it.
    fn start_deadline(&self) -> Option<(Duration, &'static str)> {
        let total = self.timeouts.total.map(|total| (total, "the total timeout"));
        // A retry may start at the very end of its window.
        let window = self.retry.retry_window.map(|window| (window + Duration::from_nanos(1), "the --retry-max-time"));
        total.into_iter().chain(window).min()
    }

    /// How many attempts start within `limit` if each failure and its wait take this long; `None` if all do.
    fn attempts_within(&self, limit: Duration, cost: impl Fn(&WaitRange) -> Duration) -> Option<u64> {
        let mut elapsed = Duration::ZERO;
        let too_late = self.waits.iter().position(|wait| {
            elapsed = elapsed.saturating_add(cost(wait));
            elapsed >= limit
        });
        too_late.map(|waits| waits as u64 + 1)
    }

    /// The last attempt that can start, if a time limit prevents the later ones.
    fn last_reachable(&self) -> Option<u64> {
        // Shorter waits come back if the backoff can start over in time.
        let (limit, _) =
            self.start_deadline().filter(|(limit, _)| self.retry.reset_after.is_none_or(|long| long >= *limit))?;
        self.attempts_within(limit, |wait| wait.min)
    }

    pub fn warnings(&self) -> Vec<String> {
        let Some((limit, limit_name)) = self.start_deadline() else { return Vec::new() };
        let mut warnings = Vec::new();
        if let (Some(last), Attempts::AtMost(attempts)) = (self.last_reachable(), self.retry.attempts) {
            let lost = match last + 1 {
                only if only == attempts => format!("attempt {only} is"),
                first => format!("attempts {first} to {attempts} are"),
            };
            warnings.push(format!(
                "{lost} unreachable: the waits alone pass {limit_name} of {}; \
                 raise it, shorten the waits, or use --attempts {last}",
                brief(limit)
            ));
        }
        if self.timeouts.attempt.is_some_and(|each| each >= limit) && self.retry.attempts.allow_more_than(1) {
            warnings
                .push(format!("--timeout is not shorter than {limit_name}, so an attempt that hangs is never retried"));
        }
        if self.retry.splay.zip(self.timeouts.total).is_some_and(|(splay, total)| splay >= total) {
            warnings.push("--splay is not shorter than the total timeout, so a run may end with no attempt".into());
        }
        warnings
    }

    pub fn to_json(&self) -> Value {
        let mut listed = self.waits.get(..MAX_LISTED_WAITS).unwrap_or(&self.waits);
        if self.retry.attempts == Attempts::Unlimited {
            while let [rest @ .., last] = listed
                && rest.last() == Some(last)
            {
                listed = rest;
            }
        }
        let waits = listed.iter().map(|wait| json!({"min_ms": millis(wait.min), "max_ms": millis(wait.max)}));
        let attempts_are_timed = self.timeouts.attempt.is_some() || self.timeouts.total.is_some();
        json!({
            "waits": waits.collect::<Value>(),
            "more_waits": self.retry.attempts.allow_more_than(listed.len() as u64 + 1),
            "worst_case_ms": self.worst_case().map(millis),
            "bounded": attempts_are_timed && self.worst_case().is_some() && !self.omits_extras(),
            "last_reachable_attempt": self.last_reachable(),
            "warnings": self.warnings(),
        })
    }

    pub fn blocks(&self) -> Vec<Block> {
        let attempts = match self.retry.attempts {
            Attempts::AtMost(1) => "One attempt, and no retry.".into(),
            Attempts::AtMost(attempts) => format!("Up to {attempts} attempts."),
            Attempts::Unlimited => "Unlimited attempts.".into(),
        };
        let mut blocks = match self.chart() {
            chart if chart.rows.is_empty() => vec![Block::Text(attempts)],
            chart => {
                let key =
                    if chart.rows.iter().any(|row| row.bar.light > 0.0) { " (█ at least, ░ at most)" } else { "" };
                vec![Block::Text(format!("{attempts} The wait before each{key}:")), Block::Table(chart)]
            }
        };
        let extras = self.omits_extras().then(|| format!("Not counted: {}.", self.extras.join(", and ")));
        blocks.push(Block::Text(
            [Some(self.worst_case_text()), extras, self.fewest_attempts_text()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" "),
        ));
        blocks
    }

    fn groups(&self) -> Vec<WaitGroup> {
        let splay = self.retry.splay.map(WaitRange::up_to);
        let mut waited = splay.unwrap_or(WaitRange::up_to(Duration::ZERO));
        let mut groups: Vec<WaitGroup> =
            splay.map(|range| WaitGroup { first_attempt: 1, last_attempt: 1, range, waited }).into_iter().collect();
        let is_long = self.waits.len() > MAX_CHART_ROWS / 2;
        let first_lost = self.last_reachable().map(|last| last + 1);
        for (attempt, &range) in (2..).zip(&self.waits) {
            waited = WaitRange { min: waited.min.saturating_add(range.min), max: waited.max.saturating_add(range.max) };
            match groups.last_mut() {
                Some(last) if is_long && last.range == range && Some(attempt) != first_lost => {
                    (last.last_attempt, last.waited) = (attempt, waited);
                }
                _ => groups.push(WaitGroup { first_attempt: attempt, last_attempt: attempt, range, waited }),
            }
        }
        groups
    }

    fn chart(&self) -> Table {
        let last_reachable = self.last_reachable().unwrap_or(u64::MAX);
        let groups = self.groups();
        let is_open_ended =
            |group: &WaitGroup| group.last_attempt > MAX_COMPUTED_WAITS as u64 && self.uncomputed() != Some(0);
        let row = |group: &WaitGroup| {
            let WaitGroup { first_attempt: first, last_attempt: last, range, waited } = *group;
            let attempts = match last - first {
                _ if is_open_ended(group) => format!("{first} on"),
                0 => first.to_string(),
                _ => format!("{first}–{last}"),
            };
            let waited = match first > last_reachable {
                true => "unreachable".into(),
                false if is_open_ended(group) => String::new(),
                false => bounds(waited),
            };
            Row::new([attempts, bounds(range), waited]).with_bar(range.min.as_secs_f64(), range.width().as_secs_f64())
        };
        // If there are too many rows, evenly spaced ones are shown.
        let step = groups.len().div_ceil(MAX_CHART_ROWS);
        let charted = groups.iter().enumerate().filter(|(at, _)| at % step == 0 || at + 1 == groups.len());
        let rows = charted.map(|(_, group)| row(group)).collect();
        Table { columns: ["attempt", "wait", "waited in all"].map(Column::Number).into(), rows }
    }

    fn worst_case_text(&self) -> String {
        let Some(worst) = self.worst_case() else {
            return "Worst case: it never ends. --total-timeout or --attempts would end it.".into();
        };
        let explanation = match (self.timeouts, self.retry.attempts, self.max_waiting()) {
            (Timeouts { total, .. }, ..) if total == Some(worst) => ", the total timeout.".into(),
            (Timeouts { attempt: Some(_), .. }, ..) if self.retry_window_end() == Some(worst) => {
                ", if an attempt starts at --retry-max-time and times out.".into()
            }
            (Timeouts { attempt: Some(limit), .. }, Attempts::AtMost(attempts), Some(waiting)) => {
                format!(": {} of {}, and {} of waiting.", counted(attempts, "attempt"), brief(limit), brief(waiting))
            }
            _ => " of waiting, plus the attempts themselves, which have no --timeout.".into(),
        };
        format!("Worst case: {}{explanation}", brief(worst))
    }

    /// Says how many attempts start within the time limit in the worst case.
    fn fewest_attempts_text(&self) -> Option<String> {
        let time = self.start_deadline()?.0.saturating_sub(self.retry.splay.unwrap_or_default());
        let each = self.timeouts.attempt;
        let fewest = self.attempts_within(time, |wait| wait.max.saturating_add(each.unwrap_or_default()))?;
        let attempts = if each.is_some() { "times out" } else { "fails at once" };
        Some(format!(
            "If every attempt {attempts} and every wait is its longest, there is time to start {}.",
            counted(fewest, "attempt")
        ))
    }
}

fn times(each: Duration, count: u64) -> Duration {
    let nanos = each.as_nanos().saturating_mul(count.into());
    if nanos > Duration::MAX.as_nanos() { Duration::MAX } else { Duration::from_nanos_u128(nanos) }
}

fn bounds(range: WaitRange) -> String {
    if range.min == range.max { brief(range.min) } else { format!("{} – {}", brief(range.min), brief(range.max)) }
}
