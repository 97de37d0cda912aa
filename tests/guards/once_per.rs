//! `--once-per`, `--until-success`, `--force` and `--expect`.

use super::{Site, time};
use crate::harness::{Scratch, eventually};

/// No test can straddle the end of this period, which lasts from 1970 to 2069.
const ONCE: &str = "--once-per 5200w";

on_both_stores!(
    one_of_many_racing_starts_runs,
    a_failed_or_killed_run_uses_up_its_period,
    the_other_starts_are_silent,
    until_success_tries_again_only_after_a_failure,
    force_runs_now_and_leaves_the_period,
    a_run_that_is_turned_away_leaves_the_period,
    hosts_that_disagree_are_told,
    the_next_period_gets_its_run,
    a_run_never_overlaps_that_of_the_next_period,
    a_success_after_a_kill_is_a_change,
    a_batch_has_one_period_for_all_its_items,
);

fn one_of_many_racing_starts_runs(site: &Site) {
    for (name, lock) in [("free", "--concurrency 20"), ("locked", "--lock"), ("again", "--until-success")] {
        let start = || site.call(&format!("{ONCE} --name {name} {lock}")).steps("echo ran").spawn();
        let starts: Vec<_> = (0..20).map(|_| start()).collect();
        let printed: String = starts.into_iter().map(|start| start.finish().code(0).stderr("").out).collect();
        assert_eq!(printed, "ran\n");
    }
}

fn a_failed_or_killed_run_uses_up_its_period(site: &Site) {
    site.call(ONCE).steps("exit 3").run().code(3);
    site.call(ONCE).steps("echo ran").run().code(0).stdout("");

    let other = format!("{ONCE} --name killed");
    let mut holder = site.hold(&other);
    holder.0.kill();
    holder.0.finish();
    site.call(&other).steps("echo ran").run().code(0).stdout("");
}

fn the_other_starts_are_silent(site: &Site) {
    let holder = site.hold(&format!("{ONCE} --lock"));
    let monitor = crate::harness::server::Server::script([]);
    let flags = format!(
        "{ONCE} --lock --on-failure 'echo hook' --on-success 'echo hook' --log log --ping {}",
        monitor.url("/")
    );
    let skip = || site.call(&flags).steps("echo ran").run().code(0).stdout("").stderr("");
    skip();
    holder.end(1).code(1);
    site.dobara("pause x").run().code(0);
    skip();
    assert_eq!(monitor.count(), 0);
    assert_eq!(site.scratch.column("log", "run", "reason"), serde_json::json!(["once per", "once per"]));
}

fn until_success_tries_again_only_after_a_failure(site: &Site) {
    let flags = format!("{ONCE} --until-success");
    let start = || site.call(&flags).steps("echo ran").run().code(0);
    let holder = site.hold(&flags);
    start().stdout("");
    let due = || time(&site.status()["next_due"]);
    assert_eq!(due(), time(&site.record()["period"]["end"]));
    holder.end(1).code(1);
    assert!(due() < std::time::SystemTime::now());
    site.call(ONCE).steps("echo ran").run().code(0).stdout("");

    let mut holder = site.hold(&flags);
    holder.0.kill();
    holder.0.finish();
    eventually("the killed run is tried again", || start().out == "ran\n");
    start().stdout("");
}

fn force_runs_now_and_leaves_the_period(site: &Site) {
    let start = |flags: &str| site.call(flags).steps("echo ran").run().code(0);
    start(&format!("{ONCE} --force")).stdout("ran\n");
    start(ONCE).stdout("ran\n");
    start(&format!("{ONCE} --force")).stdout("ran\n");
    start(ONCE).stdout("");
    start("--min-interval 1h").stdout("");
    start("--min-interval 1h --force").stdout("ran\n");
}

fn a_run_that_is_turned_away_leaves_the_period(site: &Site) {
    let start = |flags: &str| site.call(&format!("{ONCE} {flags}")).steps("echo ran").run();
    let holder = site.hold("--lock --rate 1/1h");
    start("--lock").code(75);
    holder.end(0).code(0);
    start("--rate 1/1h --max-wait 0").code(75);
    start("--rate 1/1h --total-timeout 10m").code(124);
    start("").code(0).stdout("ran\n");
    start("").code(0).stdout("");
}

fn hosts_that_disagree_are_told(site: &Site) {
    let start = |flags: &str, zone: &str| site.call(flags).env("TZ", zone).steps("echo ran").run().code(0);
    start(ONCE, "UTC0").stdout("ran\n");
    start("--once-per 36400d", "GMT0").stdout("").stderr("");
    let warning = "but the last run had '5200w' in UTC; give every host the same period and TZ";
    start(&format!("{ONCE} --show change"), "JST-9").stdout("").stderr_has("zone JST").stderr_has(warning);
    start("--once-per day", "UTC0").stdout("").stderr_has(warning);
}

fn the_next_period_gets_its_run(site: &Site) {
    let mut periods = Vec::new();
    eventually("three periods have had a run", || {
        if site.call("--once-per 1s").steps("echo ran").run().code(0).out == "ran\n" {
            periods.push(time(&site.record()["period"]["start"]));
        }
        periods.len() == 3
    });
    assert!(periods[0] < periods[1] && periods[1] < periods[2], "{periods:?}");
}

fn a_run_never_overlaps_that_of_the_next_period(site: &Site) {
    let start = |flags: &str| site.call(&format!("--once-per 1s {flags}")).steps("echo ran").run();
    let holder = site.hold("--once-per 1s");
    eventually("the next period begins", || start("").stdout("").err.contains("already running"));
    start("--force").code(75);
    start("--concurrency 2").code(0).stdout("ran\n");
    holder.end(0).code(0);
}

fn a_success_after_a_kill_is_a_change(site: &Site) {
    let mut holder = site.hold(ONCE);
    holder.0.kill();
    holder.0.finish();
    site.wait_until("problems", serde_json::json!(["killed"]));
    let start = || site.call(&format!("{ONCE} --force --max-wait 1m --show change")).steps("exit 0").run().code(0);
    start().stderr_has("succeeded after failing");
    start().stderr("");
}

fn a_batch_has_one_period_for_all_its_items(site: &Site) {
    site.scratch.write("items", "a\nb\n");
    let start = || site.call(&format!("{ONCE} --each items -j 1")).steps("echo {}").run().code(0);
    start().stdout("a\nb\n");
    start().stdout("");
}

#[test]
fn expect_is_remembered() {
    let site = Site::in_directory();
    site.call("--expect 26h").steps("exit 0").run().code(0);
    site.call("").steps("exit 0").run().code(0);
    assert_eq!(site.record()["expect_s"], 93_600);
}

#[test]
fn a_bad_period_is_refused_with_an_example() {
    let dir = Scratch::new();
    let bad = [
        "daily",
        "15",
        "0s",
        "1500ms",
        "1month",
        "1y",
        "day@25:00",
        "day@3",
        "hour@60",
        "week@mo",
        "month@31",
        "15m@3",
    ];
    for period in bad.into_iter().chain(["0 3 * *", "0 0 3 * * *", "61 * * * *", "0 0 30 2 *", "@reboot", "@"]) {
        dir.dobara("--name x --once-per").arg(period).steps("echo ran").run().refused("day@03:00").stdout("");
    }
    dir.dobara("--once-per day").steps("echo ran").run().refused("needs --name");
    dir.dobara("--lock").env("DOBARA_ONCE_PER", "day").steps("echo ran").run().refused("needs --name");
    dir.write("dobara.toml", "[nightly]\nonce-per = 'day'\n");
    dir.dobara("--profile nightly").steps("echo ran").run().refused("needs --name");
    for flags in ["--once-per day", "--min-interval 1h --force"] {
        dir.dobara(&format!("--name x --cache 1h {flags}")).steps("echo ran").run().refused("would replay");
    }
    dir.dobara("--name x --until-success").steps("echo ran").run().refused("needs --once-per");
    dir.dobara("--name x --force").steps("echo ran").run().refused("needs --once-per or --min-interval");
    dir.dobara("--name x --once-per day").env("TZ", "Europe/Berlim").steps("echo ran").run().refused("Europe/Berlim");
}

#[test]
fn plan_shows_the_next_periods() {
    let dir = Scratch::new();
    let plan = |flags| dir.dobara(&format!("plan --name x --once-per week@mon,06:00 {flags}")).env("TZ", "JST-9").run();
    let page = plan("").code(0).out;
    assert_eq!(
        page.lines().filter(|line| line.contains("Mon ") && line.ends_with("06:00:00 JST")).count(),
        5,
        "{page}"
    );
    let periods = &plan("--json").json()["periods"];
    assert_eq!(periods[0]["end"], periods[1]["start"]);
    assert!(periods[1]["start"].as_str().unwrap().ends_with("T21:00:00.000000Z"));
}

/// A job that is due in the hour which Berlin skips in spring and repeats in autumn.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs faketime and tzdata"]
fn a_year_of_nights_has_exactly_one_run_in_each() {
    const NEW_YEAR: u64 = 1_798_761_600;
    const DAYS_OF_CHANGE: [u64; 2] = [86, 303];
    let dir = Scratch::new();
    for day in 0..365 {
        // In seconds of UTC: 02:30 in summer and in winter, one of them slightly early, and a start by hand.
        let seconds: Vec<u64> = match DAYS_OF_CHANGE.contains(&day) {
            true => (0..12).map(|quarter| quarter * 900).collect(),
            false => vec![1800, 5400 - day % 2 * 40, 13 * 3600],
        };
        for second in seconds.into_iter().filter(|second| day > 0 || *second > 1800) {
            let now = format!("@{}", NEW_YEAR + day * 86_400 + second);
            let call = dir.dobara_at(&now).env("FAKETIME_FMT", "%s");
            let call = call.args(["--name", "x", "--once-per", "day@02:30", "--log", "log", "true"]);
            call.env("TZ", "Europe/Berlin").run().code(0).stderr("");
        }
    }
    let runs = dir.events("log", "run").into_iter().filter(|run| run["result"] == "success");
    let ran: Vec<u64> =
        runs.map(|run| time(&run["time"]).duration_since(std::time::UNIX_EPOCH).unwrap().as_secs()).collect();
    let [spring, autumn] = DAYS_OF_CHANGE;
    let due = (0..365).map(|day| {
        let second = match day {
            _ if day == spring => 3600,
            _ if (spring..=autumn).contains(&day) => 1800,
            _ => 5400 - day % 2 * 40,
        };
        NEW_YEAR + day * 86_400 + second
    });
    assert_eq!(ran.len(), 365);
    for (ran, due) in ran.into_iter().zip(due) {
        assert!((due..due + 600).contains(&ran), "ran at {ran}, and was due at {due}");
    }
}
