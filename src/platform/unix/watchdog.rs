//! A helper process that kills a command's tree if dobara is killed outright while it holds a slot.
//!
//! The watchdog reads a pipe that only dobara holds open, so the pipe's end means that dobara has died. The watchdog
//! has a copy of the lock file's descriptor, so the slot stays taken until the tree is gone and the watchdog exits.
//!
//! By then the tree's orphans belong to init. The orphans are found by their process group, and by a variable that the
//! command is started with.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Child;
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use super::kernel;
use super::process::Process;
use super::process_table::ProcessTable;
use crate::platform::HeldSlot;

pub const NAME: &str = "dobara-watchdog";

const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Watchdog {
    process: Child,
    /// The reading end is kept so that a write cannot raise PIPE.
    pipe: (PipeReader, PipeWriter),
    marker: String,
    slot: HeldSlot,
}

impl Watchdog {
    /// `marker` is the `NAME=VALUE` that the command is started with. This fails if dobara cannot start itself.
    pub fn start(marker: String, mut slot: HeldSlot) -> io::Result<Self> {
        let pipe = io::pipe()?;
        let mut command = super::helper::command(NAME)?;
        command.arg(&marker).stdin(pipe.0.try_clone()?);
        // The lock file is inherited and not duplicated, because on some systems closing a duplicate releases the
        // locks.
        let lock_file = slot.lock_file.as_mut().map(|file| file.borrow_and_update().clone());
        let set_flags =
            |flags: FdFlag| lock_file.iter().try_for_each(|file| fcntl(file, FcntlArg::F_SETFD(flags)).map(drop));
        set_flags(FdFlag::empty())?;
        let process = command.spawn();
        set_flags(FdFlag::FD_CLOEXEC)?;
        Ok(Self { process: process?, pipe, marker, slot })
    }

    /// Hands over to a new watchdog each time that the slot moves to a new lock file.
    pub async fn follow_lock_file(&mut self, leader: i32) -> std::convert::Infallible {
        while let Some(file) = &mut self.slot.lock_file
            && file.changed().await.is_ok()
        {
            if let Ok(mut next) = Self::start(self.marker.clone(), self.slot.clone())
                && next.pipe.1.write_all(&leader.to_ne_bytes()).is_ok()
            {
                *self = next;
            }
        }
        std::future::pending().await
    }

    /// The command writes its own id here before `exec`, so there is no moment at which it runs unwatched.
    pub fn pipe(&self) -> BorrowedFd<'_> {
        self.pipe.1.as_fd()
    }

    pub fn pid(&self) -> i32 {
        self.process.id().cast_signed()
    }
}

impl Drop for Watchdog {
    /// The kill comes before the pipe is closed, so a daemon that the command left is safe.
    fn drop(&mut self) {
        let _ = self.process.kill();
    }
}

pub fn run(marker: &OsStr) -> io::Result<()> {
    let mut message = Vec::new();
    io::stdin().read_to_end(&mut message)?;
    let Some(leader) = message.try_into().ok().map(i32::from_ne_bytes).filter(|pid| *pid > 1) else { return Ok(()) };
    let mut members = Vec::from_iter(Process::unlisted(leader));
    let (mut pause, mut empty_scans) = (Duration::from_millis(1), 0);
    // One scan can miss a process that forks and exits in the middle of it.
    while empty_scans < 2 {
        let mut table = ProcessTable::read();
        let known = members.iter().map(|member| member.pid).filter(|pid| *pid > 0);
        let hidden: Vec<Process> = known.chain([-leader]).filter_map(|pid| table.unlisted(pid)).collect();
        let is_root = |process: &Process| {
            process.group == leader
                || members.iter().any(|member| member.is(process))
                || kernel::has_variable(process.pid, &marker.to_string_lossy())
        };
        members = [table.take_trees(is_root, |_| false), hidden].concat();
        members.iter().for_each(Process::kill);
        empty_scans = if members.is_empty() { empty_scans + 1 } else { 0 };
        if !members.is_empty() {
            // A process of another user cannot be killed, and is waited for.
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
    Ok(())
}
