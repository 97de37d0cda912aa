//! Writes the last report of the whole command again, with the failures of the other runs added to it.
//!
//! The form is Maven Surefire's for tests that were run again. If a test is no longer failing, its
//! failures become `flakyFailure` or `flakyError`. Otherwise one stays, and the others become `rerunFailure` or
//! `rerunError`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::path::{Path, PathBuf};

use quick_xml::escape::escape;

use super::cases::{SuiteName, declared_status, for_each_case, is_case, is_failure, is_suite, status};
use super::history::{FailedEntry, ReportHistory, Run};
use super::xml::{Element, Node, elements, nodes, start_tag};
use crate::policy::test_results::{Standing, TestKey, TestResults, TestStatus};

const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// The failures of tests that no kept file lists, by the hash of their suite's name. Each slice is one test's.
type Unlisted<'a> = BTreeMap<u64, Vec<&'a [FailedEntry]>>;

impl ReportHistory {
    /// Each file's path and its merged text. The reports of a single run stay as the runner wrote them.
    pub fn merge(mut self, results: &TestResults) -> Vec<(PathBuf, String)> {
        if self.runs < 2 {
            return Vec::new();
        }
        self.failures.sort_by_key(|failure| failure.key);
        let mut best_runs: HashMap<TestKey, Run> = HashMap::new();
        for (run, text) in self.files.values() {
            for_each_case(text, |suite, case, _| {
                best_runs.entry(suite.key(case)).and_modify(|best| *best = (*best).max(*run)).or_insert(*run);
            });
        }
        let mut unlisted: HashMap<&Path, Unlisted> = HashMap::new();
        for test in self.failures.chunk_by(|left, right| left.key == right.key) {
            if !best_runs.contains_key(&test[0].key) {
                unlisted.entry(&test[0].path).or_default().entry(test[0].suite.hash).or_default().push(test);
            }
        }
        let (failures, best_runs, mut settled, mut merged) =
            (&self.failures[..], &best_runs, HashSet::new(), Vec::new());
        for (path, (run, text)) in self.files {
            let (unlisted, out) = (unlisted.remove(&*path).unwrap_or_default(), String::with_capacity(text.len()));
            let writer = Writer { results, failures, best_runs, settled: &mut settled, run, unlisted, out };
            merged.extend(elements(&text).next().map(|root| (path.to_path_buf(), writer.document(&root))));
        }
        merged
    }
}

/// Writes one file.
struct Writer<'a> {
    results: &'a TestResults,
    /// In the order of their keys.
    failures: &'a [FailedEntry],
    /// For each test, the run whose entry is kept.
    best_runs: &'a HashMap<TestKey, Run>,
    /// The tests that have been given the failures of the other runs.
    settled: &'a mut HashSet<TestKey>,
    run: Run,
    unlisted: Unlisted<'a>,
    out: String,
}

impl Writer<'_> {
    fn document(mut self, root: &Element) -> String {
        self.out.push_str(DECLARATION);
        self.suite(root, root.name() == "testsuites");
        if !self.unlisted.is_empty() {
            self.out.insert_str(DECLARATION.len(), "<testsuites>");
            self.other_suites();
            self.out.push_str("</testsuites>");
        }
        self.out + "\n"
    }

    fn suite(&mut self, suite: &Element, takes_other_suites: bool) -> Counts {
        let (name, start, mut counts) = (SuiteName::of(suite), self.out.len(), Counts::default());
        for node in nodes(suite.content) {
            match node {
                Node::Element(child) if is_suite(&child) => counts.add(self.suite(&child, false)),
                Node::Element(child) if is_case(&child) => counts.add(self.listed_case(name.key(&child), &child)),
                Node::Element(child) if is_failure(&child) && self.results.has_passed() => {
                    write_relabelled(&mut self.out, &child, "flaky", "");
                }
                node => {
                    counts.errors += usize::from(matches!(&node, Node::Element(child) if is_failure(child)));
                    self.out.push_str(node.text());
                }
            }
        }
        for test in self.unlisted.remove(&name.hash).unwrap_or_default() {
            if let Some(case) = elements(&test[0].text).next() {
                counts.add(self.settle(test[0].key, &case, test[1..].iter()));
            }
        }
        if takes_other_suites {
            counts.add(self.other_suites());
        }
        // An error that has no entry, such as a Go package that does not build, stands until the command passes.
        if !self.results.has_passed() {
            let declared = suite.attribute("errors").parse::<usize>().unwrap_or(0);
            counts.errors = counts.errors.max(declared.saturating_sub(counts.past_errors));
        }
        self.out.insert_str(start, &counts.start_tag(suite));
        self.out.extend(["</", suite.name(), ">"]);
        counts
    }

    /// Writes the suites that had a failure and that the file no longer has.
    fn other_suites(&mut self) -> Counts {
        let names: Vec<SuiteName> = self.unlisted.values().map(|tests| tests[0][0].suite.clone()).collect();
        let mut counts = Counts::default();
        for name in names {
            let empty = format!("<testsuite name=\"{}\" tests=\"0\"/>", escape(&*name.text));
            elements(&empty).for_each(|suite| counts.add(self.suite(&suite, false)));
        }
        counts
    }

    fn listed_case(&mut self, key: TestKey, case: &Element) -> Counts {
        let (run, all) = (self.run, self.failures);
        if self.best_runs.get(&key) != Some(&run) {
            return Counts::default();
        }
        let failures =
            &all[all.partition_point(|entry| entry.key < key)..all.partition_point(|entry| entry.key <= key)];
        let has_failed = !failures.is_empty() && status(case) == TestStatus::Failed;
        // Of the entries that share a key, the first that failed gets the other runs' failures, or else the first.
        let is_eligible = || has_failed || failures.iter().all(|entry| entry.run != run);
        if !failures.is_empty() && !self.settled.contains(&key) && is_eligible() {
            self.settled.insert(key);
            self.settle(key, case, failures.iter().filter(|entry| entry.run != run))
        } else if has_failed {
            self.settle(key, case, std::iter::empty())
        } else {
            self.out.push_str(case.text);
            Counts::of(case)
        }
    }

    /// Writes the entry of a test that has failed, with its other failures and its last result.
    fn settle<'f>(&mut self, key: TestKey, case: &Element, others: impl Iterator<Item = &'f FailedEntry>) -> Counts {
        let standing = self.results.standing(key).unwrap_or(Standing::Failing);
        let is_failing = standing == Standing::Failing;
        let prefix = if is_failing { "rerun" } else { "flaky" };
        let (mut added, mut needs_failure) = (String::new(), is_failing && status(case) != TestStatus::Failed);
        for other in others.flat_map(|other| elements(&other.text)) {
            let mut output: String = other.elements().filter(is_output).map(|output| output.text).collect();
            for failure in other.elements().filter(is_failure) {
                if mem::take(&mut needs_failure) {
                    added.push_str(failure.text);
                } else {
                    write_relabelled(&mut added, &failure, prefix, &mem::take(&mut output));
                }
            }
        }
        if needs_failure {
            added.push_str("<failure/>");
        } else if standing == Standing::Cleared && !case.has("skipped") {
            added.push_str("<skipped/>");
        }
        let is_status_outdated = !is_failing && declared_status(case) == TestStatus::Failed;
        let (start, out) = (self.out.len(), &mut self.out);
        out.push_str(&start_tag(
            "testcase",
            case.attributes().filter(|(key, _)| !is_status_outdated || *key != "status"),
        ));
        for node in nodes(case.content) {
            match node {
                Node::Element(child) if is_failure(&child) && !is_failing => write_relabelled(out, &child, prefix, ""),
                Node::Element(child) if child.name() == "skipped" && is_failing => {}
                // Surefire's schema has the failures before the output.
                Node::Element(child) if is_output(&child) => out.extend([&mem::take(&mut added), child.text]),
                node => out.push_str(node.text()),
            }
        }
        out.extend([&added, "</testcase>"]);
        elements(&out[start..]).next().map(|written| Counts::of(&written)).unwrap_or_default()
    }
}

fn is_output(element: &Element) -> bool {
    matches!(element.name(), "system-out" | "system-err")
}

fn write_relabelled(out: &mut String, failure: &Element, prefix: &str, output: &str) {
    let name = format!("{prefix}{}", if failure.name() == "error" { "Error" } else { "Failure" });
    let tag = start_tag(&name, failure.attributes());
    out.extend([&tag, "<stackTrace>", failure.content, "</stackTrace>", output, "</", &name, ">"]);
}

#[derive(Clone, Copy, Default)]
struct Counts {
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    flakes: usize,
    /// The tests that had an error and are no longer failing.
    past_errors: usize,
}

impl Counts {
    fn of(case: &Element) -> Self {
        let status = status(case);
        let has_failed = status == TestStatus::Failed;
        let is_error = has_failed && !case.has("failure") && case.has("error");
        Self {
            tests: 1,
            failures: (has_failed && !is_error).into(),
            errors: is_error.into(),
            skipped: (status == TestStatus::Skipped).into(),
            flakes: (status == TestStatus::Flaky).into(),
            past_errors: (matches!(status, TestStatus::Flaky | TestStatus::Skipped) && case.has("flakyError")).into(),
        }
    }

    fn add(&mut self, other: Self) {
        self.tests += other.tests;
        self.failures += other.failures;
        // A report can declare any number of errors.
        self.errors = self.errors.saturating_add(other.errors).min(usize::MAX / 2);
        self.skipped += other.skipped;
        self.flakes += other.flakes;
        self.past_errors += other.past_errors;
    }

    /// The suite's start tag, with these counts in place of its own.
    fn start_tag(self, suite: &Element) -> String {
        let Self { tests, failures, errors, skipped, flakes, .. } = self;
        let mut attributes: Vec<_> = suite.attributes().collect();
        for (key, count) in
            [("tests", tests), ("failures", failures), ("errors", errors), ("skipped", skipped), ("flakes", flakes)]
        {
            match attributes.iter_mut().find(|(name, _)| *name == key) {
                Some((_, value)) => *value = count.to_string().into(),
                // Not every reader's schema has every count, so one is added only where a failure would go unseen.
                None if count > 0 && suite.name() == "testsuite" && matches!(key, "failures" | "errors") => {
                    attributes.push((key, count.to_string().into()));
                }
                None => {}
            }
        }
        start_tag(suite.name(), attributes.into_iter())
    }
}
