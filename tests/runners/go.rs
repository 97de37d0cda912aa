//! `--tests` with the real `go test`.

use serde_json::{Value, json};

use crate::harness::{Call, Scratch};

const NEWEST: &str = "go-1.26";
const VERSIONS: [&str; 2] = ["go-1.25", NEWEST];

/// `try` notes each call in a file outside the module, and returns how many there have been.
const PRELUDE: &str = r#"package p
import ("os"; "testing")
func try(name string) int {
    path := os.Getenv("HOME") + "/" + name
    old, _ := os.ReadFile(path)
    os.WriteFile(path, append(old, 'x'), 0o600)
    return len(old) + 1
}
"#;

fn module(packages: &[(&str, &str)]) -> Scratch {
    let dir = Scratch::new();
    dir.write("m/go.mod", "module example.com/m // a remark\n\ngo 1.21\n");
    for (package, tests) in packages {
        dir.write(&format!("m/{package}/p_test.go"), format!("{PRELUDE}{tests}\n"));
    }
    dir
}

fn go(dir: &Scratch, version: &str, flags: &str, script: &str) -> Call {
    let root = super::installed(version);
    let path = std::env::join_paths([root.join("bin"), "/usr/bin".into(), "/bin".into()]).unwrap();
    std::fs::create_dir_all(dir.path("t m p")).unwrap();
    let call = dir.dobara(&format!("--tests --log ../log {flags} -- sh -c")).arg(script).within(dir.path("m"));
    call.env("PATH", path).env("GOCACHE", root.join("cache")).env("TMPDIR", dir.path("t m p")).env("GOPROXY", "off")
}

fn logged(dir: &Scratch, field: &str) -> Value {
    let mut names = dir.events("log", "run").pop().unwrap()[field].as_array().cloned().unwrap_or_default();
    names.sort_by_key(Value::to_string);
    names.into()
}

#[test]
#[ignore = "needs Go and gotestsum"]
fn a_flake_ends_green_and_counts_once_in_json_and_junit() {
    for version in VERSIONS {
        let tests = r#"
            func TestBefore(t *testing.T) {}
            func TestFlaky(t *testing.T) {
                t.Run("good", func(t *testing.T) { t.Parallel() })
                t.Run("a b", func(t *testing.T) { t.Parallel(); if try("flaky") == 1 { t.Fatal("boom") } })
            }
            func TestPanics(t *testing.T) { if try("panics") == 2 { panic("ouch") } }
            func TestAfter(t *testing.T) {}"#;
        let dir = module(&[("a", tests)]);
        let script = "gotestsum --jsonfile ../json --junitfile ../junit -- -vet=off ./...";
        go(&dir, version, "", script).run().code(0).stdout_has("DONE 6 tests in").stderr_has("boom").stderr_has("ouch");
        let names = json!(["example.com/m/a::TestFlaky/a_b", "example.com/m/a::TestPanics"]);
        assert_eq!(logged(&dir, "flaky_tests"), names);
        assert!(!super::pytest::times_lost(&dir).is_empty());
        let (events, junit) = (dir.read("json"), dir.read("junit"));
        assert!(
            !events.contains(r#""Action":"fail""#) && events.matches(r#""Action":"pass""#).count() == 7,
            "{events}"
        );
        assert!(junit.matches("<testcase").count() == 6 && !junit.contains("<failure"), "{junit}");
    }
}

#[test]
#[ignore = "needs Go"]
fn every_other_failure_ends_red() {
    for version in VERSIONS {
        let beside = r#"
            func TestFlaky(t *testing.T) { if try("flaky") == 1 { t.Fail() } }
            func TestBroken(t *testing.T) { try("broken"); t.Fail() }"#;
        let hidden = r#"
            func TestLater(t *testing.T) { if try("later") > 1 { panic("always") } }
            func TestNeverPasses(t *testing.T) { t.Fail() }"#;
        let gate = r#"
            func TestMain(m *testing.M) { try("gate"); m.Run(); os.Exit(3) }
            func TestFlaky(t *testing.T) { if try("gated") == 1 { t.Fail() } }"#;
        let dir = module(&[("beside", beside), ("hidden", hidden), ("gate", gate)]);
        let script = "for p in beside hidden gate; do go test -vet=off -failfast ./$p; echo $? >>../codes; done; false";
        go(&dir, version, "", script).run().code(1).stdout_has("--- FAIL: TestBroken");
        assert_eq!(dir.read("codes"), "1\n1\n1\n");
        assert_eq!((dir.read("broken"), dir.read("gate")), ("xx".into(), "xx".into()));
        let failed = ["beside::TestBroken", "hidden::TestLater", "hidden::TestNeverPasses"];
        let failed = failed.map(|name| format!("example.com/m/{name}"));
        assert!(failed.iter().all(|name| logged(&dir, "failed_tests").as_array().unwrap().contains(&json!(name))));
    }
}

#[test]
#[ignore = "needs Go"]
fn a_plainly_broken_build_is_not_retried() {
    let broken = |name| format!(r#"func TestBroken(t *testing.T) {{ try("{name}"); t.Fail() }}"#);
    let dir = module(&[("a", &broken("a")), ("b", &broken("b"))]);
    go(&dir, NEWEST, "--max-failed-tests 1", "go test -vet=off ./a; go test -vet=off ./b").run().code(1);
    assert_eq!((dir.read("a"), dir.read("b")), ("xxx".into(), "x".into()));
}

#[test]
#[ignore = "needs Go"]
fn a_quarantined_test_hides_neither_other_tests_nor_test_main() {
    let listed = r#"func TestListed(t *testing.T) { t.Run("a(b)", func(t *testing.T) { panic("ouch") }) }"#;
    let fine = format!(
        r#"{listed}; func TestAfter(t *testing.T) {{ try("after") }}; func TestNo(t *testing.T) {{ t.Fail() }}"#
    );
    let gate = format!("{listed}; func TestMain(m *testing.M) {{ m.Run(); os.Exit(3) }}");
    let dir = module(&[("fine", &fine), ("gate", &gate)]);
    dir.write("list", "example.com/m/fine::TestListed/a(b)\nexample.com/m/gate::TestListed\n");
    let script = "go test -vet=off -skip TestNo ./fine && ! go test -vet=off ./gate";
    go(&dir, NEWEST, "--quarantine ../list", script).run().code(0);
    assert_eq!(dir.read("after"), "x");
    let names = json!(["example.com/m/fine::TestListed/a(b)", "example.com/m/gate::TestListed/a(b)"]);
    assert_eq!(logged(&dir, "quarantined_tests"), names);
    // The excused result must not have been cached.
    go(&dir, NEWEST, "", "go test -vet=off -skip TestNo ./fine").run().code(1);
}

#[test]
#[ignore = "needs Go"]
fn the_test_cache_works_and_follows_a_tests_inputs() {
    let tests = r#"func TestInput(t *testing.T) { if os.Getenv("INPUT") != "" { t.Fail() } }"#;
    for version in VERSIONS {
        let dir = module(&[("a", tests)]);
        go(&dir, version, "", "go test -vet=off ./a").run().code(0);
        go(&dir, version, "", "go test -vet=off ./a").run().code(0).stdout("ok  \texample.com/m/a\t(cached)\n");
        go(&dir, version, "-n 1", "go test -vet=off ./a").env("INPUT", "1").run().code(1);
    }
}

#[test]
#[ignore = "needs Go"]
fn coverage_is_that_of_the_clean_run() {
    let dir = module(&[("a", r#"func TestFlaky(t *testing.T) { if try("n") == 1 { Bad(); t.Fail() }; Good() }"#)]);
    dir.write("m/a/a.go", "package p\nfunc Good() { println() }\nfunc Bad() { println() }\n");
    let script = "go test -vet=off -covermode=count -coverprofile=../cover ./a";
    go(&dir, NEWEST, "", script).run().code(0).stdout_has("coverage: 50.0%");
    let counts: Vec<String> = dir.read("cover").lines().skip(1).map(|line| line[line.len() - 1..].into()).collect();
    assert_eq!(counts, ["1", "0"]);
}

#[test]
#[ignore = "needs Go"]
fn the_users_settings_and_other_programs_are_left_as_they_were() {
    let tests = r#"func TestFlaky(t *testing.T) {
        if !testing.Short() || os.Getenv("BY") != "own" || try("n") % 2 == 1 { t.Fail() }
    }"#;
    let dir = module(&[("a", tests)]);
    dir.write("m/main.go", "package main\nfunc main() { println(\"--- FAIL: TestX (0.00s)\"); panic(1) }\n");
    let flags = "-vet=off -short '-exec=env BY=own'";
    let nested = format!("'{}' --tests -- go test ./a", crate::harness::binary().display());
    go(&dir, NEWEST, "", &nested)
        .env("GOFLAGS", flags)
        .run()
        .code(0)
        .stderr_has("flaky test: example.com/m/a::TestFlaky");
    dir.write(".config/go/env", format!("GOFLAGS={flags}\n"));
    go(&dir, NEWEST, "", "go build $GOFLAGS -o /dev/null . && go test ./a").run().code(0);
    assert_eq!(dir.read("n"), "xxxx");
    let ran = go(&dir, NEWEST, "", "go run .").run().code(1).stderr_has("exit status 2");
    assert_eq!(ran.err.matches("--- FAIL").count(), 1);
}

#[test]
#[ignore = "needs Go"]
fn without_a_session_or_with_an_old_go_a_test_runs_once() {
    let dir = module(&[("a", r#"func TestBroken(t *testing.T) { try("n"); t.Fail() }"#)]);
    let ran = go(&dir, NEWEST, "", "go env -w GOPRIVATE=x; DOBARA_TEST_SESSION=/gone go test -vet=off ./a").run();
    ran.code(1).stderr_has("'go env -w' lasts only");
    assert_eq!(dir.read("n"), "x");
    dir.write("old/VERSION", "go1.19.8");
    let ran = go(&dir, NEWEST, "", r#"echo "$GOFLAGS$GOENV""#).env("GOROOT", dir.path("old")).run();
    ran.code(0).stdout("\n").stderr_has("needs Go 1.20");
}

#[test]
#[ignore = "needs Go"]
fn fail_on_flaky_stops_a_script_at_the_runner() {
    let dir = module(&[("a", r#"func TestFlaky(t *testing.T) { if try("flaky") == 1 { t.Fatal("boom") } }"#)]);
    let ran = go(&dir, NEWEST, "--fail-on-flaky", "go test -vet=off ./... && touch ../deployed").run();
    ran.code(1).stderr_has("--fail-on-flaky is set");
    assert!(!dir.exists("deployed"));
}
