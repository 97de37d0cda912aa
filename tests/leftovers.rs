//! Nothing outlives its timeout, or runs beside the next holder of its lock.

use crate::harness::{Noted, Scratch};

/// A child, one in a session of its own, and one under a nested dobara. `detach` is the step that starts the second.
fn family(detach: &str) -> String {
    let nested = r"run dobara helper spawn note nested then sleep 600\x2c sleep 600";
    format!("spawn note child then sleep 600, {detach} note detached then sleep 600, {nested}")
}

/// A system that lets dobara follow an orphan is also given one.
const DETACH: &[&str] = &[
    "spawn-detached",
    #[cfg(any(windows, all(target_os = "linux", not(feature = "portable-unix"))))]
    "run helper spawn-detached",
];

fn next_holder_finds_the_family_dead(dir: &Scratch, kill_holder: impl FnOnce()) {
    let _family = ["child", "detached", "nested"].map(|file| Noted::read(dir, file));
    let next = dir.dobara("--name job --lock --max-wait 1m -n 1").steps("fail-if-alive child detached nested").spawn();
    kill_holder();
    next.finish().code(0);
}

#[test]
fn the_slot_of_a_killed_dobara_is_free_only_once_its_tree_is_gone() {
    for detach in DETACH {
        let dir = Scratch::new();
        let mut holder = dir.dobara("--name job --lock").steps(&family(detach)).spawn();
        next_holder_finds_the_family_dead(&dir, || holder.kill());
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs real Windows: Wine strands a process whose parent is killed while creating it")]
fn a_kill_at_any_moment_of_the_start_leaves_no_command() {
    let dir = Scratch::new();
    for round in 0..150 {
        // Whatever lives on keeps stdout open, and `finish` waits for that.
        let mut running = dir.dobara("--name job --lock --max-wait 1m").steps("spawn sleep 90, sleep 90").spawn();
        std::thread::sleep(std::time::Duration::from_micros(round * if cfg!(windows) { 1000 } else { 100 }));
        running.kill();
        running.finish().killed();
    }
}

#[cfg(unix)]
mod unix {
    use super::*;
    use crate::terminal::Session;

    #[test]
    fn a_timeout_works_with_no_descriptor_to_spare() {
        let mut timed_out = 0;
        for limit in 6..14 {
            // A `sleep` that lived on would keep stdout open.
            let ran = Scratch::new()
                .sh(&format!("ulimit -n {limit}; dobara --live -n 2 --delay 0 -t 100ms -c 'sleep 90; :'"))
                .run();
            assert!(matches!(ran.status.code(), Some(124 | 125)), "{limit}: {}", ran.err);
            timed_out += usize::from(ran.status.code() == Some(124));
        }
        assert!(timed_out >= 3);
    }

    #[test]
    fn the_slot_of_a_dobara_killed_on_a_terminal_is_free_only_once_its_tree_is_gone() {
        for detach in DETACH {
            let dir = Scratch::new();
            dir.write("family", format!("echo $PPID >holder; exec helper '{}'", family(detach)));
            let _session = Session::start(dir.sh("dobara --name job --lock sh family; read end"));
            next_holder_finds_the_family_dead(&dir, || Noted::read(&dir, "holder").kill());
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use nix::sys::signal::Signal;

    use super::*;
    use crate::harness::eventually;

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
    #[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
    #[ignore = "needs root, unshare, setpriv and perl"]
    fn a_timeout_reaches_what_proc_hides() {
        let dir = Scratch::new();
        dir.copy_binary();
        // Like ssh-agent, it asks not to be dumped, and `hidepid` then hides it from its own user.
        let hide = format!("syscall({}, {}, 0)", libc::SYS_prctl, libc::PR_SET_DUMPABLE);
        dir.write("hidden.pl", format!("use POSIX; {hide}; fork or setsid; sleep 90"));
        let run = "setpriv --reuid 65534 --regid 65534 --clear-groups ./dobara -n 2 --delay 0 -t 1s perl hidden.pl";
        let hiding =
            format!("chmod 755 . dobara; unshare -m sh -c 'mount -t proc -o hidepid=2 proc /proc; exec {run}'");
        dir.sh(&hiding).run().code(124).stderr_lacks("cannot stop");
    }

    #[test]
    #[ignore = "needs qemu-user"]
    fn a_missing_program_is_not_retried_under_an_emulator() {
        let dir = Scratch::new();
        let emulated = dir.program(format!("qemu-{}", std::env::consts::ARCH)).arg(crate::harness::binary());
        emulated.args(["--delay", "0", "--log", "log", "./missing"]).run().code(127);
        assert_eq!(dir.column("log", "attempt", "outcome"), serde_json::json!(["spawn"]));
    }
}
