//! Waits that are explained, and pauses that are waited out.

use serde_json::json;

use super::{Site, time_until};
use crate::harness::server::{Reply, Server};

fn a_stored_retry_after_is_explained_and_shown(site: &Site) {
    let server = Server::script([Reply::status(429).header("Retry-After", 3600), Reply::ok("")]);
    site.run(&format!("http --max-retry-after 1h {}", server.url("/"))).code(22);
    assert_eq!(time_until(&site.status()["held_until"]).as_secs().div_ceil(600), 6);
    site.dobara("status").run().stdout_has("HELD FOR  ").stdout_has(" 59m");
    site.dobara("status --prometheus").run().stdout_has("dobara_held_until_timestamp_seconds{name=\"x\"} ");

    let waiters = ["", "-sS", "-s"].map(|flags| site.queue(&format!("http {flags} {}", server.url("/"))));
    site.dobara("reset x").run().code(0);
    for (waiter, lines) in waiters.into_iter().zip([1, 1, 0]) {
        let said = waiter.finish().code(0).err;
        let explains = |line: &&str| line.contains("waiting 59m") && line.contains("Retry-After");
        assert_eq!((said.lines().count(), said.lines().filter(explains).count()), (lines, lines), "{said}");
    }
    assert_eq!(site.status()["held_until"], json!(null));
}

fn a_run_that_may_wait_waits_for_a_pause_to_end(site: &Site) {
    let steps = "on-attempt 2 exit 0, run dobara pause x --for 1s, exit 6";
    site.call("-n unlimited --max-wait unlimited").steps(steps).run().code(0);

    site.dobara("pause x --for 2h").run().code(0);
    site.run("--max-wait 1h true").code(75);
    site.run("--lock --queue 1 true").code(75);
    site.run("--max-wait 3h --min-interval 1h echo ran").code(0).stdout("");
    let waiter = site.queue("--max-wait 3h echo ran");
    site.dobara("reset x").run().code(0);
    waiter.finish().code(0).stdout("ran\n").stderr_has("because x is paused");
}

on_both_stores!(a_stored_retry_after_is_explained_and_shown, a_run_that_may_wait_waits_for_a_pause_to_end);

#[test]
fn a_long_wait_between_attempts_is_explained_under_show_error() {
    let (site, server) = (Site::in_directory(), Server::start(|_| Reply::status(503)));
    let call = |delay| site.call(&format!("http -sS -n 2 --jitter none --delay {delay} {}", server.url("/")));
    call("1ms").run().code(22).stderr_lacks("retrying");
    call("20s").spawn().stderr.wait_for("status 503; retrying in 20s");
}

#[test]
fn a_long_wait_for_a_slot_or_a_permit_is_explained() {
    let site = Site::in_directory();
    let _holder = site.hold("--lock --rate 1/h");
    site.call("--rate 1/h true").spawn().stderr.wait_for("because x has reached its rate limit");
    site.call("--lock --max-wait 1h true").spawn().stderr.wait_for("waiting up to 59m");
}
