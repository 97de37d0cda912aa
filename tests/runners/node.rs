//! `--tests` with jest, vitest, mocha and Playwright Test.

use serde_json::{Value, json};

use super::installed;
use crate::harness::{Call, Scratch};

const GREEN_FLAKES: [&str; 3] =
    ["green.test.js::cart > flake", "green.test.js::concurrent flake", "own.test.js::own retries"];
const QUARANTINE: &str = "green.test.js::cart > listed
rejection.test.js::listed
hook.test.js::listed
mocha/green.js::cart > listed
mocha/uncaught.js::listed
playwright/green.spec.js::cart > listed
playwright/red.spec.js::hook > listed
";

fn project() -> Scratch {
    let dir = Scratch::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/runners/node/.");
    dir.program("cp").args(["-R", fixture, "."]).run().code(0);
    dir.write("list", QUARANTINE);
    dir.write("a \"b/keep", "");
    dir
}

fn project_with(runner: &str) -> Scratch {
    let dir = project();
    dir.program("ln").arg("-s").arg(installed(&format!("node/{runner}/node_modules"))).arg(".").run().code(0);
    dir
}

fn under_dobara(dir: &Scratch, flags: &str, command: &str) -> Call {
    dir.dobara(&format!("--tests --log log --quarantine list {flags} -- {command}"))
        .searching("node_modules/.bin")
        .env("NODE_OPTIONS", "--no-deprecation")
        .env("NO_COLOR", "1")
        .env("npm_config_update_notifier", "false")
        .env("TMPDIR", dir.path("a \"b"))
}

/// The names in a field of the last run, sorted, since workers end in any order.
fn logged(dir: &Scratch, field: &str) -> Vec<String> {
    let run = dir.events("log", "run").pop().unwrap();
    let mut names = serde_json::from_value::<Option<Vec<String>>>(run[field].clone()).unwrap().unwrap_or_default();
    names.sort();
    names
}

/// How often the tests "broken a" and "broken b" have run since the last call.
fn attempts(dir: &Scratch) -> [usize; 2] {
    let marks = dir.read("attempts");
    dir.write("attempts", "");
    ['a', 'b'].map(|test| marks.matches(test).count())
}

#[track_caller]
fn assert_junit(dir: &Scratch, tests: usize) {
    let report = dir.read("report.xml");
    let counts = ["<testcase ", "<skipped", "<failure"].map(|tag| report.matches(tag).count());
    assert_eq!(counts, [tests, 1, 0], "{report}");
}

#[test]
#[ignore = "needs jest"]
fn jest_retries_flakes_and_excuses_the_quarantine() {
    for (version, command) in [("jest29", "jest -w 2"), ("jest30", "npm test -- --runInBand")] {
        let dir = project_with(version);
        let run =
            under_dobara(&dir, "", &format!("{command} --bail --json --outputFile report.json green.test own.test"));
        run.run().code(0).stderr_has("dobara:   attempt 1 failed");
        assert_eq!(logged(&dir, "flaky_tests"), GREEN_FLAKES, "{version}");
        assert!(!super::pytest::times_lost(&dir).is_empty());
        assert_eq!(logged(&dir, "quarantined_tests"), ["green.test.js::cart > listed"]);
        let report: Value = serde_json::from_str(&dir.read("report.json")).unwrap();
        assert_eq!(json!([report["numTotalTests"], report["numPassedTests"]]), json!([6, 5]));
    }
}

#[test]
#[ignore = "needs jest"]
fn jest_ends_red_for_a_broken_test_and_for_a_failure_outside_the_tests() {
    for version in ["jest29", "jest30"] {
        let dir = project_with(version);
        under_dobara(&dir, "--max-failed-tests 1", "jest --bail broken.test").run().code(1);
        assert_eq!(attempts(&dir), [3, 1], "{version}");
        assert_eq!(logged(&dir, "flaky_tests"), ["broken.test.js::flake"]);
        assert_eq!(logged(&dir, "failed_tests"), ["broken.test.js::broken a", "broken.test.js::broken b"]);

        under_dobara(&dir, "", "jest --runInBand rejection.test hook.test")
            .run()
            .code(1)
            .stderr_has("2 failed, 2 total");
        assert_eq!(logged(&dir, "failed_tests"), ["hook.test.js::listed", "rejection.test.js::listed"]);
    }
}

#[test]
#[ignore = "needs vitest"]
fn vitest_retries_flakes_and_excuses_the_quarantine() {
    for (version, pool) in [("vitest3", "forks"), ("vitest4", "threads --no-isolate --maxWorkers 1")] {
        let dir = project_with(version);
        let command = format!(
            "npx vitest run --pool {pool} --bail 1 --reporter junit --outputFile report.xml green.test own.test"
        );
        under_dobara(&dir, "", &command).run().code(0).stderr_has("dobara:   attempt 1 failed");
        assert_eq!(logged(&dir, "flaky_tests"), GREEN_FLAKES, "{version}");
        assert!(!super::pytest::times_lost(&dir).is_empty());
        assert_eq!(logged(&dir, "quarantined_tests"), ["green.test.js::cart > listed"]);
        assert_junit(&dir, 6);
    }
}

#[test]
#[ignore = "needs vitest"]
fn vitest_ends_red_for_a_broken_test_and_for_a_failure_outside_the_tests() {
    for (version, pool) in [("vitest3", "threads"), ("vitest4", "forks")] {
        let dir = project_with(version);
        let vitest = |files| under_dobara(&dir, "", &format!("vitest run --pool {pool} {files}")).run();
        vitest("--bail 1 broken.test").code(1);
        assert_eq!(attempts(&dir), [3, 0], "{version}");
        assert_eq!(logged(&dir, "flaky_tests"), ["broken.test.js::flake"]);

        vitest("counted.test").code(1);
        assert_eq!(
            logged(&dir, "failed_tests"),
            ["counted.test.js::skips later", "counted.test.js::too few assertions"]
        );
        vitest("rejection.test").code(1).stderr_has("nobody handles this");
    }
    let dir = project_with("vitest4");
    under_dobara(&dir, "--max-failed-tests 1", "vitest run broken.test").run().code(1);
    assert_eq!(attempts(&dir), [3, 1]);
}

#[test]
#[ignore = "needs mocha"]
fn mocha_retries_flakes_and_ends_red_for_the_rest() {
    for version in ["mocha11", "mocha12"] {
        let dir = project_with(version);
        let report = "--reporter xunit --reporter-option output=report.xml";
        // An option for Node makes mocha start itself again.
        for mode in [&format!("--bail --forbid-pending {report}"), "--no-warnings --parallel --jobs 2"] {
            under_dobara(&dir, "", &format!("mocha {mode} mocha/green.js")).run().code(0);
            assert_eq!(logged(&dir, "flaky_tests"), ["mocha/green.js::cart > flake", "mocha/green.js::own retries"]);
            assert!(!super::pytest::times_lost(&dir).is_empty());
            assert_eq!(logged(&dir, "quarantined_tests"), ["mocha/green.js::cart > listed"], "{version} {mode}");
        }
        assert_junit(&dir, 3);

        under_dobara(&dir, "", "mocha --bail mocha/broken.js").run().code(1);
        assert_eq!(attempts(&dir), [3, 0]);
        under_dobara(&dir, "--max-failed-tests 1", "mocha mocha/broken.js").run().code(2);
        assert_eq!(attempts(&dir), [3, 1]);
        under_dobara(&dir, "", "mocha mocha/uncaught.js").run().code(2);
        assert_eq!(logged(&dir, "failed_tests"), ["mocha/uncaught.js::listed", "mocha/uncaught.js::skips later"]);
    }
}

#[test]
#[ignore = "needs Playwright Test"]
fn playwright_retries_flakes_and_ends_red_for_the_rest() {
    let dir = project_with("playwright");
    let playwright = |rest| under_dobara(&dir, "-n 2", &format!("playwright test -c playwright {rest}"));
    playwright("-x --reporter junit green.spec")
        .env("PLAYWRIGHT_JUNIT_OUTPUT_FILE", dir.path("report.xml"))
        .run()
        .code(0);
    let names =
        |file: &str, tests: &[&str]| Vec::from_iter(tests.iter().map(|test| format!("playwright/{file}::{test}")));
    assert_eq!(logged(&dir, "flaky_tests"), names("green.spec.js", &["cart > flake", "own > retries"]));
    assert!(!super::pytest::times_lost(&dir).is_empty());
    assert_eq!(logged(&dir, "quarantined_tests"), names("green.spec.js", &["cart > listed"]));
    assert_junit(&dir, 3);

    playwright("red.spec").run().code(1).stdout_has("3 failed");
    assert_eq!(logged(&dir, "failed_tests"), names("red.spec.js", &["broken", "hook > listed", "rejection"]));
}

#[test]
#[ignore = "needs mocha"]
fn only_the_outermost_runner_is_adapted_and_only_once() {
    let dir = project_with("mocha12");
    under_dobara(&dir, "", "mocha mocha/outer.js").run().code(0).stderr_lacks("flaky test");
    under_dobara(&dir, "", "dobara --tests -n 2 -- mocha mocha/broken.js").run().code(2);
    assert_eq!(attempts(&dir), [2, 2]);
    under_dobara(&dir, "", "env DOBARA_TEST_SESSION=gone mocha mocha/broken.js").run().code(3);
    assert_eq!(attempts(&dir), [1, 1]);
}

#[test]
#[ignore = "needs Node"]
fn an_unsupported_version_runs_untouched() {
    let dir = project();
    dir.write("old/package.json", r#"{"name": "jest", "version": "26.6.3"}"#);
    dir.write(
        "old/bin/jest.js",
        "console.log(Object.keys(require.cache).some((file) => file.endsWith('node/jest.js')))",
    );
    let ran = under_dobara(&dir, "", "node old/bin/jest.js").run().code(0).stdout("false\n");
    ran.stderr_has("jest 26.6.3 runs without retries").stderr_lacks("saw no test runner");
}

#[test]
#[ignore = "needs Node"]
fn other_programs_run_as_before_even_after_the_session() {
    let dir = project();
    dir.write("cli.js", "console.log(process.argv[2], require.main === module); process.exitCode = 7");
    under_dobara(&dir, "", "node cli.js test").run().code(7).stdout("test true\n").stderr_has("saw no test runner");
    under_dobara(&dir, "", "node daemon.js").run().code(0);
    dir.wait_for("options");
    assert_eq!(dir.read("options"), "--no-deprecation");
}

#[test]
#[ignore = "needs mocha"]
fn a_project_below_the_working_folder_has_that_folder_in_its_names() {
    let dir = project_with("mocha11");
    dir.write("list", "green.js::cart > listed\n");
    under_dobara(&dir, "", "sh -c 'cd mocha && ../node_modules/.bin/mocha green.js'").run().code(1);
    assert_eq!(logged(&dir, "failed_tests"), ["mocha/green.js::cart > listed"]);
}

#[test]
#[ignore = "needs jest, vitest, mocha and Playwright"]
fn fail_on_flaky_stops_a_script_at_the_runner() {
    for (version, command) in [
        ("jest29", "jest -w 2 green.test own.test"),
        ("jest30", "jest --runInBand green.test"),
        ("vitest4", "vitest run --globals green.test"),
        ("mocha12", "mocha mocha/green.js"),
        ("mocha11", "mocha --exit mocha/green.js"),
        ("playwright", "playwright test -c playwright green"),
    ] {
        let dir = project_with(version);
        let ran = under_dobara(&dir, "--fail-on-flaky", &format!("sh -c '{command} && touch deployed'")).run();
        ran.code(1).stderr_has("--fail-on-flaky is set");
        assert!(!dir.exists("deployed"), "{command}");
    }
}
