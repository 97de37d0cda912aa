//! The circuit breaker. No process watches the clock: a cooldown ends when a caller finds it over.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::threshold::History;
use super::{Claim, Moment, Occupancy, Rejection, Threshold};
use crate::policy::Health;

/// The breaker's settings. Its stored state is a `Circuit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breaker {
    pub threshold: Threshold,
    pub min_calls: u32,
    pub counts: CallUnit,
    pub cooldown: Duration,
    pub max_cooldown: Duration,
    pub probes: u32,
    pub slow_call: Option<Duration>,
}

/// Whether the breaker counts each attempt or each whole run as one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallUnit {
    Attempts,
    Runs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BreakerState {
    #[default]
    Closed,
    Open,
    HalfOpen,
}

impl BreakerState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half-open",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub from: BreakerState,
    pub to: BreakerState,
}

/// Given to each call that the breaker allows, and returned with the result of that call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BreakerToken {
    generation: u64,
    /// The holder must hold a [`Claim::Probe`] until the result is recorded.
    pub probe: bool,
}

/// The breaker's part of the record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Circuit {
    state: BreakerState,
    /// Grows at each transition, so that the result of a call from before it is dropped.
    generation: u64,
    /// Unhealthy calls in a row.
    pub failures: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Moment>,
    /// The length of the latest cooldown, which the next failed probe doubles.
    cooldown_ms: u64,
    probes_passed: u32,
    #[serde(skip_serializing_if = "History::is_empty")]
    history: History,
    /// Whether the latest run had a breaker. A healthy breaker leaves no other trace for `status`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_use: bool,
}

impl Circuit {
    /// Whether the name has a breaker. The records of earlier releases show that only once it has counted a failure.
    pub fn exists(&self) -> bool {
        self.in_use || self.failures > 0 || self.state != BreakerState::Closed
    }

    /// The state as a caller would find it.
    pub fn state_at(&self, now: Moment) -> BreakerState {
        match self.state {
            BreakerState::Open if self.cooldown_left(now).is_none() => BreakerState::HalfOpen,
            state => state,
        }
    }

    fn cooldown_left(&self, now: Moment) -> Option<Duration> {
        self.retry_at?.left_at(now)
    }

    pub fn is_current(&self, token: BreakerToken) -> bool {
        token.generation == self.generation
    }

    fn go(&mut self, to: BreakerState) -> Transition {
        self.generation = self.generation.wrapping_add(1);
        self.retry_at = None;
        self.probes_passed = 0;
        self.history = History::default();
        Transition { from: std::mem::replace(&mut self.state, to), to }
    }

    fn open(&mut self, cooldown: Duration, now: Moment) -> Transition {
        let transition = self.go(BreakerState::Open);
        self.retry_at = Some(now.plus(cooldown));
        // Rounded up, because a cooldown stored as 0 would never double.
        self.cooldown_ms = u64::try_from(cooldown.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX);
        transition
    }

    pub fn close(&mut self) -> Transition {
        self.failures = 0;
        self.cooldown_ms = 0;
        self.go(BreakerState::Closed)
    }

    pub fn moments(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.retry_at.iter_mut().chain(self.history.moments())
    }
}

impl Breaker {
    /// A breaker with ordinary values for every other setting.
    #[cfg(test)]
    pub fn new(threshold: Threshold) -> Self {
        let cooldown = Duration::from_secs(30);
        Self {
            threshold,
            min_calls: 10,
            counts: CallUnit::Attempts,
            cooldown,
            max_cooldown: cooldown,
            probes: 1,
            slow_call: None,
        }
    }

    /// Whether a call could go through now.
    pub(super) fn check(&self, circuit: &Circuit, occupancy: &dyn Occupancy, now: Moment) -> Result<(), Rejection> {
        match circuit.state_at(now) {
            BreakerState::Closed => Ok(()),
            BreakerState::Open => Err(Rejection::Open(circuit.cooldown_left(now).unwrap_or_default())),
            BreakerState::HalfOpen => {
                // Callers that want more probes than this one may have passed its number already.
                let wanted = self.probes.saturating_sub(circuit.probes_passed).max(1);
                if occupancy.at_least(Claim::Probe, wanted as usize) { Err(Rejection::Probing) } else { Ok(()) }
            }
        }
    }

    /// Lets through a call that [`Self::check`] allowed.
    pub(super) fn let_through(circuit: &mut Circuit) -> (BreakerToken, Option<Transition>) {
        let transition = (circuit.state == BreakerState::Open).then(|| circuit.go(BreakerState::HalfOpen));
        let probe = circuit.state == BreakerState::HalfOpen;
        (BreakerToken { generation: circuit.generation, probe }, transition)
    }

    pub(super) fn record(
        &self,
        circuit: &mut Circuit,
        token: BreakerToken,
        health: Health,
        took: Duration,
        now: Moment,
    ) -> Option<Transition> {
        let unhealthy = match health {
            Health::Healthy => self.slow_call.is_some_and(|limit| took > limit),
            Health::Unhealthy => true,
            Health::Ignored => return None,
        };
        circuit.is_current(token).then(|| self.count(circuit, unhealthy, now))?
    }

    /// Counts a run that found no slot. That says nothing about the service, so a half-open breaker ignores it.
    pub(super) fn count_overload(&self, circuit: &mut Circuit, now: Moment) -> Option<Transition> {
        (circuit.state == BreakerState::Closed).then(|| self.count(circuit, true, now))?
    }

    fn count(&self, circuit: &mut Circuit, unhealthy: bool, now: Moment) -> Option<Transition> {
        circuit.failures = if unhealthy { circuit.failures.saturating_add(1) } else { 0 };
        match circuit.state {
            BreakerState::Closed => {
                circuit.history.add(unhealthy, self.threshold, now);
                let trips = circuit.history.exceeds(self.threshold, circuit.failures, self.min_calls, now);
                trips.then(|| circuit.open(self.cooldown, now))
            }
            BreakerState::HalfOpen if unhealthy => {
                let doubled = Duration::from_millis(circuit.cooldown_ms.saturating_mul(2));
                Some(circuit.open(doubled.min(self.max_cooldown).max(self.cooldown), now))
            }
            BreakerState::HalfOpen => {
                circuit.probes_passed = circuit.probes_passed.saturating_add(1);
                (circuit.probes_passed >= self.probes).then(|| circuit.close())
            }
            BreakerState::Open => None,
        }
    }
}
