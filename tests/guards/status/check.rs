//! `status --check`, and the same facts in the other forms of `status`.

use std::time::Duration;

use serde_json::json;

use crate::guards::{Site, time};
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

fn a_job_that_has_not_come_is_overdue_even_if_it_is_paused_or_hangs(site: &Site) {
    const LONG_AGO: &str = "2020-01-01T00:00:00Z";
    site.run("--expect 26h true").code(0);
    check(site, "").code(0).stdout("");
    has_metric(site, "overdue", 0);
    let status = site.status();
    assert_eq!(time(&status["overdue_at"]), time(&status["last_run"]["started"]) + Duration::from_secs(26 * 3600));
    site.dobara("status").run().stdout_has("NEXT DUE\nx     ok ").stdout_has("  in 1day ");

    site.edit(|record| record["runs"]["ended"][0]["started"] = LONG_AGO.into());
    check(site, "").code(1).stdout_has("x: overdue; due ").stdout_has(" ago; last run success ");
    site.dobara("status").run().stdout_has("x     overdue ");
    assert_eq!(site.status()["problems"], json!(["overdue"]));
    has_metric(site, "overdue", 1);
    site.dobara("pause x").run().code(0);
    check(site, "x").code(1).stdout_has("; paused\n");
    site.dobara("pause x --for 0").run().code(0);

    let holder = site.hold("--expect 26h --lock");
    check(site, "x").code(0).stdout("");
    site.edit(|record| record["runs"]["active"][0]["since"] = LONG_AGO.into());
    check(site, "x").code(1).stdout_has("x: overdue; ").stdout_has("; running as pid ");
    holder.end(1).code(1);
    check(site, "x").code(1).stdout_has("x: failed, overdue; ");
    site.dobara("reset x").run().code(0);
    check(site, "").code(0).stdout("");
}

fn a_period_shows_when_the_next_run_is_due(site: &Site) {
    site.run("--once-per 5200w true").code(0);
    let status = site.status();
    assert_eq!(json!([status["period"], status["problems"]]), json!(["5200w", []]));
    assert_eq!(status["next_due"], site.record()["period"]["end"]);
    site.edit(|record| record["period"]["overdue_at"] = "2020-01-01T00:00:00Z".into());
    check(site, "x").code(1).stdout_has("x: overdue; ");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs faketime"]
fn a_nightly_job_that_has_been_dead_for_three_days_is_no_success() {
    let dir = crate::harness::Scratch::new();
    let at = |time: &str, arguments: &str| {
        let call = dir.dobara_at(&format!("@2030-05-{time}:00"));
        call.args(arguments.split(' ')).env("TZ", "UTC0").run()
    };
    let job = "--name backup --once-per day@03:00 true";
    at("01 03:00", job).code(0);
    at("01 12:00", "status").stdout_has("backup  ok ").stdout_has("  in 1");
    at("02 04:50", "status --check").code(0).stdout("");
    at("02 05:10", "status --check").code(1).stdout_has("backup: overdue; due 2h 10m");
    at("04 09:00", "status").code(0).stdout_has("backup  overdue ").stdout_has("  2days 6h ");
    assert_eq!(at("04 09:00", "status --json").json()[0]["next_due"], "2030-05-02T03:00:00.000000Z");
    let metrics = at("04 09:00", "status --prometheus");
    let metrics = metrics.stdout_has("dobara_next_due_timestamp_seconds{name=\"backup\"} 1903921200\n");
    metrics.stdout_has("dobara_overdue_at_timestamp_seconds{name=\"backup\"} 19039284");
    at("04 09:00", job).code(0);
    at("04 09:10", "status --check").code(0).stdout("");
}

on_both_stores!(
    a_job_that_has_not_come_is_overdue_even_if_it_is_paused_or_hangs,
    a_period_shows_when_the_next_run_is_due,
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
