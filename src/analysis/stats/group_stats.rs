//! Everything that is counted for one group of runs: a step, a name, or a value of a label.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::distribution::Distribution;
use super::reader::{LogLine, LoggedEvent};
use super::throttling::Throttling;
use super::truncated;
use crate::event::RunResult;
use crate::policy::classify::Verdict;
use crate::policy::fault::CancelReason;

const MAX_REASONS: usize = 24;
const MAX_REASON_BYTES: usize = 120;
const OTHER_REASONS: &str = "(other reasons)";

/// The lower edges of the bins of time, in milliseconds.
const TIME_EDGES: [u64; 21] = [
    0, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 120_000, 300_000, 600_000, 1_800_000,
    3_600_000, 7_200_000, 18_000_000, 36_000_000,
];
const ATTEMPT_EDGES: [u64; 15] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 20, 50, 100, 1000];

#[derive(Clone, Copy, Default, Serialize)]
pub struct RunCounts {
    /// The number of runs that ended: the sum of succeeded, failed, rejected, skipped and interrupted.
    pub runs: u64,
    pub attempts: u64,
    pub retries: u64,
    pub succeeded: u64,
    pub succeeded_after_retry: u64,
    pub failed: u64,
    pub rejected: u64,
    pub skipped: u64,
    pub interrupted: u64,
    pub unfinished: u64,
    pub fallbacks: u64,
    pub breaker_openings: u64,
    /// The time spent on attempts that were retried, and on the waits after them.
    pub time_lost_ms: u64,
    /// The parts of `retries`, `succeeded_after_retry` and `time_lost_ms` that were only waiting, as for an `--until`.
    pub waiting_retries: u64,
    pub succeeded_after_waiting: u64,
    pub time_waiting_ms: u64,
}

#[derive(Default)]
pub struct GroupStats {
    pub name: String,
    /// The step and the name on the group's first line, and whether any other line differs.
    pub first_step: String,
    pub first_name: Option<String>,
    pub has_several_steps: bool,
    pub has_several_names: bool,
    /// Whether this entry combines all the groups past `MAX_GROUPS`.
    pub is_overflow: bool,
    pub counts: RunCounts,
    /// Why attempts failed.
    pub reasons: Reasons,
    pub rejections: Reasons,
    /// The number of attempts that each run made.
    pub attempts_to_success: Distribution<1000>,
    pub attempts_to_failure: Distribution<1000>,
    /// As `attempts_to_failure`, for the runs whose failure could have been retried.
    pub attempts_to_exhaustion: Distribution<1000>,
    /// The durations of successful attempts, failed attempts and delays, in milliseconds.
    pub success_ms: Distribution,
    pub failure_ms: Distribution,
    pub delays: Distribution,
    /// The durations of all runs together, with their waits for a guard.
    pub runs_ms: u64,
    pub throttling: Throttling,
    pub is_hedged: bool,
    pub timeouts: u64,
    pub longest_timeout_ms: u64,
    /// The time from the start of the first run to the last line.
    pub period: Option<(SystemTime, SystemTime)>,
}

#[derive(Default)]
pub struct Reasons {
    named: Vec<(String, u64)>,
    others: u64,
}

/// Values from `from` up to but not including `to`, counted in each of two distributions.
pub struct Bin {
    pub from: u64,
    pub to: Option<u64>,
    pub counts: [u64; 2],
}

impl RunCounts {
    pub fn add(&mut self, event: LoggedEvent) {
        match event {
            LoggedEvent::Attempt { number, duration_ms, delay_ms, waiting, .. } => {
                self.attempts += 1;
                self.retries += u64::from(number > 1);
                let lost = delay_ms.map_or(0, |delay_ms| duration_ms.saturating_add(delay_ms));
                self.time_lost_ms = self.time_lost_ms.saturating_add(lost);
                if waiting {
                    self.time_waiting_ms = self.time_waiting_ms.saturating_add(lost);
                    self.waiting_retries += u64::from(delay_ms.is_some());
                }
            }
            LoggedEvent::Breaker { opened } => self.breaker_openings += u64::from(opened),
            LoggedEvent::Run { result, attempts, waiting_attempts, fallback, .. } => {
                self.runs += 1;
                self.fallbacks += u64::from(fallback);
                self.succeeded_after_retry += u64::from(result == RunResult::Success && attempts > 1);
                self.succeeded_after_waiting +=
                    u64::from(result == RunResult::Success && attempts > 1 && waiting_attempts >= attempts - 1);
                *match result {
                    RunResult::Success => &mut self.succeeded,
                    RunResult::Exhausted | RunResult::Permanent | RunResult::Timeout => &mut self.failed,
                    RunResult::Rejected => &mut self.rejected,
                    RunResult::Skipped => &mut self.skipped,
                    RunResult::Interrupted => &mut self.interrupted,
                } += 1;
            }
        }
    }

    pub fn plus(self, other: &Self) -> Self {
        Self {
            runs: self.runs + other.runs,
            attempts: self.attempts + other.attempts,
            retries: self.retries + other.retries,
            succeeded: self.succeeded + other.succeeded,
            succeeded_after_retry: self.succeeded_after_retry + other.succeeded_after_retry,
            failed: self.failed + other.failed,
            rejected: self.rejected + other.rejected,
            skipped: self.skipped + other.skipped,
            interrupted: self.interrupted + other.interrupted,
            unfinished: self.unfinished + other.unfinished,
            fallbacks: self.fallbacks + other.fallbacks,
            breaker_openings: self.breaker_openings + other.breaker_openings,
            time_lost_ms: self.time_lost_ms.saturating_add(other.time_lost_ms),
            waiting_retries: self.waiting_retries + other.waiting_retries,
            succeeded_after_waiting: self.succeeded_after_waiting + other.succeeded_after_waiting,
            time_waiting_ms: self.time_waiting_ms.saturating_add(other.time_waiting_ms),
        }
    }

    /// The runs that succeeded after an attempt that failed and was not just waiting.
    pub fn flaky_runs(&self) -> u64 {
        self.succeeded_after_retry - self.succeeded_after_waiting
    }

    pub fn time_lost_to_failures_ms(&self) -> u64 {
        self.time_lost_ms - self.time_waiting_ms
    }

    pub fn succeeded_first_try(&self) -> u64 {
        self.succeeded - self.succeeded_after_retry
    }

    /// Returns `runs` as a share of all the runs that ended.
    pub fn share(&self, runs: u64) -> f64 {
        runs as f64 / self.runs.max(1) as f64
    }
}

impl Reasons {
    fn add(&mut self, reason: &str) {
        let reason = truncated(reason, MAX_REASON_BYTES);
        if let Some((_, count)) = self.named.iter_mut().find(|(known, _)| known == reason) {
            *count += 1;
        } else if self.named.len() < MAX_REASONS {
            self.named.push((reason.into(), 1));
        } else {
            self.others += 1;
        }
    }

    /// Returns the reasons with their counts, most common first.
    pub fn ranked(&self) -> Vec<(&str, u64)> {
        let mut ranked: Vec<_> = self.named.iter().map(|(reason, count)| (reason.as_str(), *count)).collect();
        ranked.sort_by_key(|&(reason, count)| (std::cmp::Reverse(count), reason));
        ranked.extend((self.others > 0).then_some((OTHER_REASONS, self.others)));
        ranked
    }
}

impl GroupStats {
    pub const MAX_NAME_BYTES: usize = 512;

    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn add(&mut self, line: &LogLine) {
        self.counts.add(line.event);
        self.note_identity(line);
        let mut began = line.time;
        match line.event {
            LoggedEvent::Attempt { duration_ms, verdict, timed_out, throttled, delay_ms, .. } => {
                if verdict == Verdict::Success {
                    self.success_ms.add(duration_ms);
                } else {
                    self.failure_ms.add(duration_ms);
                    self.reasons.add(&line.reason);
                    self.is_hedged |= line.reason == CancelReason::Superseded.describe();
                }
                if timed_out {
                    self.timeouts += 1;
                    self.longest_timeout_ms = self.longest_timeout_ms.max(duration_ms);
                }
                self.throttling.add(line.time, verdict == Verdict::Success, throttled);
                delay_ms.into_iter().for_each(|delay_ms| self.delays.add(delay_ms));
            }
            LoggedEvent::Breaker { .. } => {}
            LoggedEvent::Run { result, attempts, duration_ms, .. } => {
                self.add_run(result, attempts, &line.reason);
                self.runs_ms = self.runs_ms.saturating_add(duration_ms);
                let earlier = began.checked_sub(Duration::from_millis(duration_ms));
                began = earlier.filter(|time| *time >= SystemTime::UNIX_EPOCH).unwrap_or(began);
            }
        }
        let (first, last) = self.period.unwrap_or((began, line.time));
        self.period = Some((first.min(began), last.max(line.time)));
    }

    fn note_identity(&mut self, line: &LogLine) {
        let [name, step] = [&line.name, &line.step].map(|text| truncated(text, Self::MAX_NAME_BYTES));
        if let Some(first_name) = &self.first_name {
            self.has_several_names |= first_name != name;
            self.has_several_steps |= self.first_step != step;
        } else {
            (self.first_name, self.first_step) = (Some(name.into()), step.into());
        }
    }

    fn add_run(&mut self, result: RunResult, attempts: u64, reason: &str) {
        match result {
            RunResult::Success => self.attempts_to_success.add(attempts),
            RunResult::Exhausted => {
                self.attempts_to_failure.add(attempts);
                self.attempts_to_exhaustion.add(attempts);
            }
            RunResult::Permanent | RunResult::Timeout => self.attempts_to_failure.add(attempts),
            RunResult::Rejected => self.rejections.add(reason),
            RunResult::Skipped | RunResult::Interrupted => {}
        }
    }

    /// Counts successful and failed runs by their number of attempts.
    pub fn attempt_bins(&self) -> Vec<Bin> {
        bins(&ATTEMPT_EDGES, [&self.attempts_to_success, &self.attempts_to_failure])
    }

    /// Counts successful and failed attempts by their duration.
    pub fn duration_bins(&self) -> Vec<Bin> {
        bins(&TIME_EDGES, [&self.success_ms, &self.failure_ms])
    }

    pub fn delay_bins(&self) -> Vec<Bin> {
        bins(&TIME_EDGES, [&self.delays, &Distribution::default()])
    }
}

/// Returns the bins between `edges`, without the empty ones at either end.
fn bins<const LARGEST: u64>(edges: &[u64], distributions: [&Distribution<LARGEST>; 2]) -> Vec<Bin> {
    let bin = |(index, &from): (usize, &u64)| {
        let to = edges.get(index + 1).copied();
        Bin { from, to, counts: distributions.map(|distribution| distribution.within(from, to)) }
    };
    let mut bins: Vec<Bin> = edges.iter().enumerate().map(bin).skip_while(|bin| bin.counts == [0, 0]).collect();
    while bins.pop_if(|bin| bin.counts == [0, 0]).is_some() {}
    bins
}
