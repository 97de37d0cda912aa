//! Stdout is the payload's alone: live, held, written to a file, or shown only on failure.

use std::io::Read;

use crate::harness::{Noted, Scratch, TEMPORARY, eventually};
use crate::stdin::varied;

const HALF_THEN_WHOLE: &str = "print half, fail-until 2, echo +rest";

#[test]
fn every_byte_and_the_status_come_through() {
    let dir = Scratch::new();
    dir.write("big", varied(5_000_000));
    for flags in ["", "--fail-on stdout:never", "--show failure"] {
        assert!(dir.dobara(&format!("-n 1 {flags}")).steps("cat big, exit 7").run().code(7).bytes == varied(5_000_000));
    }
    assert!(dir.dobara("--hold cat big").run().code(0).bytes == varied(5_000_000));
}

#[test]
fn hold_shows_a_failed_attempt_only_where_stdout_is_a_log() {
    let dir = Scratch::new();
    dir.dobara("-q --delay 0 --hold").steps(HALF_THEN_WHOLE).merged().run().stdout("halfhalf+rest\n");
    dir.dobara("-q --delay 0 --hold").steps(HALF_THEN_WHOLE).run().stdout("half+rest\n").stderr("");
}

#[test]
fn a_redirected_file_is_held_unless_it_is_a_log_or_live() {
    let dir = Scratch::new();
    let call = |flags| dir.dobara(&format!("-q --delay 0 {flags}")).steps(HALF_THEN_WHOLE);
    call("").stdout_to(dir.create("held")).run().code(0);
    call("--live").stdout_to(dir.create("live")).run().code(0);
    let shared = dir.create("shared");
    call("").stdout_to(shared.try_clone().unwrap()).stderr_to(shared).run().code(0);
    assert_eq!(
        [dir.read("held"), dir.read("live"), dir.read("shared")],
        ["half+rest\n", "halfhalf+rest\n", "halfhalf+rest\n"]
    );
}

#[test]
fn an_output_file_changes_only_on_success() {
    let dir = Scratch::new();
    dir.write("to/out", "old");
    dir.dobara("-n 1 -o to/out").steps("echo new, false").run().code(1).stdout("").stderr_lacks("new");
    assert_eq!(dir.read("to/out"), "old");
    dir.dobara("--delay 0 -o to/out").steps(HALF_THEN_WHOLE).run().code(0).stdout("");
    assert_eq!([dir.read("to/out"), dir.list("to")], ["half+rest\n", "out"]);
}

#[test]
fn a_reader_that_goes_away_ends_the_run_in_silence() {
    let script = if cfg!(windows) { "-c yes" } else { "-c 'yes; true'" };
    for flags in ["yes", "--fail-on stdout:never yes", "--hold helper seq 1000000", script] {
        let (dir, (mut reader, writer)) = (Scratch::new(), std::io::pipe().unwrap());
        let running = dir.dobara(&format!("--log log {flags}")).stdout_to(writer).spawn();
        reader.read_exact(&mut [0]).unwrap();
        drop(reader);
        let status = running.finish().stderr("").shell_status();
        assert_eq!((status, dir.events("log", "attempt").len()), (141, 1), "{flags}");
    }
}

#[test]
fn a_daemon_that_holds_stdout_delays_nothing_and_survives_its_writes() {
    for flags in ["--hold --idle-timeout 1h", "--show failure"] {
        let dir = Scratch::new();
        let daemon = "spawn note pid then await go then zeros 1000000 then stderr echo late then touch survived";
        dir.dobara(&format!("--name job --lock {flags}")).steps(daemon).merged().run().code(0);
        let _daemon = Noted::read(&dir, "pid");
        dir.dobara("--name job --lock touch go").run().code(0);
        dir.wait_for("survived");
    }
}

#[test]
fn show_failure_is_silent_about_a_success_even_after_retries() {
    let dir = Scratch::new();
    // Where it can, the command opens stderr anew, which would truncate a file.
    let to_stderr = if cfg!(unix) { "write /dev/stderr" } else { "stderr" };
    let steps = &format!("echo out, {to_stderr} echo err, fail-until 2");
    dir.dobara("--delay 0 --show failure --on-retry 'echo hook'").steps(steps).merged().run().code(0).stdout("");
    dir.dobara("-n 1 --show failure")
        .steps(steps)
        .run()
        .code(1)
        .stdout("out\n")
        .stderr("err\ndobara: giving up after 1 attempt: exit 1\n");
    dir.dobara("-q -n 1 --show failure").steps(steps).merged().run().stdout("out\nerr\n");
    dir.dobara("--show failure -o file echo payload").run().code(0).stdout("");
    assert_eq!(dir.read("file"), "payload\n");
}

#[test]
fn a_daemons_later_output_still_reaches_a_redirected_file() {
    let dir = Scratch::new();
    let call = dir.dobara("").steps("spawn note pid then await go then echo late, echo early");
    call.stdout_to(dir.create("file")).stderr_to(std::process::Stdio::null()).run().code(0);
    let _daemon = Noted::read(&dir, "pid");
    dir.write("go", "");
    eventually("both lines", || dir.read("file") == "early\nlate\n");
}

#[test]
fn no_fallback_follows_output_that_the_deadline_cut() {
    for flags in ["--hold", "--retry-on transient"] {
        let (dir, (_never_read, pipe)) = (Scratch::new(), std::io::pipe().unwrap());
        let call = dir.dobara(&format!("{flags} --total-timeout 2 --fallback 'touch fell'")).steps("seq 50000");
        call.stdout_to(pipe).run().code(124);
        assert!(!dir.exists("fell"), "{flags}");
    }
}

#[test]
fn a_slow_reader_costs_a_late_writer_nothing() {
    let (dir, (mut reader, pipe)) = (Scratch::new(), std::io::pipe().unwrap());
    let writer = "spawn print 0 then touch begun then seq 300000, await begun, note pid";
    let _running = dir.dobara("--retry-on transient").steps(writer).stdout_to(pipe).spawn();
    reader.read_exact(&mut [0]).unwrap();
    let command = Noted::read(&dir, "pid");
    eventually("the command ends", || !command.is_alive());
    // The reader is slow on purpose: it outlasts the second that a late writer gets from the command's end.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert_eq!(std::io::read_to_string(reader).unwrap().lines().last(), Some("300000"));
}

#[test]
fn show_holds_back_neither_the_log_nor_word_that_the_guards_are_off() {
    let dir = Scratch::new();
    dir.write("file", "");
    let ran = dir.dobara("--show failure --log - --lock --state file/x --state-errors ignore echo out").run().code(0);
    ran.stdout("out\n").stderr_has("running unguarded").stderr_has(r#""event":"run""#);
}

#[test]
fn a_log_named_after_stderr_shares_it_with_the_messages() {
    let dir = Scratch::new();
    #[allow(clippy::single_element_loop, reason = "Unix has a second case")]
    for name in [
        "both",
        #[cfg(unix)]
        "/dev/stderr",
    ] {
        dir.dobara(&format!("-n 2 --delay 0 --log {name} false")).stderr_to(dir.create("both")).run().code(1);
        let both = dir.read("both");
        dir.write("log", both.split_inclusive('\n').filter(|line| !line.starts_with("dobara:")).collect::<String>());
        assert_eq!(dir.events("log", "attempt").len(), 2, "{name}");
    }
}

#[test]
fn output_that_show_cannot_keep_stops_the_run_once_and_is_no_success() {
    // The first is still running when the spool fills. The second may have ended by then.
    for steps in ["append ran echo, zeros 8000000, sleep 600", "append ran echo, zeros 1100000"] {
        let dir = Scratch::new();
        let ran = dir.dobara("--name job --state state --log log --delay 0 --show failure").steps(steps);
        ran.env(TEMPORARY, "missing").merged().run().code(125).stdout_has("cannot spool");
        assert_eq!((dir.read("ran").as_str(), dir.column("log", "run", "exit_code")), ("\n", serde_json::json!([125])));
        assert!(dir.dobara("status --state state --json job").run().json()[0]["last_success"].is_null());
    }
}

#[test]
fn show_gives_only_the_size_of_a_failed_attempts_data() {
    let ran = Scratch::new().dobara("--delay 0 --show failure -o dump").steps("seq 500000, false").run().code(1);
    assert_eq!(ran.stderr_lacks("500000").err.matches("discarded 3388895 bytes").count(), 5);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};

    use nix::sys::signal::Signal;

    use super::*;

    #[test]
    fn an_output_file_behind_a_link_changes_only_on_success_and_keeps_its_mode() {
        let dir = Scratch::new();
        dir.write("real/out", "old");
        dir.sh("chmod 640 real/out; ln -s real/out link").run().code(0);
        dir.dobara("-n 1 -o link").script("echo new; false").run().code(1).stdout("").stderr_lacks("new");
        assert_eq!(dir.read("real/out"), "old");
        dir.dobara("--delay 0 -o link").steps(HALF_THEN_WHOLE).run().code(0).stdout("");
        assert_eq!(dir.read("real/out"), "half+rest\n");
        assert!(dir.path("link").is_symlink());
        assert_eq!(dir.path("real/out").metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(dir.path("real").read_dir().unwrap().count(), 1);
    }

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs strace"]
    fn a_file_is_on_disk_before_it_replaces_another() {
        let server = crate::harness::server::Server::script([crate::harness::server::Reply::ok("new\n")]);
        let url = server.url("/");
        for run in ["-o out echo new".into(), format!("http -o out {url}"), format!("http -C - -o out {url}")] {
            let dir = Scratch::new();
            dir.write("out", "old");
            dir.sh(&format!("strace -f -o calls -e trace=fsync,/rename dobara {run}")).run().code(0);
            let calls = dir.read("calls");
            let order = calls
                .lines()
                .filter(|line| !line.contains("resumed>"))
                .filter_map(|line| ["fsync(", "rename"].into_iter().find(|call| line.contains(call)));
            assert_eq!(order.collect::<Vec<_>>(), ["fsync(", "rename", "fsync("], "{calls}");
        }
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
        dir.sh(&format!("mkfifo fifo; cat fifo & dobara --delay 0 -o fifo helper {HALF_THEN_WHOLE}; wait"))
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
        let shown = dir.sh(&format!("ulimit -f 3000; dobara -n 1 --show failure -c '{big}'")).merged().run();
        shown.code(125).stdout_has("cannot spool");
        #[cfg(target_os = "linux")]
        dir.sh("dobara --hold echo small >/dev/full").run().refused("cannot write to stdout");
    }

    #[test]
    #[cfg(target_os = "linux")]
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
    #[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
    fn a_daemon_survives_an_upgrade_of_dobara_during_the_run() {
        let dir = Scratch::new();
        dir.write("daemon", "until [ -e go ]; do sleep 0.01; done; echo late && touch survived");
        let run = "./old --hold -c 'rm old; sh daemon & echo $! >pid'";
        dir.sh(&format!("cp {} old; {run}; touch go", crate::harness::binary().display())).run().code(0);
        let _daemon = Noted::read(&dir, "pid");
        dir.wait_for("survived");
    }
}
