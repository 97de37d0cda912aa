//! `dobara stats`: each test's history, and the quarantine that it writes.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::harness::Scratch;

/// The last lines of made-up runs, an hour apart. Each has its own commit and page, unless its labels say otherwise.
#[derive(Default)]
struct Log(Vec<String>);

impl Log {
    fn run(mut self, labels: Value, fields: Value) -> Self {
        let number = self.0.len() as u64;
        let time = humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(1_700_006_400 + number * 3600));
        let own = json!({"repo": "shop", "commit": number.to_string(), "url": format!("https://ci.test/{number}")});
        let line = json!({"v": 1, "time": time.to_string(), "run_id": number.to_string(), "name": "unit", "event": "run",
            "result": "success", "attempts": 1, "duration_ms": 60_000, "other_tests": "passed", "labels": with(own, labels)});
        self.0.push(format!("{}\n", with(line, fields)));
        self
    }

    fn runs(self, count: usize, fields: Value) -> Self {
        (0..count).fold(self, |log, _| log.run(json!({}), fields.clone()))
    }

    fn saved(&self) -> Scratch {
        let dir = Scratch::new();
        dir.write("log", self.0.concat());
        dir
    }

    /// These fields of each test.
    fn tests(&self, fields: &str) -> Value {
        columns(&self.saved().dobara("stats --json log").run().code(0).json()["tests"], fields)
    }
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn columns(rows: &Value, fields: &str) -> Value {
    let row = |row: &Value| fields.split(' ').map(|field| row[field].clone()).collect::<Value>();
    rows.as_array().unwrap().iter().map(row).collect()
}

fn flaky(tests: &[&str]) -> Value {
    json!({"flaky_tests": tests})
}

fn failed(tests: &[&str]) -> Value {
    json!({"result": "exhausted", "failed_tests": tests, "other_tests": "unknown"})
}

/// Runs a suite under `--junit`, as GitHub would. `results` has the failed test of each attempt, or `-`.
fn run_on_github(dir: &Scratch, repo: &str, (commit, attempt): (u32, u32), results: &str) {
    for (number, failing) in (1..).zip(results.split(' ')) {
        let case = |name| {
            let inside = if name == failing { "<failure/>" } else { "" };
            format!(r#"<testcase classname="cart" name="{name}">{inside}</testcase>"#)
        };
        dir.write(&format!("{number}.in"), format!("<testsuite>{}</testsuite>", ["total", "tax"].map(case).concat()));
        dir.write(&format!("{number}.status"), if failing == "-" { "0" } else { "1" });
    }
    dir.write("ran", "");
    let flags =
        format!("-n {} --delay 0 --junit r.xml --log logs/{repo}/{commit}-{attempt}", results.split(' ').count());
    let call = dir.dobara(&flags).steps("run-tests whole").env("GITHUB_ACTIONS", "true").env("GITHUB_REPOSITORY", repo);
    let call = call.env("GITHUB_SERVER_URL", "https://ci.test").env("GITHUB_RUN_ATTEMPT", attempt.to_string());
    let call = call.env("GITHUB_SHA", commit.to_string()).env("GITHUB_RUN_ID", commit.to_string());
    call.env("GITHUB_WORKFLOW", "CI").env("GITHUB_ACTION", "__run").run().code(i32::from(!results.ends_with('-')));
}

#[test]
fn the_logs_of_three_repositories_give_one_page_that_says_which_test_to_mend_first() {
    let dir = Scratch::new();
    for (repo, run, results) in [
        ("web", (1, 1), "total -"),
        ("web", (2, 1), "-"),
        ("api", (1, 1), "total"),
        ("api", (1, 2), "-"),
        ("api", (2, 1), "-"),
        ("api", (3, 1), "total -"),
        ("cli", (1, 1), "tax tax"),
        ("cli", (1, 2), "tax tax"),
        ("cli", (2, 1), "tax tax"),
    ] {
        run_on_github(&dir, repo, run, results);
    }
    let stats = dir.dobara("stats --by repo --json --html page logs logs/api").run().code(0).json();
    assert_eq!(
        columns(&stats["tests"], "test repo state runs flakes flake_rate untimed_flakes last_url recent"),
        json!([
            [
                "cart::total",
                "api",
                "flaky",
                4,
                2,
                0.5,
                0,
                "https://ci.test/api/actions/runs/3",
                ["flaky", "passed", "passed", "flaky"]
            ],
            ["cart::total", "web", "flaky", 2, 1, 0.5, 0, "https://ci.test/web/actions/runs/1", ["flaky", "passed"]],
            [
                "cart::tax",
                "cli",
                "failing",
                3,
                0,
                0.0,
                0,
                "https://ci.test/cli/actions/runs/2",
                ["failed", "failed", "failed"]
            ],
        ])
    );
    assert_eq!(
        columns(&stats["test_groups"], "name runs flakes"),
        json!([["api", 4, 2], ["web", 2, 1], ["cli", 3, 0]])
    );
    assert_eq!(stats["runs"], 9);
    let page = dir.read("page");
    assert!(page.contains("<h2>Mend first: cart::total in api</h2>"), "{page}");
    assert!(page.contains(r#"<a href="https://ci.test/api/actions/runs/3">"#) && page.contains(r#"<b class="flaky""#));
    let labels = &dir.events("logs/api/1-2", "run")[0]["labels"];
    assert!(labels["url"] == "https://ci.test/api/actions/runs/1/attempts/2" && labels["workflow"] == "CI", "{labels}");

    dir.dobara("stats --quarantine logs").run().refused("--only repo=NAME");
    dir.dobara("stats --quarantine --only repo=api logs")
        .run()
        .code(0)
        .stdout_has("cart::total  # flaky in 2 of 4 runs");
    let none = "# stats: no test needs a quarantine\n# stats: still failing, so not listed: cart::tax\n";
    dir.dobara("stats --quarantine --only repo=cli logs").run().code(0).stdout(none);
}

#[test]
fn the_figures_are_exact_in_any_order() {
    let mut log = Log::default()
        .runs(1, json!({}))
        .runs(1, json!({"flaky_tests": ["a::b"], "test_lost_ms": {"a::b": 1500}}))
        .runs(1, failed(&["a::other"]))
        .runs(1, flaky(&["a::b"]))
        .runs(1, json!({"other_tests": null}))
        .runs(1, json!({"step": "lint"}))
        .run(json!({"job": "e2e"}), json!({}))
        .run(json!({"repo": "till"}), json!({}))
        .run(json!({"build": "17"}), json!({}));
    let fields = "runs flakes flake_rate first_seen last_seen time_lost_ms untimed_flakes last_url passes_since recent";
    let expected = json!([[
        5,
        2,
        0.4,
        "2023-11-15T01:00:00Z",
        "2023-11-15T03:00:00Z",
        1500,
        1,
        "https://ci.test/3",
        1,
        ["passed", "flaky", "unknown", "flaky", "passed"]
    ]]);
    assert_eq!(log.tests(fields), expected);
    log.0.reverse();
    log.0.extend(log.0.clone());
    assert_eq!(log.tests(fields), expected);
    log.saved().dobara("stats log").run().code(0).stdout_has("≥1.5s").stdout_has(".~?~.");
}

#[test]
fn only_a_sure_pass_of_the_same_build_makes_a_failure_a_flake() {
    let flakes = |failure: Value, labels: Value, pass: Value| {
        let log = Log::default().run(json!({"commit": "c"}), failure).run(with(json!({"commit": "c"}), labels), pass);
        let dir = log.saved();
        dir.dobara("stats --json log").run().json()["test_groups"][0]["flakes"].as_u64().unwrap()
    };
    let failure = || failed(&["a::b"]);
    assert_eq!(flakes(failure(), json!({}), json!({})), 1);
    assert_eq!(flakes(failure(), json!({}), with(failed(&["a::c"]), flaky(&["a::b"]))), 2);
    for key in ["commit", "repo", "job", "workflow", "matrix", "os"] {
        assert_eq!(flakes(failure(), json!({key: "other"}), json!({})), 0, "{key}");
    }
    assert_eq!(flakes(failure(), json!({"url": "https://ci.test/0"}), json!({})), 0, "a leg of a matrix");
    for pass in [
        failed(&["a::c"]),
        json!({"other_tests": null}),
        json!({"other_tests": "of a later release"}),
        json!({"quarantined_tests": ["a::b"]}),
        json!({"name": "other", "step": "unit"}),
    ] {
        assert_eq!(flakes(failure(), json!({}), pass.clone()), 0, "{pass}");
    }
    let many: Vec<String> = (0..11).map(|number| format!("a::{number}")).collect();
    for more in [json!({"result": "interrupted"}), json!({"reason": "timeout"}), json!({"failed_tests": many})] {
        assert_eq!(flakes(with(failure(), more.clone()), json!({}), json!({})), 0, "{more}");
    }
    let log =
        Log::default().run(json!({"commit": "c"}), failed(&["a::b", "a::c"])).run(json!({"commit": "c"}), json!({}));
    assert_eq!(log.tests("time_lost_ms"), json!([[30_000], [30_000]]));
}

#[test]
fn a_test_that_fails_on_one_leg_of_a_matrix_is_failing() {
    let legs = |log: Log, page: u32| {
        let labels = json!({"commit": "c", "url": format!("https://ci.test/page{page}")});
        log.run(labels.clone(), failed(&["a::b"])).run(labels, json!({}))
    };
    assert_eq!((1..4).fold(Log::default(), legs).tests("state flakes failures"), json!([["failing", 0, 3]]));
    let log = Log::default().run(json!({"commit": "c", "os": "windows"}), failed(&["a::b"]));
    assert_eq!(log.run(json!({"commit": "c", "os": "linux"}), json!({})).tests("state"), json!([["failing"]]));
}

#[test]
fn a_log_of_the_first_release_gives_no_rate_and_no_time() {
    let log = Log::default().runs(2, json!({"flaky_tests": ["a::b"], "other_tests": null}));
    let log = log.runs(3, json!({"other_tests": null}));
    assert_eq!(log.tests("flakes runs flake_rate time_lost_ms"), json!([[2, null, null, null]]));
    log.saved().dobara("stats log").run().stdout_has("flaky in 2 runs").stdout_has("0.1.0");
}

#[test]
fn the_quarantine_gets_the_worst_and_loses_the_healthy() {
    let log = Log::default()
        .runs(2, flaky(&["a::mended", "a::worst", "a::broke"]))
        .runs(30, json!({}))
        .runs(1, flaky(&["a::worst", "a::once", "a::kept"]))
        .runs(1, json!({"quarantined_tests": ["a::broke"]}));
    let dir = log.saved();
    let worst = "a::worst  # flaky in 3 of 34 runs, last on 2023-11-16\n";
    let once = |name| format!("# stats: flaky only once, so not listed: a::{name}\n");
    let remarks = once("kept") + &once("once");
    let remarks = remarks + "# stats: still failing, so not listed: a::broke\n# stats: healthy again: a::mended\n";
    dir.dobara("stats --quarantine log").run().code(0).stdout(&format!("{worst}{remarks}"));

    dir.write(
        "old",
        "\u{feff}# ours\r\na::mended\r\na::kept # until 2020-01-01\r\na::broke\r\na::unseen\r\n# stats: old\r\n",
    );
    let ran = dir.dobara("stats --quarantine --current old log").run().code(0);
    ran.stdout(&format!(
        "# ours\na::kept # until 2020-01-01\na::broke\n{worst}# stats: healthy again, so removed: a::mended\n\
         # stats: kept, but still failing: a::broke\n# stats: healthy again, so removed: a::unseen\n{}",
        once("once")
    ));
    dir.dobara("stats --current old log").run().refused("needs --quarantine");
    dir.dobara("stats --quarantine --json log").run().refused("--json");
    dir.dobara("stats --quarantine --current old log").stdout_to(dir.append("old")).run().refused("write to another");
}

#[test]
fn a_test_is_healthy_only_after_more_real_passes_than_luck_explains() {
    let rare = || Log::default().runs(19, json!({})).runs(1, flaky(&["a::b"]));
    assert_eq!(rare().runs(59, json!({})).tests("state"), json!([["flaky"]]));
    assert_eq!(rare().runs(60, json!({})).tests("state"), json!([["healthy"]]));
    for others in ["passed_or_cached", "unknown"] {
        assert_eq!(rare().runs(60, json!({"other_tests": others})).tests("state"), json!([["flaky"]]));
    }
}

#[cfg(unix)]
#[test]
fn an_entry_matches_its_test_and_no_other() {
    let names = ["#a::b # until 2020-01-01", r"a::\# * .*", "a::two  spaces", "a::line\nbreak"];
    let patterns = ["a::***", "a::long...", "a::end ", "nowhere"];
    let dir = Log::default().runs(2, flaky(&[names, patterns].concat())).saved();
    let ran = dir.dobara("stats --quarantine log").run().code(0);
    assert_eq!(ran.out.matches("no entry would match it alone").count(), patterns.len());
    dir.write("list", ran.out);
    let settings = dir.dobara("--tests --quarantine list").script(r#"cat "$DOBARA_TEST_SESSION/settings.json""#).run();
    let pattern = regex::Regex::new(settings.json()["quarantine_pattern"].as_str().unwrap()).unwrap();
    assert!(names.iter().all(|name| pattern.is_match(name)), "{pattern}");
    let others = ["#a::b", r"a::\# x y", "a::two spaces", "a::line", "a::x", "a::longer", "a::end"];
    assert!(!others.iter().any(|name| pattern.is_match(name)), "{pattern}");
}

#[test]
fn names_stay_text_and_only_a_web_address_is_a_link() {
    let log = Log::default()
        .run(json!({"url": "javascript:alert(1)"}), flaky(&["<script>|\u{1b}[2J::@all"]))
        .run(json!({"url": "https://ci.test/a)\"><b>?c|d"}), flaky(&["a::b"]));
    let dir = log.saved();
    let markdown = dir.dobara("stats --by repo --markdown --html page log").run().code(0).out;
    assert!(markdown.contains("[open](https://ci.test/a%29%22%3E%3Cb%3E?c%7Cd)"), "{markdown}");
    for text in [markdown, dir.read("page")] {
        assert!(!["<script", "javascript", "\u{1b}"].iter().any(|part| text.contains(part)), "{text}");
    }
    assert!(!dir.dobara("stats log").run().out.contains('\u{1b}'));
}

#[test]
fn past_its_limit_the_history_keeps_the_latest_runs_and_says_so() {
    let names: Vec<String> = (0..500).map(|number| format!("a::{number}")).collect();
    let mut log = Log::default().runs(260, json!({"flaky_tests": names}));
    log.0.rotate_left(100);
    let ran = log.saved().dobara("stats --json log").run().code(0).stderr_has("has room only for the 165 runs");
    assert_eq!(columns(&ran.json()["tests"], "runs flakes last_url")[0], json!([165, 165, "https://ci.test/259"]));
}
