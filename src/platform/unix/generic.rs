//! The functions of `linux/` for any other Unix. Where there is no such call, the caller is told, and does without.

use std::fs::File;
use std::io::{self, ErrorKind::Unsupported, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use super::byte_locks::Operation;
use super::launch::write_number;
use crate::platform::Launch;

pub fn spawn(launch: Launch, own_group: bool, watchdog: Option<BorrowedFd>) -> io::Result<i32> {
    let mut command = launch.into_command();
    if own_group {
        command.process_group(0);
    }
    if let Some(pipe) = watchdog.map(|pipe| pipe.as_raw_fd()) {
        // SAFETY: `write_number` and `getpid` are async-signal-safe, and the pipe is open until `spawn` returns.
        unsafe {
            command.pre_exec(move || {
                write_number(pipe, libc::getpid());
                Ok(())
            })
        };
    }
    Ok(command.spawn()?.id().cast_signed())
}

pub fn adopt_orphans() {}

pub fn own_binary() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn sent_by_kernel(info: &libc::siginfo_t) -> bool {
    // SAFETY: the sender's field is set for every signal that dobara handles.
    unsafe { info.si_pid() == 0 }
}

pub fn resize_pipe(_: impl AsFd, _: usize) -> bool {
    false
}

pub fn reopen_stdout() -> io::Result<File> {
    Err(Unsupported.into())
}

pub fn peek_stdin_into(_: &PipeWriter) -> io::Result<usize> {
    Err(Unsupported.into())
}

pub fn control_open_file_lock(_: &File, _: Operation, _: &mut libc::flock) -> Option<nix::Result<()>> {
    None
}

pub fn exchange(_: &File, _: &str, _: &str) -> bool {
    false
}

pub async fn watch_path(_: &Path, _: impl Fn() -> bool) -> io::Result<()> {
    Err(Unsupported.into())
}
