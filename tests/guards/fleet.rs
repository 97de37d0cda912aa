//! Reaching Redis, and what is kept there.

use std::io::Write;

use nix::sys::signal::Signal;

use super::Site;
use crate::harness::redis::Redis;
use crate::harness::{Collected, Scratch};

const PASSWORD: &str = "s3cr3t";

#[test]
#[ignore = "needs redis-server"]
fn an_uncontended_run_takes_four_round_trips() {
    let site = Site::on_redis();
    for _ in 0..2 {
        site.redis().query::<()>(&["CONFIG", "RESETSTAT"]);
        site.run("--lock --breaker 50%/10 --rate 100/s --burst 9 --budget 10% --lease 1h true").code(0);
        let statistics: String = site.redis().query(&["INFO", "commandstats"]);
        assert!(statistics.contains("cmdstat_eval:calls=4,"), "{statistics}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_waiter_is_woken_long_before_any_lease_ends() {
    let site = Site::on_redis();
    let holder = site.hold("--lock --lease 1h");
    let waiters = [(); 3].map(|()| site.queue("--lock --lease 1h --queue 3 true"));
    holder.end(0).code(0);
    waiters.into_iter().for_each(|waiter| drop(waiter.finish().code(0)));
}

#[test]
#[ignore = "needs redis-server"]
fn keys_expire_but_never_before_a_pause_or_an_interval() {
    let site = Site::on_redis();
    let ttl = |key: &str| site.redis().query::<i64>(&["TTL", key]);
    let days_left = |key: &str| ttl(key) / 86_400;
    site.run("true").code(0);
    let (holder, waiter) = (site.hold("--lock").0, site.queue("--lock --queue 1 true"));
    let keys = || site.redis().query::<Vec<String>>(&["KEYS", "*"]);
    assert!(keys().len() >= 4);
    assert!(keys().iter().all(|key| key.starts_with("dobara:v1:{x}:") && ttl(key) != -1 && days_left(key) <= 35));
    waiter.signal(Signal::SIGKILL);
    holder.signal(Signal::SIGKILL);
    crate::harness::eventually("only the record is left", || keys().len() == 1);

    site.run("--min-interval 400d true").code(0);
    assert!(days_left("dobara:v1:{x}:record") > 400);
    site.dobara("pause x").run().code(0);
    site.run("true").code(75);
    assert_eq!(ttl("dobara:v1:{x}:record"), -1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_user_with_the_documented_rights_can_do_everything() {
    let site = Site::on_redis();
    let rule = include_str!("../../docs/redis.md").lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    site.redis().query::<()>(&rule.replace("PASSWORD", "p@ss/word").split(' ').collect::<Vec<_>>());
    let state = format!("--state redis://ci:p%40ss%2Fword@127.0.0.1:{}/3", site.redis().port);

    let holder = site.hold(&format!("{state} --lock --lease 1h"));
    let waiter = site.call(&format!("{state} --lock --lease 1h --queue 1 -v true")).spawn();
    waiter.stderr.wait_for("is already running");
    holder.end(0).code(0).stderr("");
    waiter.finish().code(0);
    site.dobara(&format!("pause x {state}")).run().code(0);
    site.dobara(&format!("status {state}")).run().code(0).stdout_has("paused");
    site.dobara("status --json").run().stdout("[]\n");
    assert!(site.redis().query::<Vec<redis::Value>>(&["ACL", "LOG"]).is_empty());
}

#[test]
#[ignore = "needs redis-server"]
fn a_password_works_over_tcp_and_a_unix_socket_and_is_never_shown() {
    let (scratch, redis) = (Scratch::new(), Redis::start_with(&["--requirepass", PASSWORD, "--unixsocket", "socket"]));
    let (port, socket) = (redis.port, redis.path().join("socket"));
    let run =
        |url: String| scratch.dobara("-v --log log --name x --min-interval 1h --state").args([&url, "echo"]).run();
    run(format!("redis://:{PASSWORD}@127.0.0.1:{port}")).code(0).stdout("\n").stderr_lacks(PASSWORD);
    run(format!("redis+unix://{}?pass={PASSWORD}", socket.display())).code(0).stderr_has("skipped");
    run(format!("redis://127.0.0.1:{port}")).refused("needs a password");
    for wrong in [
        format!("redis://:{PASSWORD}-not@127.0.0.1:{port}"),
        format!("redis://:{PASSWORD}@127.0.0.1:{port}/first"),
        format!("redis://:{PASSWORD}/@127.0.0.1:{port}"),
        format!("redis://127.0.0.1:{port}#{PASSWORD}@127.0.0.1:{port}"),
        format!("redis+unix://{}.gone?pass={PASSWORD}", socket.display()),
    ] {
        run(wrong).code(125).stdout("").stderr_lacks(PASSWORD);
    }
    assert!(!scratch.read("log").contains(PASSWORD));
}

#[test]
#[ignore = "needs redis-server and openssl"]
fn tls_checks_the_certificate() {
    let scratch = Scratch::new();
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -days 2 \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    scratch.sh(make).run().code(0);
    let [cert, key] = ["cert", "key"].map(|file| scratch.path(file).display().to_string());
    let tls = [
        "--port",
        "0",
        "--tls-port",
        "{port}",
        "--tls-auth-clients",
        "no",
        "--tls-cert-file",
        &cert,
        "--tls-key-file",
        &key,
    ];
    let redis = Redis::start_with(&tls);
    let call = || scratch.dobara(&format!("--lock --state rediss://127.0.0.1:{} echo ran", redis.port));
    call().env("SSL_CERT_FILE", &cert).run().code(0).stdout("ran\n").stderr("");
    call().run().refused("certificate");
}

#[test]
#[ignore = "needs redis-server and faketime"]
fn a_host_with_a_wrong_clock_agrees_with_the_others() {
    let site = Site::on_redis();
    site.run("--breaker 1 --cooldown 1h false").code(1);
    let tomorrow = |script: &str| site.scratch.program("faketime").args(["-f", "+1d", "sh", "-c", script]);
    assert_ne!(tomorrow("date +%j").run().out, site.scratch.sh("date +%j").run().out);
    tomorrow("dobara --name x --breaker 1 true").env("DOBARA_STATE", site.redis().url()).run().code(75);
}

#[test]
#[ignore = "needs redis-server"]
fn a_script_touches_only_the_keys_that_it_declares() {
    let site = Site::on_redis();
    let mut monitor = std::net::TcpStream::connect(("127.0.0.1", site.redis().port)).unwrap();
    monitor.write_all(b"MONITOR\r\n").unwrap();
    let commands = Collected::from(Some(monitor));
    commands.wait_for("OK");
    let holder = site.hold("--lock --lease 1h");
    let waiters = [(); 3].map(|()| site.queue("--lock --lease 1h --queue 3 true"));
    holder.end(0).code(0);
    waiters.into_iter().for_each(|waiter| drop(waiter.finish().code(0)));
    site.crowd(10, "--breaker 99 false");
    site.redis().query::<()>(&["ECHO", "the end"]);
    commands.wait_for("the end");

    let (commands, mut script, mut pushes) = (commands.text(), "", 0);
    for line in commands.lines() {
        if !line.contains(" lua] ") {
            script = line;
        } else if let Some(key) = line.split(' ').find(|word| word.starts_with("\"dobara:")) {
            assert!(script.contains(key), "{line}");
            pushes += usize::from(line.contains("RPUSH"));
        }
    }
    assert!(pushes > 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_that_may_evict_a_lock_or_a_pause_is_warned_of() {
    let site = Site::on_redis();
    let configure = |key, value| site.redis().query::<()>(&["CONFIG", "SET", key, value]);
    configure("maxmemory-policy", "volatile-lru");
    site.run("--lock true").code(0).stderr("");
    configure("maxmemory", "100mb");
    assert_eq!(site.run("--lock true").code(0).stderr_has("from volatile-lru to noeviction").err.lines().count(), 1);
    site.dobara("pause y").run().code(0).stderr_has("volatile-lru");
    site.run("--breaker 5 true").code(0).stderr("");

    site.redis().query::<()>(&["ACL", "SETUSER", "default", "-info"]);
    site.run("--lock true").code(0).stderr("");
    assert!(site.redis().query::<Vec<redis::Value>>(&["ACL", "LOG"]).is_empty());
}

#[test]
#[ignore = "needs redis-server"]
fn status_reads_many_names_in_few_round_trips() {
    let site = Site::on_redis();
    let fill = r#"for n = 1, 2500 do redis.call('HSET', 'dobara:v1:{' .. n .. '}:record', 'json', '{"v":1}') end"#;
    site.redis().query::<()>(&["EVAL", fill, "0"]);
    site.redis().query::<()>(&["CONFIG", "RESETSTAT"]);
    assert_eq!(site.dobara("status --json").run().code(0).json().as_array().unwrap().len(), 2500);
    let statistics: String = site.redis().query(&["INFO", "stats"]);
    let reads = statistics.lines().find_map(|line| line.strip_prefix("total_reads_processed:")).unwrap();
    assert!(reads.parse::<u32>().unwrap() < 500, "{reads}");
}
