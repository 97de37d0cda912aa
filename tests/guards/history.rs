//! What `status` remembers of runs.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::{Site, time};

fn runs(site: &Site, field: &str) -> Value {
    let runs = site.dobara("status x --runs --json").run().code(0).json();
    runs.as_array().unwrap().iter().map(|run| run[field].clone()).collect()
}

fn failures_show_without_a_breaker(site: &Site) {
    let began = SystemTime::now();
    site.run("true").code(0);
    site.run("false").code(1);
    let id = site.call("-n 3").steps("on-attempt 3 print @DOBARA_RUN_ID, exit 7").run().code(7).out;

    let status = site.status();
    let last = &status["last_run"];
    assert_eq!(json!([last["result"], last["exit_code"], last["attempts"]]), json!(["exhausted", 7, 3]));
    assert!(last["run_id"] == id && time(&last["started"]) >= began && last["duration_ms"].is_u64());
    assert_eq!(json!([status["failed_runs"], status["failures"], status["holders"]]), json!([2, 0, []]));
    assert_eq!(runs(site, "exit_code"), json!([7, 1, 0]));
    site.dobara("status").run().stdout_has("exhausted (exit 7) ");
    site.dobara("status x --runs").run().stdout_has(&format!("DURATION  HOST\n{id}  20"));
    let metrics = site.dobara("status --prometheus").run().stdout_has("dobara_last_run_success{name=\"x\"} 0\n");
    metrics.stdout_has("dobara_last_run_timestamp_seconds{").stdout_has("dobara_last_run_duration_seconds{");

    site.run("true").code(0);
    assert_eq!(site.status()["failed_runs"], 0);
    site.dobara("reset x").run().code(0);
    assert_eq!(runs(site, "result"), json!([]));
}

fn the_last_twenty_are_kept_and_all_are_counted(site: &Site) {
    for code in 1..=22 {
        site.call("").steps(&format!("exit {code}")).run().code(code);
    }
    assert_eq!(runs(site, "exit_code"), (3..=22).rev().collect::<Value>());
    assert_eq!(site.status()["failed_runs"], 22);
}

fn a_rejection_names_the_holder_and_hides_no_run(site: &Site) {
    site.run("true").code(0);
    let holder = site.hold("--lock");
    let listed = site.status()["holders"][0].clone();
    assert!(listed["pid"] == holder.0.id() && listed["has_slot"] == true && listed["since"].is_string());
    let who = format!("pid {} on {}", holder.0.id(), listed["host"].as_str().unwrap());
    site.run("--lock true").code(75).stderr_has(&format!("already running ({who}, for "));
    site.dobara("status").run().stdout_has(&who);
    site.run("--min-interval 1h false").code(0);
    assert!(site.status()["last_skipped"].is_string());
    holder.end(3).code(3);

    site.run("--lock --rate 1/h true").code(0);
    site.run("--lock --rate 1/h --max-wait 0 true").code(75);
    site.run("--lock --rate 1/h --total-timeout 1m true").code(124);
    assert_eq!(runs(site, "exit_code"), json!([0, 3, 0]));
    assert!(site.status()["holders"] == json!([]) && site.status()["last_rejected"].is_string());
}

fn a_run_that_is_killed_outright_shows_as_killed(site: &Site) {
    let (mut killed, survivor) = (site.hold(""), site.hold(""));
    assert_eq!(site.status()["holders"].as_array().unwrap().len(), 2);
    let host = site.status()["holders"][0]["host"].as_str().unwrap().to_owned();
    killed.0.kill();
    site.wait_until("failed_runs", 1);
    let status = site.status();
    assert_eq!(json!([status["last_run"]["result"], status["last_run"]["exit_code"]]), json!(["killed", null]));
    assert_eq!(status["holders"][0]["pid"], survivor.0.id());
    survivor.end(0).code(0);
    assert_eq!(runs(site, "result"), json!(["success", "killed"]));
    assert_eq!(runs(site, "host"), json!([host, host]));
    site.dobara("status x --runs").run().stdout_has(&format!("  {host}\n"));
}

fn kept_output_is_opt_in_bounded_and_removed_by_reset(site: &Site) {
    site.run("echo hunter2").code(0);
    site.dobara("status x --output").run().refused("--keep-output");
    site.call("--keep-output -n 2").steps("stderr echo try @DOBARA_ATTEMPT, exit 3").run().code(3);
    let failed = runs(site, "run_id")[0].as_str().unwrap().to_owned();
    site.call("--keep-output").steps("echo first, zeros 3000000, echo last").run().code(0);

    let long = site.dobara("status x --output").run().code(0).out;
    assert!(long.contains("first\n") && long.ends_with("last\n") && long.len() < 1_100_000);
    let attempts = "--- attempt 1: exit 3 ---\ntry 1\n--- attempt 2: exit 3 ---\ntry 2\n";
    site.dobara("status x --output").arg(&failed).run().code(0).stdout(attempts);
    let holder = site.hold("");
    for view in ["--output", "--runs"] {
        site.dobara(&format!("status x {view}")).run().code(0).stderr_has("x has 1 run under way");
    }
    holder.end(0).code(0);
    site.dobara("status x --output abc").run().refused("no run 'abc'");
    site.dobara("status x").arg(&failed).run().refused("needs --output");

    for _ in 0..20 {
        site.run("--keep-output echo hunter2").code(0);
    }
    assert_eq!(site.blobs("output"), 20);
    assert!(!site.record().to_string().contains("hunter2"));
    site.dobara("reset x").run().code(0);
    assert_eq!(site.blobs("output"), 0);
}

on_both_stores!(
    kept_output_is_opt_in_bounded_and_removed_by_reset,
    failures_show_without_a_breaker,
    the_last_twenty_are_kept_and_all_are_counted,
    a_rejection_names_the_holder_and_hides_no_run,
    a_run_that_is_killed_outright_shows_as_killed,
);
