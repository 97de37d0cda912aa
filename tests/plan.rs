//! `dobara plan`.

use serde_json::{Value, json};

use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

fn plan(options: &str) -> Value {
    Scratch::new().dobara(&format!("plan --json {options}")).run().code(0).json()
}

fn waits(options: &str) -> Vec<(u64, u64)> {
    let bounds = |wait: &Value| (wait["min_ms"].as_u64().unwrap(), wait["max_ms"].as_u64().unwrap());
    plan(options)["waits"].as_array().unwrap().iter().map(bounds).collect()
}

#[test]
fn each_wait_has_its_range() {
    assert_eq!(waits(""), [(500, 1500), (1000, 3000), (2000, 6000), (4000, 12000)]);
    assert_eq!(waits("-n 1"), []);
    assert_eq!(waits("-n 4 --jitter full --factor 3 --max-delay 5s"), [(0, 1000), (0, 3000), (0, 5000)]);
    assert_eq!(waits("-n 4 --backoff decorrelated --max-delay 20s"), [(1000, 3000), (1000, 9000), (1000, 20000)]);
    assert_eq!(waits("-n 4 --delays 5s,1s"), [(5000, 5000), (1000, 1000), (1000, 1000)]);
}

#[test]
fn a_real_run_waits_within_the_plan() {
    for options in ["-n 6 --delay 2ms", "-n 6 --delay 2ms --backoff decorrelated --max-delay 20ms"] {
        let dir = Scratch::new();
        dir.dobara(&format!("{options} --log log -- false")).run().code(1);
        let planned = waits(options);
        assert_eq!(dir.events("log", "attempt").len(), planned.len() + 1);
        for (attempt, (min, max)) in dir.events("log", "attempt").iter().zip(planned) {
            assert!((min..=max).contains(&attempt["delay_ms"].as_u64().unwrap()), "{attempt}");
        }
    }
}

#[test]
fn the_worst_case_counts_waits_splay_and_timeouts() {
    for (options, worst, bounded) in [
        ("-n 4 --jitter none", json!(7000), false),
        ("-n 4 --jitter none -t 10s --splay 5s", json!(52_000), true),
        ("-n 4 --jitter none -t 10s --total-timeout 1h", json!(47_000), true),
        ("-n 4 --jitter none -t 10s --total-timeout 20s", json!(20_000), true),
        ("-n 4 --total-timeout 1h", json!(3_600_000), true),
        ("-n 4 --delays 5s,1s --reset-after 1m", json!(15_000), false),
        ("-n unlimited -t 1s", Value::Null, false),
        ("-n 1000000001 --delays 1s", json!(1_000_000_000_000_u64), false),
        ("-n 18446744073709551615 --delay 99y -t 99y", json!(u64::MAX), true),
    ] {
        let plan = plan(options);
        assert_eq!((&plan["worst_case_ms"], &plan["bounded"]), (&worst, &json!(bounded)), "{options}");
    }
}

#[test]
fn an_endless_policy_has_a_short_plan() {
    assert_eq!(waits("-n unlimited --jitter none --max-delay 3s"), [(1000, 1000), (2000, 2000), (3000, 3000)]);
    assert_eq!([&plan("-n unlimited")["more_waits"], &plan("")["more_waits"]], [true, false]);
    let dir = Scratch::new();
    dir.dobara("plan -n unlimited").run().code(0).stdout_has("8 on").stdout_has("never ends");
    for options in ["-n 18446744073709551615 --delay 99y -t 99y", "-n 5000 --backoff linear --delay 1ms"] {
        assert!(dir.dobara(&format!("plan {options}")).run().code(0).out.lines().count() < 40);
    }
}

#[test]
fn it_warns_of_attempts_that_the_total_timeout_rules_out() {
    let dir = Scratch::new();
    let ran = dir.dobara("plan -n 8 --jitter none --total-timeout 15s").run().code(0);
    ran.stderr_has("warning: attempts 5 to 8 are unreachable").stderr_has("--attempts 4").stdout_has("unreachable");
    assert_eq!(plan("-n 8 --jitter none --total-timeout 15001ms")["last_reachable_attempt"], 5);
    dir.dobara("plan -n 4 --total-timeout 8s").run().code(0).stderr("").stdout_has("time to start 3 attempts");
    dir.dobara("plan -t 1m --total-timeout 1m").run().code(0).stderr_has("never retried");
    dir.dobara("plan --splay 1h --total-timeout 1m").run().code(0).stderr_has("no attempt");
}

#[test]
fn it_takes_the_options_of_a_run_and_touches_nothing() {
    let dir = Scratch::new();
    let options =
        "--name job --breaker 3 --rate 1/s --state state --log log -o out --retry-on 75 --on-retry 'touch hook'";
    let ran = dir.dobara(&format!("plan {options} -- touch ran")).run().code(0);
    ran.stdout_has("--breaker").stdout_has("--retry-on").stdout_has("Not counted: waiting for the guards");
    dir.dobara("plan --retry-on 429,5xx,network").run().code(0);
    dir.dobara("plan").script("touch ran").run().code(0);
    assert_eq!(std::fs::read_dir(dir.path("")).unwrap().count(), 0);
}

#[test]
fn it_goes_in_front_of_run_and_http_too() {
    assert_eq!(waits("run -n 2 --delays 3s -- true"), [(3000, 3000)]);
    let server = Server::script([Reply::status(200)]);
    let http = |options: &str| format!("http {options} {}", server.url("/"));
    assert_eq!(waits(&http("--retry 2 --retry-delay 4")), [(4000, 4000); 2]);
    let windowed = plan(&http("--retry 9 --retry-delay 4 --retry-max-time 8 -m 1"));
    assert_eq!([&windowed["last_reachable_attempt"], &windowed["worst_case_ms"]], [3, 9000]);

    let dir = Scratch::new();
    let secrets = "-H 'X-Key: hunter2' -u me:hunter2 -d hunter2 -b a=hunter2 --create-dirs -o new/out";
    let ran = dir.dobara(&format!("plan {}?hunter2", http(secrets))).run().code(0).stdout_has("Retry-After");
    assert!(!ran.out.contains("hunter2") && !dir.exists("new") && server.count() == 0, "{}", ran.out);
}

#[test]
fn it_refuses_what_a_run_refuses() {
    for (options, complaint) in [
        ("--backoff fixed --factor 3", "--factor"),
        ("--cooldown 1s", "--breaker"),
        ("--retry-on network --stop-on stderr:x", "cannot apply"),
        ("--stdin nowhere", "--stdin"),
        ("status", "has no plan"),
        ("-n 3 http localhost", "goes before its options"),
    ] {
        Scratch::new().dobara(&format!("plan {options}")).run().refused(complaint);
    }
    Scratch::new().dobara("plan -- status").run().code(0);
}

#[test]
fn it_says_where_each_setting_came_from() {
    let dir = Scratch::new();
    dir.write("p.toml", "[slow]\nattempts = 9\ndelay = '2s'\njitter = 'none'\nfactor = 3\n");
    let call = |form: &str| {
        let options = format!("plan {form} --config p.toml --profile slow -n 3 --backoff linear");
        dir.dobara(&options).env("DOBARA_DELAY", "5s").run().code(0)
    };
    let settings = &call("--json").json()["settings"];
    assert_eq!(settings["attempts"], json!({"value": "3", "source": "command line"}));
    assert_eq!(settings["delay"], json!({"value": "5s", "source": "DOBARA_DELAY"}));
    assert_eq!(settings["jitter"], json!({"value": "none", "source": "p.toml:4"}));
    assert_eq!(settings["factor"], Value::Null, "it does not apply to a linear backoff");
    call("").stdout_has("DOBARA_DELAY").stdout_has("p.toml:4");
}

#[test]
fn secrets_are_not_shown() {
    for form in ["", "--json"] {
        let options = "--lock --state redis://:hunter2@127.0.0.1:1 --fallback 'echo hunter2' -- login hunter2";
        let ran = Scratch::new().dobara(&format!("plan {form} {options}")).run().code(0).stdout_has("(not shown)");
        assert!(!ran.out.contains("hunter2"), "{}", ran.out);
    }
}

#[test]
fn the_chart_fills_the_width_and_no_more() {
    for columns in [50, 80, 110] {
        let ran = Scratch::new().dobara("plan -n 9").env("COLUMNS", columns.to_string()).run().code(0).stdout_has("█░");
        assert_eq!(ran.out.lines().map(|line| line.chars().count()).max(), Some(columns));
    }
}
