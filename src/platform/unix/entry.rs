//! The program's entry point. Rust's own would ignore PIPE before dobara could see how it was inherited.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

/// musl's allocator maps and unmaps memory far more often, which slows both start-up and downloads.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

// SAFETY: under `no_main`, nothing else defines this symbol.
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, values: *const *const c_char) -> c_int {
    let argument = |index: usize| -> OsString {
        // SAFETY: the C runtime passes `count` pointers to strings that end in NUL.
        OsStr::from_bytes(unsafe { CStr::from_ptr(*values.add(index)) }.to_bytes()).to_owned()
    };
    dobara::main(&(0..usize::try_from(count).unwrap_or(0)).map(argument).collect::<Vec<_>>())
}
