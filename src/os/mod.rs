//! Calls to the operating system. Each Linux-only path has a portable one beside it.

pub mod outlet;
pub mod pipe;
pub mod signals;
pub mod small_file;
pub mod spawn;
pub mod stdio;
pub mod terminal;
pub mod tree;
pub mod worker;
