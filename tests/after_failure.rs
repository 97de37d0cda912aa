//! What follows a failed attempt: `--kill-leftovers`, `--done-if` and `--hold-last`.

use serde_json::json;

use crate::harness::server::{Reply, Server};
use crate::harness::{Noted, Scratch};

const NUMBERED: &str = "echo try @DOBARA_ATTEMPT";

/// The ways to start a leftover: as a child, in a session of its own, and as an orphan.
const STARTS: &[&str] = &[
    "spawn",
    "spawn-detached",
    #[cfg(any(windows, all(target_os = "linux", not(feature = "portable-unix"))))]
    "run helper spawn-detached",
];

#[test]
fn leftovers_are_gone_before_the_next_attempt_and_a_successes_daemon_lives() {
    for start in STARTS {
        let dir = Scratch::new();
        let steps = format!(
            "on-attempt 1 {start} ignore-stop then note old then sleep 600, await old, fail-until 2, \
             fail-if-alive old, spawn-silent note new then sleep 600"
        );
        let ran = dir.dobara("-n 2 --delay 0 --hold --kill-leftovers --kill-after 100ms").steps(&steps).run();
        let (_old, new) = (Noted::read(&dir, "old"), Noted::read(&dir, "new"));
        ran.code(0).stderr_lacks("cannot stop");
        assert!(new.is_alive());
    }
}

#[test]
fn only_the_flag_ends_the_leftovers_of_a_last_attempt_that_a_condition_failed() {
    for (flag, lives) in [("--kill-leftovers", false), ("", true)] {
        let dir = Scratch::new();
        let run = dir.dobara(&format!("-n 1 --fail-on stdout:bad {flag}"));
        let ran = run.steps("spawn-silent note left then sleep 600, await left, echo bad").run();
        let left = Noted::read(&dir, "left");
        ran.code(1);
        assert_eq!(left.is_alive(), lives);
    }
}

#[test]
fn the_last_attempts_output_is_delivered_pass_or_fail() {
    let dir = Scratch::new();
    let run = |flags: &str, end: &str| dir.dobara(flags).steps(&format!("{NUMBERED}, {end}")).run();
    run("-n 2 --delay 0 --hold-last", "exit 3").code(3).stdout("try 2\n").stderr_lacks("try 1").stderr_lacks("try 2");
    run("--delay 0 --hold-last", "fail-until 2").code(0).stdout("try 2\n");
    run("-n 2 --delay 0 --hold-last -o out", "false").code(1).stdout("").stderr_has("discarded 6 bytes");
    assert_eq!(dir.read("out"), "try 2\n");
    dir.dobara("--hold-last -o out ./missing").run().code(127);
    assert_eq!(dir.read("out"), "try 2\n");
    run("-n 1 --hold", "false").code(1).stdout("").stderr_has("discarded 6 bytes");
    run("--hold-last --live", "true").refused("--hold-last");
    run("--hold-last --fallback true", "true").refused("--fallback");
}

#[test]
fn the_last_output_is_delivered_when_a_planned_retry_never_starts() {
    let dir = Scratch::new();
    let run = dir.dobara("--hold-last --delay 0 --name job --breaker 1");
    run.steps(&format!("{NUMBERED}, exit 3")).run().code(3).stdout("try 1\n");
}

#[test]
fn work_that_was_done_after_all_is_a_success_with_no_payload() {
    let dir = Scratch::new();
    let flags = "-n 2 --delay 0 --name job --breaker 2 --cache 1h -o out --log log \
                 --done-if 'helper echo last @DOBARA_LAST_EXIT, fail-until 2'";
    for _ in 0..2 {
        let ran = dir.dobara(flags).steps("echo half, exit 3").run();
        ran.code(0).stdout("").stderr_has("last 3").stderr_has("the work is done");
    }
    assert!(!dir.exists("out"));
    assert_eq!(dir.column("log", "attempt", "verdict"), json!(["retry", "success", "retry", "success"]));
    assert_eq!(dir.events("log", "run")[1]["reason"], "exit 3, --done-if passed");
}

#[test]
fn done_if_follows_any_failure_of_work_that_ran() {
    let dir = Scratch::new();
    dir.dobara("--stop-on 3 --done-if 'helper true'").steps("exit 3").run().code(0);
    dir.dobara("-n 1 --idle-timeout 50ms --done-if 'helper true'").steps("sleep 600").run().code(0);
    dir.dobara("-n 1 --done-if 'helper false'").steps("exit 3").run().code(3).stderr_lacks("warning");
    dir.dobara("-n 1 --done-if 'helper exit 127'").steps("exit 3").run().code(3).stderr_has("--done-if failed");
    dir.dobara("--done-if 'helper touch asked' ./missing").run().code(127);
    dir.dobara("--done-if 'helper touch asked'").steps("true").run().code(0);
    dir.dobara("--total-timeout 50ms --done-if 'helper touch asked'").steps("sleep 600").run().code(124);
    dir.dobara("--junit r.xml --done-if 'helper touch asked' false").run().refused("--junit");
    dir.dobara("--done-if").arg(" \n").steps("false").run().refused("is blank");
    assert!(!dir.exists("asked"));
}

#[test]
fn done_if_settles_a_post_whose_reply_was_lost() {
    for (check, code) in [("true", 0), ("false", 52)] {
        let server = Server::script([Reply::close()]);
        let arguments = format!("http -d x --done-if 'helper {check}' {}", server.url("/"));
        Scratch::new().dobara(&arguments).run().code(code).stdout("");
        assert_eq!(server.count(), 1);
    }
}

#[test]
fn done_if_makes_no_success_of_a_reply_that_is_cut_on_stdout() {
    let server = Server::script([Reply::ok("0123456789").cut_after(4)]);
    for (flags, code, shown) in [("-N", 18, "0123"), ("-N -d x", 18, "0123"), ("-d x", 0, "")] {
        let arguments = format!("http {flags} --done-if 'helper true' {}", server.url("/"));
        Scratch::new().dobara(&arguments).run().code(code).stdout(shown);
    }
}

#[test]
#[cfg(unix)]
fn an_interrupt_during_done_if_is_no_success() {
    let dir = Scratch::new();
    let check = "trap 'exit 0' TERM; touch asked; sleep 600 & wait";
    let running = dir.dobara("--log log --done-if").arg(check).steps("false").spawn();
    dir.wait_for("asked");
    running.signal(nix::sys::signal::Signal::SIGTERM);
    assert!(!running.finish().status.success());
    assert_eq!(dir.column("log", "attempt", "verdict"), json!(["stop"]));
}

#[test]
fn work_that_was_done_after_all_delivers_no_data_and_warns_of_its_file() {
    let dir = Scratch::new();
    let run = |flags: &str| dir.dobara(&format!("--done-if 'helper true' {flags}")).steps("echo half, exit 3");
    for flags in ["", "-n 1"] {
        run(flags).stdout_to(dir.create("data")).run().code(0).stderr_has("discarded 5 bytes").stderr_lacks("warning");
        assert_eq!(dir.read("data"), "");
    }
    run("--hold-last").run().code(0).stdout("half\n");
    run("-o out").run().code(0).stderr_has("out was not written");
    let server = Server::script([Reply::close()]);
    let post = dir.dobara("http -d x -o out --done-if 'helper true'").arg(server.url("/"));
    post.run().code(0).stderr_has("out was not written");
    assert!(!dir.exists("out"));
    run("-o out --hold-last").run().code(0).stderr_lacks("warning");
    assert_eq!(dir.read("out"), "half\n");
}
