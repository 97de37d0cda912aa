//! How each kind of shell is told to run a script and to fail when one of its commands does.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// From version 7.4, PowerShell can stop at a program that fails. The trap keeps that program's status.
const POWERSHELL_START: &str = "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; \
    trap { if ($_.Exception.GetType().Name -eq 'NativeCommandExitException') { exit $_.Exception.ExitCode }; break }; ";
/// Earlier versions can only report the last program's status.
const POWERSHELL_END: &str = "\n\nif ([version]($PSVersionTable.PSVersion.ToString() -replace '-.*') -lt '7.4' \
    -and (Test-Path variable:LASTEXITCODE)) { exit $LASTEXITCODE }";

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Posix { has_pipefail: bool },
    Pwsh,
    Cmd,
}

impl Shell {
    pub fn of(program: &OsStr) -> Self {
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let name = if cfg!(windows) { name.to_lowercase().into() } else { name };
        match name.strip_suffix(".exe").unwrap_or(&name) {
            "cmd" if cfg!(windows) => Self::Cmd,
            "pwsh" | "powershell" => Self::Pwsh,
            name => Self::Posix { has_pipefail: matches!(name, "bash" | "zsh") },
        }
    }
}

/// The program, its options, and last the script.
pub fn script_words(program: &OsStr, script: &OsStr) -> Vec<OsString> {
    let (options, start, end): (&[&str], _, _) = match Shell::of(program) {
        Shell::Posix { has_pipefail: true } => (&["-e", "-o", "pipefail", "-c"], "", ""),
        Shell::Posix { has_pipefail: false } => (&["-e", "-c"], "", ""),
        Shell::Pwsh => (&["-NoProfile", "-Command"], POWERSHELL_START, POWERSHELL_END),
        Shell::Cmd => (&["/d", "/e:on", "/v:off", "/s", "/c"], "", ""),
    };
    let script = [start.as_ref(), script, end.as_ref()].join(OsStr::new(""));
    std::iter::once(program.to_owned()).chain(options.iter().map(OsString::from)).chain([script]).collect()
}
