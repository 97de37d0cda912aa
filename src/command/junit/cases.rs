//! What the elements of a report mean, with the habits of the common runners.

use super::xml::Element;
use crate::policy::outcome::OutcomeKind;
use crate::policy::test_results::{TestId, TestReport, TestStatus};

/// How the entries begin that jest-junit and JUnit 4 make up for a file or a class that could not run.
const SUITE_ERROR_NAMES: [&str; 3] = ["Test suite failed to run", "Test execution failure", "initializationError"];

pub fn is_suite(element: &Element) -> bool {
    matches!(element.name.as_str(), "testsuites" | "testsuite")
}

pub fn is_case(element: &Element) -> bool {
    element.name == "testcase"
}

pub fn is_failure(element: &Element) -> bool {
    matches!(element.name.as_str(), "failure" | "error")
}

/// Whether the suite, or one in it, says when it ran.
pub fn has_timestamp(suite: &Element) -> bool {
    !suite.attribute("timestamp").is_empty() || suite.elements().any(|child| is_suite(child) && has_timestamp(child))
}

/// The name that a suite gives to the ids of its tests.
pub fn suite_name(suite: &Element) -> String {
    if suite.name == "testsuite" { suite.attribute("name").into() } else { String::new() }
}

pub fn id(suite: &str, case: &Element) -> TestId {
    let [class, name, file] = ["classname", "name", "file"].map(|key| case.attribute(key).trim().to_owned());
    TestId { class, name, file, suite: suite.into() }
}

pub fn status(case: &Element) -> TestStatus {
    if case.elements().any(is_failure) {
        if is_suite_error(case) { TestStatus::SuiteError } else { TestStatus::Failed }
    } else if case.has("skipped") || matches!(&*case.attribute("status"), "notrun" | "disabled" | "skipped") {
        TestStatus::Skipped
    } else if case.has("flakyFailure") || case.has("flakyError") {
        TestStatus::Flaky
    } else {
        TestStatus::Passed
    }
}

fn is_suite_error(case: &Element) -> bool {
    let (class, name) = (case.attribute("classname"), case.attribute("name"));
    let (class, name) = (class.trim(), name.trim());
    matches!(name, "" | "TestMain")
        || SUITE_ERROR_NAMES.iter().any(|start| name.starts_with(start) || class.starts_with(start))
        || has_error(case, "collection failure")
        || has_error(case, "internal error") && class == "pytest"
}

fn has_error(case: &Element, message: &str) -> bool {
    case.elements().any(|child| child.name == "error" && child.attribute("message").starts_with(message))
}

/// A Go test that panics or exits takes the rest of its package with it, and the report leaves those tests out.
fn ended_its_process(failure: &Element) -> bool {
    failure.mentions("=== RUN") && (failure.mentions("panic: ") || !failure.mentions("--- FAIL"))
}

/// Returns the number of failed entries in the suite.
pub fn add_to_report(suite: &Element, ended: OutcomeKind, report: &mut TestReport) -> usize {
    let (name, mut listed) = (suite_name(suite), 0);
    for child in suite.elements() {
        if is_suite(child) {
            listed += add_to_report(child, ended, report);
        } else if is_case(child) {
            let test = (id(&name, child), status(child));
            listed += child.elements().filter(|child| is_failure(child)).count();
            report.may_be_partial |= child.elements().any(|child| is_failure(child) && ended_its_process(child));
            // An attribute alone leaves no failure to merge, but must not pass for a success.
            report.has_unlisted_failure |= !child.elements().any(is_failure)
                && matches!(&*child.attribute("status").to_lowercase(), "fail" | "failed" | "failure" | "error");
            // pytest lists a test twice if it fails and its teardown fails too.
            if !(has_error(child, "failed on teardown") && report.tests.last() == Some(&test)) {
                report.tests.push(test);
            }
        } else {
            report.has_unlisted_failure |= is_failure(child);
        }
    }
    let [failures, errors] = ["failures", "errors"].map(|key| suite.attribute(key).parse::<usize>().unwrap_or(0));
    let declared = failures.saturating_add(errors);
    // gotestsum counts a package that does not build among the errors of the root, but also a mere warning.
    report.has_unlisted_failure |= listed == 0 && if suite.name == "testsuite" { declared > 0 } else { failures > 0 };
    report.may_be_partial |= declared > listed;
    // These are pytest's statuses for a session that was interrupted or broke down.
    report.may_be_partial |= name == "pytest" && matches!(ended, OutcomeKind::Exit(2 | 3));
    listed
}
