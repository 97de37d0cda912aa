//! `status` and `reset`.

mod check;

use std::time::SystemTime;

use serde_json::json;

use super::{Site, time};

fn saturation_shows_in_every_form(site: &Site) {
    site.dobara("status --json").run().code(0).stdout("[]\n");
    let began = SystemTime::now();
    site.run("true").code(0);
    let _holder = site.hold("--lock");
    let _waiter = site.queue("--lock --queue 1 true");
    site.run("--lock true").code(75);
    site.run("--breaker 1 --cooldown 1h false").code(1);

    let mut status = site.status();
    assert!(time(&status["last_success"].take()) >= began && time(&status["retry_at"].take()) > began);
    for field in ["last_run", "last_rejected", "holders"] {
        assert!(!status.as_object_mut().unwrap().remove(field).unwrap().is_null());
    }
    let counts = json!({"name": "x", "breaker": "open", "failures": 1, "retry_at": null, "running": 1, "queued": 1,
        "rejected": 1, "last_success": null, "held_until": null, "auto_rate": null, "failed_runs": 1,
        "last_skipped": null, "problems": ["failed"], "period": null, "next_due": null, "overdue_at": null});
    assert_eq!(status, counts);

    let table = site.dobara("status").run().code(0).stdout_has("RETRY IN").stdout_has(" ago ").out;
    assert!(table.lines().nth(1).unwrap().starts_with("x     open     1         59m"), "{table}");
    let metrics = site.dobara("status --prometheus").run().code(0).out;
    for line in [
        r#"dobara_breaker_state{name="x",state="open"} 1"#,
        r#"dobara_breaker_state{name="x",state="closed"} 0"#,
        r#"dobara_running{name="x"} 1"#,
        r#"dobara_queued{name="x"} 1"#,
        r#"dobara_rejected_total{name="x"} 1"#,
        "# TYPE dobara_rejected_total counter",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} in {metrics}");
    }
}

fn a_name_stays_text(site: &Site) {
    let name = "../\"a\\\n\u{1b}[31m{é}\r";
    site.dobara("--name").args([name, "true"]).run().code(0);
    assert_eq!(site.dobara("status --json").arg(name).run().json()[0]["name"], name);
    site.dobara("status").run().stdout_has(r"\n\u{1b}[31m{é}");
    site.dobara("status --prometheus").run().stdout_has(r#"{name="../\"a\\\n\\u{1b}[31m{é}\\r""#);
    let outside =
        std::fs::read_dir(site.scratch.path("")).unwrap().flatten().find(|entry| entry.file_name() != "state");
    assert!(outside.is_none(), "{outside:?}");
}

fn reset_forgets_the_past_but_takes_no_slot(site: &Site) {
    site.dobara("reset x").run().refused("nothing is recorded for x");
    site.dobara("status --json").run().stdout("[]\n");
    site.run("true").code(0);
    let from_before = site.hold("--lock --breaker 1");
    site.run("--breaker 1 --cooldown 1h false").code(1);
    site.dobara("reset x").run().code(0).stderr("");
    site.run("--lock true").code(75);
    from_before.end(1).code(1);
    site.run("--breaker 1 --min-interval 1h echo ran").code(0).stdout("ran\n");
}

fn a_name_that_cannot_be_read_is_shown_as_such(site: &Site) {
    site.run("true").code(0);
    match &site.redis {
        Some(redis) => redis.query(&["SET", "dobara:v1:{bad}:record", "not a hash"]),
        None => site.scratch.write("state/bad.json", "{"),
    }
    let rows = site.dobara("status --json").run().code(0).json();
    assert_eq!(json!([rows[1]["name"], rows[1]["breaker"], rows[1]["running"]]), json!(["bad", "unreadable", null]));
    assert!(rows[1]["error"].as_str().unwrap().contains("bad"));
    site.dobara("status").run().stdout_has("bad   unreadable  -");
    let metrics = site.dobara("status --prometheus").run().stdout_has("dobara_unreadable{name=\"x\"} 0\n").out;
    let about_bad: Vec<_> = metrics.lines().filter(|line| line.contains("\"bad\"")).collect();
    assert_eq!(about_bad, ["dobara_unreadable{name=\"bad\"} 1"]);
}

fn a_mistyped_name_is_no_success(site: &Site) {
    site.run("--name backup true").code(0);
    site.run("--name reports true").code(0);
    for form in ["status", "status --json", "status --prometheus", "status --runs", "status --output", "reset"] {
        site.dobara(form).arg("bakcup").run().code(125).stderr_has("the nearest name is 'backup'");
    }
    site.dobara("pause bakcup").run().refused("did you mean 'backup'?");
    site.dobara("pause deploy").run().code(0).stderr_has("has not run");
    site.run("--name deploy true").code(75);
    site.dobara("reset cache").run().code(0);
}

fn a_breaker_has_columns_only_while_it_is_in_use(site: &Site) {
    let words = |line: usize| {
        let table = site.dobara("status").run().code(0).out;
        table.lines().nth(line).unwrap().split_whitespace().take(3).collect::<Vec<_>>().join(" ")
    };
    site.run("false").code(1);
    assert_eq!([words(0), words(1)], ["NAME STATE RUNNING", "x failed 0"]);
    assert_eq!(json!([site.status()["breaker"], site.status()["failures"]]), json!(["closed", 0]));
    site.run("--name y --breaker 3 true").code(0);
    assert_eq!([words(0), words(1), words(2)], ["NAME BREAKER FAILURES", "x - -", "y closed 0"]);
    site.run("--name y true").code(0);
    site.dobara("pause x").run().code(0);
    assert_eq!([words(1), words(2)], ["x failed,paused 0", "y ok 0"]);
}

on_both_stores!(
    a_breaker_has_columns_only_while_it_is_in_use,
    a_mistyped_name_is_no_success,
    a_name_that_cannot_be_read_is_shown_as_such,
    saturation_shows_in_every_form,
    a_name_stays_text,
    reset_forgets_the_past_but_takes_no_slot
);

#[test]
fn the_default_name_tells_commands_apart() {
    let site = Site::in_directory();
    for (command, code) in [("false a", 1), ("false a", 75), ("false b", 1)] {
        site.dobara(&format!("-n 1 --breaker 1 --cooldown 1h {command}")).run().code(code);
    }
    assert!(site.dobara("status --json").run().json()[1]["name"].as_str().unwrap().starts_with("false-"));
}

#[test]
fn one_bad_record_does_not_hide_the_others() {
    let site = Site::in_directory();
    site.run("true").code(0);
    site.scratch.write("state/bad.json", "{");
    assert_eq!(site.dobara("status --json").run().code(0).stderr_has("bad.json").json()[0]["name"], "x");
    site.dobara("status bad").run().refused("bad.json");
    site.dobara("status --json --prometheus").run().refused("contradicts");
}
