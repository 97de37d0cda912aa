//! `--retry-command` and `--junit`: what runs, what counts as a success, and who is told.

mod reports;
mod runners;

use serde_json::json;

use crate::harness::{Call, Scratch};

/// A report of tests written as `name:result`, such as `a:pass b:fail c:skip`.
fn report(tests: &str) -> String {
    let case = |test: &str| {
        let (name, result) = test.split_once(':').unwrap();
        let inside = match result {
            "fail" => "<failure message=\"no\">trace</failure>",
            "skip" => "<skipped/>",
            _ => "",
        };
        format!("<testcase classname=\"k\" name=\"{name}\">{inside}</testcase>")
    };
    format!("<testsuite name=\"s\" tests=\"0\">{}</testsuite>", tests.split_whitespace().map(case).collect::<String>())
}

/// Each attempt prints `whole` or `retry`, writes its report to `r.xml` unless that is empty, and exits with its status.
fn attempts(dir: &Scratch, flags: &str, attempts: &[(impl AsRef<[u8]>, u32)]) -> Call {
    let mut steps = String::new();
    for (number, (report, status)) in (1..).zip(attempts) {
        if !report.as_ref().is_empty() {
            dir.write(&format!("{number}.in"), report);
            steps += &format!(", on-attempt {number} write r.xml cat {number}.in");
        }
        steps += &format!(", on-attempt {number} exit {status}");
    }
    dir.dobara(&format!("-n {} --delay 0 --junit r.xml {flags}", attempts.len()))
        .args(["--retry-command", &format!("helper echo retry{steps}")])
        .steps(&format!("echo whole{steps}"))
}

fn flaky() -> [(String, u32); 2] {
    [(report("a:pass b:fail"), 1), (report("b:pass"), 0)]
}

#[test]
fn without_a_report_the_retry_command_follows_every_failure() {
    let dir = Scratch::new();
    dir.dobara("--delay 0 --retry-command 'helper echo again @DOBARA_FAILED_TESTS, fail-until 3'")
        .steps("echo first, exit 7")
        .run()
        .code(0)
        .stdout("first\nagain unset\nagain unset\n");
}

#[test]
fn the_retry_command_gets_the_tests_that_still_fail() {
    let dir = Scratch::new();
    dir.write("1.in", report("a:pass b[1.5]:fail c/d:fail"));
    dir.write("2.in", report("b[1.5]:pass c/d:fail"));
    dir.write("3.in", report("c/d:pass"));
    let steps = "write r.xml run helper cat @DOBARA_ATTEMPT.in, fail-until 3";
    let show = "helper write path print @DOBARA_FAILED_TESTS, run helper cat @DOBARA_FAILED_TESTS";
    dir.dobara("--delay 0 --junit r.xml --retry-command")
        .arg(format!("{show}, echo @DOBARA_FAILED_PATTERN, {steps}"))
        .steps(steps)
        .run()
        .code(0)
        .stdout("b[1.5]\nc/d\n^\\s*(b\\[1\\.5\\]|c\\/d)\\s*$\nc/d\n^\\s*(c\\/d)\\s*$\n")
        .stderr_has("dobara: flaky test: k::b[1.5]\ndobara: flaky test: k::c/d\n");
    assert!(!std::path::Path::new(&dir.read("path")).exists());
}

#[test]
fn a_retry_that_does_not_show_each_failed_test_passing_fails_the_run() {
    for retried in ["", "a:pass", "a:pass b:skip", "a:pass b:fail", "a:pass b:pass b:fail"] {
        attempts(&Scratch::new(), "", &[(report("a:fail b:fail"), 3), (report(retried), 0)])
            .run()
            .code(1)
            .stdout("whole\nretry\n")
            .stderr_has("giving up after 2 attempts: exit 0, failed tests: ")
            .stderr_has("k::b\n");
    }
}

#[test]
fn a_test_that_passed_first_and_fails_later_must_pass_again() {
    let dir = Scratch::new();
    let runs = [(report("a:pass b:fail"), 1), (report("a:fail b:pass"), 1), (report("b:pass"), 0)];
    attempts(&dir, "", &runs).run().code(1).stderr_has("1 test still failing: k::a\n");
    assert!(dir.read("r.xml").contains(r#"name="a"><failure message="no">"#));
}

#[test]
fn tests_of_one_name_must_all_pass_together() {
    for (retried, status) in [("a:pass", 1), ("a:pass a:skip", 1), ("a:pass a:pass", 0)] {
        attempts(&Scratch::new(), "", &[(report("a:pass a:fail"), 1), (report(retried), 0)]).run().code(status);
    }
    let elsewhere = report("a:pass").replace("\"k\"", "\"other\"");
    attempts(&Scratch::new(), "", &[(report("a:fail"), 1), (elsewhere, 0)]).run().code(1);
}

#[test]
fn exit_0_is_a_failure_with_a_failed_test_or_no_report() {
    attempts(&Scratch::new(), "", &[(report("a:fail"), 0)]).run().code(1).stderr_has("k::a");
    attempts(&Scratch::new(), "", &[("", 0)]).run().code(1).stderr_has("the attempt did not write r.xml");
    attempts(&Scratch::new(), "", &[(r#"<testsuite errors="1"/>"#, 0)]).run().code(1);
    attempts(&Scratch::new(), "", &[(r#"<testsuite><testcase name="a" status="failed"/></testsuite>"#, 0)])
        .run()
        .code(1);
    attempts(&Scratch::new(), "--success-on 5", &[(report("a:fail"), 5)]).run().code(5);
}

#[test]
fn the_whole_command_follows_a_failure_that_the_report_does_not_explain() {
    let cut_short = report("a:fail").replace("</testsuite>", "");
    for first in [(report("a:fail"), 137), (report("a:pass"), 1), (String::new(), 1), (cut_short, 1)] {
        attempts(&Scratch::new(), "", &[first, (report("a:pass b:pass"), 0)]).run().code(0).stdout("whole\nwhole\n");
    }
    let runs = [(report("a:fail"), 1), (report("a:pass"), 1), (report("a:pass"), 0)];
    attempts(&Scratch::new(), "", &runs).run().code(0).stdout("whole\nretry\nwhole\n");
}

#[test]
fn the_whole_command_follows_a_timeout() {
    let dir = Scratch::new();
    dir.write("in", report("a:fail"));
    dir.dobara("-n 2 --delay 0 -t 300ms --junit r.xml --retry-command 'helper touch retried'")
        .steps("write r.xml cat in, await never")
        .run()
        .code(124)
        .stderr_has("running the whole command again");
    assert!(!dir.exists("retried"));
}

#[test]
fn too_many_failures_end_the_run() {
    let eleven = |result: &str| report(&(0..11).map(|test| format!("t{test}:{result} ")).collect::<String>());
    let runs = [(eleven("fail"), 2), (eleven("pass"), 0)];
    attempts(&Scratch::new(), "", &runs).run().code(2).stdout("whole\n").stderr_has("raise --max-failed-tests");
    attempts(&Scratch::new(), "--max-failed-tests 11", &runs).run().code(0);
}

#[test]
fn fail_on_flaky_fails_only_for_a_flaky_test() {
    attempts(&Scratch::new(), "--fail-on-flaky", &[(report("a:pass"), 0)]).run().code(0).stderr("");
    let [first, second] = flaky();
    attempts(&Scratch::new(), "--fail-on-flaky", &[first, second.clone(), second])
        .run()
        .code(1)
        .stdout("whole\nretry\n")
        .stderr_has("1 test passed only on a retry: k::b; --fail-on-flaky is set");
    let retried_by_runner = report("a:fail").replace("failure", "flakyFailure");
    attempts(&Scratch::new(), "--fail-on-flaky", &[(retried_by_runner, 0)]).run().code(1);
}

#[test]
fn flaky_tests_are_logged_annotated_and_ranked() {
    let dir = Scratch::new();
    let both = [(report("a%&#10;b:fail b:fail"), 1), (report("a%&#10;b:pass b:pass"), 0)];
    attempts(&dir, "--log log --name unit", &both).env("GITHUB_ACTIONS", "true").run().code(0).stderr_has(
        "\n::warning title=dobara found flaky tests::2 tests of unit passed only on a retry:%0Ak::a%25 b%0Ak::b\n",
    );
    attempts(&dir, "--log log --name unit", &flaky()).run().code(0);
    assert_eq!(dir.column("log", "run", "flaky_tests"), json!([["k::a% b", "k::b"], ["k::b"]]));
    assert_eq!(
        dir.dobara("stats --json log").run().json()["flaky_tests"],
        json!([{"test": "k::b", "step": "unit", "runs": 2}, {"test": "k::a% b", "step": "unit", "runs": 1}])
    );
    dir.dobara("stats log").run().stdout_has("flaky test").stdout_has("k::b");
}

#[test]
fn flags_that_cannot_work_are_refused() {
    let dir = Scratch::new();
    for (flags, why) in [
        ("--fail-on-flaky", "needs --junit"),
        ("--max-failed-tests 3", "needs --junit"),
        ("--junit a[", "not a valid glob"),
        ("--retry-command ' '", "is blank"),
        ("--junit -", "must name the file"),
        ("--junit r.xml --cache 1h", "--cache"),
    ] {
        dir.dobara(flags).steps("true").run().refused(why);
    }
    dir.dobara("plan --junit r.xml --retry-command again --fail-on-flaky").run().code(0);
}
