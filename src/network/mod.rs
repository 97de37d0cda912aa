//! `--network`: runs a job once, and retries each download inside it that is known to be safe to repeat.
//!
//! `job` starts a `Session`, and puts shims first on the job's `PATH`. `hook.bash` leads bash to them where `PATH`
//! does not. A `shim` asks the catalogue, and either becomes the real program or hands it to the engine as `wrapped`.
//! The `ledger` counts the retries for the budget and the summary. `lasting` keeps a session for a shell to use.

mod bash;
pub mod job;
pub mod lasting;
mod ledger;
mod quoting;
mod safety;
mod session;
pub mod shim;
pub mod shim_files;
mod wrapped;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::policy::network::Catalogue;
use crate::policy::retry::Retry;
use crate::report::labels::Labels;
use crate::report::terminal::Verbosity;

/// What a job's options say about each wrapped command.
#[derive(Serialize, Deserialize)]
pub struct NetworkSettings {
    pub retry: Retry,
    pub seed: Option<u64>,
    /// The conditions as they were written.
    pub retry_on: Vec<String>,
    pub stop_on: Vec<String>,
    /// No retry follows once the job has lost this much time to failed attempts and waits.
    pub budget: Duration,
    /// The team's changes to the catalogue.
    pub add: Vec<String>,
    pub remove: Vec<String>,
    pub verbosity: Verbosity,
    pub annotates: bool,
    /// An absolute path, or `-`.
    pub log: Option<PathBuf>,
    /// The URL of `--otlp`.
    pub collector: Option<String>,
    pub labels: Labels,
    pub log_tail_lines: usize,
}

impl NetworkSettings {
    pub fn catalogue(&self) -> Result<Catalogue> {
        Catalogue::builtin().with_changes(&self.add, &self.remove).map_err(|why| anyhow!(why))
    }
}
