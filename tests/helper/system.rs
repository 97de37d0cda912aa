//! What the helper does differently on Unix and on Windows.

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io::{stderr, stdin, stdout};
    use std::os::fd::AsFd;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    /// Stdin, stdout and stderr with no buffers.
    pub fn standard_streams() -> [File; 3] {
        [stdin().as_fd(), stdout().as_fd(), stderr().as_fd()].map(|stream| stream.try_clone_to_owned().unwrap().into())
    }

    pub fn detached(command: &mut Command) -> &mut Command {
        // SAFETY: `setsid` is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }
    }

    pub fn ignore_requests_to_stop() {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io::{stderr, stdin, stdout};
    use std::os::windows::io::{AsHandle, AsRawHandle};
    use std::os::windows::process::CommandExt;
    use std::process::Command;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
    use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS};

    /// Stdin, stdout and stderr with no buffers. A child gets only the streams that it is given, as on Unix.
    pub fn standard_streams() -> [File; 3] {
        [stdin().as_handle(), stdout().as_handle(), stderr().as_handle()].map(|stream| {
            // SAFETY: the handle is open.
            unsafe { SetHandleInformation(stream.as_raw_handle(), HANDLE_FLAG_INHERIT, 0) };
            stream.try_clone_to_owned().unwrap().into()
        })
    }

    pub fn detached(command: &mut Command) -> &mut Command {
        command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP)
    }

    pub fn ignore_requests_to_stop() {
        extern "system" fn handled(_: u32) -> i32 {
            1
        }
        // SAFETY: the handler touches nothing.
        unsafe { SetConsoleCtrlHandler(Some(handled), 1) };
    }
}
