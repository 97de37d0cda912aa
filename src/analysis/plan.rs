//! What a policy does when every attempt fails: the bounds of each wait, and the worst case.

use std::time::Duration;

use serde_json::{Value, json};

use super::page::{Block, Column, Row, Table};
use crate::policy::backoff::{Position, Range};
use crate::policy::millis;
use crate::policy::retry::{Attempts, Retry, Timeouts};
use crate::text::{brief, counted};

/// Waits past these are taken together, at an upper bound.
const MOST_COMPUTED: usize = 100_000;
const MOST_LISTED: usize = 1000;
const MOST_CHARTED: usize = 20;

pub struct Plan<'a> {
    retry: &'a Retry,
    timeouts: Timeouts,
    /// Other things that can take time, for which there is no figure.
    extras: Vec<&'static str>,
    /// The first waits, in order.
    waits: Vec<Range>,
}

/// Waits in a row that have the same bounds.
struct Stretch {
    first_attempt: u64,
    last_attempt: u64,
    range: Range,
    /// All the waiting up to its end.
    waited: Range,
}

impl<'a> Plan<'a> {
    pub fn new(retry: &'a Retry, timeouts: Timeouts, extras: Vec<&'static str>) -> Self {
        let mut position = Position::default();
        let next = |_| {
            let range = retry.backoff.range(position);
            position = position.after(range.max);
            range
        };
        let made = (1..).take_while(|made| retry.attempts.allow_more_than(*made));
        Self { retry, timeouts, extras, waits: made.take(MOST_COMPUTED).map(next).collect() }
    }

    /// The number of waits that are not in `waits`; `None` if there is no end to them.
    fn uncomputed(&self) -> Option<u64> {
        let Attempts::AtMost(attempts) = self.retry.attempts else { return None };
        Some(attempts.saturating_sub(self.waits.len() as u64 + 1))
    }

    /// The most time that the splay and the waits can take.
    fn most_waiting(&self) -> Option<Duration> {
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

    /// The waits and the attempts' timeouts, were there no total timeout.
    fn uncut(&self) -> Option<Duration> {
        let Attempts::AtMost(attempts) = self.retry.attempts else { return None };
        Some(self.most_waiting()?.saturating_add(times(self.timeouts.attempt.unwrap_or_default(), attempts)))
    }

    /// With no timeout of either kind, this is the waiting alone.
    fn worst_case(&self) -> Option<Duration> {
        match self.timeouts {
            Timeouts { total: Some(total), attempt: None, .. } => Some(total),
            Timeouts { total, .. } => [self.uncut(), self.windowed(), total].into_iter().flatten().min(),
        }
    }

    /// The end of an attempt that starts as late as `--retry-max-time` allows.
    fn windowed(&self) -> Option<Duration> {
        let last_start = self.retry.retry_window?.max(self.retry.splay.unwrap_or_default());
        Some(last_start.saturating_add(self.timeouts.attempt.unwrap_or_default()))
    }

    fn omits_extras(&self) -> bool {
        !self.extras.is_empty() && self.worst_case() != self.timeouts.total
    }

    /// The time from which no attempt starts, and the limit that sets it.
    fn closing(&self) -> Option<(Duration, &'static str)> {
        let total = self.timeouts.total.map(|total| (total, "the total timeout"));
        // A retry may start at the very end of its window.
        let window = self.retry.retry_window.map(|window| (window + Duration::from_nanos(1), "the --retry-max-time"));
        total.into_iter().chain(window).min()
    }

    /// How many attempts start within `limit` if each failure and its wait take this long; `None` if all do.
    fn attempts_within(&self, limit: Duration, cost: impl Fn(&Range) -> Duration) -> Option<u64> {
        let mut elapsed = Duration::ZERO;
        let too_late = self.waits.iter().position(|wait| {
            elapsed = elapsed.saturating_add(cost(wait));
            elapsed >= limit
        });
        too_late.map(|waits| waits as u64 + 1)
    }

    /// The last attempt that can start at all, where a limit of time decides it.
    fn last_reachable(&self) -> Option<u64> {
        // Shorter waits come back if the backoff can start over in time.
        let (limit, _) =
            self.closing().filter(|(limit, _)| self.retry.reset_after.is_none_or(|long| long >= *limit))?;
        self.attempts_within(limit, |wait| wait.min)
    }

    pub fn warnings(&self) -> Vec<String> {
        let Some((limit, limit_name)) = self.closing() else { return Vec::new() };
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
        let mut listed = self.waits.get(..MOST_LISTED).unwrap_or(&self.waits);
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
            [Some(self.verdict()), extras, self.squeeze()].into_iter().flatten().collect::<Vec<_>>().join(" "),
        ));
        blocks
    }

    fn stretches(&self) -> Vec<Stretch> {
        let splay = self.retry.splay.map(Range::up_to);
        let mut waited = splay.unwrap_or(Range::up_to(Duration::ZERO));
        let mut stretches: Vec<Stretch> =
            splay.map(|range| Stretch { first_attempt: 1, last_attempt: 1, range, waited }).into_iter().collect();
        let is_long = self.waits.len() > MOST_CHARTED / 2;
        let first_lost = self.last_reachable().map(|last| last + 1);
        for (attempt, &range) in (2..).zip(&self.waits) {
            waited = Range { min: waited.min.saturating_add(range.min), max: waited.max.saturating_add(range.max) };
            match stretches.last_mut() {
                Some(last) if is_long && last.range == range && Some(attempt) != first_lost => {
                    (last.last_attempt, last.waited) = (attempt, waited);
                }
                _ => stretches.push(Stretch { first_attempt: attempt, last_attempt: attempt, range, waited }),
            }
        }
        stretches
    }

    fn chart(&self) -> Table {
        let last_reachable = self.last_reachable().unwrap_or(u64::MAX);
        let stretches = self.stretches();
        let goes_on = |stretch: &Stretch| stretch.last_attempt > MOST_COMPUTED as u64 && self.uncomputed() != Some(0);
        let row = |stretch: &Stretch| {
            let Stretch { first_attempt: first, last_attempt: last, range, waited } = *stretch;
            let attempts = match last - first {
                _ if goes_on(stretch) => format!("{first} on"),
                0 => first.to_string(),
                _ => format!("{first}–{last}"),
            };
            let waited = match first > last_reachable {
                true => "unreachable".into(),
                false if goes_on(stretch) => String::new(),
                false => bounds(waited),
            };
            Row::new([attempts, bounds(range), waited]).with_bar(range.min.as_secs_f64(), range.width().as_secs_f64())
        };
        // Of many waits, every so many stand for the curve.
        let step = stretches.len().div_ceil(MOST_CHARTED);
        let charted = stretches.iter().enumerate().filter(|(at, _)| at % step == 0 || at + 1 == stretches.len());
        let rows = charted.map(|(_, stretch)| row(stretch)).collect();
        Table { columns: ["attempt", "wait", "waited in all"].map(Column::Figures).into(), rows }
    }

    fn verdict(&self) -> String {
        let Some(worst) = self.worst_case() else {
            return "Worst case: it never ends. --total-timeout or --attempts would end it.".into();
        };
        let account = match (self.timeouts, self.retry.attempts, self.most_waiting()) {
            (Timeouts { total, .. }, ..) if total == Some(worst) => ", the total timeout.".into(),
            (Timeouts { attempt: Some(_), .. }, ..) if self.windowed() == Some(worst) => {
                ", if an attempt starts at --retry-max-time and times out.".into()
            }
            (Timeouts { attempt: Some(limit), .. }, Attempts::AtMost(attempts), Some(waiting)) => {
                format!(": {} of {}, and {} of waiting.", counted(attempts, "attempt"), brief(limit), brief(waiting))
            }
            _ => " of waiting, plus the attempts themselves, which have no --timeout.".into(),
        };
        format!("Worst case: {}{account}", brief(worst))
    }

    /// What a limit of time leaves of the attempts when things go badly.
    fn squeeze(&self) -> Option<String> {
        let time = self.closing()?.0.saturating_sub(self.retry.splay.unwrap_or_default());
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

fn bounds(range: Range) -> String {
    if range.min == range.max { brief(range.min) } else { format!("{} – {}", brief(range.min), brief(range.max)) }
}
