//! What the PostgreSQL and Redis checks share: the parts of a URL, and the ways in which an exchange fails.

use std::io;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::policy::fault::{Fault, NotReady};
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::text::printable;

const MAX_QUOTED_CHARS: usize = 300;

/// `SCHEME://[USER[:PASSWORD]@]HOST[:PORT][/DATABASE]`, decoded. The type has no `Debug`, which would show the
/// password.
pub struct ServiceUrl {
    pub scheme: String,
    pub host: Host,
    pub port: u16,
    pub user: Vec<u8>,
    pub password: Vec<u8>,
    pub database: Vec<u8>,
}

/// Why a service is not ready, and the detail.
pub struct Obstacle(pub OutcomeKind, pub String);

impl ServiceUrl {
    /// No error quotes the URL.
    pub fn parse(text: &str, default_port: u16) -> Result<Self, &'static str> {
        const FORM: &str = "write SCHEME://[USER:PASSWORD@]HOST[:PORT][/DB] with one host, \
            and percent-encode special characters in the password";
        let url = Url::parse(text).map_err(|_| FORM)?;
        // A stray `/`, `?` or `#` makes part of a login read as the address, which messages show.
        let is_misread = url[url::Position::BeforePath..].contains('@');
        let host = url.host_str().filter(|host| !is_misread && !host.contains(',')).ok_or(FORM)?;
        if url.query_pairs().any(|(name, _)| matches!(&*name, "host" | "hostaddr" | "port")) {
            return Err("put the host and the port before the path, and not in the query");
        }
        let decoded = |part: &str| percent_decode_str(part).collect::<Vec<u8>>();
        let parsed = Self {
            scheme: url.scheme().into(),
            host: Host::parse(host).map_err(|_| FORM)?,
            port: url.port().unwrap_or(default_port),
            user: decoded(url.username()),
            password: decoded(url.password().unwrap_or_default()),
            database: decoded(url.path().trim_start_matches('/')),
        };
        if parsed.port == 0 || parsed.user.contains(&0) || parsed.database.contains(&0) {
            Err(FORM)
        } else {
            Ok(parsed)
        }
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

impl Obstacle {
    /// `detail` may come from the server.
    pub fn new(why: NotReady, detail: &str) -> Self {
        Self(OutcomeKind::NotReady(why), printable(&detail.chars().take(MAX_QUOTED_CHARS).collect::<String>()))
    }
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        let (fault, detail) = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(cause @ rustls::Error::InvalidCertificate(_)) => (Fault::Certificate, crate::tls::explain(cause)),
            Some(cause) => (Fault::Handshake, crate::tls::explain_for_redis(cause)),
            None if error.kind() == io::ErrorKind::UnexpectedEof => (Fault::Reset, "closed with no answer".into()),
            None => (Fault::Reset, error.to_string()),
        };
        Self(OutcomeKind::Network(fault), detail)
    }
}

impl From<Obstacle> for Outcome {
    fn from(Obstacle(kind, detail): Obstacle) -> Self {
        Self { error: Some(detail), ..kind.into() }
    }
}
