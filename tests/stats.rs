//! `dobara stats`.

use std::io::Write;

use serde_json::{Value, json};

use crate::harness::Scratch;

/// Written by dobara 0.1.0. Every later release must read it.
const FORMAT_1: &str = include_str!("fixtures/log-v1.jsonl");

/// A log of made-up runs, ten to the second.
#[derive(Default)]
struct Log {
    text: String,
    runs: u64,
    /// Fields that every further line gets, in place of its own.
    extra: Value,
}

impl Log {
    /// So many runs, each of so many attempts of `took` milliseconds, with waits of 100 between.
    fn runs(mut self, count: u64, name: &str, attempts: u64, took: u64, result: &str) -> Self {
        for _ in 0..count {
            self.runs += 1;
            for attempt in 1..=attempts {
                let (verdict, delay) = match result {
                    _ if attempt < attempts => ("retry", json!(100)),
                    "success" => ("success", Value::Null),
                    _ => ("stop", Value::Null),
                };
                let fields = json!({"attempt": attempt, "duration_ms": took, "outcome": "exit", "verdict": verdict,
                    "reason": format!("{name} broke"), "delay_ms": delay});
                self.line("attempt", name, fields);
            }
            if result != "unfinished" {
                let fields =
                    json!({"result": result, "reason": "why", "attempts": attempts, "duration_ms": took * attempts});
                self.line("run", name, fields);
            }
        }
        self
    }

    fn with(self, extra: Value) -> Self {
        Self { extra, ..self }
    }

    fn line(&mut self, event: &str, name: &str, mut fields: Value) {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(1_700_000_000_000 + self.runs * 100);
        let time = humantime::format_rfc3339_millis(time).to_string();
        let common = json!({"v": 1, "event": event, "name": name, "run_id": self.runs.to_string(), "time": time});
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        fields.as_object_mut().unwrap().extend(self.extra.as_object().cloned().unwrap_or_default());
        self.text += &format!("{fields}\n");
    }

    fn advice(self) -> String {
        stats(self.text)["names"][0]["advice"].to_string()
    }
}

fn stats(log: impl Into<Vec<u8>>) -> Value {
    Scratch::new().dobara("stats --json -").input(log).run().code(0).json()
}

fn pick(stats: &Value, fields: &[&str]) -> Value {
    fields.iter().map(|field| stats[field].clone()).collect()
}

#[test]
fn it_counts_what_real_runs_did() {
    let dir = Scratch::new();
    let run = |options: &str, steps: &str| dir.dobara(&format!("--log log --delays 12ms {options}")).steps(steps).run();
    run("--name steady", "true");
    run("--name flaky", "fail-until 3");
    run("--name flaky", "true");
    run("--name down --breaker 2", "exit 9");
    run("--name down --breaker 2", "true").code(75);

    let stats = dir.dobara("stats --json log").run().code(0).json();
    let totals = ["runs", "attempts", "succeeded", "succeeded_after_retry", "failed", "rejected", "retries"];
    assert_eq!(pick(&stats, &totals), json!([5, 7, 3, 1, 1, 1, 3]));
    let [flaky, down, steady] = &stats["names"].as_array().unwrap()[..] else { panic!("{stats}") };
    assert_eq!([&flaky["name"], &down["name"], &steady["name"]], ["flaky", "down", "steady"]);
    assert_eq!(
        pick(down, &["reasons", "rejections", "breaker_openings"]),
        json!([{"exit 9": 2}, {"breaker open": 1}, 1])
    );
    assert_eq!(flaky["histograms"]["delays_ms"], json!([{"from": 10, "below": 20, "count": 2}]));
    dir.dobara("stats log").run().code(0).stdout_has("1 succeeded after a retry").stdout_has("exit 9");
}

#[test]
fn format_1_is_read_whole() {
    let lines: Vec<Value> = FORMAT_1.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let count = |field: &str, values: &[&str]| {
        lines.iter().filter(|line| values.iter().any(|value| line[field] == *value)).count()
    };
    let stats = stats(FORMAT_1);
    for (field, expected) in [
        ("runs", count("event", &["run"])),
        ("attempts", count("event", &["attempt"])),
        ("succeeded", count("result", &["success"])),
        ("failed", count("result", &["exhausted", "permanent", "timeout"])),
        ("rejected", count("result", &["rejected"])),
        ("skipped", count("result", &["skipped"])),
        ("interrupted", count("result", &["interrupted"])),
        ("breaker_openings", count("to", &["open"])),
        ("fallbacks", 1),
        ("unfinished", 1),
    ] {
        assert!(expected > 0 && stats[field] == expected, "{field} is not {expected}: {stats}");
    }
    assert_eq!(stats["skipped_lines"], 0);
}

#[test]
fn histograms_and_time_lost_are_exact() {
    let log = Log::default().runs(3, "a", 1, 199, "success").runs(2, "a", 3, 200, "success");
    let name = &stats(log.runs(1, "a", 3, 999, "exhausted").text)["names"][0];
    assert_eq!(name["time_lost_ms"], 2 * 2 * 300 + 2 * 1099);
    assert_eq!(name["success_ms"], json!({"p50": 190, "p95": 200, "p99": 200, "max": 200}));
    let bins = |kind: &str| -> Value {
        let bins = name["histograms"][kind].as_array().unwrap();
        bins.iter().map(|bin| pick(bin, &["from", "succeeded", "failed"])).collect()
    };
    assert_eq!(bins("attempts"), json!([[1, 3, 0], [2, 0, 0], [3, 2, 1]]));
    assert_eq!(bins("durations_ms"), json!([[100, 3, 0], [200, 2, 4], [500, 0, 3]]));
}

#[test]
fn advice_comes_only_with_evidence() {
    let base = || Log::default().runs(30, "a", 1, 4, "success").runs(10, "a", 3, 4, "success");
    let advice = base().runs(20, "a", 8, 4, "exhausted").advice();
    assert!(advice.contains("--attempts 4: no run succeeded after attempt 3 of 8, in 60 runs"), "{advice}");
    assert!(base().runs(6, "a", 3, 4, "exhausted").advice().contains("--attempts 5"));
    let advice = base().runs(6, "a", 8, 4, "exhausted").advice();
    assert!(!advice.contains("--attempts") && !advice.contains("--concurrency"), "{advice}");

    // Ten runs a second, of 0.9 seconds each.
    let advice = Log::default().runs(1000, "a", 1, 900, "success").advice();
    assert!(advice.contains("--timeout 30s") && advice.contains("--concurrency 15"), "{advice}");

    let advice = Log::default().runs(20, "a", 1, 900, "success").runs(9, "a", 8, 900, "exhausted").advice();
    assert!(advice.contains("Too little data") && !advice.contains("--"), "{advice}");
    assert!(Log::default().runs(30, "a", 2, 4, "exhausted").advice().contains("No attempt succeeded in 30 runs"));
}

#[test]
fn name_and_since_choose_the_lines() {
    let dir = Scratch::new();
    dir.write("log", Log::default().runs(2, "old", 1, 4, "success").text);
    dir.dobara("--log log --name new -- true").run().code(0);
    let runs = |options: &str| {
        dir.dobara(&format!("stats --json {options} log")).env("DOBARA_NAME", "new").run().code(0).json()["runs"]
            .clone()
    };
    assert_eq!(["", "--name old", "--since 1h", "--name old --since 1h"].map(runs), [3, 2, 1, 0]);
    dir.dobara("stats --name none log").run().code(0).stdout("No runs found.\n");
}

#[test]
fn a_run_may_span_files_in_any_order() {
    let dir = Scratch::new();
    let log = Log::default().runs(1, "a", 2, 4, "success").runs(1, "a", 2, 4, "unfinished").text;
    let (older, newer) = log.split_once('\n').unwrap();
    dir.write("log.1", older);
    dir.write("log", newer);
    for files in ["log.1 log", "log log.1", "log -"] {
        let stats = dir.dobara(&format!("stats --json {files}")).input(older).run().code(0).json();
        assert_eq!(pick(&stats, &["runs", "attempts", "unfinished"]), json!([1, 4, 1]), "{files}");
    }
    dir.dobara("stats").input(log).run().code(0).stdout_has("1 unfinished");
}

#[test]
fn torn_and_foreign_lines_are_counted_and_skipped() {
    let junk = [b"npm ERR! \xff\n[1]\n{\"v\":2}\n".as_slice(), &vec![b'['; 3 << 20], b"\n{\"v\":1,\"ti"].concat();
    let log = [&junk, FORMAT_1.as_bytes(), b"{\"v\":1,\"event\":\"ru"].concat();
    let mut expected = stats(FORMAT_1);
    expected["skipped_lines"] = json!(6);
    assert_eq!(stats(log.clone()), expected);
    let dir = Scratch::new();
    dir.dobara("stats").input(log).run().code(0).stdout_has("6 torn or foreign").stderr_lacks("npm");
    dir.write("log", format!("{FORMAT_1}{{\"v\":2}}\n"));
    let place = format!("log:{}, which is in a later format", FORMAT_1.lines().count() + 1);
    dir.dobara("stats --json log").run().code(0).stderr_has(&place);
    dir.dobara("--each - --journal done true").input("a\n").run().code(0);
    dir.dobara("stats done").run().stderr_has("done:1, which begins a batch's --journal");
}

#[test]
fn a_log_saved_on_windows_reads_the_same() {
    let text = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n\r\n"));
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!([stats(text), stats(wide)], [stats(FORMAT_1), stats(FORMAT_1)]);
}

#[test]
fn a_log_that_cannot_be_read_is_named() {
    let dir = Scratch::new();
    dir.write("log.gz", b"\x1f\x8b\x08");
    dir.dobara("stats missing").run().refused("cannot read the log missing");
    dir.dobara("stats log.gz").run().refused("cannot read the log log.gz");
}

#[test]
fn extreme_numbers_do_no_harm() {
    let mut log = Log::default().runs(40, "a", 1, 4, "success");
    for (verdict, result) in [("success", "success"), ("retry", "exhausted")].repeat(6) {
        let most = u64::MAX;
        log.line("attempt", "a", json!({"attempt": most, "duration_ms": most, "delay_ms": most, "verdict": verdict}));
        log.line("run", "a", json!({"attempts": most, "duration_ms": most, "result": result}));
    }
    Scratch::new().dobara("stats --html page.html").input(log.text).run().code(0).stdout_has("52 runs");
}

#[test]
fn names_and_reasons_past_the_limits_are_counted_together() {
    let mut log = (0..1005).fold(Log::default(), |log, number| log.runs(1, &format!("n{number}"), 1, 4, "success"));
    for number in 0..30 {
        let fields = json!({"attempt": 1, "duration_ms": 1, "verdict": "stop", "reason": number.to_string()});
        log.line("attempt", "n0", fields);
    }
    let stats = stats(log.text);
    assert_eq!(stats["runs"], 1005);
    assert_eq!(pick(&stats["names"][1000], &["name", "runs"]), json!(["(other names)", 5]));
    assert_eq!(stats["names"][0]["reasons"]["(other reasons)"], 6);
}

#[test]
fn markup_and_control_codes_stay_text() {
    let dir = Scratch::new();
    let name = "</title><script>alert(\"x\")</script>&\u{1b}[2J";
    dir.write("log", Log::default().runs(1, name, 2, 4, "success").runs(1, "b", 1, 4, "success").text);
    let ran = dir.dobara("stats --html page.html log").env("COLUMNS", "60").run().code(0).stdout_has("\\u{1b}[2J");
    assert!(ran.out.lines().all(|line| line.chars().count() <= 60 && !line.contains('\u{1b}')), "{}", ran.out);
    let page = dir.read("page.html");
    assert!(page.contains("<svg") && page.contains("&lt;10ms") && page.contains("&lt;script&gt;alert("));
    assert!(["<script", "src=", "href=", "url(", "\u{1b}"].iter().all(|sign| !page.contains(sign)));
    dir.dobara("stats --html - log").run().code(0).stdout(&page);
}

#[test]
fn the_page_never_replaces_a_log() {
    let dir = Scratch::new();
    dir.write("a.jsonl", FORMAT_1);
    dir.write("b.jsonl", FORMAT_1);
    dir.dobara("stats --html a.jsonl b.jsonl").run().refused("would replace the log");
    assert_eq!(dir.read("a.jsonl"), FORMAT_1);
    dir.dobara("stats --html nowhere/page.html a.jsonl").run().refused("nowhere/page.html");
}

#[test]
fn rate_limits_lead_to_a_rate_and_to_no_more_load() {
    for sign in [
        json!({"status": 429}),
        json!({"status": 403, "class": "transient"}),
        json!({"reason": "exit 1, rate limited"}),
        json!({"output_tail": "curl: (22) The requested URL returned error: 429\n"}),
    ] {
        // An hour of quick successes, one a minute, does not lower the rate.
        let mut log = Log::default();
        for _ in 0..60 {
            log = log.runs(1, "a", 1, 900, "success");
            log.runs += 599;
        }
        // Five runs a second succeed, and five do not.
        for _ in 0..600 {
            log = log.with(json!({})).runs(1, "a", 1, 900, "success").with(sign.clone()).runs(
                1,
                "a",
                2,
                900,
                "exhausted",
            );
        }
        let advice = log.advice();
        assert!(advice.contains("--rate 23") && advice.contains("/m: 1200 of 1860 attempts"), "{advice}");
        assert!(!advice.contains("--concurrency") && !advice.contains("--attempts"), "{advice}");
        let advice = Log::default().with(sign).runs(5, "a", 2, 4, "exhausted").advice();
        assert!(advice.contains("Set --rate below"), "{advice}");
    }
}

#[test]
fn advice_does_no_harm() {
    let successes = |count, took| Log::default().runs(count, "a", 1, took, "success");
    assert_eq!(successes(40, 5).advice(), "[]");
    assert!(successes(100, 5).advice().contains("--timeout 30s"));
    assert!(successes(100, 50_000).advice().contains("--timeout 3m"));
    assert!(successes(40, 5).runs(20, "a", 5, 5, "exhausted").advice().contains("--attempts 2:"));

    let mut queued = successes(1000, 900);
    queued.line("run", "a", json!({"result": "success", "attempts": 1, "duration_ms": 95_000}));
    let (locked, failing) =
        (successes(1000, 900).runs(1, "a", 0, 0, "rejected"), successes(1000, 900).runs(100, "a", 2, 900, "success"));
    for advice in [queued, locked, failing].map(Log::advice) {
        assert!(!advice.contains("--concurrency"), "{advice}");
    }
    let saved = |count| successes(count, 5).runs(10, "a", 3, 5, "success");
    for log in [saved(20).runs(20, "a", 3, 5, "exhausted"), saved(90).runs(6, "a", 3, 5, "permanent")] {
        assert!(!log.advice().contains("--attempts"));
    }
}

#[test]
fn runs_are_grouped_by_step_name_or_label() {
    let dir = Scratch::new();
    for command in ["--label repo=a true push 1", "--label repo=a true push 2", "--label repo=b true pull", "true pull"]
    {
        dir.dobara(&format!("--log log {command}")).run().code(0);
    }
    let groups = |options: &str| -> Value {
        let stats = dir.dobara(&format!("stats --json {options} log")).run().code(0).json();
        stats["groups"].as_array().unwrap().iter().map(|group| pick(group, &["name", "runs"])).collect()
    };
    assert_eq!(groups(""), json!([["true pull", 2], ["true push", 2]]));
    assert_eq!(groups("--by repo"), json!([["a", 2], ["(none)", 1], ["b", 1]]));
    assert_eq!(groups("--by repo --name 'true push'"), json!([["a", 2]]));
    let names = dir.dobara("stats --json --by repo log").run().json()["names"].clone();
    assert_eq!((names.as_array().unwrap().len(), &names[0]["step"]), (3, &json!("true pull")));
    assert_eq!(groups("--by name")[0], pick(&names[0], &["name", "runs"]));
    dir.dobara("stats log").run().stdout_has("\ntrue push  ");

    let mixed = Log::default().with(json!({"labels": {"repo": "r"}})).runs(200, "a", 1, 4, "success");
    let log = mixed.runs(1, "b", 1, 4, "success").text;
    assert_eq!(dir.dobara("stats --json --by repo").input(log).run().json()["groups"][0]["advice"], json!([]));
}

#[test]
fn a_folder_is_searched_for_logs() {
    let dir = Scratch::new();
    std::fs::create_dir_all(dir.path("logs/job")).unwrap();
    let log = Log::default().runs(2, "a", 1, 4, "success").text;
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(log.as_bytes()).unwrap();
    dir.write("logs/job/tries", Log::default().runs(2, "b", 1, 4, "success").text);
    dir.write("logs/tries.jsonl.1.gz", packed.finish().unwrap());
    dir.write("logs/empty.jsonl", "");
    dir.write("logs/notes.txt", "hello\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", dir.path("logs/job/up")).unwrap();
    let ran = dir.dobara("stats --json logs").run().code(0).stderr_has("warning: ignored");
    assert_eq!(pick(&ran.json(), &["runs", "skipped_lines"]), json!([4, 0]));
}

#[test]
fn a_log_that_is_given_twice_counts_once_even_if_it_grew_in_between() {
    let dir = Scratch::new();
    let log = |runs| Log::default().runs(runs, "a", 2, 4, "success");
    dir.write("early", log(2).runs(1, "a", 1, 4, "unfinished").text.lines().take(4).collect::<Vec<_>>().join("\r\n"));
    dir.write("late", log(5).text);
    dir.write("forked", log(1).runs(1, "b", 2, 4, "success").text);
    for (files, runs) in [("late late", 5), ("early late", 5), ("late early", 5), ("late forked", 6)] {
        let stats = dir.dobara(&format!("stats --json {files}")).run().code(0).json();
        assert_eq!(pick(&stats, &["runs", "attempts", "unfinished"]), json!([runs, 2 * runs, 0]), "{files}");
    }
}

#[test]
fn the_trend_has_a_row_for_each_day() {
    let log = Log::default().with(json!({"time": "2026-03-02T00:00:00Z"})).runs(2, "a", 2, 4, "exhausted");
    let log = log.with(json!({"time": "2026-03-01T23:59:59Z"})).runs(3, "a", 1, 4, "success").text;
    let days = stats(log.clone())["days"].clone();
    let days: Value = days.as_array().unwrap().iter().map(|day| pick(day, &["day", "runs", "failed"])).collect();
    assert_eq!(days, json!([["2026-03-01", 3, 0], ["2026-03-02", 2, 2]]));
    Scratch::new().dobara("stats").input(log).run().stdout_has("\n2026-03-01     3       100%");
}

#[test]
fn failing_lines_that_differ_only_in_numbers_are_counted_together() {
    let mut log = Log::default();
    for tail in [
        "fetching\n\u{1b}[31mnpm ERR! connect ETIMEDOUT 10.0.0.7:443\u{1b}[0m\nnpm ERR! A complete log is in x\n",
        "npm ERR! connect ETIMEDOUT 10.9.8.17:80\r\n\r\n",
        "one\ntwo",
    ] {
        log = log.with(json!({"output_tail": tail})).runs(1, "a", 2, 4, "success");
    }
    assert_eq!(
        stats(log.text.clone())["failing_lines"],
        json!([
            {"pattern": "npm ERR! connect ETIMEDOUT *", "example": "npm ERR! connect ETIMEDOUT 10.0.0.7:443", "step": "a", "attempts": 2},
            {"pattern": "two", "example": "two", "step": "a", "attempts": 1},
        ])
    );
    Scratch::new().dobara("stats").input(log.text).run().stdout_has("2  npm ERR! connect");
}

#[test]
fn a_wrapped_line_starts_no_workflow_command() {
    let log = Log::default().with(json!({"output_tail": format!("x{}", " ::error::x".repeat(20))}));
    let ran = Scratch::new().dobara("stats").input(log.runs(1, "a", 2, 4, "success").text).run().stdout_has("error::x");
    assert!(ran.out.lines().all(|line| !line.trim_start().starts_with("::")), "{}", ran.out);
}

#[test]
fn markdown_keeps_text_as_text() {
    let dir = Scratch::new();
    let text = "a|b\n# <img> [x](https://a.test) `@all`";
    let log = Log::default().with(json!({"output_tail": text})).runs(1, text, 2, 4, "success");
    dir.write("log", log.runs(1, "b", 1, 4, "success").text);
    let ran = dir.dobara("stats --markdown log").run().code(0).stdout_has("| <code>b</code> | 1 | 100% |");
    assert!(["a|b", "\n# ", "<img", "[x]", "://", "`", "@"].iter().all(|sign| !ran.out.contains(sign)), "{}", ran.out);
    dir.dobara("stats --markdown --json log").run().refused("contradicts");
    dir.dobara("stats --markdown --html - log").run().refused("share stdout");
}
