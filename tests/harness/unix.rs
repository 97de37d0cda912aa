//! The parts of the harness that only Unix has: a shell, sessions and signals.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Call, Ran, Running, Scratch};

pub const NULL_DEVICE: &str = "/dev/null";
/// The variable that names the directory for temporary files.
pub const TEMPORARY: &str = "TMPDIR";
/// Where state and the user's profiles go by default, from the scratch directory.
pub const DEFAULT_STATE: &str = ".local/state/dobara";
pub const USERS_PROFILES: &str = ".config/dobara/dobara.toml";
pub const DEFAULT_SHELL: &str = "sh";

/// Gives the command a home of its own, default signals and no controlling terminal.
pub fn isolate(command: &mut Command, home: &Path) {
    command.env("HOME", home).env(TEMPORARY, home);
    // SAFETY: these are plain system calls.
    unsafe {
        command.pre_exec(|| {
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(nix::unistd::setsid().map(drop)?)
        });
    }
}

impl Scratch {
    /// A shell script, with `dobara` and `helper` on its `PATH`.
    pub fn sh(&self, script: &str) -> Call {
        self.program("sh").args(["-c", script])
    }
}

impl Running {
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid()), signal).unwrap();
    }
}

impl Ran {
    #[track_caller]
    pub fn killed_by(self, signal: Signal) -> Self {
        let holds = self.status.signal() == Some(signal as i32);
        self.expect(holds, format!("death by {signal}"))
    }

    /// `Running::kill` ended it.
    #[track_caller]
    pub fn killed(self) -> Self {
        self.killed_by(Signal::SIGKILL)
    }
}
