//! `--limit`, `--halt-after` and the halt that needs no flag.

use std::sync::Arc;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::SeqCst;

use super::numbers;
use crate::harness::server::{ClosedPort, Reply, Server};
use crate::harness::{Call, Scratch};

/// Answers with the status that the test has set last.
fn changing_server(status: u16) -> (Server, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(status));
    let shared = Arc::clone(&status);
    (Server::start(move |_| Reply::status(shared.load(SeqCst))), status)
}

fn each(dir: &Scratch, port: u16, flags: &str) -> Call {
    dir.dobara(&format!("http --each list -j 1 --connect-to ::127.0.0.1:{port} {flags} api.test/{{}}"))
}

#[test]
fn a_limit_does_the_next_items_and_says_whether_any_are_left() {
    let dir = Scratch::new();
    dir.write("list", numbers(6));
    let each = |flags: &str| dir.dobara(&format!("--each list --keep-order {flags}")).steps("echo {}").run().code(0);
    each("--limit 2").stdout("1\n2\n").stderr_has("--limit 2 has left").stderr_has("the items after line 2 ");
    each("--limit 3 --journal done").stdout("1\n2\n3\n").stderr_has("run the same command again to resume");
    each("--limit 3 --journal done").stdout("4\n5\n6\n").stderr_lacks("--limit");
    each("--limit 1 --name job --once-per month").stderr_has("with --force");
    for flag in ["--limit", "--halt-after"] {
        dir.dobara(&format!("{flag} 2")).steps("true").run().refused("needs --each");
    }
    dir.dobara("--each list --limit 0").steps("true").run().refused("--limit");
}

#[test]
fn a_batch_that_has_stopped_does_not_wait_for_the_end_of_a_pipe() {
    use std::io::Write;
    let dir = Scratch::new();
    let mut running = dir.dobara("--each - --limit 1").steps("echo {}").open_stdin().spawn();
    let mut stdin = running.stdin.take().unwrap();
    stdin.write_all(b"a\n").unwrap();
    running.finish().code(0).stdout("a\n");
}

#[test]
fn halt_after_counts_failures_in_a_row_and_the_journal_resumes_the_rest() {
    let dir = Scratch::new();
    dir.write("list", "1\n0\n2\n3\n00\n");
    let each = |flags: &str| dir.dobara(&format!("--each list -j 1 -n 1 {flags}")).steps("echo {}, exit {}").run();
    let halted = each("--halt-after 2 --journal done").code(123).stdout("0\n").stderr_has("stopped early: 3 of 4");
    halted.stderr_has("halted, because 2 items in a row failed").stderr_has("run the same command again to resume");
    each("--halt-after 0 --journal done").code(123).stdout("00\n").stderr_lacks("halted");
    each("--halt-after 3").code(123).stdout("0\n00\n").stderr_lacks("halted");
    each("--halt-after 1 --fallback 'helper true'").code(123).stderr_has("the items after line 1 ");
    dir.write("list", "0\n1\n");
    each("--halt-after 1").code(123).stderr_lacks("halted");
}

#[test]
fn an_outage_leaves_20_items_in_doubt_and_they_hold_up_no_resume() {
    let (dir, (server, status)) = (Scratch::new(), changing_server(503));
    dir.write("list", numbers(100));
    let post = |flags: &str| each(&dir, server.port, &format!("-d a {flags}")).run().code(123);
    post("").stderr_has("20 items in a row ended in doubt").stderr_has("the items after line 20 ");
    post("--journal done").stderr_has("20 items in a row ended in doubt").stderr_has("--retry-unsafe");
    assert_eq!(server.count(), 40);
    status.store(200, SeqCst);
    post("--journal done --limit 5 --halt-after 2").stderr_has("20 of 25 items failed").stderr_lacks("halted");
    post("--journal done").stderr_has("20 of 95 items failed").stderr_lacks("halted");
    assert_eq!(server.count(), 120);
}

#[test]
fn refused_credentials_halt_a_batch_and_other_failures_do_not() {
    for (status, flags, sent) in [
        (401, "", 20),
        (407, "", 20),
        (403, "-H 'X-Api-Key: old'", 20),
        (403, "--oauth2-bearer old -d a", 20),
        (403, "", 30),
        (404, "--oauth2-bearer old", 30),
        (503, "", 30),
        (401, "--halt-after 0", 30),
        (401, "--halt-after 25", 25),
    ] {
        let (dir, (server, next_status)) = (Scratch::new(), changing_server(status));
        dir.write("list", numbers(30));
        let run = || each(&dir, server.port, &format!("-n 1 --journal done {flags}")).run();
        let ran = run().code(123);
        assert_eq!((server.count(), ran.err.contains("renew the credentials")), (sent, sent < 30), "{status} {flags}");
        next_status.store(200, SeqCst);
        run().code(0).stderr_lacks("halted");
        assert_eq!(server.count(), sent + 30);
    }
}

#[test]
fn a_resume_gets_past_forbidden_items_that_are_spread_over_the_list() {
    let dir = Scratch::new();
    let server = Server::start(|request| Reply::status(if request.target.ends_with(['0', '5']) { 403 } else { 200 }));
    dir.write("list", numbers(125));
    for _ in 0..2 {
        let ran = each(&dir, server.port, "--oauth2-bearer good --journal done").run();
        ran.code(123).stderr_has("25 of ").stderr_lacks("halted");
    }
}

#[test]
fn a_server_that_is_down_or_turns_requests_away_leaves_nothing_in_doubt() {
    let (dir, (server, status), closed) = (Scratch::new(), changing_server(429), ClosedPort::new());
    dir.write("list", numbers(25));
    let post = |port| each(&dir, port, "-d a --journal done -n 2 --delay 0").run();
    for port in [closed.port(), server.port] {
        post(port).code(123).stderr_has("25 of 25 items failed").stderr_lacks("in doubt");
    }
    status.store(200, SeqCst);
    post(server.port).code(0);
    assert_eq!(server.count(), 75);
}
