//! Whether a request reached the server, and what a proxy or a server that turns it away is taken to mean.

use std::io::{Read, Write};

use super::{LARGE, http, pattern, redirect};
use crate::harness::http2::{
    HTTP_1_1_REQUIRED, Http2Server, INTERNAL_ERROR, NO_ERROR, REFUSED_STREAM, data, go_away, head, reset,
};
use crate::harness::server::{ClosedPort, Reply, Server};
use crate::harness::{Scratch, TEMPORARY};

#[test]
fn a_post_is_sent_again_only_if_http2_says_that_it_was_not_processed() {
    for (refusal, is_sent_again) in [
        (reset(REFUSED_STREAM), true),
        (go_away(0, NO_ERROR), true),
        (go_away(0, INTERNAL_ERROR), true),
        (reset(INTERNAL_ERROR), false),
        (reset(NO_ERROR), false),
        (go_away(1, NO_ERROR), false),
        (go_away(1, INTERNAL_ERROR), false),
        (go_away(1, REFUSED_STREAM), false),
    ] {
        let server = Http2Server::script([refusal, [head(200, None), data(b"ok", true)].concat()]);
        let ran = Scratch::new().dobara(&format!("http --delay 0 --http2-prior-knowledge -d a {}", server.url)).run();
        let _ = if is_sent_again { ran.code(0).stdout("ok") } else { ran.stderr_has("may have acted") };
        assert_eq!(server.count(), 1 + usize::from(is_sent_again));
    }
}

#[test]
fn a_server_that_requires_http1_gets_it_in_the_same_attempt() {
    let body = pattern(2_000_000, 0);
    for refusal in [reset(HTTP_1_1_REQUIRED), go_away(0, HTTP_1_1_REQUIRED)] {
        let server = Http2Server::script([refusal]);
        let dir = Scratch::new();
        let call = dir.dobara(&format!("http -n 1 --http2-prior-knowledge -X POST -T - {}", server.url));
        call.input(body.clone()).run().code(0).stdout("old");
        assert!(server.http1_bodies() == [body.clone()]);
    }
}

#[test]
fn a_proxys_answer_to_connect_is_shown_and_judged() {
    for (status, attempts) in [(403, 1), (404, 1), (407, 1), (429, 2), (503, 2)] {
        let (dir, proxy) = (Scratch::new(), Server::script([Reply::status(status)]));
        let ran =
            http(&dir, &proxy, "-n 2 -x URL -U me:x -d a -w '%{http_connect} %{http_code}' https://localhost").run();
        ran.code(56).stdout(&format!("{status} 000")).stderr_has(&format!("answered CONNECT with {status}"));
        let requests = proxy.requests();
        assert_eq!((requests.len(), requests[0].target.as_str()), (attempts, "localhost:443"));
        assert_eq!(requests[0].header("proxy-authorization"), Some("Basic bWU6eA=="));
    }
}

#[test]
fn a_proxys_retry_after_is_obeyed() {
    let (dir, proxy) = (Scratch::new(), Server::script([Reply::status(503).header("Retry-After", "0.05")]));
    http(&dir, &proxy, "-n 2 --log log -x URL https://localhost").run().code(56);
    assert!(dir.column("log", "attempt", "delay_ms")[0].as_u64() >= Some(50));
}

#[test]
fn an_early_answer_counts_although_the_server_closes_on_the_upload() {
    let (dir, closed) = (Scratch::new(), ClosedPort::new());
    dir.write("body", pattern(LARGE, 0));
    let (url, listener) = (closed.url("/"), closed.listen());
    std::thread::spawn(move || {
        // It answers after none, a little or much of the body. Closing with bytes unread resets the connection.
        for (mut stream, taken) in listener.incoming().flatten().zip([0, 1, 300_000, 3_000_000].into_iter().cycle()) {
            let _ = std::io::copy(&mut (&stream).take(taken), &mut std::io::sink());
            let _ = stream.write_all(b"HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno");
        }
    });
    for _ in 0..40 {
        dir.dobara(&format!("http -n 1 -T body {url}")).run().code(22).stderr_has("status 413");
    }
}

#[test]
fn a_pipe_that_nothing_can_repeat_is_not_spooled() {
    let (dir, server, body) = (Scratch::new(), Server::script([Reply::ok("")]), pattern(3_000_000, 0));
    http(&dir, &server, "-n 1 -T - URL").env(TEMPORARY, dir.path("missing")).input(body.clone()).run().code(0);
    assert!(server.requests()[0].body == body);
}

#[test]
fn a_pipe_is_kept_for_a_redirect_or_a_fallback() {
    let (dir, body) = (Scratch::new(), pattern(3_000_000, 0));
    let server = Server::script([redirect(307, "/next"), Reply::ok(""), Reply::status(500)]);
    http(&dir, &server, "-n 1 -L -T - URL").input(body.clone()).run().code(0);
    assert!(server.requests()[1].body == body);
    http(&dir, &server, "-n 1 --fallback 'helper write kept cat' -T - URL").input(body.clone()).run().code(0);
    assert!(std::fs::read(dir.path("kept")).unwrap() == body);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::net::{SocketAddr, TcpStream};

    use socket2::{Domain, Socket, Type};

    use super::*;
    use crate::harness::eventually;
    use crate::harness::server::Request;

    /// This needs all of 127.0.0.0/8, and a full queue that drops a call and does not refuse it.
    #[test]
    fn a_slow_address_has_the_whole_connect_timeout() {
        let bind = |last: u8, port: u16| {
            let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
            socket.bind(&SocketAddr::from(([127, 0, 0, last], port)).into()).unwrap();
            socket
        };
        let slow = bind(1, 0);
        let address = slow.local_addr().unwrap().as_socket().unwrap();
        let _refusing: Vec<Socket> = (2..=40).map(|last| bind(last, address.port())).collect();
        // While the queue is full a SYN is dropped, and the next one comes a second later.
        slow.listen(0).unwrap();
        let _filler = TcpStream::connect(address).unwrap();
        let pins: Vec<String> = (1..=40).map(|last| format!("127.0.0.{last}")).collect();
        let (dir, port) = (Scratch::new(), address.port());
        let flags = format!("--connect-timeout 20 --resolve localhost:{port}:{}", pins.join(","));
        let running = dir.dobara(&format!("http -n 1 {flags} localhost:{port}")).spawn();
        std::thread::spawn(move || {
            // The far end of a connection, and the state SYN_SENT.
            let unanswered = format!("{:08X}:{port:04X} 02 ", u32::from_ne_bytes([127, 0, 0, 1]));
            eventually("a SYN is dropped", || std::fs::read_to_string("/proc/net/tcp").unwrap().contains(&unanswered));
            let [_, mut stream] = [(); 2].map(|()| TcpStream::from(slow.accept().unwrap().0));
            Request::read(&mut std::io::BufReader::new(&stream));
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        });
        running.finish().code(0).stdout("ok");
    }
}
