//! `--tests` with the real `cargo test` and cargo-nextest.

use serde_json::{Value, json};

use crate::harness::{Call, Scratch};

/// `attempt` notes each call in a file outside the package, and returns how many there have been.
const PRELUDE: &str = r#"
pub fn attempt(name: &str) -> usize {
    let path = format!("{}/{name}", std::env::var("HOME").unwrap());
    let marks = std::fs::read_to_string(&path).unwrap_or_default() + "x";
    std::fs::write(path, &marks).unwrap();
    marks.len()
}
"#;

const TESTS: &str = r#"
#[test] fn flaky() { assert!(attempt("flaky") % 2 == 0, "boom") }
#[test] fn flaky_not() { attempt("steady"); }
#[test] fn broken() { attempt("broken"); panic!("always") }
#[test] #[ignore] fn crashes() { std::process::abort() }
"#;

fn package(manifest: &str, library: &str) -> Scratch {
    let dir = Scratch::new();
    dir.write("p/Cargo.toml", format!("[package]\nname = 'shop'\nedition = '2024'\n[workspace]\n{manifest}"));
    dir.write("p/src/lib.rs", format!("{library}{PRELUDE}"));
    dir
}

fn cargo(dir: &Scratch, flags: &str, script: &str) -> Call {
    // The toolchain's own folder comes first, since rustup finds nothing in the test's home.
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().to_owned();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([toolchain].into_iter().chain(std::env::split_paths(&path))).unwrap();
    let call = dir.dobara(&format!("--tests --log ../log {flags} -- sh -c")).arg(script).within(dir.path("p"));
    call.env("PATH", path).env("CARGO_NET_OFFLINE", "true")
}

fn logged(dir: &Scratch, field: &str) -> Value {
    dir.events("log", "run").pop().unwrap()[field].take()
}

#[test]
#[ignore = "needs cargo"]
fn cargo_test_retries_only_the_failed_tests() {
    let dir = package("", TESTS);
    cargo(&dir, "", "cargo test --lib flaky -- --test-threads 1").run().code(0).stderr_has("dobara:   boom");
    assert_eq!(logged(&dir, "flaky_tests"), json!(["shop/shop::flaky"]));
    assert!(!super::pytest::times_lost(&dir).is_empty());
    assert_eq!(dir.read("steady"), "x");

    cargo(&dir, "", "cargo test --lib").run().code(101);
    assert_eq!((logged(&dir, "failed_tests"), dir.read("broken")), (json!(["shop/shop::broken"]), "xxx".into()));
    cargo(&dir, "--max-failed-tests 1", "cargo test --lib broken; cargo test --lib broken").run().code(101);
    assert_eq!(dir.read("broken").len(), 7);

    dir.write("list", "shop/shop::broken\n");
    cargo(&dir, "--quarantine ../list", "cargo test --lib").run().code(0);
    assert_eq!(logged(&dir, "quarantined_tests"), json!(["shop/shop::broken"]));
    cargo(&dir, "--quarantine ../list", "cargo test --lib -- --include-ignored").run().code(101).stderr_has("SIGABRT");
}

#[test]
#[ignore = "needs cargo"]
fn programs_without_the_harness_and_doctests_run_once() {
    let library = "//! ```\n//! assert!(shop::attempt(\"doc\") > 1);\n//! ```\n";
    let dir = package("[[test]]\nname = 'own'\nharness = false\n", library);
    let main = r#"fn main() {
        shop::attempt("main");
        println!("running 1 test\nfailures:\n    a\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0");
        std::process::exit(101)
    }"#;
    dir.write("p/tests/own.rs", main);
    dir.write("p/src/main.rs", main);
    cargo(&dir, "", "! cargo test --test own && ! cargo run && ! cargo test --doc && cargo test --doc").run().code(0);
    assert_eq!((dir.read("main"), dir.read("doc")), ("xx".into(), "xx".into()));
}

#[test]
#[ignore = "needs cargo"]
fn the_users_runner_is_kept() {
    let dir = package("", TESTS);
    dir.write_program("own", r#"echo "$1" >>"$HOME/by"; shift; exec "$@""#);
    let host = dir.program(env!("CARGO")).arg("-vV").run().out;
    let host = host.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
    let run = || cargo(&dir, "", "cargo test --lib flaky");
    let by_cfg = "[target.'cfg(windows)']\nrunner = 'false'\n[target.'cfg(all(unix))']\nrunner = ['./own', 'by cfg']\n";
    dir.write(".cargo/config.toml", by_cfg);
    run().run().code(0);
    dir.write("p/.cargo/config.toml", format!("target.{host}.runner = '../own triple'"));
    run().run().code(0);
    let variable = format!("CARGO_TARGET_{}_RUNNER", host.to_uppercase().replace('-', "_"));
    run().env(&variable, "../own variable").run().code(0);
    assert_eq!(dir.read("by"), "by cfg\nby cfg\ntriple\ntriple\nvariable\nvariable\n");

    // The inner dobara has a blank in its path, and finds the outer one's runner in place.
    dir.program("cp").arg(crate::harness::binary()).arg("do bara").run().code(0);
    let nested = "'../do bara' --tests -n 2 -- cargo test --lib broken";
    cargo(&dir, "", nested).run().code(101);
    cargo(&dir, "", &format!("unset {variable}; {nested}")).run().code(101);
    assert_eq!(dir.read("broken"), "xxxx");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_keeps_its_report_and_its_own_retries() {
    let dir = package("", TESTS);
    dir.write("p/.config/nextest.toml", "[profile.default.junit]\npath = 'junit.xml'\n");
    cargo(&dir, "", "cargo nextest run flaky").run().code(0).stderr_has("dobara:   boom");
    assert_eq!(logged(&dir, "flaky_tests"), json!(["shop/shop::flaky"]));
    assert!(!super::pytest::times_lost(&dir).is_empty());
    let junit = dir.read("p/target/nextest/default/junit.xml");
    assert!(junit.matches("<testcase").count() == 2 && !junit.contains("<failure"), "{junit}");

    cargo(&dir, "", "cargo nextest run").run().code(100);
    assert_eq!((logged(&dir, "failed_tests"), dir.read("broken")), (json!(["shop/shop::broken"]), "xxx".into()));

    dir.write("list", "shop/shop::broken\n");
    dir.write("flaky", "");
    cargo(&dir, "--quarantine ../list", "cargo nextest run --retries 1").run().code(0).stderr_has("dobara:   boom");
    assert_eq!((logged(&dir, "flaky_tests"), dir.read("broken").len()), (json!(["shop/shop::flaky"]), 5));
    assert_eq!(logged(&dir, "quarantined_tests"), json!(["shop/shop::broken"]));
}

#[test]
#[ignore = "needs cargo"]
fn a_signal_reaches_the_test_and_ends_its_attempts() {
    let test = r#"#[test] fn stopped() {
        attempt("n");
        let wrapper = std::os::unix::process::parent_id();
        // The pipe holds less than this, so the wrapper is reading by the time the write ends.
        std::io::Write::write_all(&mut std::io::stdout(), &vec![b'\n'; 1 << 20]).unwrap();
        std::process::Command::new("sh").arg("-c").arg(format!("kill {wrapper}")).status().unwrap();
        loop { std::thread::park() }
    }"#;
    let dir = package("", test);
    cargo(&dir, "", "cargo test --lib >/dev/null").run().code(101).stderr_has("SIGTERM");
    assert_eq!(dir.read("n"), "x");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn fail_on_flaky_stops_a_script_at_the_runner() {
    let dir = package("", TESTS);
    for (command, status) in [("cargo test --lib", 1), ("cargo nextest run", 100)] {
        let ran = cargo(&dir, "--fail-on-flaky", &format!("{command} flaky && touch ../deployed")).run();
        ran.code(status).stderr_has("--fail-on-flaky is set");
        assert!(!dir.exists("deployed"), "{command}");
    }
}
