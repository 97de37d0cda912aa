//! The shell that runs scripts, and the failures that it must not miss.

use crate::harness::{Call, Ran, Scratch, helper};

/// dobara where there is no bash, and where `sh` runs this line.
fn without_bash(dir: &Scratch, sh: &str, flags: &str) -> Call {
    dir.write_program("bin/sh", sh);
    let path = std::env::join_paths([&dir.path("bin"), helper().parent().unwrap()]).unwrap();
    dir.dobara(flags).env("PATH", path)
}

/// A line that runs a shell which has `pipefail` but is not called bash.
fn shell_with_pipefail() -> String {
    format!("exec {} --posix \"$@\"", which::which("bash").unwrap().display())
}

#[test]
fn any_failing_command_fails_a_script() {
    let dir = Scratch::new();
    for script in ["false\ntrue", "false | true", "a=$(false | cat); true", "a=$(false | cat; echo b)", "(false; true)"]
    {
        dir.dobara("-n 1").script(script).run().code(1);
    }
    dir.dobara("-n 1").script("[[ 1 ]] && (exit 4) | true").run().code(4);
    dir.dobara("-n 1").script("yes | head -1").run().code(141).stdout("y\n");
    dir.dobara("-n 1").script("# nothing\necho $LINENO $# $0").run().code(0).stdout_has(" 0 bash\n").stderr("");
}

#[test]
fn a_failed_pipeline_does_not_replace_the_output_file() {
    let dir = Scratch::new();
    dir.write("db.gz", "backup");
    dir.dobara("-n 1 -o db.gz").script("false | gzip").run().code(1);
    assert_eq!(dir.read("db.gz"), "backup");
}

#[test]
fn every_kind_of_script_has_pipefail() {
    let dir = Scratch::new();
    dir.dobara("-n 1 --fallback '(exit 4) | cat' false").run().code(4);
    dir.dobara("-n 1 --done-if 'false | cat' false").run().code(1);
    for hook in ["-n 2 --on-retry", "-n 1 --on-failure", "-n 2 --retry-command"] {
        dir.dobara(&format!("--delay 0 {hook} 'touch began; false | cat; touch went-on' false")).run().code(1);
        std::fs::remove_file(dir.path("began")).unwrap();
    }
    dir.dobara("--on-success 'touch began; false | cat; touch went-on' true").run();
    assert!(dir.exists("began") && !dir.exists("went-on"));
    assert!(!dir.dobara("wait -n 1 --cmd 'false | cat'").run().status.success());
    let token = "--bearer-command '(echo token; exit 4) | cat'";
    dir.dobara(&format!("http -n 1 {token} http://127.0.0.1:1/")).run().stderr_has("exit 4");
}

#[test]
fn only_a_bash_that_was_named_reads_bash_env() {
    let dir = Scratch::new();
    dir.write("start", "echo noise");
    let run = |flags: &str| dir.dobara(flags).script("echo $BASH_ENV").env("BASH_ENV", "./start").run().code(0);
    run("").stdout("./start\n");
    run("--shell bash").stdout("noise\n./start\n");
}

#[test]
fn a_named_shell_gets_pipefail_unless_it_is_sh() {
    let dir = Scratch::new();
    let run = |shell: &str| dir.dobara("-n 1 --shell").arg(shell).script("(exit 4) | true").run();
    for shell in ["bin/ksh93", "bin/ash", "bin/bash-5.2"] {
        dir.write_program(shell, &shell_with_pipefail());
        run(shell).code(4);
    }
    run("bash").code(4);
    run("sh").code(0).stderr("");
}

#[test]
fn without_bash_an_sh_that_has_pipefail_gets_it() {
    without_bash(&Scratch::new(), &shell_with_pipefail(), "-n 1").script("(exit 4) | true").run().code(4);
}

#[test]
fn without_pipefail_a_pipe_is_refused_until_a_shell_is_chosen() {
    let dir = Scratch::new();
    let run = |flags: &str| without_bash(&dir, r#"[ "$2" != "set -o pipefail" ] && exec /bin/sh "$@""#, flags).run();
    for flags in ["-c 'helper touch ran | true'", "--on-retry 'a | b' helper touch ran", "wait --cmd 'a | b'"] {
        run(flags).refused("install bash, or add --shell sh");
    }
    assert!(!dir.exists("ran"));
    run("-c 'false || echo a'").code(0).stdout("a\n").stderr("");
    run("--shell sh -c 'false | true'").code(0).stderr("");
}

#[test]
fn a_scripts_default_name_does_not_depend_on_finding_bash() {
    let dir = Scratch::new();
    dir.dobara("-n 1 --breaker 1 -- sh -e -c false").run().code(1);
    dir.dobara("-n 1 --breaker 1 -c false").run().code(75);
}

#[test]
fn a_script_whose_reader_left_early_is_repeated_only_on_request() {
    for (flags, runs) in [("", 1), ("--retry-on any", 1), ("--retry-on auto", 1), ("--retry-on 141", 2)] {
        let dir = Scratch::new();
        let ran = dir.dobara(&format!("-n 2 --delay 0 {flags}")).script("echo >>runs; yes | grep -q y").run().code(141);
        assert_eq!((dir.read("runs").len(), ran.err.contains("closed a pipe early")), (runs, runs == 1), "{flags}");
    }
    for flags in ["--shell sh -c 'exit 141'", "-- helper exit 141"] {
        Scratch::new().dobara(&format!("-n 2 --delay 0 {flags}")).run().code(141).stderr_has("after 2 attempts");
    }
}

#[test]
fn a_failure_that_the_script_tests_does_not_stop_it() {
    let dir = Scratch::new();
    dir.dobara("-n 1").script("false && echo built; ! true; echo went on").run().code(0).stdout("went on\n");
    dir.dobara("-n 1").script("false && echo built").run().code(1).stdout("");
}

fn in_bash(dir: &Scratch, line: &str) -> Ran {
    dir.program("bash").args(["-c", line]).run()
}

#[test]
fn a_command_that_names_a_pipe_is_not_repeated() {
    let dir = Scratch::new();
    dir.write("kept", "old");
    for line in [
        "dobara -- diff <(echo a) <(echo b)",
        "dobara -- diff --from-file=<(echo a) /dev/null",
        "dobara -c 'diff /dev/fd/7 /dev/null' 7< <(echo a)",
        r#"dobara -o kept -- sh -c 'cat "$0"; [ $DOBARA_ATTEMPT = 2 ]' <(echo a)"#,
        "mkfifo fifo; echo x >fifo & dobara -- grep y fifo",
    ] {
        in_bash(&dir, line).code(1).stderr_has("after 1 attempt").stderr_has("read only once; save it to a file");
    }
    assert_eq!(dir.read("kept"), "old");
    in_bash(&dir, "dobara -- cat <(echo a)").code(0).stdout("a\n").stderr("");
}

#[test]
fn pipes_that_a_retry_can_use_do_not_prevent_it() {
    for command in [
        "-c 'diff <(echo a) <(echo b)'",
        "-- grep y /dev/stdin /dev/fd/0",
        "-- false >(cat) /dev/stdout /dev/stderr",
        "-- grep y /dev/fd/7 7</dev/null",
    ] {
        let ran = in_bash(&Scratch::new(), &format!("echo x | dobara -n 2 --delay 0 {command}"));
        ran.code(1).stderr_has("after 2 attempts");
    }
}

#[test]
fn a_batch_whose_items_would_share_a_pipe_is_refused() {
    let dir = Scratch::new();
    in_bash(&dir, "dobara --each <(echo a; echo b) -- grep {} <(echo a; echo b)").refused("read only once");
    in_bash(&dir, r#"dobara --each <(echo b) -c 'grep "$1" <(echo a; echo b)'"#).code(0).stdout("b\n");
}
