//! `status --check`, and the same facts in the other forms of `status`.

use serde_json::json;

use crate::guards::Site;
use crate::harness::Ran;
use crate::harness::server::ClosedPort;

#[track_caller]
fn check(site: &Site, names: &str) -> Ran {
    site.dobara(&format!("status --check {names}")).run().stderr("")
}

fn has_metric(site: &Site, problem: &str, value: u8) {
    let line = format!("dobara_problem{{name=\"x\",problem=\"{problem}\"}} {value}\n");
    site.dobara("status --prometheus").run().code(0).stdout_has(&line);
}

fn a_failure_fails_the_check_until_a_run_has_succeeded(site: &Site) {
    site.run("true").code(0);
    site.run("--name fine true").code(0);
    check(site, "").code(0).stdout("");
    has_metric(site, "failed", 0);

    site.run("false").code(1);
    site.run("false").code(1);
    site.call("--name").args(["two\nlines", "false"]).run().code(1);
    let lines = check(site, "").code(1).stdout_has("; 2 failed runs in a row\n").out;
    let starts: Vec<_> = lines.lines().map(|line| line.split(" (exit 1) ").next().unwrap()).collect();
    assert_eq!(starts, ["two\\nlines: failed; last run exhausted", "x: failed; last run exhausted"]);
    assert_eq!(check(site, "fine x").code(1).out.lines().count(), 1);
    check(site, "fine").code(0).stdout("");
    has_metric(site, "failed", 1);

    let holder = site.hold("");
    check(site, "x").code(1).stdout_has(&format!("; running as pid {} on ", holder.0.id()));
    site.dobara("status x").run().stdout_has("failed,running");
    holder.end(0).code(0);
    check(site, "x fine").code(0).stdout("");
}

fn a_killed_run_fails_the_check(site: &Site) {
    let mut holder = site.hold("");
    check(site, "x").code(0).stdout("");
    holder.0.kill();
    site.wait_until("problems", json!(["killed"]));
    check(site, "").code(1).stdout_has("x: killed; last run killed ");
    has_metric(site, "killed", 1);
}

fn what_cannot_be_found_or_read_fails_the_check(site: &Site) {
    check(site, "").code(1).stdout_has("nothing is recorded in ");
    site.run("--name backup true").code(0);
    check(site, "backup bakcup").code(1).stdout_has("bakcup: unknown; ").stdout_has("the nearest name is 'backup'");
    site.dobara("pause deploy").run().code(0);
    check(site, "").code(0).stdout("");
    check(site, "deploy").code(1).stdout("deploy: unknown; no run is recorded\n");
    match &site.redis {
        Some(redis) => redis.query(&["SET", "dobara:v1:{bad}:record", "not a hash"]),
        None => site.scratch.write("state/bad.json", "{"),
    }
    for names in ["", "bad backup"] {
        assert_eq!(check(site, names).code(1).stdout_has("bad: unreadable; ").out.lines().count(), 1);
    }
}

on_both_stores!(
    a_failure_fails_the_check_until_a_run_has_succeeded,
    a_killed_run_fails_the_check,
    what_cannot_be_found_or_read_fails_the_check,
);

#[test]
fn a_store_that_cannot_be_read_fails_the_check() {
    let (site, closed) = (Site::in_directory(), ClosedPort::new());
    site.scratch.write("file", "");
    for state in ["file".into(), format!("redis://:hunter22@127.0.0.1:{}", closed.port())] {
        for names in ["", "a b"] {
            let said = check(&site, &format!("--state {state} {names}")).code(1).out;
            assert!(!said.is_empty() && !said.contains("hunter22"), "{said}");
        }
    }
}

#[test]
fn the_records_of_earlier_releases_are_checked() {
    let site = Site::in_directory();
    site.scratch.write("state/first.json", r#"{"v": 1, "last_run_failed": true}"#);
    site.scratch.write("state/second.json", include_str!("../../fixtures/state-v1-runs.json"));
    check(&site, "").code(1).stdout_has("first: failed\nsecond: killed; ").stdout_has(" ago on db1; 3 failed runs");
    site.dobara("status second --runs").run().code(0).stdout_has("  -\n");
}

#[test]
fn only_the_check_takes_several_names_and_it_has_no_other_form() {
    let site = Site::in_directory();
    site.dobara("status a b").run().refused("several names need --check");
    site.dobara("status a b c --output").run().refused("one RUN_ID");
    for form in ["--json", "--prometheus", "--runs", "--output"] {
        site.dobara(&format!("status --check x {form}")).run().refused("contradicts");
    }
}
