//! The bulkhead and its queue.

#[cfg(unix)]
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Site, peak};
use crate::harness::eventually;

const WAIT: &str = "--lock --max-wait unlimited";

fn a_full_bulkhead_rejects_at_once(site: &Site) {
    let holder = site.hold("--lock");
    site.run("--lock echo ran").code(75).stdout("").stderr_has("already running").stderr_lacks("bulkhead");
    site.run("--lock --rejected-exit 0 echo ran").code(0).stdout("");
    site.run("--lock --fallback 'helper echo @DOBARA_RESULT' true").code(0).stdout("rejected\n");
    site.run("--lock --name other true").code(0);
    assert_eq!(json!([site.status()["running"], site.status()["rejected"]]), json!([1, 3]));
    holder.end(0).code(0);
    site.run("--lock true").code(0);
}

fn contenders_never_exceed_the_limit_and_none_is_lost(site: &Site) {
    let job = "helper append trace echo +, sleep 0.02, append trace echo -";
    assert_eq!(site.crowd(40, &format!("--concurrency 3 --max-wait unlimited {job}")), [0; 40]);
    assert_eq!(site.lines("trace"), 80);
    assert!(peak(&site.scratch.read("trace")) <= 3);
}

fn the_queue_is_bounded_and_served_in_order(site: &Site) {
    let holder = site.hold("--lock");
    let waiters: Vec<_> =
        (0..8).map(|place| site.queue(&format!("--lock --queue 8 helper append order print {place}"))).collect();
    site.run("--lock --queue 8 true").code(75).stderr_has("queue of 8 is full");
    holder.end(0).code(0);
    waiters.into_iter().for_each(|waiter| drop(waiter.finish().code(0)));
    assert_eq!(site.scratch.read("order"), "01234567");
}

fn the_first_waiter_takes_whichever_slot_comes_free(site: &Site) {
    let mut holders: Vec<_> = (0..3).map(|_| site.hold("--concurrency 3")).collect();
    let waiter = site.queue("--concurrency 3 --queue 1 true");
    holders.remove(1).end(0).code(0);
    waiter.finish().code(0);
}

fn killed_holders_and_waiters_leave_nothing_behind(site: &Site) {
    let mut holder = site.hold("--lock").0;
    let [mut first, mut second, third] = [(); 3].map(|()| site.queue(&format!("{WAIT} true")));
    second.kill();
    first.kill();
    holder.kill();
    third.finish().code(0);
    assert_eq!(json!([site.status()["running"], site.status()["queued"]]), json!([0, 0]));
    site.run("--lock true").code(0);
}

fn a_waiter_that_gives_up_leaves_the_line_at_once(site: &Site) {
    let _holder = site.hold("--lock");
    site.run("--lock --max-wait 100ms true").code(75).stderr_has("already running");
    site.run(&format!("{WAIT} --total-timeout 300ms true")).code(124);
    #[cfg(unix)]
    site.queue(&format!("{WAIT} true")).interrupt(Signal::SIGINT);
    assert_eq!(site.status()["queued"], 0);
}

fn a_slot_is_held_between_attempts(site: &Site) {
    site.run("--lock -n 2 --on-retry 'helper run dobara --name x --lock true, write inner echo @STATUS' false").code(1);
    assert_eq!(site.scratch.read("inner"), "75\n");
}

fn each_caller_is_held_to_its_own_limit(site: &Site) {
    let (first, _second) = (site.hold("--lock"), site.hold("--concurrency 2"));
    site.run("--concurrency 2 true").code(75);
    site.run("--concurrency 3 true").code(0);
    first.end(0).code(0);
    site.run("--lock true").code(75);
    site.run("--concurrency 2 true").code(0);
}

fn overload_can_trip_the_breaker(site: &Site) {
    let _holder = site.hold("--lock");
    site.run("--lock --breaker 1 true").code(75);
    assert_eq!(site.status()["breaker"], "closed");
    site.run("--lock --breaker 1 --cooldown 1h --trip-on-full --on-change 'touch told' true").code(75);
    assert!(site.scratch.exists("told"));
    // An open breaker is seen before the queue is joined.
    site.run("--lock --queue 5 --breaker 1 true").code(75).stderr_has("breaker open");
}

on_both_stores!(
    a_full_bulkhead_rejects_at_once,
    contenders_never_exceed_the_limit_and_none_is_lost,
    the_queue_is_bounded_and_served_in_order,
    the_first_waiter_takes_whichever_slot_comes_free,
    killed_holders_and_waiters_leave_nothing_behind,
    a_waiter_that_gives_up_leaves_the_line_at_once,
    a_slot_is_held_between_attempts,
    each_caller_is_held_to_its_own_limit,
    overload_can_trip_the_breaker,
);

#[test]
fn a_killed_holder_frees_its_slot_at_once() {
    let site = Site::in_directory();
    for _ in 0..10 {
        let mut holder = site.hold("--lock").0;
        holder.kill();
        eventually("the holder is dead", || holder.has_ended());
        site.run("--lock true").code(0).stderr("");
        holder.finish().killed();
    }
}

#[test]
fn a_waiter_behind_very_many_holders_is_served() {
    let site = Site::in_directory();
    let mut holders: Vec<_> = (0..70).map(|_| site.start("--concurrency 70")).collect();
    site.wait_until("running", 70);
    let waiter = site.queue("--concurrency 70 --queue 1 true");
    holders.remove(66).end(0).code(0);
    waiter.finish().code(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_inherits_no_lock() {
    let run = Site::in_directory().run("--lock ls -l /proc/self/fd/").code(0).stdout_has("pipe");
    assert!(!run.out.contains("x.locks"), "{}", run.out);
}

#[test]
fn a_nested_run_does_not_reject_itself() {
    Site::in_directory().call("dobara echo inner").env("DOBARA_LOCK", "1").run().code(0).stdout("inner\n");
}
