//! Cut downloads: each byte once, and all from one version.

use std::io::{Read, Write};

use serde_json::json;

use super::{LARGE, column, file, gzip, http, pattern, redirect, sha256};
use crate::harness::server::{Reply, Server};
use crate::harness::{NULL_DEVICE, Scratch, eventually};

/// Past what stdout holds back.
const LATE: usize = LARGE - 1_000_000;
const DIGITS: &[u8] = b"0123456789";

/// Serves `body`, cutting the first replies after these many bytes.
fn cutting(body: &[u8], cuts: &'static [usize]) -> Server {
    let body = body.to_vec();
    Server::start(move |request| {
        file(request, &body, "\"1\"").cut_after(*cuts.get(request.number - 1).unwrap_or(&usize::MAX))
    })
}

fn partial(range: &str, body: &str) -> Reply {
    untagged(range, body).header("ETag", "\"1\"")
}

fn untagged(range: &str, body: &str) -> Reply {
    Reply::status(206).header("Content-Range", format!("bytes {range}")).body(body)
}

#[test]
fn a_cut_body_is_resumed_to_any_destination() {
    let (dir, body) = (Scratch::new(), pattern(LARGE, 0));
    let is_resumed = |fetch: &dyn Fn(&Server) -> Vec<u8>| {
        let server = cutting(&body, &[1000, LATE]);
        let is_whole = fetch(&server) == body;
        assert_eq!(column(&server, "range"), ["-", "bytes=1000-", &format!("bytes={}-", LATE + 1000)]);
        assert_eq!(column(&server, "if-range"), ["-", "\"1\"", "\"1\""]);
        is_whole
    };
    for flags in ["URL", "-N URL", &format!("--checksum sha256:{} --until 200 URL", sha256(&body))] {
        assert!(is_resumed(&|server| http(&dir, server, flags).run().code(0).bytes), "{flags}");
    }
    assert!(is_resumed(&|server| {
        http(&dir, server, "-o out URL").run().code(0).stdout("");
        dir.bytes("out")
    }));
    assert!(is_resumed(&|server| {
        http(&dir, server, "URL").stdout_to(dir.create("out")).run().code(0);
        dir.bytes("out")
    }));
}

#[test]
fn a_changed_file_is_fetched_anew_where_that_can_be_done() {
    let (dir, old, new) = (Scratch::new(), pattern(LARGE, 0), pattern(LARGE, 1));
    let changing = || {
        Server::script([
            Reply::ok(&old).header("ETag", "\"1\"").cut_after(LATE),
            Reply::ok(&new).header("ETag", "\"2\""),
        ])
    };
    http(&dir, &changing(), "-o out URL").run().code(0).stdout("");
    assert!(dir.bytes("out") == new);
    assert!(http(&dir, &changing(), "URL").run().code(0).bytes == new);
    assert!(http(&dir, &changing(), "--hold URL").run().code(0).bytes == new);
    let mut begun = dir.create("out");
    begun.write_all(b"\n").unwrap();
    http(&dir, &changing(), "URL").stdout_to(begun).run().code(0);
    assert!(dir.bytes("out") == [b"\n", &new[..]].concat());
    let ran = http(&dir, &changing(), "-N --fallback 'echo no' URL")
        .run()
        .code(18)
        .stderr_has("after 2 attempts: cannot resume");
    assert!(ran.bytes == old[..LATE]);
}

#[test]
fn with_no_validator_a_pipe_gets_the_body_once_or_a_failure() {
    let (dir, body) = (Scratch::new(), pattern(LARGE, 0));
    let server = |cut| Server::script([Reply::ok(&body).cut_after(cut), Reply::ok(&body)]);
    assert!(http(&dir, &server(LATE), "URL").run().code(0).bytes == body);
    assert!(http(&dir, &server(LATE), "-N URL").run().code(18).stderr_has("1 attempt").bytes == body[..LATE]);
}

#[test]
fn a_failed_run_leaves_a_redirected_stdout_as_it_was() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok(pattern(LARGE, 0)).cut_after(LATE)]));
    dir.write("out", "old\n");
    http(&dir, &server, "-n 2 --fallback 'helper echo cached' URL").stdout_to(dir.append("out")).run().code(0);
    assert_eq!(dir.read("out"), "old\ncached\n");
}

#[test]
fn a_server_with_no_ranges_can_still_finish_a_stream() {
    let whole = Reply::ok(DIGITS).header("ETag", "\"1\"");
    let server = Server::script([whole.clone().cut_after(4), Reply::status(503).body("busy"), whole]);
    http(&Scratch::new(), &server, "-N URL").run().code(0).stdout("0123456789");
}

#[test]
fn only_a_strong_validator_is_resumed_under() {
    let (dir, then) = (Scratch::new(), "Sun, 06 Nov 1994 08:49:37 GMT");
    let dated = |now: &str| Reply::ok(DIGITS).header("Last-Modified", then).header("Date", now);
    let later = "Sun, 06 Nov 1994 08:50:37 GMT";
    for (reply, sent) in [(dated(later), then), (dated(then), "-"), (dated(later).header("ETag", "W/\"1\""), "-")] {
        let server = Server::script([reply.cut_after(4), Reply::ok(DIGITS)]);
        http(&dir, &server, "URL").run().code(0).stdout("0123456789");
        assert_eq!(column(&server, "if-range"), ["-", sent]);
    }
}

#[test]
fn a_part_that_does_not_fit_is_never_spliced() {
    let dir = Scratch::new();
    for wrong in [
        partial("5-9/10", "xxxxx"),
        partial("4-10/11", "xxxxxxx"),
        partial("4-9/10", "xxxxxxx"),
        untagged("4-9/10", "xxxxxx").header("ETag", "\"2\""),
        untagged("4-9/10", "xxxxxx"),
        partial("4-9/10", "xxxxxx").header("Content-Encoding", "gzip"),
        Reply::status(206).body("xxxxxx"),
        Reply::status(416),
    ] {
        let server =
            Server::script([Reply::ok(DIGITS).header("ETag", "\"1\"").cut_after(4), wrong, Reply::ok("fresh")]);
        http(&dir, &server, "URL").run().code(0).stdout("fresh");
        assert_eq!(column(&server, "range"), ["-", "bytes=4-", "-"]);
    }
}

#[test]
fn a_part_may_start_early_or_end_short() {
    let first = Reply::ok(DIGITS).header("ETag", "\"1\"").cut_after(4);
    let server = Server::script([first, partial("2-6/10", "23456"), partial("7-9/10", "789")]);
    http(&Scratch::new(), &server, "-w ' %{http_code}' URL").run().code(0).stdout("0123456789 200");
}

#[test]
fn another_file_with_the_same_etag_is_not_the_rest() {
    let dir = Scratch::new();
    let server = Server::start(|request| match request.target.as_str() {
        "/latest" => redirect(302, if request.number == 1 { "/old" } else { "/new" }),
        "/old" => file(request, DIGITS, "\"1\"").cut_after(4),
        _ => file(request, b"abcdefghijk", "\"1\""),
    });
    http(&dir, &server, "-L URL/latest").run().code(0).stdout("abcdefghijk");

    let first = Server::script([Reply::ok(DIGITS).header("ETag", "\"1\"").cut_after(4), Reply::status(503)]);
    let mirror = Server::start(|request| file(request, b"abcdefghij", "\"1\""));
    http(&dir, &first, &format!("--mirror {} URL", mirror.url("/"))).run().code(0).stdout("abcdefghij");
}

#[test]
fn a_stream_stays_with_its_server_and_not_its_mirror() {
    let server = cutting(DIGITS, &[4]);
    http(&Scratch::new(), &server, "-N --mirror URL/mirror URL/first").run().code(0).stdout("0123456789");
    assert_eq!(server.requests()[1].target, "/first");
}

#[test]
fn a_range_and_a_compressed_body_resume_rightly() {
    let (dir, server) = (Scratch::new(), cutting(DIGITS, &[2]));
    http(&dir, &server, "-r 2-7 URL").run().code(0).stdout("234567");
    assert_eq!(column(&server, "range"), ["bytes=2-7", "bytes=4-7"]);
    http(&dir, &server, "-C 7 URL").run().code(0).stdout("789");
    http(&dir, &Server::script([Reply::ok(DIGITS)]), "-C 7 URL").run().code(33).stdout("");

    let server = Server::start(|request| match request.number {
        1 => file(request, DIGITS, "\"1\"").cut_after(2),
        _ => file(request, b"abcdefghij", "\"2\""),
    });
    http(&dir, &server, "-r 2-7 URL").run().code(0).stdout("cdefgh");

    let plain = pattern(200_000, 0);
    let packed = gzip(&plain);
    let server = Server::start(move |request| {
        file(request, &packed, "\"1\"").header("Content-Encoding", "gzip").cut_after(packed.len() / 3 + 1)
    });
    assert!(http(&dir, &server, "--compressed -N URL").run().code(0).bytes == plain);
    assert_eq!(server.count(), 3);
}

#[test]
fn progress_starts_the_backoff_over() {
    let (dir, server) = (Scratch::new(), cutting(DIGITS, &[1, 0, 0, 1]));
    http(&dir, &server, "--delay 1ms --jitter none --log log URL").run().code(0).stdout("0123456789");
    assert_eq!(dir.column("log", "attempt", "delay_ms"), json!([1, 2, 4, 1, null]));
}

#[test]
fn a_timeout_while_the_reader_is_stalled_loses_and_repeats_nothing() {
    let (dir, body) = (Scratch::new(), pattern(3_000_000, 0));
    let server = cutting(&body, &[]);
    let ((mut reader, writer), mut call) =
        (std::io::pipe().unwrap(), http(&dir, &server, "-N -n unlimited -t 0.3 URL"));
    call.command.stdout(writer);
    let running = call.spawn();
    running.stderr.wait_for("attempt 2 failed: timeout");
    let mut received = Vec::new();
    reader.read_to_end(&mut received).unwrap();
    running.finish().code(0);
    assert!(received == body);
}

#[test]
fn only_continue_keeps_a_part_for_the_next_invocation() {
    let (dir, server) = (Scratch::new(), cutting(DIGITS, &[4, 4, 3]));
    dir.write("d/out", "old");
    let listing = || [dir.list("d"), dir.read("d/out")];
    http(&dir, &server, "-n 1 -o d/out URL").run().code(18);
    assert_eq!(listing(), ["out", "old"]);
    let flags = format!("-n 1 -C - --checksum sha256:{} -o d/out URL/?SECRET", sha256(DIGITS));
    http(&dir, &server, &flags).run().code(18);
    assert_eq!(listing(), ["out out.part out.part.json", "old"]);
    assert!(!dir.read("d/out.part.json").contains("SECRET"));
    http(&dir, &server, &flags).run().code(18);
    http(&dir, &server, &flags).run().code(0);
    assert_eq!(listing(), ["out", "0123456789"]);
    assert_eq!(column(&server, "range"), ["-", "-", "bytes=4-", "bytes=7-"]);
}

#[test]
fn a_part_outlives_a_kill_and_is_one_processs_at_a_time() {
    let dir = Scratch::new();
    let server = Server::start(|request| match request.number {
        1 => file(request, DIGITS, "\"1\"").cut_after(4).then_hang(),
        _ => file(request, DIGITS, "\"1\""),
    });
    let mut first = http(&dir, &server, "-C - -o out URL").spawn();
    // A lock on Windows keeps readers out, so only the size can be watched.
    eventually("the part grows", || dir.path("out.part").metadata().is_ok_and(|part| part.len() == 4));
    http(&dir, &server, "-C - -o out URL").run().refused("another process");
    first.kill();
    first.finish();
    assert_eq!(dir.read("out.part"), "0123");
    http(&dir, &server, "-C - -o out URL").run().code(0);
    assert_eq!((dir.read("out").as_str(), column(&server, "range")[1].as_str()), ("0123456789", "bytes=4-"));
}

#[test]
fn a_part_that_cannot_be_trusted_is_started_over() {
    for (file, contents, path) in [
        ("out.part.json", None, "/"),
        ("out.part.json", Some("junk\n"), "/"),
        ("out.part", Some("0123456789xx"), "/"),
        ("out.part", Some("xxxx"), "/"),
        ("out.part", Some("xxxx"), "/other"),
        ("out.part", Some("0123456789"), "/"),
    ] {
        let (dir, server) = (Scratch::new(), cutting(DIGITS, &[4]));
        let flags = format!("-C - -o out --checksum sha256:{}", sha256(DIGITS));
        http(&dir, &server, &format!("-n 1 {flags} URL/")).run().code(18);
        match contents {
            Some(contents) => dir.write(file, contents),
            None => std::fs::remove_file(dir.path(file)).unwrap(),
        }
        http(&dir, &server, &format!("{flags} URL{path}")).run().code(0);
        assert_eq!([dir.list(""), dir.read("out")], ["out", "0123456789"]);
    }
}

#[test]
fn a_redirect_that_is_signed_anew_is_resumed_under_the_same_etag_and_size() {
    let dir = Scratch::new();
    for signed in ["/f?X-Amz-Signature=N", "/f?md5=N&expires=N", "/N/f"] {
        let server = Server::start(move |request| match request.target.as_str() {
            "/latest" => redirect(302, &signed.replace('N', &request.number.to_string())),
            _ => file(request, DIGITS, "\"1\"").cut_after(4),
        });
        http(&dir, &server, "-L URL/latest").run().code(0).stdout("0123456789");
        assert_eq!(server.count(), 6, "{signed}");
    }
}

#[test]
fn a_redirect_to_another_url_is_not_resumed_under_a_date_or_a_missing_etag() {
    let dated = |reply: Reply| {
        reply.header("Last-Modified", "Sun, 06 Nov 1994 08:49:37 GMT").header("Date", "Mon, 07 Nov 1994 08:49:37 GMT")
    };
    for first in [dated(Reply::ok(DIGITS)), Reply::ok(DIGITS).header("ETag", "\"1\"")] {
        let rest = dated(untagged("4-9/10", "xxxxxx"));
        let server =
            Server::script([redirect(302, "/a"), first.cut_after(4), redirect(302, "/b"), rest, Reply::ok("fresh")]);
        http(&Scratch::new(), &server, "-L URL").run().code(0).stdout("fresh");
    }
}

#[test]
fn a_part_is_continued_under_a_new_login_but_not_under_other_headers() {
    for (header, range) in [("Authorization", "bytes=4-"), ("Accept-Language", "-"), ("Host", "-")] {
        let (dir, server) = (Scratch::new(), cutting(DIGITS, &[4]));
        http(&dir, &server, &format!("-n 1 -C - -o out -H '{header}: a' URL")).run().code(18);
        http(&dir, &server, &format!("-n 1 -C - -o out -H '{header}: b' --until 200 URL")).run().code(0);
        assert_eq!((dir.read("out").as_str(), column(&server, "range")[1].as_str()), ("0123456789", range));
    }
}

#[test]
fn a_part_of_a_file_of_unknown_size_is_not_taken_for_its_end() {
    let first = Reply::raw("HTTP/1.1 200 OK\r\nETag: \"1\"\r\nTransfer-Encoding: chunked\r\n\r\n4\r\n0123\r\n");
    let server = Server::script([first, partial("4-6/*", "456"), Reply::ok(DIGITS)]);
    http(&Scratch::new(), &server, "URL").run().code(0).stdout("0123456789");
}

#[test]
fn continuing_at_a_number_takes_no_other_part() {
    let server = Server::script([partial("0-9/10", "0123456789")]);
    http(&Scratch::new(), &server, "-C 7 URL").run().code(33).stdout("");
}

#[test]
fn a_part_in_the_first_stored_format_is_resumed() {
    let (dir, server) = (Scratch::new(), cutting(DIGITS, &[]));
    let url = server.url("/f");
    let edition = json!({"validator_name": "etag", "validator": "\"1\"", "place": sha256(url.as_bytes()),
        "encoding": null, "first": 0, "length": 10, "total": 10});
    dir.write("out.part", "0123");
    let request = sha256(format!("{url} false []").as_bytes());
    dir.write("out.part.json", json!({"request": request, "edition": edition}).to_string());
    http(&dir, &server, "-C - -o out URL/f").run().code(0);
    assert_eq!((dir.read("out"), column(&server, "range")), ("0123456789".into(), vec!["bytes=4-".into()]));
}

#[test]
fn an_attempt_that_advances_counts_only_if_attempts_were_set() {
    let (dir, server) = (Scratch::new(), cutting(DIGITS, &[1; 99]));
    http(&dir, &server, "URL").run().code(0).stdout("0123456789").stderr_has("attempt 7/12 failed");
    for flags in ["-n 5", "--retry 4"] {
        http(&dir, &server, &format!("{flags} URL")).run().code(18).stderr_has("after 5 attempts");
    }
    http(&dir, &server, "URL").env("DOBARA_ATTEMPTS", "5").run().code(18).stderr_has("after 5 attempts");
}

#[test]
fn a_download_that_gets_no_further_runs_out_of_attempts() {
    let stuck = cutting(DIGITS, &[3, 0, 0, 0, 0, 0]);
    let no_ranges = Server::start(|request| Reply::ok([0; 99]).header("ETag", "\"1\"").cut_after(request.number));
    let changing = Server::start(|request| file(request, DIGITS, &format!("\"{}\"", request.number / 2)).cut_after(1));
    for server in [stuck, no_ranges, changing] {
        http(&Scratch::new(), &server, "URL").run().code(18).stdout("");
        assert!(server.count() <= 12);
    }
}

#[test]
fn a_download_stays_with_a_server_while_it_advances() {
    let dir = Scratch::new();
    let (first, mirror) = (cutting(DIGITS, &[1, 1, 0]), cutting(DIGITS, &[1; 99]));
    http(&dir, &first, &format!("--mirror {} URL", mirror.url("/"))).run().code(0).stdout("0123456789");
    assert_eq!((first.count(), mirror.count()), (3, 10));

    let no_ranges = Server::script([Reply::ok(DIGITS).header("ETag", "\"1\"").cut_after(4)]);
    http(&dir, &no_ranges, &format!("--mirror {} URL", mirror.url("/"))).run().code(0).stdout("0123456789");
    assert_eq!(no_ranges.count(), 2);
}

#[test]
fn a_part_from_a_mirror_is_resumed_there() {
    let (dir, mirror) = (Scratch::new(), cutting(DIGITS, &[4]));
    let first = Server::script([Reply::status(503), Reply::ok("another")]);
    for code in [18, 0] {
        http(&dir, &first, &format!("-n 2 -C - -o out --mirror {} URL", mirror.url("/"))).run().code(code);
    }
    assert_eq!((dir.read("out").as_str(), first.count()), ("0123456789", 1));
}

#[test]
fn a_part_that_was_not_asked_for_is_a_failure() {
    let chunked = |range: &str| {
        let head = format!("HTTP/1.1 206 X\r\nContent-Range: bytes {range}\r\nTransfer-Encoding: chunked\r\n\r\n");
        Reply::raw(head + "5\r\n01234\r\n0\r\n\r\n")
    };
    let multipart = Reply::status(206).header("Content-Type", "multipart/byteranges; boundary=b").body("--b--");
    for (flags, reply, code) in [
        ("", partial("0-4/1000", "01234"), 18),
        ("", partial("0-4/*", "01234"), 18),
        ("", Reply::status(206).body("01234"), 18),
        ("", Reply::ok("01234").header("Content-Range", "bytes 0-4/1000"), 18),
        ("-r 5-9", partial("0-4/10", "01234"), 33),
        ("-r 0-2", partial("0-4/10", "01234"), 33),
        ("-r -5", partial("0-4/10", "01234"), 33),
        ("-r 0-4", multipart, 33),
        ("-r 0-8", untagged("0-4/10", "01234"), 18),
        ("-r 0-8", partial("0-8/10", "01234"), 33),
        ("-r 0-8", chunked("0-8/10"), 18),
        ("-r 0-2", chunked("0-2/10"), 18),
    ] {
        let (dir, server) = (Scratch::new(), Server::script([reply]));
        dir.write("out", "old");
        http(&dir, &server, &format!("-n 2 {flags} -o out URL")).run().code(code);
        http(&dir, &server, &format!("-n 2 {flags} URL")).run().code(code).stdout("");
        assert_eq!(dir.read("out"), "old");
    }
}

#[test]
fn a_206_that_is_whole_or_a_page_or_discarded_is_a_success() {
    for (flags, reply, shown) in [
        ("", partial("0-4/5", "01234"), "01234"),
        ("", Reply::status(206).header("Content-Range", "0-0/35").body("[1]"), "[1]"),
        (&format!("-o {NULL_DEVICE}"), Reply::status(206), ""),
        ("-r -50", partial("0-4/5", "01234"), "01234"),
        ("-r 3-50", partial("3-4/5", "34"), "34"),
        ("-r 0-0,2-2", Reply::status(206).body("--b--"), "--b--"),
        ("-r 0-9", Reply::ok("whole"), "whole"),
    ] {
        http(&Scratch::new(), &Server::script([reply]), &format!("{flags} URL")).run().code(0).stdout(shown);
    }
}

#[test]
fn a_range_that_comes_in_pieces_is_completed() {
    let server = Server::script([partial("2-4/10", "234"), partial("5-9/10", "56789")]);
    http(&Scratch::new(), &server, "-C 2 URL").run().code(0).stdout("23456789");
}

#[test]
fn only_the_rest_or_the_whole_file_answers_a_request_for_the_rest() {
    let tail = Reply::ok("456789").header("ETag", "\"1\"").header("Content-Range", "bytes 4-9/10");
    for odd in [Reply::status(204), Reply::status(304), redirect(302, "/login"), tail] {
        let first = Reply::ok(DIGITS).header("ETag", "\"1\"").cut_after(4);
        let (dir, server) = (Scratch::new(), Server::script([first, odd, partial("4-9/10", "456789")]));
        http(&dir, &server, "-o out URL").run().code(0);
        assert_eq!(dir.read("out"), "0123456789");
    }
}

#[test]
fn a_part_without_the_first_replys_date_is_not_the_rest() {
    let first = Reply::ok(DIGITS).header("Last-Modified", "Sun, 06 Nov 1994 08:49:37 GMT");
    let first = first.header("Date", "Mon, 07 Nov 1994 08:49:37 GMT").cut_after(4);
    let server = Server::script([first, untagged("4-9/10", "xxxxxx"), Reply::ok("fresh")]);
    http(&Scratch::new(), &server, "URL").run().code(0).stdout("fresh");
    assert_eq!(column(&server, "range"), ["-", "bytes=4-", "-"]);
}

#[test]
fn a_checksum_stands_in_for_a_validator() {
    let (dir, flags) = (Scratch::new(), format!("--checksum sha256:{} URL", sha256(DIGITS)));
    let first = Reply::ok(DIGITS).cut_after(4);
    let server = Server::script([first.clone(), untagged("4-9/10", "456789").cut_after(4), untagged("8-9/10", "89")]);
    http(&dir, &server, &flags).run().code(0).stdout("0123456789");
    assert_eq!(column(&server, "range"), ["-", "bytes=4-", "bytes=8-"]);
    assert_eq!(column(&server, "if-range"), ["-"; 3]);

    let server = Server::script([first, untagged("4-9/10", "xxxxxx"), Reply::ok(DIGITS)]);
    http(&dir, &server, &flags).run().code(0).stdout("0123456789").stderr_has("wrong checksum");
    assert_eq!(column(&server, "range"), ["-", "bytes=4-", "-"]);

    let never_right = Server::start(|request| match request.header("range") {
        None => Reply::ok(DIGITS).cut_after(4),
        Some(_) => untagged("4-9/10", "xxxxxx"),
    });
    http(&dir, &never_right, &flags).run().code(1).stdout("");
}

#[test]
fn a_part_with_no_validator_is_continued_only_under_its_checksum() {
    let checksum = format!("--checksum sha256:{}", sha256(DIGITS));
    for (later, range) in [(checksum.as_str(), "bytes=4-"), ("", "-")] {
        let server = Server::start(|request| match (request.number, request.header("range")) {
            (1, _) => Reply::ok(DIGITS).cut_after(4),
            (_, Some(_)) => untagged("4-9/10", "456789"),
            _ => Reply::ok(DIGITS),
        });
        let dir = Scratch::new();
        http(&dir, &server, &format!("-n 1 -C - -o out {checksum} URL")).run().code(18);
        http(&dir, &server, &format!("-n 1 -C - -o out {later} URL")).run().code(0);
        assert_eq!([&dir.read("out"), &column(&server, "range")[1]], ["0123456789", range]);
    }
}

#[test]
fn continuing_at_the_end_of_the_file_succeeds_with_nothing() {
    let server = Server::script([Reply::status(416).header("Content-Range", "bytes */10").body("no such range")]);
    http(&Scratch::new(), &server, "-C 10 URL").run().code(0).stdout("").stderr("");
    http(&Scratch::new(), &server, "-C 11 URL").run().code(22).stdout("");
}
