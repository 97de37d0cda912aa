//! TLS for HTTPS servers, HTTPS proxies and Redis: which certificates are trusted, and which one dobara presents.

mod chain;
mod explain;
mod roots;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct as Signed, Error, SignatureScheme};

pub use self::explain::{explain, explain_for_redis};
use self::roots::Roots;
use crate::encoding::decode;
use crate::platform::small_file;

#[derive(Default)]
pub struct TlsOptions {
    pub insecure: bool,
    pub proxy_insecure: bool,
    /// With `ca_directory`, replaces the roots that the environment and the system name.
    pub ca_file: Option<PathBuf>,
    pub ca_directory: Option<PathBuf>,
    /// The certificate's file and the key's.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub only_tls13: bool,
}

type SignatureCheck = Result<HandshakeSignatureValid, Error>;

#[derive(Debug)]
struct Verifier {
    algorithms: WebPkiSupportedAlgorithms,
    /// `None` accepts any certificate, as `-k` asks.
    roots: Option<Roots>,
}

impl TlsOptions {
    /// `needed` says that a handshake is sure to come, so that a bad variable is worth reporting.
    pub fn config(&self, needed: bool) -> Result<ClientConfig> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but starts several times faster")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = self.verifier(self.insecure, needed, &provider)?;
        let versions = if self.only_tls13 { &[&rustls::version::TLS13][..] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(versions)?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                builder.with_client_cert_resolver(Arc::new(identity(certificate, key, &provider)?))
            }
            None => builder.with_no_client_auth(),
        };
        config.resumption = Resumption::disabled();
        Ok(config)
    }

    /// How an HTTPS proxy is checked, if that differs from `servers`. `-k` must not give a proxy's login to anyone.
    pub fn proxy_config(&self, servers: &ClientConfig) -> Result<Option<ClientConfig>> {
        if self.proxy_insecure == self.insecure {
            return Ok(None);
        }
        let mut config = servers.clone();
        let verifier = self.verifier(self.proxy_insecure, true, servers.crypto_provider())?;
        config.dangerous().set_certificate_verifier(verifier);
        Ok(Some(config))
    }

    fn verifier(
        &self,
        insecure: bool,
        needed: bool,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Arc<dyn ServerCertVerifier>> {
        Ok(match (!insecure).then(|| Roots::locate(self, needed)).transpose()? {
            #[cfg(any(windows, target_vendor = "apple"))]
            Some(roots) if roots.are_the_systems() => {
                Arc::new(rustls_platform_verifier::Verifier::new(Arc::clone(provider))?)
            }
            roots => Arc::new(Verifier { algorithms: provider.signature_verification_algorithms, roots }),
        })
    }
}

/// The comments around the blocks may be in any encoding.
fn pem(path: &Path) -> Result<Vec<u8>> {
    Ok(decode(&small_file::bytes(path)?, None))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(&pem(path)?).flatten().collect();
    if found.is_empty() {
        bail!("{} holds no certificate in PEM form", path.display());
    }
    Ok(found)
}

fn identity(certificate: &Path, key: &Path, provider: &CryptoProvider) -> Result<SingleCertAndKey> {
    let chain = certificates(certificate)?;
    let private = PrivateKeyDer::from_pem_slice(&pem(key)?)
        .map_err(|_| anyhow!("{} holds no unencrypted private key in PEM form; name one with --key", key.display()))?;
    let signer = provider.key_provider.load_private_key(private);
    let certified = CertifiedKey::new(chain, signer.with_context(|| format!("cannot use the key {}", key.display()))?);
    if certified.keys_match() == Err(rustls::InconsistentKeys::KeyMismatch.into()) {
        bail!("the key {} is not that of the certificate {}", key.display(), certificate.display());
    }
    Ok(certified.into())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let verify = |roots| chain::verify(leaf, intermediates, roots, self.algorithms.all, now);
        // A directory mostly repeats the bundle in a hundred files, so it is read only if the bundle fails.
        verify(roots.bundle()).or_else(|first| {
            verify(roots.in_directories())
                .map_err(|second| if first == CertificateError::UnknownIssuer.into() { second } else { first })
        })?;
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, message: &[u8], leaf: &CertificateDer<'_>, signed: &Signed) -> SignatureCheck {
        self.unless_insecure(verify_tls12_signature(message, leaf, signed, &self.algorithms))
    }

    fn verify_tls13_signature(&self, message: &[u8], leaf: &CertificateDer<'_>, signed: &Signed) -> SignatureCheck {
        self.unless_insecure(verify_tls13_signature(message, leaf, signed, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// Under `-k`, signatures are not checked either, because the certificate may be too old or unusual to parse.
    fn unless_insecure(&self, checked: SignatureCheck) -> SignatureCheck {
        if self.roots.is_some() { checked } else { Ok(HandshakeSignatureValid::assertion()) }
    }
}
