//! The files on `PATH`, and the programs behind them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{FLAKY, calls, in_bin, job, with_programs};

#[test]
fn only_installed_programs_are_found_and_an_install_adds_its_own() {
    let dir = with_programs("apk", r#"cp "$HOME/spare" "$HOME/bin/micromamba""#);
    dir.write_program("spare", FLAKY);
    let script = "command -v micromamba || echo missing; apk add micromamba; micromamba install -y x";
    job(&dir, "", "sh", script).run().code(0).stdout("missing\noutput 2\n");
    std::fs::remove_file(dir.path("bin/micromamba")).unwrap();
    job(&dir, "", "sh", "command -v micromamba || echo missing").run().stdout("missing\n");
}

#[test]
fn a_remembered_shim_outlives_its_job_in_a_private_folder() {
    let dir = with_programs("git", FLAKY);
    let shim = job(&dir, "", "sh", "command -v git").run().code(0).out;
    let shim = Path::new(shim.trim());
    assert!(shim.starts_with(dir.path(".cache/dobara")), "{shim:?}");
    for path in shim.ancestors().take(4) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700, "{path:?}");
    }
    assert!(!dir.list("").contains("dobara-network-"));
    in_bin(&dir, dir.program(shim.canonicalize().unwrap()).arg("fetch")).run().code(56).stdout("output 1\n");
    assert_eq!(calls(&dir), ["git fetch"]);
}

#[test]
fn a_cache_that_others_can_write_is_not_used() {
    let dir = with_programs("git", FLAKY);
    dir.sh("mkdir -p .cache/dobara; chmod 777 .cache/dobara").run().code(0);
    job(&dir, "", "sh", "git fetch").run().code(0);
    assert_eq!(dir.list(".cache/dobara"), "");
}

#[test]
fn dobara_may_live_at_a_path_that_a_first_line_cannot_hold() {
    let dir = with_programs("git", FLAKY);
    dir.copy_binary();
    let script =
        r#"mkdir "it's here"; mv dobara "it's here"; "it's here/dobara" --network --delay 0 -- git fetch 'a b'"#;
    in_bin(&dir, dir.sh(script)).run().code(0);
    assert_eq!(calls(&dir), ["git fetch a b"; 2]);

    // From such a path, `--tests` adds a folder of its own to the `PATH`.
    let call = dir.program(dir.path("it's here/dobara")).args(["--network", "--tests", "--delay", "0"]);
    in_bin(&dir, call.script("git fetch; command -v dobara-cargo-runner")).run().code(0);
}

#[test]
fn a_version_manager_that_searches_the_path_itself_does_not_loop() {
    let dir = with_programs("pip", FLAKY);
    dir.write_program(
        "manager/pip",
        r#"exec "$(PATH=$(echo "$PATH" | sed "s|$HOME/manager:||"); command -v pip)" "$@""#,
    );
    let script = r#"PATH=$HOME/manager:$PATH dobara --network --delay 0 -- sh -c 'pip list; pip install x'"#;
    in_bin(&dir, dir.sh(script)).run().code(0);
    assert_eq!(calls(&dir), ["pip list", "pip install x", "pip install x"]);
}

#[test]
fn sudo_is_retried_as_a_whole_and_sees_no_shim() {
    let dir = with_programs("apt-get", FLAKY);
    dir.write_program("bin/sudo", r#"echo sudo >>calls; case $PATH in *dobara-shims*) exit 99; esac; exec "$@""#);
    job(&dir, "", "sh", "sudo apt-get install -y x && sudo true").run().code(0);
    assert_eq!(calls(&dir), ["sudo", "apt-get install -y x", "sudo", "apt-get install -y x", "sudo"]);
}

#[test]
fn a_tool_may_start_itself_again_and_a_manager_that_forks_does_not_loop() {
    let dir = with_programs("bundle", r#"echo "depth ${DEPTH:-0}"; [ -n "$DEPTH" ] || { DEPTH=1 bundle "$@"; :; }"#);
    job(&dir, "", "sh", "bundle exec rake").run().code(0).stdout("depth 0\ndepth 1\n");

    // The count bounds the loop if dobara does not.
    let search = r#""$(PATH=$(echo "$PATH" | sed "s|$HOME/manager:||"); command -v bundle)""#;
    dir.write_program("manager/bundle", &format!(r#"export N=x$N; [ ${{#N}} -lt 20 ] && {search} "$@"; exit $?"#));
    let script = "DEPTH=1 PATH=$HOME/manager:$PATH dobara --network -- sh -c 'bundle list'";
    in_bin(&dir, dir.sh(script)).run().code(0).stdout("depth 1\n");
}

#[test]
fn a_step_has_the_same_default_name_inside_a_job() {
    let dir = with_programs("git", "true");
    let step = "dobara --log log -- git status";
    in_bin(&dir, dir.sh(step)).run().code(0);
    job(&dir, "", "sh", step).run().code(0);
    let runs = dir.events("log", "run");
    assert_eq!(runs[0]["name"], runs[1]["name"]);
}
