//! How each kind of shell is told to run a script and to fail when one of its commands does.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use super::SYSTEM_SHELL;

/// Unlike other shells, bash turns `-e` off inside `$(...)`. Versions before 4.4 lack the option that keeps it on.
const BASH_START: &str = "shopt -s inherit_errexit 2>/dev/null || :; ";
/// Without `command`, a shell that lacks the option would exit.
const TRY_PIPEFAIL: &str = "command set -o pipefail 2>/dev/null || :; ";
/// Most builds of these shells have `pipefail`. A version may follow the name, as in `ksh93`.
const MAY_HAVE_PIPEFAIL: [&str; 6] = ["ash", "ksh", "mksh", "oksh", "loksh", "yash"];
/// From version 7.4, PowerShell can stop at a program that fails. The trap keeps that program's status.
const POWERSHELL_START: &str = "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; \
    trap { if ($_.Exception.GetType().Name -eq 'NativeCommandExitException') { exit $_.Exception.ExitCode }; break }; ";
/// Earlier versions can only report the last program's status.
const POWERSHELL_END: &str = "\n\nif ([version]($PSVersionTable.PSVersion.ToString() -replace '-.*') -lt '7.4' \
    -and (Test-Path variable:LASTEXITCODE)) { exit $LASTEXITCODE }";

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Posix,
    Pwsh,
    Cmd,
}

impl Shell {
    pub fn of(program: &OsStr) -> Self {
        match family(program).as_str() {
            "cmd" if cfg!(windows) => Self::Cmd,
            "pwsh" | "powershell" => Self::Pwsh,
            _ => Self::Posix,
        }
    }
}

/// The shell's name without its folder, its version or `.exe`.
fn family(program: &OsStr) -> String {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let name = if cfg!(windows) { name.to_lowercase().into() } else { name };
    name.trim_end_matches(".exe").trim_end_matches(|last| matches!(last, '0'..='9' | '.' | '-')).into()
}

/// The shell for a user who has chosen none. Scripts on Windows are written for `cmd`, so bash is not sought there.
pub fn default_shell() -> &'static str {
    static HAS_BASH: LazyLock<bool> = LazyLock::new(|| {
        // With no `PATH`, a program is sought in these folders.
        let folders = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        which::which_in("bash", Some(folders), ".").is_ok()
    });
    if cfg!(unix) && *HAS_BASH { "bash" } else { SYSTEM_SHELL }
}

/// Whether the default shell sees a failure before a `|`. Only `sh` itself can say whether it does.
pub fn default_has_pipefail() -> bool {
    static SH_HAS_IT: LazyLock<bool> = LazyLock::new(|| {
        let mut sh = Command::new(SYSTEM_SHELL);
        sh.args(["-c", "set -o pipefail"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        sh.status().is_ok_and(|status| status.success())
    });
    cfg!(unix) && (default_shell() == "bash" || *SH_HAS_IT)
}

/// The program, its basic options, and last the script. These words give a script its default name, so they must stay
/// the same from release to release.
pub fn basic_words(program: &OsStr, script: &OsStr) -> Vec<OsString> {
    let (options, start, end): (&[&str], _, _) = match Shell::of(program) {
        Shell::Posix if matches!(family(program).as_str(), "bash" | "zsh") => (&["-e", "-o", "pipefail", "-c"], "", ""),
        Shell::Posix => (&["-e", "-c"], "", ""),
        Shell::Pwsh => (&["-NoProfile", "-Command"], POWERSHELL_START, POWERSHELL_END),
        Shell::Cmd => (&["/d", "/e:on", "/v:off", "/s", "/c"], "", ""),
    };
    let script = [start.as_ref(), script, end.as_ref()].join(OsStr::new(""));
    std::iter::once(program.to_owned()).chain(options.iter().map(OsString::from)).chain([script]).collect()
}

/// The program, all its options, and last the script. `is_chosen` says that the user named the shell.
pub fn script_words(program: &OsStr, is_chosen: bool, script: &OsStr) -> Vec<OsString> {
    let (options, start): (&[&str], _) = match family(program).as_str() {
        // Without `--norc`, bash reads ~/.bashrc under sshd or when stdin is a socket.
        "bash" if is_chosen => (&["--norc"], BASH_START),
        // With `-p`, bash ignores `BASH_ENV`, whose file could print into the script's output or turn `-e` off.
        "bash" => (&["--norc", "-p"], BASH_START),
        // Choosing `sh` is the way to do without `pipefail`.
        "sh" if !is_chosen => (&[], TRY_PIPEFAIL),
        name if MAY_HAVE_PIPEFAIL.contains(&name) => (&[], TRY_PIPEFAIL),
        // An interactive PowerShell answers Ctrl-Break by entering its debugger.
        "pwsh" | "powershell" => (&["-NonInteractive"], ""),
        _ => (&[], ""),
    };
    let mut words = basic_words(program, &[start.as_ref(), script].join(OsStr::new("")));
    words.splice(1..1, options.iter().map(OsString::from));
    words
}

/// Whether the words of a script turn `pipefail` on, by an option or in the script's text.
pub fn sets_pipefail(words: &[OsString]) -> bool {
    words.iter().skip(1).any(|word| word.to_string_lossy().contains("pipefail"))
}

/// Whether the words of a script start a bash that does not read `BASH_ENV`.
pub fn ignores_bash_env(words: &[OsString]) -> bool {
    matches!(words, [program, options @ .., _] if family(program) == "bash" && options.iter().any(|word| word == "-p"))
}
