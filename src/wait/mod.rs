//! The targets of `wait`: a URL, a port, a socket, a file, a database or a script. Each attempt checks once.

mod http;
mod postgres;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
mod redis;
mod script;
mod service;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use rustls::ClientConfig;
use tokio::net::TcpStream;

pub use self::http::{HttpCheck, HttpCheckPlan};
pub use self::script::ScriptCheck;
use self::service::Obstacle;
pub use self::service::ServiceUrl;
use crate::http::transport::dial;
use crate::platform::paths::connect_unix_socket;
use crate::platform::threads::on_thread;
use crate::policy::fault::NotReady;
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::target::Target;
use crate::target::control::AttemptControl;
use crate::tls::TlsOptions;

pub enum ReadinessCheck {
    /// `HOST:PORT`.
    Tcp(String),
    Unix(PathBuf),
    File(PathBuf),
    Postgres(ServiceUrl),
    Redis(ServiceUrl),
}

/// A check with what it needs to run.
pub struct ReadinessTarget {
    check: ReadinessCheck,
    tls: Option<Arc<ClientConfig>>,
}

impl ReadinessCheck {
    pub fn uses_tls(&self) -> bool {
        matches!(self, Self::Redis(url) if url.scheme == "rediss")
    }
}

impl fmt::Display for ReadinessCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(f, "tcp://{address}"),
            Self::Unix(path) => write!(f, "unix://{}", path.display()),
            Self::File(path) => write!(f, "file://{}", path.display()),
            Self::Postgres(url) | Self::Redis(url) => write!(f, "{}://{}", url.scheme, url.address()),
        }
    }
}

#[async_trait(?Send)]
impl Target for ReadinessTarget {
    async fn attempt(&self, _number: u64, control: &AttemptControl) -> Result<Outcome> {
        Ok(tokio::select! {
            looked = self.look() => looked?.map_or_else(Outcome::from, |()| OutcomeKind::Exit(0).into()),
            stop = control.stopped() => stop.outcome(),
        })
    }
}

impl ReadinessTarget {
    pub fn new(check: ReadinessCheck, tls: &TlsOptions) -> Result<Self> {
        let tls = check.uses_tls().then(|| tls.config(true).map(Arc::new)).transpose()?;
        Ok(Self { check, tls })
    }

    /// The outer error is dobara's own failure.
    async fn look(&self) -> Result<Result<(), Obstacle>> {
        Ok(match &self.check {
            ReadinessCheck::Tcp(address) => connect(address).await?.map(drop),
            ReadinessCheck::Unix(path) => connect_unix_socket(path).await.map(drop).map_err(because(NotReady::Connect)),
            ReadinessCheck::File(path) => {
                let path = path.clone();
                on_thread(move || path.metadata().map(drop)).await?.map_err(because(NotReady::File))
            }
            ReadinessCheck::Postgres(url) => match connect(&url.address()).await? {
                Ok(stream) => postgres::check(stream, url).await,
                Err(obstacle) => Err(obstacle),
            },
            ReadinessCheck::Redis(url) => match connect(&url.address()).await? {
                Ok(stream) => redis::check(stream, url, self.tls.as_ref()).await,
                Err(obstacle) => Err(obstacle),
            },
        })
    }
}

async fn connect(address: &str) -> Result<Result<TcpStream, Obstacle>> {
    let found = match address.parse() {
        Ok(address) => Ok(vec![address]),
        Err(_) => dial::lookup(address.to_owned()).await?,
    };
    Ok(match found {
        // All at once, so that an address that drops packets does not delay one that answers.
        Ok(addresses) => dial::tcp(addresses, Duration::ZERO).await.map_err(because(NotReady::Connect)),
        Err(error) => Err(because(NotReady::Name)(error)),
    })
}

fn because(why: NotReady) -> impl Fn(std::io::Error) -> Obstacle {
    move |error| Obstacle::new(why, &error.to_string())
}
