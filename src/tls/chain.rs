//! Decides whether a server's certificate is trusted.
//!
//! webpki builds the chain and checks its signatures, but it takes any root on trust and does not read key usage.
//! The checks that OpenSSL makes on top of that are made here, on the certificates of the chain alone.

use std::cell::RefCell;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, UnixTime};
use rustls::{CertificateError, Error, OtherError};
use webpki::{EndEntityCert, VerifiedPath};
use x509_cert::Version;
use x509_cert::certificate::{CertificateInner, Raw, TbsCertificateInner};
use x509_cert::der::Decode;
use x509_cert::der::asn1::BitStringRef;
use x509_cert::der::oid::ObjectIdentifier as Oid;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage};

const SERVER_AUTH: Oid = Oid::new_unwrap("1.3.6.1.5.5.7.3.1");
const NETSCAPE_TYPE: Oid = Oid::new_unwrap("2.16.840.1.113730.1.1");
/// The bit of a Netscape certificate type that allows a server.
const NETSCAPE_SERVER: u8 = 0x40;

/// `why` is a sentence for the user.
fn refusal(why: impl Into<String>) -> Error {
    CertificateError::Other(OtherError(Arc::new(std::io::Error::other(why.into())))).into()
}

#[derive(Clone, Copy)]
enum Role {
    Server,
    /// The number counts the intermediate certificates between this one and the server's.
    Issuer(usize),
}

/// Checks everything but the host's name.
pub fn verify(
    leaf: &CertificateDer<'_>,
    intermediates: &[CertificateDer<'_>],
    roots: &[CertificateDer<'_>],
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    now: UnixTime,
) -> Result<(), Error> {
    let server = EndEntityCert::try_from(leaf).map_err(translate)?;
    let check = |whose: &str, der: &[u8], role| check(der, role, now).map_err(|why| refusal(format!("{whose} {why}")));
    check("its certificate", leaf, Role::Server)?;
    // As in curl, a certificate that is itself among the roots needs no issuer.
    if roots.contains(leaf) {
        return Ok(());
    }
    let (roots, anchors): (Vec<_>, Vec<_>) =
        roots.iter().filter_map(|root| Some((root, webpki::anchor_from_trusted_cert(root).ok()?))).unzip();
    let check_issuers = |path: &VerifiedPath<'_>| {
        let mut below = 0;
        for intermediate in path.intermediate_certificates() {
            check("an intermediate certificate", &intermediate.der(), Role::Issuer(below))?;
            below += usize::from(intermediate.subject() != intermediate.issuer());
        }
        // A renewed root has the same anchor as the old one, so only its position tells them apart.
        let position = anchors.iter().position(|anchor| std::ptr::eq(anchor, path.anchor()));
        let root = roots[position.ok_or(CertificateError::UnknownIssuer)?];
        check("the trusted certificate that signed it", root, Role::Issuer(below))
    };
    // webpki goes on to other chains after a refusal, and keeps only its own kind of error.
    let refused = RefCell::new(None);
    let accept = |path: &VerifiedPath<'_>| {
        check_issuers(path).map_err(|error| {
            refused.replace(Some(error));
            webpki::Error::UnknownIssuer
        })
    };
    let usage = webpki::KeyUsage::server_auth();
    let verified = server.verify_for_usage(algorithms, &anchors, intermediates, now, usage, None, Some(&accept));
    verified.map(drop).map_err(|error| refused.take().unwrap_or_else(|| translate(error)))
}

fn check(der: &[u8], role: Role, now: UnixTime) -> Result<(), String> {
    let malformed = |error| format!("is malformed: {error}");
    let certificate = CertificateInner::<Raw>::from_der(der).map_err(malformed)?;
    let fields = certificate.tbs_certificate();
    let (from, until) = (fields.validity().not_before, fields.validity().not_after);
    if now.as_secs() < from.to_unix_duration().as_secs() {
        return Err(format!("is not valid until {from}; check this machine's clock"));
    }
    if now.as_secs() > until.to_unix_duration().as_secs() {
        return Err(format!("expired at {until}"));
    }
    let mut extensions = fields.extensions().into_iter().flatten();
    if let Some(unknown) = extensions.find(|extension| extension.critical && !is_known(extension.extn_id)) {
        return Err(format!("has an unknown critical extension, {}", unknown.extn_id));
    }
    unfit_for(role, fields).map_err(malformed)?.map_or(Ok(()), |why| Err(why.into()))
}

/// The extensions for key usage, names, constraints, revocation lists and policies may be critical.
fn is_known(id: Oid) -> bool {
    matches!(id.as_bytes(), [0x55, 0x1d, 15 | 17 | 19 | 30 | 31 | 32 | 33 | 36 | 37 | 54]) || id == NETSCAPE_TYPE
}

fn unfit_for(role: Role, fields: &TbsCertificateInner<Raw>) -> x509_cert::der::Result<Option<&'static str>> {
    if fields.get_extension::<ExtendedKeyUsage>()?.is_some_and(|(_, purposes)| !purposes.0.contains(&SERVER_AUTH)) {
        return Ok(Some("is not for servers: its extended key usage lacks serverAuth"));
    }
    let usage = fields.get_extension::<KeyUsage>()?.map(|(_, usage)| usage);
    let Role::Issuer(below) = role else {
        if let Some(kind) = fields.extensions().into_iter().flatten().find(|found| found.extn_id == NETSCAPE_TYPE) {
            let bits = BitStringRef::from_der(kind.extn_value.as_bytes())?;
            if bits.raw_bytes().first().is_none_or(|bits| bits & NETSCAPE_SERVER == 0) {
                return Ok(Some("is not for servers, by its Netscape certificate type"));
            }
        }
        let serves = usage.is_none_or(|may| may.digital_signature() || may.key_encipherment() || may.key_agreement());
        return Ok((!serves).then_some("is not for servers: its key usage lacks digitalSignature"));
    };
    let constraints = fields.get_extension::<BasicConstraints>()?.map(|(_, constraints)| constraints);
    // Roots that are older than basic constraints are known by their key usage or their version.
    let is_old_root = usage.is_some() || (fields.version() == Version::V1 && fields.subject() == fields.issuer());
    Ok(if !constraints.as_ref().map_or(is_old_root, |constraints| constraints.ca) {
        Some("is not a certificate authority (CA:TRUE), so it is trusted only as itself")
    } else if usage.is_some_and(|may| !may.key_cert_sign()) {
        Some("may not sign certificates: its key usage lacks keyCertSign")
    } else if constraints.and_then(|found| found.path_len_constraint).is_some_and(|most| below > most.into()) {
        Some("allows fewer intermediate certificates than the chain has (pathlen)")
    } else {
        None
    })
}

fn translate(error: webpki::Error) -> Error {
    use webpki::Error::*;
    refusal(match error {
        // A self-signed server's certificate is often marked as an authority's, and the remedy is to name it as a root.
        UnknownIssuer | CaUsedAsEndEntity => return CertificateError::UnknownIssuer.into(),
        UnsupportedCertVersion => {
            "its certificate is X.509 version 1, which cannot be checked; issue it again with a subjectAltName"
        }
        UnsupportedCriticalExtension => "a certificate in its chain has an unknown critical extension",
        CertExpired { .. } | InvalidCertValidity => "an intermediate certificate has expired",
        CertNotValidYet { .. } => "an intermediate certificate is not valid yet; check this machine's clock",
        EndEntityUsedAsCa => "it was signed by a certificate that is not a certificate authority (CA:TRUE)",
        PathLenConstraintViolated => "its chain has more intermediate certificates than an issuer allows (pathlen)",
        NameConstraintViolation => "its certificate has a name that its issuer may not vouch for",
        RequiredEkuNotFoundContext(_) => "an intermediate certificate's extended key usage lacks serverAuth",
        InvalidSignatureForPublicKey => "a signature in its chain is wrong, or was made by an RSA key under 2048 bits",
        UnsupportedSignatureAlgorithmContext(_) | UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
            "its chain is signed in a way that is not supported, such as with SHA-1 or a P-521 key; \
             issue it again with SHA-256 and an RSA, P-256 or P-384 key"
        }
        other => return refusal(format!("a certificate in its chain is malformed ({other})")),
    })
}

#[cfg(all(test, not(any(windows, target_vendor = "apple"))))]
mod tests {
    use super::*;

    /// A parser that is too strict would cut users off from public servers.
    #[test]
    #[ignore = "needs the system's bundle of roots"]
    fn every_system_root_that_is_in_date_may_sign() {
        let roots = crate::tls::certificates(&openssl_probe::probe().cert_file.unwrap()).unwrap();
        let refused = roots.iter().filter_map(|root| check(root, Role::Issuer(0), UnixTime::now()).err());
        assert_eq!(refused.filter(|why| !why.starts_with("expired")).collect::<Vec<_>>(), [""; 0]);
    }
}
