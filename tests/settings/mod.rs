//! How settings combine, and what their values may be.

mod large_files;
mod variables;

use serde_json::Value;

use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

/// The flags that are in force with this profile and these typed flags, in alphabetical order.
fn in_force(profile: &str, typed: &str) -> String {
    let dir = Scratch::new();
    dir.write("dobara.toml", format!("[p]\n{}", profile.replace("; ", "\n")));
    let call = dir.dobara(&format!("plan --json {typed}")).env("DOBARA_PROFILE", "p");
    let Value::Object(settings) = &call.run().code(0).json()["settings"] else { panic!("no settings") };
    let mut flags: Vec<&str> = settings.keys().map(String::as_str).filter(|flag| *flag != "profile").collect();
    flags.sort_unstable();
    flags.join(" ")
}

#[test]
fn an_overruled_setting_has_no_effect_on_the_others() {
    for (profile, typed, left) in [
        ("delays = [1]; backoff = 'linear'", "--delay 2", "backoff delay"),
        ("delays = [1]; delay = 3", "--factor 3", "delay factor"),
        ("live = true; output = 'out'", "--hold", "hold output"),
        ("on-change = 'true'; shell = 'sh'", "", ""),
        ("retry-delay = 1; backoff = 'linear'", "http --delay 2 h", "backoff delay"),
        ("form = 'a=1'; upload-file = 'none'", "http -d a h", "data"),
        ("http2 = true; 'http1.1' = true", "http --http2-prior-knowledge h", "http2 http2-prior-knowledge"),
        ("continue-at = 5; range = '0-1'", "http -I h", "head range"),
        ("continue-at = '-'", "http -I --hedge 1s h", "head hedge"),
        ("hedge = 1; no-buffer = true", "http --hold h", "hedge hold"),
    ] {
        assert_eq!(in_force(profile, typed), left, "{profile} with {typed}");
    }
}

#[test]
fn a_flag_that_is_off_conflicts_with_nothing() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("hi")));
    for profile in [
        "fail = false\nfail-with-body = true",
        "fail = true\nfail-with-body = false",
        "ipv4 = true\nipv6 = false",
        "'http1.1' = false\nhttp2 = true",
        "'http1.1' = true\nhttp2-prior-knowledge = false",
        "output = '-'\nremote-name = false",
        "no-buffer = true\nhold = false",
        "max-time = 0\ntimeout = 60",
        "max-time = 60\ntimeout = 0",
    ] {
        dir.write("dobara.toml", format!("[p]\n{profile}"));
        dir.dobara("http --profile p").arg(server.url("/")).run().code(0).stdout("hi");
    }
}

#[test]
fn a_timeout_of_zero_beats_only_a_weaker_source() {
    let worst = |flags: &str| {
        let dir = Scratch::new();
        let call = dir.dobara(&format!("plan --json http -n 1 {flags} h")).env("DOBARA_TIMEOUT", "9");
        call.run().code(0).json()["worst_case_ms"].as_u64()
    };
    assert_eq!([worst("-m 0"), worst("-m 0 -t 5"), worst("-m 5 -t 0")], [Some(0), Some(5000), Some(5000)]);
}

#[test]
fn an_overruled_continue_at_sends_no_range() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("")));
    dir.write("dobara.toml", "[p]\ncontinue-at = 5");
    dir.dobara("http --profile p -I").arg(server.url("/")).run().code(0);
    assert_eq!(server.requests()[0].header("range"), None);
}

#[test]
fn a_usage_error_makes_no_folder_and_asks_for_no_password() {
    let dir = Scratch::new();
    for (mistake, named) in [
        ("--cooldown 1", "needs --breaker"),
        ("-C 5", "would append"),
        ("-D new/out", "names the output file"),
        ("-H @missing", "missing"),
    ] {
        dir.dobara(&format!("http -u me --create-dirs -o new/out {mistake} 127.0.0.1:1")).run().refused(named);
        assert!(!dir.exists("new"), "{mistake}");
    }
}

#[test]
fn a_plan_reads_no_stdin_and_asks_for_no_password() {
    let (dir, (reader, mut writer)) = (Scratch::new(), std::io::pipe().unwrap());
    std::io::Write::write_all(&mut writer, b"A: b\n").unwrap();
    drop(writer);
    let call = dir.dobara("plan http -u me -H @- -G -d @- --create-dirs -o new/out h");
    call.stdin(reader.try_clone().unwrap()).run().code(0);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "A: b\n");
    assert!(!dir.exists("new"));
}

#[test]
fn the_help_of_wait_shows_its_own_defaults() {
    let help = Scratch::new().dobara("wait --help").run().code(0);
    help.stdout_has("[default: unlimited]").stdout_has("The wait after the first check [default: 50ms]");
}

const TINY: &str = "0.0000000001";

#[test]
fn a_tiny_time_limit_is_still_a_limit() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::hang()));
    for flag in ["--timeout", "--idle-timeout", "--total-timeout"] {
        dir.dobara(&format!("-n 1 {flag} {TINY} sleep 20")).run().code(124);
    }
    dir.dobara(&format!("http -n 1 -m {TINY}")).arg(server.url("/")).run().code(28);
    dir.dobara(&format!("wait --total-timeout {TINY} file://never")).run().code(124);
}

#[test]
fn a_tiny_retry_window_allows_no_retry() {
    let server = Server::start(|_| Reply::status(503));
    Scratch::new().dobara(&format!("http --delay 0 --retry-max-time {TINY}")).arg(server.url("/")).run().code(22);
    assert_eq!(server.count(), 1);
}

#[test]
fn a_tiny_slow_call_opens_the_breaker() {
    let dir = Scratch::new();
    let call = || dir.dobara(&format!("--name x --breaker 1 --cooldown 1h --slow-call {TINY} true")).run();
    call().code(0);
    call().code(75);
}

#[test]
fn a_number_past_its_range_is_refused() {
    let dir = Scratch::new();
    let durations = "timeout idle-timeout total-timeout max-time connect-timeout retry-delay retry-max-time hedge \
                     max-retry-after delay delays max-delay splay reset-after cooldown max-cooldown slow-call max-wait \
                     min-interval lease kill-after";
    let counts = "attempts retry max-redirs max-filesize continue-at seed concurrency queue burst budget-min probes \
                  min-calls breaker rejected-exit";
    let plain = durations.split(' ').chain(counts.split(' ')).map(|flag| (flag, "18446744073709551616"));
    let others = [
        ("max-filesize", "16777216t"),
        ("factor", "1e999"),
        ("jitter", "nan%"),
        ("budget", "1e999%"),
        ("breaker", "1e-999%/5"),
        ("rate", "4294967296/s"),
    ];
    for (flag, value) in plain.chain(others) {
        dir.dobara(&format!("plan http --{flag} {value} h")).run().refused(&format!("'{value}' for --{flag}"));
    }
}

#[test]
fn a_cooldown_under_a_millisecond_still_doubles() {
    let dir = Scratch::new();
    let run = || dir.dobara("-q -n 1 --name x --breaker 1 --cooldown 100us --max-cooldown 1h false").run();
    assert_eq!((0..25).map(|_| run().shell_status()).find(|status| *status != 1), Some(75));
}
