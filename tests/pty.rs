//! A command whose output is read still sees a terminal.

use std::os::fd::AsRawFd;

use nix::pty::Winsize;

use crate::harness::{Noted, Scratch, eventually};
use crate::terminal::Session;

/// Notes in the file `kinds` what stdout and stderr are.
const KINDS: &str = "for n in 1 2; do if [ -t $n ]; then k=\"$k tty\"; else k=\"$k pipe\"; fi; done; echo $k >kinds";

fn resize(session: &Session, rows: u16, columns: u16) {
    let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: TIOCSWINSZ reads one `winsize`.
    assert_eq!(unsafe { libc::ioctl(session.keyboard.as_raw_fd(), libc::TIOCSWINSZ, &size) }, 0);
}

#[test]
fn on_a_terminal_only_what_is_held_becomes_a_pipe() {
    for (options, kinds) in [
        ("--idle-timeout 1h", "tty tty\n"),
        ("--retry-on transient", "tty tty\n"),
        ("--retry-on stderr:x", "tty tty\n"),
        ("--idle-timeout 1h --hold", "pipe tty\n"),
        ("--idle-timeout 1h --no-pty", "pipe pipe\n"),
        ("--no-pty", "tty tty\n"),
        ("--idle-timeout 1h --show failure", "pipe pipe\n"),
    ] {
        let dir = Scratch::new();
        Session::start(dir.dobara(options).script(KINDS)).running.finish().code(0);
        assert_eq!(dir.read("kinds"), kinds, "{options}");
    }
}

#[test]
fn off_a_terminal_it_must_be_asked_for() {
    for (options, variable, kinds) in [
        ("--idle-timeout 1h", "UNUSED", "pipe pipe\n"),
        ("--pty", "UNUSED", "tty tty\n"),
        ("--pty --hold", "UNUSED", "pipe tty\n"),
        ("--pty --show failure", "UNUSED", "tty tty\n"),
        ("", "DOBARA_PTY", "tty tty\n"),
        ("--no-pty", "DOBARA_PTY", "pipe pipe\n"),
        ("--pty", "DOBARA_NO_PTY", "tty tty\n"),
        ("--profile ci", "UNUSED", "tty tty\n"),
        ("--profile ci", "DOBARA_NO_PTY", "pipe pipe\n"),
    ] {
        let dir = Scratch::new();
        dir.write(crate::harness::USERS_PROFILES, "[ci]\npty = true\n");
        dir.dobara(options).env(variable, "1").script(KINDS).run().code(0);
        assert_eq!(dir.read("kinds"), kinds, "{options} {variable}");
    }
    let dir = Scratch::new();
    dir.dobara("--pty --no-pty true").run().refused("contradicts");
    dir.dobara("--pty").script("stty size <&1; echo e >&2").run().code(0).stdout("24 80\n").stderr("e\n");
}

#[test]
fn a_run_that_needs_no_bytes_keeps_the_real_terminal() {
    let dir = Scratch::new();
    for (options, status) in [("-n 1", 0), ("-n 1 --pty", 0), ("-n 1 --idle-timeout 1h", 1)] {
        Session::start(dir.dobara(options).script("[ $(tty) = $(tty <&2) ]")).running.finish().code(status);
    }
}

#[test]
fn the_streams_stay_apart_and_no_carriage_return_is_doubled() {
    for (redirect, attempts) in [("", 1), (">&2", 2)] {
        let dir = Scratch::new();
        let call = dir.dobara("-n 2 --delay 0 --log log --retry-on stderr:busy --retry-on stdout:never");
        let session = Session::start(call.script(&format!("echo busy {redirect}; exit 1")));
        session.screen.wait_for("busy\r\n");
        session.running.finish().code(1);
        assert_eq!(dir.events("log", "attempt").len(), attempts);
    }
}

#[test]
fn every_byte_arrives_unchanged() {
    let dir = Scratch::new();
    let bytes: Vec<u8> = (0..6_000_003u32).map(|n| (n ^ (n >> 11)) as u8).collect();
    dir.write("data", &bytes);
    assert!(dir.dobara("--pty cat data").run().code(0).bytes == bytes);
}

#[test]
fn a_last_write_is_never_lost() {
    let dir = Scratch::new();
    let block = "x".repeat(9000);
    dir.write("block", &block);
    let call = dir.dobara("--pty --live -q -n 200 --delay 0").script("cat block; printf a; printf b >&2; exit 1");
    let ran = call.run().code(1);
    assert!(ran.out == (block + "a").repeat(200), "{} bytes", ran.out.len());
    assert!(ran.err.starts_with(&"b".repeat(200)), "{}", ran.err);
}

#[test]
fn the_size_follows_the_window() {
    let dir = Scratch::new();
    let script = "set +e; trap 'stty size <&1' WINCH; stty size <&1; while :; do sleep 0.01; done";
    // bash loses a signal that arrives while its trap for that signal is running.
    let session = Session::start(dir.dobara("--idle-timeout 1h --shell sh").script(script));
    session.screen.wait_for("24 100");
    for columns in 101..111 {
        resize(&session, 30, columns);
        session.screen.wait_for(&format!("30 {columns}"));
    }
}

#[test]
fn a_prompt_ctrl_z_and_a_resize_while_stopped_work() {
    let dir = Scratch::new();
    let session = Session::start(dir.program("sh").arg("-i"));
    let script =
        "echo $$ >pid; read line </dev/tty; until stty size <&2 | grep 120; do sleep 0.01; done; echo got-$line";
    session.press(&format!("dobara --idle-timeout 1h -c '{script}'\n"));
    let command = Noted::read(&dir, "pid");
    session.press("\x1a");
    session.screen.wait_for("Stopped");
    eventually("the command stops", || command.state() == Some('T'));
    resize(&session, 40, 120);
    session.press("fg\n");
    eventually("the command continues", || command.state() != Some('T'));
    session.press("more\n");
    session.screen.wait_for("got-more");
}

#[test]
fn ctrl_c_ends_the_run() {
    let dir = Scratch::new();
    let session = Session::start(dir.dobara("--idle-timeout 1h").script("echo ready; read line"));
    session.screen.wait_for("ready");
    session.press("\x03");
    session.running.finish().killed_by(nix::sys::signal::Signal::SIGINT);
}

#[test]
fn a_daemon_is_not_waited_for_and_may_go_on_writing() {
    let dir = Scratch::new();
    let script = "(until [ -e go ]; do sleep 0.01; done; echo late) & echo $! >pid; echo early";
    dir.dobara("--pty --live").script(script).stdout_to(dir.create("out")).run().code(0);
    let _daemon = Noted::read(&dir, "pid");
    dir.write("go", "");
    eventually("the late line arrives", || dir.read("out") == "early\nlate\n");
}

#[test]
fn a_reader_that_goes_away_ends_the_run() {
    let dir = Scratch::new();
    let line = "{ dobara --pty --live --log log sh -c 'while :; do echo y; done'; echo $? >status; } | head -n 1";
    dir.sh(line).run().stdout("y\n");
    assert_eq!(dir.read("status"), "141\n");
    assert_eq!(dir.events("log", "attempt").len(), 1);
}

#[test]
fn nothing_waits_for_a_key_from_it() {
    let dir = Scratch::new();
    let script = "echo $PAGER $GIT_PAGER $GH_PAGER; if read key <&2; then exit 1; fi";
    dir.dobara("--pty").env("GH_PAGER", "less").script(script).run().code(0).stdout("cat cat cat\n");
    dir.dobara("--idle-timeout 1h").env("PAGER", "less").script("echo $PAGER").run().stdout("less\n");
}

#[cfg(target_os = "linux")]
#[test]
fn the_command_inherits_no_other_descriptor() {
    let dir = Scratch::new();
    let ran = dir.dobara("--pty ls -l /proc/self/fd/").run().code(0);
    assert_eq!(ran.out.matches("/dev/pt").count(), 2, "{}", ran.out);
}

#[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
#[test]
fn with_none_to_be_had_a_pipe_is_used_unless_one_was_asked_for() {
    let (dir, unlock) = (Scratch::new(), libc::TIOCSPTLCK as u32);
    let without = |options| crate::harness::seccomp::refusing(dir.dobara(options), libc::SYS_ioctl, unlock, unlock);
    without("--pty").script(KINDS).run().refused("cannot open a pseudo-terminal");
    assert!(!dir.exists("kinds"));
    Session::start(without("--idle-timeout 1h").script(KINDS)).running.finish().code(0);
    assert_eq!(dir.read("kinds"), "pipe pipe\n");
}
