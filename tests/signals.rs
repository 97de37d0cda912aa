//! Signals: those that dobara sends, those that it passes on, and those that end a run.

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::json;

use crate::harness::{Noted, Scratch, eventually};

#[test]
fn a_trap_gets_time_to_run_and_cannot_make_a_timeout_succeed() {
    // Unlike a plain `sleep`, `wait` lets the shell run its traps at once.
    let script = "trap 'sleep 0.2; echo cleaned; exit 0' TERM; sleep 600 & wait";
    Scratch::new().dobara("-n 1 -t 2s --kill-after 1h").script(script).run().code(124).stdout("cleaned\n");
}

#[test]
fn a_stopped_command_is_woken_to_hear_its_timeout() {
    Scratch::new().dobara("-n 1 -t 500ms --kill-after unlimited").script("kill -STOP $$").run().code(124);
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
fn a_forwarded_signal_reaches_the_command_and_ends_nothing() {
    let script = "trap 'echo reload' HUP; trap 'echo resized; exit 0' WINCH; echo ready; while :; do sleep 0.01; done";
    let dir = Scratch::new();
    dir.write("service", script);
    let running = dir.dobara("--live --forward HUP,winch --kill-after 0 sh service").spawn();
    running.stdout.wait_for("ready");
    running.signal(Signal::SIGHUP);
    running.stdout.wait_for("reload");
    running.signal(Signal::SIGWINCH);
    running.finish().code(0).stdout("ready\nreload\nresized\n");
    Scratch::new().dobara("--forward KILL true").run().refused("KILL cannot be caught");
}

#[test]
fn a_timeout_sends_the_chosen_signal_first() {
    let script = "trap 'echo got INT; exit 0' INT; sleep 600 & wait";
    let dir = Scratch::new();
    dir.dobara("-n 1 -t 2s --signal INT --kill-after unlimited").script(script).run().code(124).stdout("got INT\n");
    dir.dobara("--signal NOPE true").run().refused("'NOPE' is not a signal");
}
