//! JUnit XML reports: finding the reports that a command wrote, reading them, and merging them.

mod cases;
pub mod files;
pub mod history;
mod merge;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
mod xml;

use std::path::PathBuf;

/// One report file, which is well-formed and has a suite as its root.
pub struct Document {
    path: PathBuf,
    text: String,
}
