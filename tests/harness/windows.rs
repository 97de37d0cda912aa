//! The parts of the harness that only Windows has.

use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;

use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

use super::{Ran, Scratch, helper};

pub const NULL_DEVICE: &str = "NUL";
/// The variable that names the directory for temporary files.
pub const TEMPORARY: &str = "TMP";
/// Where state and the user's profiles go by default, from the scratch directory.
pub const DEFAULT_STATE: &str = "AppData/Local/dobara";
pub const USERS_PROFILES: &str = "AppData/Roaming/dobara/dobara.toml";
pub const DEFAULT_SHELL: &str = "cmd";

/// Gives the command a home and a process group of its own, and the variables that any Windows program needs.
pub fn isolate(command: &mut Command, home: &Path) {
    for name in ["SystemRoot", "ComSpec", "PATHEXT"] {
        command.env(name, std::env::var_os(name).expect(name));
    }
    command.env("USERPROFILE", home).env(TEMPORARY, home).env("TEMP", home);
    command.env("LOCALAPPDATA", home.join(r"AppData\Local")).env("APPDATA", home.join(r"AppData\Roaming"));
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Makes a directory in which the helper has the names of the Unix tools that tests use as plain commands.
pub fn unix_tools() -> PathBuf {
    let built = helper().metadata().unwrap().modified().unwrap().duration_since(UNIX_EPOCH).unwrap();
    let directory =
        std::path::absolute(env!("CARGO_TARGET_TMPDIR")).unwrap().join(format!("tools-{}", built.as_millis()));
    std::fs::create_dir_all(&directory).unwrap();
    for name in ["true", "false", "echo", "cat", "touch", "sleep", "seq", "yes"] {
        // Each test may be a process of its own, and another may make the link first.
        let link = directory.join(name).with_extension("exe");
        let linked = std::fs::hard_link(helper(), &link);
        assert!(link.exists(), "cannot make {link:?}: {linked:?}");
    }
    directory
}

impl Scratch {
    /// Makes a program that `name` finds, and that runs this line.
    pub fn write_program(&self, name: &str, line: &str) {
        self.write(&format!("{name}.cmd"), format!("@{line}\r\n"));
    }
}

impl Ran {
    /// What `%ERRORLEVEL%` would be.
    pub fn shell_status(&self) -> i32 {
        self.status.code().unwrap()
    }

    /// `Running::kill` ended it.
    #[track_caller]
    pub fn killed(self) -> Self {
        self.code(1)
    }
}
