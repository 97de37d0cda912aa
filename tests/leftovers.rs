//! Nothing outlives its timeout, or runs beside the next holder of its lock.

use nix::sys::signal::Signal;

use crate::harness::{Scratch, eventually};
use crate::harness::Noted;
use crate::terminal::Session;

/// A child, one in a session of its own whose parent has gone, and one under a nested dobara.
const FAMILY: &str = r#"sleep 600 & echo $! >child
    (setsid sh -c 'echo $$ >detached; exec sleep 600' &)
    dobara -c 'sleep 600 & echo $! >nested; wait'"#;
const NONE_IS_RUNNING: &str = r#"for pid in $(cat child detached nested); do
    if grep -qs '^State:.[RSD]' /proc/$pid/status; then exit 1; fi; done"#;

#[test]
fn the_slot_of_a_killed_dobara_is_free_only_once_its_tree_is_gone() {
    for on_terminal in [false, true] {
        let dir = Scratch::new();
        dir.write("family", format!("echo $PPID >holder\n{FAMILY}"));
        let _session = on_terminal.then(|| Session::start(dir.sh("dobara --name job --lock sh family; read end")));
        let _running = (!on_terminal).then(|| dir.dobara("--name job --lock sh family").spawn());
        let _family = ["child", "detached", "nested"].map(|file| Noted::read(&dir, file));
        let next = dir.dobara("--name job --lock --max-wait 1m -n 1").script(NONE_IS_RUNNING).spawn();
        drop(Noted::read(&dir, "holder"));
        next.finish().code(0);
    }
}

#[test]
fn a_kill_at_any_moment_of_the_start_leaves_no_command() {
    let dir = Scratch::new();
    for round in 0..150 {
        // Whatever lives on keeps stdout open, and `finish` waits for that.
        let running = dir.dobara("--name job --lock --max-wait 1m").script("sleep 90 & wait").spawn();
        std::thread::sleep(std::time::Duration::from_micros(round * 100));
        running.signal(Signal::SIGKILL);
        running.finish().killed_by(Signal::SIGKILL);
    }
}

#[test]
#[ignore = "needs root and setpriv"]
fn a_command_that_cannot_be_killed_keeps_the_slot() {
    let dir = Scratch::new();
    let command = "echo $$ >pid; exec setpriv --reuid 65534 sleep 600";
    let without_kill = "exec setpriv --bounding-set -kill --inh-caps -kill";
    let holder = dir.sh(&format!("{without_kill} dobara --name job --lock -c '{command}'")).spawn();
    let command = Noted::read(&dir, "pid");
    eventually("the user has changed", || command.name() == "sleep");
    holder.signal(Signal::SIGKILL);
    dir.dobara("--name job --lock --max-wait 1s true").run().code(75);
    drop(command);
    dir.dobara("--name job --lock --max-wait 1m true").run().code(0);
}

#[test]
fn a_timeout_works_with_no_descriptor_to_spare() {
    let mut timed_out = 0;
    for limit in 6..12 {
        // A `sleep` that lived on would keep stdout open.
        let ran =
            Scratch::new().sh(&format!("ulimit -n {limit}; dobara -n 2 --delay 0 -t 100ms -c 'sleep 90; :'")).run();
        assert!(matches!(ran.status.code(), Some(124 | 125)), "{limit}: {}", ran.err);
        timed_out += usize::from(ran.status.code() == Some(124));
    }
    assert!(timed_out >= 3);
}

#[test]
#[ignore = "needs root, unshare, setpriv and perl"]
fn a_timeout_reaches_what_proc_hides() {
    let dir = Scratch::new();
    std::fs::copy(crate::harness::binary(), dir.path("dobara")).unwrap();
    // Like ssh-agent, it asks not to be dumped, and `hidepid` then hides it from its own user.
    let hide = format!("syscall({}, {}, 0)", libc::SYS_prctl, libc::PR_SET_DUMPABLE);
    dir.write("hidden.pl", format!("use POSIX; {hide}; fork or setsid; sleep 90"));
    let run = "setpriv --reuid 65534 --regid 65534 --clear-groups ./dobara -n 2 --delay 0 -t 1s perl hidden.pl";
    let hiding = format!("chmod 755 . dobara; unshare -m sh -c 'mount -t proc -o hidepid=2 proc /proc; exec {run}'");
    dir.sh(&hiding).run().code(124).stderr_lacks("cannot stop");
}

#[test]
fn a_forwarded_signal_reaches_the_command_and_ends_nothing() {
    let script = "trap 'echo reload' HUP; trap 'echo resized; exit 0' WINCH; echo ready; while :; do sleep 0.01; done";
    let dir = Scratch::new();
    dir.write("service", script);
    let running = dir.dobara("--forward HUP,winch --kill-after 0 sh service").spawn();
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

#[test]
#[ignore = "needs qemu-user"]
fn a_missing_program_is_not_retried_under_an_emulator() {
    let dir = Scratch::new();
    let emulated = dir.program(&format!("qemu-{}", std::env::consts::ARCH)).arg(crate::harness::binary());
    emulated.args(["--delay", "0", "--log", "log", "./missing"]).run().code(127);
    assert_eq!(dir.column("log", "attempt", "outcome"), serde_json::json!(["spawn"]));
}
