//! Calls to the operating system. Each Linux-only path has a portable one beside it.

pub mod byte_locks;
pub mod file_watch;
pub mod outlet;
pub mod paths;
pub mod pipe;
pub mod private_dir;
pub mod signals;
pub mod small_file;
pub mod spawn;
pub mod stdio;
pub mod terminal;
pub mod tree;
pub mod worker;

use anyhow::{Context, Result};
use rand::SeedableRng;

use crate::policy::Random;

/// A generator seeded by the system.
pub fn unpredictable() -> Result<Random> {
    Random::try_from_rng(&mut rand::rngs::SysRng).context("cannot get random bytes from the system")
}
