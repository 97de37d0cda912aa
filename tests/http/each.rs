//! How curl's flags for cookies, updates and routes meet `--each`.

use std::time::{Duration, Instant};

use super::{column, http, pattern};
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

fn with_list() -> Scratch {
    let dir = Scratch::new();
    dir.write("list", "a\nb\nc\n");
    dir
}

#[test]
fn the_items_share_one_jar() {
    let dir = with_list();
    let server = Server::start(|request| Reply::ok("").header("Set-Cookie", format!("{}=1", &request.target[1..])));
    http(&dir, &server, "--each list -j 1 -c jar URL/{}").run().code(0);
    assert_eq!(column(&server, "cookie"), ["-", "a=1", "a=1; b=1"]);
    http(&dir, &server, "--each list -j 3 -b jar -c jar -o out/{} URL/new-{}").run().code(0);
    assert_eq!(dir.read("jar").lines().filter(|line| line.ends_with("\t1")).count(), 6);
}

#[test]
fn each_item_has_its_own_etag_and_time() {
    let dir = with_list();
    let server = Server::start(|request| {
        let etag = format!("\"{}\"", request.target);
        let reply = if request.header("if-none-match") == Some(&etag) { Reply::status(304) } else { Reply::ok("body") };
        reply.header("ETag", etag).header("Last-Modified", "Wed, 01 Sep 2021 12:18:00 GMT")
    });
    for statuses in ["200200200", "304304304"] {
        let flags = "--each list --etag-compare tags/{} --etag-save tags/{} -R -z {} -o {} -w %{http_code} URL/{}";
        http(&dir, &server, flags).run().code(0).stdout(statuses).stderr_lacks("warning");
    }
    assert_eq!([dir.read("b"), dir.read("tags/b")], ["body", "\"/b\"\n"]);
    assert_eq!(column(&server, "if-modified-since")[3..], ["Wed, 01 Sep 2021 12:18:00 GMT"; 3]);
}

#[test]
fn only_the_items_with_no_file_are_fetched() {
    let (dir, server) = (with_list(), Server::script([Reply::ok("new")]));
    dir.write("out/b", "old");
    http(&dir, &server, "--each list --skip-existing -o out/{} URL/{}").run().code(0);
    assert_eq!((server.count(), [dir.read("out/a"), dir.read("out/b")]), (2, ["new".into(), "old".into()]));
}

#[test]
fn no_item_replaces_a_file_that_another_got_under_j() {
    let dir = with_list();
    let server = Server::start(|request| match request.target.as_str() {
        "/get?a" => Reply::ok("a").header("Content-Disposition", "attachment; filename=a.txt"),
        other => Reply::ok(other),
    });
    http(&dir, &server, "--each list -j 1 -OJ URL/get?{}").run().code(123).stderr_has("-J replaces no file");
    assert_eq!([dir.read("a.txt"), dir.read("get")], ["a", "/get?b"]);
}

#[test]
fn a_resumed_item_succeeds_under_j_if_its_file_has_the_same_bytes() {
    let body = "x".repeat(1 << 20);
    let (dir, served) = (Scratch::new(), body.clone());
    let server = Server::start(move |request| {
        Reply::ok(&served).header("Content-Disposition", format!("attachment; filename={}.txt", &request.target[1..]))
    });
    let files = [("same.txt", body.clone()), ("other.txt", body[1..].to_owned() + "y"), ("long.txt", body + "x")];
    files.iter().for_each(|(name, text)| dir.write(name, text));
    let each = || http(&dir, &server, "--each - -j 1 --journal done -OJ URL/{}").input("same\nother\nlong\n").run();
    each().code(123).stderr_has("3 of 3 items failed");
    each().code(123).stderr_has("2 of 3 items failed").stderr_lacks("same").stderr_has("-J replaces no file");
    assert!(files.iter().all(|(name, text)| dir.read(name) == *text));
    assert_eq!(dir.list("."), "done long.txt other.txt same.txt");

    let empty = Server::script([Reply::ok("").header("Content-Disposition", "attachment; filename=out")]);
    http(&dir, &empty, "--each - --journal done --adopt-journal -OJ URL/{}")
        .input("a")
        .stdout_to(dir.create("out"))
        .run()
        .code(123);
}

#[test]
fn two_items_with_one_name_and_the_same_bytes_do_not_both_succeed_on_a_resume() {
    let server = Server::start(|_| Reply::ok("same").header("Content-Disposition", "attachment; filename=a.txt"));
    for first in ["a\nb\n", ""] {
        let dir = Scratch::new();
        let each = |list: &str| http(&dir, &server, "--each - -j 1 --journal done -OJ URL/{}").input(list).run();
        each(first);
        for _ in 0..2 {
            each("b\na\n").code(123).stderr_has("1 of ");
        }
    }
}

#[test]
fn proto_applies_to_a_url_from_the_list() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("ok")]));
    dir.write("list", server.url("/"));
    http(&dir, &server, "--each list --proto =https {}").run().code(123).stderr_has("--proto does not allow http");
    assert_eq!(server.count(), 0);
}

#[test]
fn the_items_share_one_rate_limit() {
    let (dir, server) = (with_list(), Server::script([Reply::ok(pattern(100_000, 0))]));
    let began = Instant::now();
    let flags = format!("--each list --limit-rate 300000 --connect-to ::127.0.0.1:{} -o {{}} a.test/{{}}", server.port);
    http(&dir, &server, &flags).run().code(0);
    assert!(began.elapsed() > Duration::from_millis(900), "{:?}", began.elapsed());
}

#[test]
fn a_file_that_cannot_serve_every_item_is_refused() {
    let (dir, server) = (with_list(), Server::script([Reply::ok("ok")]));
    for (flags, named) in [("-c -", "--cookie-jar"), ("-c {}.jar", "--cookie-jar"), ("--etag-save etag", "--etag-save")]
    {
        http(&dir, &server, &format!("--each list {flags} URL/{{}}")).run().refused(named);
    }
    assert_eq!(server.count(), 0);
}
