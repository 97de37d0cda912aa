//! `--tests` with Maven, in a build of two modules.

use serde_json::{Value, json};

use super::installed;
use crate::harness::{Call, Scratch};

fn project() -> Scratch {
    let dir = Scratch::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/runners/maven/.");
    dir.program("cp").args(["-R", fixture, "."]).run().code(0);
    dir
}

/// Maven finds its repository only if the user's own `MAVEN_OPTS` are kept.
fn under_dobara(dir: &Scratch, flags: &str, arguments: &str) -> Call {
    let options = format!("-XX:TieredStopAtLevel=1 -Dmaven.repo.local={}", installed("maven").display());
    dir.dobara(&format!("--tests --log log {flags} -- mvn -B -o test {arguments}")).env("MAVEN_OPTS", options)
}

fn logged(dir: &Scratch, field: &str) -> Value {
    let lines = dir.read("log");
    serde_json::from_str::<Value>(lines.lines().last().unwrap()).unwrap()[field].clone()
}

#[test]
#[ignore = "needs Maven"]
fn flaky_tests_end_green_and_broken_ones_red() {
    let dir = project();
    under_dobara(&dir, "", "").run().code(0).stderr_has("java.lang.AssertionError: attempt 1");
    assert_eq!(logged(&dir, "flaky_tests"), json!(["shop.CartTest::flaky", "shop.TillTest::flaky"]));

    // The first module's report is now an old one.
    dir.write("list", "shop.TillTest::total");
    let ran = under_dobara(&dir, "--quarantine list", "-pl second -Dfault=test").run().code(1);
    ran.stderr_has("Maven cannot keep a test in quarantine").stderr_lacks("did not retry");
    assert_eq!(logged(&dir, "flaky_tests"), json!(["shop.TillTest::flaky"]));
    assert_eq!(logged(&dir, "failed_tests"), json!(["shop.TillTest::total"]));

    under_dobara(&dir, "", "-pl second -Dfault=before").run().code(1).stderr_has("Maven did not retry a failed test");
    assert_eq!(logged(&dir, "failed_tests"), json!(["shop.TillTest::shop.TillTest"]));
}

#[test]
#[ignore = "needs Maven"]
fn a_broken_test_is_not_saved_by_a_passing_one_of_the_same_name() {
    let dir = project();
    under_dobara(&dir, "", "-P rows -pl rows").run().code(1).stdout_has("BUILD SUCCESS").stderr_has("the same name");
    assert_eq!(logged(&dir, "failed_tests"), json!(["shop.RowsTest::row"]));

    // With TestNG in the pom.xml of the working directory, Maven is not asked to retry.
    under_dobara(&dir, "", "").within(dir.path("rows")).run().code(1).stdout_has("BUILD FAILURE");
}

#[test]
fn reports_are_not_read_when_no_maven_ran() {
    let dir = project();
    dir.write("report", r#"<testsuite><testcase classname="A" name="b"><flakyError/></testcase></testsuite>"#);
    let copy = || dir.dobara("--tests -- cp report TEST-A.xml");
    copy().run().code(0).stderr_has("saw no test runner").stderr_lacks("A::b");
    dir.write("a b/keep", "");
    copy().env("TMPDIR", dir.path("a b")).run().code(0).stderr_has("cannot reach Maven");
}
