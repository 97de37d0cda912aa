//! Suggests settings from the statistics. Each suggestion quotes its evidence and needs a minimum of data.

use std::time::Duration;

use super::name_stats::NameStats;
use crate::analysis::page::{figure, percent};
use crate::policy::guards::Rejection;
use crate::text::{brief, counted};

const MIN_RUNS: u64 = 30;
/// The fewest runs of one kind that are taken as a pattern.
const MIN_CASES: u64 = 5;

pub fn advice(stats: &NameStats) -> Vec<String> {
    let decided = stats.attempts_to_success.count + stats.attempts_to_failure.at_least(1);
    if stats.is_overflow {
        return Vec::new();
    }
    if decided < MIN_RUNS {
        let runs = counted(decided, "run");
        return vec![format!("Too little data for advice: {runs} succeeded or failed, and it takes {MIN_RUNS}.")];
    }
    if stats.attempts_to_success.count == 0 {
        return vec![format!("None of {decided} runs succeeded: look at the reasons before tuning the retries.")];
    }
    [fewer_attempts(stats, decided), more_attempts(stats), timeout(stats), concurrency(stats, decided)]
        .into_iter()
        .flatten()
        .collect()
}

fn fewer_attempts(stats: &NameStats, decided: u64) -> Option<String> {
    let (useful, made) = (stats.attempts_to_success.max, stats.attempts_to_failure.max);
    // Counts are exact only below 100.
    let wasted = (useful < 99).then(|| stats.attempts_to_failure.at_least(useful + 1))?;
    (wasted >= MIN_CASES).then(|| {
        format!(
            "Try --attempts {useful}: no run succeeded after attempt {useful} of {made}, in {decided} runs; \
             the {wasted} that went on all failed."
        )
    })
}

fn more_attempts(stats: &NameStats) -> Option<String> {
    let last = Some(stats.attempts_to_failure.max)
        .filter(|last| (2..100).contains(last) && *last == stats.attempts_to_success.max)?;
    let (saved, lost) = (stats.attempts_to_success.at_least(last), stats.attempts_to_failure.at_least(last));
    let share = saved as f64 / (saved + lost) as f64;
    (saved.min(lost) >= MIN_CASES && share >= 0.2).then(|| {
        format!(
            "Try --attempts {}: the last attempt, number {last}, still saved {saved} of the {} runs that reached it ({}).",
            last + 2,
            saved + lost,
            percent(share)
        )
    })
}

fn timeout(stats: &NameStats) -> Option<String> {
    let successes = Some(&stats.success_ms).filter(|successes| successes.count >= MIN_RUNS)?;
    let limit = round_up(successes.max.saturating_mul(2))?;
    let took = |millis| brief(Duration::from_millis(millis));
    let effect = match stats.failure_ms.at_least(limit) {
        0 if stats.timeouts > 0 => format!(
            " {} timed out, after {} at most, and might have succeeded with longer.",
            counted(stats.timeouts, "attempt"),
            took(stats.longest_timeout_ms)
        ),
        0 => String::new(),
        // The slowest failures took about `limit`, so that is already the timeout.
        _ if stats.timeouts > 0 && stats.failure_ms.max <= limit + limit / 10 => return None,
        slow => format!(" It would have cut short {}.", counted(slow, "failed attempt")),
    };
    Some(format!(
        "Try --timeout {}, at least twice the slowest success: of {} successful attempts, half took up to {} \
         and the slowest {}.{effect}",
        took(limit),
        successes.count,
        took(successes.quantile(0.5)),
        took(successes.max),
    ))
}

/// The next round number of seconds, minutes or hours, in milliseconds.
fn round_up(millis: u64) -> Option<u64> {
    let round_counts = [1, 2, 3, 5, 10, 15, 20, 30, 45];
    let steps = [1000, 60_000].into_iter().flat_map(|unit| round_counts.map(|count| count * unit));
    steps.chain([1, 2, 3, 5, 10, 20].map(|hours| hours * 3_600_000)).find(|step| *step >= millis)
}

/// By Little's law, the mean number of concurrent runs is their arrival rate times their mean duration.
fn concurrency(stats: &NameStats, decided: u64) -> Option<String> {
    let (first, last) = stats.period?;
    let period = last.duration_since(first).ok().filter(|period| period.as_secs() > 0)?;
    let rate = (stats.counts.runs - stats.counts.skipped) as f64 / period.as_secs_f64();
    // A run's own duration includes its time in the queue, when it held no slot.
    let held_ms = [&stats.success_ms, &stats.failure_ms, &stats.delays].map(|spent| spent.sum as f64);
    let stay = held_ms.iter().sum::<f64>() / 1000.0 / decided as f64;
    let under_way = rate * stay;
    if under_way < 1.0 {
        return None;
    }
    // Random arrivals vary by the square root of their mean.
    let slots = (under_way + 2.0 * under_way.sqrt()).ceil();
    let full = Rejection::Full { slots: 0 }.reason();
    let rejected = stats.rejections.ranked().into_iter().find(|(reason, _)| *reason == full);
    let rejected = rejected.map(|(_, runs)| format!(" A full bulkhead rejected {}.", counted(runs, "run")));
    Some(format!(
        "Try --concurrency {slots}: {} runs a second, of {} each, keep {} under way on average over {}, \
         and the rest is room for chance.{}",
        figure(rate),
        brief(Duration::try_from_secs_f64(stay).ok()?),
        figure(under_way),
        brief(period),
        rejected.unwrap_or_default()
    ))
}
