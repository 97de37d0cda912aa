//! Things that `wait` can watch, other than HTTP: each attempt looks once.

use std::path::PathBuf;
use std::{fmt, io};

use anyhow::Result;
use async_trait::async_trait;
use tokio::net::{TcpStream, UnixStream, lookup_host};

use super::Target;
use super::control::Control;
use crate::policy::fault::NotReady;
use crate::policy::outcome::{Kind, Outcome};

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// `HOST:PORT`.
    Tcp(String),
    Unix(PathBuf),
    File(PathBuf),
}

#[async_trait(?Send)]
impl Target for Probe {
    async fn attempt(&self, _number: u64, control: &Control) -> Result<Outcome> {
        Ok(tokio::select! {
            looked = self.look() => looked.map_or_else(|failure| failure, |()| Kind::Exit(0).into()),
            stop = control.stopped() => stop.outcome(),
        })
    }

    async fn settle(&self, _number: u64, _succeeded: bool) -> Result<()> {
        Ok(())
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(f, "tcp://{address}"),
            Self::Unix(path) => write!(f, "unix://{}", path.display()),
            Self::File(path) => write!(f, "file://{}", path.display()),
        }
    }
}

impl Probe {
    async fn look(&self) -> Result<(), Outcome> {
        match self {
            Self::Tcp(address) => {
                let addresses = lookup_host(address).await.map_err(not_ready(NotReady::Name))?;
                // All at once, so that an address that drops packets does not hide one that answers.
                let tries: Vec<_> = addresses.map(|address| Box::pin(connect(address))).collect();
                if tries.is_empty() {
                    return Err(not_ready(NotReady::Name)(io::ErrorKind::NotFound.into()));
                }
                futures_util::future::select_ok(tries).await.map(drop).map_err(not_ready(NotReady::Connect))
            }
            Self::Unix(path) => UnixStream::connect(path).await.map(drop).map_err(not_ready(NotReady::Connect)),
            Self::File(path) => tokio::fs::metadata(path).await.map(drop).map_err(not_ready(NotReady::File)),
        }
    }
}

async fn connect(address: std::net::SocketAddr) -> io::Result<()> {
    let stream = TcpStream::connect(address).await?;
    // A closed local port can be handed out as our own, and the socket then connects to itself.
    if stream.local_addr()? == address { Err(io::ErrorKind::ConnectionRefused.into()) } else { Ok(()) }
}

fn not_ready(why: NotReady) -> impl Fn(io::Error) -> Outcome {
    move |error| Outcome { error: Some(error.to_string()), ..Kind::NotReady(why).into() }
}
