//! How often and how soon a command is tried again, and the scripts around the attempts.

use serde_json::json;

use crate::harness::{Scratch, eventually};

/// The waits, in milliseconds, that these flags give a command that always fails.
fn waits(flags: &str) -> Vec<u64> {
    let dir = Scratch::new();
    dir.dobara(&format!("--log log {flags} -- false")).run().code(1);
    dir.events("log", "attempt").iter().filter_map(|line| line["delay_ms"].as_u64()).collect()
}

#[test]
fn five_attempts_by_default_with_a_line_each() {
    let ran =
        Scratch::new().dobara("--live --delay 0").steps("echo @DOBARA_ATTEMPT/@DOBARA_MAX_ATTEMPTS, exit 7").run();
    let ran = ran.code(7).stdout("1/5\n2/5\n3/5\n4/5\n5/5\n");
    let ran = ran.stderr_has("dobara: attempt 1/5 failed: exit 7; retrying now\n");
    assert_eq!(ran.stderr_has("dobara: giving up after 5 attempts: exit 7\n").err.lines().count(), 5);
}

#[test]
fn unlimited_attempts_go_on_until_a_success() {
    let script = "helper fail-until 12, echo @DOBARA_MAX_ATTEMPTS";
    Scratch::new().dobara("-n unlimited --delay 0").script(script).run().code(0).stdout("unlimited\n");
}

#[test]
fn each_curve_has_its_shape() {
    let plain = |flags| waits(&format!("--delay 2ms --jitter none {flags}"));
    assert_eq!(plain(""), [2, 4, 8, 16]);
    assert_eq!(plain("--factor 3"), [2, 6, 18, 54]);
    assert_eq!(plain("--max-delay 5ms"), [2, 4, 5, 5]);
    assert_eq!(plain("--backoff fixed"), [2, 2, 2, 2]);
    assert_eq!(plain("--backoff linear"), [2, 4, 6, 8]);
    assert_eq!(plain("--backoff fibonacci"), [2, 2, 4, 6]);
    assert_eq!(waits("--delays 3ms,0.001,7ms"), [3, 1, 7, 7]);
    assert_eq!(waits("--delays 3ms,9ms --max-delay 4ms"), [3, 4, 4, 4]);
}

#[test]
fn each_jitter_fills_its_range() {
    for (flags, low, high) in [
        ("--backoff fixed", 5, 15),
        ("--backoff fixed --jitter full", 0, 10),
        ("--backoff fixed --jitter equal", 5, 10),
        ("--backoff fixed --jitter 20%", 8, 12),
    ] {
        let waits = waits(&format!("-n 40 --seed 1 --delay 10ms {flags}"));
        let (min, max) = (*waits.iter().min().unwrap(), *waits.iter().max().unwrap());
        assert!((low..=low + 1).contains(&min) && (high - 2..=high).contains(&max), "{flags}: {waits:?}");
    }
}

#[test]
fn a_decorrelated_wait_is_drawn_from_the_last_and_then_capped() {
    let waits = waits("-n 40 --seed 1 --delay 2ms --backoff decorrelated --max-delay 15ms");
    assert!(waits.windows(2).all(|pair| (2..3 * (pair[0] + 1)).contains(&pair[1])), "{waits:?}");
    assert!(waits.iter().max() == Some(&15) && waits.iter().min() < Some(&5), "{waits:?}");
}

#[test]
fn a_seed_repeats_the_jitter() {
    let seeded = |seed| waits(&format!("-n 8 --backoff fixed --delay 20ms --seed {seed}"));
    assert_eq!(seeded(7), seeded(7));
    assert_ne!(seeded(7), seeded(8));
}

#[test]
fn the_wait_is_really_waited() {
    let dir = Scratch::new();
    dir.dobara("-n 2 --delays 300ms --log log false").run().code(1).stderr_has("retrying in 300ms");
    assert!(dir.events("log", "run")[0]["duration_ms"].as_u64().unwrap() >= 300);
}

#[test]
fn waits_stay_at_the_cap_through_1100_attempts() {
    let dir = Scratch::new();
    let running = dir.dobara("--log log -q -n 1100 --delay 1ms --max-delay 1ms --jitter none false").spawn();
    // In steps, so that the harness's patience applies to progress and not to the whole.
    (1..=11).for_each(|step| eventually("100 more attempts", || dir.read("log").lines().count() >= step * 100));
    running.finish().code(1);
    let attempts = dir.events("log", "attempt");
    assert_eq!(attempts.iter().filter_map(|line| line["delay_ms"].as_u64()).collect::<Vec<_>>(), [1; 1099]);
}

#[test]
fn there_is_no_wait_after_the_last_attempt() {
    assert_eq!(waits("-n 1 --delay 1h"), [0u64; 0]);
}

#[test]
fn a_splay_comes_before_the_first_attempt() {
    let dir = Scratch::new();
    dir.dobara("--splay 1000h --seed 1 --total-timeout 1h touch ran").run().code(124).stderr_has("does not fit");
    assert!(!dir.exists("ran"));
    dir.dobara("--splay 20ms touch ran").run().code(0);
    assert!(dir.exists("ran"));
}

#[test]
fn a_long_attempt_starts_the_backoff_over() {
    assert_eq!(waits("--delay 2ms --jitter none --reset-after 1ns"), [2, 2, 2, 2]);
    assert_eq!(waits("--delay 2ms --jitter none --reset-after 1h"), [2, 4, 8, 16]);
}

#[test]
fn on_retry_runs_between_attempts_and_may_fail() {
    let hook = "helper echo hook @DOBARA_ATTEMPT @DOBARA_RESULT @DOBARA_LAST_EXIT, cat, exit 9";
    let dir = Scratch::new();
    let ran = dir.dobara("--live -n 3 --delay 0 --on-retry").arg(hook).steps("cat, exit 4").input("in\n").run();
    let ran = ran.code(4).stdout("in\nin\nin\n").stderr_has("hook 1 retry 4\n").stderr_has("hook 2 retry 4\n");
    ran.stderr_lacks("hook 3").stderr_has("warning: --on-retry failed: exit 9");
}

#[test]
fn the_fallback_gets_the_same_stdin_and_decides_the_status() {
    let dir = Scratch::new();
    let fallback = "helper cat, echo @DOBARA_RESULT @DOBARA_LAST_EXIT, exit 6";
    let call = dir.dobara("-n 1 --log log -o out --fallback").arg(fallback).steps("discard cat, exit 4");
    call.input("in\n").run().code(6).stdout("in\nexhausted 4\n");
    assert!(!dir.exists("out"));
    let run = &dir.events("log", "run")[0];
    assert_eq!(json!([run["result"], run["exit_code"], run["fallback"]]), json!(["exhausted", 6, true]));
}

#[test]
fn a_success_on_the_last_attempt_needs_no_fallback() {
    Scratch::new().dobara("-n 3 --delay 0 --fallback 'echo fallback'").steps("fail-until 3").run().code(0).stdout("");
}

#[test]
fn the_fallback_is_outside_the_total_timeout_and_under_the_attempts() {
    let dir = Scratch::new();
    dir.dobara("--total-timeout 50ms --fallback 'helper sleep 0.2, echo @DOBARA_RESULT' sleep 600")
        .run()
        .code(0)
        .stdout("timeout\n");
    dir.dobara("-n 1 -t 100ms --fallback 'sleep 600' false").run().code(124).stderr_has("--fallback failed: timeout");
}

#[test]
fn a_program_that_cannot_start_is_not_retried() {
    let dir = Scratch::new();
    dir.write("data", "");
    dir.dobara("-q --log log --retry-on any no-such-program").run().code(127).stderr_has("no-such-program");
    dir.dobara("--log log ./data").run().code(126);
    assert_eq!(dir.column("log", "attempt", "outcome"), json!(["spawn", "spawn"]));
}

#[test]
fn a_mistaken_program_gets_a_hint_and_leaks_nothing() {
    let dir = Scratch::new();
    for program in ["TOKEN=hunter2 true", "'curl -u me:hunter2'"] {
        dir.dobara(&format!("--log log {program}")).run().code(127).stderr_has("use -c").stderr_lacks("hunter2");
    }
    assert!(!dir.read("log").contains("hunter2"));
}

#[cfg(unix)]
mod unix {
    use super::*;

    #[test]
    fn a_script_with_no_interpreter_line_runs_as_in_a_shell() {
        let dir = Scratch::new();
        dir.write("plain", "echo plain $1\n");
        dir.sh("chmod +x plain; dobara ./plain a; PATH=$PATH:. dobara plain b; dobara wait file://plain -- ./plain c")
            .run()
            .code(0)
            .stdout("plain a\nplain b\nplain c\n");
    }

    #[test]
    fn a_script_saved_on_windows_gets_a_hint() {
        let dir = Scratch::new();
        dir.write("windows", "#!/bin/sh\r\ntrue\r\n");
        dir.sh("chmod +x windows; dobara ./windows").run().code(126).stderr_has("CRLF");
    }

    #[test]
    #[ignore = "needs git"]
    fn a_real_clone_succeeds_once_its_server_is_up() {
        let dir = Scratch::new();
        let commit = "git -c user.name=t -c user.email=t@example.com commit -qm one";
        dir.sh(&format!("git init -q origin && cd origin && echo hello >file && git add file && {commit}"))
            .run()
            .code(0);
        let reserved = crate::harness::server::ClosedPort::new();
        let port = reserved.port();
        let flags = "-n 200 --delays 200ms --retry-on transient --log log";
        let clone = dir.dobara(&format!("{flags} -- git clone git://127.0.0.1:{port}/origin copy")).spawn();
        clone.stderr.wait_for("attempt 2/200 failed");
        let daemon = format!(
            "exec \"$(git --exec-path)/git-daemon\" --listen=127.0.0.1 --port={port} --reuseaddr --export-all --base-path=."
        );
        drop(reserved);
        let _server = dir.sh(&daemon).spawn();
        clone.finish().code(0);
        assert_eq!(dir.read("copy/file"), "hello\n");
        let attempts = dir.events("log", "attempt");
        assert_eq!(attempts[0]["reason"], "exit 128, connection refused");
        assert_eq!(attempts.last().unwrap()["verdict"], "success");
        assert_eq!(dir.events("log", "run")[0]["attempts"], attempts.len());
    }
}
