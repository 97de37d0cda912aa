//! Suggests settings from the statistics. Each suggestion quotes its evidence and needs a minimum of data.

use std::time::Duration;

use super::group_stats::GroupStats;
use crate::analysis::page::{figure, percent};
use crate::text::{brief, counted};

const MIN_RUNS: u64 = 30;
/// The fewest runs of one kind that are taken as a pattern.
const MIN_CASES: u64 = 5;
/// Taking attempts away can fail a run that would have worked, so it needs more evidence than adding them.
const MIN_WASTED_RUNS: u64 = 20;
/// A timeout must allow for the slowest attempts, which a small sample lacks.
const MIN_SUCCESSES_FOR_TIMEOUT: u64 = 100;
/// One lost DNS reply or a busy disk costs seconds, however quick the work is.
const MIN_TIMEOUT_MS: u64 = 30_000;

pub fn advice(stats: &GroupStats) -> Vec<String> {
    if stats.is_overflow {
        return Vec::new();
    }
    let decided = stats.attempts_to_success.count + stats.attempts_to_failure.at_least(1);
    let mut advice = Vec::from_iter(rate(stats));
    if stats.has_several_steps && stats.has_several_names {
        // What suits one step can harm another.
        return Vec::new();
    } else if decided < MIN_RUNS {
        let (runs, topic) = (counted(decided, "run"), if advice.is_empty() { "advice" } else { "more advice" });
        advice.push(format!("Too little data for {topic}: {runs} succeeded or failed, and it takes {MIN_RUNS}."));
        return advice;
    } else if stats.success_ms.count == 0 || stats.attempts_to_success.count == 0 {
        advice.push(format!("No attempt succeeded in {decided} runs: look at the reasons before tuning the retries."));
        return advice;
    }
    // Under a rate limit, attempts fail because there are too many. A hedge is an attempt, but not a retry.
    if stats.throttling.attempts == 0 && !stats.is_hedged {
        advice.extend(fewer_attempts(stats, decided).into_iter().chain(more_attempts(stats)));
    }
    advice.extend(timeout(stats).into_iter().chain(concurrency(stats, decided)));
    if stats.has_several_names && !advice.is_empty() {
        advice.push(
            "These runs have several names, so check that they do the same work. Runs share a limit only if they \
             have one --name."
                .into(),
        );
    }
    advice
}

fn rate(stats: &GroupStats) -> Option<String> {
    let throttled = Some(stats.throttling.attempts).filter(|attempts| *attempts >= MIN_CASES)?;
    let evidence = format!("{throttled} of {} attempts were rate limited", stats.counts.attempts);
    let Some(accepted) = stats.throttling.accepted_rate() else {
        return Some(format!("Set --rate below the limit that the service documents: {evidence}."));
    };
    let safe = accepted * 0.8;
    let rate =
        if safe >= 5.0 { format!("{}/s", safe.floor()) } else { format!("{}/m", (safe * 60.0).floor().max(1.0)) };
    Some(format!(
        "Try --rate {rate}: {evidence}, while {} a second succeeded. If the service documents a lower limit, use that.",
        figure(accepted)
    ))
}

fn fewer_attempts(stats: &GroupStats, decided: u64) -> Option<String> {
    let (useful, made) = (stats.attempts_to_success.max.max(1), stats.attempts_to_exhaustion.max);
    // Counts are exact only below 100. One attempt is left to spare, so retries are never turned off.
    let enough = (useful < 98).then(|| useful + 1)?;
    let wasted = stats.attempts_to_exhaustion.at_least(enough + 1);
    (wasted >= MIN_WASTED_RUNS).then(|| {
        format!(
            "Try --attempts {enough}: no run succeeded after attempt {useful} of {made}, in {decided} runs; \
             the {wasted} that went past attempt {enough} all failed."
        )
    })
}

fn more_attempts(stats: &GroupStats) -> Option<String> {
    // More attempts would add to the load on a service that is already down.
    if stats.counts.breaker_openings > 0 || stats.failure_ms.count > stats.success_ms.count {
        return None;
    }
    let last = Some(stats.attempts_to_failure.max)
        .filter(|last| (2..100).contains(last) && *last == stats.attempts_to_success.max)?;
    let (saved, lost) = (stats.attempts_to_success.at_least(last), stats.attempts_to_exhaustion.at_least(last));
    let reached = saved + stats.attempts_to_failure.at_least(last);
    let share = saved as f64 / reached as f64;
    (saved.min(lost) >= MIN_CASES && share >= 0.2).then(|| {
        format!(
            "Try --attempts {}: the last attempt, number {last}, still saved {saved} of the {reached} runs that \
             reached it ({}).",
            last + 2,
            percent(share)
        )
    })
}

fn timeout(stats: &GroupStats) -> Option<String> {
    let successes = Some(&stats.success_ms).filter(|successes| successes.count >= MIN_SUCCESSES_FOR_TIMEOUT)?;
    let limit = round_up(successes.max.saturating_mul(3).max(MIN_TIMEOUT_MS))?;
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
        "Try --timeout {}, at least three times the slowest success: of {} successful attempts, half took up to {} \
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
fn concurrency(stats: &GroupStats, decided: u64) -> Option<String> {
    // A service that refuses or fails work may be overloaded by the present load. A guard that rejects runs may be a
    // lock, which must not be widened.
    let is_healthy = stats.throttling.attempts == 0 && stats.failure_ms.count <= stats.counts.attempts / 20;
    if !is_healthy || stats.counts.breaker_openings > 0 || stats.counts.rejected > 0 {
        return None;
    }
    let (first, last) = stats.period?;
    let period = last.duration_since(first).ok().filter(|period| period.as_secs() > 0)?;
    let rate = decided as f64 / period.as_secs_f64();
    // A run's own duration includes its time in the queue, when it held no slot.
    let held_ms = [&stats.success_ms, &stats.failure_ms, &stats.delays].map(|spent| spent.sum as f64);
    let held_ms: f64 = held_ms.iter().sum();
    let stay = held_ms / 1000.0 / decided as f64;
    let under_way = rate * stay;
    // Runs that queue have a limit already, and the log does not say why it was chosen.
    if under_way < 2.0 || stats.runs_ms as f64 > held_ms * 1.1 {
        return None;
    }
    // Random arrivals vary by the square root of their mean.
    let slots = (under_way + 2.0 * under_way.sqrt()).ceil();
    Some(format!(
        "If nothing limits these runs yet, try --concurrency {slots} --max-wait {}: {} runs a second, of {} each, \
         keep {} under way on average over {}, and the rest is room for chance.",
        brief(Duration::from_millis(round_up(((stay * 10_000.0) as u64).max(60_000))?)),
        figure(rate),
        brief(Duration::try_from_secs_f64(stay).ok()?),
        figure(under_way),
        brief(period),
    ))
}
