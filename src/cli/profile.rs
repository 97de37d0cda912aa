//! Named sets of settings in a TOML file.

use std::ffi::OsStr;

use anyhow::Result;

use super::flag::Group;
use super::settings::Settings;

pub const GROUP: Group = Group { heading: "Profiles", flags: &[] };

pub enum Profile {}

impl Profile {
    /// The file and line of a key, and its values.
    pub fn get(&self, _key: &str) -> Option<(String, Vec<&OsStr>)> {
        match *self {}
    }
}

/// The profile that the settings ask for, if any.
pub fn load(_settings: &Settings) -> Result<Option<Profile>> {
    Ok(None)
}
