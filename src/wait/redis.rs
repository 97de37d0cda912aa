//! Logs in to Redis and sends `PING`. A server that is loading, busy or cut off from its master answers with an error.
//!
//! Each reply is read as one bounded line, because whatever is on the port may not be Redis.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::service::{Obstacle, ServiceUrl};
use crate::policy::fault::NotReady;
use crate::secrets::MASK;

const MAX_REPLY_BYTES: u64 = 4096;
/// How Redis answers `AUTH` when it has no password, since version 6 and before it.
const NO_PASSWORD_NEEDED: [&str; 2] = ["without any password configured", "but no password is set"];

pub async fn check(stream: TcpStream, url: &ServiceUrl, tls: Option<&Arc<ClientConfig>>) -> Result<(), Obstacle> {
    let Some(config) = tls else { return ping(stream, url).await };
    let name = ServerName::try_from(url.host.to_string().trim_matches(['[', ']']).to_owned())
        .map_err(|_| Obstacle::new(NotReady::Name, "no certificate can have this host's name"))?;
    ping(TlsConnector::from(Arc::clone(config)).connect(name, stream).await?, url).await
}

pub(super) async fn ping(stream: impl AsyncRead + AsyncWrite + Unpin, url: &ServiceUrl) -> Result<(), Obstacle> {
    let mut stream = BufReader::new(stream);
    let mut ask = async |command: &redis::Cmd| -> Result<String, Obstacle> {
        stream.write_all(&command.get_packed_command()).await?;
        stream.flush().await?;
        let mut line = Vec::new();
        if (&mut stream).take(MAX_REPLY_BYTES).read_until(b'\n', &mut line).await? == 0 {
            return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into());
        }
        Ok(String::from_utf8_lossy(line.trim_ascii_end()).into())
    };
    if !url.password.is_empty() || !url.user.is_empty() {
        let user = Some(&url.user).filter(|user| !user.is_empty());
        let reply = ask(redis::cmd("AUTH").arg(user).arg(&url.password)).await?;
        if reply != "+OK" && !NO_PASSWORD_NEEDED.iter().any(|words| reply.contains(words)) {
            return Err(obstacle(&reply, &url.password));
        }
    }
    let mut reply = ask(&redis::cmd("PING")).await?;
    // The server checks permissions before it says whether it has loaded, so only a permitted command can tell.
    if reply.starts_with("-NOPERM") {
        let second = ask(redis::cmd("EXISTS").arg("dobara:ready")).await?;
        if !second.starts_with("-NOPERM") {
            reply = second;
        }
    }
    if matches!(reply.as_str(), "+PONG" | ":0" | ":1") { Ok(()) } else { Err(obstacle(&reply, &url.password)) }
}

fn obstacle(reply: &str, password: &[u8]) -> Obstacle {
    let Some(error) = reply.strip_prefix('-') else {
        return Obstacle::new(NotReady::Protocol, "it is not Redis's; check the port, and whether it needs rediss://");
    };
    // An unknown command is quoted with the start of its arguments, which need not be the whole password.
    let mut error = error.split(", with args").next().unwrap_or_default().to_owned();
    if !password.is_empty() {
        error = error.replace(&*String::from_utf8_lossy(password), MASK);
    }
    match reply.split(' ').next() {
        // The server asks for this before it says whether it has loaded, so it does not show readiness.
        Some("-NOAUTH") => Obstacle::new(NotReady::Login, "it needs a password; write redis://:PASSWORD@HOST"),
        Some("-WRONGPASS") => Obstacle::new(NotReady::Login, &error),
        Some("-NOPERM") => Obstacle::new(NotReady::Login, &format!("{error}; add +ping to the user's ACL")),
        _ => Obstacle::new(NotReady::Unavailable, &error),
    }
}
