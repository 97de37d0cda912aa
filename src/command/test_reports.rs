//! Tells the user which tests failed and which were flaky, however dobara learned of them.

use std::fmt::Display;

use crate::event::{Event, Listener, OtherTests, TestLists};
use crate::policy::ansi::without_escapes;
use crate::policy::test_names::CUT_MARK;
use crate::secrets::mask;
use crate::text::counted;

const MAX_NAMES_IN_MESSAGE: usize = 10;
/// These limits keep a line of the log under the length that `stats` reads.
const MAX_FLAKY_NAMES: usize = 500;
const MAX_OTHER_NAMES: usize = 100;
const MAX_ERRORS: usize = 100;
const MAX_BYTES: usize = 300;

/// Each test comes with its first error, which may be empty. The flaky and the quarantined ones get a message each,
/// since their runner has passed them. Returns the names for the log and the annotations.
pub fn announce<'a, Name: Display>(
    flaky: impl Iterator<Item = (Name, &'a str)>,
    quarantined: impl Iterator<Item = (Name, &'a str)>,
    failed: impl Iterator<Item = (Name, &'a str)>,
    listener: &dyn Listener,
) -> TestLists {
    let mut lists = TestLists::default();
    let mut note = |name: Name, error: &str, heading: Option<&str>| -> String {
        let (name, error) = (shown(&name.to_string()), first_line(error));
        if let Some(heading) = heading {
            listener.emit(Event::Notice(format!("{heading}: {name}")));
            error.iter().for_each(|error| listener.emit(Event::Notice(format!("  {error}"))));
        }
        if let Some(error) = error.filter(|_| lists.test_errors.len() < MAX_ERRORS) {
            lists.test_errors.insert(name.clone(), error);
        }
        name
    };
    let flaky = flaky.take(MAX_FLAKY_NAMES).map(|(name, error)| note(name, error, Some("flaky test"))).collect();
    let heading = Some("quarantined test failed");
    let quarantined = quarantined.take(MAX_OTHER_NAMES).map(|(name, error)| note(name, error, heading)).collect();
    let failed = failed.take(MAX_OTHER_NAMES).map(|(name, error)| note(name, error, None)).collect();
    TestLists { flaky_tests: flaky, quarantined_tests: quarantined, failed_tests: failed, ..lists }
}

/// Adds what each flaky test's retries cost.
pub fn add_time_lost<Name: Display>(lists: &mut TestLists, times: impl Iterator<Item = (Name, u64)>) {
    for (name, millis) in times.take(MAX_FLAKY_NAMES) {
        let lost = lists.test_lost_ms.entry(shown(&name.to_string())).or_default();
        *lost = lost.saturating_add(millis);
    }
}

/// `passed` is how the command passed, if it did. A list that is full may have left a test out.
pub fn other_tests(lists: &TestLists, passed: Option<OtherTests>) -> Option<OtherTests> {
    let TestLists { flaky_tests: flaky, quarantined_tests: quarantined, failed_tests: failed, .. } = lists;
    // A script can hide the status of a runner that stopped at its first failure.
    let is_whole = failed.is_empty() && flaky.len() < MAX_FLAKY_NAMES && quarantined.len() < MAX_OTHER_NAMES;
    let names_a_test = [flaky, quarantined, failed].iter().any(|names| !names.is_empty());
    passed.filter(|_| is_whole).or(names_a_test.then_some(OtherTests::Unknown))
}

/// A phrase such as `2 tests still failing: a, b`, if there are any tests.
pub fn listed(tests: &[impl Display], what_happened: &str) -> Option<String> {
    let names: Vec<String> = tests.iter().take(MAX_NAMES_IN_MESSAGE).map(|test| shown(&test.to_string())).collect();
    let (count, rest) = (counted(tests.len() as u64, "test"), if tests.len() > names.len() { ", ..." } else { "" });
    (!names.is_empty()).then(|| format!("{count} {what_happened}: {}{rest}", names.join(", ")))
}

fn first_line(error: &str) -> Option<String> {
    let plain = without_escapes(error.as_bytes());
    String::from_utf8_lossy(&plain).lines().map(str::trim).find(|line| !line.is_empty()).map(shown)
}

/// The parameters in a test's name can be long, and can hold a line break or a URL with a password.
fn shown(text: &str) -> String {
    let mut text = mask(&text.replace(['\r', '\n', '\t'], " "));
    if text.len() > MAX_BYTES {
        text.truncate(text.floor_char_boundary(MAX_BYTES - CUT_MARK.len()));
        text.push_str(CUT_MARK);
    }
    text
}
