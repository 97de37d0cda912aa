//! Asks a SOCKS proxy for a connection: version 4 or 4a, or version 5 (RFC 1928) with a password (RFC 1929).

use std::io::{Error, Result};
use std::net::IpAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::socket::ByteStream;

const CONNECT: u8 = 1;
const SOCKS4_GRANTED: u8 = 90;
const NO_LOGIN: u8 = 0;
const PASSWORD_LOGIN: u8 = 2;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

pub enum Host<'a> {
    Address(IpAddr),
    /// The proxy resolves it.
    Name(&'a str),
}

/// The user and the password.
pub type Login = (Vec<u8>, Vec<u8>);

pub async fn version4(stream: &mut ByteStream, host: Host<'_>, port: u16, login: Option<Login>) -> Result<()> {
    let user = login.map(|(user, _)| user).unwrap_or_default();
    let (address, name) = match host {
        Host::Address(IpAddr::V4(address)) => (address.octets(), Vec::new()),
        Host::Address(IpAddr::V6(_)) => return Err(Error::other("SOCKS4 cannot reach IPv6; use socks5://")),
        // This impossible address says that a name follows.
        Host::Name(name) => ([0, 0, 0, 1], [name.as_bytes(), &[0]].concat()),
    };
    let request = [&[4, CONNECT][..], &port.to_be_bytes(), &address, &user, &[0], &name].concat();
    match ask::<8>(stream, &request).await? {
        [0, SOCKS4_GRANTED, ..] => Ok(()),
        [0, code, ..] => Err(Error::other(format!("it refused the request (SOCKS4 code {code})"))),
        _ => Err(not_socks()),
    }
}

pub async fn version5(stream: &mut ByteStream, host: Host<'_>, port: u16, login: Option<Login>) -> Result<()> {
    let greeting: &[u8] = if login.is_some() { &[5, 2, NO_LOGIN, PASSWORD_LOGIN] } else { &[5, 1, NO_LOGIN] };
    match (ask(stream, greeting).await?, login) {
        ([5, NO_LOGIN], _) => {}
        ([5, PASSWORD_LOGIN], Some((user, password))) => {
            let request = [vec![1], with_length(&user, "user")?, with_length(&password, "password")?].concat();
            if ask::<2>(stream, &request).await?[1] != 0 {
                return Err(Error::other("it refused the user and password"));
            }
        }
        ([5, _], None) => return Err(Error::other("it wants a login; give one with -U")),
        ([5, _], Some(_)) => return Err(Error::other("it does not take a password as a login")),
        _ => return Err(not_socks()),
    }
    let (kind, address) = match host {
        Host::Address(IpAddr::V4(address)) => (IPV4, address.octets().to_vec()),
        Host::Address(IpAddr::V6(address)) => (IPV6, address.octets().to_vec()),
        Host::Name(name) => (NAME, with_length(name.as_bytes(), "host name")?),
    };
    let request = [&[5, CONNECT, 0, kind][..], &address, &port.to_be_bytes()].concat();
    // The reply ends with the proxy's own address and port, which are of no use here.
    let address_length = match ask(stream, &request).await? {
        [5, 0, _, IPV4] => 4,
        [5, 0, _, IPV6] => 16,
        [5, 0, _, NAME] => stream.read_u8().await?.into(),
        [5, code @ 1..=u8::MAX, ..] => return Err(Error::other(refusal(code))),
        _ => return Err(not_socks()),
    };
    stream.read_exact(&mut vec![0; address_length + 2]).await.map(drop)
}

async fn ask<const REPLY_BYTES: usize>(stream: &mut ByteStream, request: &[u8]) -> Result<[u8; REPLY_BYTES]> {
    let mut reply = [0; REPLY_BYTES];
    stream.write_all(request).await?;
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}

fn with_length(field: &[u8], what: &str) -> Result<Vec<u8>> {
    let length =
        u8::try_from(field.len()).map_err(|_| Error::other(format!("SOCKS5 takes no {what} over 255 bytes")))?;
    Ok([&[length], field].concat())
}

fn refusal(code: u8) -> String {
    let why = match code {
        2 => "its rules do not allow the connection",
        3 | 4 => "it cannot reach the server",
        5 => "the server refused its connection",
        _ => "it opened no connection",
    };
    format!("{why} (SOCKS5 code {code})")
}

fn not_socks() -> Error {
    Error::other("its reply is not in that version of SOCKS")
}
