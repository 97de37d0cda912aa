//! Helper processes: dobara starts itself with a special argument for work that must outlive it.

use std::io::{self, IsTerminal};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};

use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS};

/// A command that runs the helper with this name, out of reach of Ctrl-C. The helper keeps the console only if it may
/// have to write there.
pub fn command(name: &str) -> io::Result<Command> {
    let needs_console = io::stdout().is_terminal() || io::stderr().is_terminal();
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(format!("--{name}")).stdout(Stdio::null()).stderr(Stdio::null());
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | if needs_console { 0 } else { DETACHED_PROCESS });
    Ok(command)
}
