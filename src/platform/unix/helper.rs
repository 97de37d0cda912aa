//! Helper processes: dobara starts itself under another name for work that must outlive it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// A command that runs the helper with this name, in a process group of its own, out of the terminal's reach.
pub fn command(name: &str) -> io::Result<Command> {
    let mut command = Command::new(super::kernel::own_binary()?);
    command.arg0(name).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(command)
}
