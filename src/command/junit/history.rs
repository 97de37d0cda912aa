//! What is kept of the reports so far: the latest text of each file, and the entry of every failure.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::Document;
use super::cases::{self, SuiteName};
use crate::policy::test_results::{TestKey, TestReport, TestStatus};

/// One run of the command or of the retry command. Of two runs, the greater gives the better account of a test.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Run {
    is_whole: bool,
    number: u32,
}

pub(super) struct FailedEntry {
    pub key: TestKey,
    pub run: Run,
    pub path: Arc<Path>,
    pub suite: SuiteName,
    /// The whole `testcase` element.
    pub text: Box<str>,
}

#[derive(Default)]
pub struct ReportHistory {
    pub(super) files: BTreeMap<Arc<Path>, (Run, String)>,
    pub(super) failures: Vec<FailedEntry>,
    pub(super) runs: u32,
}

impl ReportHistory {
    /// Takes in the documents of one run, and returns what they say.
    pub fn add(&mut self, documents: Vec<Document>, is_whole: bool) -> TestReport {
        self.runs = self.runs.saturating_add(1);
        let (run, mut report) = (Run { is_whole, number: self.runs }, TestReport::default());
        for Document { path, text } in documents {
            let path: Arc<Path> = path.into();
            report.has_unlisted_failure |= cases::for_each_case(&text, |suite, case, status| {
                let key = suite.key(case);
                report.add(key, status, || cases::name(case));
                if status == TestStatus::Failed {
                    let (path, suite, text) = (Arc::clone(&path), suite.clone(), case.text.into());
                    self.failures.push(FailedEntry { key, run, path, suite, text });
                }
            });
            if self.files.get(&path).is_none_or(|(kept, _)| *kept < run) {
                self.files.insert(path, (run, text));
            }
        }
        report
    }
}
