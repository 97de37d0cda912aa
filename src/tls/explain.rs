//! TLS errors in plain words, each with its remedy.

use rustls::{CertificateError, Error};

/// Says why a handshake with an HTTPS server or proxy failed.
pub fn explain(error: &Error) -> String {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "no trusted root signed it; name one with --cacert".into()
        }
        other => other.to_string(),
    }
}
