//! The `dobara` binary. Its entry point depends on the system, and calls `dobara::main`.

#![no_main]

#[path = "platform/unix/entry.rs"]
mod entry;
