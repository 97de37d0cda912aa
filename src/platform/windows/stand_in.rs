//! A child for which dobara stands in. It shares dobara's console group and job, so what ends the one ends the other.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use crate::platform::Launch;
use crate::policy::outcome::OutcomeKind;

pub struct StandIn(Child);

impl StandIn {
    pub fn start(launch: Launch) -> io::Result<Self> {
        let mut command = Command::new(launch.program());
        command.args(launch.words.iter().skip(1));
        launch.configure(&mut command);
        command.spawn().map(Self)
    }

    pub fn has_ended(&mut self) -> io::Result<bool> {
        Ok(self.0.try_wait()?.is_some())
    }

    /// How the child ended, and whether it was told to.
    pub fn wait(mut self) -> io::Result<(OutcomeKind, bool)> {
        Ok((OutcomeKind::Exit(self.0.wait()?.code().map_or(super::job::KILLED, i32::cast_unsigned)), false))
    }
}

/// Windows does not show another process's working directory.
pub fn directory_of_parent() -> Option<PathBuf> {
    None
}
