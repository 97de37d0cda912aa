//! Finding a program, building its command line, and starting it inside a job.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tempfile::TempPath;
use windows_sys::Win32::Foundation::{
    ERROR_COMMITMENT_LIMIT, ERROR_INVALID_NAME, ERROR_NO_SYSTEM_RESOURCES, ERROR_NOT_ENOUGH_MEMORY,
    ERROR_NOT_ENOUGH_QUOTA, HANDLE,
};
use windows_sys::Win32::System::Threading::CREATE_SUSPENDED;

use super::batch::Batch;
use super::byte_locks::ByteLocks;
use super::job::{Job, KillChildrenOnDeath};
use super::{has_code, raw};
use crate::platform::shell::Shell;
use crate::platform::{Launch, SpawnError, ends_in_separator};

/// Carries a script, or the path of its file, past the quoting rules of a shell's command line.
const SCRIPT_VARIABLE: &str = "_DOBARA_SCRIPT";
/// Does the same for the script's `$1`.
const ARGUMENT_VARIABLE: &str = "_DOBARA_ARGUMENT";

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    /// The standard library does not give out the thread that `ResumeThread` would need.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

pub struct Started {
    pub job: Job,
    pub leader: Leader,
}

/// The command's own process.
pub struct Leader {
    child: Child,
    /// `cmd` reads a batch file line by line while it runs.
    _script_file: Option<TempPath>,
}

impl Leader {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn wait(mut self) -> io::Result<u32> {
        Ok(self.child.wait()?.code().map_or(super::job::KILLED, i32::cast_unsigned))
    }
}

impl Launch {
    /// Runs the program in dobara's place, and exits with its status. Returns only why it could not.
    pub fn exec(self) -> io::Error {
        // The program stays in dobara's console group, and so handles Ctrl-C itself.
        match self.start(0) {
            Ok(Started { job, leader }) => match leader.wait() {
                Ok(code) => {
                    job.release();
                    std::process::exit(code.cast_signed())
                }
                Err(error) => error,
            },
            Err(SpawnError::Program(error) | SpawnError::System(error)) => error,
        }
    }

    pub(super) fn locks(&self) -> Option<ByteLocks> {
        Some(self.slot.as_ref()?.lock_file.as_ref()?.borrow().clone())
    }

    /// The process is created suspended, so it runs nothing before it is in the job and shares the slot.
    pub(super) fn start(self, flags: u32) -> Result<Started, SpawnError> {
        let (job, locks) = (Job::new().map_err(SpawnError::System)?, self.locks());
        let (mut command, script_file) = self.command_line().map_err(SpawnError::System)?;
        hide_modules_of_pwsh(&mut command);
        self.configure(&mut command);
        let _until_it_is_in_the_job = KillChildrenOnDeath::begin();
        let spawned = command.creation_flags(flags | CREATE_SUSPENDED).spawn();
        let mut child = spawned.map_err(|error| explain(error, &command))?;
        let shared = job.add(&child).and_then(|()| locks.map_or(Ok(()), |locks| locks.share_with(&child)));
        if let Err(error) = shared.and_then(|()| resume(&child)) {
            let _ = child.kill();
            return Err(SpawnError::System(error));
        }
        Ok(Started { job, leader: Leader { child, _script_file: script_file } })
    }

    fn command_line(&self) -> io::Result<(Command, Option<TempPath>)> {
        let (name, arguments) = (self.program(), self.words.get(1..).unwrap_or_default());
        let (arguments, script_arguments) = arguments.split_at(arguments.len().saturating_sub(self.script_arguments));
        let Some((script, options)) = arguments.split_last().filter(|_| self.is_script) else {
            let mut command = Command::new(find_program(name));
            command.args(arguments);
            return Ok((command, None));
        };
        let shell = Shell::of(name);
        let is_unix_shell = shell == Shell::Posix;
        let mut command = Command::new(if is_unix_shell { find_unix_shell(name) } else { find_program(name) });
        command.args(options);
        let script_file = match shell {
            Shell::Cmd => add_cmd_script(&mut command, script)?,
            // Git Bash splits its command line by rules of its own, which would change backslashes and expand `*`.
            Shell::Posix => {
                let mut line = format!("eval \"${SCRIPT_VARIABLE}\"");
                if let Some(argument) = script_arguments.last() {
                    command.env(ARGUMENT_VARIABLE, argument);
                    line = format!("set -- \"${ARGUMENT_VARIABLE}\"; {line}");
                }
                command.env(SCRIPT_VARIABLE, script).arg(line);
                None
            }
            Shell::Pwsh => {
                command.arg(script);
                None
            }
        };
        Ok((command, script_file))
    }
}

/// Windows PowerShell loses cmdlets if it inherits the module folders of version 7. That version removes them when it
/// starts Windows PowerShell itself, but cannot when dobara is between the two.
fn hide_modules_of_pwsh(command: &mut Command) {
    let is_named = |name: Option<&OsStr>| name.is_some_and(|name| name.eq_ignore_ascii_case("powershell"));
    let belongs_to_pwsh = |modules: &Path| {
        modules.parent().is_some_and(|home| is_named(home.file_name()) || home.join("pwsh.exe").exists())
    };
    if is_named(Path::new(command.get_program()).file_stem())
        && let Some(folders) = std::env::var_os("PSModulePath")
        && let Ok(kept) = std::env::join_paths(std::env::split_paths(&folders).filter(|path| !belongs_to_pwsh(path)))
    {
        command.env("PSModulePath", kept);
    }
}

fn resume(child: &Child) -> io::Result<()> {
    // SAFETY: the handle is open.
    match unsafe { NtResumeProcess(raw(child)) } {
        0.. => Ok(()),
        status => Err(io::Error::other(format!("it cannot be resumed (status {status:#x})"))),
    }
}

/// With `/s`, `cmd` removes the outer quotes and takes the rest as it is. `cmd` runs only one line that way, so a
/// longer script becomes a batch file.
fn add_cmd_script(command: &mut Command, script: &OsStr) -> io::Result<Option<TempPath>> {
    let script = script.to_string_lossy();
    let script = script.trim_start().trim_end_matches(['\r', '\n']);
    if !script.contains('\n') {
        command.raw_arg(format!("\"{script}\""));
        return Ok(None);
    }
    // Unlike dobara, `cmd` looks in the current directory first.
    let find = |name: &str| which::which(Path::new(".").join(name)).unwrap_or_else(|_| find_program(name.as_ref()));
    let batch = Batch::of(script, |program| is_batch_file(&find(program)));
    let mut file = tempfile::Builder::new().prefix("dobara-").suffix(".cmd").tempfile()?;
    file.write_all(batch.text.as_bytes())?;
    command.envs(batch.variables).env(SCRIPT_VARIABLE, file.path()).raw_arg(format!("\"\"%{SCRIPT_VARIABLE}%\"\""));
    Ok(Some(file.into_temp_path()))
}

/// The standard library adds only `.exe` to a name, and `npm` is `npm.cmd`. What `PATH` and `PATHEXT` do not lead to is
/// left to it, since it also knows the system's directories.
fn find_program(name: &OsStr) -> PathBuf {
    which::which(name).unwrap_or_else(|_| name.into())
}

/// The `bash.exe` that Windows ships starts WSL, whose files, variables and processes are not this system's. Git's is
/// taken instead, even though its installer puts only `git` on `PATH`.
fn find_unix_shell(name: &OsStr) -> PathBuf {
    if Path::new(name).components().count() > 1 {
        return find_program(name);
    }
    let starts_wsl = |path: &PathBuf| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        ["System32", "Sysnative", "WindowsApps"].iter().any(|known| folder.eq_ignore_ascii_case(known))
    };
    let file = Path::new("bin").join(name).with_extension("exe");
    let beside_git =
        || which::which("git").ok()?.ancestors().take(4).map(|up| up.join(&file)).find(|path| path.is_file());
    let on_path = which::which_all(name).into_iter().flatten().find(|path| !starts_wsl(path));
    on_path.or_else(beside_git).unwrap_or_else(|| {
        let programs = std::env::var_os("ProgramFiles").unwrap_or_else(|| OsString::from(r"C:\Program Files"));
        Path::new(&programs).join("Git").join(&file)
    })
}

fn is_batch_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["bat", "cmd"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn explain(error: io::Error, command: &Command) -> SpawnError {
    let shortages =
        [ERROR_NOT_ENOUGH_MEMORY, ERROR_NO_SYSTEM_RESOURCES, ERROR_COMMITMENT_LIMIT, ERROR_NOT_ENOUGH_QUOTA];
    if has_code(&error, &shortages) {
        SpawnError::System(error)
    } else if error.kind() == ErrorKind::InvalidInput && is_batch_file(command.get_program().as_ref()) {
        let why =
            "it is a batch file, which cannot safely be given an argument with a line break; use a file or a variable";
        SpawnError::Program(io::Error::other(why))
    } else if has_code(&error, &[ERROR_INVALID_NAME])
        || (error.kind() == ErrorKind::InvalidInput && ends_in_separator(command.get_program().as_ref()))
    {
        // No program can have such a name. A URL in the place of a command is the usual cause.
        SpawnError::Program(ErrorKind::NotFound.into())
    } else {
        SpawnError::Program(error)
    }
}
