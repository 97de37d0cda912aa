//! Which certificates are trusted, compared with curl, and connections to Redis.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use nix::sys::signal::Signal;

use crate::harness::Scratch;
use crate::harness::nginx::{Nginx, make_certificates};
use crate::harness::redis::Redis;

const CA: &str = "basicConstraints=CA:TRUE";
const NAMES: &str = "subjectAltName=DNS:localhost,IP:127.0.0.1";

/// Makes `NAME.pem` and `NAME.key`. A certificate that is its own issuer signs itself.
fn issue(dir: &Scratch, name: &str, issuer: &str, days: i32, extensions: &str) {
    dir.write("extensions", extensions.replace(' ', "\n"));
    let signer =
        if name == issuer { format!("-key {name}.key") } else { format!("-CA {issuer}.pem -CAkey {issuer}.key") };
    let request = "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let sign = format!("openssl x509 -req {signer} -days {days} -extfile extensions -out {name}.pem");
    dir.sh(&format!("{request} -subj /CN={name} -keyout {name}.key -out request; {sign} -in request")).run().code(0);
}

/// Asserts that dobara and curl both end with `code` under each source of roots.
fn compare(dir: &Scratch, served: &str, root: &str, code: i32, words: &str) {
    let nginx = Nginx::with_tls(dir, served, "ssl_protocols TLSv1.3; location / { return 204; }");
    let url = format!("https://127.0.0.1:{}", nginx.port);
    dir.sh(&format!("rm -rf roots; mkdir roots; cp {root}.pem roots; openssl rehash roots")).run().code(0);
    for flags in [format!("--cacert {root}.pem"), "--capath roots".into()] {
        dir.sh(&format!("curl -sS {flags} {url}")).run().code(code);
        dir.dobara(&format!("http {flags} {url}")).run().code(code).stderr_has(words);
    }
    let file = format!("{root}.pem");
    for (name, value) in [("CURL_CA_BUNDLE", &*file), ("SSL_CERT_FILE", &file), ("SSL_CERT_DIR", "roots")] {
        dir.dobara("http").arg(&url).env(name, value).run().code(code);
    }
}

#[test]
#[ignore = "needs curl, nginx and openssl"]
fn a_root_vouches_only_where_curl_lets_it() {
    let dir = Scratch::new();
    for (days, extensions, code, words) in [
        (2, CA, 0, ""),
        (2, "basicConstraints=CA:FALSE", 60, "only as itself"),
        (2, NAMES, 60, "only as itself"),
        (-1, CA, 60, "expired"),
        (2, &format!("{CA} keyUsage=digitalSignature"), 60, "keyCertSign"),
        (2, &format!("{CA},pathlen:0"), 60, "pathlen"),
        (2, &format!("{CA} extendedKeyUsage=clientAuth"), 60, "serverAuth"),
        (2, &format!("{CA} nameConstraints=permitted;DNS:a.test"), 60, "may not vouch"),
        (2, &format!("{CA} 1.2.3.4=critical,DER:0500"), 60, "critical"),
    ] {
        issue(&dir, "root", "root", days, extensions);
        issue(&dir, "middle", "root", 2, CA);
        issue(&dir, "server", "middle", 2, NAMES);
        dir.write("server.pem", dir.read("server.pem") + &dir.read("middle.pem"));
        compare(&dir, "server", "root", code, words);
    }
}

#[test]
#[ignore = "needs curl, nginx and openssl"]
fn a_pinned_certificate_is_checked_as_curl_checks_it() {
    let dir = Scratch::new();
    for (extension, code) in
        [("", 0), ("extendedKeyUsage=clientAuth", 60), ("keyUsage=keyCertSign", 60), ("nsCertType=client", 60)]
    {
        issue(&dir, "own", "own", 2, &format!("{CA} {NAMES} {extension}"));
        compare(&dir, "own", "own", code, if code == 0 { "" } else { "not for servers" });
    }
}

#[test]
#[ignore = "needs nginx and openssl"]
fn unhashed_roots_and_unsupported_servers_are_explained() {
    let dir = Scratch::new();
    make_certificates(&dir);
    dir.write("roots/ca.pem.disabled", dir.read("ca.pem"));
    let others = "openssl req -new -key server.key -subj /CN=v1 | openssl x509 -req -key server.key -out v1.pem
        cp server.key v1.key
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-521 -nodes -subj /CN=a -keyout big.key -out big.pem";
    dir.sh(others).run().code(0);
    for (served, directives, code, words) in [
        ("server", "", 60, "openssl rehash"),
        ("v1", "", 60, "version 1"),
        ("big", "", 35, "P-521"),
        ("server", "ssl_protocols TLSv1.2; ssl_ciphers ECDHE-ECDSA-AES128-SHA;", 35, "CBC"),
    ] {
        let nginx = Nginx::with_tls(&dir, served, directives);
        dir.dobara(&format!("http --capath roots https://127.0.0.1:{}", nginx.port)).run().code(code).stderr_has(words);
    }
}

#[test]
#[ignore = "needs redis-server and openssl"]
fn redis_takes_a_pinned_certificate() {
    let dir = Scratch::new();
    make_certificates(&dir);
    let [cert, key] = ["self.pem", "self.key"].map(|file| dir.path(file).display().to_string());
    let options = "--port 0 --tls-port {port} --tls-auth-clients no --tls-cert-file".split(' ');
    let redis = Redis::start_with(&options.chain([&*cert, "--tls-key-file", &key]).collect::<Vec<_>>());
    let call = || dir.dobara(&format!("--lock --state rediss://127.0.0.1:{} true", redis.port));
    call().env("SSL_CERT_FILE", "self.pem").run().code(0);
    call().env("SSL_CERT_FILE", "ca.pem").run().refused("SSL_CERT_FILE");
}

#[test]
#[ignore = "needs redis-server"]
fn a_result_is_recorded_after_a_nat_forgets_the_redis_connection() {
    let (dir, redis, relay) = (Scratch::new(), Redis::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = relay.local_addr().unwrap();
    let flags = format!("--name job --min-interval 1h --state redis://{address}");
    // The relay swallows the bytes of each connection that was made before this number last changed.
    let generation = Arc::new(AtomicUsize::new(0));
    let (current, port) = (Arc::clone(&generation), redis.port);
    std::thread::spawn(move || {
        for client in relay.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                let (own, current, mut buffer) = (current.load(SeqCst), Arc::clone(&current), [0; 4096]);
                std::thread::spawn(move || {
                    while let Ok(count @ 1..) = from.read(&mut buffer) {
                        if current.load(SeqCst) == own {
                            let _ = to.write_all(&buffer[..count]);
                        }
                    }
                });
            }
        }
    });
    let run = dir.dobara(&flags).script("touch began; until [ -e go ]; do sleep 0.01; done").spawn();
    dir.wait_for("began");
    generation.fetch_add(1, SeqCst);
    dir.write("go", "");
    run.finish().code(0).stderr("");
    dir.dobara(&flags).script("echo again").run().code(0).stdout("");

    // An interrupted run has only a short grace in which to give back its lock.
    let flags = format!("--name other --lock --lease 1h --state redis://{address}");
    let run = dir.dobara(&flags).script("touch holding; exec sleep 600").spawn();
    dir.wait_for("holding");
    generation.fetch_add(1, SeqCst);
    run.signal(Signal::SIGTERM);
    run.finish();
    dir.dobara(&flags).script("echo free").run().code(0).stdout("free\n");
}

#[test]
#[ignore = "needs root, unshare, nginx and openssl"]
fn a_servers_certificate_in_the_systems_folder_vouches_for_no_other() {
    let dir = Scratch::new();
    for (extensions, file, code) in
        [(CA, "root.pem", 0), ("basicConstraints=CA:FALSE", "root.pem", 60), (CA, "root.pem.disabled", 60)]
    {
        issue(&dir, "root", "root", 2, extensions);
        issue(&dir, "server", "root", 2, NAMES);
        dir.sh(&format!("rm -rf roots; mkdir roots; cp root.pem roots/{file}; openssl rehash roots")).run().code(0);
        let nginx = Nginx::with_tls(&dir, "server", "location / { return 204; }");
        let request = format!("dobara http https://127.0.0.1:{}", nginx.port);
        dir.sh(&format!("unshare -m sh -c 'mount --bind roots /etc/ssl/certs; {request}'")).run().code(code);
    }
}

#[test]
#[ignore = "needs nginx and openssl"]
fn an_https_proxy_is_held_to_the_same_rules() {
    let dir = Scratch::new();
    for (extensions, code) in [(CA, 0), ("basicConstraints=CA:FALSE", 60)] {
        issue(&dir, "root", "root", 2, extensions);
        issue(&dir, "proxy", "root", 2, NAMES);
        let nginx = Nginx::with_tls(&dir, "proxy", "location / { return 204; }");
        dir.dobara(&format!("http --cacert root.pem -x https://127.0.0.1:{} http://localhost/", nginx.port))
            .run()
            .code(code);
    }
}
