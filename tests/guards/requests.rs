//! The guards around HTTP requests: what a status counts as, `Retry-After`, and hedges.

use std::time::Duration;

use super::Site;
use crate::harness::server::{Reply, Server};

fn one_callers_retry_after_holds_back_the_others(site: &Site) {
    let server = Server::script([Reply::status(429).header("Retry-After", 7200), Reply::ok("")]);
    let run = |options| site.run(&format!("http {options} {}", server.url("/")));
    run("--max-retry-after 1h").code(22);
    run("--max-wait 50m").code(75).stderr_has("Retry-After");
    run("--total-timeout 50m").code(124);
    site.run("--max-wait 0 true").code(75);
    run("--name other").code(0);
    // The hold-off was capped at an hour.
    let waiter = site.queue(&format!("http --max-wait 70m {}", server.url("/")));
    assert_eq!(server.count(), 2);
    site.dobara("reset x").run().code(0);
    waiter.finish().code(0);
}

fn a_hedge_obeys_every_guard(site: &Site) {
    for (number, (guard, requests)) in [
        ("--lock", 1),
        ("--rate 1/h", 1),
        ("--budget 0% --budget-min 0", 1),
        ("--concurrency 2 --rate 1/h --burst 2 --budget 0% --budget-min 1 --breaker 1", 2),
    ]
    .into_iter()
    .enumerate()
    {
        let first = if requests == 1 { Reply::ok("done").after(Duration::from_millis(400)) } else { Reply::hang() };
        let server = Server::script([first, Reply::ok("done")]);
        site.run(&format!("http --name {number} -n 2 --hedge 50ms {guard} {}", server.url("/"))).code(0).stdout("done");
        assert_eq!(server.count(), requests, "{guard}");
    }
    // The copy that lost is no failure, and the hedge's slot is free again.
    let status = site.dobara("status 3 --json").run().json();
    assert_eq!((status[0]["breaker"].as_str(), status[0]["running"].as_u64()), (Some("closed"), Some(0)));
}

on_both_stores!(one_callers_retry_after_holds_back_the_others, a_hedge_obeys_every_guard);

#[test]
fn a_host_is_one_name_and_a_404_does_not_count_against_it() {
    let site = Site::in_directory();
    let server = Server::start(|request| Reply::status(request.target[1..].parse().unwrap()));
    for (path, code) in [("/503", 22), ("/404", 22), ("/404", 22), ("/502", 22), ("/200", 75)] {
        site.dobara("http -n 1 --breaker 2 --cooldown 1h").arg(server.url(path)).run().code(code);
    }
    assert_eq!(site.dobara("status --json").run().json()[0]["name"], format!("127.0.0.1:{}", server.port));
}
