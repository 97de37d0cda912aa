//! `--retry-on transient` for commands: what is retried, and how the reason is reported.

use serde_json::json;

use crate::harness::server::{Reply, Server};
use crate::harness::{Call, Scratch};

fn twice(scratch: &Scratch) -> Call {
    scratch.dobara("--retry-on transient -n 2 --delay 1ms --log log")
}

#[track_caller]
fn assert_retried(scratch: &Scratch, reason: &str) {
    assert_eq!(scratch.column("log", "attempt", "reason"), json!([reason, reason]));
    assert_eq!(scratch.column("log", "run", "result"), json!(["exhausted"]));
}

#[track_caller]
fn assert_not_retried(scratch: &Scratch) {
    assert_eq!(scratch.column("log", "attempt", "verdict"), json!(["stop"]));
    assert_eq!(scratch.column("log", "run", "result"), json!(["permanent"]));
}

#[test]
fn the_message_and_the_log_name_the_reason() {
    let scratch = Scratch::new();
    let ran = twice(&scratch).steps("stderr echo npm error code ECONNREFUSED, exit 1").run();
    ran.code(1).stderr_has("npm error code ECONNREFUSED\n").stderr_has("exit 1, connection refused");
    assert_retried(&scratch, "exit 1, connection refused");
}

#[test]
fn a_blip_is_retried_until_it_passes() {
    let scratch = Scratch::new();
    twice(&scratch).steps("on-attempt 1 echo npm error code E503, fail-until 2").run().code(0);
    assert_eq!(scratch.column("log", "attempt", "verdict"), json!(["retry", "success"]));
}

#[test]
fn each_attempt_is_judged_by_its_own_output() {
    let scratch = Scratch::new();
    let steps = "on-attempt 1 stderr echo Connection reset by peer, exit 3";
    scratch.dobara("--retry-on transient -n 5 --delay 1ms --log log").steps(steps).run().code(3);
    assert_eq!(scratch.column("log", "attempt", "verdict"), json!(["retry", "stop"]));
}

#[test]
fn exit_75_is_transient_without_a_word() {
    let scratch = Scratch::new();
    twice(&scratch).script("exit 75").run().code(75);
    assert_retried(&scratch, "exit 75, temporary failure");
}

#[test]
fn real_failures_are_not_retried() {
    for output in [
        "",
        "curl: (22) The requested URL returned error: 404",
        "fatal: could not read Username for 'https://example.com': terminal prompts disabled",
        "curl: (60) SSL certificate problem: self-signed certificate",
        "a.c:503:10: error: 'ETIMEDOUT' undeclared",
        "Usage: fetch [OPTION]...\n  --retry-connrefused  retry even if connection refused",
        "not ok 1 - connection refused gives 503 after a timeout",
        "warning: spurious network error (2 tries remaining): got 503\nerror: could not compile `a`",
    ] {
        let scratch = Scratch::new();
        scratch.write("output", output);
        twice(&scratch).steps("stderr cat output, exit 2").run().code(2);
        assert_not_retried(&scratch);
    }
}

#[test]
fn a_success_is_a_success_whatever_it_printed() {
    let scratch = Scratch::new();
    twice(&scratch).steps("stderr echo connection refused").run().code(0);
    assert_eq!(scratch.column("log", "attempt", "verdict"), json!(["success"]));
}

#[test]
fn the_error_is_found_after_megabytes_of_bytes_and_progress() {
    let scratch = Scratch::new();
    let mut output = b"\xff\xfe\0 downloading\r".repeat(200_000);
    output.extend(b"\x1b[31merror\x1b[0m: HTTP \x1b[1m429\x1b[0m\r\n");
    scratch.write("output", output);
    twice(&scratch).steps("cat output, exit 1").run().code(1);
    assert_retried(&scratch, "exit 1, rate limited");
}

#[test]
fn a_pattern_of_ones_own_adds_to_the_catalogue() {
    for output in ["the quorum is resting", "connection refused"] {
        let scratch = Scratch::new();
        let steps = format!("stderr echo {output}, exit 1");
        twice(&scratch).args(["--retry-on", "stderr:quorum"]).steps(&steps).run().code(1);
        assert_eq!(scratch.events("log", "attempt").len(), 2, "{output}");
    }
}

fn tells_blips_from_failures(command: &[&str], hung_up: i32, answered: i32) {
    for (status, reason) in [
        (None, Some("connection closed early")),
        (Some(429), Some("rate limited")),
        (Some(503), Some("service unavailable")),
        (Some(404), None),
        (Some(401), None),
    ] {
        let scratch = Scratch::new();
        let server = Server::start(move |_| status.map_or_else(Reply::close, Reply::status));
        let code = if status.is_some() { answered } else { hung_up };
        twice(&scratch).env("GIT_TERMINAL_PROMPT", "0").arg("--").args(command).arg(server.url("/a")).run().code(code);
        match reason {
            Some(reason) => assert_retried(&scratch, &format!("exit {code}, {reason}")),
            None => assert_not_retried(&scratch),
        }
    }
}

#[test]
#[ignore = "needs git"]
fn git_is_retried_for_blips_alone() {
    tells_blips_from_failures(&["git", "ls-remote"], 128, 128);
}

#[test]
#[ignore = "needs curl"]
fn curl_is_retried_for_blips_alone() {
    tells_blips_from_failures(&["curl", "-fsS"], 52, 22);
}
