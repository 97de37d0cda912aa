//! Where a request may go, and how fast: `--proto`, `--proto-redir`, `--connect-to` and `--limit-rate`.

use std::time::{Duration, Instant};

use super::{column, http, pattern, redirect};
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

#[test]
fn a_protocol_that_is_ruled_out_is_never_spoken() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("ok")]));
    for list in ["=https", "-http", "-all,+HTTPS", "=http,=ftp"] {
        http(&dir, &server, &format!("--proto {list} URL")).run().refused("--proto does not allow http");
    }
    http(&dir, &server, "--proto -htp URL").run().refused("unknown protocol");
    http(&dir, &server, "--proto-redir =https URL").run().refused("needs -L");
    let secure = format!("https://127.0.0.1:{}/", server.port);
    http(&dir, &server, &format!("--proto =https --mirror URL {secure}")).run().refused("mirror");
    assert_eq!(server.count(), 0);
    http(&dir, &server, "--proto =https,http,sftp URL").run().code(0).stdout("ok");

    for (flags, to) in [("--proto-redir =https", server.url("/")), ("--proto =http --proto-redir =all", secure)] {
        let first = Server::script([redirect(302, &to)]);
        http(&dir, &first, &format!("-L {flags} URL")).run().code(1).stdout("").stderr_has("protocol not allowed");
        assert_eq!((first.count(), server.count()), (1, 1));
    }
}

#[test]
fn connect_to_changes_the_connection_and_not_the_request() {
    let dir = Scratch::new();
    let (first, second) = (Server::script([redirect(302, "http://b.test:81/")]), Server::script([Reply::ok("ok")]));
    let (one, two) = (first.port, second.port);
    let flags =
        format!("--connect-to a.test:80:127.0.0.1:{one} --connect-to ::c.test:{two} --resolve c.test:{two}:127.0.0.1");
    http(&dir, &first, &format!("-L {flags} http://a.test/")).run().code(0).stdout("ok");
    assert_eq!([column(&first, "host"), column(&second, "host")].concat(), ["a.test", "b.test:81"]);
    http(&dir, &first, "--connect-to a.test:80 URL").run().refused("write it like");
}

#[test]
fn connect_to_asks_a_proxy_for_a_tunnel() {
    let (dir, proxy) = (Scratch::new(), Server::script([Reply::status(403)]));
    http(&dir, &proxy, "-x URL --connect-to ::b.test:81 http://a.test/").run().code(56);
    let request = proxy.requests().remove(0);
    assert_eq!([request.method, request.target], ["CONNECT", "b.test:81"]);
}

#[test]
fn a_cached_answer_belongs_to_the_server_that_was_connected_to() {
    let dir = Scratch::new();
    for body in ["one", "two"] {
        let server = Server::script([Reply::ok(body)]);
        let flags = format!("--cache 1h --connect-to ::127.0.0.1:{} http://a.test/", server.port);
        http(&dir, &server, &flags).run().code(0).stdout(body);
    }
}

#[test]
fn a_rate_limit_holds_in_both_directions_and_changes_no_byte() {
    let (dir, body) = (Scratch::new(), pattern(300_000, 1));
    dir.write("up", &body);
    let server = Server::start(|request| Reply::ok(&request.body));
    let began = Instant::now();
    http(&dir, &server, "--limit-rate 0.5M -T up -o down URL/x").run().code(0);
    assert!(began.elapsed() > Duration::from_secs(1), "{:?}", began.elapsed());
    assert!(dir.bytes("down") == body);
}

#[test]
fn waiting_for_the_rate_limit_is_not_idleness() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("b")]));
    // Each byte waits for a second.
    http(&dir, &server, "-n 1 --limit-rate 1 --idle-timeout 900ms -d a URL").run().code(0).stdout("b");
}

#[test]
#[cfg(unix)]
fn a_rate_limit_delays_no_signal_or_timeout() {
    use nix::sys::signal::Signal::SIGTERM;
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok(pattern(100_000, 0))]));
    let running = http(&dir, &server, "--limit-rate 1 -o out URL").spawn();
    server.wait_for(1);
    running.interrupt(SIGTERM).killed_by(SIGTERM);
    dir.write("up", pattern(100_000, 0));
    for flags in ["-o out", "-T up"] {
        http(&dir, &server, &format!("-n 1 -m 300ms --limit-rate 1 {flags} URL/x")).run().code(28);
    }
    assert!(!dir.exists("out"));
}
