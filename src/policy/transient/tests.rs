//! The catalogue against its own samples and against output collected from real tools.

use proptest::prelude::*;

use super::*;

#[derive(Deserialize)]
struct Example {
    reason: String,
    sample: String,
    #[serde(default)]
    collected: bool,
}

fn examples(file: &str) -> Vec<Example> {
    #[derive(Deserialize)]
    struct File {
        entry: Vec<Example>,
    }
    toml::from_str::<File>(file).unwrap().entry
}

/// One failed run of a real tool; see tests/samples/README.md.
#[derive(Deserialize)]
struct Sample {
    tool: String,
    case: String,
    transient: bool,
    #[serde(default)]
    misjudged: bool,
    #[serde(default)]
    stdout: String,
    #[serde(default)]
    stderr: String,
}

fn samples() -> Vec<Sample> {
    ["development", "held-out-1", "held-out-2", "held-out-3", "held-out-4", "held-out-5"]
        .map(|set| {
            std::fs::read_to_string(format!("{}/tests/samples/{set}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap()
        })
        .iter()
        .flat_map(|text| text.lines().map(|line| serde_json::from_str(line).unwrap()))
        .collect()
}

fn on_stderr(text: &str) -> Option<&'static str> {
    diagnose(b"", text.as_bytes())
}

#[test]
fn each_entry_speaks_for_its_own_sample() {
    let conditions = Classifier::load().unwrap();
    for Example { reason, sample, .. } in examples(CATALOGUE) {
        let entry = conditions.catalogue.matching(sample.as_bytes()).next().expect(&sample);
        assert_eq!(entry.reason, reason, "{sample}");
        let is_transient = matches!(entry.means, Evidence::Transient | Evidence::MaybeTransient);
        assert_eq!(on_stderr(&sample), is_transient.then_some(&*reason), "{sample}");
    }
    for Example { reason, sample, .. } in examples(LINES) {
        assert!(conditions.line_kinds.matching(sample.as_bytes()).any(|entry| entry.reason == reason), "{sample}");
    }
}

#[test]
fn a_sample_is_marked_collected_only_if_it_was() {
    let output: String = samples().into_iter().flat_map(|sample| [sample.stdout, sample.stderr]).collect();
    for example in [CATALOGUE, LINES].into_iter().flat_map(examples).filter(|example| example.collected) {
        assert!(output.contains(&example.sample), "{}", example.sample);
    }
}

#[test]
fn real_tools_are_judged_as_labelled_but_for_the_known_misses() {
    // Right and total, for permanent and for transient failures.
    let mut score = [(0, 0); 2];
    let mut surprises = Vec::new();
    for sample in samples() {
        let reason = diagnose(sample.stdout.as_bytes(), sample.stderr.as_bytes());
        let is_right = reason.is_some() == sample.transient;
        let (right, total) = &mut score[usize::from(sample.transient)];
        *right += u32::from(is_right);
        *total += 1;
        if is_right == sample.misjudged {
            surprises.push(format!("{} {}: {reason:?}", sample.tool, sample.case));
        }
    }
    let [permanent, transient] = score;
    println!("transient failures retried: {transient:?}; permanent failures not retried: {permanent:?}");
    assert!(surprises.is_empty(), "{surprises:#?}");
    assert!(transient.0 * 100 > transient.1 * 95);
    assert!(permanent.0 * 100 > permanent.1 * 98);
}

#[test]
fn colours_and_line_endings_change_nothing() {
    for sample in samples().iter().step_by(7) {
        let dress = |text: &str| text.lines().map(|line| format!("\x1b[1;31m{line}\x1b[0m\r\n")).collect::<String>();
        assert_eq!(
            diagnose(dress(&sample.stdout).as_bytes(), dress(&sample.stderr).as_bytes()),
            diagnose(sample.stdout.as_bytes(), sample.stderr.as_bytes()),
            "{} {}",
            sample.tool,
            sample.case
        );
    }
}

#[test]
fn the_last_firm_evidence_decides() {
    let (busy, missing) = ("error: HTTP 503\n", "error: HTTP 404\n");
    assert_eq!(on_stderr(&[busy, missing].concat()), None);
    assert_eq!(on_stderr(&[missing, busy].concat()), Some("service unavailable"));
    assert_eq!(diagnose(missing.as_bytes(), busy.as_bytes()), Some("service unavailable"));
    assert_eq!(diagnose(busy.as_bytes(), missing.as_bytes()), None);
    assert_eq!(on_stderr(&[busy, "tar: x.tgz: No such file or directory"].concat()), Some("service unavailable"));
}

#[test]
fn a_warning_counts_only_when_nothing_else_explains_the_failure() {
    let warning = "warning: spurious network error (2 tries remaining): got 503\n";
    assert_eq!(on_stderr(warning), Some("service unavailable"));
    assert_eq!(on_stderr(&[warning, "error: could not compile `a`"].concat()), None);
    assert_eq!(diagnose(b"test result: FAILED. 0 passed; 1 failed", warning.as_bytes()), None);
}

#[test]
fn a_closed_connection_after_a_refused_login_is_not_a_blip() {
    let closed = "rsync: connection unexpectedly closed (0 bytes received so far) [sender]\n";
    assert_eq!(on_stderr(closed), Some("connection closed early"));
    assert_eq!(on_stderr(&["u@host: Permission denied (publickey).\n", closed].concat()), None);
}

#[test]
fn a_test_is_judged_by_what_happened_not_by_what_it_hoped_for() {
    let report = |line: &str| on_stderr(&format!("--- FAIL: TestPool (0.00s)\n    pool_test.go:9: {line}\nFAIL"));
    assert_eq!(report("err = <nil>, want connection refused"), None);
    assert_eq!(report("expected 502 Bad Gateway but got 200"), None);
    assert_eq!(report("err = connection refused, want nil"), Some("connection refused"));
    assert_eq!(report("expected no error, got connection refused"), Some("connection refused"));
    assert_eq!(on_stderr("error: expected 9 more bytes: connection reset"), Some("connection reset"));
}

#[test]
fn a_failed_assertion_outweighs_what_the_test_logged() {
    let log = "= FAILURES =\nERROR    pool:pool.py:7 upstream said: 502 Bad Gateway\n";
    assert_eq!(on_stderr(log), Some("bad gateway"));
    assert_eq!(on_stderr(&[log, "FAILED test_pool.py::test_size - assert 4 == 5"].concat()), None);
}

#[test]
fn a_step_or_test_named_after_a_blip_is_not_one() {
    for line in [
        "TASK [Page someone on a bad gateway] ****",
        "[info] - survives a bad gateway *** FAILED ***",
        "(fail) pool > survives a bad gateway [2.00ms]",
        "  Failed Pool.Survives(status: BadGateway) [3 ms]",
    ] {
        assert_eq!(on_stderr(line), None, "{line}");
    }
}

#[test]
fn a_cross_marks_an_error_as_well_as_a_test() {
    assert_eq!(on_stderr("✘ [ERROR] PUT /v1/files -> 502"), Some("bad gateway"));
    assert_eq!(on_stderr("✘ survives a bad gateway"), None);
}

#[test]
fn a_sentence_that_opens_with_failed_is_not_a_failed_test() {
    assert_eq!(on_stderr("Failed to connect to the broker"), Some("could not connect"));
    assert_eq!(on_stderr("could not connect\nFAILED (errors=1)"), None);
}

#[test]
fn advice_to_try_again_counts_only_with_a_passing_cause() {
    assert_eq!(on_stderr("Backend error, please try again."), Some("temporary failure"));
    assert_eq!(on_stderr("That name is taken, please try again."), None);
    assert_eq!(on_stderr("giving up after 1 attempt: non-retryable error"), None);
}

#[test]
fn numbers_and_words_out_of_context_are_not_evidence() {
    for line in [
        "",
        "error: 500 rows failed validation",
        "received 503 bytes",
        "config.yml:503: duplicate key",
        "cannot open logs/ECONNRESET.txt",
        "error: timeout must be a positive number",
        "error: invalid connect timeout 'soon'",
        "error: rate limit must be a number",
        "tar: Unexpected EOF in archive",
        "error parsing config: unexpected EOF",
        "Error: Test timed out in 5000ms.",
        "Could not resolve dependencies for project a:b:jar:1",
    ] {
        assert_eq!(on_stderr(line), None, "{line}");
    }
}

proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn bytes_before_an_error_do_not_hide_it(noise in prop::collection::vec(any::<u8>(), 0..500)) {
        let output = [&noise[..], b"\r 42%\rerror: \xff connection refused"].concat();
        prop_assert_eq!(diagnose(&noise, &output), Some("connection refused"));
    }
}
