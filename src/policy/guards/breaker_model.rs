//! The breaker against a model that forgets nothing and stores nothing.

use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::policy::Health;

#[derive(Clone, Debug)]
enum Step {
    Tick(u64),
    Start,
    /// Which call under way, its health, and the seconds it took.
    End(usize, Health, u64),
    Kill(usize),
    Reset,
}

/// Time is in whole seconds, and time windows are short enough for a bucket to hold one of them.
#[derive(Default)]
struct Model {
    era: u32,
    /// The end and the length of the cooldown, unless closed.
    tripped: Option<(u64, u64)>,
    /// When each call of this era ended, and whether badly.
    calls: Vec<(u64, bool)>,
}

impl Model {
    fn state(&self, now: u64) -> BreakerState {
        match self.tripped {
            None => BreakerState::Closed,
            Some((until, _)) if now < until => BreakerState::Open,
            Some(_) => BreakerState::HalfOpen,
        }
    }

    fn admits(&self, breaker: &Breaker, probing: usize, now: u64) -> bool {
        match self.state(now) {
            BreakerState::Closed => true,
            BreakerState::Open => false,
            BreakerState::HalfOpen => self.calls.len() + probing < breaker.probes as usize,
        }
    }

    fn begin_era(&mut self, tripped: Option<(u64, u64)>) {
        *self = Self { era: self.era + 1, tripped, calls: Vec::new() };
    }

    fn end(&mut self, breaker: &Breaker, bad: bool, now: u64) {
        self.calls.push((now, bad));
        let cooldown = match self.tripped {
            None if self.trips(breaker, now) => breaker.cooldown.as_secs(),
            Some((_, last)) if bad => (last * 2).min(breaker.max_cooldown.as_secs()),
            Some(_) if self.calls.len() == breaker.probes as usize => return self.begin_era(None),
            _ => return,
        };
        self.begin_era(Some((now + cooldown, cooldown)));
    }

    fn trips(&self, breaker: &Breaker, now: u64) -> bool {
        let newest = self.calls.iter().rev();
        let (share, needed, seen): (_, _, Vec<_>) = match breaker.threshold {
            Threshold::InARow(n) => (100.0, n, newest.take(n as usize).collect()),
            Threshold::OfLast(share, n) => (share.0, breaker.min_calls.min(n), newest.take(n as usize).collect()),
            Threshold::Within(share, span) => {
                (share.0, breaker.min_calls, newest.filter(|call| now - call.0 <= span.as_secs()).collect())
            }
        };
        let bad = seen.iter().filter(|call| call.1).count();
        seen.len() >= needed as usize && bad * 100 >= share as usize * seen.len()
    }
}

fn breakers() -> impl Strategy<Value = Breaker> {
    let share = || (1..=100u32).prop_map(|share| Percent(share.into()));
    let threshold = prop_oneof![
        (1..5u32).prop_map(Threshold::InARow),
        (share(), 1..8u32).prop_map(|(share, calls)| Threshold::OfLast(share, calls)),
        (share(), 1..20u64).prop_map(|(share, span)| Threshold::Within(share, Duration::from_secs(span))),
    ];
    (threshold, 1..6u32, 1..5u64, 0..12u64, 1..4u32, prop::option::of(1..4u64)).prop_map(
        |(threshold, min_calls, cooldown, growth, probes, slow)| Breaker {
            min_calls,
            cooldown: Duration::from_secs(cooldown),
            max_cooldown: Duration::from_secs(cooldown + growth),
            probes,
            slow_call: slow.map(Duration::from_secs),
            ..Breaker::new(threshold)
        },
    )
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let health = prop::sample::select(vec![Health::Healthy, Health::Healthy, Health::Unhealthy, Health::Ignored]);
    let step = prop_oneof![
        10 => (1..5u64).prop_map(Step::Tick),
        20 => Just(Step::Start),
        20 => (0..3usize, health, 0..4u64).prop_map(|(which, health, took)| Step::End(which, health, took)),
        2 => (0..3usize).prop_map(Step::Kill),
        1 => Just(Step::Reset),
    ];
    prop::collection::vec(step, 0..200)
}

proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn the_breaker_agrees_with_the_model(breaker in breakers(), steps in steps()) {
        let guards = Guards { breaker: Some(breaker), ..Guards::default() };
        let (mut record, mut model, mut now) = (Record::default(), Model::default(), 0);
        let mut under_way: Vec<(BreakerToken, u32)> = Vec::new();
        let at = |second| Moment::default().plus(Duration::from_secs(second));
        for step in steps {
            match step {
                Step::Tick(seconds) => now += seconds,
                Step::Start => {
                    let probing = under_way.iter().filter(|call| call.0.probe).count();
                    let answer = guards.admit(&mut record, AdmissionRequest::new(CallKind::First), &|_| probing, at(now));
                    prop_assert_eq!(answer.is_ok(), model.admits(&breaker, probing, now));
                    if let Ok(AllowedCall { token: Some(token), .. }) = answer {
                        prop_assert_eq!(token.probe, model.tripped.is_some());
                        under_way.push((token, model.era));
                    }
                }
                Step::End(which, health, took) if !under_way.is_empty() => {
                    let (token, era) = under_way.remove(which % under_way.len());
                    let (took, era_before) = (Duration::from_secs(took), model.era);
                    if era == model.era && !matches!(health, Health::Ignored) {
                        let slow = breaker.slow_call.is_some_and(|limit| took > limit);
                        model.end(&breaker, slow || matches!(health, Health::Unhealthy), now);
                    }
                    let transition = guards.record(&mut record, token, health, took, at(now));
                    prop_assert_eq!(transition.map(|t| t.to), (model.era != era_before).then(|| model.state(now)));
                }
                Step::Kill(which) if !under_way.is_empty() => drop(under_way.remove(which % under_way.len())),
                Step::Reset => {
                    record.reset();
                    model.begin_era(None);
                }
                Step::End(..) | Step::Kill(_) => {}
            }
            record = Record::parse(&record.to_json().unwrap()).unwrap();
            prop_assert_eq!(record.breaker.state_at(at(now)), model.state(now));
        }
    }
}
