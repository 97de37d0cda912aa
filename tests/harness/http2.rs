//! A loopback server that speaks HTTP/2 frame by frame, so that a test can send what no real server would.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};

use super::server::{ClosedPort, Request};

pub const NO_ERROR: u32 = 0;
pub const INTERNAL_ERROR: u32 = 2;
pub const REFUSED_STREAM: u32 = 7;
pub const HTTP_1_1_REQUIRED: u32 = 13;

const HEADERS: u8 = 1;

pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// The head of the reply on the first stream. In HPACK's static table, `:status` is 8 and `content-length` is 28.
pub fn head(status: u16, content_length: Option<u64>) -> Vec<u8> {
    let field = |name: &[u8], value: String| [name, &[value.len() as u8], value.as_bytes()].concat();
    let length = content_length.map(|length| field(&[15, 28 - 15], length.to_string()));
    frame(HEADERS, 4, 1, &[field(&[8], status.to_string()), length.unwrap_or_default()].concat())
}

pub fn data(bytes: &[u8], is_last: bool) -> Vec<u8> {
    frame(0, is_last.into(), 1, bytes)
}

pub fn reset(reason: u32) -> Vec<u8> {
    frame(3, 0, 1, &reason.to_be_bytes())
}

pub fn go_away(last_stream: u32, reason: u32) -> Vec<u8> {
    frame(7, 0, 0, &[last_stream.to_be_bytes(), reason.to_be_bytes()].concat())
}

pub struct Http2Server {
    pub url: String,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    http2_requests: usize,
    http1_bodies: Vec<Vec<u8>>,
}

impl Http2Server {
    /// Calls `answer` when a request's head has come, with its number from 0. HTTP/1 is answered with `old`.
    pub fn start(answer: impl Fn(usize, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let closed = ClosedPort::new();
        let server = Self { url: closed.url("/"), seen: Arc::default() };
        let (listener, seen) = (closed.listen(), Arc::clone(&server.seen));
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(serve(stream, &seen, &answer)))
        });
        server
    }

    /// Sends these frames in turn, and the last ones from then on.
    pub fn script<const COUNT: usize>(replies: [Vec<u8>; COUNT]) -> Self {
        Self::start(move |number, stream| stream.write_all(&replies[number.min(COUNT - 1)]))
    }

    pub fn count(&self) -> usize {
        self.seen.lock().unwrap().http2_requests
    }

    pub fn http1_bodies(&self) -> Vec<Vec<u8>> {
        self.seen.lock().unwrap().http1_bodies.clone()
    }
}

fn serve(
    mut stream: TcpStream,
    seen: &Mutex<Seen>,
    answer: &impl Fn(usize, &mut TcpStream) -> io::Result<()>,
) -> io::Result<()> {
    let mut start = [0; 3];
    stream.read_exact(&mut start)?;
    if &start != b"PRI" {
        let request = Request::read(&mut BufReader::new(start.chain(&stream)));
        seen.lock().unwrap().http1_bodies.extend(request.map(|request| request.body));
        return stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nold");
    }
    stream.read_exact(&mut [0; 21])?;
    stream.write_all(&[frame(4, 0, 0, &[]), frame(4, 1, 0, &[])].concat())?;
    let mut header = [0; 9];
    while header[3] != HEADERS {
        stream.read_exact(&mut header)?;
        stream.read_exact(&mut vec![0; u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize])?;
    }
    let mut seen = seen.lock().unwrap();
    let number = seen.http2_requests;
    seen.http2_requests += 1;
    drop(seen);
    let mut reader = stream.try_clone()?;
    std::thread::spawn(move || io::copy(&mut reader, &mut io::sink()));
    answer(number, &mut stream)?;
    stream.shutdown(Shutdown::Write)
}
