//! `dobara stats`.

use serde_json::{Value, json};

use crate::harness::Scratch;

/// Written by dobara 0.1.0. Every later release must read it.
const FORMAT_1: &str = include_str!("fixtures/log-v1.jsonl");

/// A log of made-up runs, ten to the second.
#[derive(Default)]
struct Log {
    text: String,
    runs: u64,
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

    fn line(&mut self, event: &str, name: &str, mut fields: Value) {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(1_700_000_000_000 + self.runs * 100);
        let time = humantime::format_rfc3339_millis(time).to_string();
        let common = json!({"v": 1, "event": event, "name": name, "run_id": self.runs.to_string(), "time": time});
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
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
    let advice = base().runs(6, "a", 8, 4, "exhausted").advice();
    assert!(advice.contains("--attempts 3: no run succeeded after attempt 3 of 8, in 46 runs"), "{advice}");
    assert!(base().runs(6, "a", 3, 4, "exhausted").advice().contains("--attempts 5"));
    let advice = base().runs(1, "a", 8, 4, "exhausted").advice();
    assert!(!advice.contains("--attempts") && !advice.contains("--concurrency"), "{advice}");

    // Ten runs a second, of 0.9 seconds each.
    let advice = Log::default().runs(1000, "a", 1, 900, "success").advice();
    assert!(advice.contains("--timeout 2s") && advice.contains("--concurrency 15"), "{advice}");

    let advice = Log::default().runs(20, "a", 1, 900, "success").runs(9, "a", 8, 900, "exhausted").advice();
    assert!(advice.contains("Too little data") && !advice.contains("--"), "{advice}");
    assert!(Log::default().runs(30, "a", 2, 4, "exhausted").advice().contains("None of 30 runs succeeded"));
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
    dir.dobara("stats log.gz").run().refused("gzip -dc");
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
