//! The calculations and reports behind the `plan`, `stats` and `simulate` subcommands.

pub mod page;
pub mod periods;
pub mod plan;
pub mod run_notes;
pub mod simulate;
pub mod stats;
