//! A reply succeeds only if its framing proves the body whole, and no flood of framing delays a deadline.

use std::io::Write;

#[cfg(unix)]
use nix::sys::signal::Signal;

use super::{gzip, http};
use crate::harness::Scratch;
use crate::harness::http2::{Http2Server, NO_ERROR, data, frame, go_away, head, reset};
use crate::harness::server::{Reply, Server};

#[test]
fn an_http1_body_that_is_not_proven_whole_replaces_no_file() {
    let dir = Scratch::new();
    dir.write("out", "good");
    let ok = |headers: &str, body: &[u8]| [b"HTTP/1.1 200 OK\r\n", headers.as_bytes(), b"\r\n\r\n", body].concat();
    for (reply, code) in [
        (b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: x\r\n\r\nbad".to_vec(), 8),
        (ok("Content-Length: 3\r\nContent-Length: 9", b"bad"), 8),
        (ok("Content-Length: -3", b"bad"), 8),
        (ok("Content-Length : 9", b"bad"), 18),
        (ok("Transfer-Encoding : chunked", b"3\r\nbad\r\n"), 18),
        (ok("Transfer-Encoding: gzip", &gzip(b"bad")), 61),
        (ok("Transfer-Encoding: gzip, chunked", b"3\r\nbad\r\n0\r\n\r\n"), 61),
        (ok("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked", b"3\r\nbad\r\n0\r\n\r\n"), 61),
        (ok("Transfer-Encoding: chunked,", b"3\r\nbad\r\n0\r\n\r\n"), 61),
        (ok("Transfer-Encoding: identity\r\nContent-Length: 9", b"bad"), 61),
    ] {
        http(&dir, &Server::script([Reply::raw(&reply)]), "-n 1 -o out URL").run().code(code);
        assert_eq!(dir.read("out"), "good", "{}", reply.escape_ascii());
    }
}

#[test]
fn odd_framing_that_hides_no_body_is_accepted() {
    for (reply, flags, code) in [
        ("101 Switching Protocols\r\nUpgrade: websocket", "-H 'Upgrade: websocket'", 0),
        ("200 OK\r\nTransfer-Encoding: gzip", "-I", 0),
        ("200 OK\r\nTransfer-Encoding: identity, Chunked\r\n\r\n0", "", 0),
        ("404 No\r\nTransfer-Encoding: gzip", "", 22),
    ] {
        let server = Server::script([Reply::raw(format!("HTTP/1.1 {reply}\r\n\r\n"))]);
        http(&Scratch::new(), &server, &format!("{flags} URL")).run().code(code);
    }
}

#[test]
fn an_http2_body_is_whole_only_at_its_end_or_its_length() {
    let dir = Scratch::new();
    let (part, last) = (data(b"new", false), data(b"new", true));
    for (frames, is_whole) in [
        ([head(200, None), part.clone(), reset(NO_ERROR)], false),
        ([head(200, Some(9)), part.clone(), reset(NO_ERROR)], false),
        ([head(200, Some(9)), last.clone(), vec![]], false),
        ([head(200, Some(2)), last.clone(), vec![]], false),
        ([head(200, None), part.clone(), go_away(0, NO_ERROR)], false),
        ([head(200, None), part.clone(), go_away(1, NO_ERROR)], false),
        ([head(200, None), last.clone(), reset(NO_ERROR)], true),
        ([head(200, None), go_away(1, NO_ERROR), last], true),
        ([head(200, None), part, frame(1, 5, 1, b"\0\x01a\x01b")], true),
    ] {
        dir.write("out", "old");
        let server = Http2Server::script([frames.concat()]);
        let ran = dir.dobara(&format!("http -n 1 --http2-prior-knowledge -o out {}", server.url)).run();
        let expected = (is_whole, if is_whole { "new" } else { "old" });
        assert_eq!((ran.status.success(), dir.read("out").as_str()), expected, "{frames:?}: {}", ran.err);
    }
}

fn flood(stream: &mut impl Write, start: &[u8], unit: &[u8]) -> std::io::Result<()> {
    let block = unit.repeat(1024 * 1024 / unit.len());
    stream.write_all(start)?;
    loop {
        stream.write_all(&block)?;
    }
}

#[test]
fn a_flood_of_early_hints_ends_at_a_timeout_or_a_signal() {
    let hints = Reply::with(|stream| flood(stream, b"", b"HTTP/1.1 103 \r\n\r\n"));
    let (dir, server) = (Scratch::new(), Server::script([hints]));
    #[cfg(unix)]
    {
        let running = http(&dir, &server, "URL").spawn();
        server.wait_for(1);
        running.interrupt(Signal::SIGTERM);
    }
    http(&dir, &server, "-n 1 -t 0.3 URL").run().code(28);
    http(&dir, &server, "--total-timeout 0.3 URL").run().code(124);
    http(&dir, &server, "-n 1 --connect-timeout 0.3 -x URL https://localhost").run().code(28);
}

#[test]
fn endless_chunk_framing_fails_or_ends_at_the_timeout() {
    for (start, unit, code) in [("1;", "x", 18), ("0\r\n", "A: b\r\n", 18), ("", "0", 28), ("1", " ", 28)] {
        let start = format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{start}");
        let server = Server::script([Reply::with(move |stream| flood(stream, start.as_bytes(), unit.as_bytes()))]);
        let limit = if code == 28 { "-t 0.3" } else { "" };
        http(&Scratch::new(), &server, &format!("-n 1 {limit} URL")).run().code(code);
    }
}

#[test]
fn a_flood_of_http2_frames_fails_or_ends_at_the_timeout() {
    let (settings, ping, unknown) = (frame(4, 0, 0, &[]), frame(6, 0, 0, &[0; 8]), frame(99, 0, 0, &[]));
    for (start, unit) in [
        (vec![], head(103, None)),
        (vec![], settings),
        (vec![], ping),
        (vec![], unknown.clone()),
        (frame(1, 0, 1, &[]), frame(9, 0, 1, &[])),
        (head(200, None), unknown),
        (head(200, None), data(b"", false)),
        (head(200, None), data(b"x", false)),
    ] {
        let server = Http2Server::start(move |_, stream| flood(stream, &start, &unit));
        let ran = Scratch::new().dobara(&format!("http -n 1 -t 0.3 --http2-prior-knowledge {}", server.url)).run();
        assert!(matches!(ran.status.code(), Some(18 | 28 | 92)), "{}: {}", ran.status, ran.err);
    }
}
