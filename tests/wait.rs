//! `dobara wait`: ports, URLs, sockets and files, and the command that follows.

use serde_json::json;

use crate::harness::Scratch;
use crate::harness::server::{ClosedPort, Reply, Server};

#[test]
fn the_command_follows_the_last_target_and_gets_stdin_and_the_status() {
    let (dir, tcp) = (Scratch::new(), ClosedPort::new());
    let target = format!("tcp://localhost:{}", tcp.port());
    let running = dir.dobara(&format!("wait {target} file://flag")).steps("cat, exit 3").input("untouched\n").spawn();
    for target in [&target, "file://flag"] {
        running.stderr.wait_for(&format!("waiting for {target}: "));
    }
    dir.write("flag", "");
    running.stderr.wait_for("file://flag is ready after");
    assert_eq!(running.stdout.text(), "");
    let _tcp = tcp.listen();
    running.finish().code(3).stdout("untouched\n");
}

#[test]
fn running_out_of_time_names_what_was_not_ready() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let target = format!("tcp://127.0.0.1:{}", closed.port());
    let ran = dir.dobara(&format!("wait --total-timeout 2s --log log file://. {target} -- touch ran")).run().code(124);
    ran.stderr_has(&format!("{target} is not ready")).stderr_lacks("file://");
    assert!(!dir.exists("ran"));
    assert_eq!(dir.column("log", "run", "result"), json!(["success", "timeout"]));
}

#[test]
fn until_applies_to_http_targets_alone() {
    let dir = Scratch::new();
    let closed = ClosedPort::new();
    let url = closed.url("/");
    let _server = closed.serve(|request| Reply::ok(if request.number < 3 { "DOWN" } else { "UP" }));
    dir.dobara(&format!("wait --until body:UP --log log {url} file://.")).run().code(0).stdout("");
    assert_eq!(dir.events("log", "attempt").len(), 4);
    dir.dobara("wait --until body:UP file://.").run().refused("only to http");
}

#[test]
fn the_policy_comes_from_flags_and_not_from_the_environment() {
    let dir = Scratch::new();
    dir.dobara("wait -q -n 3 --log log file://missing")
        .env("DOBARA_DELAY", "1h")
        .env("DOBARA_TIMEOUT", "1ns")
        .run()
        .code(37)
        .stderr("");
    let waits = dir.column("log", "attempt", "delay_ms");
    assert!((25..=75).contains(&waits[0].as_u64().unwrap()) && waits[2].is_null(), "{waits}");
}

#[test]
fn neither_retry_after_nor_an_endless_body_holds_up_the_answer() {
    let busy = Reply::status(503).header("Retry-After", 3600);
    let server = Server::script([busy, Reply::ok("endless").cut_after(2).then_hang()]);
    Scratch::new().dobara(&format!("wait -t 1h {}", server.url("/"))).run().code(0);
    assert_eq!(server.count(), 2);
}

#[test]
fn a_long_wait_is_cut_short_and_not_given_up() {
    let dir = Scratch::new();
    dir.write("dobara.toml", "[once]\nattempts = 1\n");
    dir.dobara("wait --total-timeout 2s --delay 1h --log log file://missing")
        .env("DOBARA_PROFILE", "once")
        .run()
        .code(124);
    assert!(dir.events("log", "attempt")[0]["delay_ms"].as_u64().is_some_and(|wait| wait < 2000));
}

#[test]
fn mistakes_are_refused() {
    let dir = Scratch::new();
    for targets in [
        "db",
        "db:0",
        "db:http",
        "file://",
        "mysql://me:hunter2@db:3306",
        "tcp://me:hunter2@db:5432",
        "file://. ./migrate",
    ] {
        dir.dobara(&format!("wait {targets}")).run().refused("HOST:PORT").stderr_lacks("hunter2");
    }
    dir.dobara("wait").run().refused("TARGET");
    dir.dobara("wait file://. -- no-such-program").run().code(127).stderr_has("no-such-program");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::net::UnixListener;

    use nix::sys::signal::Signal;

    use super::*;
    use crate::harness::nginx::{Nginx, make_certificates};

    #[test]
    fn every_kind_of_target_is_watched_at_once_and_then_the_command_replaces_dobara() {
        let (dir, tcp, http) = (Scratch::new(), ClosedPort::new(), ClosedPort::new());
        let (port, url) = (tcp.port(), http.url("/health?token="));
        let call = dir.dobara(&format!(
            "wait localhost:{port} {url}hunter2 unix://socket file://flag -- sh -c 'echo $$; cat; exit 3'"
        ));
        let running = call.input("untouched\n").spawn();
        for target in [&format!("tcp://localhost:{port}"), &url, "unix://socket", "file://flag"] {
            running.stderr.wait_for(&format!("waiting for {target}: "));
        }
        // The last one first, which a wait in turn would not notice.
        dir.write("flag", "");
        running.stderr.wait_for("file://flag is ready after");
        let _unix = UnixListener::bind(dir.path("socket")).unwrap();
        let _http = http.serve(|request| if request.number == 1 { Reply::status(404) } else { Reply::ok("body") });
        assert_eq!(running.stdout.text(), "");
        let _tcp = tcp.listen();
        let pid = running.pid();
        running.finish().code(3).stdout(&format!("{pid}\nuntouched\n")).stderr_lacks("hunter2");
    }

    #[test]
    fn an_interrupt_runs_no_command() {
        let dir = Scratch::new();
        let running = dir.dobara("wait file://one file://two -- touch ran").spawn();
        running.stderr.wait_for("waiting for");
        running.signal(Signal::SIGTERM);
        running.finish().killed_by(Signal::SIGTERM);
        assert!(!dir.exists("ran"));
    }

    #[test]
    #[ignore = "needs nginx and openssl"]
    fn an_https_target_needs_a_trusted_certificate() {
        let dir = Scratch::new();
        make_certificates(&dir);
        let nginx = Nginx::with_tls(&dir, "server", "location / { return 204; }");
        let wait = |flags| dir.dobara(&format!("wait -n 2 {flags} https://localhost:{}/", nginx.port)).run();
        wait("--cacert ca.pem").code(0);
        wait("-k").code(0);
        wait("--cacert client.pem").code(60).stderr_has("is not ready");
    }
}
