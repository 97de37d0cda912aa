//! The targets of `wait`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Result, bail};
use url::Url;

use crate::http::address;
use crate::platform::HAS_UNIX_SOCKETS;
use crate::platform::paths::{fits_unix_socket, path_from_bytes};
use crate::wait::{ReadinessCheck, ServiceUrl};

pub const FORMS: &str =
    "HOST:PORT, tcp://HOST:PORT, http(s)://..., postgres://..., redis(s)://..., unix://PATH or file://PATH";

pub enum WaitTarget {
    Http(Url),
    Script(OsString),
    Other(ReadinessCheck),
}

/// No error quotes the target, which may be a database URL with its password.
pub fn parse(target: &OsStr) -> Result<WaitTarget> {
    let path_after = |scheme: &str| -> Option<PathBuf> {
        let path = target.as_encoded_bytes().strip_prefix(scheme.as_bytes())?;
        (!path.is_empty()).then(|| path_from_bytes(path).into())
    };
    if let Some(path) = path_after("file://") {
        return Ok(WaitTarget::Other(ReadinessCheck::File(path)));
    }
    if let Some(path) = path_after("unix://") {
        if !HAS_UNIX_SOCKETS {
            bail!("unix:// is not available on Windows; wait for a TCP port or a file instead");
        }
        if !fits_unix_socket(&path) {
            bail!("the path is too long for a Unix socket; give a relative one");
        }
        return Ok(WaitTarget::Other(ReadinessCheck::Unix(path)));
    }
    let text = target.to_string_lossy();
    let service = |default_port| ServiceUrl::parse(&text, default_port).map_err(anyhow::Error::msg);
    match text.split_once("://").unwrap_or(("tcp", &text)) {
        ("http" | "https", _) => Ok(WaitTarget::Http(address::parse(&text).map_err(anyhow::Error::msg)?)),
        ("postgres" | "postgresql", _) => Ok(WaitTarget::Other(ReadinessCheck::Postgres(service(5432)?))),
        ("redis" | "rediss", _) => Ok(WaitTarget::Other(ReadinessCheck::Redis(service(6379)?))),
        ("tcp", address) if is_host_and_port(address.trim_end_matches('/')) => {
            Ok(WaitTarget::Other(ReadinessCheck::Tcp(address.trim_end_matches('/').into())))
        }
        // wait4x names the kind of check before the target.
        ("tcp", kind @ ("tcp" | "http" | "redis" | "postgres" | "postgresql")) => {
            bail!("'{kind}' is not a whole target; write only {FORMS}")
        }
        ("tcp", "exec") => bail!("to wait until a command succeeds, use --cmd SCRIPT"),
        ("mysql" | "mariadb" | "mongodb" | "amqp" | "kafka", _) => {
            bail!("dobara cannot ask that kind of server; wait for its HOST:PORT, or run its client with --cmd SCRIPT")
        }
        _ => bail!("write {FORMS}; a command goes after --"),
    }
}

pub fn is_host_and_port(address: &str) -> bool {
    address
        .rsplit_once(':')
        .is_some_and(|(host, port)| url::Host::parse(host).is_ok() && port.parse::<std::num::NonZeroU16>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_scheme_makes_a_database_target() {
        for (typed, shown) in [
            ("postgres:5432", "tcp://postgres:5432"),
            ("redis:6379", "tcp://redis:6379"),
            ("file://redis://x", "file://redis://x"),
            ("postgres://me:p@ss@db/app?sslmode=require", "postgres://db:5432"),
            ("rediss://:pass@[::1]/2", "rediss://[::1]:6379"),
        ] {
            assert!(
                matches!(parse(typed.as_ref()), Ok(WaitTarget::Other(check)) if check.to_string() == shown),
                "{typed}"
            );
        }
    }
}
