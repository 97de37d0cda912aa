//! `DOBARA_` variables are obeyed or refused, and a path or a duration means what it says.

use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

#[test]
fn a_variable_is_obeyed_and_not_inherited() {
    let dir = Scratch::new();
    let call = || dir.dobara("-n 1").env("DOBARA_HOLD", "1");
    call().steps("echo partial, exit 3").run().code(3).stdout("");
    call().steps("echo @DOBARA_HOLD").run().code(0).stdout("unset\n");
    dir.dobara("true").env("DOBARA_HOLD", "perhaps").run().refused("DOBARA_HOLD");

    let server = Server::script([Reply::status(302).header("Location", "/new"), Reply::ok("moved")]);
    dir.dobara("http").arg(server.url("/")).env("DOBARA_LOCATION", "1").run().code(0).stdout("moved");
}

#[test]
fn no_variable_of_a_flag_is_ignored() {
    let dir = Scratch::new();
    for (subcommand, target) in [("run", "true"), ("http", "http://127.0.0.1:1")] {
        let help = dir.dobara(&format!("{subcommand} --help")).run().code(0).out;
        let declarations = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        let flags: Vec<_> = declarations.filter_map(|line| line.split("--").nth(1)?.split(' ').next()).collect();
        assert!(flags.len() > 50, "{flags:?}");
        // A flag that cannot apply is dropped, so these are the ones that need no other.
        let standalone = "hold live stdin output fallback each insecure header data json url request cacert http1.1";
        for flag in standalone.split(' ').filter(|flag| flags.contains(flag)) {
            let variable = format!("DOBARA_{}", flag.to_uppercase().replace('.', "_"));
            let ran = dir.dobara(&format!("plan {subcommand} {target}")).env(&variable, "1").run();
            assert!(ran.out.contains(&variable) || ran.err.contains(&variable), "{subcommand} ignores {variable}");
        }
    }
}

#[test]
fn a_variable_that_is_meant_for_runs_does_not_disturb_other_subcommands() {
    let dir = Scratch::new();
    dir.dobara("--log log true").run().code(0);
    dir.dobara("stats log").env("DOBARA_NAME", "other").env("DOBARA_HOLD", "1").run().code(0);
    let wait = dir.dobara("wait file://log").steps("echo @DOBARA_PROFILE");
    wait.env("DOBARA_PROFILE", "later").run().code(0).stdout("later\n");
}

#[test]
fn a_url_is_not_taken_for_a_path() {
    let dir = Scratch::new();
    for form in [
        "--log URL true",
        "-o URL true",
        "--each - --journal URL true",
        "simulate --html URL",
        "wait --log URL file://x",
        "http --create-dirs -o URL http://127.0.0.1:1",
        "http -O --create-dirs --output-dir URL http://127.0.0.1:1/a",
        "http -D URL http://127.0.0.1:1",
        "http -c URL http://127.0.0.1:1",
        "http --etag-save URL http://127.0.0.1:1",
    ] {
        dir.dobara(&form.replace("URL", "http://me:hunter2@host/x")).run().refused("is a URL").stderr_lacks("hunter2");
    }
    dir.dobara("true").env("DOBARA_LOG", "s3://bucket/log").run().refused("is a URL");
    assert_eq!(dir.list(""), "");
}

#[test]
fn the_longest_duration_is_accepted() {
    Scratch::new().dobara("-t 100y --total-timeout 100y true").run().code(0);
    Scratch::new().dobara("-t 100y1s true").run().refused("100 years");
}
