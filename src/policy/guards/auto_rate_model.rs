//! Runs `--rate auto` against models of the limiters that servers use.

use std::collections::VecDeque;
use std::time::Duration;

use proptest::prelude::{Strategy, any, prop, prop_assert, prop_oneof, proptest};
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::auto_rate::{LearnedRate, Permit};
use super::{Moment, Record};
use crate::policy::Random;
use crate::policy::rate_feedback::{RateFeedback, RateReply};
use crate::policy::retry_after::Quota;

const FIXTURE: &str = include_str!("../../../tests/fixtures/state-v1-auto-rate.json");

/// Answers a request that arrives at this second.
type Server = Box<dyn FnMut(f64, &mut Random) -> RateFeedback>;

fn answer(is_accepted: bool) -> RateFeedback {
    if is_accepted { RateReply::Accepted } else { RateReply::Limited }.into()
}

/// As nginx's `limit_req` with `nodelay`, it counts whole milliseconds.
fn bucket(rate: impl Fn(f64) -> f64 + 'static, burst: f64) -> Server {
    let (mut excess, mut last_ms) = (0.0, f64::MIN);
    Box::new(move |now, _| {
        let ms = (now * 1000.0).floor();
        let next = f64::max(excess - rate(now) * (ms - last_ms) / 1000.0 + 1.0, 0.0);
        if next <= burst {
            (excess, last_ms) = (next, ms);
        }
        answer(next <= burst)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Tells {
    Nothing,
    RetryAfter,
    Quota,
}

fn fixed_window(size: u64, seconds: f64, tells: Tells) -> Server {
    let (mut end, mut used) = (0.0, 0);
    Box::new(move |now, _| {
        if now >= end {
            (end, used) = (((now / seconds).floor() + 1.0) * seconds, 0);
        }
        used += 1;
        let reset = Duration::from_secs_f64((end - now).ceil());
        RateFeedback {
            wait: (used > size && tells != Tells::Nothing).then_some(reset),
            quota: (tells == Tells::Quota).then_some(Quota { remaining: size.saturating_sub(used), reset }),
            ..answer(used <= size)
        }
    })
}

/// A wake-up or a message is a little late, and now and then the system runs something else first.
fn lateness(random: &mut Random) -> f64 {
    random.random_range(0.0..0.0002) + if random.random_bool(0.005) { random.random_range(0.0..0.004) } else { 0.0 }
}

/// Returns the seconds that 16 workers take for so many items, and the share of requests that were refused.
fn run_batch(mut server: Server, items: u32, latency: f64, seed: u64) -> (f64, f64) {
    let mut random = Random::seed_from_u64(seed);
    let (mut learned, mut in_flight) = (LearnedRate::default(), VecDeque::<(Moment, Permit, RateFeedback)>::new());
    let (mut now, mut wakes, mut held_until) = (Moment::default(), Moment::default(), Moment::default());
    let (mut last_start, mut arrived, mut sent, mut done) = (None, 0.0, 0, 0);
    let seconds = |moment: Moment| moment.micros() as f64 / 1e6;
    let moment = |seconds: f64| Moment::from_micros((seconds * 1e6) as u64);
    while done < items {
        let has_worker = in_flight.len() < 16.min(items - done) as usize;
        if let Some(&(at, permit, feedback)) = in_flight.front().filter(|(at, ..)| !has_worker || *at <= wakes) {
            in_flight.pop_front();
            now = now.max(at);
            learned.learn(permit, feedback, now);
            held_until = held_until.max(now.plus(feedback.wait.unwrap_or_default()));
            done += u32::from(feedback.reply == RateReply::Accepted);
            continue;
        }
        // As in the gate, the first waiter sees a change of pace only when it wakes.
        now = now.max(wakes);
        let due = last_start.map_or(now, |start| learned.due(start, 0)).max(held_until);
        if let Some(wait) = due.left_at(now) {
            wakes = now.plus(wait.min(Duration::from_secs(1)) + Duration::from_secs_f64(lateness(&mut random)));
            continue;
        }
        // The first request can be held up by a lookup and a handshake, until the second is close behind it.
        let connecting = if sent == 0 && seed.is_multiple_of(2) { 0.245 } else { 0.0 };
        arrived = f64::max(arrived, seconds(now) + connecting + lateness(&mut random));
        in_flight.push_back((moment(arrived + latency), learned.take(now), server(arrived, &mut random)));
        (last_start, sent) = (Some(now), sent + 1);
    }
    (seconds(now), 1.0 - f64::from(items) / f64::from(sent))
}

/// Checks the mean over several seeds, near a server and far from it, against the `best` possible seconds.
#[track_caller]
fn check(server: impl Fn() -> Server, items: u32, best: f64, (max_ratio, max_refused): (f64, f64)) {
    for latency in [0.001, 0.025] {
        let runs = [1, 2, 3, 4].map(|seed| run_batch(server(), items, latency, seed));
        let ratio = runs.iter().map(|run| run.0).sum::<f64>() / 4.0 / best.max(f64::from(items) * latency / 16.0);
        let refused = runs.iter().map(|run| run.1).sum::<f64>() / 4.0;
        assert!(
            ratio <= max_ratio && refused <= max_refused,
            "{items} items, {latency}s away: {ratio:.2}x, {refused:.3} refused"
        );
    }
}

#[test]
fn a_hidden_limit_is_found_with_any_burst() {
    for (rate, seconds) in [(5.0, 60.0), (7.0, 60.0), (50.0, 30.0), (130.0, 30.0), (500.0, 20.0)] {
        for burst in [0.0, 5.0, 20.0] {
            check(|| bucket(move |_| rate, burst), (rate * seconds + burst) as u32, seconds, (1.35, 0.05));
        }
    }
}

#[test]
fn a_long_batch_comes_close_to_the_limit_and_is_rarely_refused() {
    for burst in [0.0, 20.0] {
        check(|| bucket(|_| 20.0, burst), 6000, 300.0, (1.1, 0.01));
    }
}

#[test]
fn a_limit_below_the_first_pace_is_found() {
    check(|| bucket(|_| 0.1, 0.0), 300, 3000.0, (1.35, 0.05));
}

#[test]
fn a_limit_that_moves_is_followed() {
    for (before, after) in [(10.0, 50.0), (50.0, 10.0), (50.0, 40.0)] {
        for burst in [0.0, 20.0] {
            let server = || bucket(move |now| if now < 60.0 { before } else { after }, burst);
            check(server, (before * 60.0 + after * 120.0) as u32, 180.0, (1.5, 0.08));
        }
    }
}

#[test]
fn a_fixed_window_is_filled_and_its_headers_prevent_refusals() {
    check(|| fixed_window(100, 60.0, Tells::Nothing), 2000, 1200.0, (1.2, 0.12));
    check(|| fixed_window(100, 60.0, Tells::RetryAfter), 2000, 1200.0, (1.1, 0.03));
    check(|| fixed_window(100, 60.0, Tells::Quota), 2000, 1200.0, (1.0, 0.0));
    check(|| fixed_window(10, 1.0, Tells::Nothing), 2000, 200.0, (1.2, 0.03));
    check(|| fixed_window(5000, 600.0, Tells::Quota), 200, 3.0, (1.0, 0.0));
}

#[test]
fn a_server_without_a_limit_costs_less_than_three_seconds() {
    for latency in [0.002, 0.025, 0.2] {
        let (seconds, _) = run_batch(Box::new(|_, _| answer(true)), 2000, latency, 1);
        assert!(seconds < 2000.0 * latency / 16.0 + 3.0, "{latency}: {seconds}");
    }
}

#[test]
fn refusals_at_random_do_not_wear_the_pace_down() {
    for share in [0.01, 0.05, 0.1, 0.2] {
        let server = || -> Server { Box::new(move |_, random| answer(!random.random_bool(share))) };
        check(server, 5000, 250.0, (1.0, share * 1.2));
    }
}

#[test]
fn an_outage_is_not_taken_for_a_limit() {
    for outage in [0.0..30.0, 20.0..50.0] {
        let server = || -> Server {
            let (mut limited, outage) = (bucket(|_| 100.0, 20.0), outage.clone());
            Box::new(
                move |now, random| {
                    if outage.contains(&now) { RateReply::Unavailable.into() } else { limited(now, random) }
                },
            )
        };
        check(server, 6000, 90.0, (1.5, 0.05));
    }
}

#[test]
fn the_refusals_of_one_overshoot_are_one_signal_and_a_day_later_it_is_forgotten() {
    let (mut learned, now) = (LearnedRate::default(), Moment::default());
    let permits: Vec<_> = (0..16).map(|_| learned.take(now)).collect();
    learned.learn(permits[0], answer(false), now);
    let after_one = learned.clone();
    permits[1..].iter().for_each(|&permit| learned.learn(permit, answer(false), now));
    assert!(learned == after_one && learned.pace() < LearnedRate::default().pace());
    learned.take(now.plus(Duration::from_secs(86_400)));
    assert_eq!((learned.pace(), learned.limit()), (LearnedRate::default().pace(), None));
}

fn any_feedback() -> impl Strategy<Value = RateFeedback> {
    let span = || (0..4_000_000u64).prop_map(Duration::from_millis);
    let replies = vec![RateReply::Accepted, RateReply::Limited, RateReply::Unavailable, RateReply::Unknown];
    let quota = (prop_oneof![0..3u64, any::<u64>()], span()).prop_map(|(remaining, reset)| Quota { remaining, reset });
    (prop::sample::select(replies), prop::option::weighted(0.2, span()), prop::option::weighted(0.2, quota))
        .prop_map(|(reply, wait, quota)| RateFeedback { reply, wait, quota })
}

proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn a_refusal_never_raises_the_pace_and_any_state_can_be_stored(
        steps in prop::collection::vec((0..2000u64, any_feedback()), 1..60),
    ) {
        let (mut learned, mut now) = (LearnedRate::default(), Moment::default());
        for (gap_ms, feedback) in steps {
            now = now.plus(Duration::from_millis(gap_ms));
            let (permit, before) = (learned.take(now), learned.pace());
            learned.learn(permit, feedback, now);
            prop_assert!(feedback.reply == RateReply::Accepted || learned.pace() <= before);
            prop_assert!(learned.due(now, 0) > now);
        }
        prop_assert!(serde_json::from_str::<LearnedRate>(&serde_json::to_string(&learned).unwrap()).is_ok());
    }

    #[test]
    fn no_stored_number_causes_a_panic_or_spoils_the_record(
        numbers in prop::collection::vec(prop::sample::select(vec![0.0, -1.0, 1.0, 1e-308, 1.7e308, -1.7e308]), 14),
        steps in prop::collection::vec(any_feedback(), 1..8),
    ) {
        let mut stored = serde_json::from_str::<Value>(FIXTURE).unwrap()["rate"]["auto"].take();
        let fields = "pace limit plateau gap cycle_seconds refusing/accepted refusing/seconds refusing/extra_seconds \
            stray/share stray/credit stray/overlooked stray/allowed_pace stray/refusals stray/attempts";
        for (field, number) in fields.split(' ').zip(numbers) {
            *stored.pointer_mut(&format!("/{field}")).unwrap() = number.into();
        }
        let now = serde_json::from_value(stored["at"].clone()).unwrap();
        let mut learned: LearnedRate = serde_json::from_value(stored).unwrap();
        for feedback in steps {
            prop_assert!(learned.due(now, usize::MAX) > now);
            let permit = learned.take(now);
            learned.learn(permit, feedback, now);
            learned = serde_json::from_str(&serde_json::to_string(&learned).unwrap()).unwrap();
        }
    }
}

#[test]
fn format_one_is_read_and_written_without_loss() {
    let written = Record::parse(FIXTURE.as_bytes()).unwrap().to_json().unwrap();
    let rate = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap()["rate"].take();
    assert_eq!(rate(&written), rate(FIXTURE.as_bytes()));
}
