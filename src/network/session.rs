//! The folder that a job's shims share, and the variables that lead to it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::ledger::Ledger;
use super::{NetworkSettings, bash, shim_files};
use crate::command::NETWORK_SESSION_VARIABLE;
use crate::platform::helper_files::{self, Access};
use crate::platform::{DEFAULT_PATH, TEMPORARY_DIRECTORY_VARIABLE};
use crate::telemetry::{Destination, TracePlan, spool};

const SETTINGS_FILE: &str = "settings.json";

#[derive(Serialize, Deserialize)]
pub struct Session {
    pub folder: PathBuf,
    pub settings: NetworkSettings,
    /// The folders that go first on `PATH`: the session's own, for what the job installs, and the lasting one.
    shim_folders: [PathBuf; 2],
    /// The `PATH` that the job was given.
    users_path: OsString,
}

impl Session {
    /// The session ends when the `TempDir` is dropped.
    pub fn create(settings: NetworkSettings) -> Result<(Self, TempDir)> {
        let guard = helper_files::private_folder("dobara-network-")
            .with_context(|| format!("cannot make a folder for --network; set {TEMPORARY_DIRECTORY_VARIABLE}"))?;
        let (folder, users_path) = (std::path::absolute(guard.path())?, search_path());
        let mut installed = shim_files::names_for_path(&settings.catalogue()?);
        installed.retain(|name| shim_files::real_programs(name.as_ref(), &users_path).next().is_some());
        let shim_folders = [folder.join(shim_files::FOLDER), shim_files::provide(&installed, &folder)?];
        let session = Self { folder, settings, shim_folders, users_path };

        let stored = serde_json::to_vec(&session).context("--network needs paths that are valid UTF-8")?;
        helper_files::create_private_folders(&session.shim_folders[0])?;
        helper_files::write(&session.folder.join(SETTINGS_FILE), &stored, Access::Private)?;
        session.ledger().create()?;
        // A bash that runs as another user complains of a `BASH_ENV` that it cannot read.
        helper_files::let_others_enter(&session.folder)?;
        Ok((session, guard))
    }

    /// `None` outside a job, after its end, below a command that is retried already, and for another user.
    pub fn join() -> Option<Self> {
        let folder = PathBuf::from(env::var_os(NETWORK_SESSION_VARIABLE)?);
        if !helper_files::is_users_alone(&folder) {
            return None;
        }
        serde_json::from_slice(&fs::read(folder.join(SETTINGS_FILE)).ok()?).ok()
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::new(&self.folder, self.settings.budget)
    }

    pub fn variables(&self) -> Result<Vec<(String, OsString)>> {
        let spool = self.settings.collector.as_ref().map(|_| spool::create(&spool::within(&self.folder)));
        Ok([(NETWORK_SESSION_VARIABLE.into(), self.folder.clone().into())]
            .into_iter()
            .chain(spool.transpose()?)
            .collect())
    }

    /// How the job sends its own spans and those of the runs inside it, if it has a collector.
    pub fn trace(&self) -> Option<Rc<TracePlan>> {
        let url = self.settings.collector.as_ref()?.parse().ok()?;
        let destination = Destination::Collector { url, spool: Some(spool::within(&self.folder)) };
        Some(Rc::new(TracePlan { destination, labels: self.settings.labels.clone() }))
    }

    pub fn bash_hook(&self) -> Result<Vec<u8>> {
        bash::hook(&self.settings.catalogue()?, &self.folder)
    }

    /// A `PATH` with the shims first, and then the other folders of `path`.
    pub fn with_shims(&self, path: Option<&OsString>) -> Result<OsString> {
        let others = path.into_iter().flat_map(env::split_paths).filter(|folder| !shim_files::is_shim_folder(folder));
        env::join_paths(self.shim_folders.iter().cloned().chain(others))
            .with_context(|| format!("PATH cannot hold {}; set {TEMPORARY_DIRECTORY_VARIABLE}", self.folder.display()))
    }

    /// Gives a shim to each program that has been installed since the job began.
    pub fn add_missing_shims(&self) -> Result<()> {
        let has_shim = |name: &String| self.shim_folders.iter().any(|folder| folder.join(name).exists());
        let mut names = shim_files::names_for_path(&self.settings.catalogue()?);
        names.retain(|name| {
            !has_shim(name) && shim_files::real_programs(name.as_ref(), &self.users_path).next().is_some()
        });
        shim_files::write(&names, &self.shim_folders[0])
    }
}

pub fn search_path() -> OsString {
    env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into())
}
