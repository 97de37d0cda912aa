//! Helper processes: dobara starts itself under another name for work that must outlive it.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::sys::signal::{SigSet, Signal};

use super::watchdog;
use crate::platform::drainer;

/// A command that runs the helper with this name. It is in a process group of its own, out of the terminal's reach.
pub fn command(name: &str) -> io::Result<Command> {
    let mut command = Command::new(super::kernel::own_binary()?);
    command.arg0(name).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(command)
}

/// Does a helper's work, if this process was started as one.
pub fn run_if_named(arguments: &[OsString]) -> Option<io::Result<()>> {
    match arguments {
        [name] if name == drainer::NAME => Some(drain()),
        [name, marker] if name == watchdog::NAME => Some(watchdog::run(marker)),
        _ => None,
    }
}

fn drain() -> io::Result<()> {
    // With `stty tostop`, a write from the background would otherwise stop this process.
    SigSet::from(Signal::SIGTTOU).thread_block()?;
    drainer::run()
}
