//! `--each`: the list, the pool and the results.

mod dry_run;
mod guards;
mod items;
mod journal;
#[cfg(unix)]
mod output_file;
mod records;
#[cfg(unix)]
mod signals;
mod stops;
mod unsafe_requests;
#[cfg(unix)]
mod whole_job;

use serde_json::json;

use crate::harness::server::{Reply, Server};
use crate::harness::{Noted, Scratch, eventually};

fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// Answers each request with its path, as a line.
fn echo_server() -> Server {
    Server::start(|request| Reply::ok(format!("{}\n", &request.target[1..])))
}

#[test]
fn a_list_is_read_as_people_save_it() {
    let dir = Scratch::new();
    let utf16: Vec<u8> = "\u{feff}a\r\né\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for list in ["a\né\n".into(), "\u{feff}a\r\n\r\n \t\r\né".into(), "a\ré\r".into(), utf16] {
        dir.write("list", &list);
        dir.dobara("--each list -j 1").steps("echo {}").run().code(0).stdout("a\né\n").stderr("");
        dir.dobara("--each - -j 1").steps("echo {}").input(list).run().code(0).stdout("a\né\n");
    }
    let spaced = dir.dobara("--each - -j 1 -- helper arguments").input("a\n\t b \n").run();
    spaced.code(0).stdout("[a][b]").stderr("");
    dir.dobara("--each -").steps("false").input("").run().code(0).stderr("");
}

#[test]
fn a_list_that_is_not_text_is_explained() {
    let dir = Scratch::new();
    let each = |list: &[u8]| dir.dobara("--each - -j 1").steps("echo {}").input(list).run();
    each(b"a\n\xe9\nb\n").code(123).stdout("a\nb\n").stderr_has("line 2: it is not UTF-8");
    each(b"a\0b\0").refused("line 1 has a NUL byte");
    each(&vec![b'a'; 2 << 20]).refused("line 1 is longer than the limit");
    dir.dobara("--each missing --journal done").steps("true").run().refused("cannot read the list missing");
    assert!(!dir.exists("done"));
}

#[test]
fn an_item_starts_before_the_list_has_ended_and_gets_none_of_it() {
    use std::io::Write;
    let dir = Scratch::new();
    let mut running = dir.dobara("--each -").steps("cat, echo {}").open_stdin().spawn();
    for item in ["a\n", "b\n"] {
        running.stdin.as_mut().unwrap().write_all(item.as_bytes()).unwrap();
        running.stdout.wait_for(item);
    }
    drop(running.stdin.take());
    running.finish().code(0).stdout("a\nb\n");
}

#[test]
fn the_pool_runs_as_many_items_as_it_may_and_no_more() {
    for (flags, jobs) in [("", 4), ("-j 2", 2)] {
        let dir = Scratch::new();
        let each = dir.dobara(&format!("--each - --log log {flags}")).input(numbers(5));
        let running = each.steps("touch began-{}, await go-{}").spawn();
        (1..=jobs).for_each(|item| dir.wait_for(&format!("began-{item}")));
        let next = format!("began-{}", jobs + 1);
        assert!(!dir.exists(&next));
        dir.write("go-2", "");
        dir.wait_for(&next);
        (1..=5).for_each(|item| dir.write(&format!("go-{item}"), ""));
        running.finish().code(0);
        assert_eq!(dir.events("log", "run")[0]["item"], "2");
    }
}

#[test]
fn each_output_is_whole_and_only_that_of_a_success() {
    let dir = Scratch::new();
    let steps = "repeat 50 print {} then zeros 30000, fail-until 2, echo";
    let ran = dir.dobara("--each - --delay 0").steps(steps).input(numbers(4)).run().code(0);
    let expected: Vec<String> = (1..=4).map(|item| format!("{item}{}", "\0".repeat(30000)).repeat(50)).collect();
    assert!(sorted(&ran.out) == expected);
}

#[test]
fn keep_order_waits_for_a_slow_item_and_stops_starting_others_when_too_many_wait() {
    let dir = Scratch::new();
    let gate = dir.path("go");
    let server = Server::start(move |request| {
        eventually("the first item may go on", || request.target != "/1" || gate.exists());
        Reply::ok(format!("{}\n", &request.target[1..]))
    });
    let running = dir.dobara("http --each - --keep-order").arg(server.url("/{}")).input(numbers(1200)).spawn();
    server.wait_for(1025);
    // Time for a pool with no bound to get further.
    dir.dobara("").steps("sleep 0.2").run().code(0);
    assert!(server.count() < 1030 && running.stdout.text().is_empty());
    dir.write("go", "");
    running.finish().code(0).stdout(&numbers(1200));
}

#[test]
fn failures_are_named_as_they_happen_and_listed_at_the_end() {
    let dir = Scratch::new();
    let each = |flags: &str| dir.dobara(&format!("--each - -j 1 -n 2 --delay 0 {flags}")).input("0\n3\n4\n03\n");
    let ran = each("--log log").steps("exit {}").run().code(123);
    let ran = ran.stderr_has("dobara: 3: attempt 1/2 failed: exit 3").stderr_has("dobara: 4: giving up after 2");
    assert!(ran.err.ends_with("dobara: 3 of 4 items failed\ndobara:   exit 3: 3, 03\ndobara:   exit 4: 4\n"));
    assert_eq!(dir.column("log", "run", "item"), json!(["0", "3", "4", "03"]));
    assert_ne!(dir.events("log", "run")[0]["run_id"], dir.events("log", "run")[1]["run_id"]);
    dir.dobara("stats log").run().code(0);
    each("-q").steps("exit {}").run().code(123).stderr("");
}

#[test]
fn a_timeout_ends_the_processes_of_its_own_item_alone() {
    let dir = Scratch::new();
    // The third item starts when the second ends, so it is under way when the first runs out of time.
    let items = [
        "spawn-detached note child then await never, await never",
        "sleep 2",
        "spawn-detached note daemon then await never, await daemon, await timed-out",
    ];
    dir.write("list", items.join("\n"));
    let each = dir.dobara("--each list -j 2 -n 1 -t 4s --on-failure 'helper touch timed-out'");
    each.steps("{}").run().code(123).stderr_has("1 of 3 items failed");
    assert!(!Noted::read(&dir, "child").is_alive());
    assert!(Noted::read(&dir, "daemon").is_alive());
}

#[test]
fn scripts_run_for_each_item_and_a_fallback_is_its_result() {
    let dir = Scratch::new();
    let scripts = "--on-retry 'helper append trace echo retry @DOBARA_ITEM' --fallback 'helper echo spare @DOBARA_ITEM' \
                   --on-success 'helper append trace echo done @DOBARA_ITEM'";
    let each = dir.dobara(&format!("--each - -j 1 -n 2 --delay 0 -q {scripts}")).input("1\n0\n");
    each.steps("echo own {}, exit {}").run().code(0).stdout("spare 1\nown 0\n");
    assert_eq!(dir.read("trace"), "retry 1\ndone 0\n");
}

#[test]
fn a_fallback_does_not_hide_a_failed_item_from_the_monitor() {
    let (dir, monitor) = (Scratch::new(), Server::start(|_| Reply::ok("OK")));
    let call = dir.dobara("--each - -n 1 --fallback 'helper true' --ping").arg(monitor.url("/check"));
    call.steps("exit {}").input("0\n1\n").run().code(0).stderr_has("1 needed a fallback");
    assert!(monitor.requests()[1].target.starts_with("/check/123?"));
}

#[test]
fn the_log_is_never_replaced_by_output() {
    let dir = Scratch::new();
    dir.write("log", "old\n");
    dir.dobara("--log log -o ./log").steps("echo new").run().refused("names the file that --output replaces");
    dir.dobara("--each - --log log -o {}").steps("echo new").input("log\n").run().code(123).stderr_has("a flag names");
    assert_eq!(dir.read("log"), "old\n");
}

#[test]
fn show_and_ping_are_for_the_whole_batch() {
    let (dir, monitor) = (Scratch::new(), Server::start(|_| Reply::ok("OK")));
    let each = |list: &str| {
        let call = dir.dobara("--each - -j 1 -n 1 --show failure --ping").arg(monitor.url("/check"));
        call.steps("echo {}, exit {}").input(list).merged().run()
    };
    each("0\n00\n").code(0).stdout("").stderr("");
    each("0\n1\n").code(123).stdout_has("0\n").stdout_has("1 of 2 items failed");
    let pings: Vec<String> =
        monitor.requests().iter().map(|ping| ping.target.split('?').next().unwrap().into()).collect();
    assert_eq!(pings, ["/check/start", "/check/0", "/check/start", "/check/123"]);
    assert!(monitor.requests()[3].text().contains("1 of 2 items failed"));
}

#[test]
fn show_never_hides_results_that_go_to_a_file() {
    let dir = Scratch::new();
    let each = dir.dobara("--each - -j 1 --journal done --show failure").steps("echo {}").input("a\nb\n");
    each.stdout_to(dir.append("out")).run().code(0);
    assert_eq!(dir.read("out"), "a\nb\n");
}

#[test]
fn the_kept_output_of_a_batch_names_its_items_and_favours_failures() {
    let dir = Scratch::new();
    let each = dir.dobara("--each - -j 1 -n 1 --name job --keep-output").input(format!("0\n3\n{}", "00\n".repeat(30)));
    each.steps("echo said {}, exit {}").run().code(123);
    let kept = dir.dobara("status job --output").run().code(0).stdout_has("--- 0: attempt 1: exit 0 ---\nsaid 0\n");
    kept.stdout_has("--- 3: attempt 1: exit 3 ---\nsaid 3\n").stdout_has("30 attempts left out");
}

#[test]
fn each_item_has_its_own_cached_answer() {
    let dir = Scratch::new();
    for list in ["a\nb\n", "b\na\n"] {
        let each = dir.dobara("--each - -j 1 --cache 1h --log log").script("helper echo @DOBARA_ITEM");
        each.input(list).run().code(0).stdout(list);
    }
    assert_eq!(dir.column("log", "run", "attempts"), json!([1, 1, 0, 0]));
}

#[test]
fn a_flag_that_cannot_work_for_a_batch_is_refused_by_name() {
    let dir = Scratch::new();
    for flags in ["--live", "--junit r.xml", "--fold", "--stdin inherit", "--lock --breaker 3 --trip-on-full"] {
        let flag = flags.rsplit(' ').find(|word| word.starts_with("--")).unwrap();
        dir.dobara(&format!("--each - {flags}")).steps("touch ran").input("a").run().refused(flag);
    }
    for flags in ["-j 2", "--keep-order", "--journal done", "--item-timeout 1s"] {
        dir.dobara(flags).steps("touch ran").run().refused("needs --each");
    }
    for (flags, why) in [
        ("-j 0", "from 1 to 1024"),
        ("--log {}.log", "--log is the same for every item"),
        ("-o all", "every item would write the same --output"),
        ("--log done --journal done", "name one file"),
    ] {
        dir.dobara(&format!("--each - {flags}")).steps("touch ran").input("a").run().refused(why);
    }
    let server = echo_server();
    for (flags, why) in [
        ("-N", "--no-buffer"),
        ("-o all", "the same --output"),
        ("-D heads", "the same --dump-header"),
        ("-d @-", "cannot both read stdin"),
        ("-T -", "must be a regular file"),
        ("-H '{}: a'", "only in a header's value"),
        ("-d a --idempotency-key k", "the same idempotency key"),
    ] {
        dir.dobara(&format!("http --each - {flags}")).arg(server.url("/{}")).input("a").run().refused(why);
    }
    dir.dobara("http --each -").arg(server.url("/")).input("a").run().refused("the same request for every item");
    assert_eq!((dir.list("."), server.count()), (String::new(), 0));
}
