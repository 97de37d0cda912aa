//! `--ping`: what a monitor is told, and that it cannot harm the job.

use crate::harness::Scratch;
use crate::harness::server::{ClosedPort, Reply, Server};

const KEY: &str = "5e1f0c52-9d0b-4a57-8c1e-3f6a7b2d4e90";

fn monitor() -> Server {
    Server::start(|_| Reply::ok("OK"))
}

/// The last segment of each ping's path.
fn signals(monitor: &Server) -> String {
    let last = |target: &str| target.split('?').next().unwrap().rsplit('/').next().unwrap().to_owned();
    monitor.requests().iter().map(|request| last(&request.target)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_run_sends_its_start_and_then_its_status_under_one_id() {
    let (dir, monitor) = (Scratch::new(), monitor());
    let url = monitor.url("/key/backup/?create=1&rid=old");
    let running = dir
        .dobara("--delay 0 --ping")
        .arg(url)
        .steps("await go, echo try @DOBARA_ATTEMPT, fail-until 2")
        .merged()
        .spawn();
    monitor.wait_for(1);
    dir.write("go", "");
    assert!(!running.finish().code(0).out.contains("warning"));
    let requests = monitor.requests();
    let rid = requests[0].target.strip_prefix("/key/backup/start?create=1&rid=").unwrap();
    assert_eq!(rid.split('-').map(str::len).collect::<Vec<_>>(), [8, 4, 4, 4, 12]);
    assert_eq!(requests[1].target, format!("/key/backup/0?create=1&rid={rid}"));
    assert_eq!((requests.len(), &*requests[1].method, &*requests[1].text()), (2, "POST", "try 2\n"));
}

#[test]
fn only_work_that_succeeded_is_reported_as_a_success() {
    let (dir, monitor) = (Scratch::new(), monitor());
    let run = |flags: &str, steps: &str| {
        dir.dobara(&format!("-n 1 {flags} --ping")).arg(monitor.url("/key")).steps(steps).run().code(0)
    };
    run("--fallback 'helper true'", "exit 4");
    run("--success-on 4", "exit 4");
    run("--state state --name job --min-interval 1h", "true");
    run("--state state --name job --min-interval 1h", "true");
    dir.dobara("pause --state state job").run().code(0);
    run("--state state --name job --lock --fallback 'helper true'", "true");
    assert_eq!(signals(&monitor), "start 4 start 0 start 0 log");
    assert!(monitor.requests()[6].text().contains("the run was rejected: paused"));
}

#[test]
fn a_stored_answer_is_never_reported_as_a_success() {
    let (dir, monitor) = (Scratch::new(), monitor());
    let hooks = "--on-success 'helper append hooks echo good' --on-failure 'helper append hooks echo bad'";
    let run = |flags: &str| {
        let call = dir.dobara(&format!("-n 1 --state state {hooks} {flags} --ping")).arg(monitor.url("/key"));
        // The file's name is in a variable, because a file that an argument names is part of the cache key.
        call.env("FILE", "status").steps("echo answer, fail-if-missing @FILE").run().code(0).stdout("answer\n");
    };
    dir.write("status", "");
    run("--cache 1h --stale-if-error 1h");
    std::fs::remove_file(dir.path("status")).unwrap();
    run("--cache 1h --stale-if-error 1h");
    run("--stale-if-error 1h");
    assert_eq!((&*signals(&monitor), &*dir.read("hooks")), ("start 0 start 1", "good\nbad\n"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_is_reported_as_a_failure_and_runs_no_hook() {
    let (dir, monitor) = (Scratch::new(), monitor());
    let running = dir.dobara("--on-failure 'touch hook' --ping").arg(monitor.url("/key")).steps("sleep 600").spawn();
    monitor.wait_for(1);
    running.interrupt(nix::sys::signal::Signal::SIGTERM);
    monitor.wait_for(2);
    assert_eq!((&*signals(&monitor), dir.exists("hook")), ("start 143", false));
}

#[test]
fn the_body_is_the_masked_end_of_the_output() {
    let (dir, monitor) = (Scratch::new(), monitor());
    let call = dir.dobara("-n 1 --ping").arg(monitor.url(&format!("/{KEY}"))).env("DB_PASSWORD", "hunter22");
    call.steps(&format!("seq 9999, echo @DB_PASSWORD {KEY}, exit 3")).merged().run().code(3);
    let body = monitor.requests()[1].text();
    assert!(
        body.len() == 10_000 && body.contains("9999\n*** ***\ndobara: giving up after 1 attempt: exit 3"),
        "{body}"
    );
}

#[test]
fn a_request_is_reported_and_its_headers_stay_away_from_the_monitor() {
    let (dir, monitor, server) = (Scratch::new(), monitor(), Server::start(|_| Reply::status(404).body("gone")));
    dir.dobara("http -u me:secret --ping").arg(monitor.url("/key")).arg(server.url("/")).run().code(22);
    assert_eq!(signals(&monitor), "start 22");
    assert!(monitor.requests()[1].text().starts_with("HTTP/1.1 404 Not Found\ngone\n"));
    assert!(monitor.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn an_errors_body_that_is_data_stays_away_from_the_monitor() {
    let (dir, monitor, server) = (Scratch::new(), monitor(), Server::start(|_| Reply::status(404).body("private")));
    let call = dir.dobara("http --fail-with-body --ping").arg(monitor.url("/key")).arg(server.url("/"));
    call.run().code(22).stdout("private");
    let body = monitor.requests()[1].text();
    assert!(body.starts_with("HTTP/1.1 404 Not Found\n") && !body.contains("private"), "{body}");
}

#[test]
fn a_ping_is_retried() {
    let monitor = Server::script([Reply::ok("OK"), Reply::status(503), Reply::close(), Reply::ok("OK")]);
    Scratch::new().dobara("--ping").arg(monitor.url("/key")).steps("true").run().code(0).stderr("");
    assert_eq!(signals(&monitor), "start 0 0 0");
}

#[test]
fn a_slow_monitor_gets_each_ping_once_and_costs_no_warning() {
    let monitor = Server::start(|_| Reply::ok("OK").after(std::time::Duration::from_secs(3)));
    Scratch::new().dobara("--ping").arg(monitor.url("/key")).steps("true").run().code(0).stderr("");
    assert_eq!(signals(&monitor), "start 0");
}

#[test]
fn a_broken_monitor_costs_one_warning_that_show_does_not_hide() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let replies = [Reply::hang(), Reply::ok("OK (not found)"), Reply::status(302).header("Location", "/login")];
    let servers = replies.map(|reply| Server::start(move |_| reply.clone()));
    let urls = servers.iter().map(|server| server.url("/")).chain([closed.url("/")]);
    let runs: Vec<_> =
        urls.map(|url| dir.dobara("--show failure --ping").arg(url + KEY).steps("true").spawn()).collect();
    for running in runs {
        let ran = running.finish().code(0).stderr_has("--ping could not report the run's end").stderr_lacks(KEY);
        assert_eq!(ran.err.lines().count(), 1);
    }
}

#[test]
fn the_url_is_a_secret() {
    let (dir, monitor) = (Scratch::new(), monitor());
    let url = monitor.url(&format!("/{KEY}"));
    let call = dir.dobara("-v --log log").env("DOBARA_PING", &url).steps("echo @DOBARA_PING, run dobara true");
    call.run().code(0).stdout("unset\n").stderr_lacks(KEY);
    assert!(!dir.read("log").contains(KEY));
    for plan in ["plan --ping", "plan --json --ping"] {
        assert!(!dir.dobara(plan).arg(&url).run().code(0).stdout_has("(not shown)").out.contains(KEY));
    }
    for bad in [KEY.to_owned(), format!("ftp://127.0.0.1/{KEY}")] {
        dir.dobara("--ping").args([&bad, "true"]).run().refused("invalid value for --ping").stderr_lacks(KEY);
    }
    assert_eq!(signals(&monitor), "start 0");
}

#[test]
fn an_error_reply_that_counts_as_the_payload_stays_out_of_the_ping() {
    let (dir, monitor) = (Scratch::new(), Server::start(|_| Reply::ok("OK")));
    let server = Server::start(|_| Reply::status(409).body("PAYLOAD"));
    let call = dir.dobara("http --success-on body:PAY -o out --ping").args([monitor.url("/check"), server.url("/")]);
    call.run().code(0);
    assert_eq!(
        (dir.read("out"), monitor.requests().pop().unwrap().text()),
        ("PAYLOAD".into(), "HTTP/1.1 409 Conflict\n".into())
    );
}
