//! Timeouts: they reach everything that a command started, and nothing else.

use std::io::Read;

use serde_json::json;

use crate::harness::{Noted, Scratch};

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
fn output_keeps_the_idle_timeout_away_and_silence_does_not() {
    let dir = Scratch::new();
    let chatty = "repeat 50 stderr echo . then sleep 0.05";
    dir.dobara("-n 1 --idle-timeout 2s").steps(chatty).run().code(0);
    dir.dobara("-n 2 --delay 0 --idle-timeout 100ms sleep 600")
        .run()
        .code(124)
        .stderr_has("attempt 1/2 failed: idle timeout");
}

#[test]
fn a_slow_reader_is_not_the_commands_silence() {
    let (dir, (mut reader, writer)) = (Scratch::new(), std::io::pipe().unwrap());
    let running = dir.dobara("-n 1 --idle-timeout 1s").steps("zeros 5000000").stdout_to(writer).spawn();
    reader.read_exact(&mut [0]).unwrap();
    // The reader is slow on purpose: it outlasts the idle timeout, from the moment that output has begun.
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(1 + std::io::copy(&mut reader, &mut std::io::sink()).unwrap(), 5_000_000);
    running.finish().stderr("");
}

#[test]
fn stubborn_and_detached_descendants_are_dead_before_the_next_attempt() {
    second_attempt_checks("spawn-detached", "fail-if-alive");
}

#[test]
#[cfg(any(windows, all(target_os = "linux", not(feature = "portable-unix"))))]
fn so_is_an_orphan_and_no_zombie_is_left() {
    second_attempt_checks("run helper spawn-detached", "fail-if-exists");
}

/// The first attempt starts two processes that ignore a request to stop, the second of them with `detach`.
fn second_attempt_checks(detach: &str, check: &str) {
    let steps = [
        &format!("on-attempt 2 {check} deaf detached, on-attempt 2 exit 0"),
        "spawn ignore-stop then note deaf then sleep 600",
        &format!("{detach} ignore-stop then note detached then sleep 600"),
        "await-aloud deaf, await-aloud detached, sleep 600",
    ];
    let dir = Scratch::new();
    dir.dobara("-n 2 --delay 0 --idle-timeout 2s --kill-after 100ms").steps(&steps.join(", ")).run().code(0);
}

#[test]
fn a_daemon_from_an_attempt_that_ended_by_itself_outlives_a_later_timeout() {
    let dir = Scratch::new();
    let steps = "on-attempt 1 spawn-silent note daemon then sleep 600, fail-until 2, sleep 600";
    dir.dobara("-n 2 --delay 0 -t 2s").steps(steps).run().code(124);
    assert!(Noted::read(&dir, "daemon").is_alive());
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs root and setpriv"]
fn a_descendant_that_cannot_be_signalled_is_named() {
    let dir = Scratch::new();
    let other_user = "setpriv --reuid 65534 sleep 600 >/dev/null 2>&1 & echo $! >pid; wait";
    let without_kill = "setpriv --bounding-set -kill --inh-caps -kill";
    let ran = dir.sh(&format!("{without_kill} dobara -n 1 -t 2s --kill-after 100ms -c '{other_user}'")).run();
    let _survivor = Noted::read(&dir, "pid");
    ran.code(124).stderr_has(&format!("cannot stop process {} (sleep)", dir.read("pid").trim()));
}

#[test]
#[cfg(any(windows, all(target_os = "linux", not(feature = "portable-unix"))))]
fn the_command_does_not_outlive_a_killed_dobara() {
    let dir = Scratch::new();
    let mut running = dir.dobara("").steps("note pid, sleep 600").spawn();
    let command = Noted::read(&dir, "pid");
    running.kill();
    crate::harness::eventually("the command dies", || !command.is_alive());
}

#[test]
fn a_stalled_reader_does_not_defeat_the_total_timeout() {
    for flags in ["--fail-on stdout:never", "--hold"] {
        let dir = Scratch::new();
        let (_never_read, pipe) = std::io::pipe().unwrap();
        let mut call = dir.dobara(&format!("--total-timeout 1s {flags} helper zeros 3000000"));
        call.command.stdout(pipe);
        call.run().code(124);
    }
}

#[test]
fn nor_does_a_stalled_reader_of_the_messages_or_of_a_stubborn_command() {
    for line in [
        "--total-timeout 1s yes",
        "--total-timeout 1s --show failure -n 1 helper seq 100000, false",
        "--total-timeout 1s -t 500ms --kill-after 1s --retry-on transient helper ignore-stop, yes",
    ] {
        let dir = Scratch::new();
        let (_never_read, pipe) = std::io::pipe().unwrap();
        let mut call = dir.dobara(line);
        call.command.stdout(pipe.try_clone().unwrap()).stderr(pipe);
        call.run().code(124);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn ten_thousand_attempts_leak_nothing() {
    let dir = Scratch::new();
    let script = r#"case $DOBARA_ATTEMPT in 500|10000)
        echo $(ls /proc/$PPID/fd | wc -l) $(cat /proc/$PPID/task/*/children | wc -w) $(awk '/RssAnon/ {print $2}' /proc/$PPID/status) >>usage
        esac; echo x; exit 1"#;
    let running = dir
        .dobara("--live -q -n 10000 --delay 0 -t 1h --log log --fail-on stdout:never")
        .script(script)
        .input("in")
        .spawn();
    // In steps, so that the harness's patience applies to progress and not to the whole.
    (1..=20).for_each(|step| {
        crate::harness::eventually("500 more attempts", || running.stdout.text().len() >= step * 1000)
    });
    running.finish().code(1);
    let usage: Vec<u64> = dir.read("usage").split_whitespace().map(|number| number.parse().unwrap()).collect();
    let [descriptors, children, kib, later_descriptors, later_children, later_kib] = usage[..] else {
        panic!("{usage:?}")
    };
    // The attempt's own pipes may or may not be closed yet when it looks.
    assert!(later_descriptors <= descriptors + 4 && later_kib <= kib + 1024, "{usage:?}");
    assert_eq!((children, later_children), (1, 1));
}
