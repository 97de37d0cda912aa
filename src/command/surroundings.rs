//! What `--network` changes around a job, and around a download inside it.

use std::ffi::{OsStr, OsString};
use std::io;

use crate::output::stdout::LOGS_VARIABLE;
use crate::platform::stdio::Stream;
use crate::platform::{DEFAULT_PATH, Launch, helper_files};

/// The default changes nothing.
#[derive(Default)]
pub struct Surroundings {
    pub variables: Vec<(String, OsString)>,
    /// These folders go before the `PATH` that the command would get, to which `--tests` may have added.
    pub first_on_path: Option<OsString>,
    /// Tells the command's descendants which of its streams are logs, which they could not prove by themselves.
    pub names_logs: bool,
    /// Sends stderr wherever stdout goes, so that both are held, in their order.
    pub merges_streams: bool,
}

impl Surroundings {
    /// Must come after the launch has been given its streams.
    pub(super) fn apply(&self, launch: &mut Launch, stdout_is_log: bool) -> io::Result<()> {
        self.variables.iter().for_each(|(name, value)| launch.set_variable(name, value));
        if let Some(first) = self.first_on_path.clone() {
            let rest = launch.variable("PATH").unwrap_or(DEFAULT_PATH.into());
            launch.set_variable("PATH", [first, rest].join(OsStr::new(":")));
        }
        if self.merges_streams {
            launch.redirect(Stream::Stderr, launch.file_of(Stream::Stdout)?);
        }
        if self.names_logs {
            let mut logs: Vec<String> = Vec::new();
            for stream in [Stream::Stderr].into_iter().chain(stdout_is_log.then_some(Stream::Stdout)) {
                logs.extend(helper_files::identity(&launch.file_of(stream)?));
            }
            launch.set_variable(LOGS_VARIABLE, logs.join(" "));
        }
        Ok(())
    }
}
