//! `--rate auto`: finds a server's limit from the attempts that it refuses.
//!
//! The pace starts low and grows with each accepted attempt, until one is refused. From then on, time is divided into
//! cycles, each from one refusal to the next. A server's allowance is empty at both ends of a cycle, so the mean rate
//! of the cycle estimates its limit, whatever burst it permits. In the next cycle the pace starts below the estimate,
//! stays near it on a plateau, and then rises ever faster, on a cubic curve as in TCP CUBIC. Each long cycle makes the
//! next curve longer and flatter, so refusals become rare.
//!
//! A server that accepts nothing for seconds may be down, or may count over a long window. The first time, it is taken
//! to have been down. If the next cycle ends in the same way, that time counts toward the mean.
//!
//! The constants were chosen with the models in `auto_rate_model.rs`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Moment;
use super::quota::Allowance;
use super::stray_refusals::StrayRefusals;
use crate::policy::rate_feedback::{RateFeedback, RateReply};

/// Paces are in attempts a second.
const FIRST_PACE: f64 = 4.0;
const MIN_PACE: f64 = 1.0 / 600.0;
const MAX_PACE: f64 = 1e6;
/// A server that refuses everything is still asked this often, unless its limit is known to be lower.
const MIN_BACKOFF_PACE: f64 = 1.0 / 15.0;
/// The most that one accepted attempt multiplies the pace by.
const GROWTH: f64 = 1.15;
/// The pace grows to at most this multiple of the rate in use, because only that has been tested.
const MAX_UNTESTED: f64 = 3.0;
/// A refusal tells nothing about a pace that was not reached, so the pace counts as at most this multiple of that rate.
const MAX_UNREACHED: f64 = 1.7;

/// The number of attempts after which the curve reaches the estimate.
const MIN_PLATEAU: f64 = 45.0;
const MAX_PLATEAU: f64 = 100.0;
/// An estimate that no cycle has measured may rest on a chance refusal, so it is tested soon.
const TRIAL_PLATEAU: f64 = 3.0;
/// A refusal that stops everyone for a `Retry-After` is costly, so the plateau is at least this many such waits away.
const PLATEAU_WAITS: f64 = 5.0;
/// A cycle starts below the estimate by this share, and by so many attempts over its plateau, up to a maximum.
const MIN_MARGIN: f64 = 0.012;
const MARGIN_ATTEMPTS: f64 = 3.2;
const MAX_MARGIN: f64 = 0.08;

/// A cycle whose mean is this far above the estimate has mostly been growth, so its mean says little.
const OUTGROWN: f64 = 1.07;
/// The estimate is then this share of the pace that was refused.
const AFTER_GROWTH: f64 = 0.77;
/// Otherwise it lies this far from the mean toward that pace, which is the limit of a server that allows no burst.
const REFUSED_PACE_WEIGHT: f64 = 0.14;
/// The limit is somewhere between a cycle's rate with its refused attempt and without it.
const REFUSED_ATTEMPT_WEIGHT: f64 = 0.3;
/// The least share of the pace that a second refusal in a row leaves, and the most that any after the first leaves.
const AFTER_SECOND_REFUSAL: f64 = 0.2;
const AFTER_FURTHER_REFUSAL: f64 = 0.65;

/// A shorter `Retry-After` is usually a rounded or fixed value, so only a share of it counts toward the mean.
const MIN_EXACT_WAIT_SECONDS: f64 = 2.0;
const ROUNDED_WAIT_WEIGHT: f64 = 0.3;
/// Refusals may be an outage if they last for so many seconds, and for longer than the cycle before them.
const OUTAGE_SECONDS: f64 = 1.0;
const MAX_STRAY_503S: u8 = 2;
/// A name that is idle for this long starts afresh.
const MEMORY: Duration = Duration::from_secs(3600);

/// What `--rate auto` has learned about a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LearnedRate {
    pace: f64,
    /// `None` until the first refusal.
    limit: Option<f64>,
    plateau: f64,
    /// The number of permits given so far, and the time of the last.
    permits: u64,
    at: Moment,
    /// A moving average of the seconds between permits.
    gap: f64,
    /// The last permit before this cycle. A refusal of it, or of an earlier one, is part of an overshoot already known.
    cycle_after: u64,
    /// When that permit was given.
    cycle_began: Moment,
    /// The sum of the intervals of this cycle's permits. Time in which nobody wanted a permit is left out.
    cycle_seconds: f64,
    /// The last cycle ended in what may have been an outage.
    after_outage: bool,
    /// The server has shown that it refuses with 429, so only a run of 503s slows the pace.
    has_sent_429: bool,
    unavailable_in_a_row: u8,
    stray: StrayRefusals,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusing: Option<Refusing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    allowance: Option<Allowance>,
}

/// The last cycle, extended by the time for which the server has accepted nothing since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Refusing {
    accepted: f64,
    seconds: f64,
    extra_seconds: f64,
}

/// Given to an attempt as it starts, and returned with the server's answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Permit {
    number: u64,
    pace: f64,
    cycle_seconds: f64,
    /// The time since the cycle began, which is longer if the callers did not keep up with the pace.
    elapsed: Duration,
}

impl Default for LearnedRate {
    fn default() -> Self {
        Self {
            pace: FIRST_PACE,
            limit: None,
            plateau: MIN_PLATEAU,
            permits: 0,
            at: Moment::default(),
            gap: 1.0 / FIRST_PACE,
            cycle_after: 0,
            cycle_began: Moment::default(),
            cycle_seconds: 0.0,
            after_outage: false,
            has_sent_429: false,
            unavailable_in_a_row: 0,
            stray: StrayRefusals::default(),
            refusing: None,
            allowance: None,
        }
    }
}

/// Keeps a number finite and in range whatever a stored record held, because JSON cannot hold infinity or NaN.
fn bounded(value: f64, min: f64, max: f64) -> f64 {
    if value.is_nan() { min } else { value.clamp(min, max) }
}

fn bounded_pace(pace: f64) -> f64 {
    bounded(pace, MIN_PACE, MAX_PACE)
}

fn bounded_seconds(seconds: f64) -> f64 {
    bounded(seconds, 1.0 / MAX_PACE, 1e9)
}

impl Refusing {
    fn mean_rate(&self) -> f64 {
        bounded_pace(self.accepted.max(1.0) / (self.seconds + self.extra_seconds))
    }

    fn may_be_outage(&self) -> bool {
        self.extra_seconds > OUTAGE_SECONDS.max(self.seconds)
    }
}

impl LearnedRate {
    /// Attempts a second.
    pub(super) fn pace(&self) -> f64 {
        bounded_pace(self.pace)
    }

    /// The estimate of the server's limit, in attempts a second.
    pub(super) fn limit(&self) -> Option<f64> {
        self.limit.map(bounded_pace)
    }

    pub(super) fn is_current(&self, now: Moment) -> bool {
        now.since(self.at) < MEMORY
    }

    /// When there is a permit for a caller with so many waiters `ahead` of it.
    pub(super) fn due(&self, last_start: Moment, ahead: usize) -> Moment {
        let spent_until = self.allowance.as_ref().and_then(|allowance| allowance.spent_until(self.permits));
        let next = last_start.plus(Duration::from_secs_f64(1.0 / self.pace())).max(spent_until.unwrap_or_default());
        // A low pace may soon rise, and must not make the callers far back in the queue give up.
        next.plus(Duration::try_from_secs_f64(ahead as f64 / self.pace().max(FIRST_PACE)).unwrap_or(Duration::MAX))
    }

    pub(super) fn moments(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.allowance.iter_mut().map(|allowance| &mut allowance.until).chain([&mut self.at, &mut self.cycle_began])
    }

    pub(super) fn take(&mut self, now: Moment) -> Permit {
        if !self.is_current(now) {
            self.start_afresh();
        }
        let pace = self.pace();
        let gap = now.since(self.at).as_secs_f64().min(MAX_UNTESTED * 2.0 / pace);
        self.gap = bounded_seconds(if self.permits == self.cycle_after { 1.0 / pace } else { (self.gap + gap) / 2.0 });
        self.allowance.iter_mut().for_each(|allowance| allowance.renew_if_due(self.permits, now));
        (self.permits, self.at) = (self.permits.saturating_add(1), now);
        let pace = bounded_pace(pace.min(MAX_UNREACHED / self.gap));
        self.cycle_seconds = bounded_seconds(self.cycle_seconds + 1.0 / pace);
        Permit { number: self.permits, pace, cycle_seconds: self.cycle_seconds, elapsed: now.since(self.cycle_began) }
    }

    fn start_afresh(&mut self) {
        let Self { permits, at, .. } = std::mem::take(self);
        *self = Self { permits, cycle_after: permits, at, ..Self::default() };
    }

    pub(super) fn learn(&mut self, permit: Permit, feedback: RateFeedback, now: Moment) {
        // The name has been reset since the attempt began.
        if permit.number > self.permits {
            return;
        }
        self.has_sent_429 |= feedback.reply == RateReply::Limited;
        if let Some(quota) = feedback.quota {
            self.allowance.get_or_insert_default().update(permit.number, quota, now);
        }
        let Some(earlier) = permit.number.checked_sub(self.cycle_after).and_then(|place| place.checked_sub(1)) else {
            return;
        };
        match feedback.reply {
            RateReply::Accepted => self.speed_up(),
            RateReply::Unavailable if self.has_sent_429 && self.unavailable_in_a_row < MAX_STRAY_503S => {
                self.unavailable_in_a_row += 1;
            }
            RateReply::Limited | RateReply::Unavailable if self.stray.overlooks_refusal() => {}
            RateReply::Limited | RateReply::Unavailable => {
                self.slow_down(permit, earlier as f64, feedback.wait.unwrap_or_default())
            }
            RateReply::Unknown => {}
        }
    }

    fn speed_up(&mut self) {
        if let Some(refusing) = self.refusing.take() {
            self.resume(refusing);
        }
        self.unavailable_in_a_row = 0;
        self.stray.count_accepted();
        let tested = (MAX_UNTESTED / self.gap).max(self.pace());
        self.pace = bounded_pace((self.pace() * GROWTH).min(tested).min(self.curve()));
    }

    /// The server accepts attempts again.
    fn resume(&mut self, refusing: Refusing) {
        let was_after_outage = std::mem::replace(&mut self.after_outage, refusing.may_be_outage());
        if self.after_outage && !was_after_outage {
            let before = bounded_pace((refusing.accepted + 1.0) / refusing.seconds);
            (self.limit, self.pace, self.plateau) = (None, before.min(FIRST_PACE), MIN_PLATEAU);
            self.start_cycle();
        } else if refusing.extra_seconds > 0.0 {
            self.pace = self.pace().max(self.curve());
            self.start_cycle();
        }
    }

    fn start_cycle(&mut self) {
        (self.cycle_after, self.cycle_began, self.cycle_seconds) = (self.permits, self.at, 0.0);
    }

    /// The highest pace for this point of the cycle.
    fn curve(&self) -> f64 {
        let Some(limit) = self.limit() else { return MAX_PACE };
        let plateau = self.plateau.max(TRIAL_PLATEAU);
        let progress = self.permits.saturating_sub(self.cycle_after) as f64 / plateau;
        let margin = (MIN_MARGIN + MARGIN_ATTEMPTS / plateau).min(MAX_MARGIN);
        limit * (margin * (progress - 1.0).powi(3)).exp()
    }

    /// `accepted` attempts of this cycle came before the refused attempt.
    fn slow_down(&mut self, permit: Permit, accepted: f64, wait: Duration) {
        self.start_cycle();
        match self.refusing.filter(|_| accepted == 0.0) {
            Some(refusing) => self.refused_again(refusing, permit, wait.as_secs_f64()),
            None => self.end_cycle(permit, accepted, wait.as_secs_f64()),
        }
    }

    fn refused_again(&mut self, mut refusing: Refusing, permit: Permit, wait: f64) {
        let floor = if refusing.extra_seconds == 0.0 { permit.pace * AFTER_SECOND_REFUSAL } else { 0.0 };
        refusing.extra_seconds = bounded_seconds(refusing.extra_seconds + permit.cycle_seconds + wait);
        let ceiling = permit.pace.max(refusing.accepted / refusing.seconds);
        let estimate = bounded_pace(refusing.mean_rate().max(floor).min(ceiling));
        let slower = permit.pace.min(estimate) * AFTER_FURTHER_REFUSAL;
        self.pace = bounded_pace(slower.max(floor).max(MIN_BACKOFF_PACE.min(permit.pace)));
        (self.limit, self.refusing, self.plateau) = (Some(estimate), Some(refusing), MIN_PLATEAU);
    }

    fn end_cycle(&mut self, permit: Permit, accepted: f64, wait: f64) {
        let (seconds, is_exact_wait) = (permit.cycle_seconds, wait >= MIN_EXACT_WAIT_SECONDS);
        let refusing = Refusing { accepted, seconds, extra_seconds: if is_exact_wait { wait } else { 0.0 } };
        let mean = ((accepted + REFUSED_ATTEMPT_WEIGHT) / (seconds + wait * ROUNDED_WAIT_WEIGHT)).min(permit.pace);
        let falls = self.limit().is_some_and(|limit| mean < limit);
        if self.stray.end_cycle(accepted, permit.elapsed.as_secs_f64().max(seconds), permit.pace, falls) {
            (self.limit, self.refusing, self.plateau) = (None, None, MIN_PLATEAU);
            return;
        }
        let (mut estimate, mut plateau) = (permit.pace * AFTER_GROWTH, TRIAL_PLATEAU);
        if is_exact_wait {
            (estimate, plateau) = (refusing.mean_rate(), MAX_PLATEAU);
        } else if self.limit().is_some_and(|limit| mean <= limit * OUTGROWN) {
            estimate = mean + (permit.pace - mean) * REFUSED_PACE_WEIGHT;
            plateau = accepted.clamp(MIN_PLATEAU, MAX_PLATEAU);
        }
        let estimate = bounded_pace(estimate);
        self.plateau = plateau.max(estimate * wait.min(1.0) * PLATEAU_WAITS);
        (self.limit, self.refusing) = (Some(estimate), Some(refusing));
        self.pace = bounded_pace(self.curve());
    }
}
