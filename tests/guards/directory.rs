//! The state directory, and what can go wrong with it.

use std::time::Duration;

use serde_json::json;

use super::Site;
use crate::harness::{DEFAULT_STATE, Scratch};

#[test]
fn writers_killed_at_random_lose_no_finished_update() {
    let site = Site::in_directory();
    site.dobara("pause x").run().code(0);
    // The kills are spread over the time that a run takes.
    let step = if cfg!(windows) { 1000 } else { 100 };
    let (mut started, mut finished) = (0, 0);
    for round in 0..25u64 {
        let mut writers: Vec<_> = (0..6).map(|_| site.call("true").spawn()).collect();
        for (index, writer) in (0..).zip(&mut writers).skip(1) {
            std::thread::sleep(Duration::from_micros((round * 7 + index * 13) % 20 * step));
            writer.kill();
        }
        for run in writers.into_iter().rev().map(|writer| writer.finish().stderr_lacks("warning")) {
            started += 1;
            finished += u64::from(run.status.code() == Some(75));
        }
        assert!((finished..=started).contains(&site.record()["rejected"].as_u64().unwrap()));
    }
    assert!(finished >= 25);
}

fn no_update_is_lost_among_competing_writers(site: &Site) {
    assert_eq!(site.crowd(20, "--breaker 1000 -n 5 false"), [1; 20]);
    assert_eq!(site.status()["failures"], 100);
}

on_both_stores!(no_update_is_lost_among_competing_writers);

#[test]
fn a_draft_left_by_a_killed_writer_is_harmless() {
    let site = Site::in_directory();
    site.scratch.write("state/x.new", "half a rec".repeat(100));
    site.run("--breaker 5 false").code(1).stderr_lacks("warning");
    assert_eq!(site.status()["failures"], 1);
}

#[test]
fn garbage_is_moved_aside_by_one_of_the_callers() {
    for garbage in ["", "\0\0\0", "{\"v\": 1, \"breaker\": 7}"] {
        let site = Site::in_directory();
        site.scratch.write("state/x.json", garbage);
        let runs: Vec<_> = (0..5).map(|_| site.call("--breaker 9 false").spawn()).collect();
        let warned = runs.into_iter().map(|run| run.finish().code(1)).filter(|run| run.err.contains("x.json.corrupt"));
        assert_eq!(warned.count(), 1);
        assert_eq!(site.scratch.read("state/x.json.corrupt"), garbage);
        assert_eq!(site.status()["failures"], 5);
    }
}

#[test]
fn a_newer_format_is_refused_and_untouched() {
    let site = Site::in_directory();
    site.scratch.write("state/x.json", r#"{"v": 2}"#);
    site.run("echo ran").refused("from a newer dobara");
    site.dobara("reset x").run().refused("from a newer dobara");
    site.run("--state-errors ignore echo ran").code(0).stdout("ran\n");
    assert_eq!(site.scratch.read("state/x.json"), r#"{"v": 2}"#);
}

#[test]
fn format_one_is_honoured() {
    let site = Site::in_directory();
    site.scratch.write("state/x.json", include_str!("../fixtures/state-v1.json"));
    site.run("--breaker 3 --rate 1/s false").code(1).stderr_lacks("warning");
    let record = site.record();
    assert_eq!(json!([record["breaker"]["state"], record["rejected"]]), json!(["open", 7]));
}

#[test]
fn a_directory_that_cannot_be_written_is_named() {
    let site = Site::in_directory();
    site.scratch.write("file", "");
    site.run("--lock --state file/state echo ran").refused("file/state");
    site.run("--lock --state file/state --state-errors ignore echo ran")
        .code(0)
        .stdout("ran\n")
        .stderr_has("unguarded");
}

#[test]
fn the_default_directory_ignores_xdg_state_home() {
    let scratch = Scratch::new();
    scratch.dobara("--name x true").env("XDG_STATE_HOME", scratch.path("xdg")).run().code(0);
    assert!(scratch.path(DEFAULT_STATE).join("x.json").exists() && !scratch.exists("xdg"));
}

#[test]
fn the_record_does_not_grow_with_use() {
    let site = Site::in_directory();
    site.run("-q --breaker 100%/1h --min-calls 9999 --rate 99999/s --budget 10% --budget-min 999 -n 200 false").code(1);
    assert_eq!(site.status()["failures"], 200);
    assert!(site.scratch.read("state/x.json").len() < 2000);
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    use nix::unistd::Uid;

    use super::*;

    #[test]
    fn a_read_only_directory_is_named_even_if_its_lock_file_is_writable() {
        let site = Site::in_directory();
        site.run("true").code(0);
        site.scratch.copy_binary();
        let chmod = |path, mode| fs::set_permissions(site.scratch.path(path), Permissions::from_mode(mode)).unwrap();
        for (path, mode) in [("", 0o755), ("state", 0o555), ("state/x.locks", 0o666), ("state/x.json", 0o666)] {
            chmod(path, mode);
        }
        // The shell waits out any other test's child that still has the copy open for writing.
        let mut call =
            site.scratch.sh("until ./dobara true 2>/dev/null; do :; done; ./dobara --state state --name x echo ran");
        if Uid::effective().is_root() {
            call.command.uid(65534);
        }
        call.run().refused("cannot write to the state directory state");
        chmod("state", 0o700);
    }

    #[test]
    fn losing_the_state_after_the_start_is_only_a_warning() {
        let script = "rm -rf state; touch state; test $DOBARA_ATTEMPT = 3";
        let run = Site::in_directory().call("--lock --breaker 1 -n 3").script(script).run().code(0);
        assert_eq!(run.err.matches("warning").count(), 1, "{}", run.err);
    }

    #[test]
    fn the_default_directory_is_private() {
        let scratch = Scratch::new();
        scratch.dobara("--name x true").run().code(0);
        let mode = |path| fs::metadata(scratch.path(path)).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(".local/state/dobara"), mode(".local/state/dobara/x.json")), (0o700, 0o600));
    }
}
