//! Merges the reports of all attempts into the form that Maven Surefire gives to tests that were run again.
//!
//! Each test stays where it was first reported. If it passed in the end, its failures become `flakyFailure` or
//! `flakyError`. If not, its first failure stays, and the later ones follow as `rerunFailure` or `rerunError`.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::path::PathBuf;

use super::Document;
use super::cases::{id, is_case, is_failure, is_suite, status, suite_name};
use super::xml::{Element, Node};
use crate::policy::test_results::{TestId, TestResults, TestStatus};

#[derive(Default)]
pub struct MergedReports {
    roots: BTreeMap<PathBuf, Element>,
    /// How many entries the roots hold for each id.
    entries: HashMap<TestId, usize>,
    /// The failed entries of later attempts, for tests that the roots already held.
    later_failures: HashMap<TestId, Vec<Element>>,
}

impl MergedReports {
    /// Takes in the documents of one attempt.
    pub fn add(&mut self, documents: Vec<Document>) {
        let mut seen = HashMap::new();
        for Document { path, mut root } in documents {
            self.take_known_tests(&mut root, &mut seen);
            match self.roots.entry(path) {
                Entry::Vacant(entry) => drop(entry.insert(root)),
                Entry::Occupied(mut entry) if has_cases(&root) => add_root(entry.get_mut(), root),
                Entry::Occupied(_) => {}
            }
        }
    }

    fn take_known_tests(&mut self, suite: &mut Element, seen: &mut HashMap<TestId, usize>) {
        let name = suite_name(suite);
        suite.retain_elements(|child| {
            if is_suite(child) {
                self.take_known_tests(child, seen);
            }
            if !is_case(child) {
                return true;
            }
            let id = id(&name, child);
            let (seen, held) = (seen.entry(id.clone()).or_default(), self.entries.entry(id.clone()).or_default());
            *seen += 1;
            let is_new = *seen > *held;
            *held += usize::from(is_new);
            if !is_new && child.elements().any(is_failure) {
                self.later_failures.entry(id).or_default().push(mem::take(child));
            }
            is_new
        });
    }

    /// Each file's path and its merged text.
    pub fn into_files(mut self, results: &TestResults) -> Vec<(PathBuf, String)> {
        let (mut failed, mut ran) = (HashSet::new(), HashSet::new());
        for root in self.roots.values_mut() {
            for_each_case(root, &mut |id, case| match status(case) {
                TestStatus::Skipped => {}
                TestStatus::Passed | TestStatus::Flaky => drop(ran.insert(id)),
                TestStatus::Failed | TestStatus::SuiteError => drop(failed.insert(id)),
            });
        }
        let finish = |(path, mut root): (PathBuf, Element)| {
            for_each_case(&mut root, &mut |id, case| {
                let history = results.history(&id);
                // Of entries that share an id, one that failed gets the later results, or else one that ran.
                let stands_for_id = match status(case) {
                    TestStatus::Skipped => history.has_run && !failed.contains(&id) && ran.insert(id.clone()),
                    TestStatus::Passed | TestStatus::Flaky => !failed.contains(&id),
                    TestStatus::Failed | TestStatus::SuiteError => true,
                };
                if stands_for_id {
                    settle(case, self.later_failures.remove(&id).unwrap_or_default(), history.is_failing);
                }
            });
            recount(&mut root, results.is_conclusive());
            (path, root.to_document())
        };
        self.roots.into_iter().map(finish).collect()
    }
}

fn for_each_case(suite: &mut Element, visit: &mut impl FnMut(TestId, &mut Element)) {
    let name = suite_name(suite);
    for child in suite.elements_mut() {
        if is_suite(child) {
            for_each_case(child, visit);
        } else if is_case(child) {
            visit(id(&name, child), child);
        }
    }
}

fn has_cases(element: &Element) -> bool {
    is_case(element) || (is_suite(element) && element.elements().any(has_cases))
}

fn add_root(root: &mut Element, mut later: Element) {
    if root.name != later.name || suite_name(root) != suite_name(&later) {
        for element in [&mut *root, &mut later].into_iter().filter(|element| element.name == "testsuite") {
            *element = Element::new("testsuites", vec![Node::Element(mem::take(element))]);
        }
    }
    add_tests(root, later);
}

/// Moves the tests of `later` into the suites of the same names.
fn add_tests(suite: &mut Element, later: Element) {
    let place = |(at, node): (usize, &Node)| match node {
        Node::Element(child) if is_suite(child) => Some((suite_name(child), at)),
        _ => None,
    };
    let places: HashMap<String, usize> = suite.children.iter().enumerate().filter_map(place).collect();
    for node in later.children {
        let Node::Element(child) = node else { continue };
        let place = places.get(&suite_name(&child)).filter(|_| is_suite(&child));
        match place.and_then(|at| suite.children.get_mut(*at)) {
            Some(Node::Element(known)) => add_tests(known, child),
            _ if has_cases(&child) => suite.children.push(Node::Element(child)),
            _ => {}
        }
    }
}

/// Gives a test's first entry the failures of the later ones, and its last result.
fn settle(case: &mut Element, later: Vec<Element>, is_failing: bool) {
    let prefix = if is_failing { "rerun" } else { "flaky" };
    if !case.elements().any(is_failure) {
        case.retain_elements(|child| child.name != "skipped");
    } else if !is_failing {
        case.elements_mut().filter(|child| is_failure(child)).for_each(|failure| relabel(failure, prefix));
    }
    let is_output = |element: &Element| matches!(element.name.as_str(), "system-out" | "system-err");
    let mut needs_failure = is_failing && !case.elements().any(is_failure);
    let mut added = Vec::new();
    for entry in later {
        let mut output: Vec<Node> =
            entry.elements().filter(|child| is_output(child)).cloned().map(Node::Element).collect();
        for mut failure in entry.elements().filter(|child| is_failure(child)).cloned() {
            if !mem::take(&mut needs_failure) {
                relabel(&mut failure, prefix);
                failure.children.append(&mut output);
            }
            added.push(Node::Element(failure));
        }
    }
    // Surefire's schema has the failures before the output.
    let output = case.children.iter().position(|node| matches!(node, Node::Element(child) if is_output(child)));
    let at = output.unwrap_or(case.children.len());
    case.children.splice(at..at, added);
}

fn relabel(failure: &mut Element, prefix: &str) {
    failure.name = format!("{prefix}{}", if failure.name == "error" { "Error" } else { "Failure" });
    failure.children = vec![Node::Element(Element::new("stackTrace", mem::take(&mut failure.children)))];
}

/// Corrects the suite's counts. It returns them in the order of `KEYS`, and then the errors that have since passed.
fn recount(suite: &mut Element, is_conclusive: bool) -> [usize; 6] {
    const KEYS: [&str; 5] = ["tests", "failures", "errors", "skipped", "flakes"];
    let mut counts = [0_usize; 6];
    for child in suite.elements_mut() {
        let mut own = [0; 6];
        if is_suite(child) {
            own = recount(child, is_conclusive);
        } else if is_case(child) {
            let (status, failed) = (status(child), child.has("failure"));
            let erred = !failed && child.has("error");
            let (skipped, flaked) = (status == TestStatus::Skipped, status == TestStatus::Flaky);
            own = [true, failed, erred, skipped, flaked, flaked && child.has("flakyError")].map(usize::from);
        } else if is_failure(child) && is_conclusive {
            relabel(child, "flaky");
        } else if is_failure(child) {
            own[2] = 1;
        }
        counts.iter_mut().zip(own).for_each(|(count, own)| *count = count.saturating_add(own));
    }
    // An error that has no entry, such as a Go package that does not build, stands until an attempt clears it.
    if !is_conclusive {
        let declared = suite.attribute("errors").parse::<usize>().unwrap_or(0);
        counts[2] = counts[2].max(declared.saturating_sub(counts[5]));
    }
    for (key, count) in KEYS.into_iter().zip(counts) {
        // Not every reader's schema has every count, so one is added only where a failure would go unseen.
        let is_needed = count > 0 && suite.name == "testsuite" && matches!(key, "failures" | "errors");
        if is_needed || !suite.attribute(key).is_empty() {
            suite.set_count(key, count);
        }
    }
    counts
}
