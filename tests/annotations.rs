//! Retries show up in GitHub Actions.

use crate::harness::{Ran, Scratch};

const FLAKY: &str = "stderr print unfinished, fail-until 2";

fn on_github(dir: &Scratch, flags: &str, steps: &str) -> Ran {
    dir.dobara(&format!("--delay 0 {flags}"))
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", "summary")
        .steps(steps)
        .run()
}

#[test]
fn each_retried_run_leaves_a_warning_and_a_row_in_one_table() {
    let dir = Scratch::new();
    on_github(&dir, "--name build", FLAKY)
        .code(0)
        .stdout("")
        .stderr_has("\n::warning title=dobara retried::build succeeded after 2 attempts");
    on_github(&dir, "--name deploy", "exit 3").code(3).stderr_has("::deploy failed after 5 attempts");
    let summary = dir.read("summary");
    let rows: Vec<&str> = summary.trim().lines().collect();
    assert!(
        rows.len() == 4 && rows[2].starts_with("| build | success | 2 |") && rows[3].contains("| exit 3 "),
        "{summary}"
    );
}

#[test]
fn nothing_is_left_without_a_retry_or_when_turned_off() {
    let dir = Scratch::new();
    on_github(&dir, "", "true").stderr("");
    on_github(&dir, "--no-annotations", FLAKY).stderr_lacks("::warning");
    dir.dobara("--delay 0").steps(FLAKY).run().stderr_lacks("::warning");
    assert!(!dir.exists("summary"));
}

#[test]
#[cfg(unix)]
fn a_programs_name_stays_text() {
    let dir = Scratch::new();
    let name = "100%|<b>\n::error::x";
    dir.write_program(name, "exit 1");
    let run = dir.dobara("-n 2 --delay 0").arg(format!("./{name}")).env("GITHUB_ACTIONS", "true");
    run.env("GITHUB_STEP_SUMMARY", "summary")
        .run()
        .stderr_has("::100%25|<b>%0A::error::x failed")
        .stderr_lacks("\n::error");
    assert!(dir.read("summary").contains("| 100%&#124;&#60;b&#62;&#92;n::error::x |"));
}

#[test]
fn the_label_is_the_same_with_a_log_and_with_other_arguments() {
    let dir = Scratch::new();
    for command in ["false push 9a87eab9", "--log log false push 0c1d2e3f"] {
        let run = dir.dobara(&format!("-n 2 --delay 0 {command}")).env("GITHUB_ACTIONS", "true").run();
        run.stderr_has("retried::false push failed after");
    }
}

#[test]
fn a_run_that_ends_in_a_timeout_says_so() {
    let dir = Scratch::new();
    let annotation = "\n::warning title=dobara timed out::e2e timed out after ";
    on_github(&dir, "--name e2e -n 1 -t 50ms", "sleep 600").code(124).stderr_has(annotation).stderr_has("(timeout)");
    on_github(&dir, "--name e2e --total-timeout 50ms", "sleep 600").stderr_has(annotation);
    on_github(&dir, "-n 1 -t 50ms --no-annotations", "sleep 600").stderr_lacks("::warning");
    on_github(&dir, "-n 1", "exit 124").stderr_lacks("::warning");

    let wait = |flags: &str| {
        dir.dobara(&format!("wait --total-timeout 50ms --cmd 'helper false' {flags}")).env("GITHUB_ACTIONS", "true")
    };
    wait("").run().code(124).stderr_has("\n::warning title=dobara timed out::wait ");
    wait("--no-annotations").run().code(124).stderr_lacks("::warning");
}

#[test]
fn each_attempt_is_folded_on_stderr_alone() {
    let dir = Scratch::new();
    let steps = format!("print payload @DOBARA_FOLD, {FLAKY}");
    on_github(&dir, "--fold --hold --name e2e", &steps)
        .stdout("payload unset")
        .stderr_has("\n::group::e2e: attempt 1\nunfinished\n::endgroup::\ndobara: attempt 1/5 failed")
        .stderr_has("\n::group::e2e: attempt 2\nunfinished\n::endgroup::\n");
    dir.dobara("--fold").steps("true").run().code(0).stderr("");

    let ran =
        dir.dobara("--name e2e").env("GITLAB_CI", "true").env("DOBARA_FOLD", "1").steps("print @DOBARA_FOLD").run();
    let section =
        r"section_start:\d+:(\w+)\[collapsed=true\]\r\x1b\[0Ke2e: attempt 1\n\n\x1b\[0Ksection_end:\d+:(\w+)\r";
    let names = regex::Regex::new(section).unwrap().captures(&ran.err).expect(&ran.err);
    assert_eq!((&names[1], &ran.out[..]), (&names[2], "unset"));
}

#[test]
fn the_names_of_many_flaky_tests_fit_in_what_the_runner_keeps() {
    let dir = Scratch::new();
    for (file, result) in [("1.xml", "<failure/>"), ("2.xml", "")] {
        let case = |number| format!(r#"<testcase classname="c" name="checks_🦀_number_{number}">{result}</testcase>"#);
        dir.write(file, format!("<testsuite>{}</testsuite>", (0..400).map(case).collect::<String>()));
    }
    let script = match cfg!(windows) {
        true => "type %DOBARA_ATTEMPT%.xml >report.xml && if %DOBARA_ATTEMPT%==1 exit 1",
        false => "cat $DOBARA_ATTEMPT.xml >report.xml; test $DOBARA_ATTEMPT = 2",
    };
    let call = dir.dobara("--delay 0 --junit report.xml --max-failed-tests 400").env("GITHUB_ACTIONS", "true");
    let ran = call.script(script).run().code(0);
    let message = ran.err.lines().find_map(|line| line.strip_prefix("::warning title=dobara found flaky tests::"));
    let message = message.expect(&ran.err);
    let named = message.matches("_number_").count();
    assert!(message.encode_utf16().count() <= 4096 && named > 100, "{message}");
    assert!(
        message.starts_with("400 tests") && message.ends_with(&format!("%0Aand {} more", 400 - named)),
        "{message}"
    );
}
