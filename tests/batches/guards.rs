//! An outage or a limit makes the items of a batch wait.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::numbers;
use crate::harness::server::{Reply, Server};
use crate::harness::{Scratch, eventually};

#[test]
fn an_open_breaker_makes_items_wait_unless_max_wait_says_otherwise() {
    for (flags, status, requests) in [("--cooldown 300ms", 0, 23), ("--cooldown 1h --max-wait 0", 123, 3)] {
        let dir = Scratch::new();
        let server = Server::start(|request| if request.number <= 3 { Reply::status(503) } else { Reply::ok("") });
        let each = dir.dobara(&format!("http --each - -j 1 -n 5 --delay 0 --breaker 3 {flags}")).arg(server.url("/{}"));
        each.input(numbers(20)).run().code(status);
        assert_eq!(server.count(), requests);
    }
}

#[test]
fn a_pause_with_no_end_holds_a_batch_until_it_is_lifted_or_the_total_timeout_passes() {
    let dir = Scratch::new();
    dir.dobara("pause api").run().code(0);
    let each = |flags: &str| dir.dobara(&format!("--each - --name api {flags}")).steps("touch {}").input("a\nb\n");
    each("--total-timeout 200ms").run().code(124).stderr_has("the total timeout has passed");
    let running = each("").spawn();
    eventually("the batch waits", || dir.dobara("status api --json").run().json()[0]["queued"] == 1);
    assert!(!dir.exists("a"));
    dir.dobara("reset api").run().code(0);
    running.finish().code(0);
    assert!(dir.exists("a") && dir.exists("b"));
}

#[test]
fn a_retry_after_holds_back_the_other_items_with_or_without_state() {
    for flags in ["", "--name api"] {
        let (dir, refused_at) = (Scratch::new(), Mutex::new(None));
        let server = Server::start(move |request| match *refused_at.lock().unwrap().get_or_insert_with(Instant::now) {
            _ if request.number == 1 => Reply::status(429).header("Retry-After", 1),
            at if at.elapsed() < Duration::from_millis(900) => Reply::ok("early\n"),
            _ => Reply::ok("late\n"),
        });
        let each = dir.dobara(&format!("http --each - -j 1 -n 1 {flags}")).arg(server.url("/{}"));
        each.input(numbers(3)).run().code(123).stdout("late\nlate\n");
    }
}

#[test]
fn each_server_of_a_list_has_its_own_breaker() {
    let (dir, down, up) = (Scratch::new(), Server::start(|_| Reply::status(503)), Server::start(|_| Reply::ok("up\n")));
    let list = [down.url("/1"), down.url("/2"), up.url("/3")].join("\n");
    let each = dir.dobara("http --each - -j 1 -n 1 --breaker 1 --cooldown 1h --max-wait 0 {}").input(list);
    each.run().code(123).stdout("up\n");
    assert_eq!(down.count(), 1);
}

#[test]
fn the_total_timeout_limits_the_batch_and_the_item_timeout_each_item() {
    let dir = Scratch::new();
    let each = |flags: &str| {
        dir.dobara(&format!("--each - -j 1 --log log {flags}")).steps("sleep {}").input("600\n601\n0\n").run()
    };
    each("--total-timeout 300ms").code(124).stderr_has("stopped early");
    assert!(dir.events("log", "run").iter().all(|run| run["item"] != "601" && run["result"] == "timeout"));
    each("--item-timeout 2s").code(123).stderr_has("2 of 3 items failed").stderr_has("total timeout: 600, 601");
}
