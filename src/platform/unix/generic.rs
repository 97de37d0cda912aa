//! The functions of `linux/` for any other Unix. Where there is no such call, the caller is told, and does without.
//!
//! The cargo feature `portable-unix` selects this file on Linux too, so that the tests can run it.

use std::fs::File;
use std::io::{self, ErrorKind::Unsupported, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use nix::unistd::{getpgrp, getsid, tcgetpgrp};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::launch::write_number;
use super::process::Process;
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

pub fn list_processes() -> Vec<Process> {
    list(ProcessesToUpdate::All)
}

pub fn find_process(pid: i32) -> Option<Process> {
    list(ProcessesToUpdate::Some(&[Pid::from_u32(pid.cast_unsigned())])).into_iter().find(|found| found.pid == pid)
}

fn list(wanted: ProcessesToUpdate) -> Vec<Process> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(wanted, false, ProcessRefreshKind::nothing().without_tasks());
    let describe = |listed: &sysinfo::Process| Process {
        pid: listed.pid().as_u32().cast_signed(),
        name: listed.name().to_string_lossy().into(),
        is_zombie: listed.status() == ProcessStatus::Zombie,
        parent: listed.parent().map_or(0, |parent| parent.as_u32().cast_signed()),
        started: listed.start_time(),
        // Ignored signals are not listed, so each process is taken for a shell's background job.
        ignored_signals: 1 << (libc::SIGINT - 1) | 1 << (libc::SIGQUIT - 1),
        ..Process::unlisted(listed.pid().as_u32().cast_signed()).unwrap_or_default()
    };
    system.processes().values().filter(|listed| listed.pid().as_u32() > 0).map(describe).collect()
}

pub fn has_variable(pid: i32, entry: &str) -> bool {
    let (Ok(mut system), pid) = (System::new(), Pid::from_u32(pid.cast_unsigned())) else { return false };
    let environment = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, environment);
    system.process(pid).is_some_and(|process| process.environ().iter().any(|own| own == entry))
}

pub fn adopt_orphans() -> bool {
    false
}

pub fn own_binary() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Whether a terminal raised the signal. Async-signal-safe.
///
/// macOS names as the sender whichever process was running, which for a key is the terminal emulator. So a terminal's
/// signal is known by reaching the foreground job from a live process outside the terminal's session.
pub fn sent_by_kernel(info: &libc::siginfo_t) -> bool {
    // SAFETY: the sender's field is set for every signal that dobara handles.
    let sender = unsafe { info.si_pid() };
    let is_terminal_signal = [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP, libc::SIGWINCH].contains(&info.si_signo);
    let is_outside_session = || getsid(Some(nix::unistd::Pid::from_raw(sender))).is_ok_and(|id| Ok(id) != getsid(None));
    let is_in_foreground = || {
        let terminal = open(c"/dev/tty", OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC, Mode::empty());
        terminal.and_then(tcgetpgrp) == Ok(getpgrp())
    };
    sender == 0 || (is_terminal_signal && is_outside_session() && is_in_foreground())
}

pub fn resize_pipe(_: impl AsFd, _: usize) -> bool {
    false
}

pub fn stdout_is_job_log() -> bool {
    false
}

pub fn reopen_stdout() -> io::Result<File> {
    Err(Unsupported.into())
}

pub fn splice_file(_: &File, _offset: u64, _length: usize, _pipe: &File) -> io::Result<usize> {
    Err(Unsupported.into())
}

pub fn peek_stdin_into(_: &PipeWriter) -> io::Result<usize> {
    Err(Unsupported.into())
}

pub fn peek_whole_stdin(_: std::time::Duration) -> io::Result<Option<Vec<u8>>> {
    Err(Unsupported.into())
}

pub fn exchange(_: &File, _: &str, _: &str) -> bool {
    false
}

pub async fn watch_path(_: &Path, _: impl Fn() -> bool) -> io::Result<()> {
    Err(Unsupported.into())
}
