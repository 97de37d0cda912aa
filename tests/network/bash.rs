//! What the hook in bash reaches, and what it must leave as it was.

use super::{FLAKY, calls, in_bin, job, with_programs};
use crate::harness::Scratch;

fn with_venv() -> Scratch {
    let dir = with_programs("git", FLAKY);
    ["pip", "python", "python3.12"].iter().for_each(|name| dir.write_program(&format!("venv/{name}"), FLAKY));
    dir
}

#[test]
fn commands_are_reached_after_the_path_has_changed() {
    let script = r#"set -eu; PATH=$HOME/venv:$HOME/bin:/usr/bin:/bin
        pip install a; python -m pip install b; python3.12 -m pip install c
        f() { x=$(A=1 pip install d | cat); "$@"; }; f pip install e
        PIP='python -m pip'; $PIP install f; env A=1 pip install g; sh -c 'git fetch'; bash -c 'pip install h'"#;
    let dir = with_venv();
    job(&dir, "", "bash", script).run().code(0).stderr_has("retried 9 commands");
    let dir = with_venv();
    in_bin(&dir, dir.dobara("--network --delay 0").script(script)).run().code(0).stderr_has("retried 9 commands");
}

#[test]
fn a_script_behaves_as_it_does_alone() {
    let dir = with_programs("git", r#"echo "git $*"; [ "$1" != wait ] || { echo $$ >pid; }"#);
    dir.write("own.bash", "FROM_OWN=yes\n");
    let script = r#"set -eEuo pipefail; trap 'echo "ERR $BASH_COMMAND"' ERR; echo "$FROM_OWN"
        command -v git; echo "git: $(type -P git)"; which git; command -v micromamba || echo missing
        quiet() { "$@" >/dev/null; }; quiet command -v micromamba || echo missing
        git status last; echo "$_"; false | git status | (cat; exit 3) || echo "$? ${PIPESTATUS[*]}"
        [[ ab =~ (b) ]]; git status; echo "${BASH_REMATCH[1]}"
        git wait & wait $!; [ $! = "$(cat pid)" ]
        set -x; git fetch; set +x
        git() { echo own function; }; git fetch; unset -f git
        inner() { :; }; outer() { trap 'echo returned' RETURN; inner; echo inside; }; outer; trap - RETURN
        trap 'echo debug' DEBUG; inner; trap - DEBUG
        false"#;
    let alone = in_bin(&dir, dir.program("bash").args(["-c", script])).env("BASH_ENV", "$HOME/own.bash").run().code(1);
    job(&dir, "-q", "bash", script)
        .env("BASH_ENV", "$HOME/own.bash")
        .run()
        .code(1)
        .stdout(&alone.out)
        .stderr(&alone.err);
}

#[test]
fn what_a_job_adds_to_bash_env_reaches_the_users_file() {
    let dir = with_venv();
    let script = r#"echo 'export LATER=yes' >>"$BASH_ENV"; bash -c 'echo $LATER'"#;
    job(&dir, "", "bash", script).env("BASH_ENV", dir.path("own.bash")).run().code(0).stdout("yes\n");
    assert_eq!(dir.read("own.bash"), "export LATER=yes\n");
    assert!(calls(&dir).is_empty());
}
