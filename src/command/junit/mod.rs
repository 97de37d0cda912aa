//! JUnit XML reports: finding those that an attempt wrote, reading them, and merging them.

mod cases;
pub mod files;
pub mod merge;
mod xml;

use std::path::PathBuf;

use crate::policy::outcome::OutcomeKind;
use crate::policy::test_results::TestReport;

/// One report file.
pub struct Document {
    path: PathBuf,
    root: xml::Element,
}

/// What the documents of an attempt that ended in this way say about its tests.
pub fn summarize(documents: &[Document], ended: OutcomeKind) -> TestReport {
    let mut report = TestReport::default();
    for document in documents {
        cases::add_to_report(&document.root, ended, &mut report);
    }
    report
}
