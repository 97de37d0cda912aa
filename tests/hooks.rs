//! `--on-success`, `--on-failure` and `--log-tail`, which all read the record of a run's output.

use serde_json::json;

use crate::harness::server::{Reply, Server};
use crate::harness::{Scratch, TEMPORARY};

const HOOKS: &str = "--delay 0 --on-success 'helper append hooks echo good @DOBARA_RESULT @DOBARA_LAST_EXIT, exit 9' \
                     --on-failure 'helper append hooks echo bad @DOBARA_RESULT @DOBARA_LAST_EXIT, exit 9'";
const COPY_OUTPUT: &str = if cfg!(windows) {
    "helper write name print @DOBARA_OUTPUT_FILE, write copy cat <\"%DOBARA_OUTPUT_FILE%\""
} else {
    "helper write name print @DOBARA_OUTPUT_FILE, write copy cat <\"$DOBARA_OUTPUT_FILE\""
};

#[test]
fn one_hook_runs_once_and_never_changes_the_status() {
    for (flags, steps, code, expected) in [
        ("", "fail-until 3", 0, "good success 0\n"),
        ("", "exit 4", 4, "bad exhausted 4\n"),
        ("--fallback 'helper true'", "exit 4", 0, "bad exhausted 4\n"),
        ("--total-timeout 3s", "sleep 600", 124, "bad timeout 124\n"),
    ] {
        let dir = Scratch::new();
        dir.dobara(&format!("{HOOKS} {flags}")).steps(steps).run().code(code).stderr_has("failed: exit 9");
        assert_eq!(dir.read("hooks"), expected);
    }
}

#[test]
fn a_skip_runs_no_hook_and_a_rejection_is_a_failure() {
    let dir = Scratch::new();
    let run = |flags: &str| dir.dobara(&format!("{HOOKS} --state state --name job {flags}")).steps("true").run();
    run("--min-interval 1h").code(0);
    run("--min-interval 1h").code(0);
    dir.dobara("pause --state state job").run().code(0);
    run("--lock").code(75);
    assert_eq!(dir.read("hooks"), "good success 0\nbad rejected 75\n");
}

const TELL: &str = "'helper append told echo @DOBARA_RUN_NAME @DOBARA_CHANGED @DOBARA_REASON'";

#[test]
fn a_hook_learns_the_name_the_reason_and_whether_the_result_changed() {
    let dir = Scratch::new();
    let run = |flags: &str, code: i32| {
        let call = dir.dobara(&format!("-n 1 --name job --on-success {TELL} --on-failure {TELL} {flags}"));
        call.steps(&format!("exit {code}")).run()
    };
    for code in [0, 0, 3, 3, 4, 0, 0] {
        run("", code).code(code);
    }
    dir.dobara("pause job").run().code(0);
    run("", 0).code(75);
    let expected = ["0 exit 0", "0 exit 0", "1 exit 3", "0 exit 3", "1 exit 4", "1 exit 0", "0 exit 0", "0 paused"];
    assert_eq!(dir.read("told"), expected.map(|line| format!("job {line}\n")).concat());
}

#[test]
fn a_failure_with_no_last_run_to_compare_with_is_a_change() {
    let hook = "'helper append told print @DOBARA_CHANGED'";
    for (flags, code) in [("", 3), ("--name job --each list", 123)] {
        let dir = Scratch::new();
        dir.write("list", "a\n");
        let call = || dir.dobara(&format!("-n 1 {flags} --on-success {hook} --on-failure {hook}"));
        call().steps("exit 3").run().code(code);
        call().steps("exit 3").run().code(code);
        call().steps("true").run().code(0);
        assert_eq!(dir.read("told"), "110", "{flags}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_success_whose_output_cannot_be_delivered_is_a_change() {
    let dir = Scratch::new();
    let server = Server::script([Reply::ok("data")]);
    let call = dir.dobara("http --name job -o out -w done --on-failure 'helper append told print @DOBARA_CHANGED'");
    call.arg(server.url("/")).stdout_to(dir.create("/dev/full")).run().code(23);
    assert_eq!(dir.read("told"), "1");
}

#[test]
fn a_retry_hook_and_a_fallback_learn_the_name_and_the_reason() {
    let dir = Scratch::new();
    let script = "'helper append told echo @DOBARA_RUN_NAME @DOBARA_NAME @DOBARA_REASON'";
    let call = dir.dobara(&format!("-n 2 --delay 0 --name job --on-retry {script} --fallback {script}"));
    call.steps("exit @DOBARA_ATTEMPT").run().code(0);
    assert_eq!(dir.read("told"), "job unset exit 1\njob unset exit 2\n");
}

#[test]
fn a_hooks_reason_is_masked_like_the_logs() {
    let dir = Scratch::new();
    let call = dir.dobara("--log log -o gone/hunter22 --on-failure 'helper append told print @DOBARA_REASON'");
    call.env("API_TOKEN", "hunter22").steps("true").run().code(125);
    let reason = dir.read("told");
    assert!(reason.contains("***") && !reason.contains("hunter22"), "{reason}");
    assert_eq!(dir.column("log", "run", "reason"), json!([reason]));
}

#[cfg(unix)]
#[test]
#[ignore = "needs jq"]
fn the_manuals_chat_recipe_posts_on_the_first_failure_and_on_recovery() {
    let recipe = include_str!("../docs/monitoring.md").split("```sh\n#!/bin/sh\n").nth(1).unwrap();
    let (dir, chat) = (Scratch::new(), Server::script([Reply::status(503), Reply::ok("ok")]));
    dir.write_program("tell-chat", recipe.split("```").next().unwrap());
    dir.write(".chat-url", chat.url("/services/hush\n"));
    let name = "a \"b\" \\ $(touch ran) <!here> & é";
    for code in [0, 3, 3, 3, 0, 0] {
        let call = dir.dobara("-n 1 --on-failure ./tell-chat --on-success ./tell-chat --name").arg(name);
        let ran = call.env("DOBARA_DELAY", "0").steps(&format!("exit {code}")).run();
        ran.code(code).stderr_lacks("hush").stderr_lacks("warning");
    }
    let name = "a \"b\" \\ $(touch ran) &lt;!here&gt; &amp; é";
    let [failed, recovered] = ["failed: exit 3", "has recovered"].map(|news| json!({"text": format!("{name} {news}")}));
    let posts = chat.requests();
    let bodies: Vec<serde_json::Value> = posts.iter().map(|post| serde_json::from_slice(&post.body).unwrap()).collect();
    // The first post met a 503, and was sent again.
    assert_eq!(bodies, [failed.clone(), failed, recovered]);
    assert!(posts.iter().all(|post| post.method == "POST" && post.target == "/services/hush") && !dir.exists("ran"));
}

#[test]
fn the_output_file_has_every_attempt_and_is_removed() {
    for flags in ["", "--hold", "-o out", "--show failure"].into_iter().chain(cfg!(unix).then_some("--pty")) {
        let dir = Scratch::new();
        let steps = "on-attempt 1 stderr echo oops, on-attempt 2 print fine, fail-until 2";
        dir.dobara(&format!("--delay 0 {flags} --on-success")).arg(COPY_OUTPUT).steps(steps).run().code(0);
        assert_eq!(dir.read("copy"), "--- attempt 1: exit 1 ---\noops\n--- attempt 2: exit 0 ---\nfine\n", "{flags}");
        assert!(!std::path::Path::new(&dir.read("name")).exists());
    }
}

#[test]
fn the_output_of_a_request_is_its_status_line_and_its_text() {
    let dir = Scratch::new();
    let server = Server::script([Reply::status(503).body("busy"), Reply::close(), Reply::ok(b"\0\x01\x02")]);
    dir.dobara("http -f --delay 0 --on-success").arg(COPY_OUTPUT).arg(server.url("/")).run().code(0);
    let copy = dir.read("copy");
    assert!(copy.contains("---\nHTTP/1.1 503 Service Unavailable\nbusy\n--- attempt 2: empty reply"), "{copy}");
    assert!(copy.ends_with("HTTP/1.1 200 OK\n--- 3 bytes of binary data left out ---\n"), "{copy}");
}

#[cfg(unix)]
#[test]
fn the_output_file_is_private_and_an_interrupted_hook_leaves_none() {
    use std::os::unix::fs::PermissionsExt;

    let dir = Scratch::new();
    let hook = "helper write name print @DOBARA_OUTPUT_FILE, touch ready, sleep 600";
    let running = dir.dobara("--on-success").arg(hook).steps("echo hi").spawn();
    dir.wait_for("ready");
    assert_eq!(std::fs::metadata(dir.read("name")).unwrap().permissions().mode() & 0o777, 0o600);
    running.interrupt(nix::sys::signal::Signal::SIGTERM);
    assert!(!std::path::Path::new(&dir.read("name")).exists());
}

#[test]
fn a_hook_runs_even_if_its_file_cannot_be_written() {
    let dir = Scratch::new();
    let ran = dir.dobara(&format!("-n 1 {HOOKS}")).env(TEMPORARY, dir.path("missing")).steps("exit 4").run();
    ran.code(4).stderr_has("cannot write DOBARA_OUTPUT_FILE");
    assert_eq!(dir.read("hooks"), "bad exhausted 4\n");
}

#[test]
fn a_failed_attempt_logs_its_last_lines_plain_and_masked() {
    let dir = Scratch::new();
    let steps = r"seq 5, echo \x1b[31mbad\x1b[0m @API_TOKEN in @REGION, fail-until 2";
    let call = dir.dobara("--delay 0 --log log --log-tail 2").env("API_TOKEN", "hunter22").env("REGION", "north");
    call.steps(steps).run().code(0).stdout_has("hunter22");
    assert_eq!(dir.column("log", "attempt", "output_tail"), json!(["5\nbad *** in north", null]));

    dir.dobara("-n 1 --log long --log-tail 99999").steps("seq 99999, false").run().code(1);
    let tail = dir.events("long", "attempt")[0]["output_tail"].as_str().unwrap().to_owned();
    assert!(tail.len() == 8192 && tail.starts_with("...") && tail.ends_with("\n99999"));

    dir.dobara("--log-tail 2 true").run().refused("needs --log");
    dir.dobara("true").env("DOBARA_LOG_TAIL", "2").run().code(0);
}

#[test]
fn credentials_that_a_server_quotes_are_masked() {
    let dir = Scratch::new();
    let server = Server::start(|request| {
        let login = request.header("authorization").unwrap();
        Reply::status(401).body(format!("{login} one1 two2 three3 four4 five5 public"))
    });
    let flags =
        r#"http --log log --log-tail 5 -u me:one1 -H 'X-Api-Key: two2' -b id=three3 --json '{"password":"four4"}'"#;
    dir.dobara(flags).arg(server.url("/?key=five5&page=public")).run().code(22);
    let expected = "HTTP/1.1 401 Unauthorized\n*** *** *** *** *** *** public";
    assert_eq!(dir.column("log", "attempt", "output_tail"), json!([expected]));
}

#[test]
fn a_run_that_cannot_start_has_failed_for_the_hook_the_ping_the_log_and_status() {
    for (start, rest, code) in [
        ("", "-o gone/f -- helper true", 125),
        ("", "--each gone.txt -- helper true", 125),
        ("", "--each - --journal . -- helper true", 125),
        ("http", "-o gone/f URL", 125),
        ("http", "-d @gone.txt URL", 125),
        ("http", "--each - -H @gone.txt URL/{}", 125),
        ("http", "--cacert gone.pem https://127.0.0.1:1/", 125),
    ] {
        let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("OK")));
        dir.dobara("--name job").steps("true").run().code(0);
        let rest = rest.replace("URL", &server.url("/work"));
        let ping = server.url("/ping");
        dir.dobara(&format!("{start} --name job --log log --ping {ping} {HOOKS} {rest}")).run().code(code);
        assert_eq!(dir.read("hooks"), format!("bad permanent {code}\n"), "{rest}");
        assert!(server.count() == 1 && server.requests()[0].target.starts_with(&format!("/ping/{code}?")), "{rest}");
        assert_eq!(dir.column("log", "run", "exit_code"), json!([code]), "{rest}");
        assert_eq!(dir.dobara("status job --json").run().json()[0]["last_run"]["exit_code"], code, "{rest}");
    }
}

#[test]
fn a_log_that_cannot_be_opened_is_a_failed_run() {
    let dir = Scratch::new();
    dir.dobara(&format!("--name job --log . {HOOKS}")).steps("touch ran").run().refused("cannot open the --log");
    assert!(dir.read("hooks") == "bad permanent 125\n" && !dir.exists("ran"));
    assert_eq!(dir.dobara("status job --json").run().json()[0]["failed_runs"], 1);
}

#[test]
fn a_hook_that_names_the_item_does_not_run_without_one() {
    let dir = Scratch::new();
    dir.dobara("--each gone.txt --on-failure 'helper touch hook, true @DOBARA_ITEM'").steps("true").run().code(125);
    assert!(!dir.exists("hook"));
}
