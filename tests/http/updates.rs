//! Keeping a file up to date: `-z`, ETag files, `-R`, `--skip-existing`, and names from `-J`.

use std::time::SystemTime;

use super::{column, file, http, sha256};
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

const MODIFIED: &str = "Wed, 01 Sep 2021 12:18:00 GMT";
const ETAGS: &str = "--etag-compare etag --etag-save etag";

fn modified(dir: &Scratch, name: &str) -> SystemTime {
    dir.path(name).metadata().unwrap().modified().unwrap()
}

fn versioned() -> Server {
    Server::start(|request| match request.header("if-none-match") {
        Some("\"v2\"") => Reply::status(304),
        _ => Reply::ok("two").header("ETag", "\"v2\""),
    })
}

fn named(disposition: &str) -> Reply {
    Reply::ok("new").header("Content-Disposition", format!("attachment; filename={disposition}"))
}

#[test]
fn an_etag_is_saved_and_a_304_keeps_both_files() {
    let (dir, server) = (Scratch::new(), versioned());
    for status in ["200", "304"] {
        http(&dir, &server, &format!("{ETAGS} -o out -w %{{http_code}} URL")).run().code(0).stdout(status).stderr("");
        assert_eq!([dir.read("out"), dir.read("etag")], ["two", "\"v2\"\n"]);
    }
    dir.write("saved", "\u{feff}\r\n\"v2\" \r\n\r\n");
    http(&dir, &server, "--etag-compare saved --etag-save new/etag --create-dirs URL").run().code(0).stdout("");
    assert_eq!(dir.read("new/etag"), "\"v2\"\n");
    assert_eq!(column(&server, "if-none-match"), ["\"\"", "\"v2\"", "\"v2\""]);
}

#[test]
fn a_304_is_not_cached_as_an_empty_body() {
    let (dir, server) = (Scratch::new(), versioned());
    dir.write("out", "two");
    for output in ["", "-o out"] {
        http(&dir, &server, &format!("--cache 1h -H 'If-None-Match: \"v2\"' {output} URL")).run().code(0);
    }
    assert_eq!(dir.read("out"), "two");
}

#[test]
fn an_etag_is_saved_only_with_its_body() {
    let dir = Scratch::new();
    dir.write("etag", "\"v1\"\n");
    dir.write("out", "one");
    let tagged = |reply: Reply| reply.header("ETag", "\"v2\"");
    for (reply, flags, code) in [
        (tagged(Reply::ok("two")).cut_after(1), String::new(), 18),
        (tagged(Reply::status(404)), String::new(), 22),
        (tagged(Reply::ok("two")), format!("--checksum sha256:{}", sha256(b"other")), 1),
    ] {
        http(&dir, &Server::script([reply]), &format!("-n 1 {ETAGS} {flags} -o out URL")).run().code(code);
        assert_eq!([dir.read("out"), dir.read("etag")], ["one", "\"v1\"\n"]);
    }
    http(&dir, &Server::script([Reply::ok("untagged")]), &format!("{ETAGS} -o out URL")).run().code(0);
    assert_eq!([dir.read("out"), dir.read("etag")], ["untagged", ""]);
}

#[test]
fn a_hedge_saves_the_winners_etag() {
    let dir = Scratch::new();
    let server = Server::start(|request| match request.number {
        1 => Reply::hang(),
        _ => Reply::ok("copy").header("ETag", "\"copy\""),
    });
    http(&dir, &server, &format!("--hedge 200ms {ETAGS} -o out URL")).run().code(0);
    assert_eq!([dir.read("out"), dir.read("etag")], ["copy", "\"copy\"\n"]);
}

#[test]
fn a_resumed_download_gets_its_time_and_etag() {
    for flags in ["-o out", "-C - -o out", "-OJ"] {
        let dir = Scratch::new();
        let server = Server::start(|request| {
            let reply = file(request, b"0123456789", "\"v2\"").header("Last-Modified", MODIFIED);
            let reply = reply.header("Content-Disposition", "attachment; filename=out");
            if request.number == 1 { reply.cut_after(4) } else { reply }
        });
        http(&dir, &server, &format!("-R {ETAGS} {flags} URL/x")).run().code(0);
        assert_eq!(column(&server, "range"), ["-", "bytes=4-"]);
        assert_eq!([dir.read("out"), dir.read("etag")], ["0123456789", "\"v2\"\n"]);
        assert_eq!(httpdate::fmt_http_date(modified(&dir, "out")), MODIFIED);
    }
}

#[test]
fn a_copy_that_fails_the_checksum_is_fetched_whatever_its_etag() {
    let (dir, server) = (Scratch::new(), versioned());
    dir.write("etag", "\"v2\"\n");
    dir.write("out", "damaged");
    for _ in 0..2 {
        http(&dir, &server, &format!("{ETAGS} --checksum sha256:{} -o out URL", sha256(b"two"))).run().code(0);
        assert_eq!(dir.read("out"), "two");
    }
    assert_eq!(column(&server, "if-none-match"), ["\"v2\"", "-", "\"v2\""]);
}

#[test]
fn a_time_comes_from_a_file_or_a_date_and_holds_even_if_the_server_ignores_it() {
    let dir = Scratch::new();
    let server = Server::start(|request| Reply::ok(request.number.to_string()).header("Last-Modified", MODIFIED));
    for status in ["200", "304"] {
        http(&dir, &server, "-R -z out -o out -w %{http_code} URL").run().code(0).stdout(status).stderr("");
        assert_eq!(dir.read("out"), "1");
    }
    http(&dir, &server, "-z '31 Aug 2021' URL").run().code(0).stdout("3");
    http(&dir, &server, "-z -20210831 URL").run().code(0).stdout("");
    http(&dir, &server, "-z yesterday URL").run().code(0).stdout("5").stderr_has("neither a file nor a date");
    http(&dir, &server, "-X PUT -d a -z -yesterday URL").run().refused("the PUT would be unconditional");
    let august = "Tue, 31 Aug 2021 00:00:00 GMT";
    assert_eq!(column(&server, "if-modified-since"), ["-", MODIFIED, august, "-", "-"]);
    assert_eq!(column(&server, "if-unmodified-since")[3], august);
}

#[test]
fn an_existing_file_is_skipped_unless_it_fails_the_checksum() {
    let (dir, server) = (Scratch::new(), versioned());
    dir.write("out", "one");
    http(&dir, &server, "--skip-existing --log log -w %{http_code} -o out URL").run().code(0).stdout("000").stderr("");
    assert_eq!((server.count(), dir.read("out")), (0, "one".into()));
    assert_eq!(
        [&dir.column("log", "run", "result")[0], &dir.column("log", "run", "reason")[0]],
        ["skipped", "output exists"]
    );
    for flags in ["-O URL/new".into(), format!("--checksum sha256:{} -o out URL", sha256(b"two"))] {
        for _ in 0..2 {
            http(&dir, &server, &format!("--skip-existing {flags}")).run().code(0);
        }
    }
    assert_eq!((server.count(), [dir.read("new"), dir.read("out")]), (2, ["two".into(), "two".into()]));
}

#[test]
fn a_servers_name_stays_in_the_folder() {
    let dir = Scratch::new();
    for disposition in ["\"a b.txt\"", "../../up.txt", "..\\back.txt", ".profile", ".."] {
        let server = Server::script([named(disposition)]);
        let ran = http(&dir, &server, "-OJ --output-dir in/here --create-dirs -w %{filename_effective} URL/url").run();
        assert_eq!(dir.read(&ran.code(0).out), "new");
    }
    for name in ["a b.txt", "up.txt", "back.txt", "_.profile", "url"] {
        assert_eq!(dir.read(&format!("in/here/{name}")), "new");
    }
    assert_eq!(dir.path("in/here").read_dir().unwrap().count(), 5);
    http(&dir, &Server::script([named("root.txt")]), "-OJ URL/").run().code(0);
    assert_eq!(dir.read("root.txt"), "new");
    http(&dir, &Server::script([Reply::ok("x")]), "-OJ URL/").run().code(23).stderr_has("names a file");
}

#[test]
fn a_servers_name_replaces_no_file_even_one_that_appears_meanwhile() {
    let dir = Scratch::new();
    dir.write("early", "mine");
    let server = Server::script([named("early")]);
    http(&dir, &server, "-OJ URL/x").run().code(23).stderr_has("-J replaces no file");
    assert_eq!((server.count(), dir.read("early")), (1, "mine".into()));

    let late = dir.path("late");
    let server = Server::start(move |request| {
        let reply = file(request, b"theirs", "\"1\"").header("Content-Disposition", "attachment; filename=late");
        if request.number == 1 {
            return reply.cut_after(2);
        }
        std::fs::write(&late, "mine").unwrap();
        reply
    });
    http(&dir, &server, "-OJ URL/x").run().code(23).stderr_has("-J replaces no file");
    assert_eq!(dir.read("late"), "mine");
    assert!(!dir.list("").contains(".dobara-"));
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    let (dir, server) = (Scratch::new(), versioned());
    dir.write("two", "\"a\"\n\"b\"\n");
    for (flags, named) in [
        ("-J", "needs -O"),
        ("-OJ -C -", "contradicts"),
        ("-OJ --skip-existing", "contradicts"),
        ("-OJ --output-dir missing", "missing"),
        ("-R", "needs -o"),
        ("--skip-existing", "needs -o"),
        ("--etag-compare two", "one ETag"),
        ("--etag-save out -o out", "same file"),
        ("--etag-save etag --cache 1m", "--cache"),
        ("-z two --stale-if-error 1m", "--stale-if-error"),
        (&format!("-z two --checksum sha256:{}", sha256(b"")), "unchanged file"),
    ] {
        http(&dir, &server, &format!("{flags} URL/x")).run().refused(named);
    }
    assert_eq!(server.count(), 0);
}
