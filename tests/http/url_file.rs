//! `--url @FILE`: a URL that is a secret.

use super::{http, redirect};
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

#[test]
fn a_url_from_a_file_is_requested_and_only_its_host_is_shown() {
    let dir = Scratch::new();
    let server = Server::script([redirect(307, "/hooks/hush/"), Reply::status(503), Reply::status(404)]);
    dir.write("url", format!("\u{feff}# the hook\r\n{} \r\n\r\n", server.url("/hooks/hush?hush=1")));
    let ran = http(&dir, &server, "-v -L --name hook --log log --url @url").run().code(22).stderr_lacks("hush");
    ran.stderr_has(&format!("GET {}", server.url("")));
    assert_eq!(server.requests()[0].target, "/hooks/hush?hush=1");
    let printed = ["plan http --url @url", "plan --json http --url @url", "status --json hook"]
        .map(|arguments| dir.dobara(arguments).run().out);
    for text in printed.into_iter().chain([dir.read("log")]) {
        assert!(!text.is_empty() && !text.contains("hush"), "{text}");
    }
}

#[test]
fn an_error_reply_that_quotes_the_url_is_masked() {
    let dir = Scratch::new();
    let server = Server::start(|request| {
        let (host, target) = (request.header("host").unwrap(), &request.target);
        let path = target.split('?').next().unwrap();
        Reply::status(404).body(format!("no hook at http://{host}{target}; cannot GET {path}; bad {target}"))
    });
    for target in ["/hooks/hushhush", "/hushhush?to=hushagain", "/?to=hushhush"] {
        dir.write("url", server.url(target));
        let ran = http(&dir, &server, "--log log --log-tail 5 --url @url").run().code(22);
        ran.stderr_has("no hook at").stderr_lacks("hush");
    }
    assert!(!dir.read("log").contains("hush"));
}

#[test]
fn a_short_key_that_a_reply_quotes_is_in_no_message_log_or_state() {
    for target in ["/services/T01/B02/hushKey1", "/hushtopic", "/send?to=hush1&as=bot"] {
        let dir = Scratch::new();
        let server = Server::start(|request| {
            let key = request.target.split(['/', '=', '&']).find(|part| part.contains("hush")).unwrap();
            Reply::status(404).body(format!("cannot POST {}: unknown key {key}", request.target))
        });
        dir.write("url", server.url(target));
        let flags = "-v -d x --name hook --keep-output --log log --log-tail 5 --url @url";
        let hook = "helper write reason print @DOBARA_RUN_NAME @DOBARA_REASON";
        let ran = http(&dir, &server, flags).args(["--on-failure", hook]).run().code(22).stderr_lacks("hush");
        let kept = dir.dobara("status hook --output").run().code(0).out;
        for text in [&ran.err, &kept, &dir.read("log")] {
            assert!(text.contains("unknown key ***") && !text.contains("hush"), "{text}");
        }
        assert_eq!(dir.read("reason"), "hook status 404");
    }
}

#[test]
fn a_run_that_cannot_start_shows_only_the_host() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    dir.write("url", server.url("/hooks/hush"));
    let hook = "--on-failure 'helper append told echo @DOBARA_RUN_NAME @DOBARA_REASON'";
    for flags in ["--log log -d @gone", "--log log -o gone/out", "-H @gone"] {
        http(&dir, &server, &format!("-v {hook} {flags} --url @url")).run().code(125).stderr_lacks("hush");
    }
    for text in [dir.read("log"), dir.read("told")] {
        assert!(text.contains("127.0.0.1") && !text.contains("hush"), "{text}");
    }
}

#[test]
fn write_out_shows_only_the_host() {
    let (dir, server) = (Scratch::new(), Server::script([redirect(302, "/hush/next")]));
    dir.write("url", server.url("/hush"));
    let info = http(&dir, &server, "-w %{json} --url @url").run().json();
    for field in ["url", "url_effective", "redirect_url"] {
        assert_eq!(info[field], server.url(""));
    }
}

#[test]
fn a_url_from_a_file_takes_the_item_of_a_batch() {
    let (dir, server) = (Scratch::new(), Server::start(|request| Reply::ok(&request.target)));
    dir.write("url", server.url("/hush/{}"));
    http(&dir, &server, "--each - -j 1 --log log --url @url").input("a\nb\n").run().code(0).stdout_has("/hush/b");
    assert!(!dir.read("log").contains("hush"));
}

#[cfg(unix)]
#[test]
fn a_url_can_come_from_a_pipe() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("ok")]));
    super::script(&dir, &server, "echo URL | dobara http -4 --url @/dev/fd/3 3<&0").run().code(0).stdout("ok");
}

#[test]
fn a_file_that_holds_no_single_url_is_refused_without_being_quoted() {
    let dir = Scratch::new();
    dir.write("empty", "\n");
    dir.write("two", "localhost:1/hush\nlocalhost:1/hush\n");
    dir.write("bad", "localhost:1/a hush");
    for (arguments, says) in [
        ("--url @missing", "cannot read missing"),
        ("--url @empty", "holds no URL"),
        ("--url @two", "--each"),
        ("--url @bad", "invalid URL"),
        ("--url @-", "name of a file"),
        ("@localhost:1", "--url @FILE"),
        ("--mirror @localhost:1 localhost:1", "--url @FILE"),
    ] {
        dir.dobara(&format!("http {arguments}")).run().refused(says).stderr_lacks("hush");
    }
}
