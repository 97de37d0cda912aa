//! What the elements of a report mean, with the habits of the common runners.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use super::xml::{self, Element};
use crate::policy::test_names::TestName;
use crate::policy::test_results::{TestKey, TestStatus};

pub fn is_suite(element: &Element) -> bool {
    matches!(element.name(), "testsuites" | "testsuite")
}

pub fn is_case(element: &Element) -> bool {
    element.name() == "testcase"
}

pub fn is_failure(element: &Element) -> bool {
    matches!(element.name(), "failure" | "error")
}

/// Whether the suite, or one in it, says when it ran.
pub fn has_timestamp(suite: &Element) -> bool {
    !suite.attribute("timestamp").is_empty() || suite.elements().any(|child| is_suite(&child) && has_timestamp(&child))
}

/// The name that a suite gives to the keys of its tests.
#[derive(Clone)]
pub struct SuiteName {
    pub text: Arc<str>,
    pub hash: u64,
}

impl SuiteName {
    pub fn of(suite: &Element) -> Self {
        let text: Arc<str> = if suite.name() == "testsuite" { suite.attribute("name").into() } else { "".into() };
        Self { hash: hash(&text), text }
    }

    pub fn key(&self, case: &Element) -> TestKey {
        let parts = ["classname", "name", "file"].map(|key| case.attribute(key));
        TestKey(hash((self.hash, parts.each_ref().map(|part| part.trim()))))
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub fn name(case: &Element) -> TestName {
    let parts = ["classname", "name", "file"].map(|key| case.attribute(key));
    let [class, name, file] = parts.each_ref().map(|part| part.trim());
    // jest repeats the name as the class.
    TestName::new([class, file].into_iter().find(|place| !place.is_empty() && *place != name).unwrap_or(""), name)
}

pub fn status(case: &Element) -> TestStatus {
    let mut status = declared_status(case);
    for child in case.elements() {
        status = match (child.name(), status) {
            ("failure" | "error", _) | (_, TestStatus::Failed) => return TestStatus::Failed,
            ("skipped", _) => TestStatus::Skipped,
            ("flakyFailure" | "flakyError", TestStatus::Passed) => TestStatus::Flaky,
            _ => status,
        };
    }
    status
}

/// What the `status` attribute alone says.
pub fn declared_status(case: &Element) -> TestStatus {
    match case.attribute("status").to_ascii_lowercase().as_str() {
        "fail" | "failed" | "failure" | "error" => TestStatus::Failed,
        "notrun" | "disabled" | "skip" | "skipped" | "ignored" | "pending" => TestStatus::Skipped,
        _ => TestStatus::Passed,
    }
}

#[derive(Default)]
struct SuiteFailures {
    has_listed: bool,
    has_unlisted: bool,
}

/// Visits each test of a document. Returns whether a suite has a failure that belongs to none of its tests.
pub fn for_each_case(document: &str, mut visit: impl FnMut(&SuiteName, &Element, TestStatus)) -> bool {
    xml::elements(document).next().is_some_and(|root| visit_suite(&root, &mut visit).has_unlisted)
}

fn visit_suite(suite: &Element, visit: &mut dyn FnMut(&SuiteName, &Element, TestStatus)) -> SuiteFailures {
    let (name, mut found) = (SuiteName::of(suite), SuiteFailures::default());
    for child in suite.elements() {
        if is_suite(&child) {
            let inner = visit_suite(&child, visit);
            found.has_listed |= inner.has_listed;
            found.has_unlisted |= inner.has_unlisted;
        } else if is_case(&child) {
            let status = status(&child);
            found.has_listed |= status == TestStatus::Failed;
            visit(&name, &child, status);
        } else {
            found.has_unlisted |= is_failure(&child);
        }
    }
    let declares = |key| suite.attribute(key).parse::<usize>().is_ok_and(|count| count > 0);
    // gotestsum counts a mere warning among the errors of the root.
    found.has_unlisted |=
        !found.has_listed && (declares("failures") || (suite.name() == "testsuite" && declares("errors")));
    found
}
