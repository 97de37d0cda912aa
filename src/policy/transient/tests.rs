//! The catalogue against its own samples and against output collected from real tools.

use proptest::prelude::*;

use super::line_classifier::Evidence;
use super::prefilter::Trigrams;
use super::table::Line;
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
    /// The class that the rules are known to give it, where that is not its label.
    judged: Option<FailureClass>,
    #[serde(default)]
    stdout: String,
    #[serde(default)]
    stderr: String,
}

/// Each sample, with the class that its directory names.
fn samples() -> Vec<(FailureClass, Sample)> {
    let mut samples = Vec::new();
    for (label, directory) in [(FailureClass::Transient, "transient"), (FailureClass::Permanent, "permanent")] {
        for file in std::fs::read_dir(format!("{}/tests/samples/{directory}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            samples.extend(text.lines().map(|line| (label, serde_json::from_str(line).unwrap())));
        }
    }
    samples
}

/// Output that arrives in pieces: the millisecond, whether it is stdout, and the bytes.
fn printed(pieces: &[(u64, bool, &[u8])]) -> Failure {
    let mut failure = Failure::default();
    for &(time, is_stdout, bytes) in pieces {
        let tail = if is_stdout { &mut failure.stdout } else { &mut failure.stderr };
        tail.push(bytes, Duration::from_millis(time));
    }
    failure
}

const OUT: bool = true;
const ERR: bool = false;

fn diagnose(stdout: &[u8], stderr: &[u8]) -> Diagnosis {
    super::diagnose(printed(&[(0, OUT, stdout), (1, ERR, stderr)]))
}

fn class_in_order(pieces: &[(u64, bool, &str)]) -> FailureClass {
    let pieces: Vec<_> = pieces.iter().map(|&(time, stream, text)| (time, stream, text.as_bytes())).collect();
    super::diagnose(printed(&pieces)).class
}

fn log(lines: usize) -> String {
    (0..lines).map(|line| format!("building part {line}\n")).collect()
}

/// Why the failure is transient, if it is.
fn transient(stdout: &[u8], stderr: &[u8]) -> Option<&'static str> {
    let Diagnosis { class, reason, .. } = diagnose(stdout, stderr);
    (class == FailureClass::Transient).then_some(reason)
}

fn on_stderr(text: &str) -> Option<&'static str> {
    transient(b"", text.as_bytes())
}

fn class(lines: &[&str]) -> FailureClass {
    diagnose(b"", lines.join("\n").as_bytes()).class
}

#[test]
fn each_entry_speaks_for_its_own_sample() {
    let reader = LineClassifier::new(CATALOGUE, LINES).unwrap();
    for Example { reason, sample, .. } in examples(CATALOGUE) {
        let line = Line::new(sample.as_bytes());
        let entry = reader.catalogue.matching(&line).next().expect(&sample);
        assert_eq!(entry.reason, reason, "{sample}");
        let expected = match entry.means {
            Evidence::Transient | Evidence::LikelyTransient | Evidence::MaybeTransient => FailureClass::Transient,
            Evidence::Permanent | Evidence::LikelyPermanent | Evidence::FailedStep => FailureClass::Permanent,
            Evidence::Ambiguous | Evidence::MaybePermanent | Evidence::Summary | Evidence::Progress => {
                FailureClass::Unknown
            }
        };
        assert_eq!(class(&[&sample]), expected, "{sample}");
    }
    for Example { reason, sample, .. } in examples(LINES) {
        let line = Line::new(sample.as_bytes());
        assert!(reader.line_kinds.matching(&line).any(|entry| entry.reason == reason), "{sample}");
    }
}

#[test]
fn every_pattern_compiles_and_the_prefilter_hides_no_match() {
    let reader = LineClassifier::new(CATALOGUE, LINES).unwrap();
    let mut lines: Vec<String> = [CATALOGUE, LINES].into_iter().flat_map(examples).map(|entry| entry.sample).collect();
    lines.extend(samples().iter().step_by(10).filter_map(|(_, sample)| sample.stderr.lines().last().map(String::from)));
    let lines: Vec<_> = lines.iter().map(|line| (line, Trigrams::of(line.as_bytes()))).collect();
    let patterns = reader.catalogue.0.iter().flat_map(|entry| &entry.patterns);
    for pattern in patterns.chain(reader.line_kinds.0.iter().flat_map(|entry| &entry.patterns)) {
        let regex = pattern.regex().expect(&pattern.source);
        for (line, trigrams) in &lines {
            assert!(trigrams.meet(&pattern.requirement) || !regex.is_match(line.as_bytes()), "{regex}: {line}");
        }
    }
}

#[test]
fn a_sample_is_marked_collected_only_if_it_was() {
    let output: String = samples().into_iter().flat_map(|(_, sample)| [sample.stdout, sample.stderr]).collect();
    for example in [CATALOGUE, LINES].into_iter().flat_map(examples).filter(|example| example.collected) {
        assert!(output.contains(&example.sample), "{}", example.sample);
    }
}

#[test]
fn real_tools_are_judged_as_labelled_but_for_the_known_misses() {
    let mut surprises = Vec::new();
    for (label, sample) in samples() {
        let diagnosis = diagnose(sample.stdout.as_bytes(), sample.stderr.as_bytes());
        if diagnosis.class != sample.judged.unwrap_or(label) {
            surprises.push(format!("{} {}: {diagnosis:?}", sample.tool, sample.case));
        }
    }
    assert!(surprises.is_empty(), "{surprises:#?}");
}

#[test]
fn colours_and_line_endings_change_nothing() {
    for (_, sample) in samples().iter().step_by(7) {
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
    assert_eq!(transient(missing.as_bytes(), busy.as_bytes()), Some("service unavailable"));
    assert_eq!(transient(busy.as_bytes(), missing.as_bytes()), None);
    assert_eq!(class(&[busy, "tar: x.tgz: No such file or directory"]), FailureClass::Unknown);
    assert_eq!(class(&[busy, "error: the name must be lower case"]), FailureClass::Unknown);
    assert_eq!(class(&["npm error code ECONNRESET", "npm error enoent no such file"]), FailureClass::Transient);
}

#[test]
fn a_warning_counts_only_when_nothing_else_explains_the_failure() {
    let warning = "warning: spurious network error (2 tries remaining): got 503\n";
    assert_eq!(on_stderr(warning), Some("service unavailable"));
    assert_eq!(on_stderr(&[warning, "error: could not compile `a`"].concat()), None);
    assert_eq!(transient(b"test result: FAILED. 0 passed; 1 failed", warning.as_bytes()), None);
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
        "error parsing config: unexpected EOF",
        "Error: Test timed out in 5000ms.",
        "Could not resolve dependencies for project a:b:jar:1",
    ] {
        assert_eq!(on_stderr(line), None, "{line}");
    }
}

#[test]
fn a_summary_is_unknown_unless_a_cause_is_near() {
    let failed = "error: failed to download `demo v1.0.0`";
    assert_eq!(class(&[failed]), FailureClass::Unknown);
    assert_eq!(class(&[failed, "  got HTTP 503"]), FailureClass::Transient);
    assert_eq!(class(&[failed, "  got HTTP 404"]), FailureClass::Permanent);
    assert_eq!(class(&["error: failed to download demo: Permission denied"]), FailureClass::Permanent);
    assert_eq!(class(&["checking for demo... not found", failed]), FailureClass::Unknown);
    assert_eq!(class(&["Cache not found", failed]), FailureClass::Unknown);
}

#[test]
fn a_damaged_payload_is_transient_unless_the_request_was_rejected() {
    let damaged = ["gzip: stdin: not in gzip format", "tar: demo: Not found in archive"];
    assert_eq!(class(&damaged), FailureClass::Transient);
    assert_eq!(class(&["ERROR 404: Not Found.", damaged[0]]), FailureClass::Permanent);
}

#[test]
fn the_final_error_outranks_one_that_the_run_survived() {
    let (blip, missing) = ("error: connection reset by peer", "ModuleNotFoundError: No module named 'demo'");
    assert_eq!(class(&[blip, "Successfully installed six-1.16.0", missing]), FailureClass::Permanent);
    assert_eq!(class(&["error: HTTP 404", "added 3 packages in 1s", "error: download failed"]), FailureClass::Unknown);
    // Nothing shows that the blip was survived, so it may be the cause.
    assert_eq!(class(&[blip, "a.c:1:1: error: unknown type name"]), FailureClass::Unknown);
}

#[test]
fn a_missing_package_is_transient_only_if_the_index_was_not_read() {
    let missing = "E: Unable to locate package demo";
    assert_eq!(class(&[missing]), FailureClass::Unknown);
    for (left, expected) in [(4, FailureClass::Unknown), (0, FailureClass::Transient)] {
        let warning =
            format!("WARNING: Retrying (Retry(total={left})) after connection broken by 'ConnectionResetError'");
        assert_eq!(class(&[&warning, "ERROR: No matching distribution found for demo"]), expected);
    }
    assert_eq!(
        class(&["W: Failed to fetch http://a/InRelease  Temporary failure resolving 'a'", missing]),
        FailureClass::Transient
    );
}

#[test]
fn a_goal_named_compile_can_fail_on_a_blip() {
    let line = "[ERROR] Execution default-compile of goal a:b:1:compile failed: Could not transfer c: Connection reset";
    assert_eq!(on_stderr(line), Some("connection reset"));
}

#[test]
fn the_values_of_an_assertion_are_quotations() {
    for value in ["  actual: 'connection refused',", "#   got: 'HTTP 503'", "Received: \"timed out\""] {
        assert_eq!(class(&["AssertionError: values differ", value]), FailureClass::Permanent, "{value}");
    }
}

#[test]
fn an_older_error_can_make_a_failure_unknown_but_never_transient() {
    let (blip, missing) = ("error: connection reset by peer", "cat: a: No such file or directory");
    assert_eq!(class(&[blip, &log(300), missing]), FailureClass::Permanent);
    assert_eq!(class(&[blip, &log(50), missing]), FailureClass::Unknown);
    assert_eq!(class(&[blip, &log(300), "1 failed"]), FailureClass::Unknown);
    let full_lines = ["copying", "linking"].map(|verb| format!("{verb} {}\n", "a".repeat(60))).concat().repeat(25);
    assert_eq!(class(&[blip, &full_lines, "the quorum is resting"]), FailureClass::Unknown);
    for older in [blip, "error: HTTP 404"] {
        assert_eq!(class(&[older, &log(50), "the quorum is resting"]), FailureClass::Unknown);
        assert_eq!(class(&[older, &log(50), "error: HTTP 503"]), FailureClass::Transient);
    }
}

#[test]
fn the_details_of_an_error_do_not_make_it_old() {
    for detail in ["    at a.b.C.run(C.java:1)\n", "  port: 7001,\n", "npm error more\n", "  --flag  does a thing\n"] {
        assert_eq!(class(&["Error: connection refused", &detail.repeat(300)]), FailureClass::Transient, "{detail}");
    }
}

#[test]
fn the_streams_are_read_in_their_order_of_arrival() {
    let (blip, log) = ("error: HTTP 503\n", &log(300));
    assert_eq!(class_in_order(&[(0, ERR, blip), (1, OUT, log), (2, ERR, "failed\n")]), FailureClass::Unknown);
    assert_eq!(class_in_order(&[(0, OUT, log), (1, ERR, blip), (2, ERR, "failed\n")]), FailureClass::Transient);
    assert_eq!(class_in_order(&[(0, ERR, "HTTP 404\n"), (5000, OUT, blip)]), FailureClass::Transient);
    // The other stream does not cut a line in two.
    let cut = [(0, ERR, "connection re"), (1, OUT, log), (2, ERR, "fused\n")];
    assert_eq!(class_in_order(&cut), FailureClass::Transient);
}

#[test]
fn stdout_that_is_flushed_after_the_error_neither_hides_nor_overrules_it() {
    let after = |error, time, flushed: &str| class_in_order(&[(0, ERR, error), (time, OUT, &(log(300) + flushed))]);
    assert_eq!(after("HTTP 503\n", 10, ""), FailureClass::Transient);
    assert_eq!(after("HTTP 503\n", 10, "Successfully installed six\n"), FailureClass::Transient);
    assert_eq!(after("HTTP 503\n", 10, "HTTP 404\n"), FailureClass::Unknown);
    assert_eq!(after("HTTP 404\n", 10, "HTTP 503\n"), FailureClass::Unknown);
    assert_eq!(after("HTTP 503\n", 10, "error: the quorum is resting\n"), FailureClass::Unknown);
    assert_eq!(after("HTTP 503\n", 5000, ""), FailureClass::Unknown);
}

#[test]
fn a_wrapped_message_is_joined() {
    let start = "Error: the registry could not be asked for the provider: connection";
    assert_eq!(class(&[start, "refused by the host"]), FailureClass::Transient);
    assert_eq!(class(&["│ Error: failed to install: no route", "│ to host"]), FailureClass::Transient);
    assert_eq!(class(&[start, "refused: 3 rows"]), FailureClass::Unknown);
}

#[test]
fn a_trailer_changes_nothing() {
    for (_, sample) in samples().iter().step_by(7) {
        let trailed = format!("{}\nnpm ERR! Test failed.  See above for more details.\n", sample.stderr);
        let judge = |stderr: &str| diagnose(sample.stdout.as_bytes(), stderr.as_bytes());
        assert_eq!(judge(&trailed), judge(&sample.stderr), "{} {}", sample.tool, sample.case);
    }
}

fn program(command: &str) -> Option<Program> {
    Program::run_by(&command.split(' ').map(Into::into).collect::<Vec<_>>())
}

#[test]
fn a_program_is_known_only_where_it_is_the_command() {
    for command in ["curl -s a", "/usr/bin/curl", "CURL.EXE a", "sudo -E -u me env -i A=b curl", "env -- curl"] {
        assert_eq!(program(command), Some(Program::Curl), "{command}");
    }
    for command in
        ["sh -c curl", "curl.sh", "sudo -u curl make", "sudo -p curl make", "env -SA=b curl", "env -u", "env"]
    {
        assert_eq!(program(command), None, "{command}");
    }
}

#[test]
fn a_documented_exit_code_decides_in_any_language() {
    for (command, code, output, expected) in [
        ("wget", 4, "fehlgeschlagen: Verbindungsaufbau abgelehnt.", FailureClass::Transient),
        ("wget", 5, "Dem Zertifikat wird nicht vertraut.", FailureClass::Permanent),
        ("wget", 8, "FEHLER 503: Service Unavailable.", FailureClass::Transient),
        ("curl", 18, "a page that says: 404 Not Found", FailureClass::Transient),
        ("curl", 22, "", FailureClass::Unknown),
        ("curl", 56, "curl: (56) CONNECT tunnel failed, response 403", FailureClass::Permanent),
        ("psql", 2, "psql: erreur : Connexion refusée", FailureClass::Transient),
        ("psql", 2, "psql: erreur : FATAL:  mauvais mot de passe", FailureClass::Unknown),
        ("rsync", 30, "", FailureClass::Transient),
        ("ssh", 255, "", FailureClass::Transient),
        ("ssh", 255, "me@host: Permission denied (publickey).", FailureClass::Permanent),
        ("ssh", 7, "", FailureClass::Unknown),
    ] {
        let output = printed(&[(0, ERR, output.as_bytes())]);
        let failure = Failure { program: program(command), exit_code: Some(code), ..output };
        assert_eq!(super::diagnose(failure).class, expected, "{command} {code}");
    }
}

proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn the_size_of_the_pieces_changes_nothing(size in 1..40usize, is_stdout: bool) {
        let output = b"ok\r\n\nerror: HTTP 404\nretrying\nerror: connection refused\n";
        let pieces: Vec<_> = (0..).zip(output.chunks(size)).map(|(time, piece)| (time, is_stdout, piece)).collect();
        prop_assert_eq!(super::diagnose(printed(&pieces)), diagnose(b"", output));
    }

    #[test]
    fn bytes_before_an_error_do_not_hide_it(noise in prop::collection::vec(any::<u8>(), 0..500)) {
        let output = [&noise[..], b"\r 42%\rerror: \xff connection refused"].concat();
        prop_assert_eq!(transient(&noise, &output), Some("connection refused"));
    }
}
