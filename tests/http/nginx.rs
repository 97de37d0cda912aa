//! Against real nginx: TLS, client certificates, HTTP/2 and ranges.

use std::io::Read;
use std::net::{Shutdown, TcpStream};

use super::pattern;
use crate::harness::nginx::{Nginx, make_certificates};
use crate::harness::server::{ClosedPort, Reply, Server};
use crate::harness::{Ran, Scratch, eventually};

fn site() -> Scratch {
    let dir = Scratch::new();
    make_certificates(&dir);
    dir.write("www/index.html", "home");
    dir
}

fn get(dir: &Scratch, nginx: &Nginx, flags: &str) -> Ran {
    dir.dobara(&format!("http --delay 0 {flags} https://localhost:{}/", nginx.port)).run()
}

/// Passes at most `most` bytes from the server to the client, and then hangs up.
fn relay(client: &TcpStream, port: u16, most: u64) -> std::io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port))?;
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    std::thread::spawn(move || std::io::copy(&mut from_client, &mut to_server).and(to_server.shutdown(Shutdown::Both)));
    std::io::copy(&mut server.take(most), &mut &*client)?;
    client.shutdown(Shutdown::Write)
}

#[test]
#[ignore = "needs nginx and openssl"]
fn it_gets_through_503s_and_stops_at_a_404() {
    let dir = site();
    let until_up = "location = / { if (!-f $document_root/up) { return 503; } }";
    for (nginx, scheme) in
        [(Nginx::start(&dir, "", until_up), "http"), (Nginx::with_tls(&dir, "server", until_up), "https")]
    {
        let call = |rest: &str| {
            dir.dobara(&format!("http --delay 0 --cacert ca.pem {scheme}://localhost:{}/{rest}", nginx.port))
        };
        call(" --on-retry '[ $DOBARA_ATTEMPT = 1 ] || touch www/up'")
            .run()
            .code(0)
            .stdout("home")
            .stderr_has("attempt 2/5 failed: status 503");
        call("missing").run().code(22).stdout("").stderr_has("after 1 attempt");
        std::fs::remove_file(dir.path("www/up")).unwrap();
    }
}

#[test]
#[ignore = "needs nginx and openssl"]
fn roots_come_from_the_flag_then_the_variables() {
    let dir = site();
    let nginx = Nginx::with_tls(&dir, "server", "");
    dir.write("roots/ca.pem", dir.read("ca.pem"));
    dir.sh("openssl rehash roots").run().code(0);
    dir.write("windows.pem", format!("\u{feff}{}", dir.read("ca.pem").replace('\n', "\r\n")));
    get(&dir, &nginx, "").code(60).stderr_has("after 1 attempt").stderr_has("--cacert");
    for (variables, flags, code) in [
        ("", "-k", 0),
        ("", "--cacert windows.pem", 0),
        ("", "--capath roots", 0),
        ("CURL_CA_BUNDLE=ca.pem SSL_CERT_FILE=self.pem", "", 0),
        ("CURL_CA_BUNDLE=ca.pem", "--cacert self.pem", 60),
        ("CURL_CA_BUNDLE=self.pem SSL_CERT_DIR=roots", "", 60),
        ("SSL_CERT_FILE=ca.pem", "", 0),
        ("SSL_CERT_FILE=self.pem SSL_CERT_DIR=roots", "", 0),
        ("SSL_CERT_FILE=missing", "", 125),
    ] {
        dir.sh(&format!("{variables} dobara http {flags} https://127.0.0.1:{}", nginx.port)).run().code(code);
    }
}

#[test]
#[ignore = "needs nginx and openssl"]
fn a_certificate_must_be_for_the_name_even_if_it_is_its_own_root() {
    let dir = site();
    for (own, root) in [("server", "ca"), ("self", "self")] {
        let nginx = Nginx::with_tls(&dir, own, "");
        for (name, code) in [("site.test", 0), ("other.test", 60)] {
            let port = nginx.port;
            dir.dobara(&format!("http --cacert {root}.pem --resolve {name}:{port}:127.0.0.1 https://{name}:{port}"))
                .run()
                .code(code);
        }
        get(&dir, &nginx, "--cacert client.pem").code(60);
    }
}

#[test]
#[ignore = "needs nginx and openssl"]
fn a_client_certificate_is_presented() {
    let dir = site();
    let verify = "ssl_client_certificate ca.pem; ssl_verify_client on; location / { return 200 $ssl_client_s_dn; }";
    let nginx = Nginx::with_tls(&dir, "server", verify);
    dir.write("both.pem", dir.read("client.key") + &dir.read("client.pem"));
    get(&dir, &nginx, "-k --cert client.pem --key client.key").code(0).stdout("CN=client");
    // The key of an item hides the private key neither on the command line nor in a profile.
    dir.write("list", "a\n");
    dir.write("p.toml", "[p]\ncert = 'client.pem'\nkey = 'client.key'\n");
    for keys in ["--cert client.pem --key client.key --key {}", "--config p.toml --profile p --key {}"] {
        get(&dir, &nginx, &format!("-k --each list -H X:{{}} {keys}")).code(0).stdout("CN=client");
    }
    get(&dir, &nginx, "-k -E both.pem").code(0).stdout("CN=client");
    get(&dir, &nginx, "-k").code(22);
    get(&dir, &nginx, "-k --cert client.pem").refused("--key");
    get(&dir, &nginx, "-k --cert client.pem --key server.key").refused("is not that of");
}

#[test]
#[ignore = "needs nginx and openssl"]
fn versions_are_negotiated_as_the_flags_say() {
    let dir = site();
    let nginx =
        Nginx::with_tls(&dir, "server", "ssl_protocols TLSv1.2; location / { return 200 '$server_protocol $host'; }");
    get(&dir, &nginx, "-k --tlsv1.2").stdout("HTTP/2.0 localhost");
    get(&dir, &nginx, "-k -i --http2").stdout_has("HTTP/2 200 \r\nserver: nginx");
    get(&dir, &nginx, "-k --http1.1").stdout("HTTP/1.1 localhost");
    get(&dir, &nginx, "-k -H 'Host: site.test'").stdout("HTTP/1.1 site.test");
    get(&dir, &nginx, "-k --tlsv1.3").code(35).stderr_has("after 1 attempt");
    let plain = Nginx::start(&dir, "http2", "");
    dir.dobara(&format!("http --http2-prior-knowledge -w ' %{{http_version}}' 127.0.0.1:{}", plain.port))
        .run()
        .stdout("home 2");
}

#[test]
#[ignore = "needs nginx and openssl"]
fn uploads_and_compression_work_over_http2() {
    let (dir, body) = (site(), pattern(3_000_000, 0));
    let nginx = Nginx::with_tls(&dir, "server", "dav_methods PUT; client_max_body_size 0; gzip on; gzip_types *;");
    dir.write("body", &body);
    let url = format!("https://localhost:{}", nginx.port);
    let script = format!(
        "set -e; dobara http -k -H 'Connection: keep-alive' -T body {url}/; cat body | dobara http -k -T - {url}/piped
         cmp www/body body; dobara http -k --compressed -D heads {url}/piped"
    );
    assert!(dir.sh(&script).run().code(0).bytes == body);
    assert!(dir.read("heads").contains("content-encoding: gzip"));
}

#[test]
#[ignore = "needs nginx and openssl"]
fn a_refusal_that_comes_during_an_upload_is_seen() {
    let dir = site();
    dir.write("body", pattern(super::LARGE, 0));
    let nginx = Nginx::with_tls(&dir, "server", "client_max_body_size 1k;");
    for flag in ["--http1.1", "--http2"] {
        get(&dir, &nginx, &format!("-k {flag} -T body")).code(22).stderr_has("after 1 attempt: status 413");
    }
}

#[test]
#[ignore = "needs nginx and openssl"]
fn a_download_cut_again_and_again_arrives_whole() {
    let (dir, body) = (site(), pattern(2_500_000, 0));
    dir.write("www/file", &body);
    let (nginx, closed) = (Nginx::with_tls(&dir, "server", ""), ClosedPort::new());
    let (behind, url, listener) = (nginx.port, format!("https://127.0.0.1:{}/file", closed.port()), closed.listen());
    std::thread::spawn(move || {
        listener.incoming().flatten().take(20).for_each(|client| drop(relay(&client, behind, 1_000_000)))
    });
    for (flag, protocol) in [("--http1.1", "HTTP/1.1"), ("--http2", "HTTP/2.0")] {
        assert!(dir.dobara(&format!("http --delay 0 -N -k {flag} {url}")).run().code(0).bytes == body);
        eventually("nginx logs a range", || dir.read("access.log").contains(&format!("206 {protocol} bytes=")));
    }

    dir.dobara(&format!("http -n 1 -k -C - -o out {url}")).run().code(18);
    let changed = pattern(2_400_000, 1);
    dir.write("www/file", &changed);
    dir.dobara(&format!("http --delay 0 -k -C - -o out {url}")).run().code(0);
    assert!(std::fs::read(dir.path("out")).unwrap() == changed);
}

#[test]
#[ignore = "needs nginx and openssl"]
fn https_goes_through_a_proxys_tunnel() {
    let dir = site();
    let nginx = Nginx::with_tls(&dir, "server", "");
    let port = nginx.port;
    let proxy = Server::script([Reply::with(move |stream| {
        std::io::Write::write_all(stream, b"HTTP/1.1 200 OK\r\n\r\n")?;
        relay(stream, port, u64::MAX)
    })]);
    let call = dir.dobara(&format!("http --cacert ca.pem -u me:x https://localhost:{port}/"));
    call.env("HTTPS_PROXY", proxy.url("")).run().code(0).stdout("home");
    let tunnel = &proxy.requests()[0];
    assert_eq!((tunnel.method.as_str(), tunnel.header("authorization")), ("CONNECT", None));
}

#[test]
#[ignore = "needs nginx and openssl"]
fn under_connect_to_the_certificate_must_be_for_the_urls_host() {
    let dir = site();
    let reply = "add_header Set-Cookie 'id=1; Secure'; return 200 \"$ssl_server_name $server_protocol $http_cookie\";";
    let nginx = Nginx::with_tls(&dir, "server", reply);
    let flags =
        format!("--cacert ca.pem --proto =https --limit-rate 1k -b jar -c jar --connect-to ::localhost:{}", nginx.port);
    for cookie in ["", "id=1"] {
        let ran = dir.dobara(&format!("http {flags} https://site.test/")).run();
        ran.code(0).stdout(&format!("site.test HTTP/2.0 {cookie}"));
    }
    dir.dobara(&format!("http {flags} https://other.test/")).run().code(60);
}
