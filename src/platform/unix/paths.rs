//! What differs between systems in the form of a path.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The path in a part of an argument, such as what follows the `@` in `-d @FILE`.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether the path is short enough to be the address of a Unix socket.
pub fn fits_unix_socket(path: &Path) -> bool {
    std::os::unix::net::SocketAddr::from_pathname(path).is_ok()
}

pub async fn connect_unix_socket(path: &Path) -> std::io::Result<tokio::net::UnixStream> {
    tokio::net::UnixStream::connect(path).await
}

/// Where the user's state is kept unless `--state` says otherwise. Without `HOME`, the user database says where `~` is.
pub fn state_directory() -> Option<PathBuf> {
    Some(std::env::home_dir().filter(|home| home.is_absolute())?.join(".local/state/dobara"))
}

/// Where programs keep the user's settings.
pub fn config_home() -> Option<PathBuf> {
    let configured = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    configured.or_else(|| Some(std::env::home_dir()?.join(".config")))
}
