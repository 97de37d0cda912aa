//! `dobara http`, against loopback servers.

mod connection;
mod cookies;
mod curl;
mod curl_files;
mod default_waits;
mod delivery;
mod each;
mod edges;
mod framing;
mod hedge;
#[cfg(unix)]
mod nginx;
mod output;
mod repeats;
mod request;
mod resume;
mod reuse;
mod routes;
mod tokens;
mod updates;
mod url_file;
mod wrong_replies;

use crate::harness::server::{Reply, Request, Server};
use crate::harness::{Call, Scratch};

/// More than is held back from a file or a log.
const LARGE: usize = 12 * 1024 * 1024;

/// `dobara http` with no waits between attempts. `URL` stands for the server's root, without its slash.
fn http(dir: &Scratch, server: &Server, arguments: &str) -> Call {
    dir.dobara(&format!("http {}", arguments.replace("URL", &server.url("")))).env("DOBARA_DELAY", "0")
}

/// A shell script, in the same way.
#[cfg(unix)]
fn script(dir: &Scratch, server: &Server, script: &str) -> Call {
    dir.sh(&script.replace("URL", &server.url(""))).env("DOBARA_DELAY", "0")
}

/// Bytes in which any splice or shift shows.
fn pattern(length: usize, seed: u8) -> Vec<u8> {
    let block: Vec<u8> = (0..65_521u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8 ^ seed).collect();
    block.repeat(length / block.len() + 1)[..length].to_vec()
}

/// What a server that honours `Range` and `If-Range` answers.
fn file(request: &Request, body: &[u8], etag: &str) -> Reply {
    let range = request.header("range").filter(|_| request.header("if-range").is_none_or(|sent| sent == etag));
    let Some((first, last)) = range.and_then(|range| range.strip_prefix("bytes=")?.split_once('-')) else {
        return Reply::ok(body).header("ETag", etag);
    };
    let (first, last): (usize, usize) = (first.parse().unwrap(), last.parse().unwrap_or(body.len() - 1));
    let reply = Reply::status(206).header("Content-Range", format!("bytes {first}-{last}/{}", body.len()));
    reply.header("ETag", etag).body(&body[first..=last])
}

fn redirect(status: u16, to: &str) -> Reply {
    Reply::status(status).header("Location", to).body("moved")
}

/// One header of each request.
fn column(server: &Server, name: &str) -> Vec<String> {
    server.requests().iter().map(|request| request.header(name).unwrap_or("-").into()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::copy(&mut flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()), &mut packed).unwrap();
    packed
}

fn sha256(bytes: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
