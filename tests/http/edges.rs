//! Rare replies and rare flags, which must neither lose bytes nor be passed over.

#[cfg(unix)]
use nix::sys::signal::Signal;

use super::{LARGE, column, gzip, http, pattern, redirect, sha256};
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

#[test]
fn not_modified_leaves_the_output_file_as_it_is() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::status(304)));
    dir.write("out", "current");
    for flags in ["", "-C -"] {
        http(&dir, &server, &format!("-H 'If-None-Match: \"1\"' {flags} -o out URL")).run().code(0);
        assert_eq!(dir.read("out"), "current");
    }
    assert_eq!(dir.list(""), "out");
}

#[test]
fn an_error_body_that_stalls_does_not_hold_up_the_retry() {
    let server = Server::script([Reply::status(503).body("busy").cut_after(1).then_hang(), Reply::ok("ok")]);
    http(&Scratch::new(), &server, "URL").run().code(0).stdout("ok").stderr_has("status 503");
}

#[test]
fn head_with_another_method_reads_no_body() {
    let server = Server::script([Reply::status(200).body("endless").cut_after(1).then_hang()]);
    let shown = http(&Scratch::new(), &server, "-I -X GET -w '%{method} %{size_download}' URL").run();
    shown.code(0).stdout_has("\r\n\r\nGET 0");
}

#[test]
fn codings_on_several_lines_are_all_undone() {
    let twice = Reply::ok(gzip(&gzip(b"plain"))).header("Content-Encoding", "gzip").header("Content-Encoding", "gzip");
    http(&Scratch::new(), &Server::script([twice]), "--compressed URL").run().code(0).stdout("plain");
}

#[test]
fn a_removed_header_stays_out() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("")));
    dir.write("netrc", "default login a password b");
    dir.write("jar", "127.0.0.1\tFALSE\t/\tFALSE\t0\ta\t1");
    http(&dir, &server, "--netrc-file netrc -b jar -H Authorization: -H Cookie: URL").run().code(0).stderr("");
    http(&dir, &server, "-H Content-Length: -d abc URL").run().code(0);
    http(&dir, &server, "-H Transfer-Encoding: -T - URL").input("abc").run().code(0);
    assert_eq!([column(&server, "authorization"), column(&server, "cookie")].concat(), ["-"; 6]);
    assert_eq!(column(&server, "content-length"), ["-", "-", "3"]);
    assert_eq!(column(&server, "transfer-encoding"), ["-", "chunked", "-"]);
    http(&dir, &server, "-H Accept: URL").run().code(0).stderr("");
    http(&dir, &server, "-H Accept: -H 'Accept: a/b' URL").run().code(0).stderr("");
    assert_eq!(column(&server, "accept"), ["*/*", "*/*", "*/*", "-", "a/b"]);
}

#[test]
fn a_pipe_is_never_cut_to_a_given_length() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("")));
    http(&dir, &server, "-H 'Content-Length: 2' -T - URL").input("hello").run().refused("5 bytes");
    http(&dir, &server, "-H 'Content-Length: 5' -T - URL").input("hello").run().code(0);
    assert_eq!(server.requests().iter().map(|request| request.text()).collect::<Vec<_>>(), ["hello"]);
}

#[test]
fn a_flag_that_cannot_apply_is_refused() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("")));
    dir.write("many", (0..24_575).map(|number| format!("h{number}: v\n")).collect::<String>());
    for (flags, named) in [
        ("-N -o out", "--no-buffer"),
        ("-N -o out --until body:up", "--no-buffer"),
        ("-D out -o out", "--dump-header"),
        ("-r 0-1 -T many", "Content-Range"),
        ("-U a:b", "--proxy-user"),
        ("-6", "--ipv6"),
        ("--resolve 127.0.0.1:80:127.0.0.2", "names only"),
        ("-I -X GET -C - -o out", "--continue-at"),
        ("-H Content-Length: -H Transfer-Encoding: -d a", "one of them"),
        ("-H @many -d a", "limit is 1000"),
    ] {
        http(&dir, &server, &format!("{flags} URL")).run().refused(named);
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn directories_are_created_for_the_headers_too() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("body")]));
    http(&dir, &server, "--create-dirs -D a/b/heads URL").run().code(0).stdout("body");
    assert!(dir.read("a/b/heads").starts_with("HTTP/1.1 200"));
}

#[test]
fn a_backslash_in_a_path_is_no_slash() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    http(&dir, &server, r"-w '%{url_effective}' 'URL/a\b?c\d'").run().code(0).stdout(&server.url(r"/a%5Cb?c\d"));
}

#[test]
fn write_out_tells_of_the_heads_and_the_first_url() {
    let last = "HTTP/1.1 200 OK\r\nA: 1\r\nA: 2\r\nContent-Length: 0\r\n\r\n";
    let (dir, server) = (Scratch::new(), Server::script([redirect(302, "/b"), Reply::raw(last), Reply::raw(last)]));
    let run = http(&dir, &server, "-L -w '%{url} %{num_connects} %{num_headers} %{header_json}' URL/a").run();
    run.code(0).stdout(&format!(r#"{} 2 3 {{"a":["1","2"],"content-length":["0"]}}"#, server.url("/a")));
    http(&dir, &server, "-w '%{size_header}' URL").run().code(0).stdout(&last.len().to_string());
}

#[test]
fn not_modified_puts_the_kept_file_to_the_checksum() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::status(304)));
    for (kept, code) in [("current", 0), ("damaged", 1)] {
        dir.write("out", kept);
        http(&dir, &server, &format!("--checksum sha256:{} -o out URL", sha256(b"current"))).run().code(code);
    }
}

#[test]
fn an_error_whose_body_runs_out_of_time_keeps_its_status() {
    let server = Server::script([Reply::status(401).body("denied").cut_after(1).then_hang()]);
    http(&Scratch::new(), &server, "-m 2 URL").run().code(22).stderr_has("status 401");
}

#[test]
fn a_compressed_body_with_no_length_is_known_to_be_cut() {
    let packed = gzip(b"plain");
    let reply =
        |end: usize| Reply::raw([b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n", &packed[..end]].concat());
    let server = Server::script([reply(12), reply(packed.len())]);
    http(&Scratch::new(), &server, "--compressed URL").run().code(0).stdout("plain").stderr_has("cut short");
}

#[test]
fn a_file_that_changes_never_gives_a_retry_another_body() {
    for (size, code, sent) in [(10, 0, 2), (LARGE, 26, 1)] {
        let (dir, server) = (Scratch::new(), Server::script([Reply::status(503), Reply::ok("")]));
        dir.write("body", pattern(size, 0));
        dir.write("next", pattern(size + 1, 1));
        http(&dir, &server, "-T body --on-retry 'helper write body cat next' URL/").run().code(code);
        assert_eq!(server.requests().iter().filter(|request| request.body == pattern(size, 0)).count(), sent);
        assert_eq!(server.count(), sent);
    }
}

#[test]
fn small_files_share_one_bound_on_what_is_kept() {
    for (changed, code, sent) in [("a", 0, 2), ("b", 26, 1)] {
        let (dir, server) = (Scratch::new(), Server::script([Reply::status(503), Reply::ok("")]));
        dir.write("a", pattern(600_000, 0));
        dir.write("b", pattern(600_000, 1));
        http(&dir, &server, &format!("-X PUT -F a=@a -F b=@b --on-retry 'helper append {changed} echo' URL"))
            .run()
            .code(code);
        let requests = server.requests();
        assert_eq!(requests.iter().filter(|request| request.body == requests[0].body).count(), sent);
    }
}

#[test]
fn the_dump_shows_this_runs_heads_or_none() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::close(), Reply::status(404).body("secret")]));
    dir.write("heads", "stale");
    http(&dir, &server, "-n 1 -D heads URL").run().code(52);
    assert_eq!(dir.read("heads"), "");
    http(&dir, &server, "-qf -D - URL").run().code(22).stdout("").stderr_has("HTTP/1.1 404");
}

#[test]
fn a_backslash_in_a_redirect_names_no_other_host() {
    let server = Server::script([redirect(302, r"/\127.0.0.1:1/x"), Reply::ok("home")]);
    http(&Scratch::new(), &server, "-L URL").run().code(0).stdout("home");
}

#[test]
fn a_trusted_redirect_gets_the_login_in_the_url() {
    let (dir, other) = (Scratch::new(), Server::script([Reply::ok("")]));
    let server = Server::script([redirect(302, &other.url("/"))]);
    for flag in ["-L", "--location-trusted"] {
        http(&dir, &server, &format!("{flag} http://a:b@127.0.0.1:{}", server.port)).run().code(0);
    }
    assert_eq!(column(&other, "authorization"), ["-", "Basic YTpi"]);
}

#[test]
fn write_out_names_the_file_as_it_was_given() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    for flags in ["-o name", "-O"] {
        http(&dir, &server, &format!("{flags} -w '%{{filename_effective}}' URL/name")).run().code(0).stdout("name");
    }
}

#[test]
fn a_3xx_never_quietly_stands_for_the_output_file() {
    let dir = Scratch::new();
    for flags in ["-o out URL", "-OJ URL/out"] {
        http(&dir, &Server::script([Reply::status(304)]), flags).run().code(18).stderr_has("no condition");
    }
    http(&dir, &Server::script([redirect(302, "/b")]), "-o out URL").run().code(1).stderr_has("-L");
    assert!(!dir.exists("out"));
}

#[test]
fn data_after_a_compressed_stream_is_a_failure() {
    let mut packed = Vec::new();
    std::io::copy(&mut flate2::read::ZlibEncoder::new(&b"plain"[..], flate2::Compression::fast()), &mut packed)
        .unwrap();
    let reply = Reply::ok([&packed[..], &packed].concat()).header("Content-Encoding", "deflate");
    http(&Scratch::new(), &Server::script([reply]), "--compressed URL").run().code(61).stdout("");
}

#[test]
fn a_body_that_decodes_to_nothing_for_hours_stops_no_timeout_and_no_signal() {
    let mut body = gzip(b"");
    for _ in 0..2 {
        body = gzip(&body.repeat(10_000));
    }
    let reply = |status| Reply::status(status).body(body.repeat(100)).header("Content-Encoding", "gzip, gzip, gzip");
    let (dir, server) = (Scratch::new(), Server::script([reply(200)]));
    #[cfg(unix)]
    {
        let running = http(&dir, &server, "--compressed -v URL").spawn();
        running.stderr.wait_for("< HTTP/1.1 200");
        running.interrupt(Signal::SIGTERM);
    }
    http(&dir, &server, "--compressed -n 1 -t 0.5 URL").run().code(28);
    http(&dir, &server, "--compressed --total-timeout 0.5 URL").run().code(124);
    http(&dir, &Server::script([reply(404)]), "--compressed URL").run().code(22);
}
