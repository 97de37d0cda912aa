//! `--print-env` and `--summary`.

use super::{FLAKY, calls, in_bin, with_programs};
use crate::harness::{Call, Scratch};

const FLAKY_TEST: &str =
    r#"echo '{"event":"test","name":"a::b","result":"flaky"}' >>"$DOBARA_TEST_SESSION/records.jsonl""#;

fn bash(dir: &Scratch, script: &str) -> Call {
    in_bin(dir, dir.program("bash").args(["-c", script]))
}

#[test]
fn the_lines_cover_the_rest_of_a_shell_and_bash_sums_up_at_its_exit() {
    let dir = with_programs("git", FLAKY);
    dir.write_program("venv/pip", FLAKY);
    let script = format!(
        r#"set -eu; trap 'echo "own trap $?"' EXIT; eval "$(dobara --network --tests --delay 0 --print-env)"
        git fetch >&2; PATH=$HOME/venv:$PATH; pip install x >&2; {FLAKY_TEST}; exit 3"#
    );
    let ran = bash(&dir, &script).run().code(3).stdout("own trap 3\n");
    ran.stderr_has("--network retried 2 commands").stderr_has("flaky test: a::b");
}

#[test]
fn a_summary_logs_a_pass_only_if_the_shell_succeeded() {
    let dir = with_programs("git", FLAKY);
    let runner = r#"echo '{"event":"runner","runner":"r"}' >>"$DOBARA_TEST_SESSION/records.jsonl""#;
    for (rest, status) in [("true", 0), ("exit 2", 2), ("dobara --summary --log log", 0)] {
        bash(&dir, &format!(r#"eval "$(dobara --tests --log log --print-env)"; {runner}; {rest}"#)).run().code(status);
    }
    assert_eq!(dir.column("log", "run", "other_tests"), serde_json::json!(["passed", "unknown"]));
}

#[test]
fn a_subshell_does_not_run_its_parents_trap() {
    let dir = with_programs("git", FLAKY);
    let script = r#"trap 'echo parent' EXIT; : | { eval "$(dobara --network --delay 0 --print-env)"; git fetch; }"#;
    bash(&dir, script).run().code(0).stdout("output 2\nparent\n").stderr_has("retried 1 command");
}

#[test]
fn a_summary_can_fail_on_a_flake() {
    let dir = with_programs("git", FLAKY);
    let inner = format!("{FLAKY_TEST}; dobara --summary --fail-on-flaky");
    dir.sh(r#"dobara --tests -- sh -c "$INNER""#).env("INNER", inner).run().code(1).stderr_lacks("saw no test runner");
    let script = format!(r#"eval "$(dobara --tests --print-env)"; {FLAKY_TEST}; dobara --summary --fail-on-flaky"#);
    bash(&dir, &script).run().code(1).stderr_has("1 test passed only on a retry");
}

#[test]
fn sh_asks_for_the_summary_which_tells_only_what_is_new() {
    let dir = with_programs("git", FLAKY);
    let script = format!(
        r#"eval "$(dobara --network --tests --delay 0 --print-env)"; git fetch; {FLAKY_TEST}
        dobara --summary 2>first; dobara --summary 2>second"#
    );
    in_bin(&dir, dir.sh(&script)).run().code(0);
    assert!(dir.read("first").contains("git fetch succeeded") && dir.read("first").contains("a::b"));
    assert_eq!((dir.read("second").as_str(), calls(&dir).len()), ("", 2));
}

#[test]
fn the_lines_for_github_carry_node_options_in_bash_env() {
    let dir = with_programs("git", FLAKY);
    let printed = in_bin(&dir, dir.dobara("--network --tests --delay 0 --print-env --env-format github")).run().code(0);
    assert!(!printed.out.contains("NODE_OPTIONS"));
    let step = bash(&dir, r#"git fetch >&2; bash -c 'echo "$NODE_OPTIONS"'"#).env("NODE_OPTIONS", "--own");
    let lines = printed.out.lines().map(|line| line.split_once('=').unwrap());
    let ran = lines.fold(step, |step, (name, value)| step.env(name, value)).run().code(0).stdout_has("--own --require");
    assert_eq!((ran.out.matches("--require").count(), calls(&dir).len()), (1, 2));
}

#[test]
fn maven_gets_no_reruns_that_nothing_would_check() {
    let dir = with_programs("git", FLAKY);
    let printed = in_bin(&dir, dir.dobara("--tests --print-env")).run().code(0).stdout_has("PYTHONPATH");
    assert!(!printed.out.contains("rerunFailingTestsCount"));
}
