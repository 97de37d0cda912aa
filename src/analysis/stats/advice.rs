//! Suggested settings. Each carries the figures that it rests on, and none is made from a handful of runs.

use std::time::Duration;

use super::tally::Tally;
use crate::analysis::page::{figure, percent};
use crate::policy::guards::Rejection;
use crate::text::{brief, counted};

const ENOUGH_RUNS: u64 = 30;
/// The fewest runs of one kind that are taken as a pattern.
const ENOUGH_CASES: u64 = 5;

pub fn advice(tally: &Tally) -> Vec<String> {
    let decided = tally.to_success.count + tally.to_failure.at_least(1);
    if tally.is_mixed {
        return Vec::new();
    }
    if decided < ENOUGH_RUNS {
        let runs = counted(decided, "run");
        return vec![format!("Too little data for advice: {runs} succeeded or failed, and it takes {ENOUGH_RUNS}.")];
    }
    if tally.to_success.count == 0 {
        return vec![format!("None of {decided} runs succeeded: look at the reasons before tuning the retries.")];
    }
    [fewer_attempts(tally, decided), more_attempts(tally), timeout(tally), concurrency(tally, decided)]
        .into_iter()
        .flatten()
        .collect()
}

fn fewer_attempts(tally: &Tally, decided: u64) -> Option<String> {
    let (useful, made) = (tally.to_success.max, tally.to_failure.max);
    // Counts are exact only below 100.
    let in_vain = (useful < 99).then(|| tally.to_failure.at_least(useful + 1))?;
    (in_vain >= ENOUGH_CASES).then(|| {
        format!(
            "Try --attempts {useful}: no run succeeded after attempt {useful} of {made}, in {decided} runs; \
             the {in_vain} that went on all failed."
        )
    })
}

fn more_attempts(tally: &Tally) -> Option<String> {
    let last = Some(tally.to_failure.max).filter(|last| (2..100).contains(last) && *last == tally.to_success.max)?;
    let (saved, lost) = (tally.to_success.at_least(last), tally.to_failure.at_least(last));
    let share = saved as f64 / (saved + lost) as f64;
    (saved.min(lost) >= ENOUGH_CASES && share >= 0.2).then(|| {
        format!(
            "Try --attempts {}: the last attempt, number {last}, still saved {saved} of the {} runs that reached it ({}).",
            last + 2,
            saved + lost,
            percent(share)
        )
    })
}

fn timeout(tally: &Tally) -> Option<String> {
    let good = Some(&tally.good_attempts).filter(|good| good.count >= ENOUGH_RUNS)?;
    let limit = round_up(good.max.saturating_mul(2))?;
    let took = |millis| brief(Duration::from_millis(millis));
    let effect = match tally.bad_attempts.at_least(limit) {
        0 if tally.timeouts > 0 => format!(
            " {} timed out, after {} at most, and might have succeeded with longer.",
            counted(tally.timeouts, "attempt"),
            took(tally.longest_timeout_ms)
        ),
        0 => String::new(),
        // They ran about this long because this is the timeout already.
        _ if tally.timeouts > 0 && tally.bad_attempts.max <= limit + limit / 10 => return None,
        slow => format!(" It would have cut short {}.", counted(slow, "failed attempt")),
    };
    Some(format!(
        "Try --timeout {}, at least twice the slowest success: of {} successful attempts, half took up to {} \
         and the slowest {}.{effect}",
        took(limit),
        good.count,
        took(good.quantile(0.5)),
        took(good.max),
    ))
}

/// The next round number of seconds, minutes or hours, in milliseconds.
fn round_up(millis: u64) -> Option<u64> {
    let sixtieths = [1, 2, 3, 5, 10, 15, 20, 30, 45];
    let steps = [1000, 60_000].into_iter().flat_map(|unit| sixtieths.map(|count| count * unit));
    steps.chain([1, 2, 3, 5, 10, 20].map(|hours| hours * 3_600_000)).find(|step| *step >= millis)
}

/// By Little's law, the mean number under way is the rate of arrival times the time that each stays.
fn concurrency(tally: &Tally, decided: u64) -> Option<String> {
    let (first, last) = tally.period?;
    let period = last.duration_since(first).ok().filter(|period| period.as_secs() > 0)?;
    let rate = (tally.counts.runs - tally.counts.skipped) as f64 / period.as_secs_f64();
    // A run's own duration includes its time in the queue, when it held no slot.
    let held_ms = [&tally.good_attempts, &tally.bad_attempts, &tally.delays].map(|spent| spent.sum as f64);
    let stay = held_ms.iter().sum::<f64>() / 1000.0 / decided as f64;
    let under_way = rate * stay;
    if under_way < 1.0 {
        return None;
    }
    // Random arrivals vary by the square root of their mean.
    let slots = (under_way + 2.0 * under_way.sqrt()).ceil();
    let full = Rejection::Full { slots: 0 }.reason();
    let turned_away = tally.rejections.ranked().into_iter().find(|(reason, _)| *reason == full);
    let turned_away = turned_away.map(|(_, runs)| format!(" A full bulkhead rejected {}.", counted(runs, "run")));
    Some(format!(
        "Try --concurrency {slots}: {} runs a second, of {} each, keep {} under way on average over {}, \
         and the rest is room for chance.{}",
        figure(rate),
        brief(Duration::try_from_secs_f64(stay).ok()?),
        figure(under_way),
        brief(period),
        turned_away.unwrap_or_default()
    ))
}
