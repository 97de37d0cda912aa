//! The five condition flags, on exit codes, signals and output.

use serde_json::json;

use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

/// The exit status, and how many of three attempts were made.
fn judged(flags: &str, steps: &str) -> (i32, usize) {
    judged_command(flags, &["helper", steps])
}

fn judged_command(flags: &str, command: &[&str]) -> (i32, usize) {
    let dir = Scratch::new();
    let ran = dir.dobara(&format!("-n 3 --delay 0 --log log {flags}")).args(command).run();
    (ran.status.code().unwrap(), dir.events("log", "attempt").len())
}

#[test]
fn codes_decide_success_and_retries() {
    assert_eq!(judged("--retry-on 1,75-78", "exit 76"), (76, 3));
    assert_eq!(judged("--retry-on 1 --retry-on 2", "exit 2"), (2, 3));
    assert_eq!(judged("--retry-on 1,75-78", "exit 2"), (2, 1));
    assert_eq!(judged("--retry-on any --stop-on 2", "exit 2"), (2, 1));
    assert_eq!(judged("--success-on 2", "exit 2"), (0, 1));
    assert_eq!(judged("--success-on 2", "exit 0"), (0, 1));
    assert_eq!(judged("--fail-on 0 --retry-on 9", "exit 0"), (1, 3));
    assert_eq!(judged("--until 1-255", "on-attempt 2 exit 1"), (0, 2));
    assert_eq!(judged("--until 5 --retry-on 9", "exit 4"), (4, 3));
    assert_eq!(judged("--retry-on transient", "exit 75"), (75, 3));
}

#[test]
#[cfg(unix)]
fn signals_match_by_name_and_as_a_shell_counts_them() {
    for (flags, attempts) in [
        ("", 3),
        ("--retry-on signal", 3),
        ("--retry-on 137", 3),
        ("--retry-on signal:TERM", 1),
        ("--stop-on signal:KILL", 1),
    ] {
        assert_eq!(judged_command(flags, &["-c", "kill -KILL $$"]), (137, attempts), "{flags}");
    }
}

#[test]
fn a_timeout_is_retried_unless_stopped() {
    assert_eq!(judged("--retry-on 3 -t 50ms", "sleep 600"), (124, 3));
    assert_eq!(judged("--stop-on timeout -t 50ms", "sleep 600"), (124, 1));
}

#[test]
fn output_conditions_work_in_all_five_flags() {
    assert_eq!(judged("--retry-on stderr:busy", "stderr echo busy, exit 2"), (2, 3));
    assert_eq!(judged("--retry-on stderr:busy", "echo busy, exit 2"), (2, 1));
    assert_eq!(judged("--retry-on stdout:busy", "stderr echo busy, exit 2"), (2, 1));
    assert_eq!(judged("--stop-on output:denied", "stderr echo denied, exit 2"), (2, 1));
    assert_eq!(judged("--success-on 'output:already exists'", "echo it already exists, exit 2"), (0, 1));
    assert_eq!(judged("--fail-on stdout:ERROR", "echo ERROR"), (1, 3));
    assert_eq!(judged("--until stdout:a2 --until stderr:b", "echo a@DOBARA_ATTEMPT, stderr echo b"), (0, 2));
    assert_eq!(judged("--until stdout:ready", "echo ready, exit 2"), (2, 3));
}

#[test]
fn a_pattern_matches_awkward_output() {
    for printed in [
        r"print \xff\xfe\x0aerror: a\xffb\x2c c\x0a",
        r"print \x1b[1;31merror\x1b[0m: a-b\x2c c\x1b[K\x0a",
        r"print first\x0d\x0aerror: a-b\x2c c\x0d\x0a",
    ] {
        assert_eq!(judged("--success-on 'stdout:^error: a.b, c$'", &format!("{printed}, false")), (0, 1), "{printed}");
    }
    assert_eq!(judged(r"--success-on 'stdout:a\sb'", "print x\na\nb\ny\n, false"), (1, 3));
}

#[test]
fn a_pattern_matches_a_line_that_comes_in_two_parts() {
    let dir = Scratch::new();
    let call = dir.dobara("-n 3 --delay 0 --log log --live --success-on 'stdout:^error: a.b, c$'");
    let running = call.steps(r"print err, await go, print or: a-b\x2c c, false").spawn();
    running.stdout.wait_for("err");
    dir.write("go", "");
    running.finish().code(0);
    assert_eq!(dir.events("log", "attempt").len(), 1);
}

#[test]
fn matched_output_is_still_live_and_unchanged() {
    let dir = Scratch::new();
    let mut running = dir
        .dobara("--live --fail-on output:never")
        .steps(r"print \x1b[1m\xffpart, stderr print err, read")
        .open_stdin()
        .spawn();
    running.stdout.wait_for("part");
    running.stderr.wait_for("err");
    running.stdin = None;
    assert_eq!(running.finish().code(0).bytes, b"\x1b[1m\xffpart");
}

#[test]
fn streams_that_share_a_log_keep_their_order() {
    let steps = [1, 2, 3, 4, 5].map(|n| format!("echo o{n}, stderr echo e{n}")).join(", ");
    let ran = Scratch::new().dobara("--retry-on transient").steps(&steps).merged().run();
    ran.stdout("o1\ne1\no2\ne2\no3\ne3\no4\ne4\no5\ne5\n");
}

/// As `judged`, for a command that prints the document and then takes the steps.
fn judged_json(flags: &str, document: impl AsRef<[u8]>, steps: &str) -> (i32, usize) {
    let dir = Scratch::new();
    dir.write("document", document);
    let call = dir.dobara(&format!("-n 3 --delay 0 --log log {flags}"));
    let ran = call.steps(&format!("stderr echo noise, cat document, {steps}")).merged().run();
    (ran.status.code().unwrap(), dir.events("log", "attempt").len())
}

#[test]
fn json_conditions_work_in_all_five_flags() {
    let document = r#"{"db": {"status": "ready"}, "status": "a,b"}"#;
    assert_eq!(judged_json("--until json:.status=ready", document, "true"), (1, 3));
    assert_eq!(judged_json("--until json:.db.status=ready --until json:.status=a,b", document, "true"), (0, 1));
    assert_eq!(judged_json("--fail-on json:.status!=ready", document, "true"), (1, 3));
    assert_eq!(judged_json("--success-on 7,json:.status=a,b", document, "exit 2"), (0, 1));
    assert_eq!(judged_json("--retry-on json:.status=busy", document, "exit 2"), (2, 1));
    assert_eq!(judged_json("--stop-on json:.status=a,b", document, "exit 2"), (2, 1));
    Scratch::new().dobara("plan --until json:.a=1 --retry-on 503").run().code(0);
    Scratch::new().dobara("--until json:status=1 -- true").run().refused("json:.items[0].state=ready");
}

#[test]
fn json_is_read_as_programs_print_it() {
    let utf16: Vec<u8> = "\u{feff}{\"a\":1}\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for document in [&b"\xef\xbb\xbf{\r\n\"a\": 1\r\n}\r\n\r\n"[..], b"\x1b[1m{\"a\":\x1b[0m1}", &utf16] {
        assert_eq!(judged_json("--until json:.a=1", document, "true"), (0, 1), "{document:?}");
    }
}

#[test]
fn json_over_the_limit_passes_no_check() {
    let padded = |size: usize| format!("{{\"a\":1}}{}", " ".repeat(size - 7));
    assert_eq!(judged_json("--until json:.a=1", padded(8 << 20), "true"), (0, 1));
    for (flag, ended) in [("--until", (1, 1)), ("--fail-on", (1, 1)), ("--retry-on", (0, 1))] {
        assert_eq!(judged_json(&format!("{flag} json:.a=1"), padded((8 << 20) + 1), "true"), ended, "{flag}");
    }
}

#[test]
fn an_error_page_does_not_end_a_wait_for_another_state() {
    let done = r#"{"state":"done"}"#;
    let server = Server::script(["<html>", r#"{"error":1}"#, r#"{"state":"pending"}"#, done].map(Reply::ok));
    let ran = Scratch::new().dobara(&format!("http --delay 0 --until json:.state!=pending {}", server.url("/"))).run();
    ran.code(0).stdout(done).stderr_has("not one JSON document").stderr_has("the JSON has no .state");
}

#[test]
fn waiting_for_an_until_is_not_flakiness() {
    let dir = Scratch::new();
    let poll = |name: &str, steps: &str| {
        let call = dir.dobara(&format!("--delay 0 --log log --name {name} --until json:.=3"));
        call.env("GITHUB_ACTIONS", "true").steps(steps).run().code(0)
    };
    poll("patient", "echo @DOBARA_ATTEMPT").stderr_lacks("::warning");
    poll("shaky", "echo @DOBARA_ATTEMPT, fail-until 2").stderr_has("::warning").stderr_has("(exit 1)\n");
    assert_eq!(dir.column("log", "attempt", "waiting"), json!([true, true, null, null, true, null]));
    assert_eq!(dir.column("log", "run", "waiting_attempts"), json!([2, 1]));

    let stats = dir.dobara("stats --json log").run().json();
    let counts = ["retries", "waiting_retries", "succeeded_after_retry", "succeeded_after_waiting"];
    assert_eq!(counts.map(|count| stats[count].as_u64().unwrap()), [4, 3, 2, 1]);
    assert_eq!(stats["groups"][0]["name"], "shaky");
    dir.dobara("stats --name patient log").run().stdout_has("1 succeeded after waiting. Waiting took");
}
