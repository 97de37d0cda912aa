//! Reports that real runners wrote: pytest 7.2, jest 30 with jest-junit, gotestsum 1.8 and nextest.

use super::attempts;
use crate::harness::Scratch;

fn project_file(path: &str) -> String {
    std::fs::read_to_string(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn fixture(name: &str) -> String {
    project_file(&format!("tests/fixtures/junit/{name}.xml"))
}

#[test]
fn each_runners_retry_is_merged_into_its_first_report() {
    for (runner, status, tests, flakes, one) in [
        ("pytest", 1, 9, 5, "tests.test_a::test_param[x.*[1]::y]"),
        ("jest", 1, 8, 4, "cart (eu) in adds a b"),
        ("go", 1, 8, 4, "example.com/m/a::TestSub/a_b"),
        ("nextest", 100, 4, 2, "demo::tests::same"),
    ] {
        let dir = Scratch::new();
        let runs = [(fixture(&format!("{runner}-first")), status), (fixture(&format!("{runner}-retry")), 0)];
        let ran = attempts(&dir, "", &runs).run().code(0).stdout("whole\nretry\n");
        assert_eq!(ran.stderr_has(&format!("flaky test: {one}\n")).err.matches("flaky test:").count(), flakes);
        let merged = dir.read("r.xml");
        let counts = ["<testcase ", "<flakyFailure", "<failure"].map(|tag| merged.matches(tag).count());
        assert_eq!(counts, [tests, flakes, 0], "{merged}");
        assert_eq!(merged.matches("failures=").count(), merged.matches("failures=\"0\"").count());
        assert!(merged.contains(&format!("tests=\"{tests}\"")));
    }
}

#[test]
fn the_whole_command_follows_a_runner_that_did_not_reach_every_test() {
    let go_passes =
        r#"<testsuite name="example.com/m/a"><testcase classname="example.com/m/a" name="TestA"/></testsuite>"#;
    for (first, status, second) in [
        ("pytest-collection-error", 1, fixture("pytest-retry")),
        ("pytest-first", 2, fixture("pytest-retry")),
        ("jest-load-error", 1, fixture("jest-retry")),
        ("go-build-error", 1, go_passes.into()),
        ("go-panic", 1, go_passes.into()),
        ("go-exit", 1, go_passes.into()),
    ] {
        let dir = Scratch::new();
        attempts(&dir, "", &[(fixture(first), status), (second, 0)]).run().code(0).stdout("whole\nwhole\n");
        let merged = dir.read("r.xml");
        assert!(!merged.contains("<error") && !merged.contains("<failure"), "{merged}");
    }
}

#[test]
fn a_build_error_that_remains_is_still_counted() {
    let (dir, run) = (Scratch::new(), (fixture("go-build-error"), 1));
    attempts(&dir, "", &[run.clone(), run]).run().code(1);
    assert!(dir.read("r.xml").contains(r#"<testsuites tests="1" failures="1" errors="1""#));
}

#[test]
fn a_test_that_pytest_lists_twice_need_pass_only_once() {
    let passes = r#"<testsuite name="pytest"><testcase classname="test_c" name="test_t"/></testsuite>"#;
    let runs = [(fixture("pytest-teardown-error"), 1), (passes.into(), 0)];
    attempts(&Scratch::new(), "", &runs).run().code(0).stdout("whole\nretry\n");
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn the_manuals_recipe_works_with_pytest() {
    let page = project_file("docs/flaky-tests.md");
    let recipe = page.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let dir = Scratch::new();
    dir.write("test_steady.py", "def test_it():\n    open('steady', 'a').write('x')\n");
    dir.write(
        "test_flaky.py",
        "import os, pytest\n\
         @pytest.mark.parametrize('word', ['a b', 'x.*[1]'])\n\
         def test_it(word):\n    is_first = not os.path.exists(word)\n    open(word, 'a').write('x')\n    assert not is_first\n",
    );
    dir.sh(recipe).run().code(0).stderr_has("flaky test: test_flaky::test_it[x.*[1]]");
    assert_eq!(["steady", "a b", "x.*[1]"].map(|file| dir.read(file)), ["x", "xx", "xx"]);
    let merged = dir.read("report.xml");
    assert!(merged.contains(r#"failures="0""#) && merged.contains(r#"tests="3""#), "{merged}");
    assert_eq!(merged.matches("<flakyFailure").count(), 2);
}
