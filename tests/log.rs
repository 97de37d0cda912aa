//! The JSON log, and the messages on stderr.

use serde_json::{Value, json};

use crate::harness::server::{Reply, Server};
use crate::harness::{DEFAULT_SHELL, Scratch, eventually};

/// A line without the fields that differ from run to run.
fn steady(mut line: Value) -> Value {
    let fields = line.as_object_mut().unwrap();
    humantime::parse_rfc3339(fields.remove("time").unwrap().as_str().unwrap()).unwrap();
    assert!(fields.remove("run_id").unwrap().is_string() && fields.remove("duration_ms").unwrap().is_u64());
    assert_eq!(fields.remove("step").unwrap(), "job");
    line
}

#[test]
fn each_attempt_and_the_run_have_a_line() {
    let dir = Scratch::new();
    let script = "helper write id echo @DOBARA_RUN_ID, on-attempt 1 exit 3, fail-until 3";
    dir.dobara("--log log --name job --delays 1ms").script(script).run().code(0);
    let lines: Vec<Value> = dir.read("log").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["run_id"] == dir.read("id").trim()));
    assert_eq!(
        lines.into_iter().map(steady).collect::<Value>(),
        json!([
            {"v": 1, "name": "job", "event": "attempt", "attempt": 1, "outcome": "exit", "exit_code": 3, "verdict": "retry", "reason": "exit 3", "delay_ms": 1},
            {"v": 1, "name": "job", "event": "attempt", "attempt": 2, "outcome": "exit", "exit_code": 1, "verdict": "retry", "reason": "exit 1", "delay_ms": 1},
            {"v": 1, "name": "job", "event": "attempt", "attempt": 3, "outcome": "exit", "exit_code": 0, "verdict": "success", "reason": "exit 0"},
            {"v": 1, "name": "job", "event": "run", "result": "success", "reason": "exit 0", "attempts": 3, "exit_code": 0, "fallback": false, "target": DEFAULT_SHELL},
        ])
    );
}

#[test]
#[cfg(unix)]
fn a_signal_has_a_line_of_its_own_kind() {
    let dir = Scratch::new();
    dir.dobara("-n 2 --log log --name job --delays 1ms").script("kill -KILL $$").run().code(137);
    assert_eq!(
        steady(dir.events("log", "attempt").remove(0)),
        json!({"v": 1, "name": "job", "event": "attempt", "attempt": 1, "outcome": "signal", "signal": 9, "verdict": "retry", "reason": "signal KILL", "delay_ms": 1})
    );
}

#[test]
fn the_result_says_why_a_run_failed() {
    let dir = Scratch::new();
    for flags in ["-n 1 false", "--stop-on 1 false", "-n 1 -t 10ms sleep 600", "--total-timeout 10ms sleep 600"] {
        dir.dobara(&format!("--log log {flags}")).run();
    }
    assert_eq!(dir.column("log", "run", "result"), json!(["exhausted", "permanent", "exhausted", "timeout"]));
    assert_eq!(dir.column("log", "run", "exit_code"), json!([1, 1, 124, 124]));
}

#[test]
fn the_default_name_tells_arguments_apart_without_showing_them() {
    let dir = Scratch::new();
    for command in ["true hunter2", "true hunter2", "true hunter 2"] {
        dir.dobara(&format!("-v --seed 1 --log log {command}")).run().code(0).stderr_lacks("hunter");
    }
    let (names, ids) = (dir.column("log", "run", "name"), dir.column("log", "run", "run_id"));
    assert!(names[0].as_str().unwrap().starts_with("true-") && names[0] == names[1] && names[0] != names[2]);
    assert!(ids[0] != ids[1] && !dir.read("log").contains("hunter"));
    assert_eq!(dir.list(""), "log", "a log alone touches no state");
}

#[test]
fn a_killed_run_leaves_what_it_did() {
    let dir = Scratch::new();
    let _running = dir.dobara("--log log --delay 1h false").spawn();
    eventually("the attempt is logged during the wait", || dir.events("log", "attempt").len() == 1);
}

#[test]
fn many_processes_share_a_log() {
    let dir = Scratch::new();
    let runs = [(); 10].map(|()| dir.dobara("-q --log log -n 20 --delay 0 false").spawn());
    runs.into_iter().for_each(|run| drop(run.finish()));
    assert_eq!((dir.events("log", "attempt").len(), dir.events("log", "run").len()), (200, 10));
}

#[test]
#[cfg(target_os = "linux")]
fn a_log_that_fills_up_is_a_warning() {
    let ran = Scratch::new().dobara("--log /dev/full echo hi").run().code(0).stdout("hi\n");
    assert_eq!(ran.err.matches("warning: cannot write to the log").count(), 1);
}

#[test]
fn quiet_silences_messages_but_not_a_log_on_stderr() {
    let dir = Scratch::new();
    dir.dobara("-q -n 2 --delay 0 false").run().code(1).stderr("");
    let ran = dir.dobara("-q -n 2 --delay 0 --log - false").run().stdout("");
    assert_eq!(
        ran.err.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).filter(|line| line["v"] == 1).count(),
        3
    );
}

#[test]
fn verbose_also_tells_of_success() {
    Scratch::new().dobara("-v true").run().stderr_has("attempt 1/5 succeeded").stderr_has("succeeded after 1 attempt");
}

#[test]
fn each_line_goes_to_the_file_that_has_the_name_now() {
    let dir = Scratch::new();
    dir.dobara("-n 2 --delay 0 --log log --on-retry 'helper rename log log.1' false").run().code(1);
    assert_eq!((dir.read("log.1").lines().count(), dir.read("log").lines().count()), (1, 2));
}

#[test]
fn the_logs_folder_is_made() {
    let dir = Scratch::new();
    dir.dobara("--log new/dir/log true").run().code(0).stderr("");
    assert_eq!(dir.events("new/dir/log", "run").len(), 1);
}

#[test]
fn a_line_after_a_torn_one_starts_afresh() {
    let dir = Scratch::new();
    dir.write("log", r#"{"v":1,"ti"#);
    dir.dobara("--log log true").run().code(0);
    let is_whole = |line| serde_json::from_str::<Value>(line).is_ok();
    assert_eq!(dir.read("log").lines().map(is_whole).collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn the_step_is_readable_steady_and_free_of_arguments() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("")));
    for sha in ["9a87eab9", "hunter"] {
        dir.dobara(&format!("--log log true push {sha}")).run().code(0);
        dir.dobara("--log log -n 1").script(&format!("cd . && helper sync {sha}")).run();
        dir.dobara("http --log web").arg(server.url(&format!("/{sha}"))).run().code(0);
    }
    assert_eq!(dir.column("log", "run", "step"), json!(["true push", "helper sync", "true push", "helper sync"]));
    assert!(!dir.read("log").contains("hunter"));
    let step = format!("GET {}", dir.column("web", "run", "name")[0].as_str().unwrap());
    assert_eq!(dir.column("web", "attempt", "step"), json!([step, step]));
}

#[test]
#[cfg(unix)]
fn the_step_looks_through_shells_and_wrappers() {
    let dir = Scratch::new();
    dir.write("deploy.sh", "");
    for command in ["sh -ec 'TOKEN=hunter true build'", "env TOKEN=hunter true build", "sh deploy.sh x", "-c hunter"] {
        dir.dobara(&format!("-n 1 --log log {command}")).run();
    }
    assert_eq!(dir.column("log", "run", "step"), json!(["true build", "true build", "sh deploy.sh", DEFAULT_SHELL]));
}

fn labels(flags: &str, variables: &str) -> Value {
    let dir = Scratch::new();
    let variables = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    variables.fold(dir.dobara(flags), |call, (name, value)| call.env(name, value)).run().code(0);
    assert_eq!(dir.column("log", "attempt", "labels"), dir.column("log", "run", "labels"));
    dir.column("log", "run", "labels")[0].clone()
}

#[test]
fn labels_come_from_flags_and_hold_no_token() {
    let flags = "--log log --label a=1 --label a=b=c --label from=https://u:SECRET@a.test/x?SECRET true";
    assert_eq!(labels(flags, ""), json!({"a": "b=c", "from": "https://***@a.test/x?***"}));
    assert_eq!(labels("--log log true", "DOBARA_LABEL=team=web GITHUB_SHA=abc"), json!({"team": "web"}));
    assert_eq!(labels("wait --log log --label a=1 file://log", ""), json!({"a": "1"}));
    let dir = Scratch::new();
    dir.dobara("--label a=1 true").run().refused("needs --log");
    dir.dobara("true").env("DOBARA_LABEL", "a=1").run().code(0);
    for (label, why) in [("a", "KEY=VALUE"), ("=1", "key is 1 to 64"), ("step=1", "--name")] {
        dir.dobara(&format!("--log log --label {label} true")).run().refused(why);
    }
    dir.dobara(&format!("--log log {} true", "--label a=1 ".repeat(33))).run().refused("at most 32");
}

#[test]
fn labels_come_from_github_and_gitlab() {
    let github = "GITHUB_ACTIONS=true GITHUB_REPOSITORY=o/r GITHUB_SHA=abc GITHUB_REF_NAME=main GITHUB_HEAD_REF= \
                  GITHUB_JOB=test GITHUB_SERVER_URL=https://a.test GITHUB_RUN_ID=7";
    assert_eq!(
        labels("--log log true", github),
        json!({"repo": "o/r", "commit": "abc", "branch": "main", "job": "test", "url": "https://a.test/o/r/actions/runs/7"})
    );
    assert_eq!(
        labels("--log log --label url= --label job=mine true", &format!("{github} GITHUB_HEAD_REF=fix")),
        json!({"repo": "o/r", "commit": "abc", "branch": "fix", "job": "mine"})
    );
    let gitlab = "GITLAB_CI=true CI_PROJECT_PATH=g/p CI_COMMIT_SHA=abc CI_COMMIT_REF_NAME=main CI_JOB_NAME=test \
                  CI_JOB_URL=https://ci:SECRET@a.test/g/p/-/jobs/7";
    assert_eq!(
        labels("--log log true", gitlab),
        json!({"repo": "g/p", "commit": "abc", "branch": "main", "job": "test", "url": "https://***@a.test/g/p/-/jobs/7"})
    );
}
