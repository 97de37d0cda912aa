//! Which report files are read, in what forms, and what is left in them at the end.

use super::{flaky, report, runs};
use crate::harness::Scratch;

#[test]
fn a_stale_report_is_neither_believed_nor_changed() {
    let dir = Scratch::new();
    dir.write("r.xml", report("a:pass"));
    let modified = || dir.path("r.xml").metadata().unwrap().modified().unwrap();
    let before = modified();
    runs(&dir, "-n 2", &[("", 0), ("", 0)]).run().code(1).stderr_has("no test report");
    assert_eq!(dir.read("ran"), "whole whole ");
    assert_eq!((dir.read("r.xml"), modified()), (report("a:pass"), before));

    // The same bytes, written anew, are a report. After one attempt they stay as the runner wrote them.
    runs(&dir, "-n 1", &[(report("a:pass"), 0)]).run().code(0);
    assert_eq!(dir.read("r.xml"), report("a:pass"));
}

#[test]
fn a_report_with_a_timestamp_is_stale_until_its_bytes_change() {
    let dated = |time: &str| format!("<testsuites>{}</testsuites>", report("a:pass").replace("tests=\"0\"", time));
    let (old, new) = (dated("timestamp='2024-05-01T10:00:00'"), dated("timestamp='2024-05-01T10:00:01'"));
    let dir = Scratch::new();
    dir.write("r.xml", &old);
    runs(&dir, "-n 1", &[(old, 0)]).run().code(1).stderr_has("the report from before the attempt");
    runs(&dir, "-n 1", &[(new, 0)]).run().code(0);
}

#[test]
fn the_merged_report_keeps_the_whole_suite_and_corrects_its_counts() {
    let first = r#"<testsuites tests="4" failures="1" errors="1"><!-- note --><testsuite name='a "b"' tests="4" failures="1" errors="1" skipped="1">
<properties><property name="p" value="&amp;"/></properties>
<testcase name="flaky" time="2"><error type="E"><![CDATA[<1>]]></error><system-out>out 1</system-out></testcase>
<testcase name="broken"><failure>1</failure></testcase>
<testcase name="fine"/>
<testcase name="skipped"><skipped/></testcase>
</testsuite></testsuites>"#;
    let second = r#"<testsuite name='a "b"'><testcase name="flaky"><failure>2</failure><system-out>out 2</system-out></testcase>
<testcase name="broken"><error>2</error></testcase><testcase name="fine"><skipped/></testcase></testsuite>"#;
    let third = r#"<testsuite name='a "b"'><testcase name="flaky"/><testcase name="broken"><failure>3</failure></testcase></testsuite>"#;
    let merged = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1" errors="0"><!-- note --><testsuite name="a &quot;b&quot;" tests="4" failures="1" errors="0" skipped="1">
<properties><property name="p" value="&amp;"/></properties>
<testcase name="flaky" time="2"><flakyError type="E"><stackTrace><![CDATA[<1>]]></stackTrace></flakyError><flakyFailure><stackTrace>2</stackTrace><system-out>out 2</system-out></flakyFailure><system-out>out 1</system-out></testcase>
<testcase name="broken"><failure>1</failure><rerunError><stackTrace>2</stackTrace></rerunError><rerunFailure><stackTrace>3</stackTrace></rerunFailure></testcase>
<testcase name="fine"/>
<testcase name="skipped"><skipped/></testcase>
</testsuite></testsuites>
"#;
    let dir = Scratch::new();
    runs(&dir, "-n 3", &[(first, 1), (second, 1), (third, 1)]).run().code(1);
    assert_eq!(dir.read("r.xml"), merged);
}

#[test]
fn a_glob_takes_only_new_files_and_each_test_is_in_one_of_them() {
    let dir = Scratch::new();
    dir.write("out/deep/old.xml", report("old:fail"));
    for (name, tests) in [("1", "a:fail"), ("b", "b:pass"), ("2", "a:pass")] {
        dir.write(name, report(tests));
    }
    dir.dobara("--delay 0 --junit 'out/**/*.xml' --junit out/b.xml --retry-command")
        .arg("helper rename out/deep/1.xml gone, write out/again.xml cat 2")
        .steps(
            "write out/b.xml cat b, on-attempt 1 write out/deep/1.xml cat 1, fail-until 2, write out/deep/2.xml cat 2",
        )
        .run()
        .code(0);
    assert!(dir.read("out/deep/2.xml").contains("<flakyFailure") && dir.read("out/b.xml").contains(r#"tests="1""#));
    assert!(!dir.read("out/again.xml").contains("<testcase") && !dir.read("out/deep/1.xml").contains("<testcase"));
    assert_eq!(dir.read("out/deep/old.xml"), report("old:fail"));
}

#[test]
fn the_whole_command_must_write_every_report() {
    runs(&Scratch::new(), "-n 2 --junit other.xml", &flaky()).run().code(1).stderr_has("did not write other.xml");
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_suite_name_is_not_kept_for_each_test() {
    let suite = |first: &str| {
        let tests: String = (0..10_000).map(|test| format!(" t{test}:pass")).collect();
        report(&format!("a:{first}{tests}")).replace("\"s\"", &format!("\"{}\"", "s".repeat(100_000)))
    };
    let (dir, all) = (Scratch::new(), [(suite("fail"), 1), (suite("pass"), 0), (suite("pass"), 0)]);
    runs(&dir, "", &all).limited(libc::RLIMIT_DATA as u8, 64 << 20).run().code(0).stderr_has("flaky test: k::a");
    assert!(dir.read("r.xml").contains(r#"tests="10001""#));
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_report_takes_at_most_five_times_its_size() {
    let tests: String = (0..60_000).map(|test| format!(" {}{test}:pass", "a_long_name_".repeat(8))).collect();
    let [failed, passed] = ["fail", "pass"].map(|result| report(&format!("a:{result}{tests}")));
    // The limit also covers the stacks of threads.
    let limit = 5 * passed.len() + (16 << 20);
    let (dir, all) = (Scratch::new(), [(failed, 1), (report("a:pass"), 0), (passed, 0)]);
    let call = runs(&dir, "", &all).limited(libc::RLIMIT_DATA as u8, limit.try_into().unwrap());
    call.run().code(0).stderr_has("flaky test: k::a");
    assert!(dir.read("r.xml").contains(r#"tests="60001""#));
}

#[test]
fn a_report_is_read_however_it_was_saved() {
    let plain = report("é:fail").replace("><", ">\r\n<");
    let declared = |encoding: &str| format!("<?xml version=\"1.0\" encoding=\"{encoding}\"?>\r\n{plain}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", declared("UTF-16")).encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    for first in [
        format!("\u{feff}{plain}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        declared("UTF-16").into_bytes(),
        declared("ISO-8859-1").chars().map(|character| character as u8).collect(),
        plain.replace("trace", "\x1b[31m\0&#27;&#x0;").into_bytes(),
    ] {
        let dir = Scratch::new();
        let passes = (report("&#233;:pass").into_bytes(), 0);
        runs(&dir, "", &[(first, 1), passes.clone(), passes]).run().code(0).stderr_has("flaky test: k::é");
        assert_eq!(dir.read("ran"), "whole retry whole ");
        let merged = dir.read("r.xml");
        assert!(
            merged.contains("<flakyFailure")
                && !merged.contains(['\x1b', '\0'])
                && !merged.replace("&#233;", "").contains("&#")
        );
    }
}

#[test]
fn a_report_that_cannot_be_read_fails_the_attempt_and_says_why() {
    for (text, why) in [
        (format!("<!DOCTYPE testsuite [<!ENTITY a 'b'>]>{}", report("&a;:pass")), "DOCTYPE"),
        (report("a:pass").replace("</testsuite>", ""), "cut short"),
        (report("a:pass") + &report("a:fail"), "several XML documents"),
        ("<testsuite>".repeat(100_000), "nested over 100 deep"),
        ("<testsuite></testcase>".into(), "not well-formed"),
        ("<coverage/>".into(), "not a JUnit report"),
        ("\n".into(), "holds no XML"),
    ] {
        runs(&Scratch::new(), "-n 1", &[(text, 0)]).run().code(1).stderr_has(why);
    }
    let dir = Scratch::new();
    dir.create("big").set_len((64 << 20) + 1).unwrap();
    dir.dobara("-n 1 --junit r.xml").steps("rename big r.xml").run().code(1).stderr_has("limit of 64 MiB");
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_the_whole_suite_in_the_report() {
    use nix::sys::signal::Signal;

    let dir = Scratch::new();
    dir.write("in", report("a:pass b:fail"));
    let running = dir
        .dobara("--delay 0 --junit r.xml --retry-command 'helper write r.xml print cut, touch began, await never'")
        .steps("write r.xml cat in, exit 1")
        .spawn();
    dir.wait_for("began");
    running.interrupt(Signal::SIGTERM).killed_by(Signal::SIGTERM);
    assert!(dir.read("r.xml").contains(r#"tests="2" failures="1""#));
}
