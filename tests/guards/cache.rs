//! `--cache` and `--stale-if-error`.

use super::Site;
use crate::harness::server::{Reply, Server};
use crate::harness::{Call, Running, eventually};

/// It counts its calls in `calls`, prints `answer`, waits for `go`, and fails if `required` is missing.
fn job(site: &Site, options: &str) -> Call {
    hidden_steps(site.call(options), "append calls echo, cat answer, await go, fail-if-missing required")
}

/// The steps are in a variable, so the files that they name are no part of the key.
fn hidden_steps(call: Call, steps: &str) -> Call {
    call.env("STEPS", steps).steps("run helper @STEPS, exit @STATUS")
}

fn prepare(site: &Site, answer: impl AsRef<[u8]>) {
    site.scratch.write("answer", answer);
    site.scratch.write("go", "");
    site.scratch.write("required", "");
}

fn remove(site: &Site, file: &str) {
    std::fs::remove_file(site.scratch.path(file)).unwrap();
}

fn wait_for_calls(site: &Site, count: usize) {
    eventually("the job is called", || site.scratch.exists("calls") && site.lines("calls") == count);
}

fn waiter(site: &Site) -> Running {
    let waiter = job(site, "--cache 1h -v").spawn();
    waiter.stderr.wait_for("waiting for another run of the same call");
    waiter
}

fn a_hit_is_byte_exact_and_a_failure_is_never_kept(site: &Site) {
    let answer: Vec<u8> = (0..=255).cycle().take(1_500_000).collect();
    prepare(site, "partial");
    remove(site, "required");
    assert!(!job(site, "--cache 1h").run().stdout("").status.success());
    prepare(site, &answer);
    job(site, "--cache 1h -o first").run().code(0).stdout("");
    prepare(site, "newer");
    job(site, "--cache 1h -o second --log log").run().code(0).stdout("").stderr("");
    job(site, "--cache 1h").stdout_to(site.scratch.create("third")).run().code(0);
    assert!(["first", "second", "third"].iter().all(|file| site.scratch.bytes(file) == answer));
    assert_eq!(site.lines("calls"), 2);
    assert_eq!(site.scratch.events("log", "run")[0]["reason"], "cached");

    eventually("the answer is too old", || job(site, "--cache 1ms").run().code(0).out == "newer");
    site.dobara("reset x").run().code(0);
    assert_eq!(site.blobs("cache"), 0);
}

fn the_key_of_a_command_is_the_whole_call(site: &Site) {
    std::fs::create_dir(site.scratch.path("elsewhere")).unwrap();
    site.scratch.write("input", "from a file");
    let call = |options: &str| {
        let state = site.redis.as_ref().map_or_else(|| site.scratch.path("state"), |redis| redis.url().into());
        site.dobara("--cache 1h --state").arg(state).args(options.split_whitespace())
    };
    let echo = |options: &str| call(options).steps("cat, echo @DOBARA_RUN_ID");
    let answers = || {
        let calls = [
            echo(""),
            echo("").arg("more"),
            echo("").within(site.scratch.path("elsewhere")),
            echo("").env("AWS_PROFILE", "prod"),
            echo("-n 1").input("one"),
            echo("-n 1").input("two"),
            echo("").stdin(site.scratch.open("input")),
            echo("--fail-on stdout:x"),
        ];
        calls.map(|call| call.run().code(0).stderr("").out)
    };
    let first = answers();
    assert_eq!(std::collections::BTreeSet::from_iter(&first).len(), first.len());
    assert!(first[4].starts_with("one") && first[6].starts_with("from a file"));
    assert_eq!(answers(), first);
    echo("").env("SHLVL", "9").run().stdout(&first[0]);
    site.dobara("status --json").run().stdout("[]\n");
    site.dobara("reset cache").run().code(0).stderr("");
    assert_ne!(echo("").run().out, first[0]);
}

fn the_key_of_a_request_is_the_whole_call(site: &Site) {
    let count = std::sync::atomic::AtomicUsize::new(0);
    let server = Server::start(move |_| Reply::ok(count.fetch_add(1, std::sync::atomic::Ordering::SeqCst).to_string()));
    let calls = [
        ("", "/a"),
        ("", "/b"),
        ("-u ann:hunter2", "/a"),
        ("-u bob:hunter2", "/a"),
        ("-H X-Team:1", "/a"),
        ("-X OPTIONS", "/a"),
        ("-d one --idempotency-key auto", "/a"),
        ("-d two --idempotency-key auto", "/a"),
        ("-F field=one", "/a"),
        ("-F field=two", "/a"),
        ("--data-binary @-", "/a"),
    ];
    let fetch = |options: &str, path| site.call(&format!("http --cache 1h {options}")).arg(server.url(path));
    for _ in 0..2 {
        for (number, (options, path)) in calls.into_iter().enumerate() {
            fetch(options, path).input("piped").run().code(0).stdout(&number.to_string());
        }
    }
    assert_eq!(server.requests()[10].text(), "piped");
    fetch("-o saved", "/b").run().code(0).stdout("");
    assert_eq!((site.scratch.read("saved").as_str(), server.count()), ("1", calls.len()));
    fetch("-i", "/a").run().stdout_has("HTTP/1.1 200");
    fetch("-i", "/a").run().stdout_has("HTTP/1.1 200");
    assert_eq!(server.count(), calls.len() + 1);
}

fn callers_that_miss_together_make_one_call_even_if_the_caller_dies(site: &Site) {
    prepare(site, "shared");
    remove(site, "go");
    let mut first = job(site, "--cache 1h --lock").spawn();
    wait_for_calls(site, 1);
    let others: Vec<_> = (0..6).map(|_| waiter(site)).collect();
    first.kill();
    wait_for_calls(site, 2);
    site.scratch.write("go", "");
    others.into_iter().for_each(|other| drop(other.finish().code(0).stdout("shared")));
    assert_eq!(site.lines("calls"), 2);
}

fn callers_do_not_take_turns_after_a_call_that_gave_no_answer(site: &Site) {
    let call =
        || hidden_steps(site.call("--cache 1h -v"), "append calls echo, await go, rename go gone, exit 3").spawn();
    let first = call();
    wait_for_calls(site, 1);
    let mut others: Vec<_> = (0..3).map(|_| call()).collect();
    others.iter().for_each(|other| other.stderr.wait_for("waiting for another run of the same call"));
    site.scratch.write("go", "");
    first.finish().code(3);
    wait_for_calls(site, 4);
    // The others now wait at the same time. Each gets a `go` of its own, or ends because another took it.
    eventually("all have ended", || {
        site.scratch.write("go", "");
        others.iter_mut().all(Running::has_ended)
    });
}

fn a_stale_answer_stands_in_for_a_failure_or_a_rejection(site: &Site) {
    let stale = |options: &str| job(site, &format!("--stale-if-error 1h {options}"));
    prepare(site, "old");
    stale("").run().stdout("old");
    prepare(site, "good");
    stale("").run().stdout("good");
    prepare(site, "bad");
    remove(site, "required");
    stale("--fallback false").run().code(0).stdout("good").stderr_has("serving the last good answer");
    assert_eq!(site.status()["failed_runs"], 1);
    job(site, "--stale-if-error 1ms --fallback false").run().code(1).stdout("");
    remove(site, "go");
    stale("--total-timeout 1s").run().code(0).stdout("good");
    site.dobara("pause x").run().code(0);
    stale("-o saved").run().code(0).stderr_has("paused");
    assert_eq!(site.scratch.read("saved"), "good");
}

fn an_answer_expires_and_a_large_one_is_not_kept(site: &Site) {
    site.run("--cache 1ms echo brief").code(0);
    site.run("--cache 1h echo lasting").code(0);
    assert_eq!(site.blobs("cache"), 1);
    site.call("--cache 1h -o large").steps("zeros 8388609").run().code(0).stderr_has("over the limit of 8 MiB");
    assert_eq!(site.scratch.bytes("large").len(), 8_388_609);
}

fn a_long_batch_keeps_its_newest_answers_within_the_limit(site: &Site) {
    let server = Server::start(|_| Reply::ok("x"));
    let batch = |items: std::ops::Range<u32>| {
        site.scratch.write("list", items.map(|item| format!("{item}\n")).collect::<String>());
        site.call("http --cache 1h --each list").arg(server.url("/{}")).run().code(0);
    };
    batch(0..1000);
    assert_eq!(site.blobs("cache"), 1000);
    batch(1000..1010);
    assert!(site.blobs("cache") <= 1000);
    batch(900..1010);
    assert_eq!(server.count(), 1010);
}

fn a_stale_answer_never_covers_a_permanent_failure(site: &Site) {
    let server = Server::script([Reply::ok("good"), Reply::status(403), Reply::status(503), Reply::status(404)]);
    let fetch = || site.call("http --stale-if-error 1h").arg(server.url("/")).run();
    fetch().code(0).stdout("good");
    fetch().code(22).stdout("");
    fetch().code(0).stdout("good");
    fetch().code(22).stdout("");
    site.dobara("pause x").run().code(0);
    fetch().code(75).stdout("");
    site.dobara("reset x").run().code(0);

    let run = |options: &str| {
        let steps = "stderr cat complaint, fail-if-missing required, echo good";
        hidden_steps(site.call(&format!("--stale-if-error 1h {options}")), steps).run()
    };
    site.scratch.write("complaint", "");
    site.scratch.write("required", "");
    run("").code(0).stdout("good\n");
    remove(site, "required");
    site.scratch.write("complaint", "curl: (22) The requested URL returned error: 403\n");
    for options in ["", "-n 2", "-n 2 --delay 1h --total-timeout 1m"] {
        assert!(!run(options).stdout("").status.success(), "{options}");
    }
    site.scratch.write("complaint", "curl: (22) The requested URL returned error: 503\n");
    run("").code(0).stdout("good\n");
}

fn a_call_that_fails_permanently_waits_for_the_cooldown(site: &Site) {
    for status in [401, 404] {
        let server =
            Server::start(
                move |request| {
                    if request.header("x-key").is_some() { Reply::ok("sunny") } else { Reply::status(status) }
                },
            );
        let tick = |options: &str| {
            let recipe = format!("http -fs -n 1 --cache 10m --stale-if-error 1h --breaker 1 {options} --fallback");
            site.call(&recipe).arg("echo offline").arg(server.url(&format!("/{status}"))).run().code(0)
        };
        (0..3).for_each(|_| drop(tick("--cooldown 1h").stdout_has("offline")));
        assert_eq!(server.count(), 1);
        eventually("the cooldown ends", || tick("--cooldown 1ms").status.success() && server.count() == 2);
        tick("--cooldown 1h -H X-Key:new").stdout("sunny");
    }
}

on_both_stores!(
    a_stale_answer_never_covers_a_permanent_failure,
    a_call_that_fails_permanently_waits_for_the_cooldown,
    a_long_batch_keeps_its_newest_answers_within_the_limit,
    a_hit_is_byte_exact_and_a_failure_is_never_kept,
    the_key_of_a_command_is_the_whole_call,
    the_key_of_a_request_is_the_whole_call,
    callers_that_miss_together_make_one_call_even_if_the_caller_dies,
    callers_do_not_take_turns_after_a_call_that_gave_no_answer,
    a_stale_answer_stands_in_for_a_failure_or_a_rejection,
    an_answer_expires_and_a_large_one_is_not_kept,
);

#[test]
fn a_call_that_cannot_be_cached_still_runs() {
    let site = Site::in_directory();
    site.call("--cache 1h echo ran").open_stdin().spawn().finish().code(0).stdout("ran\n").stderr_has("--stdin null");
    site.call("--cache 1h --stdin inherit cat").input("piped").run().stdout("piped").stderr_has("is not used");
    site.scratch.write("file", "");
    site.dobara("--cache 1h --state file echo ran").run().code(0).stdout("ran\n").stderr_has("is not used");
    site.run("--cache 1h --live true").refused("--live");
    site.run("http --cache 1h -w x http://127.0.0.1:1").refused("--write-out");
}

#[test]
fn a_stored_answer_is_private_and_a_damaged_one_is_a_miss() {
    let site = Site::in_directory();
    prepare(&site, "first");
    job(&site, "--cache 1h").run().code(0);
    let mut files = std::fs::read_dir(site.scratch.path("state/x.cache")).unwrap().map(|file| file.unwrap().path());
    let file = files.find(|file| file.file_name().unwrap().len() == 64).unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    std::fs::write(&file, &std::fs::read(&file).unwrap()[..26]).unwrap();
    prepare(&site, "second");
    job(&site, "--cache 1h").run().code(0).stdout("second");
}

#[test]
fn a_request_under_another_proxy_is_another_call() {
    let site = Site::in_directory();
    let proxies = ["first", "second"].map(|answer| (answer, Server::start(move |_| Reply::ok(answer))));
    for (answer, proxy) in proxies.iter().chain(&proxies) {
        let call = site.call("http --cache 1h http://127.0.0.1:1/").env("http_proxy", proxy.url(""));
        call.run().code(0).stdout(answer);
        assert_eq!(proxy.count(), 1);
    }
}

#[test]
#[cfg(unix)]
fn a_changed_file_or_program_makes_another_call() {
    let site = Site::in_directory();
    let forms: [&[&str]; 9] = [
        &["cat", "f"],
        &["dd", "status=none", "if=f"],
        &["sh", "-c", "cat ./f"],
        &["-c", "echo >> calls; cat <f | cat"],
        &["-c", "cat 'a b'"],
        &["-c", "cat \"$PLACE/f\""],
        &["bin/own"],
        &["own"],
        &["-c", "true && own"],
    ];
    for text in ["one", "longer"] {
        site.scratch.write("f", format!("{text}\n"));
        site.scratch.write("a b", format!("{text}\n"));
        site.scratch.write_program("bin/own", &format!("echo {text}"));
        for form in forms.iter().chain(&forms) {
            let call =
                site.call("--cache 1h --log log").args(*form).env("PLACE", site.scratch.path("")).searching("bin");
            call.run().code(0).stdout(&format!("{text}\n"));
        }
    }
    let replays = site.scratch.events("log", "run").into_iter().filter(|run| run["reason"] == "cached");
    assert_eq!((replays.count(), site.lines("calls")), (2 * forms.len(), 2));
}

#[test]
#[cfg(unix)]
fn one_folder_under_two_names_makes_two_calls() {
    let site = Site::in_directory();
    let script = "mkdir real a b; ln -s ../real a/link; ln -s ../real b/link; export DOBARA_STATE=$PWD/state; \
                  for parent in a b; do (cd $parent/link; dobara --cache 1h -c 'cd ..; basename $PWD'); done";
    site.scratch.sh(script).run().code(0).stdout("a\nb\n");
}

#[test]
#[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
fn the_cache_leaves_a_loop_its_list() {
    let site = Site::in_directory();
    let script = "seq 3 | while read n; do dobara --cache 1h --state state -c \"echo $n; echo >> calls\"; done";
    for _ in 0..2 {
        site.scratch.sh(script).run().code(0).stdout("1\n2\n3\n").stderr("");
    }
    assert_eq!(site.lines("calls"), 3);
    let long = "x".repeat(2 << 20);
    site.call("--cache 1h cat").input(long.clone()).run().code(0).stdout(&long).stderr("");
}

#[test]
fn an_answer_of_the_first_release_is_a_miss_and_is_cleared() {
    let site = Site::in_directory();
    site.scratch.write(&format!("state/x.cache/{}", "a".repeat(64)), include_bytes!("../fixtures/answer-v1.bin"));
    site.run("--cache 1h echo new").code(0).stdout("new\n").stderr("");
    assert_eq!(site.blobs("cache"), 2);
    site.dobara("reset x").run().code(0);
    assert_eq!(site.blobs("cache"), 0);
}

#[test]
fn no_saved_answer_stands_in_for_a_request_that_changes_something() {
    let (dir, server) = (crate::harness::Scratch::new(), Server::start(|_| Reply::ok("done")));
    dir.write("file", "new");
    dir.write("profiles.toml", "[kept]\ncache = '1h'\nstale-if-error = '1h'\n");
    for (index, request) in ["-X DELETE", "-X PATCH -d a", "-T file"].into_iter().enumerate() {
        let run = |flags: &str| dir.dobara(&format!("http {request} {flags}")).arg(server.url("/a")).run();
        run("--cache 1h").refused("--cache does not apply to a");
        run("--stale-if-error 1h").refused("--stale-if-error does not apply to a");
        for _ in 0..2 {
            run("--config profiles.toml --profile kept").code(0).stdout("done");
        }
        assert_eq!(server.count(), 2 * (index + 1));
    }
}
