//! Calls to the operating system. Each Linux-only path has a portable one beside it.

pub mod byte_locks;
pub mod drainer;
pub mod file_watch;
pub mod files;
pub mod helper;
pub mod outlet;
pub mod paths;
pub mod pipe;
pub mod private_dir;
mod process_table;
pub mod process_tree;
pub mod signals;
pub mod small_file;
pub mod spawn;
pub mod stdio;
pub mod terminal;
mod watchdog;
pub mod worker;
pub mod write_queue;

use anyhow::{Context, Result};
use rand::SeedableRng;

use crate::policy::Random;

/// A generator seeded by the system.
pub fn unpredictable() -> Result<Random> {
    Random::try_from_rng(&mut rand::rngs::SysRng).context("cannot get random bytes from the system")
}
