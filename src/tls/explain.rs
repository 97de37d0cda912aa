//! TLS errors in plain words, each with its remedy.

use rustls::{AlertDescription, CertificateError, Error};

/// Says why a handshake with an HTTPS server or proxy failed.
pub fn explain(error: &Error) -> String {
    describe(error, "with --cacert", "; or run curl under dobara instead")
}

/// As `explain`, but no flag applies to Redis.
pub fn explain_for_redis(error: &Error) -> String {
    describe(error, "in SSL_CERT_FILE", "")
}

fn describe(error: &Error, where_to_name_root: &str, workaround: &str) -> String {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => format!(
            "no trusted root signed its certificate; name one {where_to_name_root} (a folder of roots needs `openssl rehash`)"
        ),
        Error::InvalidCertificate(CertificateError::Other(refusal)) => refusal.to_string(),
        Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. })
            if presented.is_empty() =>
        {
            "its certificate names no host; issue it again with a subjectAltName".into()
        }
        Error::AlertReceived(AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity) => format!(
            "the server refused the handshake: it may need a client certificate, or have only CBC ciphers or a P-521 \
             key, which dobara does not support; give it AES-GCM and an RSA, P-256 or P-384 key{workaround}"
        ),
        Error::AlertReceived(AlertDescription::ProtocolVersion) | Error::PeerIncompatible(_) => {
            format!("the server has no TLS version or feature in common with this request ({error}){workaround}")
        }
        Error::AlertReceived(AlertDescription::CertificateRequired) => "the server needs a client certificate".into(),
        Error::InvalidMessage(_) => "the reply is not TLS; check the URL's scheme and port".into(),
        other => other.to_string(),
    }
}
