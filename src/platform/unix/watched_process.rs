//! Tells whether a process that dobara did not start is still running.

use nix::errno::Errno;
use nix::unistd::{Pid, getpgid};

use super::kernel;
use super::process::Process;

pub struct WatchedProcess(Process);

impl WatchedProcess {
    /// `pid` is from 1 to `i32::MAX`.
    pub fn new(pid: u32) -> Self {
        let pid = pid.cast_signed();
        Self(kernel::find_process(pid).unwrap_or(Process { pid, ..Process::default() }))
    }

    /// A zombie has ended, and so has a process whose id now belongs to another.
    pub fn has_ended(&self) -> bool {
        match kernel::find_process(self.0.pid) {
            Some(found) => found.is_zombie || !found.is(&self.0),
            // The process may only be hidden. macOS lists no zombie and lets `kill` find one, but `getpgid` does not.
            None => getpgid(Some(Pid::from_raw(self.0.pid))) == Err(Errno::ESRCH),
        }
    }
}
