//! Everything that depends on the operating system. No other folder names `nix`, `libc`, `windows_sys` or `std::os`.
//!
//! The files here work on every system. Each system has a folder that supplies the items re-exported below.

mod async_stdout;
mod concurrent_runs;
mod conventions;
pub mod drainer;
pub mod helper_files;
pub mod interrupts;
mod launch;
pub mod runtime;
pub mod shell;
pub mod small_file;
pub mod stdio;
pub mod threads;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
pub mod write_queue;

use anyhow::{Context, Result};
use rand::SeedableRng;

pub use self::async_stdout::AsyncStdout;
pub use self::concurrent_runs::expect_concurrent_runs;
pub use self::conventions::*;
pub use self::launch::{HeldSlot, Launch, SpawnError, Survivor};
pub use self::system::byte_locks::{Byte, ByteLocks, LockHandle};
pub use self::system::file_id::FileId;
pub use self::system::host::host_name;
pub use self::system::input_pipe::InputPipe;
pub use self::system::process_tree::ProcessTree;
pub use self::system::state_dir::StateDir;
pub use self::system::terminal::{can_draw, is_foreground_job};
pub use self::system::watched_process::WatchedProcess;
pub use self::system::{descriptors, disk, files, helper_main, paths, pipe, pty, signals, stand_in};
#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;
use crate::policy::Random;

/// Large enough that a busy stream seldom waits for its reader.
pub const IO_BUFFER_BYTES: usize = 256 * 1024;

/// A generator seeded by the system.
pub fn random_generator() -> Result<Random> {
    Random::try_from_rng(&mut rand::rngs::SysRng).context("cannot get random bytes from the system")
}
