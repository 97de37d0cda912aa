//! `--journal`: what a second invocation skips, and what it repeats.

use serde_json::json;

use super::{echo_server, numbers, sorted};
use crate::harness::server::{Reply, Server};
use crate::harness::{Ran, Scratch};

const FIXTURE: &str = include_str!("../fixtures/journal-v1.jsonl");
/// The key that the fixture gives to the item `b`.
const KEY_OF_B: &str = "6a774340-19a4-4ea4-8e82-30373f48e896";

fn echo_each(dir: &Scratch, list: &str) -> Ran {
    dir.dobara("--each - -j 1 --journal done").steps("echo {}").input(list).run()
}

#[test]
fn the_same_command_again_runs_only_what_has_not_succeeded() {
    let dir = Scratch::new();
    let each = |list: &str| dir.dobara("--each - -j 1 -n 1 --journal done").steps("cat {}").input(list).run();
    dir.write("a", "A");
    each("a\nb\na\n").code(123).stdout("AA");
    dir.write("b", "B");
    each("b\na\na\na\n").code(0).stdout("BA").stderr_has("2 items succeeded; the journal had 2 more as done");
    each("a\nb\na\na\n").code(0).stdout("");
    assert_eq!(dir.column("done", "item", "item"), json!(["a", "b", "a", "b", "a"]));
    assert_eq!(dir.column("done", "item", "occurrence"), json!([null, null, 2, null, 3]));
}

#[test]
fn a_journal_of_version_1_resumes_with_the_same_keys() {
    let (dir, server) = (Scratch::new(), echo_server());
    dir.write("done", FIXTURE);
    let each = dir.dobara("http --each - -j 1 --journal done -d {} --idempotency-key auto").arg(server.url("/{}"));
    each.input("a\nb\na\nb\n").run().code(0).stdout("b\nb\n");
    let keys: Vec<String> =
        server.requests().iter().map(|sent| sent.header("idempotency-key").unwrap().into()).collect();
    assert!(keys[0] == KEY_OF_B && keys[1] != KEY_OF_B, "{keys:?}");
    let fields = |line: &serde_json::Value| line.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let lines = dir.events("done", "item");
    assert_eq!(fields(&lines[3]), fields(&lines[0]));
}

#[test]
fn an_item_keeps_its_key_within_a_journal_and_shares_it_with_nothing_else() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::status(400)));
    for flags in ["--journal one", "--journal one", "--journal two", ""] {
        let each = dir.dobara(&format!("http --each - -j 1 -d {{}} --idempotency-key auto {flags}"));
        each.arg(server.url("/")).input("a\nb\n").run().code(123);
    }
    let mut keys: Vec<String> =
        server.requests().iter().map(|sent| sent.header("idempotency-key").unwrap().into()).collect();
    assert_eq!(keys[..2], keys[2..4]);
    keys.sort();
    keys.dedup();
    assert_eq!(keys.len(), 6);
}

#[test]
fn a_torn_last_line_is_dropped_and_a_whole_one_is_kept() {
    let dir = Scratch::new();
    let without_last = FIXTURE.trim_end().rfind('\n').unwrap() + 1;
    for (saved, repeated) in [
        (FIXTURE[..without_last + 3].to_owned(), "a\nc\n"),
        (FIXTURE[..FIXTURE.len() - 5].to_owned(), "a\nc\n"),
        (format!("{}\0\0\0", &FIXTURE[..without_last]), "a\nc\n"),
        (FIXTURE.trim_end().to_owned(), "c\n"),
        (format!("\u{feff}{}\r\n", FIXTURE.replace('\n', "\r\n")), "c\n"),
    ] {
        dir.write("done", saved);
        echo_each(&dir, "a\na\nc\n").code(0).stdout(repeated);
        echo_each(&dir, "a\na\nc\n").code(0).stdout("");
    }
}

#[test]
fn a_file_that_is_no_journal_is_refused_and_left_alone() {
    let dir = Scratch::new();
    let log = include_str!("../fixtures/log-v1.jsonl");
    let joined = FIXTURE.replace('\n', "\r");
    for (saved, why) in [
        ("notes", "line 1: it is not"),
        (&joined, "ended by LF"),
        (log, "line 1: it is not"),
        ("{\"v\":3}\n", "a newer dobara"),
    ] {
        dir.write("done", saved);
        echo_each(&dir, "a").refused(why);
        assert_eq!(dir.read("done"), saved);
    }
}

#[test]
fn a_journal_is_refused_for_other_work_until_that_adopts_it() {
    let (dir, server) = (Scratch::new(), echo_server());
    let command = |flags: &str| dir.dobara(&format!("--each - --journal done {flags}")).input("a").run();
    command("-- helper arguments --token one {}").code(0);
    command("-j 9 -n 2 -t 1m -- helper arguments --token two {}").code(0).stdout("");
    for other in ["-- helper echo", "-c 'helper true'", "-o out/{} -- helper arguments --token one {}"] {
        command(other).refused("--adopt-journal");
    }
    command("--adopt-journal -- helper echo").code(0).stdout("");
    command("-- helper echo").code(0).stdout("");

    let request = |flags: &str, path: &str| {
        dir.dobara(&format!("http --each - --journal sent {flags}")).arg(server.url(path)).input("a").run()
    };
    request("-u me:one -H 'X-Api-Key: one'", "/{}?token=one").code(0);
    request("-u me:two -H 'X-Api-Key: two' --rate 5/s --retry-unsafe", "/{}?token=two").code(0).stdout("");
    request("-H 'X-Api-Key: one'", "/v2/{}?token=one").refused("--adopt-journal");
    for other in ["-X DELETE", "-d a", "-G -d a", "-H 'X-Tenant: b'", "-r 0-1", "-o {}", "-O", "--idempotency-key auto"]
    {
        request(&format!("-H 'X-Api-Key: one' {other}"), "/{}?token=one").refused("--adopt-journal");
    }
    assert_eq!(server.count(), 1);
}

#[test]
fn an_item_that_a_fallback_or_a_stale_answer_replaced_is_tried_again() {
    for flags in ["--fallback 'helper print old'", "--stale-if-error 1h"] {
        let (dir, server) = (Scratch::new(), Server::script([Reply::ok("old"), Reply::status(503), Reply::ok("new")]));
        let each =
            |more: &str| dir.dobara(&format!("http --each - -n 1 {flags} {more}")).arg(server.url("/{}")).input("a");
        each("").run().code(0);
        for output in ["old", "new", ""] {
            each("--journal done").run().code(0).stdout(output);
        }
    }
}

#[test]
fn an_item_that_version_1_recorded_with_its_spaces_is_still_done() {
    let dir = Scratch::new();
    dir.write("done", FIXTURE.replace(r#""a","occurrence":2"#, r#"" a ""#));
    echo_each(&dir, " a \na\nc\n").code(0).stdout("c\n");
    echo_each(&dir, "a\na\na\nc\n").code(0).stdout("a\n");
}

#[test]
fn the_longest_item_can_be_read_back_whatever_its_characters() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("")));
    for (flags, code) in [("-d {} --journal sent", 0), ("-o {} --journal saved", 123), ("-T {} --journal put", 123)] {
        for _ in 0..2 {
            let each = dir.dobara(&format!("http --each - -q {flags}")).arg(server.url("/a"));
            each.input(vec![1; 1 << 20]).run().code(code);
        }
    }
}

#[test]
fn a_second_batch_cannot_use_a_journal_that_is_in_use() {
    let dir = Scratch::new();
    let first = dir.dobara("--each - --journal done").steps("touch {}, await go").input("began").spawn();
    dir.wait_for("began");
    echo_each(&dir, "a").refused("another batch is using it");
    dir.write("go", "");
    first.finish().code(0);
}

#[test]
fn an_item_that_is_done_keeps_its_file_from_a_later_one() {
    let dir = Scratch::new();
    for _ in 0..2 {
        dir.dobara("--each - --journal done -o out/{}").steps("print {}").input("a\n./a\n").run().code(123);
        assert_eq!(dir.read("out/a"), "a");
    }
}

#[test]
fn after_a_kill_nothing_is_lost_and_only_items_in_flight_repeat() {
    let (dir, server) = (Scratch::new(), echo_server());
    dir.write("list", numbers(400));
    let each = || dir.dobara("http --each list --journal done").arg(server.url("/{}")).stdout_to(dir.append("out"));
    let mut running = each().spawn();
    server.wait_for(100);
    running.kill();
    running.finish();
    each().run().code(0);
    let (out, list) = (dir.read("out"), numbers(400));
    let mut results = sorted(&out);
    assert!(results.len() <= 404 && server.count() <= 404);
    results.dedup();
    assert_eq!(results, sorted(&list));
}

#[test]
fn the_contents_of_a_file_that_every_item_sends_are_part_of_the_work() {
    let server = echo_server();
    for body in ["--json @body", "-T body", "-F a=@body"] {
        let dir = Scratch::new();
        let each = |contents: &str| {
            dir.write("body", contents);
            dir.dobara(&format!("http --each - --journal done {body}")).arg(server.url("/{}")).input("a").run()
        };
        each(r#"{"price": 1, "token": "one"}"#).code(0).stdout("a\n");
        each(r#"{"price": 1, "token": "two"}"#).code(0).stdout("");
        each(r#"{"price": 2, "token": "two"}"#).refused("--adopt-journal");
    }
}

#[test]
fn a_commands_folder_is_part_of_the_work_and_may_move_with_the_journal() {
    for work in ["-- helper echo", "-c 'helper echo a'"] {
        let dir = Scratch::new();
        let each = |folder: &str| {
            std::fs::create_dir_all(dir.path(folder)).unwrap();
            dir.dobara(&format!("--each - --journal ../done {work}")).within(dir.path(folder)).input("a").run()
        };
        each("old/one").code(0).stdout("a\n");
        each("old/two").refused("working folder");
        std::fs::rename(dir.path("old"), dir.path("new")).unwrap();
        each("new/one").code(0).stdout("");
    }
}
