//! Tells the user which tests failed and which were flaky, however dobara learned of them.

use crate::event::{Event, Listener};
use crate::policy::test_names::TestName;
use crate::secrets::mask;
use crate::text::counted;

const MAX_NAMES_IN_MESSAGE: usize = 10;
/// These two keep a line of the log under the length that `stats` reads.
const MAX_FLAKY_NAMES: usize = 500;
const MAX_NAME_BYTES: usize = 300;

/// Names each flaky test in a message, and returns the names for the log and the annotations.
pub fn announce(flaky: &[&TestName], listener: &dyn Listener) -> Vec<String> {
    let names: Vec<String> = flaky.iter().take(MAX_FLAKY_NAMES).map(|test| shown(test)).collect();
    names.iter().for_each(|name| listener.emit(Event::Notice(format!("flaky test: {name}"))));
    names
}

/// A phrase such as `2 tests still failing: a, b`, if there are any tests.
pub fn listed(tests: &[&TestName], what_happened: &str) -> Option<String> {
    let names: Vec<String> = tests.iter().take(MAX_NAMES_IN_MESSAGE).map(|test| shown(test)).collect();
    let (count, rest) = (counted(tests.len() as u64, "test"), if tests.len() > names.len() { ", ..." } else { "" });
    (!names.is_empty()).then(|| format!("{count} {what_happened}: {}{rest}", names.join(", ")))
}

/// The parameters in a test's name can be long, and can hold a line break or a URL with a password.
fn shown(test: &TestName) -> String {
    let mut name = mask(&test.to_string().replace(['\r', '\n'], " "));
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}
