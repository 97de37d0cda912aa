//! `--tests` and `--quarantine`. The tests here stand in for an adapter; each other file drives a real runner.

mod cargo;
mod go;
mod maven;
mod node;
mod pytest;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Call, Scratch};

/// A file that a script in `.ci/runners/` has installed.
#[track_caller]
pub fn installed(path: &str) -> PathBuf {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map_or_else(|| std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let path = cache.join("dobara-build/runners").join(path);
    assert!(path.exists(), "{path:?} is missing; run `.ci/run test_runners`");
    path
}

/// A command that tells of these tests as an adapter would, and then runs `rest`.
fn telling(dir: &Scratch, flags: &str, tests: &[(&str, &str, &str)], rest: &str) -> Call {
    let test = |(name, result, error): &(&str, &str, &str)| json!({"event": "test", "name": name, "result": result, "error": error});
    let records = [json!({"event": "runner", "runner": "made-up"})].into_iter().chain(tests.iter().map(test));
    dir.write("records", records.map(|record| format!("{record}\n")).collect::<String>());
    let script = format!(r#"echo ran >>trace; cat records >>"$DOBARA_TEST_SESSION/records.jsonl"; {rest}"#);
    dir.dobara(&format!("--tests --log log {flags}")).script(&script)
}

fn settings(dir: &Scratch, flags: &str) -> Value {
    telling(dir, flags, &[], r#"cat "$DOBARA_TEST_SESSION/settings.json""#).run().code(0).json()
}

#[test]
fn the_command_runs_once_and_keeps_its_status() {
    let dir = Scratch::new();
    let tests = [("a.py::one", "flaky", "boom"), ("a.py::two", "failed", "")];
    telling(&dir, "", &tests, "exit 4").run().code(4).stderr_has("the job failed: exit 4: 1 test failed: a.py::two");
    assert_eq!(dir.read("trace"), "ran\n");
    let run = &dir.events("log", "run")[0];
    assert_eq!((&run["flaky_tests"], &run["failed_tests"]), (&json!(["a.py::one"]), &json!(["a.py::two"])));
    telling(&dir, "-t 200ms", &[], "sleep 600").run().code(124);
}

#[test]
fn a_flaky_test_is_named_once_with_its_first_error_in_every_report() {
    let dir = Scratch::new();
    let tests =
        [("a::<b>", "flaky", "\n\x1b[31mno https://me:hunter22@db/\x1b[0m\nmore"), ("a::<b>", "flaky", "later")];
    let call = telling(&dir, "", &tests, "true").env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary");
    let ran = call.run().code(0).stderr_has("dobara: flaky test: a::<b>\ndobara:   no https://***@db/\n");
    let ran = ran.stderr_has("only on a retry:%0Aa::<b> (no https://***@db/)\n").stderr_lacks("later");
    assert_eq!(ran.err.matches("flaky test:").count(), 1);
    assert!(dir.read("summary").contains("- a::&#60;b&#62; (no https"), "{}", dir.read("summary"));
    assert_eq!(dir.events("log", "run")[0]["test_errors"], json!({"a::<b>": "no https://***@db/"}));
}

#[test]
fn fail_on_flaky_spares_only_a_quarantined_test() {
    let (dir, tests) = (Scratch::new(), [("a::b", "flaky", "")]);
    telling(&dir, "--fail-on-flaky", &tests, "true").run().code(1).stderr_has("1 test passed only on a retry: a::b");
    dir.write("list", "a::b\n");
    telling(&dir, "--fail-on-flaky --quarantine list", &tests, "true").run().code(0);
    let others =
        (1..10_000).map(|number| format!("src/cart{number}.test.js::the cart > adds up its items > in euros\n"));
    dir.write("list", others.collect::<String>() + "a::b\n");
    telling(&dir, "--fail-on-flaky --quarantine list", &tests, "true").run().code(0);
}

#[test]
fn the_adapters_are_told_the_attempts_the_limit_and_the_quarantine() {
    let dir = Scratch::new();
    let root = dir.path("").canonicalize().unwrap();
    assert_eq!(
        settings(&dir, ""),
        json!({"attempts": 3, "max_failed": 10, "fail_on_flaky": false, "quarantine": [], "quarantine_pattern": null, "root": root})
    );
    dir.write("list", "\u{feff}# flaky\r\n\r\n  a::b # until 2999-01-01\r\na::old # until 2020-01-01\r\n");
    let told = settings(&dir, "-n 5 --max-failed-tests 2 --quarantine list");
    assert!(told["attempts"] == 5 && told["max_failed"] == 2 && told["quarantine"] == json!(["a::b"]), "{told}");
    let tests = [("a::b", "quarantined", "boom"), ("a::c", "skipped", "")];
    let ran = telling(&dir, "--quarantine list", &tests, "true").run().code(0);
    ran.stderr_has("the quarantine of a::old ended on 2020-01-01")
        .stderr_has("quarantined test failed: a::b")
        .stderr_has("1 test in quarantine did not run: a::c");
    assert_eq!(dir.events("log", "run")[2]["quarantined_tests"], json!(["a::b"]));
}

#[test]
fn a_quarantine_that_cannot_be_read_stops_the_run_before_it_starts() {
    let dir = Scratch::new();
    dir.write("list", "a::b\ntest_total\n");
    telling(&dir, "--quarantine list", &[], "true").run().refused("quarantine list: line 2: ");
    telling(&dir, "--quarantine gone", &[], "true").run().refused("gone");
    assert!(!dir.exists("trace"));
}

#[test]
fn a_command_with_no_runner_says_so_and_leaves_no_file() {
    let dir = Scratch::new();
    let ran = dir.dobara("--tests").script(r#"ls -ld "$DOBARA_TEST_SESSION""#).run().code(0);
    ran.stdout_has("drwx------").stderr_has("saw no test runner").stderr_has("--junit");
    assert_eq!(dir.list("."), "");
}

#[test]
fn a_flag_that_tests_would_ignore_is_refused() {
    let dir = Scratch::new();
    for flags in ["--delay 1s", "--retry-on 1", "--junit r.xml", "--each list", "--cache 1h", "--attempts unlimited"] {
        dir.dobara(&format!("--tests {flags}")).steps("touch ran").run().refused(flags.split(' ').next().unwrap());
    }
    dir.dobara("--quarantine list").steps("touch ran").run().refused("needs --tests");
    assert!(!dir.exists("ran"));
    dir.dobara("plan --tests -n 4").run().code(0).stdout_has("each test gets up to 4 attempts");
}
