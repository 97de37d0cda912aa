//! Finds and reads the reports of Surefire and Failsafe.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::runners::protocol::{TestRecord, TestResult};

/// A test that failed at least once.
pub struct Case {
    pub test: TestRecord,
    pub failures: u64,
    /// Whether Surefire can rerun the tests of this one's framework.
    pub can_rerun: bool,
}

/// A project chooses where its reports go, so all of it is searched. Links are not followed.
pub fn find(project: PathBuf, start: SystemTime, reports: &mut BTreeSet<PathBuf>) {
    let mut folders = vec![project];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            let name = name.to_string_lossy();
            let is_fresh = || entry.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| time >= start);
            if kind.is_dir() && !name.starts_with('.') && !["node_modules", "test-classes"].contains(&&*name) {
                folders.push(entry.path());
            } else if kind.is_file() && name.starts_with("TEST-") && name.ends_with(".xml") && is_fresh() {
                reports.insert(entry.path());
            }
        }
    }
}

/// A report holds the output of its tests, and so is read as a stream.
pub fn read(path: &Path, cases: &mut Vec<Case>) -> Result<()> {
    let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(File::open(path)?)), Vec::new());
    let (mut is_surefire_2, mut can_rerun) = (false, true);
    // The name of the test that is being read, until its first failure.
    let mut name = None;
    loop {
        buffer.clear();
        let tag = match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => return Ok(()),
            _ => continue,
        };
        match tag.name().0 {
            "testsuite" => is_surefire_2 = attribute(&tag, "version").is_empty(),
            "property" if ["surefire.test.class.path", "java.class.path"].contains(&&*attribute(&tag, "name")) => {
                let jars = attribute(&tag, "value").replace('\\', "/");
                can_rerun &= !(jars.contains("/org/testng/") || (is_surefire_2 && jars.contains("/junit-platform-")));
            }
            "testcase" => {
                let (class, method) = (attribute(&tag, "classname"), attribute(&tag, "name"));
                // A failure of the class itself may have no name.
                name = Some(format!("{class}::{}", if method.is_empty() { &class } else { &method }));
            }
            element @ ("failure" | "error" | "rerunFailure" | "rerunError" | "flakyFailure" | "flakyError") => {
                if let Some(name) = name.take() {
                    let result = if element.starts_with("flaky") { TestResult::Flaky } else { TestResult::Failed };
                    let (kind, message) = (attribute(&tag, "type"), attribute(&tag, "message"));
                    let error = if message.is_empty() { kind } else { format!("{kind}: {message}") };
                    let test = TestRecord { name, result, error, lost_ms: None };
                    cases.push(Case { test, failures: 1, can_rerun });
                } else if let Some(case) = cases.last_mut() {
                    case.failures += 1;
                }
            }
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let value = tag.try_get_attribute(name).ok().flatten().map(|attribute| attribute.value).unwrap_or_default();
    unescape(&value).map_or_else(|_| value.to_string(), String::from)
}
