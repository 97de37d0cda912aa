//! `--hedge`: two copies race, and the first success wins.

use std::sync::Barrier;
use std::time::Duration;

#[cfg(unix)]
use nix::sys::signal::Signal;
use serde_json::json;

use super::{column, http};
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

/// Answers no request until two have come.
fn once_both_are_in(replies: impl Fn(usize) -> Reply + Send + Sync + 'static) -> Server {
    let both = Barrier::new(2);
    Server::start(move |request| {
        if request.number <= 2 {
            both.wait();
        }
        replies(request.number)
    })
}

#[test]
fn a_copy_overtakes_a_stalled_request_and_both_are_logged() {
    let (dir, stalled) = (Scratch::new(), Server::script([Reply::hang()]));
    let mirror = Server::script([Reply::ok("copy")]);
    let flags = format!("--hedge 20ms --log log --breaker 1 --mirror {} -w ' %{{http_code}}' URL", mirror.url("/"));
    http(&dir, &stalled, &flags).run().code(0).stdout("copy 200").stderr("");
    assert_eq!(dir.column("log", "attempt", "reason"), json!(["superseded", "status 200"]));
    assert_eq!(dir.column("log", "run", "attempts"), json!([2]));
    assert_eq!(dir.dobara("status --json").run().json()[0]["breaker"], "closed");
}

#[test]
fn a_prompt_reply_needs_no_copy_even_if_its_body_is_slow() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("quick")]));
    http(&dir, &server, "--hedge 100s URL").run().code(0).stdout("quick");
    let slow = Server::script([Reply::ok("slow").cut_after(1).then_hang()]);
    http(&dir, &slow, "--hedge 2s --total-timeout 3s URL").run().code(124);
    assert_eq!((server.count(), slow.count()), (1, 1));
}

#[test]
fn an_early_error_never_beats_a_later_success() {
    for (failing, status) in [(1, 503), (2, 503), (1, 404), (2, 404)] {
        let server = once_both_are_in(move |number| match number == failing {
            true => Reply::status(status).body("error"),
            false => Reply::ok("good").after(Duration::from_millis(100)),
        });
        http(&Scratch::new(), &server, "--hedge 10ms URL").run().code(0).stdout("good").stderr("");
        assert_eq!(server.count(), 2);
    }
}

#[test]
fn two_successes_deliver_one_body_and_share_one_key() {
    let (dir, server) = (Scratch::new(), once_both_are_in(|_| Reply::ok("once")));
    http(&dir, &server, "--hedge 10ms --idempotency-key auto -d @- URL").input("a=1").run().code(0).stdout("once");
    let keys = column(&server, "idempotency-key");
    assert!(keys[0] == keys[1] && server.requests().iter().all(|request| request.text() == "a=1"));
}

#[test]
fn a_copy_counts_as_an_attempt() {
    let (dir, server) = (Scratch::new(), once_both_are_in(|_| Reply::status(503)));
    http(&dir, &server, "--hedge 10ms -n 3 URL").run().code(22).stderr_has("after 3 attempts");
    assert_eq!(server.count(), 3);
}

#[test]
fn a_copy_needs_a_slot_a_permit_and_budget() {
    for guard in ["--lock", "--rate 1/h", "--budget 0% --budget-min 0"] {
        let (dir, server) = (Scratch::new(), Server::script([Reply::hang()]));
        let running = http(&dir, &server, &format!("-v --hedge 10ms {guard} URL")).spawn();
        running.stderr.wait_for("no hedge");
        server.wait_for(1);
        assert_eq!(server.count(), 1);
    }
}

#[test]
fn a_hedge_from_the_environment_passes_over_a_post() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("ok").after(Duration::from_millis(200))]));
    http(&dir, &server, "-d a URL").env("DOBARA_HEDGE", "1ms").run().code(0);
    assert_eq!(server.count(), 1);
}

#[test]
#[cfg(unix)]
fn an_interrupt_ends_both_copies_and_leaves_no_file() {
    let (dir, server) = (Scratch::new(), once_both_are_in(|_| Reply::ok("cut").cut_after(1).then_hang()));
    let running = http(&dir, &server, "--hedge 10ms -o out URL").spawn();
    crate::harness::eventually("both copies write", || dir.path("").read_dir().unwrap().count() == 2);
    running.signal(Signal::SIGINT);
    running.finish().killed_by(Signal::SIGINT);
    assert_eq!(dir.list(""), "");
}

#[test]
fn a_reason_to_stop_counts_whichever_copy_ends_last() {
    let server = once_both_are_in(|number| match number {
        1 => Reply::status(503).after(Duration::from_millis(100)),
        _ => Reply::status(401),
    });
    http(&Scratch::new(), &server, "--hedge 10ms URL").run().code(22).stderr_has("after 2 attempts: status 401");
}
