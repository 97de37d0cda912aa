//! How the server is reached, and the exit code for each way that it is not.

use std::io::{BufReader, Read, Write};

use super::{column, http};
use crate::harness::server::{ClosedPort, Reply, Request, Server};
use crate::harness::{Scratch, helper};

/// A label this long fits in no DNS query, so the resolver refuses it without asking anyone.
fn unresolvable() -> String {
    format!("{}.invalid", "x".repeat(70))
}

/// Has `conduct` serve the first connections to a new port.
fn raw_server(connections: usize, conduct: fn(std::net::TcpStream)) -> u16 {
    let closed = ClosedPort::new();
    let (port, listener) = (closed.port(), closed.listen());
    std::thread::spawn(move || listener.incoming().flatten().take(connections).for_each(conduct));
    port
}

#[test]
fn each_fault_has_curls_code_and_only_passing_ones_are_retried() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let hangs_up = raw_server(2, |mut stream| drop(stream.read(&mut [0; 4096])));
    let speaks_plain = raw_server(1, |mut stream| {
        let _ = (stream.read(&mut [0; 4096]), stream.write_all(b"HTTP/1.1 400 No\r\n\r\n"), stream.read(&mut [0; 99]));
    });
    for (reply, arguments, code, attempts) in [
        (Reply::close(), format!("-x {} URL", unresolvable()), 5, 2),
        (Reply::close(), unresolvable(), 6, 2),
        (Reply::close(), closed.url("/"), 7, 2),
        #[cfg(unix)]
        (Reply::close(), "--unix-socket missing URL".into(), 7, 2),
        (Reply::raw("SSH-2.0-x\r\n"), "URL".into(), 8, 1),
        (Reply::raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"), "URL".into(), 18, 2),
        (Reply::close(), format!("https://127.0.0.1:{hangs_up}"), 35, 2),
        (Reply::close(), format!("https://127.0.0.1:{speaks_plain}"), 35, 1),
        (Reply::close(), "URL".into(), 52, 2),
        (Reply::status(502), format!("-x URL https://127.0.0.1:{}", closed.port()), 56, 2),
        (Reply::status(407), format!("-x URL https://127.0.0.1:{}", closed.port()), 56, 1),
    ] {
        let ran = http(&dir, &Server::script([reply]), &format!("-n 2 {arguments}")).run();
        ran.code(code).stdout("").stderr_has(&format!("giving up after {attempts} attempt"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs real Windows: Wine closes a socket politely even with a linger of zero")]
fn a_reset_has_curls_code_and_is_retried() {
    let reset = Reply::with(|stream| {
        socket2::SockRef::from(&*stream).set_linger(Some(std::time::Duration::ZERO))?;
        Err(std::io::ErrorKind::Other.into())
    });
    let ran = http(&Scratch::new(), &Server::script([reset]), "-n 2 URL").run();
    ran.code(56).stdout("").stderr_has("giving up after 2 attempts");
}

#[test]
fn proxy_variables_are_read_as_curl_reads_them() {
    let dir = Scratch::new();
    let (origin, proxy) = (Server::script([Reply::ok("direct")]), Server::script([Reply::ok("proxied")]));
    let (via, closed) = (proxy.url(""), ClosedPort::new());
    for (variables, flags, expected) in [
        (&[("http_proxy", via.as_str())][..], "", "proxied"),
        (&[("https_proxy", &via)], "", "direct"),
        // Windows ignores the case of a variable's name.
        (&[("HTTP_PROXY", &via)], "", if cfg!(windows) { "proxied" } else { "direct" }),
        (&[("ALL_PROXY", &via)], "", "proxied"),
        (&[("http_proxy", &via), ("all_proxy", &closed.url(""))], "", "proxied"),
        (&[("http_proxy", &via), ("no_proxy", "a.test, 127.0.0.0/8")], "", "direct"),
        (&[("http_proxy", &via), ("NO_PROXY", "*")], "", "direct"),
        (&[("http_proxy", &via), ("no_proxy", "*")], "--noproxy ''", "proxied"),
        (&[("http_proxy", &via)], "-x ''", "direct"),
        (&[("https_proxy", "no such proxy")], "", "direct"),
    ] {
        let call = http(&dir, &origin, &format!("{flags} URL"));
        variables.iter().fold(call, |call, (name, value)| call.env(name, value)).run().code(0).stdout(expected);
    }
    http(&dir, &origin, &format!("-x me:x@127.0.0.1:{} URL/p", proxy.port)).run().code(0);
    assert_eq!(column(&proxy, "proxy-authorization").pop().unwrap(), "Basic bWU6eA==");
    assert_eq!(proxy.requests().pop().unwrap().target, origin.url("/p"));
}

/// A SOCKS proxy that answers the request itself, with the address that it was asked for as the body.
fn socks_echo<const ADDRESS_BYTES: usize>() -> u16 {
    raw_server(1, |mut stream| {
        stream.read_exact(&mut [0; 3]).and_then(|()| stream.write_all(&[5, 0])).unwrap();
        let mut address = [0; ADDRESS_BYTES];
        for field in [&mut [0; 4][..], &mut address, &mut [0; 2]] {
            stream.read_exact(field).unwrap();
        }
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        Request::read(&mut BufReader::new(&stream)).unwrap();
        stream.write_all(&[b"HTTP/1.1 200 OK\r\n\r\n", &address[..]].concat()).unwrap();
    })
}

#[test]
fn a_socks_proxy_is_given_the_name_or_the_pinned_address() {
    let through = |proxy: String| {
        Scratch::new()
            .dobara(&format!("http -n 1 -x {proxy} --resolve localhost:1:127.0.0.9 localhost:1"))
            .run()
            .code(0)
    };
    through(format!("socks5h://127.0.0.1:{}", socks_echo::<10>())).stdout("\x09localhost");
    through(format!("socks5://127.0.0.1:{}", socks_echo::<4>())).stdout("\x7f\0\0\x09");
}

#[test]
fn each_kind_of_socks_proxy_gets_the_login_and_the_target() {
    type Exchange<'a> = &'a [(&'a [u8], &'a [u8])];
    let socks4_granted = b"\0\x5a\0\0\0\0\0\0";
    let cases: [(&str, Exchange); 3] = [
        ("socks4", &[(b"\x04\x01\0\x01\x7f\0\0\x01m@e\0", socks4_granted)]),
        ("socks4a", &[(b"\x04\x01\0\x01\0\0\0\x01m@e\0localhost\0", socks4_granted)]),
        (
            "socks5h",
            &[
                (b"\x05\x02\0\x02", b"\x05\x02"),
                (b"\x01\x03m@e\0", b"\x01\0"),
                (b"\x05\x01\0\x03\x09localhost\0\x01", b"\x05\0\0\x01\0\0\0\0\0\0"),
            ],
        ),
    ];
    for (scheme, exchange) in cases {
        let (dir, closed) = (Scratch::new(), ClosedPort::new());
        let (port, listener) = (closed.port(), closed.listen());
        let running = dir.dobara(&format!("http -n 1 -x {scheme}://m%40e@127.0.0.1:{port} localhost:1")).spawn();
        let (mut stream, _) = listener.accept().unwrap();
        for (expected, answer) in exchange {
            let mut received = vec![0; expected.len()];
            stream.read_exact(&mut received).and_then(|()| stream.write_all(answer)).unwrap();
            assert_eq!(&received, expected, "{scheme}");
        }
        assert_eq!(Request::read(&mut BufReader::new(&stream)).unwrap().header("proxy-authorization"), None);
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").unwrap();
        running.finish().code(0).stdout("ok");
    }
}

#[test]
fn a_socks_proxys_refusal_is_explained() {
    let refuses = raw_server(2, |mut stream| {
        let _ = (stream.write_all(&[5, 0, 5, 2, 0, 1]), std::io::copy(&mut stream, &mut std::io::sink()));
    });
    for (host, why) in
        [("localhost".into(), "its rules do not allow"), ("a.".repeat(300) + "localhost", "over 255 bytes")]
    {
        Scratch::new()
            .dobara(&format!("http -n 1 -x socks5h://127.0.0.1:{refuses} {host}"))
            .run()
            .code(7)
            .stderr_has(why);
    }
}

#[test]
#[cfg(unix)]
fn a_unix_socket_carries_the_request() {
    let dir = Scratch::new();
    let listener = std::os::unix::net::UnixListener::bind(dir.path("socket")).unwrap();
    let running = dir.dobara("http --unix-socket socket http://localhost/info").spawn();
    let (mut stream, _) = listener.accept().unwrap();
    assert_eq!(Request::read(&mut BufReader::new(&stream)).unwrap().target, "/info");
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").unwrap();
    running.finish().code(0).stdout("ok");
}

#[test]
fn resolve_pins_a_name_for_one_port_and_family() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("ok")]));
    let (name, port) = (unresolvable(), server.port);
    let call = |flags: &str| dir.dobara(&format!("http -n 1 {flags} {name}:{port}")).run();
    call(&format!("-4 --resolve {name}:{port}:[::1],127.0.0.1")).code(0);
    call(&format!("--resolve *:{port}:127.0.0.1")).code(0);
    call(&format!("--resolve {name}:1:127.0.0.1")).code(6);
    call(&format!("-6 --resolve {name}:{port}:127.0.0.1")).code(6).stderr_has("family");
}

#[test]
fn an_upload_goes_on_after_an_early_success() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    dir.write("body", super::pattern(super::LARGE, 0));
    let (url, listener) = (closed.url("/"), closed.listen());
    let running = dir.dobara(&format!("http -T body {url}")).spawn();
    let (mut stream, _) = listener.accept().unwrap();
    stream.peek(&mut [0]).unwrap();
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").unwrap();
    assert_eq!(Request::read(&mut BufReader::new(&stream)).map(|request| request.body.len()), Some(super::LARGE));
    running.finish().code(0).stdout("ok");
}

#[test]
fn an_upload_that_an_early_success_cuts_short_is_a_failure() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    let (url, listener) = (closed.url("/"), closed.listen());
    let (reader, writer) = std::io::pipe().unwrap();
    let _source = dir.program(helper()).arg("zeros 200000000").stdout_to(writer).spawn();
    let running = dir.dobara(&format!("http -n 1 -T - {url}")).stdin(reader).spawn();
    let (mut stream, _) = listener.accept().unwrap();
    stream.peek(&mut [0]).unwrap();
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").unwrap();
    // More than the sockets hold, so that dobara has had many turns to read the reply.
    std::io::copy(&mut std::io::Read::take(&stream, 50_000_000), &mut std::io::sink()).unwrap();
    drop(stream);
    running.finish().code(55).stdout("").stderr_has("before it had the whole body");
}
