//! What dobara does when it has been started as a helper process.

use std::ffi::OsString;
use std::io;

use nix::sys::signal::{SigSet, Signal};

use super::watchdog;
use crate::platform::drainer;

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
