//! A real PostgreSQL server.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use nix::unistd::{User, geteuid};

/// A cluster of the test's own. It is stopped when dropped.
pub struct Postgres(tempfile::TempDir);

impl Postgres {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A file in the cluster's data directory.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("data").join(name)
    }

    pub fn tool(&self, name: &str, arguments: &[&str]) -> Option<i32> {
        // Debian keeps the server's programs off the PATH.
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let program = versions.map(|version| version.path().join("bin").join(name)).max();
        let mut command = Command::new(program.unwrap_or(PathBuf::from(name)));
        command.args(arguments).current_dir(self.0.path()).env("PGDATA", "data").env("LC_ALL", "C");
        // PostgreSQL refuses to run as root.
        if geteuid().is_root() {
            let user = User::from_name("nobody").unwrap().unwrap();
            std::os::unix::fs::chown(self.0.path(), Some(user.uid.as_raw()), None).unwrap();
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).status().expect("PostgreSQL is installed").code()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.tool("pg_ctl", &["stop", "-m", "immediate"]);
    }
}
