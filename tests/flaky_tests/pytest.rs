//! The real pytest.

use crate::harness::{Ran, Scratch};

const FLAKE: &str = "import os\n\
    def test_flake():\n    is_first = not os.path.exists('seen')\n    open('seen', 'a')\n    assert not is_first\n";

/// Runs `command` in a folder with a flaky test and these others, and screens with `pytest --last-failed`.
fn run(dir: &Scratch, command: &str, tests: &str) -> Ran {
    dir.write("test_a.py", format!("{FLAKE}{tests}"));
    let flags = "-n 3 --delay 0 --junit r.xml --retry-command 'pytest --last-failed'";
    dir.dobara(flags).script(command).env("PYTEST_ADDOPTS", "--junitxml r.xml").run()
}

#[test]
#[ignore = "needs pytest"]
fn a_retry_command_screens_the_failed_tests_and_the_report_is_merged() {
    let recipe = "dobara -n 3 --junit report.xml --retry-command 'pytest --last-failed --junitxml report.xml' \
        -- pytest --junitxml report.xml";
    let dir = Scratch::new();
    dir.write("test_steady.py", "def test_it():\n    open('steady', 'a').write('x')\n");
    dir.write(
        "test_flaky.py",
        "import os, pytest\n\
         @pytest.mark.parametrize('word', ['a b', 'x.*[1]'])\n\
         def test_it(word):\n    is_first = not os.path.exists(word)\n    open(word, 'a').write('x')\n    assert not is_first\n",
    );
    dir.sh(recipe).run().code(0).stderr_has("flaky test: test_flaky::test_it[x.*[1]]");
    assert_eq!(["steady", "a b", "x.*[1]"].map(|file| dir.read(file)), ["xx", "xxx", "xxx"]);
    let merged = dir.read("report.xml");
    assert!(merged.contains(r#"failures="0""#) && merged.contains(r#"tests="3""#), "{merged}");
    assert_eq!(merged.matches("<flakyFailure").count(), 2);
}

#[test]
#[ignore = "needs pytest"]
fn stopping_at_a_flake_does_not_hide_a_broken_test() {
    let dir = Scratch::new();
    run(&dir, "pytest -x", "def test_broken():\n    assert False\n")
        .code(1)
        .stderr_has("1 test still failing: test_a::test_broken")
        .stderr_has("flaky test: test_a::test_flake");
    assert!(dir.read("r.xml").contains(r#"failures="1" skipped="0" tests="2""#));
}

#[test]
#[ignore = "needs pytest"]
fn a_flake_does_not_hide_the_command_after_the_tests() {
    run(&Scratch::new(), "pytest && false", "").code(1).stderr_has("the report lists no failed test");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_passes_only_alone_has_failed() {
    let tests = "dirt = []\ndef test_dirty():\n    dirt.append(1)\ndef test_alone():\n    assert not dirt\n";
    run(&Scratch::new(), "pytest", tests)
        .code(1)
        .stderr_has("1 test still failing: test_a::test_alone")
        .stderr_lacks("flaky test: test_a::test_alone");
}

#[test]
#[ignore = "needs pytest"]
fn a_class_whose_set_up_fails_once_is_flaky() {
    let tests = "import unittest\n\
        class Cart(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls):\n        \
        assert os.environ['DOBARA_ATTEMPT'] != '1'\n    def test_it(self):\n        pass\n";
    let dir = Scratch::new();
    run(&dir, "pytest", tests).code(0).stderr_has("flaky test: test_a.Cart::test_it");
    assert!(dir.read("r.xml").contains(r#"errors="0" failures="0" skipped="0" tests="2""#));
}
