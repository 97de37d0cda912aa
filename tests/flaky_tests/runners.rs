//! Reports that real runners wrote: pytest 7.2, jest 30 with jest-junit, gotestsum 1.8 and nextest.

use super::{project_file, runs};
use crate::harness::Scratch;

fn fixture(name: &str) -> String {
    project_file(&format!("tests/fixtures/junit/{name}.xml"))
}

/// The runner's first report as it would be with no failure.
fn passing(report: &str) -> String {
    let failure = regex::Regex::new(r"(?s)<failure[^>]*/>|<failure.*?</failure>").unwrap();
    let count = regex::Regex::new(r#"failures="\d+""#).unwrap();
    count.replace_all(&failure.replace_all(report, ""), r#"failures="0""#).into()
}

#[test]
fn each_runners_failures_are_merged_into_its_last_report() {
    for (runner, status, tests, flakes, one) in [
        ("pytest", 1, 9, 5, "tests.test_a::test_param[x.*[1]::y]"),
        ("jest", 1, 8, 4, "cart (eu) in adds a b"),
        ("go", 1, 8, 4, "example.com/m/a::TestSub/a_b"),
        ("nextest", 100, 4, 2, "demo::tests::same"),
    ] {
        let (dir, first) = (Scratch::new(), fixture(&format!("{runner}-first")));
        let all = [(&first, status), (&fixture(&format!("{runner}-retry")), 0), (&passing(&first), 0)];
        let ran = runs(&dir, "", &all).run().code(0);
        assert_eq!(dir.read("ran"), "whole retry whole ");
        assert_eq!(ran.stderr_has(&format!("flaky test: {one}\n")).err.matches("flaky test:").count(), flakes);
        let merged = dir.read("r.xml");
        let counts = ["<testcase ", "<flakyFailure", "<failure"].map(|tag| merged.matches(tag).count());
        assert_eq!(counts, [tests, flakes, 0], "{merged}");
        assert_eq!(merged.matches("failures=").count(), merged.matches("failures=\"0\"").count());
        assert!(merged.contains(&format!("tests=\"{tests}\"")));
    }
}

#[test]
fn only_the_whole_command_clears_a_runner_that_did_not_reach_every_test() {
    let go_passes =
        r#"<testsuite name="example.com/m/a"><testcase classname="example.com/m/a" name="TestA"/></testsuite>"#;
    for (first, status, later) in [
        ("pytest-collection-error", 1, fixture("pytest-retry")),
        ("pytest-first", 2, fixture("pytest-retry")),
        ("pytest-teardown-error", 1, fixture("pytest-retry")),
        ("jest-load-error", 1, fixture("jest-retry")),
        ("go-build-error", 1, go_passes.into()),
        ("go-panic", 1, go_passes.into()),
        ("go-exit", 1, go_passes.into()),
    ] {
        let (dir, first) = (Scratch::new(), (&fixture(first), status));
        runs(&dir, "-n 2", &[first, (&later, 0), (&later, 0)]).run().code(0);
        assert_eq!(dir.read("ran"), "whole retry whole ");
        let merged = dir.read("r.xml");
        assert!(!merged.contains("<error") && !merged.contains("<failure"), "{merged}");
        runs(&Scratch::new(), "-n 2", &[first, (&later, 0), first]).run().code(status as i32);
    }
}

#[test]
fn a_build_error_that_remains_is_still_counted() {
    let (dir, run) = (Scratch::new(), (fixture("go-build-error"), 1));
    runs(&dir, "-n 2", &[run.clone(), run]).run().code(1);
    assert!(dir.read("r.xml").contains(r#"<testsuites tests="1" failures="1" errors="1""#));
}
