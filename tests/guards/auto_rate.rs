//! `--rate auto`: what it learns from replies and from commands, and how processes share that.

use serde_json::json;

use super::Site;
use crate::harness::server::{Reply, Server};

fn pace(site: &Site) -> f64 {
    site.status()["auto_rate"].as_f64().unwrap()
}

/// How one run changes the pace.
fn change(site: &Site, run: impl FnOnce()) -> f64 {
    let before = pace(site);
    run();
    pace(site) / before
}

fn status_server() -> Server {
    Server::start(|request| Reply::status(request.target[1..].parse().unwrap()))
}

fn each_run_teaches_the_next(site: &Site) {
    let server = status_server();
    let get = |path, code| drop(site.run(&format!("http --rate auto {}", server.url(path))).code(code));
    get("/500", 22);
    assert_eq!(pace(site), 4.0);
    for (path, code) in [("/200", 0), ("/404", 22)] {
        site.edit(|record| record["rate"]["auto"]["gap"] = 0.001.into());
        site.edit(|record| record["rate"]["auto"]["pace"] = 0.01.into());
        site.edit(|record| record["rate"]["at"] = "2020-01-01T00:00:00Z".into());
        assert!(change(site, || get(path, code)) > 1.0, "{path}");
    }
    site.run(&format!("http --rate auto --max-wait 10s {}", server.url("/200")))
        .code(75)
        .stderr_has("the next attempt in");
    site.dobara("status").run().stdout_has("AUTO RATE").stdout_has("/m ");
    site.dobara("status --prometheus").run().stdout_has("dobara_auto_rate_per_second{name=\"x\"} 0.01");

    for refusal in ["/429", "/503"] {
        site.dobara("reset x").run().code(0);
        assert_eq!(site.status()["auto_rate"], json!(null));
        get(refusal, 22);
        assert!(pace(site) < 4.0, "{refusal}");
    }
}

fn a_spent_quota_holds_back_the_next_run_before_it_is_refused(site: &Site) {
    let quota = |left| Reply::ok("").header("X-RateLimit-Remaining", left).header("X-RateLimit-Reset", 7200);
    let server = Server::script([quota(1), quota(0)]);
    let run = || site.run(&format!("http --rate auto --max-wait 5m {}", server.url("/")));
    run().code(0);
    run().code(0);
    // The wait is capped at the default of --max-retry-after.
    let message = run().code(75).stderr_has("the next attempt in ").err;
    assert!(message.contains("in 9m") || message.contains("in 10m"), "{message}");
    assert_eq!(server.count(), 2);
}

on_both_stores!(each_run_teaches_the_next, a_spent_quota_holds_back_the_next_run_before_it_is_refused);

#[test]
fn a_command_is_slowed_only_by_output_that_tells_of_a_rate_limit() {
    let site = Site::in_directory();
    site.call("--rate auto").steps("stderr echo no such file, exit 1").run().code(1);
    assert_eq!(pace(&site), 4.0);
    let refused = || site.call("--rate auto").steps("stderr echo HTTP 429 Too Many Requests, exit 1").run();
    assert!(change(&site, || drop(refused().code(1).stderr_has("Too Many Requests"))) < 1.0);
}

#[test]
fn refusals_use_up_no_attempts_and_no_backoff_unless_those_are_set() {
    let attempts = |options: &str, replies: &[u16], code| {
        let site = Site::in_directory();
        let server = Server::script(replies.iter().map(|&status| Reply::status(status)));
        site.dobara(&format!("http --rate auto --log log {options} {}", server.url("/"))).run().code(code);
        site.scratch.column("log", "attempt", "delay_ms")
    };
    assert_eq!(attempts("", &[429, 200], 0), json!([0, null]));
    assert_eq!(attempts("--delays 1ms --jitter none", &[429, 500], 22), json!([1, 1, 1, 1, 1, null]));
    assert_eq!(attempts("-n 2", &[429], 22), json!([0, null]));
    assert_eq!(attempts("--retry 1 --retry-delay 0.01", &[429], 22), json!([10, null]));
}

#[test]
fn a_mirror_says_nothing_about_the_limit() {
    let (site, server, mirror) = (Site::in_directory(), status_server(), status_server());
    site.run(&format!("http --rate auto -n 2 --mirror {} {}", mirror.url("/429"), server.url("/500"))).code(22);
    assert_eq!((mirror.count(), pace(&site)), (1, 4.0));
}

#[test]
fn a_burst_needs_a_fixed_rate() {
    Site::in_directory().run("--rate auto --burst 2 true").refused("needs a fixed --rate");
}

#[test]
fn plan_and_simulate_show_it() {
    let site = Site::in_directory();
    site.scratch.dobara("plan --rate auto").run().code(0).stdout_has("Under --rate auto");
    let simulate = |options| {
        let limit = "simulate --scenario limit --capacity 50 --clients 1000 --trials 2 --seed 1 --json";
        let figures = site.scratch.dobara(&format!("{limit} {options}")).run().code(0).json();
        ["success_rate", "calls", "time_ms"].map(|field| figures[field].as_f64().unwrap())
    };
    let [succeeded, calls, time_ms] = simulate("--rate auto");
    assert!(succeeded == 1.0 && calls < 1050.0 && time_ms < 27_000.0, "{succeeded} {calls} {time_ms}");
    assert!(simulate("")[1] > 3000.0);
}
