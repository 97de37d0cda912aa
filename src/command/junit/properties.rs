//! What holds of reading and merging, whatever the reports are.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::history::ReportHistory;
use super::xml::{self, Parser};
use super::{Document, cases};
use crate::policy::test_results::{Standing, TestPolicy, TestResults, TestStatus};

const POLICY: TestPolicy = TestPolicy { max_failed: 100, fail_on_flaky: false };

static PARSER: LazyLock<Parser> = LazyLock::new(|| Parser::new().unwrap());

/// Whether the whole command ran, whether the run succeeded, and the path and the text of its report.
type Run = (bool, bool, &'static str, String);

/// `bytes` are the reports of several runs, with a form feed between them. A report's length decides how its run went.
pub fn check(bytes: &[u8]) {
    let mut runs = Vec::new();
    for report in bytes.split(|byte| *byte == b'\x0c') {
        let Ok(text) = PARSER.check(report) else { continue };
        assert!(count_elements(&text) > 0);
        if xml::elements(&text).next().is_some_and(|root| cases::is_suite(&root)) {
            let has_bit = |bit: usize| report.len() & bit != 0;
            runs.push((has_bit(1), has_bit(2), if has_bit(4) { "a.xml" } else { "b.xml" }, text));
        }
    }
    if runs.len() > 1 {
        check_merge(runs);
    }
}

/// The elements of a text, counted through every level.
fn count_elements(text: &str) -> usize {
    assert_eq!(xml::nodes(text).map(|node| node.text()).collect::<String>(), text);
    xml::elements(text).map(|element| 1 + count_elements(element.content)).sum()
}

fn check_merge(runs: Vec<Run>) {
    let (mut history, mut results, mut failed) = (ReportHistory::default(), TestResults::default(), HashSet::new());
    let last = runs.len() - 1;
    for (at, (is_whole, succeeded, path, text)) in runs.into_iter().enumerate() {
        cases::for_each_case(&text, |suite, case, status| {
            failed.extend((status == TestStatus::Failed).then(|| suite.key(case)));
        });
        let report = history.add(vec![Document { path: path.into(), text }], is_whole || at == 0);
        if is_whole || at == 0 {
            results.record_whole(POLICY, succeeded && at == last, report);
        } else {
            results.record_screen(POLICY, succeeded, report);
        }
    }
    let mut shows_failure = HashMap::new();
    for (_, text) in history.merge(&results) {
        let mut reader = quick_xml::Reader::from_str(&text);
        while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
        assert_eq!(xml::elements(&text).count(), 1);
        let mut tests = 0;
        cases::for_each_case(&text, |suite, case, status| {
            *shows_failure.entry(suite.key(case)).or_insert(false) |= status == TestStatus::Failed;
            tests += 1;
        });
        let root = xml::elements(&text).next().unwrap();
        assert!(root.attribute("tests").is_empty() || root.attribute("tests") == tests.to_string());
    }
    for key in failed {
        assert_eq!(shows_failure.remove(&key), Some(results.standing(key) == Some(Standing::Failing)));
    }
    assert!(!shows_failure.values().any(|shows| *shows));
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    const CASE_ENDS: [&str; 8] = [
        "/>",
        ">\u{feff}<system-out>é &amp; <![CDATA[</testcase>]]></system-out></testcase>",
        "><skipped/></testcase>",
        " status='SKIPPED'/>",
        " status='failed'/>",
        "><failure message='\"'>a</failure><system-err>b</system-err></testcase>",
        "><!-- <failure/> --><error/></testcase >",
        "><flakyFailure/></testcase>",
    ];

    fn report() -> impl Strategy<Value = String> {
        let case = (0..3_u8, select(&CASE_ENDS[..])).prop_map(|(name, end)| format!("<testcase name='{name}'{end}"));
        let suite = (select(vec!["", "a", "&lt;b&quot;"]), vec(case, 0..4))
            .prop_map(|(name, cases)| format!("<testsuite name='{name}'>{}</testsuite>", cases.join("\r\n")));
        let root =
            vec(suite.clone(), 0..3).prop_map(|all| format!("<testsuites tests='9'>{}</testsuites>", all.concat()));
        prop_oneof![suite, root]
    }

    #[test]
    fn a_name_with_a_stray_ampersand_stays_the_same_name() {
        let first = r#"<testsuite name='a & "b"'><testcase name='c & d < e'><failure/></testcase></testsuite>"#;
        check_merge(vec![(true, false, "a.xml", first.into()), (true, false, "a.xml", first.into())]);
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn the_merged_reports_keep_every_failed_test_and_agree_with_the_results(
            runs in vec((any::<bool>(), any::<bool>(), select(vec!["a.xml", "b.xml"]), report()), 2..5),
        ) {
            check_merge(runs);
        }

        #[test]
        fn a_damaged_report_is_refused_or_read_to_its_end(
            first in report(),
            second in report(),
            damage in vec((any::<Index>(), select(&b"<>/&\"' !?a\0\xff"[..])), 0..3),
        ) {
            prop_assert!(PARSER.check(first.as_bytes()).is_ok());
            let mut bytes = format!("{first}\x0c{second}").into_bytes();
            for (at, byte) in &damage {
                *at.get_mut(&mut bytes) = *byte;
            }
            check(&bytes);
        }
    }
}
