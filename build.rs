//! Link options that shorten start-up, which is most of what wrapping a quick command costs.
//!
//! They are here and not in `.cargo/config.toml` so that `cargo install` gets them too. They are given only where
//! the linker is known to take them: a native, dynamically linked build on GNU/Linux.

use std::env::var;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    let is_native_gnu =
        var("TARGET") == var("HOST") && var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"));
    if is_static || !is_native_gnu {
        return;
    }
    // At a fixed address, the loader has no pointers to rewrite, and no pages to copy for them.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder inside the binary, libgcc_s need not be loaded.
    if has_static_unwinder() {
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}

fn has_static_unwinder() -> bool {
    let linker = var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    let answer = Command::new(linker).arg("-print-file-name=libgcc_eh.a").output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute())
}
