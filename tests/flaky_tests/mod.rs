//! `--retry-command` and `--junit`: what runs, what counts as a success, and who is told.

#[cfg(unix)]
mod pytest;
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
            "error" => "<error/>",
            "skip" => "<skipped/>",
            _ => "",
        };
        format!("<testcase classname=\"k\" name=\"{name}\">{inside}</testcase>")
    };
    format!("<testsuite name=\"s\" tests=\"0\">{}</testsuite>", tests.split_whitespace().map(case).collect::<String>())
}

/// The first time, the second time and so on that the command or the retry command runs, it writes that report to
/// `r.xml` unless it is empty, and exits with that status. Each adds `whole` or `retry` to the file `ran`.
fn runs(dir: &Scratch, flags: &str, runs: &[(impl AsRef<[u8]>, u32)]) -> Call {
    for (number, (report, status)) in (1..).zip(runs) {
        dir.write(&format!("{number}.status"), status.to_string());
        if !report.as_ref().is_empty() {
            dir.write(&format!("{number}.in"), report);
        }
    }
    dir.write("ran", "");
    dir.dobara(&format!("--delay 0 --junit r.xml {flags}"))
        .args(["--retry-command", "helper run-tests retry"])
        .steps("run-tests whole")
}

fn flaky() -> [(String, u32); 3] {
    [(report("a:pass b:fail"), 1), (report("b:pass"), 0), (report("a:pass b:pass"), 0)]
}

fn project_file(path: &str) -> String {
    std::fs::read_to_string(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

#[test]
fn without_a_report_the_retry_command_starts_every_retry_but_never_passes_it() {
    let dir = Scratch::new();
    let retry = "-q --delay 0 -n 3 --retry-command 'helper echo again @DOBARA_FAILED_TESTS, fail-until 3'";
    let printed = "whole\nagain unset\nagain unset\nwhole\n";
    dir.dobara(retry).steps("echo whole, exit 7").merged().run().code(7).stdout(printed);
    dir.dobara(retry).steps("echo whole, fail-until 2").merged().run().code(0).stdout(printed);
}

#[test]
fn a_reader_gets_the_last_whole_run_and_nothing_of_the_retry_command() {
    let dir = Scratch::new();
    let run = |screen: &str, whole: &str| {
        let retry = format!("-n 2 --delay 0 --retry-command 'helper echo screen, {screen}'");
        dir.dobara(&retry).steps(&format!("echo whole @DOBARA_ATTEMPT, {whole}")).run().stderr_lacks("screen")
    };
    run("exit 0", "fail-until 2").code(0).stdout("whole 2\n");
    run("exit 0", "exit 3").code(3).stdout("whole 2\n");
    run("exit 4", "exit 3").code(4).stdout("whole 1\n");
}

#[test]
fn the_retry_command_gets_the_tests_that_still_fail() {
    let dir = Scratch::new();
    dir.write("1.in", report("a:pass b[1.5]:fail c/d:fail"));
    dir.write("2.in", report("b[1.5]:pass c/d:fail"));
    dir.write("3.in", report("b[1.5]:pass c/d:pass"));
    let steps = "write r.xml run helper cat @DOBARA_ATTEMPT.in, fail-until 3";
    let show = "helper write path print @DOBARA_FAILED_TESTS, run helper cat @DOBARA_FAILED_TESTS";
    dir.dobara("--delay 0 --junit r.xml --retry-command")
        .arg(format!("{show}, echo @DOBARA_FAILED_PATTERN, {steps}"))
        .steps(steps)
        .merged()
        .run()
        .code(0)
        .stdout_has("\nb[1.5]\nc/d\n^\\s*(b\\[1\\.5\\]|c\\/d)\\s*$\n")
        .stdout_has("\nc/d\n^\\s*(c\\/d)\\s*$\n")
        .stdout_has("dobara: flaky test: k::b[1.5]\ndobara: flaky test: k::c/d\n");
    assert!(!std::path::Path::new(&dir.read("path")).exists());
}

#[test]
fn a_test_that_fails_again_fails_the_attempt_without_the_whole_command() {
    for status in [0, 1] {
        let dir = Scratch::new();
        runs(&dir, "-n 2", &[(report("a:fail b:fail"), 3), (report("a:pass b:fail"), status)])
            .run()
            .code(1)
            .stderr_has("giving up after 2 attempts")
            .stderr_has("1 test still failing: k::b\n");
        assert_eq!(dir.read("ran"), "whole retry ");
    }
}

#[test]
fn the_whole_command_decides_if_no_test_fails_again() {
    let screens = [("a:pass", 0), ("a:pass", 1), ("a:skip", 0), ("", 5), ("other:fail", 1)];
    for screen in screens.map(|(tests, status)| (report(tests), status)).into_iter().chain([(String::new(), 4)]) {
        for (last, status) in [("a:pass", 0), ("a:fail", 3)] {
            let dir = Scratch::new();
            let all = [(report("a:fail"), 1), screen.clone(), (report(last), status)];
            runs(&dir, "-n 2 --log log", &all).run().code(status as i32);
            assert_eq!(dir.read("ran"), "whole retry whole ");
            assert_eq!(dir.column("log", "run", "attempts"), json!([2]));
        }
    }
}

#[test]
fn a_flake_hides_no_other_failure() {
    // A runner that stops at its first failure, or a second module, shows more once the flake has passed. A coverage
    // threshold, an unhandled rejection, a leak check and a crashed worker are in no report.
    for (last, says) in [("a:pass b:fail", "1 test still failing: k::b"), ("a:pass", "the report lists no failed test")]
    {
        let dir = Scratch::new();
        runs(&dir, "-n 2", &[(report("a:fail"), 1), (report("a:pass"), 0), (report(last), 2)])
            .run()
            .code(2)
            .stderr_has(says)
            .stderr_has("flaky test: k::a\n");
    }
}

#[test]
fn a_set_up_hook_that_fails_once_is_cleared_by_a_clean_run() {
    for hook in ["&quot;before&#32;all&quot;&#32;hook", "setUpClass", "classMethod", "executionError", "a.test.ts"] {
        let all = [(report(&format!("{hook}:fail")), 1), (report(""), 0), (report("a:pass"), 0)];
        let dir = Scratch::new();
        runs(&dir, "", &all).run().code(0).stderr_has("1 test failed earlier, and did not run");
        assert!(!dir.read("r.xml").contains("<failure"));
        runs(&Scratch::new(), "--fail-on-flaky", &all).run().code(1);
    }
}

#[test]
fn a_test_that_is_skipped_or_left_out_has_not_passed() {
    let first = (report("initializationErrorIsLogged:fail"), 1);
    let skipped = report("initializationErrorIsLogged:pass").replace("classname", "status='SKIPPED' classname");
    for later in [skipped, report("other:pass")] {
        for (status, entry) in [(1, "<failure"), (0, "<skipped/>")] {
            let dir = Scratch::new();
            let all = [first.clone(), (later.clone(), 0), (later.clone(), status)];
            runs(&dir, "-n 2", &all).run().code(status as i32).stderr_lacks("flaky test:");
            assert!(dir.read("r.xml").contains(entry), "{}", dir.read("r.xml"));
        }
    }
}

#[test]
fn a_test_that_one_report_lists_as_failed_and_then_as_passed_is_flaky() {
    let listed = report("a:fail a:error a:pass");
    runs(&Scratch::new(), "", &[(&listed, 0)]).run().code(0).stderr("dobara: flaky test: k::a\n");
    runs(&Scratch::new(), "-n 1", &[(report("a:pass a:fail"), 0)]).run().code(1);
    // These may be two tests of one name.
    runs(&Scratch::new(), "-n 1", &[(&listed, 1)]).run().code(1).stderr_lacks("flaky test:");
}

#[test]
fn exit_0_is_a_failure_with_a_failed_test_or_no_report() {
    let once =
        |flags: &str, report: &str, status| runs(&Scratch::new(), &format!("-n 1 {flags}"), &[(report, status)]).run();
    once("", &report("a:fail"), 0).code(1).stderr_has("k::a");
    once("", "", 0).code(1).stderr_has("the attempt did not write r.xml");
    once("", r#"<testsuite errors="1"/>"#, 0).code(1);
    once("", r#"<testsuite><testcase name="a" status="failed"/></testsuite>"#, 0).code(1);
    once("--success-on 5", &report("a:fail"), 5).code(5);
}

#[test]
fn with_no_failed_test_to_name_the_whole_command_runs_at_once() {
    let cut_short = report("a:fail").replace("</testsuite>", "");
    for first in [(report("a:pass"), 1), (String::new(), 137), (cut_short, 1)] {
        let dir = Scratch::new();
        runs(&dir, "", &[first, (report("a:pass b:pass"), 0)]).run().code(0);
        assert_eq!(dir.read("ran"), "whole whole ");
    }
}

#[test]
fn a_timeout_of_the_retry_command_ends_the_attempt() {
    let dir = Scratch::new();
    dir.write("in", report("a:fail"));
    dir.dobara("-n 2 --delay 0 -t 2s --junit r.xml --retry-command 'helper await never'")
        .steps("on-attempt 2 touch whole, write r.xml cat in, exit 1")
        .run()
        .code(124);
    assert!(!dir.exists("whole"));
}

#[test]
fn too_many_failures_end_the_run() {
    let eleven = |result: &str| report(&(0..11).map(|test| format!("t{test}:{result} ")).collect::<String>());
    let (dir, all) = (Scratch::new(), [(eleven("fail"), 2), (eleven("pass"), 0), (eleven("pass"), 0)]);
    runs(&dir, "", &all).run().code(2).stderr_has("raise --max-failed-tests");
    assert_eq!(dir.read("ran"), "whole ");
    runs(&Scratch::new(), "--max-failed-tests 11", &all).run().code(0);
}

#[test]
fn fail_on_flaky_fails_only_for_a_flaky_test() {
    runs(&Scratch::new(), "--fail-on-flaky", &[(report("a:pass"), 0)]).run().code(0).stderr("");
    let dir = Scratch::new();
    runs(&dir, "--fail-on-flaky", &flaky())
        .run()
        .code(1)
        .stderr_has("1 test passed only on a retry: k::b; --fail-on-flaky is set");
    assert_eq!(dir.read("ran"), "whole retry whole ");
    let retried_by_runner = report("a:fail").replace("failure", "flakyFailure");
    runs(&Scratch::new(), "--fail-on-flaky", &[(retried_by_runner, 0)]).run().code(1);
}

#[test]
fn flaky_tests_are_logged_annotated_and_ranked() {
    let dir = Scratch::new();
    let passes = (report("a%&#10;b:pass b:pass"), 0);
    let both = [(report("a%&#10;b:fail b:fail"), 1), passes.clone(), passes];
    runs(&dir, "--log log --name unit", &both).env("GITHUB_ACTIONS", "true").run().code(0).stderr_has(
        "\n::warning title=dobara found flaky tests::2 tests of unit passed only on a retry:%0Ak::a%25 b%0Ak::b\n",
    );
    runs(&dir, "--log log --name unit", &flaky()).run().code(0);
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
