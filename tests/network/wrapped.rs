//! What is retried, and what a retried command keeps.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{DOWN, FLAKY, calls, job, with_programs};

#[test]
fn the_job_runs_once_and_only_its_downloads_are_retried() {
    let dir = with_programs("pip git curl", FLAKY);
    let script = "echo job >>calls; pip install x; git push; curl -d x http://127.0.0.1/a; exit 3";
    job(&dir, "", "sh", script)
        .run()
        .code(3)
        .stderr_has("dobara: pip install: attempt 1 failed: exit 56, connection reset; retrying in")
        .stderr_has("dobara: --network retried 1 command, at a cost of")
        .stderr_has("dobara:   pip install succeeded after 2 attempts");
    assert_eq!(calls(&dir), ["job", "pip install x", "pip install x", "git push", "curl -d x http://127.0.0.1/a"]);
}

#[test]
fn nothing_is_said_if_nothing_was_retried() {
    let dir = with_programs("curl", "echo 'curl: (22) The requested URL returned error: 404' >&2; exit 22");
    job(&dir, "", "sh", "curl -f http://127.0.0.1/a; echo $?")
        .run()
        .code(0)
        .stdout("22\n")
        .stderr("curl: (22) The requested URL returned error: 404\n");
}

#[test]
fn a_reader_sees_one_body_and_the_log_sees_every_attempt() {
    let dir = with_programs("curl pip", FLAKY);
    let script = r#"echo "[$(curl -f http://127.0.0.1/a)]"; curl -f http://127.0.0.1/b | sed 's/^/piped /'
        curl -f http://127.0.0.1/c >file; both=$(curl -f http://127.0.0.1/d 2>&1); echo "[$both]"; pip install x"#;
    let ran = job(&dir, "-q", "sh", script).merged().run().code(0);
    let lines: Vec<&str> = ran.out.lines().filter(|line| !line.starts_with("error:")).collect();
    assert_eq!(lines, ["[output 2]", "piped output 2", "[output 2]", "output 1", "output 2"]);
    assert_eq!(dir.read("file"), "output 2\n");

    // The job's own stdout may be data too.
    job(&dir, "", "sh", r#"curl -f http://127.0.0.1/e; echo "$(curl -f http://127.0.0.1/f 2>&1)""#)
        .run()
        .stdout("output 2\noutput 2\n");
}

#[test]
fn output_reaches_the_log_while_the_command_runs_and_stdin_reaches_the_command() {
    let dir = with_programs("pip", r#"echo started; read -r answer; echo "got $answer""#);
    // An idle timeout puts a pipe of dobara's own between the job and its log.
    for options in ["", "--idle-timeout 1h"] {
        let mut running = job(&dir, options, "sh", "pip install x").merged().open_stdin().spawn();
        running.stdout.wait_for("started");
        std::io::Write::write_all(&mut running.stdin.take().unwrap(), b"yes\n").unwrap();
        running.finish().code(0).stdout("started\ngot yes\n");
    }
}

#[test]
fn a_loop_keeps_its_stdin() {
    let dir = with_programs("pip", FLAKY);
    dir.write("list", "c\nd\n");
    let script = "each() { while read -r name; do pip install $name; done; }; each; each <list";
    job(&dir, "", "sh", script).input("a\nb\n").run().code(0);
    assert_eq!(calls(&dir), ["a", "a", "b", "b", "c", "c", "d", "d"].map(|name| format!("pip install {name}")));
}

#[test]
fn death_by_a_signal_is_passed_on_and_not_retried() {
    let dir = with_programs("pip", r#"echo pip >>calls; kill -USR1 $$"#);
    // Only the shim's own parent can tell a signal from a code.
    let lines = super::in_bin(&dir, dir.sh(r#"eval "$(dobara --network --print-env)"; exec pip install x"#));
    lines.run().killed_by(Signal::SIGUSR1);
    assert_eq!(calls(&dir), ["pip"]);
}

#[test]
fn a_signal_reaches_the_wrapped_command() {
    let dir =
        with_programs("pip", "trap 'echo told >>calls; exit 9' TERM; mkfifo never; touch ready; cat never & wait");
    let running = job(&dir, "", "sh", "exec pip install x").spawn();
    dir.wait_for("ready");
    running.interrupt(Signal::SIGTERM);
    assert_eq!(calls(&dir)[0], "told");
}

#[test]
fn apt_get_update_is_retried_although_it_exits_0() {
    let warning = "W: Failed to fetch http://127.0.0.1/InRelease  503  Service Unavailable";
    let dir = with_programs("apt-get", &format!("echo apt >>calls; echo '{warning}' >&2"));
    job(&dir, "-n 3", "sh", "apt-get update").run().code(0).stderr_has("apt-get update failed after 3 attempts");
    assert_eq!(calls(&dir).len(), 3);
}

#[test]
fn retries_never_multiply() {
    let dir = with_programs("git", DOWN);
    dir.write_program("bin/pip", "git fetch");
    for (script, expected) in [
        ("pip install x", 3),
        ("dobara -n 2 --delay 0 -- git fetch", 2),
        ("dobara -n 2 --delay 0 -- dobara -n 1 -- bash -c 'git fetch'", 2),
        ("dobara -n 1 -- git fetch", 3),
        ("dobara --network -n 4 --delay 0 -- bash -c 'git fetch'", 4),
    ] {
        dir.write("calls", "");
        job(&dir, "-n 3", "bash", script).run().code(56);
        assert_eq!(calls(&dir).len(), expected, "{script}");
    }
}

#[test]
fn one_budget_covers_the_job() {
    let dir = with_programs("git", DOWN);
    // The first wait fits, and leaves too little for another of its length.
    let call = dir.dobara("--network --delays 300ms --network-budget 500ms -- sh -c 'git fetch a; git fetch b'");
    super::in_bin(&dir, call).run().code(56).stderr_has("ran out, which ended the retries of 2 commands");
    assert_eq!(calls(&dir), ["git fetch a", "git fetch a", "git fetch b"]);
}

#[test]
fn conditions_apply_to_each_download() {
    let dir = with_programs("git", "echo git >>calls; echo 'the mirror sulks' >&2; exit 1");
    for (options, expected) in
        [("", 2), ("--retry-on output:sulks", 5), ("--retry-on transient", 1), ("--stop-on 1", 1)]
    {
        dir.write("calls", "");
        job(&dir, options, "sh", "git fetch").run().code(1);
        assert_eq!(calls(&dir).len(), expected, "{options}");
    }
}

#[test]
fn each_download_is_a_step_in_the_log_and_the_hooks_stay_with_the_job() {
    let dir = with_programs("git pip", FLAKY);
    let options = "--log log --label team=a --name job --on-success 'echo hook >>hooks'";
    let script = "cd bin; git clone https://me:hunter2secret@127.0.0.1/a.git; pip install x";
    job(&dir, options, "sh", script).run().code(0).stderr_lacks("hunter2");
    assert_eq!(dir.column("log", "run", "step"), json!(["git clone", "pip install", "job"]));
    assert_eq!(dir.column("log", "run", "attempts"), json!([2, 2, 1]));
    assert_eq!(dir.events("log", "run")[0]["labels"]["team"], "a");
    assert!(!dir.read("log").contains("hunter2"));
    assert_eq!(dir.read("hooks"), "hook\n");
}

#[test]
fn it_combines_with_tests() {
    let dir = with_programs("pip", FLAKY);
    let record = r#"{"event":"test","name":"a::b","result":"flaky"}"#;
    let script = format!(r#"pip install x; echo '{record}' >>"$DOBARA_TEST_SESSION/records.jsonl""#);
    job(&dir, "--tests", "sh", &script).run().code(0).stderr_has("flaky test: a::b").stderr_has("retried 1 command");
}

#[test]
fn options_that_cannot_apply_are_refused() {
    let dir = with_programs("pip", FLAKY);
    for (options, why) in [
        ("--network --on-retry true -- pip", "does not apply to --network"),
        ("--network --each list -- pip", "contradicts"),
        ("--network-budget 1m -- pip", "needs --network"),
        ("--print-env", "needs --network or --tests"),
        ("--network --print-env -- pip", "runs no command"),
        ("--network --print-env -t 5s", "--timeout does not apply to --print-env"),
        ("--summary", "found no session"),
    ] {
        super::in_bin(&dir, dir.dobara(options)).run().refused(why);
    }
    assert!(!dir.exists("calls"));
}

#[test]
fn the_command_itself_may_be_the_download() {
    let dir = with_programs("pip python", FLAKY);
    for command in ["pip install a", "bin/pip install b", "python -m pip install c"] {
        let call = dir.dobara(&format!("--network --delay 0 -- {command}"));
        super::in_bin(&dir, call).run().code(0).stdout("output 2\n");
    }
}

#[test]
fn a_download_works_after_the_job_has_removed_the_log() {
    let dir = with_programs("pip", FLAKY);
    dir.write("build/log", "");
    job(&dir, "--log build/log", "sh", "rm -r build; pip install x").run().code(0);
}
