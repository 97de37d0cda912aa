//! Plain facts in which the systems differ.

use std::path::{Component, Path, PathBuf, Prefix};

/// Whether a process can be sent a signal, and end by one.
pub const HAS_SIGNALS: bool = cfg!(unix);
/// Whether a command can be shown the bytes of a pipe without their being taken from it.
pub const CAN_PEEK_PIPES: bool = cfg!(all(target_os = "linux", not(feature = "portable-unix")));
pub const HAS_UNIX_SOCKETS: bool = cfg!(unix);
/// Whether file names may ignore case, or refuse `:` and words such as `con`, as on Windows and macOS.
pub const RESTRICTS_FILE_NAMES: bool = cfg!(any(windows, target_vendor = "apple"));

/// The shell that is always there.
pub const SYSTEM_SHELL: &str = if cfg!(windows) { "cmd" } else { "sh" };
/// Where Unix seeks programs when `PATH` is not set.
pub const DEFAULT_PATH: &str = "/usr/bin:/bin";
/// What first asks a command to end.
pub const DEFAULT_SIGNAL: &str = if cfg!(windows) { "BREAK" } else { "TERM" };
/// The usual place of the user's profiles, as messages name it.
pub const PROFILE_DIRECTORY: &str = if cfg!(windows) { r"%APPDATA%\dobara" } else { "~/.config/dobara" };
pub const TEMPORARY_DIRECTORY_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// Whether the path is a Windows device, such as `NUL` or `\\.\pipe\name`. One can be opened, but has no metadata.
pub fn names_device(path: &Path) -> bool {
    let is_device =
        |first: Component| matches!(first, Component::Prefix(prefix) if matches!(prefix.kind(), Prefix::DeviceNS(_)));
    cfg!(windows) && std::path::absolute(path).is_ok_and(|path| path.components().next().is_some_and(is_device))
}

/// Whether the path ends as only that of a directory can.
pub fn ends_in_separator(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().last().is_some_and(|&byte| std::path::is_separator(byte.into()))
}

/// The last segment of a URL as the name of a file. On Windows, `d:x` would be on another drive and `con` a device.
pub fn plain_file_name(segment: &str) -> PathBuf {
    let name = if cfg!(windows) { segment.replace([':', '\\', '*', '|'], "_") } else { segment.into() };
    if names_device(name.as_ref()) { format!("_{name}").into() } else { name.into() }
}
