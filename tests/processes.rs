//! Timeouts and signals: they reach everything that a command started, and nothing else.

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::json;

use crate::harness::{Noted, Scratch, eventually};

/// Hangs in a way that lets the shell run its traps at once.
const THEN_HANG: &str = "sleep 600 & wait";

#[test]
fn the_total_timeout_cuts_a_running_attempt() {
    let dir = Scratch::new();
    dir.dobara("--total-timeout 1s --log log -- sleep 600").run().code(124).stderr_has("total timeout");
    let run = &dir.events("log", "run")[0];
    assert_eq!(json!([run["result"], run["attempts"]]), json!(["timeout", 1]));
    assert!(run["duration_ms"].as_u64().unwrap() >= 1000);
}

#[test]
fn a_wait_that_does_not_fit_ends_the_run_at_once() {
    Scratch::new()
        .dobara("--total-timeout 1h --delays 2h false")
        .run()
        .code(124)
        .stderr_has("exit 1; a wait of 2h does not fit");
}

#[test]
fn the_total_timeout_covers_on_retry() {
    Scratch::new().dobara("--total-timeout 1s --delay 0 --on-retry 'sleep 600' false").run().code(124);
}

#[test]
fn a_timeout_of_zero_is_none() {
    Scratch::new().dobara("-t 0 --total-timeout 0 --idle-timeout 0 sleep 0.1").run().code(0);
}

#[test]
fn a_trap_gets_time_to_run_and_cannot_make_a_timeout_succeed() {
    let script = format!("trap 'sleep 0.2; echo cleaned; exit 0' TERM; {THEN_HANG}");
    Scratch::new().dobara("-n 1 -t 2s --kill-after 1h").script(&script).run().code(124).stdout("cleaned\n");
}

#[test]
fn a_stopped_command_is_woken_to_hear_its_timeout() {
    Scratch::new().dobara("-n 1 -t 500ms --kill-after unlimited").script("kill -STOP $$").run().code(124);
}

#[test]
fn output_keeps_the_idle_timeout_away_and_silence_does_not() {
    let dir = Scratch::new();
    let chatty = "for n in $(seq 50); do echo . >&2; sleep 0.05; done";
    dir.dobara("-n 1 --idle-timeout 2s").script(chatty).run().code(0);
    dir.dobara("-n 2 --delay 0 --idle-timeout 100ms sleep 600")
        .run()
        .code(124)
        .stderr_has("attempt 1/2 failed: idle timeout");
}

#[test]
fn a_slow_reader_is_not_the_commands_silence() {
    let script = "dobara -n 1 --idle-timeout 1s head -c 5000000 /dev/zero | (sleep 2; wc -c)";
    Scratch::new().sh(script).run().stdout_has("5000000").stderr("");
}

#[test]
fn stubborn_and_detached_descendants_are_dead_before_the_next_attempt() {
    let dir = Scratch::new();
    let script = format!(
        r#"if [ $DOBARA_ATTEMPT = 2 ]; then for pid in $(cat deaf detached); do test ! -e /proc/$pid; done; exit 0; fi
        sh -c 'trap "" TERM; echo $$ >deaf; exec sleep 600' &
        (setsid sh -c 'trap "" TERM; echo $$ >detached; exec sleep 600' &)
        until [ -s deaf ] && [ -s detached ]; do echo; sleep 0.01; done; {THEN_HANG}"#
    );
    dir.dobara("-n 2 --delay 0 --idle-timeout 2s --kill-after 100ms").script(&script).run().code(0);
}

#[test]
fn a_daemon_from_an_attempt_that_ended_by_itself_outlives_a_later_timeout() {
    let dir = Scratch::new();
    let script = "if [ $DOBARA_ATTEMPT = 1 ]; then sleep 600 >/dev/null 2>&1 & echo $! >daemon; exit 1; fi; sleep 600";
    dir.dobara("-n 2 --delay 0 -t 2s").script(script).run().code(124);
    assert!(Noted::read(&dir, "daemon").is_alive());
}

#[test]
#[ignore = "needs root and setpriv"]
fn a_descendant_that_cannot_be_signalled_is_named() {
    let dir = Scratch::new();
    let other_user = "setpriv --reuid 65534 sleep 600 >/dev/null 2>&1 & echo $! >pid; wait";
    let without_kill = "setpriv --bounding-set -kill --inh-caps -kill";
    let ran = dir.sh(&format!("{without_kill} dobara -n 1 -t 2s --kill-after 100ms -c '{other_user}'")).run();
    let survivor = Noted::read(&dir, "pid");
    ran.code(124).stderr_has(&format!("cannot stop process {} (sleep)", dir.read("pid").trim()));
}

#[test]
fn an_interrupt_reaches_the_command_once_and_ends_the_run() {
    for (signal, whole_group) in [
        (Signal::SIGTERM, false),
        (Signal::SIGTERM, true),
        (Signal::SIGHUP, false),
        (Signal::SIGINT, false),
        (Signal::SIGQUIT, false),
    ] {
        let dir = Scratch::new();
        let script = "set +e; trap 'echo got; again=1' TERM HUP INT QUIT; sleep 600 & echo $! >child; \
                      until [ $again ]; do sleep 0.01; done; sleep 0.2; echo done; exit 1";
        let running =
            dir.dobara("--delay 0 --kill-after 1h --log log --fallback 'echo fallback'").script(script).spawn();
        let child = Noted::read(&dir, "child");
        eventually("the child is a sleep", || child.name() == "sleep");
        if whole_group {
            killpg(Pid::from_raw(running.pid()), signal).unwrap()
        } else {
            running.signal(signal)
        }
        running.finish().killed_by(signal).stdout("got\ndone\n");
        assert!(!child.is_alive());
        assert_eq!(dir.column("log", "attempt", "verdict"), json!(["stop"]));
        assert_eq!(dir.column("log", "run", "result"), json!(["interrupted"]));
    }
}

#[test]
fn an_interrupt_ends_a_wait() {
    let running = Scratch::new();
    let running = running.dobara("--delay 1h false").spawn();
    running.stderr.wait_for("retrying in");
    running.signal(Signal::SIGTERM);
    running.finish().killed_by(Signal::SIGTERM);
}

#[test]
fn ignored_signals_stay_ignored() {
    let dir = Scratch::new();
    let script = "kill -HUP $PPID $$; kill -PIPE $$; echo alive";
    dir.sh(&format!("trap '' HUP PIPE; exec dobara -c '{script}'")).run().code(0).stdout("alive\n");
    dir.dobara("-n 1").script("kill -PIPE $$").run().code(141);
}

#[test]
fn user_signals_are_passed_on_and_end_nothing() {
    let script = "trap 'echo progress; exit 0' USR1; kill -USR1 $PPID; while :; do sleep 0.01; done";
    Scratch::new().dobara("").script(script).run().code(0).stdout("progress\n");
}

#[test]
fn the_command_does_not_outlive_a_killed_dobara() {
    let dir = Scratch::new();
    let running = dir.dobara("").script("echo $$ >pid; exec sleep 600").spawn();
    let command = Noted::read(&dir, "pid");
    running.signal(Signal::SIGKILL);
    eventually("the command dies", || !command.is_alive());
}

#[test]
fn a_stalled_reader_does_not_defeat_the_total_timeout() {
    for flags in ["--fail-on stdout:never", "--hold"] {
        let dir = Scratch::new();
        let (_never_read, pipe) = std::io::pipe().unwrap();
        let mut call = dir.dobara(&format!("--total-timeout 1s {flags} head -c 3000000 /dev/zero"));
        call.command.stdout(pipe);
        call.run().code(124);
    }
}

#[test]
fn nor_does_a_stalled_reader_of_the_messages_or_of_a_stubborn_command() {
    for line in [
        "--total-timeout 1s yes",
        "--total-timeout 1s --show failure -n 1 -c 'seq 100000; false'",
        "--total-timeout 1s -t 500ms --kill-after 1s --retry-on transient -c 'trap \"\" TERM; yes'",
    ] {
        let dir = Scratch::new();
        let (_never_read, pipe) = std::io::pipe().unwrap();
        let mut call = dir.dobara(line);
        call.command.stdout(pipe.try_clone().unwrap()).stderr(pipe);
        call.run().code(124);
    }
}

#[test]
fn ten_thousand_attempts_leak_nothing() {
    let dir = Scratch::new();
    let script = r#"case $DOBARA_ATTEMPT in 500|10000)
        echo $(ls /proc/$PPID/fd | wc -l) $(cat /proc/$PPID/task/*/children | wc -w) $(awk '/RssAnon/ {print $2}' /proc/$PPID/status) >>usage
        esac; echo x; exit 1"#;
    let running =
        dir.dobara("-q -n 10000 --delay 0 -t 1h --log log --fail-on stdout:never").script(script).input("in").spawn();
    // In steps, so that the harness's patience applies to progress and not to the whole.
    (1..=20).for_each(|step| eventually("500 more attempts", || running.stdout.text().len() >= step * 1000));
    running.finish().code(1);
    let usage: Vec<u64> = dir.read("usage").split_whitespace().map(|number| number.parse().unwrap()).collect();
    let [descriptors, children, kib, later_descriptors, later_children, later_kib] = usage[..] else {
        panic!("{usage:?}")
    };
    // The attempt's own pipes may or may not be closed yet when it looks.
    assert!(later_descriptors <= descriptors + 4 && later_kib <= kib + 1024, "{usage:?}");
    assert_eq!((children, later_children), (1, 1));
}
