//! Flags for the scripts that run around the attempts.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::flag::{Flag, Group};
use super::settings::{Setting, Settings};
use super::{signals, timeouts, values};
use crate::command::{KillPolicy, Launcher};
use crate::platform::{SYSTEM_SHELL, shell};
use crate::policy::shell_text::may_have_pipe;
use crate::run::plan::Hooks;

pub const COMMAND_SCRIPT: Flag<OsString> = Flag::script(
    "command",
    if cfg!(windows) {
        "Run SCRIPT with cmd"
    } else {
        "Run SCRIPT with bash -e -o pipefail: a failure stops it, even in a pipeline, but not before && or ||, \
         after !, or in a condition"
    },
)
.short('c')
.typed_only();
pub const ON_RETRY: Flag<OsString> = Flag::script("on-retry", "Run SCRIPT before each retry, such as to clean up")
    .details("It gets no stdin, and its stdout goes to stderr. If it fails, dobara warns and goes on.");
pub const DONE_IF: Flag<OsString> = Flag::script(
    "done-if",
    "Run SCRIPT after a failed attempt; if it exits 0, the work was done after all, and the run succeeds. \
     A resumed batch also runs it for each item in doubt; if it fails, only --retry-unsafe sends that item again",
)
.details(
    "It also runs after the last attempt, a permanent failure and an attempt's timeout, but not after an \
     interrupt or the total timeout, or once part of a reply has reached the reader. It gets no stdin, and its \
     stdout goes to stderr. The attempt's data is still discarded, unless --hold-last is given, and nothing is \
     cached. The breaker counts a success.",
);
pub const FALLBACK: Flag<OsString> =
    Flag::script("fallback", "Run SCRIPT if the run fails or is rejected, and use its stdout and exit status").details(
        "It gets the command's stdin. --timeout limits it, but --total-timeout does not. It never writes the file of \
     -o, and the run is still recorded as a failure. It does not run after an interrupt or a failure of dobara \
     itself, or once some output has reached the reader.",
    );
pub const ON_SUCCESS: Flag<OsString> = Flag::script(
    "on-success",
    "Run SCRIPT at the end if an attempt succeeded; DOBARA_OUTPUT_FILE names a file with the output",
);
pub const ON_FAILURE: Flag<OsString> = Flag::script(
    "on-failure",
    "Run SCRIPT at the end if the run failed or was rejected; it also gets DOBARA_OUTPUT_FILE",
)
.details(
    "Like --on-success, it runs after any fallback and after the lock is released. It gets no stdin, its stdout \
     goes to stderr, and its failure is a warning. --timeout limits it, or else the full length of \
     --total-timeout. Its file holds about 1 MiB, from the start and the end of the first 5 and the last 15 \
     attempts, and is not masked.",
);
pub const SHELL: Flag<OsString> = Flag::bytes(
    "shell",
    "SHELL",
    values::not_empty,
    if cfg!(windows) {
        "The shell that runs scripts, in place of cmd"
    } else {
        "The shell that runs scripts, in place of bash; 'sh' ignores a failure before a |"
    },
)
.details(
    "bash, zsh and pwsh 7.4 fail a script at a failure before a |. So do ksh, mksh, ash and yash, if their build \
     has pipefail. sh, dash and cmd do not. A bash that you name reads BASH_ENV and exported functions, and the \
     default bash does not.",
);

pub const GROUP: Group =
    Group { heading: "Scripts", flags: &[&ON_RETRY, &DONE_IF, &FALLBACK, &ON_SUCCESS, &ON_FAILURE, &SHELL] };

pub fn are_given(settings: &Settings) -> bool {
    settings.iter().any(|setting| setting.spec.script)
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

/// The words that give a `-c` script its default name. The name does not depend on whether bash is on the `PATH`.
pub fn naming_words(settings: &Settings) -> Option<Vec<OsString>> {
    let script = settings.get(&COMMAND_SCRIPT)?;
    Some(shell::basic_words(&settings.get(&SHELL).unwrap_or(SYSTEM_SHELL.into()), &script))
}

/// Refuses a pipeline whose failure the default shell would miss.
fn default_shell(settings: &Settings) -> Result<&'static str> {
    if !are_given(settings) {
        return Ok(SYSTEM_SHELL);
    }
    let has_pipe = |setting: &&Setting| {
        setting.spec.script && setting.words.iter().any(|script| may_have_pipe(&script.to_string_lossy()))
    };
    if let Some(setting) = settings.iter().find(has_pipe).filter(|_| !shell::default_has_pipefail()) {
        let remedy = if cfg!(windows) { "add --shell bash or --shell pwsh" } else { "install bash" };
        bail!(
            "the --{} script has a |, and {SYSTEM_SHELL} would ignore a failure before it; \
             {remedy}, or add --shell {SYSTEM_SHELL} to accept that",
            setting.spec.long
        );
    }
    Ok(shell::default_shell())
}

pub fn launcher(settings: &Settings) -> Result<Launcher> {
    Ok(Launcher {
        shell: settings.get(&SHELL).map_or_else(|| default_shell(settings).map(OsString::from), Ok)?,
        is_shell_chosen: settings.has(&SHELL),
        termination: KillPolicy {
            signal: settings.value(&signals::SIGNAL)?,
            kill_after: timeouts::kill_after(settings)?,
        },
        slot: Default::default(),
        private_variables: settings.private_variables.clone(),
    })
}
