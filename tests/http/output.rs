//! Where a reply goes, and what never gets there.

use std::io::{Read, Write};
use std::process::Stdio;

#[cfg(unix)]
use nix::sys::signal::Signal;

use super::{LARGE, gzip, http, pattern, redirect, sha256};
use crate::harness::server::{ClosedPort, Reply, Server};
use crate::harness::{NULL_DEVICE, Scratch};

fn busy_then(body: &str) -> Server {
    Server::script([Reply::status(503).body("busy"), Reply::ok("cut short").cut_after(3), Reply::ok(body)])
}

#[test]
fn only_the_good_body_reaches_any_destination() {
    let dir = Scratch::new();
    let run = |flags: &str| http(&dir, &busy_then("good"), flags).run().code(0).stderr_lacks("busy");
    for flags in ["URL", "--hold URL", "-o - URL"] {
        run(flags).stdout("good");
    }
    for (flags, file) in
        [("-o out URL", "out"), ("-O 'URL/a/b%20c?d=e'", "b%20c"), ("--create-dirs --output-dir x -o y/z URL", "x/y/z")]
    {
        run(flags).stdout("");
        assert_eq!(dir.read(file), "good");
    }
    run(&format!("-o {NULL_DEVICE} URL")).stdout("");
    let server = busy_then("good");
    http(&dir, &server, "URL").stdout_to(dir.create("out")).run().code(0).stderr_lacks("busy");
    assert_eq!(dir.read("out"), "good");
}

#[test]
fn the_output_file_is_replaced_only_on_success() {
    let (dir, server) = (Scratch::new(), busy_then("new"));
    dir.write("d/out", "old");
    http(&dir, &server, "-n 2 -o d/out URL").run().code(18);
    assert_eq!([dir.read("d/out"), dir.list("d")], ["old", "out"]);
    http(&dir, &server, "-o d/out URL").run().code(0).stdout("").stderr("");
    assert_eq!(dir.read("d/out"), "new");
}

#[test]
fn the_last_errors_body_goes_where_the_flags_say() {
    let (dir, server) =
        (Scratch::new(), Server::start(|request| Reply::status(503).body(format!("busy {}", request.number))));
    http(&dir, &server, "-n 2 URL").run().code(22).stdout("").stderr_has("busy 2\n").stderr_lacks("busy 1");
    http(&dir, &server, "-n 2 --fail-with-body URL").run().code(22).stdout("busy 4").stderr_lacks("busy");
    http(&dir, &server, "-n 2 -f URL").run().code(22).stdout("").stderr_lacks("busy");
    http(&dir, &server, "-n 1 -i URL").run().code(22).stdout("").stderr_has("HTTP/1.1 503");
}

#[test]
fn silent_says_nothing_and_show_error_says_why_it_failed() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::status(503)]));
    http(&dir, &server, "-s URL").run().code(22).stderr("");
    http(&dir, &server, "-sS URL").run().code(22).stderr("dobara: giving up after 5 attempts: status 503\n");
    http(&dir, &server, "-sv URL").run().code(22).stderr_has("< HTTP/1.1 503");
    http(&dir, &busy_then("good"), "--show failure URL").merged().run().code(0).stdout("");
}

#[test]
fn heads_are_those_of_the_last_attempt_alone() {
    let dir = Scratch::new();
    let server = || Server::script([Reply::status(503), redirect(302, "/b"), Reply::ok("body").header("x-a", "1")]);
    let heads = "HTTP/1.1 302 X\r\nLocation: /b\r\nContent-Length: 5\r\nConnection: close\r\n\r\n\
                 HTTP/1.1 200 X\r\nX-A: 1\r\nContent-Length: 4\r\nConnection: close\r\n\r\n";
    http(&dir, &server(), "-Li URL").run().code(0).stdout(&format!("{heads}body"));
    http(&dir, &server(), "-LD- URL").run().code(0).stdout(&format!("{heads}body"));
    http(&dir, &server(), "-LI URL").run().code(0).stdout(heads);
    http(&dir, &server(), &format!("-L -D - -o {NULL_DEVICE} URL")).run().code(0).stdout(heads);
    http(&dir, &server(), "-L -D heads URL").run().code(0).stdout("body");
    assert_eq!(dir.read("heads"), heads);
}

#[test]
fn write_out_is_printed_once_whatever_happens() {
    let dir = Scratch::new();
    let server =
        Server::script([Reply::status(503), redirect(307, "/b"), Reply::ok("body").header("Content-Type", "a/b")]);
    let format = r"-w '|%{http_code} %{num_retries} %{num_redirects} %{size_download} %{size_upload} %{content_type} %header{content-length} %{url_effective} [%{errormsg}] 5%%\n'";
    let expected = format!("body|200 1 1 4 3 a/b 4 {} [] 5%\n", server.url("/b"));
    http(&dir, &server, &format!("-L -X PUT -d abc {format} URL")).run().code(0).stdout(&expected);

    let facts = http(&dir, &server, &format!("-o {NULL_DEVICE} -w %{{json}} URL")).run().code(0).json();
    assert!(
        facts["time_total"].as_f64() >= facts["time_starttransfer"].as_f64()
            && facts["time_connect"].as_f64() > Some(0.0)
    );
    assert_eq!((&facts["remote_port"], &facts["method"]), (&server.port.into(), &"GET".into()));

    dir.write("format", "%{http_code} \n%{exitcode}%{onerror}%{stderr}%{errormsg}\n");
    let closed = ClosedPort::new();
    http(&dir, &server, &format!("-s -w @format {}", closed.url("/")))
        .run()
        .code(7)
        .stdout("000 7")
        .stderr("cannot connect");
    http(&dir, &server, "-w @format URL").run().stdout("body200 0").stderr("");
}

#[test]
fn no_buffer_streams_at_once_and_then_nothing_can_start_over() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("first second").cut_after(5).then_hang()]));
    http(&dir, &server, "-N URL").spawn().stdout.wait_for("first");
    let server = Server::script([Reply::ok("first second").cut_after(5), Reply::ok("first second")]);
    http(&dir, &server, "-N --fallback 'echo no' URL").run().code(18).stdout("first").stderr_has("--hold");
}

#[test]
fn a_body_is_decoded_only_under_compressed() {
    let dir = Scratch::new();
    let encoded = |coding: &str, body: &[u8]| Server::script([Reply::ok(body).header("Content-Encoding", coding)]);
    let packed = gzip(b"plain");
    http(&dir, &encoded("gzip", &packed), "--compressed URL").run().code(0).stdout("plain");
    http(&dir, &encoded("gzip", &packed), "--compressed -I URL").run().code(0);
    http(&dir, &encoded("zstd", &zstd::encode_all(&b"plain"[..], 1).unwrap()), "--compressed URL")
        .run()
        .stdout("plain");
    assert_eq!(http(&dir, &encoded("gzip", &packed), "URL").run().code(0).bytes, packed);
    for (coding, body) in [("gzip", &packed[..packed.len() - 2]), ("gzip", b"not packed at all"), ("odd", b"x")] {
        http(&dir, &encoded(coding, body), "--compressed URL").run().code(61).stdout("").stderr_has("1 attempt");
    }
}

/// Only Linux enforces the bound. Elsewhere this checks how each run ends.
#[test]
fn a_bomb_or_an_endless_reply_costs_bounded_memory() {
    let dir = Scratch::new();
    let bomb = zstd::encode_all(&vec![0; 1 << 24][..], 1).unwrap().repeat(64);
    let bomb = Server::script([Reply::ok(bomb).header("Content-Encoding", "zstd")]);
    let endless = |start: &'static str| {
        Server::script([Reply::with(move |stream| {
            stream.write_all(start.as_bytes())?;
            (0..1 << 14).try_for_each(|_| stream.write_all(&[b'a'; 1 << 16]))
        })])
    };
    let limited = |server: &Server, flags: &str| {
        let call = http(&dir, server, &format!("-n 1 {flags} URL")).stdout_to(Stdio::null());
        #[cfg(target_os = "linux")]
        let call = call.limited(libc::RLIMIT_DATA as _, 100_000 << 10);
        call.run()
    };
    limited(&bomb, "--compressed").code(0);
    limited(&bomb, "--compressed --max-filesize 1M").code(63);
    limited(&endless("HTTP/1.1 200 OK\r\nX: "), "").code(56).stderr_has("headers too large");
    limited(&endless("HTTP/1.1 500 No\r\n\r\n"), "--fail-with-body").code(22);
}

#[test]
fn max_filesize_refuses_a_larger_body_with_or_without_a_length() {
    let dir = Scratch::new();
    for reply in [Reply::ok("12345"), Reply::raw("HTTP/1.1 200 OK\r\n\r\n12345")] {
        let server = Server::script([reply]);
        http(&dir, &server, "--max-filesize 4 -o out URL").run().code(63).stderr_has("1 attempt");
        assert!(!dir.exists("out"));
        http(&dir, &server, "--max-filesize 5 URL").run().code(0).stdout("12345");
    }
}

#[test]
fn a_wrong_checksum_is_retried_and_never_delivered() {
    let (dir, good) = (Scratch::new(), pattern(LARGE, 0));
    let server = Server::script([Reply::ok(pattern(LARGE, 1)), Reply::ok(&good)]);
    let flags = format!("--checksum sha256:{} URL", sha256(&good).to_uppercase());
    assert!(http(&dir, &server, &flags).run().code(0).stderr_has("wrong checksum").bytes == good);
    let server = Server::script([Reply::ok("bad")]);
    http(&dir, &server, &format!("-o out {flags}")).run().code(1).stderr_has(&sha256(b"bad"));
    assert!(!dir.exists("out"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_held_body_reaches_a_pipe_whole_with_or_without_splice() {
    // The last piece of the first is a whole one, and that of the second is not.
    for body in [pattern(LARGE, 0), pattern(LARGE + 1, 1)] {
        let (dir, server) = (Scratch::new(), Server::script([Reply::ok(&body)]));
        assert!(http(&dir, &server, "URL").run().code(0).bytes == body);
        #[cfg(not(feature = "portable-unix"))]
        {
            let call = crate::harness::seccomp::refusing(http(&dir, &server, "URL"), libc::SYS_splice, 0, u32::MAX);
            assert!(call.run().code(0).bytes == body);
        }
    }
}

#[test]
fn a_reader_that_leaves_ends_the_run_quietly() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok(pattern(LARGE, 0))]));
    let (mut reader, writer) = std::io::pipe().unwrap();
    let running = http(&dir, &server, "URL").stdout_to(writer).spawn();
    reader.read_exact(&mut [0]).unwrap();
    drop(reader);
    assert_eq!((running.finish().stderr("").shell_status(), server.count()), (141, 1));
}

#[test]
fn a_stalled_reader_stops_no_timeout_and_no_signal() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok(pattern(LARGE, 0))]));
    let pipe = || std::io::pipe().map(|(reader, writer)| (Box::new(reader) as Box<dyn Read>, Stdio::from(writer)));
    #[cfg(unix)]
    let socket = || {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        Ok((Box::new(ours) as Box<dyn Read>, Stdio::from(std::os::fd::OwnedFd::from(theirs))))
    };
    #[allow(clippy::single_element_loop, reason = "Unix has a second case")]
    for connect in [
        pipe,
        #[cfg(unix)]
        socket,
    ] {
        let start = |flags: &str| {
            let ((reader, stdout), mut call) = (connect().unwrap(), http(&dir, &server, flags));
            call.command.stdout(stdout);
            (reader, call.spawn())
        };
        let (_reader, running) = start("--total-timeout 0.5 URL");
        running.finish().code(124);
        #[cfg(unix)]
        {
            let (mut reader, running) = start("URL");
            reader.read_exact(&mut [0]).unwrap();
            running.interrupt(Signal::SIGTERM);
        }
    }
}

#[test]
fn an_errors_body_and_headers_stay_text_on_stderr() {
    let body =
        "::error::a\n  ::add-mask::b\r\nc ##[error]d ##vso[task.complete]\x1b[2J\u{9b}\r::error::e\n\tstd::io::é\n";
    let reply = Reply::status(404).header("Via", "##[error]f").body(body);
    let (dir, server) = (Scratch::new(), Server::script([reply]));
    let shown =
        ":\\:error::a\n  :\\:add-mask::b\r\nc ##\\[error]d ##vso\\[task.complete]\\u{1b}[2J\\u{9b}\\r::error::e\n";
    http(&dir, &server, "URL").run().code(22).stderr_has(shown).stderr_has("\tstd::io::é\n");
    for flags in [
        "-i",
        "-fi",
        "-v",
        #[cfg(unix)]
        "-D /dev/stderr",
        "-w %{stderr}%header{via}",
    ] {
        http(&dir, &server, &format!("{flags} URL")).run().code(22).stderr_has("##\\[error]f").stderr_lacks("##[");
    }
    http(&dir, &server, "--fail-with-body URL").run().code(22).stdout(body);
    http(&dir, &server, "--success-on 404 URL").run().code(0).stdout(body);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    use super::*;
    use crate::http::script;
    use crate::terminal::Session;

    #[test]
    fn a_special_file_gets_only_the_good_body_and_stays_in_place() {
        for line in [
            "mkfifo fifo; cat fifo & dobara http -o fifo URL; wait; test -p fifo",
            "dobara http -o /dev/null URL && test -c /dev/null && printf good",
        ] {
            script(&Scratch::new(), &busy_then("good"), line).run().code(0).stdout("good").stderr_lacks("busy");
        }
    }

    #[test]
    fn the_output_file_keeps_its_mode() {
        let dir = Scratch::new();
        script(&dir, &busy_then("new"), "printf old >out; chmod 640 out; dobara http -o out URL").run().code(0);
        let mode = dir.path("out").metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((dir.read("out").as_str(), mode), ("new", 0o640));
    }

    #[test]
    fn a_full_disk_is_a_clear_failure() {
        let (dir, server) = (Scratch::new(), Server::script([Reply::ok(pattern(2_000_000, 0))]));
        dir.write("out", "old");
        script(&dir, &server, "ulimit -f 100; dobara http --log log -o out URL")
            .run()
            .code(23)
            .stderr_has("cannot write");
        assert_eq!(dir.column("log", "attempt", "outcome"), serde_json::json!(["network"]));
        assert_eq!(dir.column("log", "run", "exit_code"), serde_json::json!([23]));
        script(&dir, &server, "ulimit -f 100; dobara http -C - -o out URL").run().code(23);
        script(&dir, &server, "ulimit -f 100; dobara http --hold URL").run().refused("TMPDIR");
        assert_eq!((dir.read("out").as_str(), server.count()), ("old", 3));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn so_is_a_full_device() {
        let (dir, server) = (Scratch::new(), Server::script([Reply::ok(pattern(2_000_000, 0))]));
        for flags in ["-o /dev/full", "-o /dev/null -D /dev/full", "--hold > /dev/full"] {
            script(&dir, &server, &format!("dobara http --retry-all-errors URL {flags}"))
                .run()
                .code(23)
                .stderr_lacks("retrying");
        }
        script(&dir, &server, "dobara http URL > /dev/full").run().code(23).stderr_has("stdout");
        assert_eq!(server.count(), 4);
    }

    #[test]
    fn a_slow_download_shows_a_bar_on_a_terminal_only() {
        let dir = Scratch::new();
        let server = Server::script([Reply::with(|stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2000\r\n\r\n")?;
            (0..2000).try_for_each(|_| stream.write_all(b"x").map(|()| std::thread::sleep(Duration::from_millis(20))))
        })]);
        Session::start(http(&dir, &server, "-# -o out URL")).screen.wait_for("of 1.95 KiB");
        let quiet = Session::start(http(&dir, &server, "--no-progress-meter -n 1 -m 1 -o out URL"));
        quiet.screen.wait_for("giving up");
        assert!(!quiet.screen.text().contains("downloading"));
        http(&dir, &server, "-n 1 -m 1 -o out URL")
            .run()
            .stderr_lacks("downloading")
            .stderr_has("dobara: giving up after 1 attempt: timeout\n");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_whose_last_write_fails_is_not_recorded_as_a_success() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("a")));
    let run =
        |flags: &str| dir.dobara(&format!("http --name job --min-interval 1h {flags}")).arg(server.url("/")).run();
    run("-D /dev/full").code(23);
    dir.dobara("status job --check").run().code(1);
    run("").code(0).stdout("a");
}
