//! Whom to trust and how to prove who we are. Roots are read at the first handshake, and only as far as it needs.

mod explain;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

pub use self::explain::explain;
use crate::os::small_file;

#[derive(Default)]
pub struct Tls {
    pub insecure: bool,
    /// With `ca_directory`, replaces the roots that the environment and the system name.
    pub ca_file: Option<PathBuf>,
    pub ca_directory: Option<PathBuf>,
    /// The certificate's file and the key's.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub only_tls13: bool,
}

#[derive(Debug)]
struct Verifier {
    algorithms: WebPkiSupportedAlgorithms,
    /// `None` trusts anyone.
    trust: Option<Trust>,
}

#[derive(Debug)]
struct Trust {
    /// `None` means the system's.
    places: Option<(Option<PathBuf>, Vec<PathBuf>)>,
    bundle: OnceLock<Roots>,
    /// A directory mostly repeats the bundle in a hundred files, so it is read only if the bundle falls short.
    loose: OnceLock<Roots>,
}

#[derive(Debug)]
struct Roots {
    store: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Tls {
    /// `needed` says that a handshake is sure to come, so that a bad variable is worth reporting.
    pub fn config(&self, needed: bool) -> Result<ClientConfig> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but starts several times faster")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let trust = (!self.insecure).then(|| self.trust(needed)).transpose()?;
        let verifier = Verifier { algorithms: provider.signature_verification_algorithms, trust };
        let versions = if self.only_tls13 { &[&rustls::version::TLS13][..] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(versions)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                builder.with_client_cert_resolver(Arc::new(identity(certificate, key, &provider)?))
            }
            None => builder.with_no_client_auth(),
        };
        config.resumption = Resumption::disabled();
        Ok(config)
    }

    fn trust(&self, needed: bool) -> Result<Trust> {
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let (file, directories): (Option<PathBuf>, Vec<PathBuf>) =
            match self.ca_file.clone().or_else(|| variable("CURL_CA_BUNDLE").map(PathBuf::from)) {
                None if self.ca_directory.is_none() => (
                    variable("SSL_CERT_FILE").map(PathBuf::from),
                    variable("SSL_CERT_DIR").iter().flat_map(std::env::split_paths).collect(),
                ),
                file => (file, self.ca_directory.iter().cloned().collect()),
            };
        if let Some(directory) = self.ca_directory.as_ref().filter(|directory| !directory.is_dir()) {
            bail!("--capath {} is not a directory", directory.display());
        }
        let bundle = OnceLock::new();
        if let Some(file) = file.as_ref().filter(|_| needed || self.ca_file.is_some()) {
            let named_by = if self.ca_file.is_some() { "--cacert" } else { "CURL_CA_BUNDLE or SSL_CERT_FILE" };
            let _ = bundle.set(Roots::new(certificates(file).with_context(|| format!("cannot use {named_by}"))?));
        }
        let places = (file.is_some() || !directories.is_empty()).then_some((file, directories));
        Ok(Trust { places, bundle, loose: OnceLock::new() })
    }
}

/// The comments around the blocks may be in any encoding.
fn pem(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = small_file::bytes(path)?;
    if bytes.starts_with(b"\xef\xbb\xbf") {
        bytes.drain(..3);
    }
    Ok(bytes)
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

impl Trust {
    fn places(&self) -> (Option<PathBuf>, Vec<PathBuf>) {
        self.places.clone().unwrap_or_else(|| {
            let system = openssl_probe::probe();
            (system.cert_file, system.cert_dir)
        })
    }

    fn bundle(&self) -> &Roots {
        self.bundle
            .get_or_init(|| Roots::new(self.places().0.and_then(|file| certificates(&file).ok()).unwrap_or_default()))
    }

    fn loose(&self) -> &Roots {
        let load = |directory: &PathBuf| rustls_native_certs::load_certs_from_paths(None, Some(directory)).certs;
        self.loose.get_or_init(|| Roots::new(self.places().1.iter().flat_map(load).collect()))
    }
}

impl Roots {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().map(|certificate| CertificateDer::from(&**certificate)));
        Self { store, certificates }
    }
}

/// Whether the error means only that no root vouches for the certificate. Its dates are checked before either.
fn lacks_a_root(error: &Error) -> bool {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        Error::InvalidCertificate(CertificateError::Other(other)) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(own)?;
        for roots in [Trust::bundle, Trust::loose] {
            let roots = roots(trust);
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots.store,
                intermediates,
                now,
                self.algorithms.all,
            ) {
                Err(error) if !lacks_a_root(&error) => return Err(error),
                // As in curl, a self-signed certificate is trusted by naming it as a root.
                Err(_) if !roots.certificates.contains(own) => {}
                _ => return verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion()),
            }
        }
        Err(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_insecure(verify_tls12_signature(message, certificate, signed, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_insecure(verify_tls13_signature(message, certificate, signed, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// `-k` is for certificates too old or odd even to parse, too.
    fn unless_insecure(
        &self,
        checked: Result<HandshakeSignatureValid, Error>,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.trust.is_some() { checked } else { Ok(HandshakeSignatureValid::assertion()) }
    }
}
