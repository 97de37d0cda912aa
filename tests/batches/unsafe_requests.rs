//! A request that is unsafe to repeat is never sent twice, however its batch ends.

use serde_json::json;

use super::sorted;
use crate::harness::server::{ClosedPort, Reply, Request, Server};
use crate::harness::{Call, Scratch};

/// The URL is the same whatever the port, as the journal's hash of the work is.
fn post(dir: &Scratch, port: u16, flags: &str) -> Call {
    dir.dobara(&format!("http --each list --journal done -d {{}} --connect-to ::127.0.0.1:{port} {flags} api.test"))
}

fn bodies(server: &Server) -> String {
    server.requests().iter().map(Request::text).collect::<Vec<_>>().join(" ")
}

/// Fails the first request for an item in the way that its text says.
fn failing_once() -> Server {
    let seen = std::sync::Mutex::new(std::collections::BTreeSet::new());
    Server::start(move |request| match (seen.lock().unwrap().insert(request.text()), request.text().parse()) {
        (true, Ok(0)) => Reply::close(),
        (true, Ok(status)) => Reply::status(status),
        _ => Reply::ok(request.text() + "\n"),
    })
}

#[test]
fn an_item_that_may_have_been_acted_on_stays_in_doubt_and_a_refused_one_is_sent_again() {
    let (dir, server) = (Scratch::new(), failing_once());
    dir.write("list", "a\n0\n500\n422\n");
    let each = |flags: &str| post(&dir, server.port, &format!("-j 1 {flags}")).run();
    each("").code(123).stdout("a\n").stderr_has("in doubt: 0, 500\n").stderr_has("status 422: 422");
    each("").code(123).stdout("422\n").stderr_has("in doubt: 0, 500\n").stderr_has("--retry-unsafe");
    // A key protects no request that was first sent without it.
    each("--idempotency-key auto --adopt-journal").code(123).stderr_has("in doubt: 0, 500\n");
    assert_eq!(bodies(&server), "a 0 500 422 422");
    each("--retry-unsafe --adopt-journal").code(0).stdout("0\n500\n");
    each("").code(0).stdout("");
}

#[test]
fn a_request_that_never_left_is_sent_on_a_resume_but_settles_no_earlier_doubt() {
    let (dir, server, closed) = (Scratch::new(), failing_once(), ClosedPort::new());
    dir.write("list", "0\n");
    post(&dir, closed.port(), "-n 2 --delay 0").run().code(123).stderr_lacks("in doubt");
    post(&dir, server.port, "").run().code(123).stderr_has("in doubt");
    post(&dir, closed.port(), "-n 1 --retry-unsafe").run().code(123).stderr_has("in doubt");
    post(&dir, server.port, "").run().code(123).stderr_has("in doubt");
    assert_eq!(server.count(), 1);
}

#[test]
fn a_fallback_does_not_hide_a_doubt() {
    let (dir, server) = (Scratch::new(), failing_once());
    dir.write("list", "0\n");
    post(&dir, server.port, "--fallback 'helper echo spare'").run().code(123).stdout("spare\n");
    post(&dir, server.port, "--fallback 'helper echo spare'").run().code(123).stdout("").stderr_has("in doubt: 0");
    assert_eq!(server.count(), 1);
}

#[test]
fn done_if_alone_sends_nothing_again() {
    let (dir, server) =
        (Scratch::new(), Server::script([Reply::close(), Reply::close(), Reply::close(), Reply::ok("")]));
    dir.write("list", "0\n1\n127\n");
    post(&dir, server.port, "-j 1").run().code(123);
    let resume = |flags: &str| post(&dir, server.port, &format!("-j 1 --done-if 'helper exit @DOBARA_ITEM' {flags}"));
    let ran = resume("").run().code(123).stderr_has("2 of 3 items failed; --done-if found 1 done");
    ran.stderr_has("1: in doubt: --done-if exited 1; if that means not done, add --retry-unsafe too");
    assert_eq!(bodies(&server), "0 1 127");
    resume("--retry-unsafe").run().code(123).stderr_has("127: in doubt: --done-if gave no answer");
    assert_eq!(bodies(&server), "0 1 127 1");
}

#[test]
fn a_kill_leaves_a_request_in_doubt_but_not_one_that_waits_for_a_retry() {
    let dir = Scratch::new();
    let server = Server::start(|request| match (request.number, request.text().as_str()) {
        (..=2, "held") => Reply::hang(),
        (..=2, _) => Reply::status(429),
        _ => Reply::ok(request.text()),
    });
    dir.write("list", "held\nlimited\n");
    let mut running = post(&dir, server.port, "--delay 1m --max-delay 1m --jitter none").spawn();
    server.wait_for(2);
    running.stderr.wait_for("status 429");
    running.kill();
    running.finish();
    post(&dir, server.port, "").run().code(123).stdout("limited").stderr_has("in doubt: held\n");
}

#[test]
fn a_journal_of_version_2_from_before_a_power_cut_holds_back_all_that_may_have_been_sent() {
    let (dir, server) = (Scratch::new(), failing_once());
    dir.write("done", include_str!("../fixtures/journal-v2.jsonl"));
    dir.write("list", "done\nrefused\ncut\nearlier\nunsynced\nupcoming\nnew\n");
    for _ in 0..2 {
        post(&dir, server.port, "-j 1").run().code(123).stderr_has("in doubt: cut, earlier, unsynced, upcoming\n");
        assert_eq!(bodies(&server), "refused new");
    }
}

#[test]
fn a_journal_of_version_1_holds_back_what_failed_or_may_have_been_under_way() {
    let (dir, server) = (Scratch::new(), failing_once());
    let cut = json!({"v": 1, "event": "item", "item": "c", "exit_code": 52, "reason": "empty reply", "attempts": 1});
    dir.write("done", format!("{}{cut}\n", include_str!("../fixtures/journal-v1.jsonl")));
    dir.write("list", "a\nb\nc\nd\ne\nf\n");
    for _ in 0..2 {
        post(&dir, server.port, "-j 2").run().code(123).stderr_has("in doubt: c, d, e\n");
        assert_eq!(sorted(&bodies(&server).replace(' ', "\n")), ["b", "f"]);
    }
}

#[cfg(unix)]
mod signals {
    use std::time::Duration;

    use nix::sys::signal::Signal;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::batches::numbers;
    use crate::harness::eventually;

    #[test]
    fn the_first_term_lets_a_request_finish_and_starts_no_other() {
        for flags in ["", "--on-success 'helper true'"] {
            let dir = Scratch::new();
            let gate = dir.path("go");
            let server = Server::start(move |request| {
                eventually("the reply may go", || gate.exists());
                Reply::ok(request.text())
            });
            dir.write("list", "a\nb\n");
            let running = post(&dir, server.port, &format!("-j 1 {flags} --kill-after 1h")).spawn();
            server.wait_for(1);
            running.signal(Signal::SIGTERM);
            running.stderr.wait_for("waiting for the reply");
            dir.write("go", "");
            running.finish().killed_by(Signal::SIGTERM).stdout("a").stderr_lacks("in doubt");
            post(&dir, server.port, "").run().code(0).stdout("b");
        }
    }

    #[test]
    fn a_request_is_given_up_after_kill_after_or_another_signal() {
        for kill_after in ["100ms", "1h"] {
            let (dir, server) = (Scratch::new(), Server::script([Reply::hang()]));
            dir.write("list", "a\n");
            let mut running = post(&dir, server.port, &format!("--kill-after {kill_after}")).spawn();
            server.wait_for(1);
            running.signal(Signal::SIGTERM);
            while kill_after == "1h" && !running.has_ended() {
                running.signal(Signal::SIGTERM);
                std::thread::yield_now();
            }
            running.finish().killed_by(Signal::SIGTERM).stderr_has("in doubt: a\n");
            post(&dir, server.port, "").run().code(123).stderr_has("in doubt: a\n");
            assert_eq!(server.count(), 1);
        }
    }

    #[test]
    fn under_random_signals_no_id_is_sent_twice_and_each_is_done_or_in_doubt() {
        const ITEMS: usize = 600;
        const JOBS: usize = 6;
        for signals in [&[Signal::SIGTERM][..], &[Signal::SIGTERM, Signal::SIGKILL, Signal::SIGKILL]] {
            let (dir, mut random) = (Scratch::new(), rand::rngs::Xoshiro256PlusPlus::seed_from_u64(21));
            let server = Server::start(|request| {
                Reply::ok(request.text() + "\n").after(Duration::from_millis(request.number as u64 % 4))
            });
            dir.write("list", numbers(ITEMS));
            let each = || post(&dir, server.port, &format!("-j {JOBS} --kill-after 1h")).stdout_to(dir.append("out"));
            let mut kills = 0;
            for _ in 0..15 {
                let (goal, mut running) = (server.count() + random.random_range(0..40), each().spawn());
                eventually("the batch goes on", || server.count() >= goal || running.has_ended());
                if !running.has_ended() {
                    let signal = signals[random.random_range(0..signals.len())];
                    kills += usize::from(signal == Signal::SIGKILL);
                    running.signal(signal);
                }
                running.finish();
            }
            let last = each().run();
            let items = dir.events("done", "item");
            let ids = |is_wanted: fn(&serde_json::Value) -> bool| -> std::collections::BTreeSet<&str> {
                items.iter().filter(|line| is_wanted(line)).map(|line| line["item"].as_str().unwrap()).collect()
            };
            let (done, in_doubt) = (ids(|line| line["exit_code"] == 0), ids(|line| line["in_doubt"] == true));
            for text in [bodies(&server).replace(' ', "\n"), dir.read("out")] {
                let lines = sorted(&text);
                assert!(lines.windows(2).all(|pair| pair[0] != pair[1]), "an id is there twice");
                assert!(done.iter().all(|id| lines.contains(id)));
            }
            assert_eq!(done.len() + in_doubt.len(), ITEMS);
            // Only Linux can tell that the output of an item that awaited its sync is still there.
            assert!(in_doubt.len() <= kills * if cfg!(target_os = "linux") { JOBS } else { ITEMS });
            last.code(if in_doubt.is_empty() { 0 } else { 123 });
        }
    }
}
