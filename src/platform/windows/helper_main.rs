//! What dobara does when it has been started as a helper process.

use std::ffi::OsString;
use std::io;

use crate::platform::drainer;

/// Does a helper's work, if this process was started as one.
pub fn run_if_named(arguments: &[OsString]) -> Option<io::Result<()>> {
    let [_, argument] = arguments else { return None };
    (argument.to_str()?.strip_prefix("--")? == drainer::NAME).then(drainer::run)
}
