//! On a real pseudo-terminal, a wrapped command behaves as it would unwrapped.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;

use nix::pty::{Winsize, openpty};
use nix::sys::signal::Signal;
use nix::sys::termios::{LocalFlags, tcgetattr};

use crate::harness::{Call, Collected, Noted, Running, Scratch, eventually};

pub struct Session {
    pub keyboard: File,
    pub screen: Collected,
    pub running: Running,
}

impl Session {
    pub fn start(call: Call) -> Self {
        Self::with_columns(call, 100)
    }

    pub fn with_columns(call: Call, columns: u16) -> Self {
        let pty = openpty(&Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        // Copies are close-on-exec, so that other tests' children do not keep them.
        let (keyboard, terminal) = (File::from(pty.master.try_clone().unwrap()), pty.slave.try_clone().unwrap());
        drop(pty);
        let mut call = call.env("TERM", "xterm");
        call.command.stdin(terminal.try_clone().unwrap()).stdout(terminal.try_clone().unwrap()).stderr(terminal);
        // SAFETY: a plain system call, after the harness has made a new session.
        unsafe {
            call.command.pre_exec(|| Ok(nix::errno::Errno::result(libc::ioctl(0, libc::TIOCSCTTY as _, 0)).map(drop)?))
        };
        Self { screen: Collected::from(keyboard.try_clone().ok()), keyboard, running: call.spawn() }
    }

    pub fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }
}

#[test]
fn a_password_prompt_and_colours_work_under_a_timeout() {
    let dir = Scratch::new();
    let script = "test -t 0; test -t 1; test -t 2; stty -echo; echo password:; read secret </dev/tty; stty echo; echo got-$secret";
    let session = Session::start(dir.dobara("-t 1h").script(script));
    session.screen.wait_for("password:");
    session.press("swordfish\n");
    session.screen.wait_for("got-swordfish");
    session.running.finish().code(0);
}

#[test]
fn modes_are_restored_after_a_kill() {
    let dir = Scratch::new();
    let session =
        Session::start(dir.sh("dobara -n 1 -t 2s -c 'stty raw -echo; echo raw; sleep 600'; echo status $?; read end"));
    session.screen.wait_for("raw");
    session.screen.wait_for("status 124");
    assert!(tcgetattr(&session.keyboard).unwrap().local_flags.contains(LocalFlags::ECHO | LocalFlags::ICANON));
}

#[test]
fn a_timeout_reaches_descendants_and_spares_the_calling_script() {
    let dir = Scratch::new();
    let session =
        Session::start(dir.sh("dobara -n 1 -t 2s -c 'sleep 600 & echo $! >child; wait'; echo status $?; read end"));
    session.screen.wait_for("status 124");
    assert!(!Noted::read(&dir, "child").is_alive());
}

#[test]
fn ctrl_c_reaches_the_command_once_and_stops_a_calling_loop() {
    let dir = Scratch::new();
    dir.write(
        "command",
        "trap 'echo got >>trace; again=1' INT; echo ready; until [ $again ]; do sleep 0.01; done; sleep 0.3; exit 1",
    );
    let session =
        Session::start(dir.sh("for n in 1 2; do echo loop >>trace; dobara --delay 0 --log log sh command; done"));
    session.screen.wait_for("ready");
    session.press("\x03");
    eventually("the run ends", || !dir.events("log", "run").is_empty() || session.screen.text().contains("retrying"));
    session.running.finish().killed_by(Signal::SIGINT);
    assert_eq!(dir.read("trace"), "loop\ngot\n");
    assert_eq!(dir.events("log", "attempt").len(), 1);
}

#[test]
fn a_command_may_carry_on_after_ctrl_c() {
    let dir = Scratch::new();
    let script =
        "set +e; trap 'again=1' INT; echo ready; until [ $again ]; do sleep 0.01; done; sleep 0.5; echo carried on";
    let session = Session::start(dir.dobara("--kill-after 1ms").script(script));
    session.screen.wait_for("ready");
    session.press("\x03");
    session.screen.wait_for("carried on");
    session.running.finish().killed_by(Signal::SIGINT);
}

/// macOS delivers Ctrl-C like this: to the foreground group, with the terminal emulator as its sender.
#[test]
#[cfg(any(target_os = "macos", feature = "portable-unix"))]
fn an_interrupt_that_names_the_emulator_as_its_sender_is_a_keypress() {
    let dir = Scratch::new();
    let script = "set +e; trap 'echo got >>trace' INT; echo ready; until [ -s trace ]; do sleep 0.01; done; \
        echo asking; read answer; echo got-$answer";
    let session = Session::start(dir.dobara("--kill-after 1ms").script(script));
    session.screen.wait_for("ready");
    nix::sys::signal::killpg(nix::unistd::Pid::from_raw(session.running.pid()), Signal::SIGINT).unwrap();
    session.screen.wait_for("asking");
    session.press("more\n");
    session.screen.wait_for("got-more");
    session.running.finish().killed_by(Signal::SIGINT);
    assert_eq!(dir.read("trace"), "got\n");
}

#[test]
fn an_interrupt_for_dobara_alone_is_passed_on() {
    let dir = Scratch::new();
    let script = "trap 'echo passed-on; exit 1' INT; kill -INT $PPID; while :; do sleep 0.01; done";
    let session = Session::start(dir.dobara("").script(script));
    session.screen.wait_for("passed-on");
    session.running.finish().killed_by(Signal::SIGINT);
}

#[test]
fn ctrl_z_and_fg_work() {
    let dir = Scratch::new();
    let session = Session::start(dir.program("sh").arg("-i").env("PS1", "prompt> "));
    session.press("dobara -t 1h -c 'echo $$ >pid; read line; echo got-$line'\n");
    let command = Noted::read(&dir, "pid");
    session.press("\x1a");
    session.screen.wait_for("Stopped");
    eventually("the command stops", || command.state() == Some('T'));
    session.press("fg\n");
    eventually("the command continues", || command.state() != Some('T'));
    session.press("more\n");
    session.screen.wait_for("got-more");
}

#[test]
fn a_wait_shows_a_countdown_on_a_terminal_alone() {
    let dir = Scratch::new();
    let session = Session::start(dir.dobara("--delays 1h false"));
    session.screen.wait_for("waiting [====");
    session.press("\x03");
    session.running.finish().killed_by(Signal::SIGINT);

    let ran = dir.dobara("-n 2 --delays 400ms false").env("TERM", "xterm").run();
    ran.stderr("dobara: attempt 1/2 failed: exit 1; retrying in 400ms\ndobara: giving up after 2 attempts: exit 1\n");
}

#[test]
fn a_command_that_suspends_itself_gives_the_prompt_back() {
    let dir = Scratch::new();
    let session = Session::start(dir.program("sh").arg("-i"));
    session.press("dobara -c 'kill -TSTP $$; echo went-$DOBARA_ATTEMPT'\n");
    session.screen.wait_for("Stopped");
    session.press("fg\n");
    session.screen.wait_for("went-1");
}

#[test]
fn a_prompt_that_raises_its_own_interrupt_is_not_retried() {
    let dir = Scratch::new();
    Session::start(dir.dobara("--delay 0 --log log").script("kill -INT $$")).running.finish().killed_by(Signal::SIGINT);
    assert_eq!(dir.events("log", "attempt").len(), 1);
}

#[test]
fn the_foreground_is_taken_back_from_a_killed_shell() {
    let dir = Scratch::new();
    let script = "if [ $DOBARA_ATTEMPT = 1 ]; then sh -i; else read line; echo got-$line; fi";
    let session = Session::start(dir.dobara("--delay 0 -t 2s --kill-after 100ms").script(script));
    session.screen.wait_for("retrying");
    session.press("more\n");
    session.screen.wait_for("got-more");
}

#[test]
fn a_start_by_hand_says_that_it_was_skipped() {
    let dir = Scratch::new();
    let job = |flags: &str| dir.dobara(&format!("--name job --once-per 5200w {flags} -- true"));
    job("").run().code(0);
    for flags in ["", "--show change"] {
        let session = Session::start(job(flags));
        session.screen.wait_for("skipped: this period has had its run");
        session.running.finish().code(0);
    }
}
