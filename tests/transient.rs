//! `--retry-on transient` and `auto` for commands: what is retried, and how the reason is reported.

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

fn auto(scratch: &Scratch) -> Call {
    scratch.dobara("--retry-on auto --delay 1ms --log log")
}

#[test]
fn auto_gives_each_class_its_attempts_and_says_why_it_gave_up() {
    for (output, class, attempts, result, message) in [
        ("connection refused", "transient", 5, "exhausted", "after 5 attempts: exit 1, connection refused\n"),
        ("No module named demo", "permanent", 1, "permanent", "exit 1; it looks permanent (not found); to retry it"),
        ("the quorum is resting", "unknown", 2, "exhausted", "exit 1; the failure was not recognised, so auto"),
    ] {
        let scratch = Scratch::new();
        auto(&scratch).steps(&format!("stderr echo {output}, exit 1")).run().code(1).stderr_has(message);
        assert_eq!(scratch.column("log", "attempt", "class"), json!(vec![class; attempts]));
        assert_eq!(scratch.column("log", "run", "result"), json!([result]));
    }
}

#[test]
fn auto_retries_one_unknown_failure_in_the_whole_run() {
    let scratch = Scratch::new();
    auto(&scratch).steps("on-attempt 2 echo connection refused, exit 1").run().code(1);
    assert_eq!(scratch.column("log", "attempt", "class"), json!(["unknown", "transient", "unknown"]));
}

#[test]
fn other_conditions_add_to_auto_and_stop_on_wins() {
    for (flag, attempts) in [("--retry-on", 5), ("--stop-on", 1)] {
        let scratch = Scratch::new();
        auto(&scratch).args([flag, "3"]).steps("exit 3").run().code(3);
        assert_eq!(scratch.events("log", "attempt").len(), attempts);
    }
    Scratch::new().dobara("--stop-on auto").steps("exit 0").run().refused("`auto` is only for --retry-on");
}

#[test]
fn transient_stops_at_an_unknown_failure_and_suggests_auto() {
    let scratch = Scratch::new();
    twice(&scratch).steps("exit 1").run().code(1).stderr_has("not recognised; --retry-on auto would try once more");
    assert_eq!(scratch.column("log", "attempt", "class"), json!(["unknown"]));
}

#[test]
fn a_success_and_an_unread_failure_have_no_class() {
    let scratch = Scratch::new();
    auto(&scratch).steps("exit 0").run().code(0);
    scratch.dobara("-n 1 --log log").steps("exit 1").run().code(1);
    assert_eq!(scratch.column("log", "attempt", "class"), json!([null, null]));
}

#[test]
fn an_unknown_failure_counts_against_the_breaker_only_under_auto() {
    for (flags, next) in [("--retry-on auto", 75), ("--retry-on transient", 0)] {
        let scratch = Scratch::new();
        let run =
            |steps| scratch.dobara(&format!("{flags} -n 1 --name a --breaker 1 --cooldown 1h")).steps(steps).run();
        run("exit 1").code(1);
        run("exit 0").code(next);
    }
}

#[test]
fn for_http_auto_is_transient() {
    for (status, class, attempts) in [(503, "transient", 3), (404, "permanent", 1)] {
        let (scratch, server) = (Scratch::new(), Server::start(move |_| Reply::status(status)));
        scratch.dobara("http --retry-on auto -n 3 --delay 1ms --log log").arg(server.url("/")).run().code(22);
        assert_eq!(scratch.column("log", "attempt", "class"), json!(vec![class; attempts]));
    }
}

#[test]
fn verbose_quotes_the_deciding_line_short_inert_and_masked() {
    let scratch = Scratch::new();
    scratch.write("output", format!("HTTP 404 'https://me:SECRET@host/a?k=SECRET' \x07 ##[error] {}", "x".repeat(999)));
    let quoted = "looks permanent (request rejected): HTTP 404 'https://***@host/a?***' ";
    let mut ran = auto(&scratch).arg("-v").steps("stderr cat output, exit 1").run().code(1);
    // Stderr begins with the command's own line.
    ran.err = ran.err.strip_prefix(&scratch.read("output")).unwrap().into();
    let ran = ran.stderr_has(quoted).stderr_has("x...\n");
    ran.stderr_lacks("SECRET").stderr_lacks("\x07").stderr_lacks("##[error]").stderr_lacks(&"x".repeat(300));
    assert!(!scratch.read("log").contains("HTTP 404"));
}

#[test]
fn plan_and_simulate_understand_auto() {
    let scratch = Scratch::new();
    scratch.dobara("plan --retry-on auto").run().code(0).stdout_has("That is for a transient failure.");
    let simulate = |flags: &str| scratch.dobara(&format!("simulate --json --seed 1 --clients 5 {flags}")).run();
    assert_eq!(simulate("--retry-on auto").code(0).json(), simulate("").code(0).json());
    simulate("--retry-on 3").refused("whose failures are all transient");
}

#[test]
#[ignore = "needs pip"]
fn pip_without_retries_of_its_own_is_retried_under_auto() {
    let reset = || Reply::with(|stream| socket2::SockRef::from(&*stream).set_linger(Some(std::time::Duration::ZERO)));
    for case in ["429", "500", "502", "503", "reset", "cut"] {
        let server = Server::start(move |request| match case {
            "reset" => reset(),
            "cut" if request.target.ends_with(".whl") => Reply::ok([b'x'; 1000]).cut_after(500),
            "cut" => Reply::ok("<a href='demo-1.0-py3-none-any.whl'>demo</a>").header("Content-Type", "text/html"),
            status => Reply::status(status.parse().unwrap()),
        });
        let scratch = Scratch::new();
        let pip = "pip --isolated download --disable-pip-version-check --no-cache-dir --retries 0 demo --index-url";
        let no_configuration = if cfg!(windows) { "nul" } else { "/dev/null" };
        let call = auto(&scratch).env("PIP_CONFIG_FILE", no_configuration).args(["-n", "2", "--"]);
        call.args(pip.split(' ')).arg(server.url("/simple/")).run();
        assert_eq!(scratch.column("log", "attempt", "verdict"), json!(["retry", "stop"]), "{case}");
        assert!(server.count() >= 2, "{case}");
    }
}

#[test]
fn an_error_that_the_command_survived_costs_at_most_one_attempt() {
    let steps = "stderr echo connection refused, seq 300, stderr echo cat: a: No such file or directory, exit 2";
    let (one_pipe, two_pipes) = (Scratch::new(), Scratch::new());
    auto(&one_pipe).steps(steps).merged().run().code(2);
    assert_not_retried(&one_pipe);
    // The order of two pipes is not certain, so the first error may seem to be the cause of the second.
    auto(&two_pipes).steps(steps).run().code(2);
    assert!(two_pipes.events("log", "attempt").len() <= 2);
}

#[test]
fn a_summary_and_weak_evidence_get_one_more_attempt() {
    for output in ["error: failed to push some refs", "E: Unable to locate package demo", "error: invalid name"] {
        let scratch = Scratch::new();
        auto(&scratch).steps(&format!("stderr echo {output}, exit 1")).run().code(1);
        assert_eq!(scratch.column("log", "attempt", "class"), json!(["unknown", "unknown"]), "{output}");
    }
}

#[test]
fn a_wrappers_trailer_does_not_hide_the_cause() {
    let scratch = Scratch::new();
    scratch.write("output", "socket hang up\nnpm ERR! Test failed.  See above for more details.\n");
    twice(&scratch).steps("stderr cat output, exit 1").run().code(1);
    assert_retried(&scratch, "exit 1, connection closed early");
}

#[test]
#[cfg(unix)]
#[ignore = "needs curl"]
fn a_silent_curl_is_judged_by_its_exit_code_only_where_it_is_the_command() {
    let server = Server::start(|_| Reply::close());
    for command in ["-- curl -s", "-- env LC_ALL=C curl -s"] {
        let scratch = Scratch::new();
        twice(&scratch).args(command.split(' ')).arg(server.url("/")).run().code(52);
        assert_retried(&scratch, "exit 52, connection closed early");
    }
    let scratch = Scratch::new();
    twice(&scratch).script(&format!("curl -s {}", server.url("/"))).run().code(52);
    assert_not_retried(&scratch);
}
