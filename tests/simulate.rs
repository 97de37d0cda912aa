//! `dobara simulate`.

use serde_json::Value;

use crate::harness::Scratch;

const CONTENTION: &str = "--scenario contention -n unlimited --max-delay 2s";

fn simulate(options: &str) -> Value {
    let trials = if options.contains("--trials") { "" } else { "--trials 5" };
    Scratch::new().dobara(&format!("simulate --json --seed 1 {trials} {options}")).run().code(0).json()
}

#[track_caller]
fn within(options: &str, expectations: &[(&str, f64, f64)]) {
    let figures = simulate(options);
    for (field, low, high) in expectations {
        let value = figures[field].as_f64().unwrap();
        assert!((*low..=*high).contains(&value), "{field} is not in {low}..{high} for {options}: {figures}");
    }
}

/// The expected figures are means from the model of the AWS Architecture Blog's "Exponential Backoff And Jitter".
#[test]
fn contention_agrees_with_the_published_model() {
    for (options, calls, time_ms) in [
        ("--trials 5 --delay 0", 2424.0, 2025.0),
        ("--trials 10 --delay 10ms --jitter none", 1856.0, 63371.0),
        ("--trials 30 --delay 10ms --jitter full", 796.0, 4966.0),
        ("--trials 30 --delay 10ms --jitter equal", 811.0, 6509.0),
        ("--trials 30 --delay 5ms --backoff decorrelated", 996.0, 4755.0),
        ("--trials 100 --clients 10 --delay 10ms --jitter full", 39.0, 461.0),
        ("--trials 8 --clients 500 --delay 5ms --backoff decorrelated", 8970.0, 16338.0),
    ] {
        let expected = [
            ("calls", calls * 0.95, calls * 1.05),
            ("time_ms", time_ms * 0.85, time_ms * 1.15),
            ("success_rate", 1.0, 1.0),
        ];
        within(&format!("{CONTENTION} {options}"), &expected);
    }
}

#[test]
fn a_seed_repeats_a_simulation() {
    let run = |seed: u32| Scratch::new().dobara(&format!("simulate --json --trials 2 --seed {seed}")).run().code(0).out;
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn an_outage_is_survived_only_by_a_policy_that_outlasts_it() {
    // Attempts start at 0, 1, 3, 7 and 15 seconds.
    let all_five = [("calls", 500.0, 500.0), ("time_ms", 15_000.0, 15_200.0), ("peak_calls_per_s", 100.0, 100.0)];
    within("--jitter none", &[&all_five[..], &[("success_rate", 1.0, 1.0)]].concat());
    within("--jitter none --outage 20s", &[&all_five[..], &[("success_rate", 0.0, 0.0)]].concat());
    within("--jitter none --outage 2s --clients 7", &[("calls", 21.0, 21.0), ("success_rate", 1.0, 1.0)]);
    within("--jitter none --total-timeout 10s", &[("calls", 400.0, 400.0), ("time_ms", 7000.0, 7200.0)]);
}

#[test]
fn spreading_the_start_lowers_the_peak() {
    for options in ["--splay 1m", "--arrive-over 1m"] {
        within(&format!("--outage 0 {options}"), &[("calls", 100.0, 100.0), ("peak_calls_per_s", 2.0, 10.0)]);
    }
}

#[test]
fn retries_can_keep_an_overloaded_service_down() {
    let overload = "--scenario overload -n 30";
    within(&format!("{overload} --delay 100ms --backoff fixed"), &[("success_rate", 0.2, 0.25)]);
    within(overload, &[("success_rate", 1.0, 1.0), ("calls", 200.0, 400.0)]);
    within(&format!("{overload} --capacity 100"), &[("calls", 100.0, 100.0)]);
}

#[test]
fn a_call_that_times_out_still_loads_the_service() {
    within("--scenario overload -n 1 -t 500ms", &[("calls", 100.0, 100.0), ("success_rate", 0.08, 0.1)]);
    within("--outage 0 -n 3 -t 1ms", &[("calls", 300.0, 300.0), ("success_rate", 0.0, 0.0)]);
}

#[test]
fn a_rate_limit_or_a_bulkhead_prevents_the_overload() {
    let served = [("calls", 100.0, 100.0), ("success_rate", 1.0, 1.0)];
    let paced = [("peak_calls_per_s", 10.0, 11.0), ("time_ms", 9900.0, 10_100.0)];
    within("--scenario overload --rate 10/s", &[served, paced].concat());
    within("--scenario overload --rate 10/s --burst 10", &[("peak_calls_per_s", 19.0, 20.0)]);
    within("--scenario overload --rate 10/s --max-wait 950ms", &[("calls", 10.0, 10.0), ("rejected_rate", 0.9, 0.9)]);
    within("--scenario overload --concurrency 5 --max-wait unlimited", &served);
    within("--scenario overload --concurrency 5 --queue 15", &[("calls", 20.0, 20.0), ("rejected_rate", 0.8, 0.8)]);
    within(&format!("{CONTENTION} --lock --max-wait 1m"), &served);
}

#[test]
fn a_budget_bounds_the_retries() {
    within("--outage 1h --budget 20% --budget-min 5", &[("calls", 125.0, 125.0)]);
}

#[test]
fn a_breaker_spares_a_service_that_is_down() {
    within("--breaker 5", &[("calls", 100.0, 100.0), ("success_rate", 0.0, 0.0)]);
    // Two probes fail, at 4 and 8 seconds, and the one at 12 lets everyone through.
    let patient = "--breaker 5 --cooldown 4s --max-wait unlimited";
    within(patient, &[("calls", 202.0, 202.0), ("success_rate", 1.0, 1.0), ("time_ms", 12_000.0, 12_300.0)]);
    within(&format!("{patient} --probes 3"), &[("calls", 206.0, 206.0)]);
    within(&format!("{patient} --max-cooldown 1m"), &[("calls", 201.0, 201.0)]);
    within("--breaker 5 --breaker-counts runs --jitter none", &[("calls", 500.0, 500.0), ("success_rate", 1.0, 1.0)]);
    within("--outage 0 --arrive-over 10s --breaker 1 --slow-call 1ms", &[("rejected_rate", 0.95, 0.99)]);
}

#[test]
fn compare_sets_the_strategies_side_by_side() {
    let options = format!("{CONTENTION} --clients 20 --delay 10ms");
    let compared = simulate(&format!("{options} --compare"));
    let of =
        |name: &str| compared["strategies"].as_array().unwrap().iter().find(|row| row["strategy"] == name).unwrap();
    assert_eq!(compared["calls"], simulate(&options)["calls"]);
    assert_eq!(of("full jitter")["calls"], simulate(&format!("{options} --jitter full"))["calls"]);
    assert!(of("no backoff")["calls"].as_f64() > of("full jitter")["calls"].as_f64());
}

#[test]
fn charts_fit_the_terminal_and_the_page_stands_alone() {
    let dir = Scratch::new();
    for (options, columns) in [("--compare", 60), ("", 100), ("--splay 1h --total-timeout 1ms", 30)] {
        let call = dir.dobara(&format!("simulate --trials 2 --html page.html {options}"));
        let ran = call.env("COLUMNS", columns.to_string()).run().code(0).stdout_has("└┬");
        assert_eq!(ran.out.lines().map(|line| line.chars().count()).max(), Some(columns));
        let page = dir.read("page.html");
        assert_eq!(page.matches("<svg").count(), 2);
        assert!(["<script", "src=", "href=", "url(", "NaN"].iter().all(|sign| !page.contains(sign)));
    }
}

#[test]
fn one_that_is_too_large_or_endless_is_stopped() {
    let dir = Scratch::new();
    dir.dobara("simulate --clients 4000000000").run().refused("at most 100000");
    dir.dobara("simulate --clients 100000 --trials 1000").run().refused("too large");
    let endless = "simulate --scenario overload -n unlimited --delay 0 --trials 5000";
    dir.dobara(endless).run().refused("cut off").stderr_has("--total-timeout");
    dir.dobara("simulate -n unlimited --delay 90y -t 1ms").run().refused("100 simulated years");
}

#[test]
fn a_flag_that_cannot_apply_is_refused_only_if_typed() {
    let dir = Scratch::new();
    for (options, complaint) in [
        ("--scenario contention --capacity 5", "--capacity applies only"),
        ("--scenario contention --outage 5s", "--outage applies only"),
        ("--scenario flood", "choose from"),
        ("--clients 0", "--clients"),
        ("--max-wait 1s", "needs a guard"),
        ("--retry-on 75", "cannot apply to a simulation"),
        ("--idle-timeout 1s", "cannot apply to a simulation"),
    ] {
        dir.dobara(&format!("simulate {options}")).run().refused(complaint);
    }
    dir.write("dobara.toml", "[job]\nattempts = 2\nretry-on = '75'\nlog = 'log'\nname = 'job'\nbudget = '100%'\n");
    assert_eq!(dir.dobara("simulate --profile job --trials 1 --json").run().code(0).json()["calls"], 200.0);
    assert_eq!(std::fs::read_dir(dir.path("")).unwrap().count(), 1);
}
