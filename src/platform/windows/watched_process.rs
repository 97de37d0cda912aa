//! Tells whether a process that dobara did not start is still running.

use std::os::windows::io::OwnedHandle;

use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::{PROCESS_SYNCHRONIZE, WaitForSingleObject};

use super::job::open_process;
use super::{has_code, raw};

pub struct WatchedProcess {
    pid: u32,
    /// While the handle is open, no other process can get the id.
    handle: Option<OwnedHandle>,
}

impl WatchedProcess {
    pub fn new(pid: u32) -> Self {
        Self { pid, handle: open_process(pid, PROCESS_SYNCHRONIZE).ok() }
    }

    pub fn has_ended(&self) -> bool {
        match &self.handle {
            // SAFETY: the handle is open.
            Some(handle) => unsafe { WaitForSingleObject(raw(handle), 0) == WAIT_OBJECT_0 },
            // A process that we may not open is refused with another code for as long as it exists.
            None => open_process(self.pid, PROCESS_SYNCHRONIZE)
                .is_err_and(|error| has_code(&error, &[ERROR_INVALID_PARAMETER])),
        }
    }
}
