//! The targets of `wait` other than HTTP: a TCP port, a Unix socket or a file. Each attempt checks once.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::Target;
use super::control::AttemptControl;
use super::dial;
use crate::platform::threads::on_thread;
use crate::policy::fault::NotReady;
use crate::policy::outcome::{Outcome, OutcomeKind};

#[derive(Clone, Debug, PartialEq)]
pub enum ReadinessCheck {
    /// `HOST:PORT`.
    Tcp(String),
    Unix(PathBuf),
    File(PathBuf),
}

#[async_trait(?Send)]
impl Target for ReadinessCheck {
    async fn attempt(&self, _number: u64, control: &AttemptControl) -> Result<Outcome> {
        Ok(tokio::select! {
            looked = self.look() => looked?,
            stop = control.stopped() => stop.outcome(),
        })
    }
}

impl fmt::Display for ReadinessCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(f, "tcp://{address}"),
            Self::Unix(path) => write!(f, "unix://{}", path.display()),
            Self::File(path) => write!(f, "file://{}", path.display()),
        }
    }
}

impl ReadinessCheck {
    async fn look(&self) -> Result<Outcome> {
        let (why, result) = match self {
            Self::Tcp(name) => {
                let found = match name.parse() {
                    Ok(address) => Ok(vec![address]),
                    Err(_) => dial::lookup(name.clone()).await?,
                };
                match found {
                    // All at once, so that an address that drops packets does not delay one that answers.
                    Ok(addresses) => (NotReady::Connect, dial::tcp(addresses, Duration::ZERO).await.map(drop)),
                    Err(error) => (NotReady::Name, Err(error)),
                }
            }
            Self::Unix(path) => (NotReady::Connect, crate::platform::paths::connect_unix_socket(path).await.map(drop)),
            Self::File(path) => {
                let path = path.clone();
                (NotReady::File, on_thread(move || path.metadata().map(drop)).await?)
            }
        };
        Ok(match result {
            Ok(()) => OutcomeKind::Exit(0).into(),
            Err(error) => Outcome { error: Some(error.to_string()), ..OutcomeKind::NotReady(why).into() },
        })
    }
}
