//! Where trusted certificates come from. The first handshake reads only the certificates that it needs.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use rustls::pki_types::CertificateDer;

use super::{TlsOptions, certificates};

type Certificates = Vec<CertificateDer<'static>>;

#[derive(Debug)]
pub struct Roots {
    /// The paths that a flag or a variable names. With `None`, the system's are used.
    named: Option<RootPaths>,
    bundle: OnceLock<Certificates>,
    in_directories: OnceLock<Certificates>,
}

#[derive(Clone, Debug)]
struct RootPaths {
    bundle: Option<PathBuf>,
    directories: Vec<PathBuf>,
}

#[cfg(not(any(windows, target_vendor = "apple")))]
fn system_paths() -> RootPaths {
    let system = openssl_probe::probe();
    RootPaths { bundle: system.cert_file, directories: system.cert_dir }
}

/// These systems keep their roots in no file, and check certificates against them themselves.
#[cfg(any(windows, target_vendor = "apple"))]
fn system_paths() -> RootPaths {
    RootPaths { bundle: None, directories: Vec::new() }
}

impl Roots {
    /// `needed` says that a handshake is sure to come, so that a bad variable is worth reporting.
    pub fn locate(tls: &TlsOptions, needed: bool) -> Result<Self> {
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let (file, directories): (Option<PathBuf>, Vec<PathBuf>) =
            match tls.ca_file.clone().or_else(|| variable("CURL_CA_BUNDLE").map(PathBuf::from)) {
                None if tls.ca_directory.is_none() => (
                    variable("SSL_CERT_FILE").map(PathBuf::from),
                    variable("SSL_CERT_DIR").iter().flat_map(std::env::split_paths).collect(),
                ),
                file => (file, tls.ca_directory.iter().cloned().collect()),
            };
        if let Some(directory) = tls.ca_directory.as_ref().filter(|directory| !directory.is_dir()) {
            bail!("--capath {} is not a directory", directory.display());
        }
        let bundle = OnceLock::new();
        if let Some(file) = file.as_ref().filter(|_| needed || tls.ca_file.is_some()) {
            let named_by = if tls.ca_file.is_some() { "--cacert" } else { "CURL_CA_BUNDLE or SSL_CERT_FILE" };
            let _ = bundle.set(certificates(file).with_context(|| format!("cannot use {named_by}"))?);
        }
        let named = (file.is_some() || !directories.is_empty()).then_some(RootPaths { bundle: file, directories });
        Ok(Self { named, bundle, in_directories: OnceLock::new() })
    }

    #[cfg(any(windows, target_vendor = "apple"))]
    pub fn are_the_systems(&self) -> bool {
        self.named.is_none()
    }

    fn paths(&self) -> RootPaths {
        self.named.clone().unwrap_or_else(system_paths)
    }

    pub fn bundle(&self) -> &Certificates {
        self.bundle.get_or_init(|| self.paths().bundle.and_then(|file| certificates(&file).ok()).unwrap_or_default())
    }

    pub fn in_directories(&self) -> &Certificates {
        self.in_directories.get_or_init(|| {
            let entries = self.paths().directories.into_iter().flat_map(std::fs::read_dir).flatten().flatten();
            let files = entries.map(|entry| entry.path()).filter(|path| has_hashed_name(path) && path.is_file());
            files.flat_map(|file| certificates(&file).unwrap_or_default()).collect()
        })
    }
}

/// Whether the file is named as by `openssl rehash`, such as `5ed36f99.0`. OpenSSL reads no other file.
fn has_hashed_name(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()?.split_once('.')).is_some_and(|(hash, number)| {
        hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) && number.parse::<u32>().is_ok()
    })
}
