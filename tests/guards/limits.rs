//! The rate limit and the retry budget, and flags that are refused.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Site;
use crate::harness::Scratch;

fn a_burst_is_all_that_starts_at_once(site: &Site) {
    let codes = site.crowd(8, "--rate 1/h --burst 3 --max-wait 0 true");
    assert_eq!(codes, [0, 0, 0, 75, 75, 75, 75, 75]);
    site.run("--rate 1/h --burst 3 --max-wait 10m true")
        .code(75)
        .stderr_has("rate limited; --rate allows the next attempt in");
    site.run("--rate 1/h --total-timeout 10m true").code(124);
    // A caller with a higher rate is held to its own.
    site.run("--rate 100/s true").code(0);
}

fn waiters_start_no_faster_than_the_rate(site: &Site) {
    let began = Instant::now();
    assert_eq!(site.crowd(11, "--rate 20/s true"), [0; 11]);
    assert!(began.elapsed() >= Duration::from_millis(500));
}

fn a_waiter_that_leaves_has_reserved_nothing(site: &Site) {
    site.run("--rate 1/h true").code(0);
    let mut waiter = site.queue("--rate 1/h true");
    let second_in_line = "--rate 1/h --max-wait 90m true";
    site.run(second_in_line).code(75);
    waiter.kill();
    site.wait_until("queued", 0);
    let waiter = site.queue(second_in_line);
    site.dobara("reset x").run().code(0);
    waiter.finish().code(0);
}

fn a_retry_waits_for_its_permit_whatever_max_wait_is(site: &Site) {
    let began = Instant::now();
    site.call("--rate 5/s --max-wait 0 -n 3").steps("fail-until 3").run().code(0);
    assert!(began.elapsed() >= Duration::from_millis(390));
}

fn the_budget_bounds_everyones_retries(site: &Site) {
    let codes = site.crowd(20, "--budget 10% --budget-min 3 -n 5 helper append tries echo, exit 7");
    assert_eq!(codes, [7; 20]);
    assert!((23..=25).contains(&site.lines("tries")), "{}", site.lines("tries"));

    site.run("--budget 10% --budget-min 0 -n 5 --delay 10m --log log false").code(1).stderr_has("retry budget spent");
    assert_eq!(site.scratch.column("log", "run", "result"), json!(["exhausted"]));
    assert_eq!(site.status()["rejected"], 0);
}

on_both_stores!(
    a_burst_is_all_that_starts_at_once,
    waiters_start_no_faster_than_the_rate,
    a_waiter_that_leaves_has_reserved_nothing,
    a_retry_waits_for_its_permit_whatever_max_wait_is,
    the_budget_bounds_everyones_retries,
);

#[test]
fn a_flag_that_cannot_apply_is_refused() {
    let scratch = Scratch::new();
    for (options, message) in [
        ("--cooldown 1m", "--cooldown needs --breaker"),
        ("--queue 3", "--queue needs --concurrency"),
        ("--burst 3", "--burst needs --rate"),
        ("--budget-min 3", "--budget-min needs --budget"),
        ("--lock --trip-on-full", "--trip-on-full needs --breaker"),
        ("--lock --min-interval 1h", "--min-interval needs --name"),
        ("--lock --show change", "--show change needs --name"),
        ("--max-wait 1s", "--max-wait needs --name or a guard"),
        ("--lock --lease 5s", "--lease applies only to a redis://"),
        ("--lock --concurrency 2", "contradicts"),
        ("--lock --queue 2 --max-wait 0", "contradicts"),
        ("--breaker 3 --cooldown 2m --max-cooldown 1m", "contradicts"),
        ("--breaker 3 --min-calls 5", "--min-calls applies only to a failure rate"),
        ("--breaker 50%/5 --min-calls 6", "--min-calls is more than"),
        ("--concurrency 0", "--concurrency"),
        ("--rate 5", "10/s"),
        ("--name ''", "--name"),
        ("--lock --state postgres://db", "redis://"),
    ] {
        scratch.dobara(&format!("{options} echo ran")).run().refused(message);
    }
    scratch.dobara("true").env("DOBARA_COOLDOWN", "1m").env("DOBARA_STATE", "state").run().code(0);
    assert_eq!(scratch.list(""), "");
}
