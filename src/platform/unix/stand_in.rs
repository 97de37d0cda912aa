//! A child for which dobara stands in: a signal that is meant to end the one goes to the other.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use libc::c_int;
use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

use super::signals;
use crate::platform::Launch;
use crate::policy::outcome::OutcomeKind;

const PASSED_ON: [Signal; 4] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];

static CHILD: AtomicI32 = AtomicI32::new(0);
static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Only one may exist at a time.
pub struct StandIn {
    child: Child,
    earlier_actions: Vec<(Signal, SigAction)>,
}

impl StandIn {
    pub fn start(launch: Launch) -> io::Result<Self> {
        let child = launch.into_command().spawn()?;
        CHILD.store(child.id().cast_signed(), SeqCst);
        let action = SigAction::new(SigHandler::Handler(pass_on), SaFlags::SA_RESTART, SigSet::empty());
        // SAFETY: `pass_on` is async-signal-safe.
        let catch = |signal| Ok((signal, unsafe { sigaction(signal, &action) }?));
        Ok(Self { child, earlier_actions: PASSED_ON.into_iter().map(catch).collect::<io::Result<_>>()? })
    }

    pub fn has_ended(&mut self) -> io::Result<bool> {
        let has_ended = self.child.try_wait()?.is_some();
        if has_ended {
            CHILD.store(0, SeqCst);
        }
        Ok(has_ended)
    }

    /// How the child ended, and whether it was told to.
    pub fn wait(mut self) -> io::Result<(OutcomeKind, bool)> {
        let status = self.child.wait();
        CHILD.store(0, SeqCst);
        for (signal, action) in &self.earlier_actions {
            // SAFETY: the action is the one that was in force before.
            unsafe { sigaction(*signal, action) }?;
        }
        Ok((outcome(status?), WAS_INTERRUPTED.load(SeqCst)))
    }
}

fn outcome(status: ExitStatus) -> OutcomeKind {
    match status.signal() {
        Some(signal) => OutcomeKind::Signal(signals::by_number(signal)),
        None => OutcomeKind::Exit(status.code().unwrap_or(1).cast_unsigned()),
    }
}

extern "C" fn pass_on(signal: c_int) {
    WAS_INTERRUPTED.store(true, SeqCst);
    let (child, errno) = (CHILD.load(SeqCst), Errno::last_raw());
    if child > 0 {
        // SAFETY: `kill` is a plain system call.
        unsafe { libc::kill(child, signal) };
    }
    Errno::set_raw(errno);
}

/// The working directory of the process that started dobara, on a system that shows it.
pub fn directory_of_parent() -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{}/cwd", nix::unistd::getppid())).ok()
}
