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
pub const DEFAULT_SHELL: &str = "bash";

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

    /// Makes a program that `name` finds, and that runs this line.
    pub fn write_program(&self, name: &str, line: &str) {
        // A child that another test is starting would share our descriptor, and the file would be too busy to run.
        let write = self.sh(r#"mkdir -p "$(dirname "$0")"; cat >"$0"; chmod +x "$0""#).arg(name);
        write.input(format!("#!/bin/sh\n{line}\n")).run().code(0);
    }
}

#[cfg(target_os = "linux")]
impl Call {
    /// Does what `ulimit` does. The limits on memory have no effect on macOS.
    pub fn limited(mut self, resource: u8, most: libc::rlim_t) -> Self {
        let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
        // SAFETY: this is a plain system call.
        unsafe {
            self.command
                .pre_exec(move || Ok(nix::errno::Errno::result(libc::setrlimit(resource.into(), &limit)).map(drop)?))
        };
        self
    }
}

impl Running {
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid()), signal).unwrap();
    }

    /// Sends the signal, and expects death by it.
    #[track_caller]
    pub fn interrupt(self, signal: Signal) -> Ran {
        self.signal(signal);
        self.finish().killed_by(signal)
    }
}

impl Ran {
    /// What `$?` would be.
    pub fn shell_status(&self) -> i32 {
        self.status.code().unwrap_or_else(|| 128 + self.status.signal().unwrap())
    }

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
