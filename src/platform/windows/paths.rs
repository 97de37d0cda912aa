//! What differs between systems in the form of a path.

use std::io;
use std::path::{Path, PathBuf};

/// The path in a part of an argument, such as what follows the `@` in `-d @FILE`. A path that is not Unicode is taken
/// for a name that no file can have.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("<a path that is not Unicode>"))
}

pub fn fits_unix_socket(_: &Path) -> bool {
    false
}

pub async fn connect_unix_socket(_: &Path) -> io::Result<tokio::net::TcpStream> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Where the user's state is kept unless `--state` says otherwise.
pub fn state_directory() -> Option<PathBuf> {
    Some(user_folder("LOCALAPPDATA", r"AppData\Local")?.join("dobara"))
}

/// Where programs keep the user's settings.
pub fn config_home() -> Option<PathBuf> {
    user_folder("APPDATA", r"AppData\Roaming")
}

fn user_folder(variable: &str, below_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(below_home)))
}
