//! `--dry-run`: what it shows, and that it does nothing.

use super::echo_server;
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

#[test]
fn a_dry_run_prints_each_command_and_leaves_nothing_behind() {
    let (dir, monitor) = (Scratch::new(), Server::start(|_| Reply::ok("OK")));
    dir.write("list", "a\nit's b\n");
    let flags = "--each list --dry-run --journal new/done --log log --state state --name job --lock --once-per month \
                 --on-success 'helper touch hook' -o out/{}";
    let ran = dir.dobara(flags).args(["--ping", &monitor.url("/check"), "--", "helper", "touch", "{}"]).run().code(0);
    let lines: Vec<&str> = ran.out.lines().map(|line| line.split(" > ").next().unwrap()).collect();
    assert_eq!(lines, ["helper touch a", r"helper touch 'it'\''s b'"]);
    ran.stdout_has(r"it'\''s b'").stderr("dobara: dry run: 2 items would run\n");
    assert_eq!((dir.list("."), monitor.count()), ("list".into(), 0));
    dir.dobara("--dry-run").steps("touch ran").run().refused("--dry-run needs --each");
}

#[cfg(unix)]
#[test]
fn a_shell_makes_of_the_printed_lines_what_the_batch_does() {
    let dir = Scratch::new();
    dir.write("list", "a b\n$(touch x) 'q' \\ é\n\u{1b}[1m\t!\n");
    for command in ["-- helper arguments", "-c 'helper arguments \"$1\"\nhelper arguments \"$DOBARA_ITEM\"'"] {
        let each = |flags: &str| dir.dobara(&format!("--each list -j 1 {flags} {command}")).run().code(0).out;
        let printed = each("--dry-run");
        assert!(printed.lines().count() == 3 && !printed.contains('\u{1b}'), "{printed}");
        dir.program("bash").args(["-c", &printed]).run().code(0).stdout(&each(""));
    }
}

#[cfg(unix)]
#[test]
fn a_dry_run_gives_a_script_its_fields_and_hides_those_that_are_secret() {
    let dir = Scratch::new();
    dir.write("users.csv", "id,First name,password\n7,Ada,S3CR3T\n");
    let each = |words: &str| dir.dobara(&format!("--each users.csv --key {{.id}} --dry-run {words}")).run().code(0).out;
    let printed = each(r#"-c 'echo "$DOBARA_FIELD_FIRST_NAME" "$1"'"#);
    dir.program("bash").args(["-c", &printed]).run().code(0).stdout("Ada 7,Ada,***\n");
    assert_eq!(each("-- helper {.id} {.password}"), "helper 7 '***'\n");
}

#[test]
fn a_dry_run_prints_each_request_and_runs_no_script_for_its_token() {
    let (dir, server) = (Scratch::new(), echo_server());
    let id = "3f2b8c1e-9a4d-4e7b-8c55-0d1f6a7b9e20";
    dir.write("list", id);
    let flags = r#"http --each list --dry-run --json '{"id":"{}"}' -H 'X-Id: {}' -o out/{} -c jar/cookies
                   --idempotency-key auto --bearer-command 'helper touch token'"#;
    let ran = dir.dobara(flags).arg(server.url("/users/{}?v=2")).run().code(0);
    assert!(ran.out.starts_with(&format!("POST {}/users/{id}?v=2\n", server.url(""))), "{}", ran.out);
    for line in [
        &format!("x-id: {id}"),
        "content-type: application/json",
        "authorization: ***",
        "idempotency-key: (auto)",
        &format!(r#"(body) {{"id":"{id}"}}"#),
        &format!("(output) out/{id}"),
    ] {
        assert!(ran.out.contains(&format!("\n  {line}\n")), "{}", ran.out);
    }
    assert_eq!((dir.list("."), server.count()), ("list".into(), 0));
}

#[test]
fn a_dry_run_shows_no_secret() {
    let dir = Scratch::new();
    for (arguments, item) in [
        ("http -u me:S3CR3T -H 'X-Custom: S3CR3T1' -b a=S3CR3T2 a.test/{}?key=S3CR3T3", "a"),
        ("http https://me:S3CR3T@a.test/hook/xS3CR3Tq9Zk2LmP7vB4nW8/{}", "a"),
        ("http -H 'X-Token: {}' a.test", "S3CR3T"),
        ("http a.test/?sig={}", "S3CR3T"),
        (r#"http --json '{"password":"{}"}' a.test"#, "S3CR3T"),
        ("http -d password={} a.test", "S3CR3T"),
        ("http -F password={} a.test", "S3CR3T"),
        ("http {}", "https://me:S3CR3T@a.test/xS3CR3Tq9Zk2LmP7vB4nW8?X-Amz-Signature=S3CR3T1"),
        ("-- helper --token S3CR3T -H 'Authorization: Bearer S3CR3T1' from-S3CR3T9 {}", "a"),
        ("-- helper --password {}", "S3CR3T"),
        ("-- helper {}", "https://S3CR3T@a.test/repo"),
    ] {
        let (subcommand, rest) = arguments.strip_prefix("http").map_or(("", arguments), |rest| ("http", rest));
        let call = dir.dobara(&format!("{subcommand} --each - --dry-run {rest}")).env("API_TOKEN", "S3CR3T9");
        let ran = call.input(item).run().code(0);
        assert!(!ran.out.contains("S3CR3T") && ran.out.contains("***"), "{arguments}: {}", ran.out);
    }
}

#[test]
fn a_dry_run_leaves_out_what_is_done_and_names_what_would_not_be_sent() {
    let dir = Scratch::new();
    let server = Server::start(|request| Reply::status(request.text().parse().unwrap()));
    let each =
        |flags: &str| dir.dobara(&format!("http --each list --journal done -d {{}} {flags}")).arg(server.url("/"));
    dir.write("list", "200\n500\n422\n");
    each("").run().code(123);
    dir.write("list", b"200\n500\n422\n\xe9\n201\n");
    // A torn last line, which a run would remove.
    dir.write("done", dir.read("done") + &dir.read("done")[..20]);
    let journal = dir.read("done");
    let bodies =
        |out: &str| out.lines().filter_map(|line| line.strip_prefix("  (body) ")).collect::<Vec<_>>().join(" ");

    let ran = each("--dry-run").run().code(123).stderr_has("500: in doubt").stderr_has("not UTF-8");
    assert_eq!(bodies(&ran.out), "422 201");
    ran.stderr_has("2 items would run; 1 could not; 1 would stay in doubt; the journal has 1 more as done");
    let ran = each("--dry-run --retry-unsafe --limit 2").run().code(0).stderr_has("--limit leaves the others");
    assert_eq!(bodies(&ran.stdout_has("# in doubt").out), "500 422");
    each("--dry-run -X PATCH").run().refused("records another command");
    assert_eq!((dir.read("done"), server.count()), (journal, 3));
}

#[test]
fn a_dry_run_finds_items_that_clash() {
    let dir = Scratch::new();
    let each = |flags: &str| dir.dobara(&format!("--each - {flags}")).steps("echo {}").input("a\na\n../b\n");
    each("--dry-run -o out/{}")
        .run()
        .code(123)
        .stderr_has("an earlier item")
        .stderr_has("1 item would run; 2 could not");
}

/// Wine gives a file's last change as the time of its creation, so it looks like another file after each write.
#[cfg(unix)]
#[test]
fn a_dry_run_stays_out_of_the_results() {
    let dir = Scratch::new();
    let each = |flags: &str| dir.dobara(&format!("--each - {flags}")).steps("echo {}").input("a\nb\n");
    each("--journal done --limit 1").stdout_to(dir.append("results")).run().code(0);
    each("--journal done --dry-run").stdout_to(dir.append("results")).run().refused("the file of the batch's results");
    assert_eq!(dir.read("results"), "a\n");
}
