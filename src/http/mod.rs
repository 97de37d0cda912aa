//! HTTP, in layers. Each folder uses only those before it.
//!
//! - `request/`: what is to be sent, and which credentials each server may see.
//! - `transport/`: connections, direct or through a proxy.
//! - `client/`: sends a request and follows its redirects. The request target, pings and `wait` all call it.
//! - `download/`: decodes, checks, stores and resumes a body.
//! - `judge.rs`: turns a reply into an outcome.
//! - `target/`: the request of `dobara http`, as the engine retries it.

pub mod address;
pub mod client;
pub mod date;
pub mod download;
pub mod fault;
pub mod head;
pub mod judge;
pub mod request;
pub mod target;
pub mod transport;
