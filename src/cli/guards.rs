//! Flags for the guards that processes share.

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use crate::engine::gate::GateConfig;

pub const NAME: Flag<String> =
    Flag::new("name", "NAME", |name| Ok(name.into()), "Processes with one name share one state").private_env();

pub const GROUP: Group = Group { heading: "Shared guards", flags: &[&NAME] };

pub fn resolve(_settings: &Settings, _name: &str) -> Result<GateConfig> {
    Ok(GateConfig::default())
}
