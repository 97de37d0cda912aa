//! The platform layer for Unix. What only Linux offers is in `linux/`, and `generic.rs` does without it.

pub mod byte_locks;
pub mod descriptors;
pub mod disk;
pub mod file_id;
pub mod files;
#[cfg(any(not(target_os = "linux"), feature = "portable-unix"))]
mod generic;
pub mod helper;
pub mod helper_main;
pub mod host;
pub mod input_pipe;
mod launch;
#[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
mod linux;
pub mod paths;
pub mod pipe;
mod process;
mod process_table;
pub mod process_tree;
pub mod pty;
pub mod signals;
pub mod stand_in;
pub mod state_dir;
mod stdio;
pub mod terminal;
mod watchdog;
pub mod watched_process;

#[cfg(any(not(target_os = "linux"), feature = "portable-unix"))]
use generic as kernel;
#[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
use linux as kernel;

/// An open file or pipe that a command gets as one of its standard streams.
pub type Redirect = std::os::fd::OwnedFd;
