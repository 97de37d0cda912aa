//! `--tests` with pytest.

use serde_json::{Value, json};

use super::installed;
use crate::harness::{Call, Scratch};

/// Debian's pytest is version 7, and has no plugins.
const DEBIAN: &str = "/usr/bin/pytest";
const FLAKY: [&str; 6] = [
    "test_flaky.py::Case::test_class_setup",
    "test_flaky.py::Case::test_subtest",
    "test_flaky.py::TestFresh::test_instance",
    "test_flaky.py::test_module_fixture",
    "test_flaky.py::test_plain",
    "test_flaky.py::test_teardown",
];

fn project() -> Scratch {
    let dir = Scratch::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/runners/pytest/.");
    dir.program("cp").args(["-R", fixture, "."]).run().code(0);
    dir
}

fn program(version: u8, name: &str) -> String {
    installed(&format!("pytest{version}/bin/{name}")).display().to_string()
}

/// flaky and pytest-rerunfailures cannot work side by side.
fn under_dobara(dir: &Scratch, flags: &str, command: &str) -> Call {
    dir.dobara(&format!("--tests --log log {flags} -- {command}")).env("PYTEST_ADDOPTS", "-p no:flaky")
}

fn logged(dir: &Scratch, field: &str) -> Value {
    let lines = dir.read("log");
    serde_json::from_str::<Value>(lines.lines().last().unwrap()).unwrap()[field].clone()
}

/// Each test that was flaky in the last run has the time that it lost, which is returned.
#[track_caller]
pub(super) fn times_lost(dir: &Scratch) -> Vec<u64> {
    let (tests, times) = (logged(dir, "flaky_tests"), logged(dir, "test_lost_ms"));
    let time = |test: &Value| times[test.as_str().unwrap()].as_u64().unwrap_or_else(|| panic!("{test}: {times}"));
    tests.as_array().unwrap().iter().map(time).collect()
}

#[test]
#[ignore = "needs pytest"]
fn the_time_lost_is_that_of_the_failed_attempts() {
    let dir = Scratch::new();
    let test = "import time\nruns = []\ndef test_a():\n    runs.append(1)\n    time.sleep(0.05)\n    assert runs[2:]\n";
    dir.write("test_it.py", test);
    under_dobara(&dir, "", DEBIAN).run().code(0);
    let lost = times_lost(&dir)[0];
    assert!((100..logged(&dir, "duration_ms").as_u64().unwrap() - 50).contains(&lost), "{lost}");
    assert_eq!(logged(&dir, "other_tests"), "passed");
}

fn attempts(dir: &Scratch, test: &str) -> usize {
    dir.read(&format!("{test}.count")).len()
}

#[test]
#[ignore = "needs pytest"]
fn flaky_tests_end_green_and_count_once() {
    for pytest in [DEBIAN.into(), program(8, "pytest"), program(9, "pytest") + " -n 1"] {
        let dir = project();
        dir.write("a b/keep", "");
        let run = under_dobara(&dir, "", &format!("{pytest} -x --junitxml report.xml test_flaky.py"));
        run.env("TMPDIR", dir.path("a b")).run().code(0).stdout_has("8 passed").stderr_has("first error");
        assert_eq!(logged(&dir, "flaky_tests"), json!(FLAKY), "{pytest}");
        assert_eq!((attempts(&dir, "plain"), attempts(&dir, "inner")), (3, 1));
        let report = dir.read("report.xml");
        assert_eq!((report.matches("<testcase ").count(), report.matches("<property ").count()), (8, 1), "{report}");
        assert!(!report.contains("<failure") && !report.contains("<error"), "{report}");
        assert!(!dir.read(".pytest_cache/v/cache/lastfailed").contains("test_flaky"));
    }
}

#[test]
#[ignore = "needs pytest"]
fn broken_tests_end_red() {
    for pytest in [DEBIAN.into(), program(8, "pytest"), program(9, "pytest")] {
        let dir = project();
        under_dobara(&dir, "", &format!("{pytest} test_broken.py")).run().code(1).stdout_has("assert 1 < 0");
        let failed = ["Case::test_subtest", "test_broken", "test_last", "test_skips_later", "test_strict"];
        assert_eq!(logged(&dir, "failed_tests"), json!(failed.map(|name| format!("test_broken.py::{name}"))));
        assert_eq!(attempts(&dir, "broken"), 3);
        assert!(dir.read(".pytest_cache/v/cache/lastfailed").contains("test_broken.py::test_broken"));
    }
}

#[test]
#[ignore = "needs pytest"]
fn fail_fast_stops_at_a_broken_test_and_retries_stop_at_the_limit() {
    let (dir, pytest) = (project(), program(9, "pytest"));
    let command = format!("{pytest} --maxfail 2 test_flaky.py::test_plain test_broken.py");
    under_dobara(&dir, "--max-failed-tests 1", &command).run().code(1).stdout_has("2 failed, 1 passed, 1 error");
    assert_eq!(["plain", "broken", "skips"].map(|test| attempts(&dir, test)), [3, 3, 1]);
}

#[test]
#[ignore = "needs pytest"]
fn a_quarantine_excuses_its_tests_and_nothing_else() {
    for pytest in [DEBIAN.into(), program(8, "pytest"), program(9, "pytest")] {
        let dir = project();
        let listed = ["Case::test_subtest", "test_broken", "test_last", "test_skips_later", "test_strict"];
        dir.write("list", listed.map(|name| format!("test_broken.py::{name}\n")).concat());
        let run = |selection| under_dobara(&dir, "--quarantine list", &format!("{pytest} -x {selection}")).run();
        run("test_broken.py --deselect test_broken.py::test_broken").code(0).stderr_has("test_broken.py::test_strict");
        // The module's fixture fails in the teardown of the last test.
        run("test_broken.py").code(1);
        assert_eq!(logged(&dir, "failed_tests"), json!(["test_broken.py::test_last"]));
    }
}

#[test]
#[ignore = "needs pytest"]
fn failures_outside_the_tests_end_red_and_coverage_has_only_the_project() {
    let (dir, pytest) = (project(), program(9, "pytest"));
    let gate = format!("{pytest} --cov --cov-fail-under 100 test_flaky.py::test_plain");
    let ran = under_dobara(&dir, "", &gate).run().code(1).stdout_has("Required test coverage of 100% not reached");
    ran.stderr_has("test_flaky.py::test_plain");

    let coverage = program(9, "coverage");
    under_dobara(&dir, "", &format!("{coverage} run -m pytest inner.py")).run().code(0);
    let report = dir.program(coverage).args(["json", "-q", "-o", "-"]).run().code(0).json();
    assert_eq!(report["files"].as_object().unwrap().keys().collect::<Vec<_>>(), ["conftest.py", "inner.py"]);

    dir.write("test_unreadable.py", "def (");
    under_dobara(&dir, "", &format!("{pytest} inner.py test_unreadable.py")).run().code(2);
}

#[test]
#[ignore = "needs pytest"]
fn other_plugins_keep_their_retries_and_timeouts_and_a_crash_ends_red() {
    let names = |names: &[&str]| json!(names.iter().map(|name| format!("test_plugins.py::{name}")).collect::<Vec<_>>());
    for version in [8, 9] {
        let (dir, pytest) = (project(), program(version, "pytest"));
        under_dobara(&dir, "", &format!("{pytest} -n 1 -k 'not decorator' test_plugins.py")).run().code(1);
        assert_eq!(logged(&dir, "flaky_tests"), names(&["test_rerunfailures[2]", "test_subtests"]));
        assert_eq!(logged(&dir, "failed_tests"), names(&["test_crash", "test_rerunfailures[3]", "test_timeout"]));

        let flaky = under_dobara(&dir, "", &format!("{pytest} -k decorator test_plugins.py inner.py"));
        flaky.env("PYTEST_ADDOPTS", "-p no:rerunfailures").run().code(1);
        assert_eq!(logged(&dir, "flaky_tests"), names(&["test_decorator[2]"]));
        assert_eq!(logged(&dir, "failed_tests"), names(&["test_decorator[3]"]));
        assert_eq!(["rerunfailures3", "decorator3"].map(|test| attempts(&dir, test)), [2, 2]);
    }
}

#[test]
#[ignore = "needs pytest, make and uv"]
fn pytest_is_reached_through_other_tools_and_a_second_dobara() {
    let (dir, uv) = (project(), installed("../checkers/bin/uv"));
    dir.write("lib/own.py", "");
    dir.write("Makefile", format!("test:\n\t{} run --offline --no-project pytest -p own inner.py\n", uv.display()));
    let run = under_dobara(&dir, "", "dobara --tests -- make test").env("VIRTUAL_ENV", installed("pytest9"));
    run.env("PYTHONPATH", "lib").run().code(0).stderr_has("inner.py::test_inner");
    assert_eq!(attempts(&dir, "inner"), 2);
}

#[test]
#[ignore = "needs pytest"]
fn a_pytest_that_cannot_be_reached_runs_untouched() {
    for (command, message) in [
        (format!("env PYTHONPATH=src {DEBIAN}"), "saw no test runner"),
        (format!("env DOBARA_TEST_SESSION=gone {DEBIAN}"), "saw no test runner"),
        (program(6, "pytest"), "pytest 6.2.5 with pluggy"),
    ] {
        let dir = project();
        under_dobara(&dir, "", &format!("{command} inner.py")).run().code(1).stdout_has("1 failed").stderr_has(message);
        assert_eq!(attempts(&dir, "inner"), 1);
    }
}

#[test]
#[ignore = "needs pip"]
fn pip_does_not_list_the_plugin() {
    let freeze = format!("-c '{} freeze >frozen'", program(6, "pip"));
    let dir = Scratch::new();
    dir.dobara(&format!("--tests {freeze}")).run().code(0);
    assert!(dir.read("frozen").contains("pytest==6.2.5") && !dir.read("frozen").contains("dobara"));
}

#[test]
#[ignore = "needs pytest"]
fn the_quarantine_tells_two_projects_apart() {
    let dir = Scratch::new();
    for project in ["a", "b"] {
        dir.write(&format!("{project}/test_a.py"), "def test_x():\n    assert False\n");
    }
    dir.write("list", "a/test_a.py::test_x\n");
    let command = format!("sh -c '(cd a; {DEBIAN}) && cd b && {DEBIAN}'");
    under_dobara(&dir, "--quarantine list", &command).run().code(1);
    assert_eq!(logged(&dir, "quarantined_tests"), json!(["a/test_a.py::test_x"]));
    assert_eq!(logged(&dir, "failed_tests"), json!(["b/test_a.py::test_x"]));
}

#[test]
#[ignore = "needs pytest"]
fn fail_on_flaky_stops_a_script_at_the_runner() {
    for pytest in [DEBIAN.into(), program(9, "pytest") + " -n 1"] {
        let dir = Scratch::new();
        dir.write("test_it.py", "runs = []\ndef test_a():\n    runs.append(1)\n    assert runs[1:]\n");
        dir.write("list", "test_it.py::test_a\n");
        let job = |flags| under_dobara(&dir, flags, &format!("sh -c '{pytest} && touch deployed'")).run();
        job("--fail-on-flaky").code(1).stderr_has("only on a retry: test_it.py::test_a; --fail-on-flaky is set");
        assert!(!dir.exists("deployed"));
        job("--fail-on-flaky --quarantine list").code(0);
    }
}
