//! What is sent: bodies that are replayed, redirects, secrets, and input that is refused.

use std::io::Write;

#[cfg(unix)]
use nix::sys::signal::Signal;

use super::{column, http, pattern, redirect};
use crate::harness::server::{Reply, Server};
use crate::harness::{Call, Scratch};

#[test]
fn a_body_from_a_pipe_or_a_file_is_the_same_each_time() {
    let (dir, body) = (Scratch::new(), pattern(3_000_000, 0));
    dir.write("body", &body);
    let sends_it_twice = |call: &dyn Fn(&Server) -> Call| {
        let server = Server::script([Reply::status(503), Reply::ok("ok")]);
        let call = call(&server);
        let line = format!("{:?}", call.command.get_args());
        call.run().code(0).stdout("ok");
        assert!(server.count() == 2 && server.requests().iter().all(|request| request.body == body), "{line}");
    };
    for flags in ["-T - URL", "-X PUT --data-binary @- URL", "-X GET -T /dev/stdin URL"] {
        sends_it_twice(&|server| http(&dir, server, flags).input(body.clone()));
    }
    sends_it_twice(&|server| http(&dir, server, "-T - URL").stdin(dir.open("body")));
    sends_it_twice(&|server| http(&dir, server, "-T body URL"));
    #[cfg(unix)]
    sends_it_twice(&|server| super::script(&dir, server, "mkfifo fifo; cat body > fifo & dobara http -T fifo URL"));
}

#[test]
fn an_attempt_that_ends_mid_upload_loses_none_of_stdin() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("ok")]));
    let mut running = http(&dir, &server, "-n unlimited -t 0.3 -T - URL").open_stdin().spawn();
    running.stdin.as_ref().unwrap().write_all(b"first ").unwrap();
    running.stderr.wait_for("attempt 2 failed: timeout");
    running.stdin.take().unwrap().write_all(b"second").unwrap();
    running.finish().code(0);
    assert!(server.requests().iter().all(|request| request.text() == "first second"));
}

#[test]
fn a_stdin_that_never_ends_stops_no_timeout_and_no_signal() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    http(&dir, &server, "--total-timeout 0.2 -d @- URL").open_stdin().run().code(124);
    #[cfg(unix)]
    {
        let running = http(&dir, &server, "-v -T - URL").open_stdin().spawn();
        running.stderr.wait_for("> PUT");
        running.interrupt(Signal::SIGTERM);
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn the_fallback_reads_the_stdin_that_the_body_took() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::status(503).body("busy")]));
    dir.write("in", "a\nb\n");
    let call = |flags| http(&dir, &server, &format!("{flags} --fallback cat URL"));
    for call in
        [call("-d @-").input("a\nb\n"), call("").input("a\nb\n"), call("-T - --fail-with-body").stdin(dir.open("in"))]
    {
        call.run().code(0).stdout("a\nb\n");
    }
}

#[test]
fn a_file_that_shrinks_is_never_sent_short() {
    let dir = Scratch::new();
    dir.write("body", super::pattern(super::LARGE, 0));
    let body = dir.path("body");
    let server = Server::start(move |_| {
        std::fs::write(&body, "x").unwrap();
        redirect(307, "/next")
    });
    http(&dir, &server, "-L -T body URL").run().code(26).stderr_has("shorter");
    assert_eq!(server.count(), 1);
}

#[test]
fn credentials_stay_with_their_origin_through_any_chain() {
    let dir = Scratch::new();
    let other = Server::script([redirect(302, "/again"), Reply::ok("there")]);
    let home = Server::script([redirect(302, "/still"), redirect(302, &other.url("/"))]);
    http(&dir, &home, "-L -u me:x -b c=1 -H 'Host: home.test' URL").run().code(0).stdout("there");
    assert_eq!(column(&home, "authorization"), ["Basic bWU6eA==", "Basic bWU6eA=="]);
    assert_eq!([column(&other, "authorization"), column(&other, "cookie")].concat(), ["-"; 4]);
    assert_eq!(column(&other, "host")[1], format!("127.0.0.1:{}", other.port));
}

#[test]
fn credential_headers_stop_at_a_redirect_to_another_origin() {
    let (dir, other) = (Scratch::new(), Server::script([Reply::ok("")]));
    let home = Server::script([redirect(302, &other.url("/"))]);
    let headers = "-H 'Authorization: a' -H 'Proxy-Authorization: a' -H 'Cookie: a' -H 'X-Api-Key: a'";
    for flag in ["-L", "--location-trusted"] {
        http(&dir, &home, &format!("{flag} {headers} URL")).run().code(0);
    }
    for name in ["authorization", "proxy-authorization", "cookie"] {
        assert_eq!(column(&other, name), ["-", "a"], "{name}");
    }
    assert_eq!(column(&other, "x-api-key"), ["-", "a"]);
}

#[test]
fn a_retry_starts_from_the_first_url_and_a_loop_is_bounded() {
    let dir = Scratch::new();
    let server = Server::script([redirect(302, "/b"), Reply::status(503), Reply::ok("ok")]);
    http(&dir, &server, "-L URL/a").run().code(0).stdout("ok");
    assert_eq!(server.requests().iter().map(|request| &request.target).collect::<Vec<_>>(), ["/a", "/b", "/a"]);
    for (flags, requests) in [("-L", 51), ("-L --max-redirs 2", 3)] {
        let server = Server::script([redirect(302, "/")]);
        http(&dir, &server, &format!("{flags} URL")).run().code(47).stdout("");
        assert_eq!(server.count(), requests);
    }
    http(&dir, &Server::script([redirect(302, "file:///nowhere")]), "-L URL").run().code(3).stderr_has("1 attempt");
}

#[test]
fn no_secret_reaches_a_message_the_log_or_the_state() {
    let dir = Scratch::new();
    let server = Server::script([redirect(307, "/b?t=SECRET").header("Set-Cookie", "SECRET"), Reply::close()]);
    let url = format!("http://SECRET:SECRET@127.0.0.1:{}/a?token=SECRET&SECRET", server.port);
    let flags =
        "-v -L -n 2 --log log --breaker 9 -X PUT -d SECRET -H 'X-Odd: SECRET' -b c=SECRET --idempotency-key SECRET";
    http(&dir, &server, &format!("{flags} {url}")).run().code(52).stderr_has("> x-odd: ***").stderr_lacks("SECRET");
    assert_eq!(dir.column("log", "run", "target")[0], format!("PUT {}", server.url("/a?token=&")));
    let stored = texts_under(&dir.path(""));
    assert!(stored.len() >= 2 && !stored.concat().contains("SECRET"), "{stored:?}");
}

fn texts_under(path: &std::path::Path) -> Vec<String> {
    if path.is_dir() {
        path.read_dir().unwrap().flat_map(|entry| texts_under(&entry.unwrap().path())).collect()
    } else {
        vec![String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()]
    }
}

#[test]
fn bad_input_is_named_and_nothing_is_sent() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    dir.write("junk", "SECRET\n");
    for (arguments, named) in [
        ("", "no URL"),
        ("URL URL", "one URL"),
        ("'URL/SECRET b'", "%20"),
        ("ftp://SECRET@127.0.0.1/", "only http and https"),
        ("http://127.0.0.1:99999/?SECRET", "port"),
        ("'URL/{a,b}'", "-g"),
        ("'URL/[1-9]'", "-g"),
        ("-H 'A: SECRET\r\nB: c' URL", "line break"),
        ("-H SECRET URL", "Name: value"),
        ("-H 'A b: SECRET' URL", "its name"),
        ("-H @junk URL", "junk:1"),
        ("-H Host: URL", "Host"),
        ("-H 'Content-Length: 5' URL", "no body"),
        ("-H 'Content-Length: 5' -d abc URL", "3 bytes"),
        ("--oauth2-bearer 'SECRET\n' URL", "--oauth2-bearer"),
        ("-u SECRET URL", "no terminal"),
        ("-X 'A B' URL", "--request"),
        ("-d @missing URL", "missing"),
        ("-T . -F a=1 URL", "contradicts"),
        ("-T / URL", "directory"),
        ("-d a -F b=1 URL", "contradicts"),
        ("-d a -I URL", "--head"),
        ("-d @- -d @- URL", "stdin"),
        ("-F SECRET URL", "NAME=VALUE"),
        ("-F 'a=SECRET;b' URL", "--form-string"),
        ("-b missing URL", "missing"),
        ("-b junk URL", "line 1"),
        ("--netrc URL", ".netrc"),
        ("-r x URL", "--range"),
        ("--cacert junk URL", "no certificate"),
        ("--capath junk URL", "not a directory"),
        ("--cert missing URL", "missing"),
        ("--key junk URL", "--cert"),
        ("-x gopher://SECRET@127.0.0.1 URL", "--proxy"),
        ("--resolve a:b URL", "--resolve"),
        ("--http1.1 --http2 URL", "contradicts"),
        ("--max-redirs 1 URL", "-L"),
        ("-O URL/", "-O needs"),
        ("-o missing/out URL", "missing/out"),
        ("--create-dirs URL", "-o"),
        ("-C - URL", "-o FILE"),
        ("-C 5 -o out URL", "append"),
        ("-C - -o out -d a URL", "GET"),
        ("-f --fail-with-body URL", "contradicts"),
        ("-N --hold URL", "contradicts"),
        ("-N --until body:x URL", "contradicts"),
        (&format!("-N --checksum sha256:{} URL", "0".repeat(64)), "contradicts"),
        ("--checksum sha256:abc URL", "64 hex digits"),
        ("--max-filesize 1x URL", "--max-filesize"),
        ("-w %{nope} URL", "http_code"),
        ("--retry 1 -n 2 URL", "contradicts"),
        ("-m 1 -t 1 URL", "contradicts"),
        ("--hedge 1s -n 1 URL", "2 attempts"),
        ("--hedge 1s -d a URL", "--idempotency-key"),
        ("--hedge 1s -N URL", "contradicts"),
        ("--idempotency-key a -H 'Idempotency-Key: b' URL", "contradicts"),
        ("--retry-on stdout:x URL", "body:"),
        ("--kill-after 1 URL", "scripts"),
        ("--digest URL", "curl's --digest; run curl itself under dobara: dobara --hold"),
        ("-sSK flags URL", "curl's -K"),
        ("--speed-time=5 URL", "--idle-timeout"),
        ("--compresed URL", "--compressed"),
    ] {
        http(&dir, &server, arguments).run().refused(named).stderr_lacks("SECRET");
    }
    assert_eq!(server.count(), 0);
}

#[test]
#[cfg(unix)]
fn a_missing_password_is_asked_for_on_the_terminal() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("welcome")]));
    let session = crate::terminal::Session::start(http(&dir, &server, "-u me URL"));
    session.screen.wait_for("password for");
    session.press("x\n");
    session.screen.wait_for("welcome");
    assert_eq!(column(&server, "authorization"), ["Basic bWU6eA=="]);
}
