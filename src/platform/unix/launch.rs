//! The parts of starting a program that every Unix shares.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::signals;
use crate::platform::{Launch, SpawnError};

/// The words that run a script that has no `#!` line. glibc does that by itself, but musl does not.
pub const BY_SHELL: [&str; 3] = ["/bin/sh", "-c", r#"exec "$0" "$@""#];

impl Launch {
    /// Becomes the program. Returns only why it could not.
    pub fn exec(self) -> io::Error {
        let by_shell = Self {
            variables: self.variables.clone(),
            ..Self::new(&[&BY_SHELL.map(Into::into), &self.words[..]].concat())
        };
        let error = self.into_command().exec();
        if error.raw_os_error() == Some(libc::ENOEXEC) { by_shell.into_command().exec() } else { error }
    }

    pub(super) fn into_command(self) -> Command {
        let mut command = Command::new(self.program());
        command.args(self.words.iter().skip(1));
        self.configure(&mut command);
        // The standard library gives a child the default action for PIPE, however dobara inherited it.
        // SAFETY: both functions are async-signal-safe.
        unsafe {
            command.pre_exec(|| {
                signals::restore_inherited_actions();
                crate::platform::descriptors::restore_inherited_limit();
                Ok(())
            })
        };
        command
    }
}

impl SpawnError {
    pub(super) fn of(error: io::Error) -> Self {
        let is_shortage =
            matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::ENOMEM | libc::EMFILE | libc::ENFILE));
        if is_shortage { Self::System(error) } else { Self::Program(error) }
    }
}

/// Async-signal-safe. Four bytes reach a pipe whole or not at all.
pub fn write_number(pipe: std::os::fd::RawFd, number: i32) {
    // SAFETY: the pointer and the length are those of `number`.
    unsafe { libc::write(pipe, (&raw const number).cast(), size_of::<i32>()) };
}
