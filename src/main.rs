//! The `dobara` binary. Its entry point depends on the system, and calls `dobara::main`.

#![cfg_attr(unix, no_main)]

#[cfg(unix)]
#[path = "platform/unix/entry.rs"]
mod entry;

#[cfg(windows)]
fn main() {
    dobara::main(&std::env::args_os().collect::<Vec<_>>())
}
