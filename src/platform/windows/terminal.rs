//! The console.

use std::io::IsTerminal;

/// Whether a progress bar may be drawn on stderr.
pub fn can_draw() -> bool {
    std::io::stderr().is_terminal()
}

/// A console has no background jobs.
pub fn is_foreground_job() -> bool {
    true
}
