//! Stdout is the payload's alone: live, held, written to a file, or shown only on failure.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};

use nix::sys::signal::Signal;

use crate::harness::Scratch;
use crate::harness::Noted;
use crate::stdin::varied;

const HALF_THEN_WHOLE: &str = "printf half; [ $DOBARA_ATTEMPT = 2 ]; echo +rest";

#[test]
fn every_byte_and_the_status_come_through() {
    let dir = Scratch::new();
    dir.write("big", varied(5_000_000));
    for flags in ["", "--fail-on stdout:never", "--show failure"] {
        assert!(
            dir.dobara(&format!("-n 1 {flags}")).script("cat big; exit 7").run().code(7).bytes == varied(5_000_000)
        );
    }
    assert!(dir.dobara("--hold cat big").run().code(0).bytes == varied(5_000_000));
}

#[test]
fn hold_sends_failed_attempts_to_stderr() {
    let dir = Scratch::new();
    dir.dobara("-q --delay 0").script(HALF_THEN_WHOLE).run().stdout("halfhalf+rest\n");
    dir.dobara("-q --delay 0 --hold").script(HALF_THEN_WHOLE).run().stdout("half+rest\n").stderr("half");
}

#[test]
fn a_redirected_file_is_held_unless_it_is_a_log_or_live() {
    let dir = Scratch::new();
    let run = format!("dobara -q --delay 0 -c '{HALF_THEN_WHOLE}'");
    dir.sh(&format!("{run} >held; {run} --live >live; {run} >shared 2>&1")).run().code(0);
    assert_eq!(
        [dir.read("held"), dir.read("live"), dir.read("shared")],
        ["half+rest\n", "halfhalf+rest\n", "halfhalf+rest\n"]
    );
}

#[test]
fn an_output_file_changes_only_on_success_and_keeps_its_mode() {
    let dir = Scratch::new();
    dir.write("real/out", "old");
    dir.sh("chmod 640 real/out; ln -s real/out link").run().code(0);
    dir.dobara("-n 1 -o link").script("echo new; false").run().code(1).stdout("").stderr_has("new\n");
    assert_eq!(dir.read("real/out"), "old");
    dir.dobara("--delay 0 -o link").script(HALF_THEN_WHOLE).run().code(0).stdout("");
    assert_eq!(dir.read("real/out"), "half+rest\n");
    assert!(dir.path("link").is_symlink());
    assert_eq!(dir.path("real/out").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(dir.path("real").read_dir().unwrap().count(), 1);
}

#[test]
fn a_new_output_file_obeys_the_umask_even_behind_a_link() {
    let dir = Scratch::new();
    dir.sh("ln -s made link; umask 027; dobara -o link echo new").run().code(0);
    assert_eq!(dir.path("made").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn special_files_are_written_to_and_left_in_place() {
    let dir = Scratch::new();
    dir.sh(&format!("mkfifo fifo; cat fifo & dobara --delay 0 -o fifo -c '{HALF_THEN_WHOLE}'; wait"))
        .run()
        .stdout("half+rest\n");
    assert!(dir.path("fifo").metadata().unwrap().file_type().is_fifo());
    dir.sh("echo first >log; dobara -o /dev/stdout echo second >>log; cat log").run().stdout("first\nsecond\n");
}

#[test]
fn an_interrupt_leaves_the_old_file_and_no_litter() {
    let dir = Scratch::new();
    dir.write("to/out", "old");
    let running = dir
        .dobara("-o to/out")
        .script("trap 'exit 0' TERM; echo part; echo ready >&2; while :; do sleep 0.01 || true; done")
        .spawn();
    running.stderr.wait_for("ready");
    running.signal(Signal::SIGTERM);
    running.finish().killed_by(Signal::SIGTERM);
    assert_eq!((dir.read("to/out").as_str(), dir.path("to").read_dir().unwrap().count()), ("old", 1));
}

#[test]
fn a_full_disk_is_never_a_success() {
    let dir = Scratch::new();
    dir.write("out", "old");
    let big = "head -c 8000000 /dev/zero || true";
    dir.sh(&format!("ulimit -f 3000; dobara -o out -c '{big}'")).run().refused("cannot write");
    assert_eq!(dir.read("out"), "old");
    dir.sh(&format!("ulimit -f 3000; dobara --hold -c '{big}'")).run().refused("cannot spool");
    dir.sh(&format!("ulimit -f 3000; dobara -n 1 --show failure -c '{big}' >/dev/null")).run().refused("cannot spool");
    dir.sh("dobara --hold echo small >/dev/full").run().refused("cannot write to stdout");
}

#[test]
fn a_reader_that_goes_away_ends_the_run_in_silence() {
    for flags in ["yes", "--fail-on stdout:never yes", "--hold seq 1000000", "-c 'yes; true'"] {
        let dir = Scratch::new();
        dir.sh(&format!("(dobara --log log {flags}; echo $? >status) | head -1")).run().stderr("");
        assert_eq!((dir.read("status").as_str(), dir.events("log", "attempt").len()), ("141\n", 1), "{flags}");
    }
}

#[test]
fn a_daemon_that_holds_stdout_delays_nothing_and_survives_its_writes() {
    for flags in ["--hold --idle-timeout 1h", "--show failure"] {
        let dir = Scratch::new();
        dir.write(
            "daemon",
            "until [ -e go ]; do sleep 0.01; done; head -c 1000000 /dev/zero && echo late >&2 && touch survived",
        );
        dir.dobara(&format!("--name job --lock {flags}")).script("sh daemon & echo $! >pid").run().code(0);
        let _daemon = Noted::read(&dir, "pid");
        dir.dobara("--name job --lock touch go").run().code(0);
        dir.wait_for("survived");
    }
}

#[test]
fn show_failure_is_silent_about_a_success_even_after_retries() {
    let dir = Scratch::new();
    let script = "echo out; echo err >/dev/stderr; [ $DOBARA_ATTEMPT = 2 ]";
    dir.dobara("--delay 0 --show failure --on-retry 'echo hook'").script(script).run().code(0).stdout("").stderr("");
    dir.dobara("-n 1 --show failure")
        .script(script)
        .run()
        .code(1)
        .stdout("out\n")
        .stderr("err\ndobara: giving up after 1 attempt: exit 1\n");
    dir.sh(&format!("dobara -q -n 1 --show failure -c '{script}; echo never' 2>&1")).run().stdout("out\nerr\n");
    dir.dobara("--show failure -o file echo payload").run().code(0).stdout("");
    assert_eq!(dir.read("file"), "payload\n");
}

#[test]
fn a_daemons_later_output_still_reaches_a_redirected_file() {
    let dir = Scratch::new();
    dir.write("daemon", "until [ -e go ]; do sleep 0.01; done; echo late");
    dir.sh("dobara -c 'sh daemon & echo $! >pid; echo early' >file 2>/dev/null; touch go").run().code(0);
    let _daemon = Noted::read(&dir, "pid");
    crate::harness::eventually("both lines", || dir.read("file") == "early\nlate\n");
}

#[test]
fn no_fallback_follows_output_that_the_deadline_cut() {
    for flags in ["--hold", "--retry-on transient"] {
        let dir = Scratch::new();
        let run = format!("dobara {flags} --total-timeout 2 --fallback 'touch fell' seq 50000; echo $? >status");
        dir.sh(&format!("({run}) | until [ -s status ]; do sleep 0.01; done")).run();
        assert_eq!((dir.read("status").as_str(), dir.exists("fell")), ("124\n", false), "{flags}");
    }
}

#[test]
fn a_slow_reader_costs_a_late_writer_nothing() {
    let reader = "{ head -c 1; sleep 1.5; cat; } | tail -n 1";
    let writer = "mkfifo begun; { printf 0; : >begun; exec seq 300000; } & : <begun";
    Scratch::new().sh(&format!("dobara --retry-on transient -c '{writer}' | {reader}")).run().stdout("300000\n");
}

#[test]
fn show_holds_back_neither_the_log_nor_word_that_the_guards_are_off() {
    let dir = Scratch::new();
    dir.write("file", "");
    let ran = dir.dobara("--show failure --log - --lock --state file/x --state-errors ignore echo out").run().code(0);
    ran.stdout("").stderr_has("running unguarded").stderr_has(r#""event":"run""#);
}

#[test]
fn a_log_named_after_stderr_shares_it_with_the_messages() {
    let dir = Scratch::new();
    for name in ["/dev/stderr", "both"] {
        dir.sh(&format!("dobara -n 2 --delay 0 --log {name} false 2>both; grep -v ^dobara: both >log")).run().code(0);
        assert_eq!(dir.events("log", "attempt").len(), 2, "{name}");
    }
}

#[test]
fn output_that_show_cannot_keep_stops_the_run_once_and_is_no_success() {
    // The first is still running when the spool fills. The second may have ended by then.
    for command in
        ["-c 'echo >>ran; head -c 8000000 /dev/zero; sleep 600'", "-c 'echo >>ran; head -c 1100000 /dev/zero'"]
    {
        let dir = Scratch::new();
        let ran = dir.dobara(&format!("--name job --state state --log log --delay 0 --show failure {command}"));
        ran.env("TMPDIR", "missing").run().code(125).stderr_has("cannot spool");
        assert_eq!((dir.read("ran").as_str(), dir.column("log", "run", "exit_code")), ("\n", serde_json::json!([125])));
        assert!(dir.dobara("status --state state --json job").run().json()[0]["last_success"].is_null());
    }
}

#[test]
fn show_gives_only_the_end_of_a_failed_attempts_held_output() {
    let ran = Scratch::new().dobara("--delay 0 --show failure -o dump").script("seq 500000; false").run().code(1);
    assert!(ran.err.len() < 100_000 && ran.err.matches("\n500000\n").count() == 5);
    ran.stderr_has("the first 3372511 bytes of the failed attempt's output are left out");
}

#[test]
#[ignore = "needs root and unshare"]
fn a_bind_mounted_output_file_is_overwritten_once_the_output_is_whole() {
    let dir = Scratch::new();
    let server = crate::harness::server::Server::script([crate::harness::server::Reply::ok("new\n")]);
    for run in [
        "-o to/file echo new".into(),
        format!("http -o to/file {}", server.url("/")),
        format!("http -C - -o to/file {}", server.url("/")),
    ] {
        dir.write("host", "old and longer");
        dir.write("to/file", "");
        dir.sh(&format!("unshare -m sh -c 'mount --bind host to/file; dobara {run}'")).run().code(0);
        assert_eq!((dir.read("host").as_str(), dir.path("to").read_dir().unwrap().count()), ("new\n", 1));
    }
}

#[test]
fn a_daemon_survives_an_upgrade_of_dobara_during_the_run() {
    let dir = Scratch::new();
    dir.write("daemon", "until [ -e go ]; do sleep 0.01; done; echo late && touch survived");
    let run = "./old --hold -c 'rm old; sh daemon & echo $! >pid'";
    dir.sh(&format!("cp {} old; {run}; touch go", crate::harness::binary().display())).run().code(0);
    let _daemon = Noted::read(&dir, "pid");
    dir.wait_for("survived");
}
