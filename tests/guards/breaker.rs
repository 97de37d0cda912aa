//! The circuit breaker.

use std::time::{Duration, SystemTime};

#[cfg(unix)]
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Site, time_until};
use crate::harness::eventually;

const ONE: &str = "--breaker 1 --cooldown 1h";
const HOOK: &str = "--on-change 'helper append changes echo @DOBARA_RUN_NAME @DOBARA_BREAKER_STATE'";

fn half_open(site: &Site) {
    site.run(&format!("{ONE} false")).code(1);
    site.end_cooldown();
    assert_eq!(site.status()["breaker"], "half-open");
}

fn failures_open_it_and_a_success_after_the_cooldown_closes_it(site: &Site) {
    let run = |command| site.run(&format!("--breaker 3 --cooldown 1h --log log {command}"));
    for (command, code) in [("false", 1), ("false", 1), ("true", 0), ("false", 1), ("false", 1), ("false", 1)] {
        run(command).code(code);
    }
    run("touch ran").code(75).stderr_has("breaker open after too many failures; try again in");
    assert!(!site.scratch.exists("ran"));
    let status = site.status();
    assert_eq!(json!([status["breaker"], status["failures"], status["rejected"]]), json!(["open", 3, 1]));
    site.end_cooldown();
    run("true").code(0);
    assert_eq!(site.status()["breaker"], "closed");
    assert_eq!(site.scratch.column("log", "breaker", "to"), json!(["open", "half-open", "closed"]));
    assert_eq!(site.scratch.events("log", "run")[6]["result"], "rejected");
}

fn twenty_callers_after_the_cooldown_make_one_probe(site: &Site) {
    half_open(site);
    let mut callers: Vec<_> = (0..20).map(|_| site.start(ONE)).collect();
    eventually("all but one end", || {
        callers.iter_mut().map(|caller| caller.0.has_ended()).filter(|ended| *ended).count() == 19
    });
    for mut caller in callers {
        if caller.0.has_ended() {
            caller.0.finish().code(75).stdout("").stderr_has("another run tests for recovery");
        } else {
            caller.end(0).code(0);
        }
    }
    assert_eq!(site.status()["breaker"], "closed");
}

fn a_probe_that_is_killed_or_ignored_makes_way(site: &Site) {
    half_open(site);
    site.hold(&format!("{ONE} --stop-on 3")).end(3).code(3);
    #[cfg(unix)]
    site.hold(ONE).0.interrupt(Signal::SIGTERM);
    assert_eq!(site.status()["breaker"], "half-open");

    let mut killed = site.hold(ONE).0;
    let next = site.queue(&format!("{ONE} --max-wait 1h true"));
    killed.kill();
    next.finish().code(0);
    assert_eq!(site.status()["breaker"], "closed");
}

fn a_call_from_before_the_trip_counts_for_nothing(site: &Site) {
    let options = format!("{ONE} {HOOK}");
    let [early_failure, early_success, late_failure] = [(); 3].map(|()| site.hold(&options));
    site.run(&format!("{options} false")).code(1);
    early_failure.end(1).code(1);
    early_success.end(0).code(0);
    assert_eq!((site.status()["breaker"].as_str(), site.scratch.read("changes").as_str()), (Some("open"), "x open\n"));

    site.end_cooldown();
    site.run(&format!("{options} false")).code(1);
    site.end_cooldown();
    site.run(&format!("{options} true")).code(0);
    late_failure.end(1).code(1);
    assert_eq!(site.status()["breaker"], "closed");
    assert_eq!(site.scratch.read("changes"), "x open\nx closed\n");
}

fn a_clock_set_back_a_year_keeps_it_open_for_one_cooldown(site: &Site) {
    site.run(&format!("{ONE} false")).code(1);
    let next_year = SystemTime::now() + Duration::from_secs(365 * 86_400);
    site.edit(|record| {
        record["updated"] = humantime::format_rfc3339(next_year).to_string().into();
        record["breaker"]["retry_at"] =
            humantime::format_rfc3339(next_year + Duration::from_secs(1)).to_string().into();
    });
    assert!(time_until(&site.status()["retry_at"]) <= Duration::from_secs(1));
    assert_eq!(site.crowd(3, &format!("{ONE} --max-wait 1h true")), [0; 3]);
}

fn it_ends_the_run_in_which_it_opens(site: &Site) {
    let run = site.call("--breaker 1 --cooldown 1h -n 5 --delay 10m --log log").script("exit 7").run();
    run.code(7).stderr_has("breaker open");
    assert_eq!(site.scratch.column("log", "attempt", "verdict"), json!(["stop"]));
}

fn max_wait_that_covers_the_cooldown_waits_it_out(site: &Site) {
    let options = "--breaker 1 --cooldown 200ms --max-wait 1m -n 3 --log log --on-change 'helper echo @DOBARA_RESULT'";
    site.call(options).steps("fail-until 3").run().code(0).stderr_has("\nretry\n").stderr_has("\nsuccess\n");
    assert_eq!(
        site.scratch.column("log", "breaker", "to"),
        json!(["open", "half-open", "open", "half-open", "closed"])
    );

    site.run(&format!("{ONE} false")).code(1);
    site.run(&format!("{ONE} --max-wait 30m true")).code(75);
    site.run(&format!("{ONE} --max-wait 2h --total-timeout 30m true")).code(124);
    let waiter = site.queue(&format!("{ONE} --max-wait 2h true"));
    site.dobara("reset x").run().code(0);
    waiter.finish().code(0);
}

fn a_run_can_be_one_call(site: &Site) {
    let options = "--breaker 2 --breaker-counts runs --cooldown 1h -n 3";
    for (attempts, state) in [(3, "closed"), (6, "open")] {
        site.call(options).steps("append tries echo, false").run().code(1);
        assert_eq!((site.lines("tries"), site.status()["breaker"].as_str()), (attempts, Some(state)));
    }
    site.end_cooldown();
    // The probe is the whole run: it may retry, and keeps others out until it ends.
    let steps = "fail-until 2, run dobara --name x --breaker 2 true, echo @STATUS";
    site.call(options).steps(steps).run().code(0).stdout("75\n");
    assert_eq!(site.status()["breaker"], "closed");
}

fn every_probe_must_succeed(site: &Site) {
    half_open(site);
    let options = format!("{ONE} --probes 2");
    let (first, second) = (site.hold(&options), site.hold(&options));
    first.end(0).code(0);
    site.run(&format!("{options} true")).code(75);
    second.end(0).code(0);
    assert_eq!(site.status()["breaker"], "closed");
}

on_both_stores!(
    failures_open_it_and_a_success_after_the_cooldown_closes_it,
    twenty_callers_after_the_cooldown_make_one_probe,
    a_probe_that_is_killed_or_ignored_makes_way,
    a_call_from_before_the_trip_counts_for_nothing,
    a_clock_set_back_a_year_keeps_it_open_for_one_cooldown,
    it_ends_the_run_in_which_it_opens,
    max_wait_that_covers_the_cooldown_waits_it_out,
    a_run_can_be_one_call,
    every_probe_must_succeed,
);

#[test]
fn a_failure_rate_opens_it_once_there_are_enough_calls() {
    for (rule, calls) in [("50%/4", "x....x.x"), ("50%/1h --min-calls 4", "xx.x"), ("30%/1h", "xxx......x")] {
        let site = Site::in_directory();
        for (number, call) in calls.chars().enumerate() {
            let command = if call == 'x' { "false" } else { "true" };
            site.run(&format!("--cooldown 1h --breaker {rule} {command}")).code(i32::from(call == 'x'));
            assert_eq!(site.status()["breaker"] == "open", number + 1 == calls.len(), "{rule}, call {number}");
        }
    }
}

#[test]
fn a_slow_success_counts_against_it() {
    let site = Site::in_directory();
    site.run(&format!("{ONE} --slow-call 10m true")).code(0);
    site.run(&format!("{ONE} --slow-call 1ms sleep 0.02")).code(0);
    assert_eq!(site.status()["breaker"], "open");
}

#[test]
fn the_cooldown_doubles_up_to_its_maximum() {
    let site = Site::in_directory();
    for hours in [1, 2, 3, 3] {
        site.run(&format!("{ONE} --max-cooldown 3h false")).code(1);
        assert_eq!(time_until(&site.status()["retry_at"]).as_secs().div_ceil(3600), hours);
        site.end_cooldown();
    }
}

#[test]
fn a_failing_hook_is_a_warning_and_stays_off_stdout() {
    let run = Site::in_directory()
        .run(&format!("{ONE} --on-change 'helper echo paged @DOBARA_RESULT @DOBARA_LAST_EXIT, exit 9' -c 'exit 4'"));
    run.code(4).stdout("").stderr_has("paged exhausted 4").stderr_has("--on-change failed");
}
