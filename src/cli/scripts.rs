//! Flags for the scripts that run around the attempts.

use std::ffi::OsString;

use anyhow::Result;

use super::flag::{Flag, Group, Rule};
use super::settings::{FlagKey, Settings};
use super::{monitoring, signals, timeouts, values};
use crate::command::{KillPolicy, Launcher};
use crate::platform::DEFAULT_SHELL;
use crate::platform::shell::Shell;
use crate::policy::{cmd_script, pipeline};
use crate::run::scripts::Hooks;

pub const COMMAND_SCRIPT: Flag<OsString> = Flag::script(
    "command",
    if cfg!(windows) {
        "Run SCRIPT with cmd. For a pipeline, add --shell bash, because cmd ignores a failure before a |"
    } else {
        "Run SCRIPT with sh -e. For a pipeline, add --shell bash, because sh ignores a failure before a |"
    },
)
.short('c')
.typed_only();
pub const ON_RETRY: Flag<OsString> = Flag::script("on-retry", "Run SCRIPT before each retry, such as to clean up");
pub const DONE_IF: Flag<OsString> = Flag::script(
    "done-if",
    "Run SCRIPT after a failed attempt; if it exits 0, the work was done after all, and the run succeeds",
)
.rules(&[
    Rule::Conflicts(&[&super::flaky_tests::JUNIT]),
    Rule::OnlyIf(done_if_has_text, "is blank, so every failure would count as a success; give it a check"),
]);
pub const FALLBACK: Flag<OsString> =
    Flag::script("fallback", "Run SCRIPT if the run fails or is rejected, and use its stdout and exit status");
const ON_SUCCESS: Flag<OsString> = Flag::script(
    "on-success",
    "Run SCRIPT at the end if an attempt succeeded; DOBARA_OUTPUT_FILE names a file with the output",
);
const ON_FAILURE: Flag<OsString> = Flag::script(
    "on-failure",
    "Run SCRIPT at the end if the run failed or was rejected; it also gets DOBARA_OUTPUT_FILE",
);
pub const SHELL: Flag<OsString> =
    Flag::bytes("shell", "SHELL", values::not_empty, "The shell that runs scripts").default(DEFAULT_SHELL).rules(&[
        Rule::OnlyIf(are_given, "applies only to -c and to scripts such as --on-retry; a command runs with no shell"),
    ]);

pub const GROUP: Group =
    Group { heading: "Scripts", flags: &[&ON_RETRY, &DONE_IF, &FALLBACK, &ON_SUCCESS, &ON_FAILURE, &SHELL] };

pub fn are_given(settings: &Settings) -> bool {
    settings.iter().any(|setting| setting.spec.script)
}

fn done_if_has_text(settings: &Settings) -> bool {
    !settings.get(&DONE_IF).is_some_and(is_blank)
}

/// A shell exits 0 for such a script.
pub fn is_blank(script: OsString) -> bool {
    script.as_encoded_bytes().trim_ascii().is_empty()
}

pub fn hooks(settings: &Settings) -> Hooks {
    Hooks {
        on_retry: settings.get(&ON_RETRY),
        done_if: settings.get(&DONE_IF),
        fallback: settings.get(&FALLBACK),
        on_success: settings.get(&ON_SUCCESS),
        on_failure: settings.get(&ON_FAILURE),
    }
}

/// Whether an option needs a record of what the attempts print.
pub fn needs_transcript(settings: &Settings) -> bool {
    settings.has(&ON_SUCCESS)
        || settings.has(&ON_FAILURE)
        || monitoring::masks_output(settings)
        || settings.is_on(&super::guards::KEEP_OUTPUT)
}

/// Only these scripts give the run its status, so only they can turn a failure into a success.
pub fn pipeline_warning(settings: &Settings) -> Option<String> {
    let is_risky = |script: OsString| match Shell::of(DEFAULT_SHELL.as_ref()) {
        Shell::Cmd => cmd_script::has_pipeline(&script.to_string_lossy()),
        _ => pipeline::can_hide_a_failure(script.as_encoded_bytes()),
    };
    let flag = [&COMMAND_SCRIPT, &DONE_IF, &super::flaky_tests::RETRY_COMMAND, &FALLBACK]
        .into_iter()
        .find(|flag| !settings.has(&SHELL) && settings.get(*flag).is_some_and(is_risky))?;
    Some(format!(
        "the --{} script has a pipeline, and {DEFAULT_SHELL} ignores a failure before a |; \
         add --shell bash to catch it, or --shell {DEFAULT_SHELL} to accept that",
        flag.spec().long
    ))
}

pub fn launcher(settings: &Settings) -> Result<Launcher> {
    Ok(Launcher {
        shell: settings.value(&SHELL)?,
        termination: KillPolicy {
            signal: settings.value(&signals::SIGNAL)?,
            kill_after: timeouts::kill_after(settings)?,
        },
        slot: Default::default(),
        private_variables: settings.private_variables.clone(),
    })
}
