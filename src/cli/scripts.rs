//! Flags for the scripts that run around the attempts.

use std::ffi::OsString;

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use super::{timeouts, values};
use crate::engine::scripts::Hooks;
use crate::target::command::Launcher;

pub const ON_RETRY: Flag<OsString> = Flag::script("on-retry", "Run this between attempts, to clean up");
pub const FALLBACK: Flag<OsString> =
    Flag::script("fallback", "Run this if the run fails or is rejected; its stdout and status become the run's");
pub const SHELL: Flag<OsString> =
    Flag::bytes("shell", "SHELL", values::not_empty, "The shell that runs scripts [default: sh]");

pub const GROUP: Group = Group { heading: "Scripts", flags: &[&ON_RETRY, &FALLBACK, &SHELL] };

pub fn hooks(settings: &Settings) -> Result<Hooks> {
    Ok(Hooks { on_retry: settings.get(&ON_RETRY)?, fallback: settings.get(&FALLBACK)? })
}

pub fn are_given(settings: &Settings) -> bool {
    settings.flags().any(|flag| flag.spec().value == Some("SCRIPT") && settings.source(flag).is_some())
}

pub fn launcher(settings: &Settings) -> Result<Launcher> {
    if !are_given(settings) {
        settings
            .forbid(&SHELL, "applies only to -c and to scripts such as --on-retry; a command runs with no shell")?;
    }
    Ok(Launcher {
        shell: settings.get(&SHELL)?.unwrap_or_else(|| "sh".into()),
        kill_after: timeouts::kill_after(settings)?,
        private_variables: settings.private_variables(),
    })
}
