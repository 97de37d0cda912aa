//! Credentials that expire: `--bearer-command`, and `-H @FILE` read again.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;

use super::{column, http, redirect};
use crate::harness::server::{Reply, Server};
use crate::harness::{Noted, Scratch};

/// Prints `secret-x`, then `secret-xx`, and so on. The file `runs` has an `x` for each run.
const COUNTING: &str = "--bearer-command 'helper append runs print x, print secret-, cat runs'";

fn accepting(token: &'static str) -> Server {
    Server::start(move |request| match request.header("authorization").and_then(|sent| sent.strip_prefix("Bearer ")) {
        Some(sent) if sent == token => Reply::ok("in"),
        _ => Reply::status(401).body("out"),
    })
}

#[test]
fn a_401_renews_the_token_and_costs_no_attempt_even_for_a_piped_post() {
    let (dir, server) = (Scratch::new(), accepting("secret-xx"));
    let body = "b".repeat(2 << 20);
    let call = http(&dir, &server, &format!("-n 1 --log log {COUNTING} -X POST -T - URL/"));
    call.input(body.clone()).run().code(0).stdout("in").stderr("");
    assert_eq!(column(&server, "authorization"), ["Bearer secret-x", "Bearer secret-xx"]);
    assert!(server.requests().iter().all(|request| request.text() == body));
    assert_eq!(dir.column("log", "attempt", "status"), json!([200]));
}

#[test]
fn a_token_is_kept_for_retries_and_may_expire_again_and_again() {
    let statuses = [503, 503, 401, 503, 401, 503, 401, 200];
    let (dir, server) = (Scratch::new(), Server::script(statuses.map(Reply::status)));
    http(&dir, &server, &format!("{COUNTING} URL")).run().code(0);
    let sent: Vec<usize> = column(&server, "authorization").iter().map(|sent| sent.matches('x').count()).collect();
    assert_eq!(sent, [1, 1, 1, 2, 2, 3, 3, 4]);
}

#[test]
fn a_new_token_that_is_refused_too_ends_the_run_unless_401_is_retried() {
    let (dir, server) = (Scratch::new(), accepting("secret-xxxx"));
    http(&dir, &server, &format!("{COUNTING} URL")).run().code(22).stdout("").stderr_has("status 401");
    assert_eq!((dir.read("runs").len(), server.count()), (2, 2));
    http(&Scratch::new(), &server, &format!("--retry-on 401 {COUNTING} URL")).run().code(0).stdout("in");

    let server = accepting("other");
    let same = "--fail-with-body --bearer-command 'helper echo same' URL";
    http(&dir, &server, same).run().code(22).stdout("out");
    assert_eq!(server.count(), 1, "the same token is not sent again");
}

#[test]
fn only_the_request_that_got_the_401_is_sent_again() {
    let (dir, server) = (Scratch::new(), Server::script([redirect(303, "/done"), Reply::status(401), Reply::ok("")]));
    http(&dir, &server, &format!("-L -d a=1 {COUNTING} URL")).run().code(0);
    assert_eq!(server.requests().iter().map(|request| &*request.method).collect::<Vec<_>>(), ["POST", "GET", "GET"]);
}

#[test]
fn another_origin_gets_no_token_and_cannot_have_it_renewed() {
    let other = Server::script([Reply::status(401)]);
    let (dir, server) = (Scratch::new(), Server::script([redirect(302, &other.url("/")), Reply::status(503)]));
    http(&dir, &server, &format!("-L {COUNTING} URL")).run().code(22);
    http(&dir, &server, &format!("--mirror {} {COUNTING} URL", other.url("/"))).run().code(22);
    assert_eq!(column(&other, "authorization"), ["-", "-"]);
    assert_eq!(dir.read("runs"), "xx");
    http(&dir, &server, &format!("--mirror {} --mirror-trusted {COUNTING} URL", other.url("/"))).run().code(22);
    assert_eq!(column(&other, "authorization")[2..], ["Bearer secret-xxx", "Bearer secret-xxxx"]);
}

#[test]
fn the_token_is_not_shown_logged_or_kept_even_if_the_server_quotes_it() {
    let dir = Scratch::new();
    let server =
        Server::start(|request| Reply::status(401).body(format!("bad {}", request.header("authorization").unwrap())));
    let flags = "-f -v --log log --log-tail 5 --name api --keep-output";
    let ran = http(&dir, &server, &format!("{flags} {COUNTING} URL")).run().code(22);
    ran.stderr_has("authorization: ***").stderr_lacks("secret-");
    assert!(dir.read("log").contains("bad ***") && !dir.read("log").contains("secret-"));
    let kept = dir.dobara("status api --output").run().code(0).stdout_has("bad ***").out;
    assert!(!kept.contains("secret-"), "{kept}");
}

#[test]
fn a_quoted_token_is_masked_on_stderr_but_not_on_stdout() {
    let dir = Scratch::new();
    let server = Server::start(|request| {
        let sent = request.header("authorization").unwrap();
        Reply::status(403).header("X-Rejected", sent).body(format!("bad {sent}"))
    });
    dir.write("headers", "Authorization: Bearer secret-of-file\n");
    for source in [COUNTING, "-H @headers"] {
        let call = |flags: &str| http(&dir, &server, &format!("{flags} {source} URL")).run().code(22);
        call("").stderr_has("bad ***").stderr_lacks("secret-");
        call("-i").stderr_has("***").stderr_lacks("secret-");
        call("-f -i").stderr_has("***").stderr_lacks("secret-");
        call("--fail-with-body").stdout_has("bad Bearer secret-");
    }
}

#[test]
fn a_cached_answer_belongs_to_the_script_and_needs_no_token() {
    let (dir, server) = (Scratch::new(), Server::start(|request| Reply::ok(request.number.to_string())));
    let call = |flags: &str| http(&dir, &server, &format!("--cache 1h {flags} URL"));
    call(COUNTING).run().stdout("1");
    call(COUNTING).run().stdout("1");
    assert_eq!(dir.read("runs"), "x");
    call(COUNTING).env("ACCOUNT", "other").run().stdout("2");
    call("--bearer-command 'helper echo other'").run().stdout("3");
    call("").run().stdout("4");
}

#[test]
fn the_token_is_read_as_tools_print_it() {
    let (dir, server) = (Scratch::new(), accepting("a.b"));
    for printed in [&b"a.b"[..], b"\r\n a.b\r\n\r\n", b"\xEF\xBB\xBFa.b\n", b"\xFF\xFEa\0.\0b\0\n\0", b"Bearer a.b\n"] {
        dir.write("token", printed);
        http(&dir, &server, "--bearer-command 'helper cat token' URL").run().code(0);
    }
    let long = "hunter2".repeat(10_000);
    for printed in ["Signed in\nhunter2\n", "{\"token\":\"hunter2\"}", "\"hunter2\"", "hunter2\0", &long] {
        dir.write("token", printed);
        let ran = http(&dir, &server, "--bearer-command 'helper cat token' URL").run();
        ran.refused("must print only the token").stderr_lacks("hunter2");
    }
    assert_eq!(server.count(), 5);
}

#[test]
fn a_failed_script_is_a_failed_attempt_that_sends_nothing() {
    let (dir, server) = (Scratch::new(), accepting("a"));
    let ran = http(&dir, &server, "-n 2 --bearer-command 'helper echo a, stderr echo denied, exit 3' URL").run();
    ran.code(94).stdout("").stderr_has("denied").stderr_has("--bearer-command failed (exit 3)");
    http(&dir, &server, "-n 1 --bearer-command 'helper true' URL").run().code(94).stderr_has("printed nothing");
    #[cfg(unix)]
    http(&dir, &server, "--bearer-command no-such-program URL").run().refused("could not be run");
    assert_eq!(server.count(), 0);

    dir.write("token", "");
    let flags = "-d a=1 --bearer-command 'helper cat token' --on-retry 'helper write token echo a' URL";
    http(&dir, &server, flags).run().code(0).stderr_has("attempt 1/5 failed: no token");
}

#[test]
fn a_timeout_ends_the_script() {
    let server = accepting("a");
    for (flags, code) in [("-n 1 -t 2s", 28), ("--total-timeout 2s", 124)] {
        let dir = Scratch::new();
        let running =
            http(&dir, &server, &format!("{flags} --bearer-command 'helper note pid, sleep 300' URL")).spawn();
        running.finish().code(code);
        assert!(!dir.exists("pid") || !Noted::read(&dir, "pid").is_alive());
    }
    assert_eq!(server.count(), 0);
}

#[test]
#[cfg(unix)]
fn a_signal_reaches_the_script_and_nothing_is_sent_after_it() {
    let (dir, server) = (Scratch::new(), accepting("a"));
    let script = "trap 'echo a; touch trapped; exit 0' TERM; helper note pid, sleep 300 & wait";
    let running = http(&dir, &server, "URL --bearer-command").arg(script).spawn();
    let child = Noted::read(&dir, "pid");
    running.interrupt(nix::sys::signal::Signal::SIGTERM);
    assert!(dir.exists("trapped") && !child.is_alive());
    assert_eq!(server.count(), 0);
}

#[test]
fn hedged_copies_share_one_run_of_the_script() {
    let (dir, server) = (Scratch::new(), accepting("a"));
    let flags = "--hedge 1ms --log log --bearer-command 'helper append runs print x, sleep 0.3, echo a' URL";
    http(&dir, &server, flags).run().code(0).stdout("in");
    assert_eq!((dir.read("runs").len(), dir.events("log", "attempt").len()), (1, 2));
}

#[test]
fn a_second_source_of_authorization_is_refused() {
    let (dir, server) = (Scratch::new(), accepting("a"));
    for other in ["-u a:b", "--oauth2-bearer a", "-H 'Authorization: Bearer a'"] {
        http(&dir, &server, &format!("{COUNTING} {other} URL")).run().refused("--bearer-command");
    }
    assert!(!dir.exists("runs"));
}

#[test]
fn an_answer_to_changed_headers_is_not_cached_for_the_old_ones() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::status(503), Reply::ok("for b"), Reply::ok("for a")]));
    dir.write("next", "X-User: b\n");
    for answer in ["for b", "for a", "for a"] {
        dir.write("headers", "X-User: a\n");
        let flags = "--cache 1h -H @headers --on-retry 'helper rename next headers' URL";
        http(&dir, &server, flags).run().code(0).stdout(answer);
    }
    assert_eq!(server.count(), 3);
}

#[test]
fn a_header_file_is_read_again_for_each_attempt_but_the_key_stays() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::status(503), Reply::ok("")]));
    dir.write("headers", "X-Token: old\nX-Gone: 1\nUser-Agent: mine\nIdempotency-Key: first\nX-Both: old\n");
    dir.write("next", "\u{feff}X-Token: new\r\n\r\nX-New: 1\r\nIdempotency-Key: second\r\nX-Both: new\r\n");
    let flags = "-d a -A flag -H 'X-Both: typed' -H @headers -H @- --on-retry 'helper rename next headers' URL";
    http(&dir, &server, flags).input("X-Piped: once\n").run().code(0);
    for (name, sent) in [
        ("x-token", ["old", "new"]),
        ("x-gone", ["1", "-"]),
        ("x-new", ["-", "1"]),
        ("user-agent", ["mine", "flag"]),
        ("idempotency-key", ["first", "first"]),
        ("x-piped", ["once", "once"]),
    ] {
        assert_eq!(column(&server, name), sent);
    }
    let both = server.requests().remove(1).headers.into_iter().filter(|(name, _)| name == "x-both");
    assert_eq!(both.map(|(_, value)| value).collect::<Vec<_>>(), ["typed", "new"]);
}

#[test]
fn a_header_file_that_is_gone_empty_or_broken_keeps_its_last_headers() {
    for (change, why) in [
        ("rename headers away", "no longer a file"),
        ("write headers true", "now empty"),
        ("write headers echo X", "headers:1"),
    ] {
        let (dir, server) = (Scratch::new(), Server::script([Reply::status(503), Reply::ok("")]));
        dir.write("headers", "X-Token: old\n");
        http(&dir, &server, &format!("-H @headers --on-retry 'helper {change}' URL")).run().code(0).stderr_has(why);
        assert_eq!(column(&server, "x-token"), ["old", "old"]);
    }
}

#[test]
fn a_credential_that_a_header_file_gains_stays_with_its_origin_and_out_of_the_log() {
    let other = Server::script([Reply::status(404).body("saw hunter2")]);
    let (dir, server) = (Scratch::new(), Server::script([Reply::status(503), redirect(302, &other.url("/"))]));
    dir.write("headers", "");
    dir.write("next", "Authorization: Bearer hunter2\n");
    let flags = "-L --log log --log-tail 5 -H @headers --on-retry 'helper rename next headers' URL";
    http(&dir, &server, flags).run().code(22);
    assert_eq!(column(&server, "authorization"), ["-", "Bearer hunter2"]);
    assert_eq!(column(&other, "authorization"), ["-"]);
    assert!(dir.read("log").contains("saw ***"));
}

#[test]
fn a_batch_runs_the_script_once_for_each_token_that_it_uses_up() {
    let (dir, uses) = (Scratch::new(), Mutex::new(HashMap::<String, usize>::new()));
    // The 401s overtake the replies that used the token up.
    let server = Server::start(move |request| {
        let mut uses = uses.lock().unwrap();
        let count = uses.entry(request.header("authorization").unwrap().into()).or_default();
        *count += 1;
        if *count <= 6 { Reply::ok(".").after(Duration::from_millis(30)) } else { Reply::status(401) }
    });
    dir.write("ids", (1..=30).map(|id| format!("{id}\n")).collect::<String>());
    http(&dir, &server, &format!("--each ids -j 8 -n 1 {COUNTING} URL/{{}}")).run().code(0).stdout(&".".repeat(30));
    assert_eq!(dir.read("runs").len(), 5);
}

#[test]
fn a_batch_with_a_bad_token_does_not_run_the_script_for_every_item() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::status(401).body("bad secret-xx")]));
    dir.write("ids", (1..=40).map(|id| format!("{id}\n")).collect::<String>());
    http(&dir, &server, &format!("--each ids -j 4 --log log --log-tail 1 {COUNTING} URL/{{}}")).run().code(123);
    // It may run once more for every 10 seconds that the test takes.
    assert!((2..=8).contains(&dir.read("runs").len()), "{}", dir.read("runs"));
    assert!(dir.read("log").contains("bad ***") && !dir.read("log").contains("secret-"));
}

#[test]
fn a_script_that_prints_no_token_stops_a_batch_unless_it_has_worked_before() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("in")]));
    dir.write("ids", (1..=40).map(|id| format!("{id}\n")).collect::<String>());
    let flags = "--each ids --journal done --bearer-command 'helper append runs print x, cat token' URL/{}";
    dir.write("token", "please log in");
    http(&dir, &server, flags).run().code(125).stderr_has("must print only the token").stderr_has("stopped early");
    assert_eq!((dir.read("runs").len(), server.count()), (1, 0));
    dir.write("token", "a");
    http(&dir, &server, flags).run().code(0).stdout(&"in".repeat(40));

    let token = dir.path("token");
    let server = Server::start(move |_| {
        std::fs::write(&token, "please log in").unwrap();
        Reply::status(401)
    });
    let each = http(&dir, &server, "--each - -j 1 --bearer-command 'helper cat token' URL/{}").input("a\nb\n");
    each.run().code(123).stderr_has("2 of 2 items failed");
}

#[test]
fn a_later_item_gets_the_last_good_contents_of_a_header_file() {
    let dir = Scratch::new();
    let path = dir.path("headers");
    let server = Server::start(move |request| {
        std::fs::write(&path, if request.number == 1 { "X-Token: 1\n" } else { "" }).unwrap();
        Reply::ok("")
    });
    dir.write("headers", "X-Token: 0\n");
    dir.write("ids", "a\nb\nc\n");
    http(&dir, &server, "--each ids -j 1 -H @headers -H @- URL/{}").input("X-Piped: once\n").run().code(0);
    assert_eq!(column(&server, "x-token"), ["0", "1", "1"]);
    assert_eq!(column(&server, "x-piped"), ["once"; 3]);
}
