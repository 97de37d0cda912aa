//! The key under which a call's answer is cached: a hash of everything that could change the answer.

use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ring::digest;

use crate::command::input::Input;
use crate::platform::pipe;
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::threads::blocking;

/// A pipe may never end, so stdin is part of a key only if it is this short and never silent for longer than this.
const MAX_STDIN_BYTES: u64 = 8 << 20;
const MAX_STDIN_SILENCE: Duration = Duration::from_secs(1);

/// Variables that differ between two shells, cron ticks or CI steps, and say nothing about what is asked.
const VOLATILE_VARIABLES: &str = "_ SHLVL PWD OLDPWD COLUMNS LINES WINDOWID TMUX_PANE TERM_SESSION_ID \
    SSH_CLIENT SSH_CONNECTION SSH_TTY GPG_TTY XDG_SESSION_ID INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID \
    TRIGGER_TIMER_REALTIME_USEC TRIGGER_TIMER_MONOTONIC_USEC \
    GITHUB_ACTION GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY \
    DOBARA_ATTEMPT DOBARA_MAX_ATTEMPTS DOBARA_RUN_ID";

/// Values are added through `Hash`, which marks where each ends, so `a bc` and `ab c` differ.
#[derive(Clone)]
pub struct CacheKey(digest::Context);

impl Default for CacheKey {
    fn default() -> Self {
        Self(digest::Context::new(&digest::SHA256))
    }
}

impl Hasher for CacheKey {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finish().as_ref().iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }
}

impl CacheKey {
    pub fn add(&mut self, value: impl Hash) {
        value.hash(self);
    }

    pub fn into_hex(self) -> String {
        crate::text::hex(self.0.finish().as_ref())
    }

    /// Adds the directory and the variables that a command gets. It does not get those in `withheld`.
    pub fn add_environment(&mut self, withheld: &[OsString]) -> Result<()> {
        self.add(std::env::current_dir().context("the current directory is unknown")?.as_os_str());
        let ignored: Vec<_> = VOLATILE_VARIABLES.split(' ').collect();
        let counts = |name: &OsString| !withheld.contains(name) && !ignored.iter().any(|ignored| name == ignored);
        let mut variables: Vec<_> = std::env::vars_os().filter(|(name, _)| counts(name)).collect();
        variables.sort();
        self.add(variables);
        Ok(())
    }

    /// Adds the bytes of a stdin that is a pipe or a file. The command still gets all of them, even after an error.
    pub async fn add_stdin(&mut self, input: &Input) -> Result<()> {
        const REMEDY: &str = "if the command needs no input, add --stdin null";
        let mut bytes = Vec::new();
        match input {
            Input::Inherit if matches!(Stream::Stdin.kind(), StreamKind::Pipe | StreamKind::File) => {
                bail!("--stdin inherit does not let dobara see the input; {REMEDY}")
            }
            Input::Inherit | Input::Null => {}
            &Input::Rewind(start) => bytes = blocking(move || read_file(start)).await.context("cannot read stdin")?,
            Input::Spooled(spool) => {
                let (stdin, mut buffer) = (Stream::Stdin.duplicate()?, vec![0; 64 * 1024]);
                while bytes.len() as u64 <= MAX_STDIN_BYTES {
                    let offset = bytes.len() as u64;
                    let read =
                        spool.lock().unwrap_or_else(PoisonError::into_inner).read_at(&stdin, offset, &mut buffer);
                    match read.context("cannot read stdin")? {
                        Some(0) => break,
                        Some(count) => bytes.extend(&buffer[..count]),
                        None => tokio::time::timeout(MAX_STDIN_SILENCE, pipe::readable(&stdin))
                            .await
                            .ok()
                            .with_context(|| format!("stdin is a pipe that has not ended; {REMEDY}"))??,
                    }
                }
            }
        }
        ensure!(bytes.len() as u64 <= MAX_STDIN_BYTES, "stdin is over {} MiB; {REMEDY}", MAX_STDIN_BYTES >> 20);
        self.add(bytes);
        Ok(())
    }
}

fn read_file(start: u64) -> io::Result<Vec<u8>> {
    let (mut stdin, mut bytes) = (Stream::Stdin.duplicate()?, Vec::new());
    (&stdin).take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes)?;
    stdin.seek(SeekFrom::Start(start))?;
    Ok(bytes)
}
