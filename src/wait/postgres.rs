//! Asks PostgreSQL for a session, and judges its first answer as libpq's `PQping` and so `pg_isready` do.
//!
//! A server that is not taking sessions says so before it looks at the login or at encryption. So the check needs no
//! password and no TLS, and any other refusal shows that the server is up.

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::service::{Obstacle, ServiceUrl};
use crate::policy::fault::NotReady;

const PROTOCOL_3_0: u32 = 3 << 16;
const CANNOT_CONNECT_NOW: &[u8] = b"57P03";
/// libpq takes a longer first message as a sign of another protocol, and these are its bounds.
const MAX_AUTHENTICATION_BYTES: u32 = 2000;
const MAX_ERROR_BYTES: u32 = 30_000;

pub async fn check(mut stream: impl AsyncRead + AsyncWrite + Unpin, url: &ServiceUrl) -> Result<(), Obstacle> {
    stream.write_all(&startup_message(url)).await?;
    let not_postgres = || Obstacle::new(NotReady::Protocol, "it is not PostgreSQL's; check the port");
    let length = match (stream.read_u8().await?, stream.read_u32().await?) {
        (b'R', 8..=MAX_AUTHENTICATION_BYTES) => return Ok(()),
        (b'E', length @ 8..=MAX_ERROR_BYTES) => length,
        _ => return Err(not_postgres()),
    };
    // The length counts its own four bytes.
    let mut error = vec![0; length as usize - 4];
    stream.read_exact(&mut error).await?;
    let field = |tag: u8| error.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(&[tag]));
    match field(b'C').filter(|code| code.len() == CANNOT_CONNECT_NOW.len()) {
        Some(CANNOT_CONNECT_NOW) => {
            Err(Obstacle::new(NotReady::Unavailable, &String::from_utf8_lossy(field(b'M').unwrap_or_default())))
        }
        Some(_) => Ok(()),
        None => Err(not_postgres()),
    }
}

fn startup_message(url: &ServiceUrl) -> Vec<u8> {
    let user: &[u8] = if url.user.is_empty() { b"postgres" } else { &url.user };
    let database = if url.database.is_empty() { user } else { &url.database };
    let parameters = [b"user\0", user, b"\0database\0", database, b"\0application_name\0dobara\0\0"].concat();
    let length = u32::try_from(parameters.len() + 8).unwrap_or(u32::MAX);
    [&length.to_be_bytes()[..], &PROTOCOL_3_0.to_be_bytes(), &parameters].concat()
}
