//! Which requests share a connection, and what happens when the server has closed it.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use crate::harness::http2::{NO_ERROR, REFUSED_STREAM, frame, go_away};
use crate::harness::server::{ClosedPort, Request};
use crate::harness::{Call, Ran, Scratch};

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
const MOVED: &str = "HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 5\r\n\r\nmoved";
/// As a reply, this closes the connection after the request has been read.
const CLOSE: &str = "";

/// A server that keeps connections open. It serves one at a time, so a connection that is left open shows as a stall.
struct KeepAlive {
    url: String,
    /// For each request, the number of its connection and its method.
    seen: Arc<Mutex<Vec<String>>>,
}

/// Reads the next request, and gives its method and its HTTP/2 stream.
type ReadRequest = fn(&mut BufReader<&TcpStream>) -> Option<(String, u32)>;

impl KeepAlive {
    /// Gives these replies in turn, and the last one from then on.
    fn http1(replies: &[&str]) -> Self {
        let replies: Vec<String> = replies.iter().map(ToString::to_string).collect();
        let answer = move |number: usize, _| replies[number.min(replies.len() - 1)].clone().into_bytes();
        Self::start(|reader| Some((Request::read(reader)?.method, 0)), answer)
    }

    /// `answer` gets the request's number from 0, and its stream.
    fn http2(answer: impl Fn(usize, u32) -> Vec<u8> + Send + 'static) -> Self {
        Self::start(|reader| Some(("h2".into(), next_stream(reader).ok()?)), answer)
    }

    fn start(read: ReadRequest, answer: impl Fn(usize, u32) -> Vec<u8> + Send + 'static) -> Self {
        let closed = ClosedPort::new();
        let server = Self { url: closed.url(""), seen: Arc::default() };
        let (listener, seen) = (closed.listen(), Arc::clone(&server.seen));
        std::thread::spawn(move || {
            for (connection, stream) in (1..).zip(listener.incoming().flatten()) {
                let mut reader = BufReader::new(&stream);
                while let Some((method, id)) = read(&mut reader) {
                    let mut seen = seen.lock().unwrap();
                    let reply = answer(seen.len(), id);
                    seen.push(format!("{connection} {method}"));
                    if reply.is_empty() || (&stream).write_all(&reply).is_err() {
                        break;
                    }
                }
            }
        });
        server
    }

    fn call(&self, dir: &Scratch, flags: &str) -> Call {
        dir.dobara(&format!("http {}", flags.replace("URL", &self.url))).env("DOBARA_DELAY", "0")
    }

    fn seen(&self) -> String {
        self.seen.lock().unwrap().join(", ")
    }
}

/// Answers the preface, and skips frames up to the next HEADERS.
fn next_stream(reader: &mut BufReader<&TcpStream>) -> io::Result<u32> {
    loop {
        let mut header = [0; 9];
        reader.read_exact(&mut header)?;
        if header.starts_with(b"PRI") {
            reader.read_exact(&mut [0; 15])?;
            reader.get_mut().write_all(&[frame(4, 0, 0, &[]), frame(4, 1, 0, &[])].concat())?;
            continue;
        }
        reader.read_exact(&mut vec![0; u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize])?;
        if header[3] == 1 {
            return Ok(u32::from_be_bytes([header[5], header[6], header[7], header[8]]));
        }
    }
}

/// In HPACK's static table, `:status` is 8 and `location` is 46.
fn http2_reply(stream: u32, status: &str, body: &str) -> Vec<u8> {
    let fields = [&[8, 3], status.as_bytes(), &[15, 46 - 15, 5], b"/next"].concat();
    [frame(1, 4, stream, &fields), frame(0, 1, stream, body.as_bytes())].concat()
}

#[test]
fn redirects_share_a_connection_and_write_out_counts_it_once() {
    let empty = "HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 0\r\n\r\n";
    let server = KeepAlive::http1(&[MOVED, empty, OK]);
    server
        .call(&Scratch::new(), "-L -w ' %{num_connects} %{num_redirects} %{remote_ip}' URL")
        .run()
        .stdout("ok 1 2 127.0.0.1");
    assert_eq!(server.seen(), "1 GET, 1 GET, 1 GET");
}

#[test]
fn a_connection_that_the_server_closed_costs_no_attempt() {
    let timed_out = "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n";
    for stale in [CLOSE, timed_out, "the rest of the last body\r\n"] {
        let server = KeepAlive::http1(&[MOVED, stale, OK]);
        server.call(&Scratch::new(), "-n 1 -L -w ' %{num_connects}' URL").run().code(0).stdout("ok 2").stderr("");
        assert_eq!(server.seen(), "1 GET, 1 GET, 2 GET");
    }
    let server = KeepAlive::http1(&[MOVED, CLOSE]);
    server.call(&Scratch::new(), "-n 1 -L URL").run().code(52);
    assert_eq!(server.seen(), "1 GET, 1 GET, 2 GET", "a new connection that fails is a failed attempt");
}

#[test]
fn a_post_takes_a_used_connection_only_if_it_has_a_key() {
    let again = MOVED.replace("302", "307");
    for (flags, code, seen) in [
        ("", 52, "1 POST, 2 POST"),
        ("-n 1 --retry-unsafe", 52, "1 POST, 2 POST"),
        ("-n 1 --idempotency-key auto", 0, "1 POST, 1 POST, 2 POST"),
    ] {
        let server = KeepAlive::http1(&[&again, CLOSE, OK]);
        server.call(&Scratch::new(), &format!("-L -d a=1 {flags} URL")).run().code(code);
        assert_eq!(server.seen(), seen, "{flags}");
    }
    let server = KeepAlive::http1(&[MOVED, OK]);
    server.call(&Scratch::new(), "-L -d a=1 URL").run().code(0);
    assert_eq!(server.seen(), "1 POST, 1 GET");
}

#[test]
fn a_connection_is_not_reused_after_an_unfinished_body_or_a_request_to_close() {
    for reply in [MOVED.replace(": 5", ": 50"), MOVED.replace("Location", "Connection: close\r\nLocation")] {
        let server = KeepAlive::http1(&[&reply, OK]);
        server.call(&Scratch::new(), "-n 1 -L URL").run().code(0).stdout("ok");
        assert_eq!(server.seen(), "1 GET, 2 GET");
    }
}

#[test]
fn a_retry_opens_its_own_connection() {
    let server = KeepAlive::http1(&[MOVED, &OK.replace("200", "429"), MOVED, OK]);
    server.call(&Scratch::new(), "-L URL").run().code(0).stdout("ok");
    assert_eq!(server.seen(), "1 GET, 1 GET, 2 GET, 2 GET");
}

#[test]
fn a_proxys_connection_is_reused_for_one_origin_only() {
    let proxy = KeepAlive::http1(&[MOVED, &MOVED.replace("/next", "http://localhost:2/"), OK]);
    proxy.call(&Scratch::new(), "-n 1 -L -x URL http://localhost:1/").run().code(0).stdout("ok");
    assert_eq!(proxy.seen(), "1 GET, 1 GET, 2 GET");
}

#[test]
fn http2_reuses_a_connection_until_the_server_ends_it() {
    let flags = "-n 1 -L --http2-prior-knowledge URL";
    type Frames = fn(u32) -> Vec<u8>;
    let second_replies: [(Frames, &str); 4] = [
        (|stream| http2_reply(stream, "200", "ok"), "1 h2, 1 h2"),
        (|_| go_away(1, NO_ERROR), "1 h2, 1 h2, 2 h2"),
        (|stream| frame(3, 0, stream, &REFUSED_STREAM.to_be_bytes()), "1 h2, 1 h2, 2 h2"),
        (|_| CLOSE.into(), "1 h2, 1 h2, 2 h2"),
    ];
    for (second, seen) in second_replies {
        let server = KeepAlive::http2(move |number, stream| match number {
            0 => http2_reply(stream, "302", "moved"),
            1 => second(stream),
            _ => http2_reply(stream, "200", "ok"),
        });
        server.call(&Scratch::new(), flags).run().code(0).stdout("ok");
        assert_eq!(server.seen(), seen);
    }
    let server = KeepAlive::http2(|number, stream| match number {
        0 => [go_away(1, NO_ERROR), http2_reply(stream, "302", "moved")].concat(),
        _ => http2_reply(stream, "200", "ok"),
    });
    server.call(&Scratch::new(), flags).run().code(0).stdout("ok");
    assert_eq!(server.seen(), "1 h2, 2 h2");
}

/// `--each` over the numbers from 1 to `count`.
fn batch(server: &KeepAlive, count: usize, flags: &str) -> Ran {
    let dir = Scratch::new();
    dir.write("ids", (1..=count).map(|id| format!("{id}\n")).collect::<String>());
    server.call(&dir, &format!("--each ids -j 1 {flags} URL/{{}}")).run()
}

#[test]
fn items_share_a_connection_whatever_their_replies_look_like() {
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n";
    let server = KeepAlive::http1(&[OK, chunked, "HTTP/1.1 204 No Content\r\n\r\n", &OK.replace("200", "404"), OK]);
    batch(&server, 5, "").code(123).stdout("okabok");
    assert_eq!(server.seen(), ["1 GET"; 5].join(", "));

    let server = KeepAlive::http2(|_, stream| http2_reply(stream, "200", "ok"));
    batch(&server, 3, "--http2-prior-knowledge -w %{num_connects}").code(0).stdout("ok1ok0ok0");
}

#[test]
fn an_item_loses_no_attempt_to_a_closed_connection_and_no_post_is_sent_twice() {
    let server = KeepAlive::http1(&[OK, CLOSE, OK, CLOSE, OK]);
    batch(&server, 3, "-n 1").code(0).stdout("okokok");
    assert_eq!(server.seen(), "1 GET, 1 GET, 2 GET, 2 GET, 3 GET");

    let server = KeepAlive::http1(&[OK, CLOSE, OK]);
    batch(&server, 3, "-d a=1").code(123).stdout("okok");
    assert_eq!(server.seen(), "1 POST, 2 POST, 3 POST");
}

#[test]
fn the_next_item_gets_a_new_connection_after_a_server_error_or_a_timeout() {
    let unfinished = OK.replace(": 2", ": 20");
    let server = KeepAlive::http1(&[OK, &OK.replace("200", "500"), OK, &unfinished, OK]);
    batch(&server, 5, "-n 1 -t 3s").code(123).stdout("okokok");
    assert_eq!(server.seen(), "1 GET, 1 GET, 2 GET, 2 GET, 3 GET");
}

#[test]
#[cfg(unix)]
#[ignore = "needs nginx and openssl"]
fn a_batch_loses_nothing_to_a_server_that_keeps_ending_connections() {
    use crate::harness::nginx::{Nginx, make_certificates};

    let dir = Scratch::new();
    make_certificates(&dir);
    let ids: String = (1..=200).map(|id| format!("/{id}\n")).collect();
    dir.write("ids", ids.replace('/', ""));
    let nginx = Nginx::with_tls(&dir, "server", r#"keepalive_requests 10; location / { return 200 "$uri\n"; }"#);
    for protocol in ["--http1.1", "--http2"] {
        let flags =
            format!("{protocol} --each ids -j 4 -n 1 --keep-order --cacert ca.pem -w %{{stderr}}%{{num_connects}}");
        let ran = dir.dobara(&format!("http -s {flags} https://localhost:{}/{{}}", nginx.port)).run();
        let connects = ran.code(0).stdout(&ids).err.matches('1').count();
        assert!((20..100).contains(&connects), "{connects} connections with {protocol}");
    }
}
