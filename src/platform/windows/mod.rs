//! The platform layer for Windows.

mod batch;
pub mod byte_locks;
pub mod descriptors;
pub mod disk;
pub mod file_id;
pub mod files;
pub mod helper;
pub mod helper_main;
pub mod host;
pub mod input_pipe;
mod job;
mod launch;
pub mod paths;
pub mod pipe;
pub mod process_tree;
pub mod pty;
pub mod signals;
pub mod stand_in;
pub mod state_dir;
mod stdio;
pub mod terminal;
pub mod watched_process;

use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::HANDLE;

/// An open file or pipe that a command gets as one of its standard streams.
pub type Redirect = OwnedHandle;

/// The handle is valid for as long as `owner` is.
fn raw(owner: &impl AsHandle) -> HANDLE {
    owner.as_handle().as_raw_handle()
}

/// The result of a call that returns zero when it fails.
fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn has_code(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&code.cast_unsigned()))
}
