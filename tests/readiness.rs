//! `dobara wait` beyond an open port: databases, a script, headers, a process that dies, and the last output.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use serde_json::json;

use crate::harness::Scratch;
use crate::harness::server::{ClosedPort, Reply, Server};

/// Takes one connection for each reply, and answers as soon as it has been sent anything. It returns what it was sent.
fn mock(replies: &[&[u8]]) -> (u16, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let replies: Vec<Vec<u8>> = replies.iter().map(|reply| reply.to_vec()).collect();
    let answer = move |reply: Vec<u8>| {
        let (mut stream, mut received) = (listener.accept().unwrap().0, vec![0]);
        stream.read_exact(&mut received).unwrap();
        stream.write_all(&reply).unwrap();
        let _ = stream.shutdown(std::net::Shutdown::Write);
        let _ = stream.read_to_end(&mut received);
        String::from_utf8_lossy(&received).into_owned()
    };
    (port, std::thread::spawn(move || replies.into_iter().map(answer).collect()))
}

fn postgres_error(code: &str, message: &str) -> Vec<u8> {
    let fields = format!("SFATAL\0C{code}\0M{message}\0\0");
    [&b"E"[..], &(fields.len() as u32 + 4).to_be_bytes(), fields.as_bytes()].concat()
}

#[test]
fn postgres_is_judged_by_its_first_answer() {
    for (reply, code, says) in [
        (&b"R\0\0\0\x08\0\0\0\x03"[..], 0, ""),
        (&postgres_error("28000", "no pg_hba.conf entry"), 0, ""),
        (&postgres_error("57P03", "the database system is starting up"), 22, "is starting up"),
        (&postgres_error("", "no code"), 8, "not PostgreSQL's"),
        (b"RFB 003.008\n", 8, "not PostgreSQL's"),
        (b"E\xff\xff\xff\xff", 8, "not PostgreSQL's"),
        (b"", 56, "closed with no answer"),
    ] {
        let (port, server) = mock(&[reply]);
        let url = format!("postgresql://m%65:hunter2@127.0.0.1:{port}/app?password=hunter2");
        let ran = Scratch::new().dobara(&format!("wait -n 1 --log - {url}")).run();
        ran.code(code).stderr_has(says).stderr_lacks("hunter2");
        let sent = &server.join().unwrap()[0];
        assert!(sent.contains("user\0me\0database\0app\0") && !sent.contains("hunter2"), "{sent:?}");
    }
}

#[test]
fn redis_is_ready_only_when_it_answers_pong() {
    let (port, _server) = mock(&[b"-LOADING a\r\n", b"-BUSY b\r\n", b"-MASTERDOWN c\r\n", b"", b"+PONG\r\n"]);
    let dir = Scratch::new();
    dir.dobara(&format!("wait --delay 0 --log log redis://127.0.0.1:{port}")).run().code(0).stderr_has("LOADING a");
    assert_eq!(dir.column("log", "run", "attempts"), json!([5]));

    for (login, reply, code, says) in [
        (":hunter%32@", &b"+OK\r\n+PONG\r\n"[..], 0, ""),
        (":hunter2@", b"-ERR Client sent AUTH, but no password is set\r\n+PONG\r\n", 0, ""),
        ("", b"-NOPERM no ping\r\n-LOADING a\r\n", 22, "LOADING"),
        ("", b"-NOPERM no ping\r\n-NOPERM no exists\r\n", 67, "add +ping"),
        ("", b"-NOAUTH Authentication required.\r\n", 67, "needs a password"),
        ("me:hunter2@", b"-WRONGPASS not hunter2\r\n", 67, "WRONGPASS"),
        (":hunter2@", b"-ERR unknown command 'AUTH', with args beginning with: 'hunter\r\n", 22, "unknown command"),
        ("", b"HTTP/1.1 400 Bad Request\r\n", 8, "not Redis's"),
    ] {
        let (port, server) = mock(&[reply]);
        let ran = dir.dobara(&format!("wait -n 1 --log - redis://{login}127.0.0.1:{port}/0")).run();
        ran.code(code).stderr_has(says).stderr_lacks("hunter");
        assert_eq!(server.join().unwrap()[0].contains("\r\nhunter2\r\n"), !login.is_empty());
    }
}

#[test]
fn mistakes_are_refused_without_the_password() {
    for (arguments, says) in [
        ("postgres://localhost:1/hunter2@db", "percent-encode"),
        ("redis://localhost:1#hunter2@db", "percent-encode"),
        ("postgres://me:hunter2@/app", "one host"),
        ("postgres://me:hunter2@localhost:1,localhost:2/app", "one host"),
        ("postgres://me:hunter2@localhost:1/app?port=2", "not in the query"),
        ("-H 'Authorization: hunter2' file://.", "only to http"),
        ("-k file://.", "rediss://"),
        ("--cmd true --cmd true", "--cmd"),
        ("--cmd true --until body:x", "stdout:"),
        ("--pid 0 file://.", "one process"),
        ("--pid '' file://.", "one process"),
        ("--pid 4294967295 file://.", "one process"),
    ] {
        Scratch::new().dobara(&format!("wait {arguments}")).run().refused(says).stderr_lacks("hunter2");
    }
}

#[test]
fn a_script_is_quiet_and_leaves_stdin_to_the_command() {
    let dir = Scratch::new();
    let call = dir.dobara("wait --cmd 'helper cat, echo noise, stderr echo noise, fail-until 3' --log log");
    call.steps("cat").input("untouched\n").run().code(0).stdout("untouched\n").stderr_lacks("noise");
    assert_eq!(dir.column("log", "run", "attempts"), json!([3]));
    assert_eq!(dir.column("log", "run", "waiting_attempts"), json!([2]));
}

#[test]
fn conditions_apply_to_a_script_unless_there_is_a_url() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("2")]));
    dir.dobara("wait --cmd 'helper echo @DOBARA_ATTEMPT' --until json:.=2 --log log").run().code(0);
    assert_eq!(dir.column("log", "run", "attempts"), json!([2]));
    dir.dobara(&format!("wait -n 1 --cmd 'helper true' --until json:.=2 {}", server.url("/"))).run().code(0);
}

#[test]
fn giving_up_shows_the_last_output_masked_and_keeps_it_out_of_the_log() {
    let dir = Scratch::new();
    let wait = |flags: &str| {
        let script = "helper echo look @DOBARA_ATTEMPT with @DB_PASSWORD, exit 3";
        dir.dobara(&format!("wait -n 2 --log log {flags} --cmd '{script}'")).env("DB_PASSWORD", "hunter2").run().code(3)
    };
    wait("")
        .stdout("")
        .stderr_has("the last output of --cmd helper:\ndobara:   look 2 with ***\n")
        .stderr_lacks("look 1");
    wait("-q").stderr("");
    assert!(!dir.read("log").contains("look"));
}

#[test]
fn a_timeout_shows_the_last_reply_that_came() {
    let server = Server::script([Reply::status(503).body("migrating for hunter2"), Reply::hang()]);
    let call = format!("wait --total-timeout 2s -H 'Authorization: Bearer hunter2' {}", server.url("/"));
    Scratch::new().dobara(&call).run().code(124).stderr_has("503").stderr_has("migrating for ***");
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer hunter2"));
}

#[test]
fn an_endless_error_body_does_not_hold_up_the_next_look() {
    let server = Server::script([Reply::status(503).body("endless").cut_after(2).then_hang(), Reply::ok("")]);
    Scratch::new().dobara(&format!("wait -t 1h {}", server.url("/"))).run().code(0);
}

#[test]
fn a_profiles_headers_are_not_sent() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    dir.write("dobara.toml", "[api]\nheader = ['X-Key: secret']\n");
    dir.dobara(&format!("wait --profile api {}", server.url("/"))).run().code(0);
    assert_eq!(server.requests()[0].header("x-key"), None);
}

#[test]
fn the_wait_ends_when_the_process_does() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let service = dir.program(crate::harness::helper()).arg("await stop").spawn();
    let pid = service.id();
    dir.dobara(&format!("wait --pid {pid} file://.")).run().code(0);

    let flags =
        format!("--pid {pid} --total-timeout 0 -t 0 --delay 1h --log log --cmd 'helper touch began, sleep 600'");
    let running = dir.dobara(&format!("wait {flags} 127.0.0.1:{} -- touch ran", closed.port())).spawn();
    running.stderr.wait_for("waiting for");
    dir.wait_for("began");
    // Nothing collects the service until later, so on Unix it is a zombie.
    dir.write("stop", "");
    running.finish().code(1).stderr_has(&format!("process {pid} is not running")).stderr_has("is not ready");
    assert!(!dir.exists("ran"));
    assert_eq!(dir.column("log", "run", "reason"), json!(["the process ended", "the process ended"]));

    // A target that is ready does not make up for a service that is dead.
    dir.dobara(&format!("wait --pid {pid} file://.")).run().code(1);
    service.finish().code(0);
    dir.dobara("wait --pid 2147483644 file://.").run().code(1);
}

#[cfg(unix)]
mod real_servers {
    use super::*;
    use crate::harness::eventually;
    use crate::harness::nginx::make_certificates;
    use crate::harness::postgres::Postgres;
    use crate::harness::redis::Redis;

    #[test]
    #[ignore = "needs postgresql"]
    fn postgres_is_ready_when_pg_isready_says_so() {
        let (dir, postgres) = (Scratch::new(), Postgres::new());
        let login = ["--auth=reject", "--no-sync", "-U", "postgres"];
        assert_eq!(postgres.tool("initdb", &login), Some(0));
        // A standby that is not hot listens, and refuses every session until it is promoted.
        std::fs::write(postgres.file("standby.signal"), "").unwrap();
        let reserved = ClosedPort::for_a_program();
        let port = reserved.port().to_string();
        let options = format!("-h 127.0.0.1 -p {port} -k '' -c hot_standby=off -c fsync=off");
        assert_eq!(postgres.tool("pg_ctl", &["start", "-l", "log", "-o", &options]), Some(0));
        let pg_isready = || postgres.tool("pg_isready", &["-h", "127.0.0.1", "-p", &port, "-t", "60"]);
        let url = format!("postgres://me:hunter2@127.0.0.1:{port}/app");

        assert_eq!(pg_isready(), Some(1));
        dir.dobara(&format!("wait 127.0.0.1:{port}")).run().code(0);
        dir.dobara(&format!("wait -n 2 {url}")).run().code(22).stderr_has("the database system is");
        let running = dir.dobara(&format!("wait {url}")).spawn();
        running.stderr.wait_for("waiting for");
        assert_eq!(postgres.tool("pg_ctl", &["promote"]), Some(0));
        running.finish().code(0).stderr_lacks("hunter2");
        assert_eq!(pg_isready(), Some(0));

        for method in ["scram-sha-256", "trust"] {
            std::fs::write(postgres.file("pg_hba.conf"), format!("host all all all {method}\n")).unwrap();
            assert_eq!(postgres.tool("pg_ctl", &["restart", "-l", "log"]), Some(0));
            dir.dobara(&format!("wait -n 1 {url}")).run().code(0);
        }
    }

    #[test]
    #[ignore = "needs redis-server"]
    fn redis_is_not_ready_while_loading_busy_or_without_its_master() {
        let (dir, no_master) = (Scratch::new(), ClosedPort::new());
        let redis =
            Redis::start_with(&["--enable-debug-command", "yes", "--loading-process-events-interval-bytes", "1024"]);
        let look = || dir.dobara(&format!("wait -n 1 {}", redis.url())).run();
        let comes_to = |state: &str| eventually(state, || look().err.contains(&format!("not serving: {state}")));
        let send = |command: &str| {
            let mut stream = std::net::TcpStream::connect(("127.0.0.1", redis.port)).unwrap();
            stream.write_all(format!("{command}\r\n").as_bytes()).unwrap();
            stream
        };
        look().code(0);

        redis.query::<()>(&["CONFIG", "SET", "lua-time-limit", "1", "replica-serve-stale-data", "no"]);
        let _script = send("EVAL 'while true do end' 0");
        comes_to("BUSY");
        let _kill = send("SCRIPT KILL");
        dir.dobara(&format!("wait {}", redis.url())).run().code(0);

        redis.query::<()>(&["REPLICAOF", "127.0.0.1", &no_master.port().to_string()]);
        comes_to("MASTERDOWN");
        redis.query::<()>(&["REPLICAOF", "NO", "ONE"]);

        redis.query::<()>(&["CONFIG", "SET", "key-load-delay", "10000", "rdbcompression", "no"]);
        redis.query::<()>(&["DEBUG", "POPULATE", "10000", "key", "1024"]);
        let _reload = send("DEBUG RELOAD");
        comes_to("LOADING");
        let _hurry = send("CONFIG SET key-load-delay 0");
        dir.dobara(&format!("wait {}", redis.url())).run().code(0);
    }

    #[test]
    #[ignore = "needs redis-server"]
    fn redis_is_ready_under_the_manuals_acl_and_with_a_needless_password() {
        let redis = Redis::start();
        let acl = include_str!("../docs/redis.md").lines().find(|line| line.starts_with("ACL SETUSER ci ")).unwrap();
        redis.query::<()>(&acl.split(' ').collect::<Vec<_>>());
        for (login, code) in [("ci:PASSWORD", 0), (":needless", 0), ("ci:wrong", 67)] {
            Scratch::new().dobara(&format!("wait -n 1 redis://{login}@127.0.0.1:{}", redis.port)).run().code(code);
        }
    }

    #[test]
    #[ignore = "needs redis-server and openssl"]
    fn redis_needs_its_password_and_a_trusted_certificate() {
        let dir = Scratch::new();
        make_certificates(&dir);
        let [certificate, key] = ["server.pem", "server.key"].map(|name| dir.path(name).display().to_string());
        let tls = ["--tls-cert-file", &certificate, "--tls-key-file", &key, "--tls-auth-clients", "no"];
        let redis = Redis::start_with(
            &[&tls[..], &["--port", "0", "--tls-port", "{port}", "--requirepass", "hunter2"]].concat(),
        );
        let wait = |start: &str| dir.dobara(&format!("wait -n 1 {start}127.0.0.1:{}", redis.port)).run();
        wait("--cacert ca.pem rediss://:hunter2@").code(0);
        wait("-k rediss://default:hunter2@").code(0);
        wait("--cacert client.pem rediss://:hunter2@").code(60);
        wait("-k rediss://").code(67).stderr_has("needs a password");
        wait("-k rediss://:hunter3@").code(67).stderr_has("WRONGPASS").stderr_lacks("hunter");
    }
}
