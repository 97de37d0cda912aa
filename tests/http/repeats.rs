//! What is tried again, when, and what never is.

use std::io::Write;
use std::time::Duration;

use serde_json::json;

use super::{column, http, redirect};
use crate::harness::server::{ClosedPort, Reply, Server};
use crate::harness::{Scratch, eventually};

fn once_then_ok(first: Reply) -> Server {
    Server::script([first, Reply::ok("ok")])
}

#[test]
fn only_transient_statuses_are_retried() {
    let dir = Scratch::new();
    for status in [408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529] {
        http(&dir, &once_then_ok(Reply::status(status).body("busy")), "URL")
            .run()
            .code(0)
            .stdout("ok")
            .stderr_lacks("busy");
    }
    for status in [400, 401, 403, 404, 409, 501] {
        let server = once_then_ok(Reply::status(status).body("no"));
        http(&dir, &server, "URL").run().code(22).stdout("").stderr_has("no\n");
        assert_eq!(server.count(), 1);
    }
}

#[test]
fn the_servers_word_overrides_the_status() {
    let dir = Scratch::new();
    for (reply, flags, code) in [
        (Reply::status(403).header("Retry-After", "0"), "", 0),
        (Reply::status(403).header("X-RateLimit-Remaining", "0"), "", 0),
        (Reply::status(413).header("Retry-After", "0"), "", 0),
        (Reply::status(404).header("Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT"), "", 0),
        (Reply::status(404).header("Retry-After", "never"), "", 22),
        (Reply::status(400).body("<Error><Code>RequestTimeout</Code></Error>"), "-f", 0),
        (Reply::status(400).body(r#"{"__type": "aws#ThrottlingException"}"#), "-d a", 0),
        (Reply::status(400).body("<Error><Code>RequestTimeTooSkewed</Code></Error>"), "", 22),
        (Reply::status(409), "--idempotency-key k -d a", 0),
        (Reply::status(400).header("Stripe-Should-Retry", "true"), "", 0),
        (Reply::status(503).header("X-Should-Retry", "false"), "", 22),
    ] {
        http(&dir, &once_then_ok(reply), &format!("{flags} URL")).run().code(code);
    }
}

#[test]
fn retry_after_is_a_floor_in_every_form() {
    let date = |reply: Reply| reply.header("Date", "Sun, 06 Nov 1994 08:49:37 GMT");
    for reply in [
        Reply::status(503).header("Retry-After", "100"),
        Reply::status(429).header("Retry-After", "1").header("Retry-After-Ms", "100000.5"),
        Reply::status(429).header("RateLimit", r#""day";r=7;t=900, "d";r=0;t=100"#),
        Reply::status(429).header("RateLimit-Reset", "100"),
        Reply::status(429).header("X-RateLimit-Reset-Requests", "1m40s").header("X-RateLimit-Reset-Tokens", "6ms"),
        Reply::status(429)
            .header("X-RateLimit-Remaining-Requests", "59")
            .header("X-RateLimit-Reset-Requests", "6m0s")
            .header("X-RateLimit-Remaining-Tokens", "0")
            .header("X-RateLimit-Reset-Tokens", "1m40s"),
        date(Reply::status(503)).header("Retry-After", "Sunday, 06-Nov-94 08:51:17 GMT"),
        date(Reply::status(403)).header("X-RateLimit-Remaining", "0").header("X-RateLimit-Reset", "784111877"),
    ] {
        let (dir, server) = (Scratch::new(), once_then_ok(reply));
        let _waiting = http(&dir, &server, "--log log URL").spawn();
        eventually("an attempt is logged", || !dir.events("log", "attempt").is_empty());
        assert_eq!(dir.column("log", "attempt", "delay_ms"), json!([100_000]));
    }
}

#[test]
fn a_wait_that_is_too_long_ends_the_run_at_once() {
    let dir = Scratch::new();
    let asks = |wait: &str| once_then_ok(Reply::status(503).header("Retry-After", wait));
    http(&dir, &asks("3600"), "--total-timeout 5m URL").run().code(124);
    http(&dir, &asks("3600"), "URL").run().code(22).stderr_has("--max-retry-after");
    http(&dir, &asks("100"), "--max-retry-after 99s URL").run().code(22);
    http(&dir, &asks(&"9".repeat(30)), "URL").run().code(22).stderr_has("--max-retry-after");
    for junk in ["-3", "soon", "0", "Sun, 06 Nov 1994 08:49:37 GMT"] {
        http(&dir, &asks(junk), "URL").run().code(0).stderr_has("retrying now");
    }
}

#[test]
fn a_post_that_may_have_arrived_is_not_sent_again() {
    let dir = Scratch::new();
    for (reply, flags, code) in [
        (Reply::close(), "-d a", 52),
        (Reply::status(503), "-X PATCH", 22),
        (Reply::status(500).header("Retry-After", "0").header("X-RateLimit-Remaining", "0"), "-d a", 22),
        (Reply::status(503), "-d a --retry-all-errors", 22),
        (Reply::ok("half of it").cut_after(4), "-d a", 18),
        (Reply::hang(), "-d a -m 2", 28),
        (Reply::ok("pending"), "-d a --until body:done", 1),
    ] {
        let server = once_then_ok(reply);
        http(&dir, &server, &format!("{flags} URL")).run().code(code).stdout("").stderr_has("--idempotency-key");
        assert_eq!(server.count(), 1, "{flags}");
    }
}

#[test]
fn a_post_is_sent_again_when_that_is_safe_or_allowed() {
    let dir = Scratch::new();
    for (reply, flags) in [
        (Reply::status(429), ""),
        (Reply::status(408), ""),
        (Reply::status(403).header("X-RateLimit-Remaining", "0"), ""),
        (Reply::close(), "-X PROPFIND"),
        (Reply::close(), "-X QUERY"),
        (Reply::close(), "--retry-unsafe"),
        (Reply::close(), "-H 'Idempotency-Key: mine'"),
        (Reply::close(), "-X PUT"),
    ] {
        let server = once_then_ok(reply);
        http(&dir, &server, &format!("-d a=1 {flags} URL")).run().code(0);
        assert_eq!(server.requests().iter().map(|request| request.text()).collect::<Vec<_>>(), ["a=1", "a=1"]);
    }
}

#[test]
fn one_key_serves_all_attempts_of_one_run() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::close(), Reply::status(503), Reply::ok("")]));
    for key in ["auto", "auto", "'\"a b\"'"] {
        http(&dir, &server, &format!("-d a --seed 1 --idempotency-key {key} URL")).run().code(0);
    }
    let keys = column(&server, "idempotency-key");
    assert!(keys[0].len() == 36 && keys[0] == keys[1] && keys[0] == keys[2] && keys[0] != keys[3], "{keys:?}");
    assert_eq!(keys[4], "\"a b\"");
}

#[test]
fn a_post_whose_redirect_fails_has_still_been_sent() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let busy = Server::script([Reply::status(429)]);
    for (to, code) in [(closed.url("/"), 7), (busy.url("/"), 22)] {
        let server = Server::script([redirect(303, &to)]);
        http(&dir, &server, "-L -d a URL").run().code(code).stderr_has("not sent again");
        assert_eq!(server.count(), 1);
    }
}

#[test]
fn a_post_to_localhost_waits_for_it_to_come_up() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let running = dir.dobara(&format!("http -n unlimited --delays 20ms -d a localhost:{}", closed.port())).spawn();
    running.stderr.wait_for("cannot connect");
    let server = closed.serve(|_| Reply::ok("up"));
    running.finish().code(0).stdout("up");
    assert_eq!(server.count(), 1);
}

#[test]
fn a_post_stuck_in_a_handshake_never_left() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let url = format!("https://127.0.0.1:{}", closed.port());
    let _silent = closed.listen();
    for (limit, reason) in [("--connect-timeout", "connect timeout"), ("-m", "timeout")] {
        let ran = dir.dobara(&format!("http -n 2 --delay 0 -k -d a {limit} 0.1 {url}")).run();
        ran.code(28).stderr_has(&format!("after 2 attempts: {reason}"));
    }
}

#[test]
fn the_timeouts_hold_against_silence_and_a_drip() {
    let (dir, silent) = (Scratch::new(), Server::script([Reply::hang()]));
    let drip = Server::script([Reply::with(|stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")?;
        (0..9999).try_for_each(|_| stream.write_all(b"x").map(|()| std::thread::sleep(Duration::from_millis(20))))
    })]);
    for server in [&silent, &drip] {
        http(&dir, server, "-n 2 -t 0.2 URL").run().code(28).stdout("").stderr_has("after 2 attempts");
        http(&dir, server, "--total-timeout 0.2 URL").run().code(124).stdout("");
    }
    http(&dir, &silent, "-n 1 --idle-timeout 0.2 URL").run().code(28).stderr_has("idle timeout");
    http(&dir, &drip, "-n 1 --idle-timeout 2 -t 3 URL").run().code(28).stderr_lacks("idle");
}

#[test]
fn curls_retry_flags_set_the_policy() {
    let (busy, missing) = (Server::script([Reply::status(503)]), Server::script([Reply::status(404)]));
    let delays = |server: &Server, flags: &str| {
        let dir = Scratch::new();
        http(&dir, server, &format!("--log log {flags} URL")).run().code(22);
        dir.column("log", "attempt", "delay_ms")
    };
    assert_eq!(delays(&busy, "--retry 0"), json!([null]));
    assert_eq!(delays(&busy, "--retry 2 --retry-delay 0.01"), json!([10, 10, null]));
    assert_eq!(delays(&busy, "--delays 0,100s --retry-max-time 90"), json!([0, null]));
    assert_eq!(delays(&missing, "--retry 1 --retry-all-errors"), json!([0, null]));

    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    for (flag, said) in [("", "after 1 attempt"), ("--retry-connrefused", "after 5 attempts")] {
        http(&dir, &busy, &format!("--retry-on 503 {flag} {}", closed.url("/"))).run().code(7).stderr_has(said);
    }
}

#[test]
fn conditions_see_the_status_the_headers_and_the_body() {
    let dir = Scratch::new();
    let down = || Reply::ok(r#"{"status":"DOWN"}"#).header("X-State", "down");
    for condition in [r#"--until 'body:"status":"UP"'"#, "--until header:X-State:^up$", "--fail-on body:DOWN"] {
        let server = Server::script([down(), down(), Reply::ok(r#"{"status":"UP"}"#).header("x-state", "up")]);
        http(&dir, &server, &format!("{condition} URL")).run().code(0).stdout(r#"{"status":"UP"}"#);
        http(&dir, &Server::script([down()]), &format!("{condition} URL")).merged().run().code(1).stdout_has("DOWN\"}");
    }
    let exists = Server::script([Reply::status(409).body("already exists")]);
    http(&dir, &exists, "--success-on body:exists URL").run().code(0).stdout("already exists").stderr("");
    http(&dir, &exists, "--success-on 409 URL").run().code(0).stdout("already exists");
    http(&dir, &exists, "-f --retry-on body:already URL").run().code(22).stderr_has("after 5 attempts");
    http(&dir, &Server::script([Reply::ok("here"), Reply::status(404)]), "--until 404 URL").run().code(0).stdout("");
}

#[test]
fn mirrors_take_turns_and_get_no_credentials() {
    let dir = Scratch::new();
    let (first, mirror) = (Server::script([Reply::status(503)]), once_then_ok(Reply::close()));
    let secrets = "-u me:x -b c=1 -H 'X-Api-Key: k' -H 'X-Trace: t' -G -d q=1";
    http(&dir, &first, &format!("{secrets} --mirror {} URL", mirror.url("/m"))).run().code(0).stdout("ok");
    assert_eq!(column(&first, "x-api-key"), ["k", "k"]);
    for name in ["authorization", "cookie", "x-api-key"] {
        assert_eq!(column(&mirror, name), ["-", "-"]);
    }
    assert_eq!(column(&mirror, "x-trace"), ["-", "-"]);
    assert_eq!(mirror.requests()[0].target, "/m?q=1");
}

#[test]
fn the_breaker_is_named_for_the_host_and_ignores_a_404() {
    let dir = Scratch::new();
    let server = Server::script([Reply::status(404), Reply::status(503)]);
    for code in [22, 22, 75] {
        http(&dir, &server, "-n 1 --breaker 1 URL/a").run().code(code);
    }
    assert_eq!(dir.dobara("status --json").run().json()[0]["name"], format!("127.0.0.1:{}", server.port));
}

#[test]
fn a_mirror_at_another_origin_gets_secret_fields_only_if_trusted() {
    let (dir, first, mirror) = (Scratch::new(), Server::script([Reply::status(503)]), Server::script([Reply::ok("")]));
    let run = |flags: &str| http(&dir, &first, &format!("{flags} --mirror {} URL", mirror.url("/m"))).run();
    let query =
        "-G -d api_key=S -d author=a -d 'key=S&page_token=2' -d access%5Ftoken=S -e 'http://u:S@a.test/?sig=S&b=1'";
    run(query).code(0);
    run(&format!("{query} -u me:x --mirror-trusted")).code(0);
    let requests = mirror.requests();
    assert_eq!(requests[0].target, "/m?author=a&page_token=2");
    assert_eq!(requests[0].header("referer"), Some("http://a.test/"));
    assert_eq!(requests[1].target, first.requests()[0].target.replace("/?", "/m?"));
    assert_eq!(column(&mirror, "authorization"), ["-", "Basic bWU6eA=="]);

    dir.write("login", r#"{"user": {"password" : "S"}}"#);
    for body in ["-d a=1 -d client_secret=S", "--json @login", "-F apiKey=S"] {
        run(&format!("-X PUT {body}")).refused("--mirror-trusted");
        run(&format!("-X PUT {body} --mirror-trusted")).code(0);
    }
    run(r#"-X PUT --json '{"key": "token", "max_tokens": 9}'"#).code(0);

    let before = mirror.count();
    let piped = |body: &str| http(&dir, &first, &format!("-X PUT -d @- --mirror {} URL", mirror.url("/m"))).input(body);
    piped("password=S").run().code(1).stderr_has("--mirror-trusted");
    assert_eq!(mirror.count(), before);
    piped("colour=red").run().code(0);
}

#[test]
fn one_servers_retry_after_does_not_hold_back_the_others() {
    let dir = Scratch::new();
    let asks = |wait| Reply::status(503).header("Retry-After", wait);
    let (first, mirror) = (Server::script([asks(3600)]), once_then_ok(Reply::status(503)));
    http(&dir, &first, &format!("--mirror {} URL", mirror.url("/"))).run().code(0).stdout("ok");
    assert_eq!((first.count(), mirror.count()), (1, 2));

    let mirror = Server::script([asks(100)]);
    let _waiting = http(&dir, &first, &format!("--log log --mirror {} URL", mirror.url("/"))).spawn();
    eventually("both attempts are logged", || dir.events("log", "attempt").len() == 2);
    assert_eq!(dir.column("log", "attempt", "delay_ms"), json!([0, 100_000]));
}

#[test]
fn a_stored_retry_after_sends_a_run_to_its_mirror_and_a_mirrors_is_not_stored() {
    let dir = Scratch::new();
    let asks = || Reply::status(503).header("Retry-After", 500);
    let (first, mirror) = (Server::script([asks()]), Server::script([Reply::ok("ok"), asks()]));
    let flags = format!("--max-wait 0 --mirror {}", mirror.url("/"));
    http(&dir, &first, "--name a -n 1 URL").run().code(22);
    http(&dir, &first, &format!("--name a {flags} URL")).run().code(0).stdout("ok");
    http(&dir, &first, "--name a --max-wait 0 URL").run().code(75);
    assert_eq!(first.count(), 1);

    let first = once_then_ok(Reply::status(503));
    http(&dir, &first, &format!("--name b {flags} URL")).run().code(0);
    http(&dir, &first, "--name b --max-wait 0 URL").run().code(0);
}

#[test]
fn an_automatic_referer_takes_no_secret_to_another_origin() {
    let (dir, other) = (Scratch::new(), Server::script([Reply::ok("")]));
    let server = Server::script([redirect(302, &other.url("/"))]);
    http(&dir, &server, "-L -e ';auto' 'URL/a?api_key=S&q=1'").run().code(0);
    assert_eq!(column(&other, "referer"), [server.url("/")]);
}
