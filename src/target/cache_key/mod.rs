//! The key under which a call's answer is cached: a hash of a list of named bytes, which is everything that could
//! change the answer.

pub mod named_files;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use ring::digest;

use crate::platform::threads::blocking;

/// Variables that differ between two shells, cron ticks or CI steps, and say nothing about what is asked.
const VOLATILE_VARIABLES: &str = "_ SHLVL PWD OLDPWD COLUMNS LINES WINDOWID TMUX_PANE TERM_SESSION_ID \
    SSH_CLIENT SSH_CONNECTION SSH_TTY GPG_TTY XDG_SESSION_ID INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID \
    TRIGGER_TIMER_REALTIME_USEC TRIGGER_TIMER_MONOTONIC_USEC \
    GITHUB_ACTION GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY \
    DOBARA_ATTEMPT DOBARA_MAX_ATTEMPTS DOBARA_RUN_ID";

#[derive(Clone)]
pub struct CacheKey(digest::Context);

impl Default for CacheKey {
    fn default() -> Self {
        Self(digest::Context::new(&digest::SHA256))
    }
}

impl CacheKey {
    /// Lengths are hashed too, so `a bc` and `ab c` differ.
    pub fn add(&mut self, name: &str, value: impl AsRef<[u8]>) {
        for bytes in [name.as_bytes(), value.as_ref()] {
            self.0.update(&(bytes.len() as u64).to_be_bytes());
            self.0.update(bytes);
        }
    }

    pub fn add_each(&mut self, name: &str, values: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        values.into_iter().for_each(|value| self.add(name, value));
    }

    pub fn add_switch(&mut self, name: &str, is_on: bool) {
        self.add(name, [u8::from(is_on)]);
    }

    pub fn into_hex(self) -> String {
        crate::text::hex(self.0.finish().as_ref())
    }

    /// Adds which file a path leads to, with its size and time. A missing file adds nothing.
    pub fn add_file(&mut self, path: &Path) {
        let Ok(metadata) = path.metadata() else { return };
        let time = metadata.modified().unwrap_or(UNIX_EPOCH).duration_since(UNIX_EPOCH);
        self.add("file", path.canonicalize().as_deref().unwrap_or(path).as_os_str().as_encoded_bytes());
        self.add("size", metadata.len().to_be_bytes());
        self.add("time", time.unwrap_or_else(|before| before.duration()).as_nanos().to_be_bytes());
    }

    /// Adds a command's words, and the programs and files that they or the item of a batch name.
    pub async fn add_command(&mut self, words: &[OsString], item: &[OsString]) -> Result<()> {
        self.add_each("word", words.iter().map(|word| word.as_encoded_bytes()));
        self.add_each("item", item.iter().map(|text| text.as_encoded_bytes()));
        let (mut key, words) = (self.clone(), [words, item].concat());
        // A path may lead to a network disk that hangs.
        let add_files = move || {
            named_files::in_command(&words).iter().for_each(|path| key.add_file(path));
            Ok(key)
        };
        *self = blocking(add_files).await?;
        Ok(())
    }

    /// Adds the directory and the variables that a command gets. It does not get those in `withheld`.
    pub fn add_environment(&mut self, withheld: &[OsString]) -> Result<()> {
        /// Every item of a batch has the same.
        static ENVIRONMENT: OnceLock<Option<String>> = OnceLock::new();
        let hash = ENVIRONMENT.get_or_init(|| Self::of_environment(withheld).map(Self::into_hex));
        self.add("environment", hash.as_ref().context("the current directory is unknown")?);
        Ok(())
    }

    fn of_environment(withheld: &[OsString]) -> Option<Self> {
        let mut key = Self::default();
        let physical = std::env::current_dir().ok()?;
        // A shell's `cd ..` and `pwd` follow PWD, if it leads to the current directory.
        let is_here = |path: &PathBuf| *path == physical || path.canonicalize().is_ok_and(|path| path == physical);
        let logical = std::env::var_os("PWD").map(PathBuf::from).filter(is_here);
        key.add_each(
            "directory",
            [&physical, logical.as_ref().unwrap_or(&physical)].map(|path| path.as_os_str().as_encoded_bytes()),
        );
        let ignored: Vec<_> = VOLATILE_VARIABLES.split(' ').collect();
        key.add_variables(|name| !withheld.contains(name) && !ignored.iter().any(|ignored| name == ignored));
        Some(key)
    }

    pub fn add_variables(&mut self, counts: impl Fn(&OsString) -> bool) {
        let mut variables: Vec<_> = std::env::vars_os().filter(|(name, _)| counts(name)).collect();
        variables.sort();
        for (name, value) in variables {
            self.add("variable", name.as_encoded_bytes());
            self.add("value", value.as_encoded_bytes());
        }
    }
}
