//! Files that are read whole, at their worst. Linux also holds each run to 500 MB of address space.

use crate::harness::server::{Reply, Server};
use crate::harness::{Ran, Scratch};

/// As many copies as stay just under the limit of 8 MiB.
fn filled(unit: &str) -> String {
    unit.repeat(((8 << 20) - 100) / unit.len())
}

fn run_with(file: &str, arguments: &str) -> Ran {
    let dir = Scratch::new();
    dir.write("file", file);
    let call = dir.dobara(arguments);
    #[cfg(target_os = "linux")]
    let call = call.limited(libc::RLIMIT_AS as _, 500_000 << 10);
    call.run()
}

const WITH_PROFILE: &str = "--config file --profile p true";

#[test]
fn a_profile_that_would_exhaust_memory_is_refused() {
    for (table, why) in [
        (format!("x = [{}]", filled("{a.a=1},")), "too many keys"),
        (filled("\n"), "too many keys"),
        (format!("x = [{}]", "1,".repeat(1_790_000)), "unknown key"),
        (format!("retry-on = 'stdout:{}'", "(a)".repeat(100_000)), "128 KiB"),
        (format!("retry-on = 'stdout:\u{e9}{}'", r"\w".repeat(60_000)), "character classes"),
        (format!("retry-on = [{}]", "'stdout:a{1000}{20}',".repeat(2000)), "32 MiB"),
        (format!("delays = '{}1'", "1,".repeat(1_000_000)), "100000 waits"),
        (format!("{} = 1", filled("k")), "unknown key"),
    ] {
        run_with(&format!("[p]\n{table}"), WITH_PROFILE).refused(why);
    }
}

#[test]
fn a_profile_within_the_limits_opens() {
    let many: String = (0..10_000).map(|n| format!("[job{n}]\nattempts = 3\ndelay = '1s'\nlock = true\n")).collect();
    let nested = format!("[q]\nx = [{}]\n", format!("{{{}a=1}},", "a.".repeat(40)).repeat(3400));
    for others in [many, nested] {
        run_with(&format!("{others}[p]\n#{}", "x".repeat(7 << 20)), WITH_PROFILE).code(0);
    }
}

#[test]
fn the_files_of_a_request_are_used_or_refused() {
    let server = Server::start(|_| Reply::ok(""));
    let run = |unit: &str, flags: &str| run_with(&filled(unit), &format!("http -n 1 {flags} {}", server.url("/")));
    run("a:b\n", "-H @file").refused("the limit is 1000");
    run("%{json}", "-w @file").refused("128 KiB");
    run("a\t\t/\t\t0\ta\n", "-b file -b file -b file -b file -b file").refused("12 MiB");
    run("a\t\t/\t\t0\ta\n", "-b file").code(0);
    let netrc = run("a ", "--netrc-file file");
    assert!(matches!(netrc.status.code(), Some(0 | 125)), "{}", netrc.err);
}
