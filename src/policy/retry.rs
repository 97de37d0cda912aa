//! Whether another attempt follows a failure that may be retried, and after how long.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Random;
use super::backoff::{Backoff, BackoffState, WaitRange};
use super::rate_feedback::RateReply;

/// `wait` polls for the last time this long before its deadline.
const LAST_POLL_MARGIN: Duration = Duration::from_millis(50);

/// A run's first refusals under `--rate auto` are the cost of finding the limit. A 503 is more often an outage.
pub const EXPECTED_REFUSALS: u64 = 10;
const EXPECTED_UNAVAILABLE: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Attempts {
    AtMost(u64),
    Unlimited,
}

/// The retry policy: how many attempts there are, and how long to wait between them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub attempts: Attempts,
    /// An attempt that moves a download forward does not count toward `attempts`.
    pub progress_is_free: bool,
    /// A refusal that `--rate auto` expects does not count toward `attempts`.
    pub refusals_are_free: bool,
    pub backoff: Backoff,
    /// After a refusal that `--rate auto` expects, the retry waits only for its permit and any `Retry-After`.
    pub refusals_skip_backoff: bool,
    pub splay: Option<Duration>,
    pub reset_after: Option<Duration>,
    pub max_retry_after: Duration,
    /// No retry starts later than this into the run. Unlike the total timeout, it cuts nothing short.
    pub retry_window: Option<Duration>,
    pub hedge: Option<Duration>,
    /// The attempts poll whether something is ready. Polls ignore a server's `Retry-After`, and the
    /// last wait is cut short to leave time for one more poll.
    pub is_polling: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    pub attempt: Option<Duration>,
    pub idle: Option<Duration>,
    pub total: Option<Duration>,
}

/// Where a run stands when an attempt has failed.
#[derive(Clone, Copy, Debug, Default)]
pub struct FailedAttempt {
    /// Only the attempts that count toward the limit.
    pub attempts_made: u64,
    pub attempt_duration: Duration,
    pub run_duration: Duration,
    /// What remains of the total timeout, if there is one.
    pub time_left: Option<Duration>,
    pub retry_after: Option<Duration>,
    /// The attempt moved a download forward.
    pub progressed: bool,
    pub is_expected_refusal: bool,
}

/// Counts the refusals of one run that `--rate auto` expects.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExpectedRefusals(u64);

impl ExpectedRefusals {
    /// Whether this reply is one more of them.
    pub fn add(&mut self, reply: RateReply) -> bool {
        let is_expected = match reply {
            RateReply::Limited => self.0 < EXPECTED_REFUSALS,
            RateReply::Unavailable => self.0 < EXPECTED_UNAVAILABLE,
            RateReply::Accepted | RateReply::Unknown => false,
        };
        self.0 += u64::from(is_expected);
        is_expected
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RetryDecision {
    Wait(Duration),
    OutOfAttempts,
    /// This wait does not fit in the total timeout.
    OutOfTime(Duration),
    OutsideWindow,
    /// The server asked for this wait, which is over the limit.
    ServerAsksTooMuch(Duration),
}

impl Attempts {
    pub fn allow_more_than(self, made: u64) -> bool {
        match self {
            Self::AtMost(limit) => made < limit,
            Self::Unlimited => true,
        }
    }
}

impl fmt::Display for Attempts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(limit) => limit.fmt(f),
            Self::Unlimited => f.write_str("unlimited"),
        }
    }
}

impl Retry {
    pub fn splay_wait(&self, random: &mut Random) -> Duration {
        self.splay.map_or(Duration::ZERO, |splay| WaitRange::up_to(splay).sample(random))
    }

    pub fn next(&self, failed: &FailedAttempt, position: &mut BackoffState, random: &mut Random) -> RetryDecision {
        if !self.attempts.allow_more_than(failed.attempts_made) {
            return RetryDecision::OutOfAttempts;
        }
        if failed.progressed || self.reset_after.is_some_and(|long| failed.attempt_duration >= long) {
            *position = BackoffState::default();
        }
        let (spread, mut wait) = if failed.is_expected_refusal && self.refusals_skip_backoff {
            (Duration::ZERO, Duration::ZERO)
        } else {
            (self.backoff.range(*position).width(), self.backoff.next_wait(position, random))
        };
        let fits = |wait: Duration| failed.time_left.is_none_or(|left| wait < left);

        if self.is_polling {
            let until_last_poll = failed.time_left.and_then(|left| left.checked_sub(LAST_POLL_MARGIN));
            wait = until_last_poll.map_or(wait, |longest| wait.min(longest));
        } else if let Some(floor) = failed.retry_after {
            if !fits(floor) {
                return RetryDecision::OutOfTime(floor);
            }
            if floor > self.max_retry_after {
                return RetryDecision::ServerAsksTooMuch(floor);
            }
            // Clients that were told the same time must not all come back at it.
            let late = floor.saturating_add(WaitRange::up_to(spread.min(floor / 2)).sample(random));
            wait = wait.max(if fits(late) { late } else { floor });
        }
        if self.retry_window.is_some_and(|window| failed.run_duration.saturating_add(wait) > window) {
            return RetryDecision::OutsideWindow;
        }
        if fits(wait) { RetryDecision::Wait(wait) } else { RetryDecision::OutOfTime(wait) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::SeedableRng;

    use super::super::backoff::{Curve, Jitter};
    use super::*;

    fn retry(jitter: Jitter) -> Retry {
        let secs = Duration::from_secs;
        Retry {
            attempts: Attempts::AtMost(5),
            progress_is_free: false,
            refusals_are_free: false,
            refusals_skip_backoff: false,
            backoff: Backoff { curve: Curve::Exponential { factor: 2.0 }, delay: secs(1), max_delay: secs(60), jitter },
            splay: None,
            reset_after: Some(secs(30)),
            max_retry_after: secs(600),
            retry_window: None,
            hedge: None,
            is_polling: false,
        }
    }

    #[test]
    fn a_long_attempt_or_progress_starts_the_backoff_over() {
        let (mut position, mut random) = (BackoffState::default(), Random::seed_from_u64(0));
        let long = FailedAttempt { attempt_duration: Duration::from_secs(30), ..FailedAttempt::default() };
        let progress = FailedAttempt { progressed: true, ..FailedAttempt::default() };
        let waits = [FailedAttempt::default(), FailedAttempt::default(), long, FailedAttempt::default(), progress]
            .map(|failed| retry(Jitter::None).next(&failed, &mut position, &mut random));
        assert_eq!(waits, [1, 2, 1, 2, 1].map(|secs| RetryDecision::Wait(Duration::from_secs(secs))));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_wait_obeys_the_server_the_deadline_and_the_count(made in 1u64..7, floor in 0u64..900_000, left in 0u64..900_000, seed: u64) {
            let (floor, left) = (Duration::from_millis(floor), Duration::from_millis(left));
            let failed = FailedAttempt { attempts_made: made, retry_after: Some(floor), time_left: Some(left), ..FailedAttempt::default() };
            match retry(Jitter::Full).next(&failed, &mut BackoffState::default(), &mut Random::seed_from_u64(seed)) {
                RetryDecision::Wait(wait) => prop_assert!(made < 5 && floor <= wait && wait < left && floor.as_secs() <= 600),
                RetryDecision::OutOfAttempts => prop_assert!(made >= 5),
                RetryDecision::OutOfTime(wait) => prop_assert!(wait >= left),
                RetryDecision::ServerAsksTooMuch(asked) => prop_assert!(asked.as_secs() >= 600),
                RetryDecision::OutsideWindow => prop_assert!(false, "there is no window"),
            }
        }
    }
}
