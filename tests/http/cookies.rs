//! The cookie jar: `-b` and `-c`.

use super::{column, http, redirect};
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

const TITLE: &str = "# Netscape HTTP Cookie File\n\n";

fn site() -> Server {
    Server::start(|request| match (request.target.as_str(), request.header("cookie")) {
        ("/login", _) => redirect(303, "/home").header("Set-Cookie", "id=s3ss10n; HttpOnly; Path=/"),
        ("/logout", _) => Reply::ok("bye").header("Set-Cookie", "id=; Max-Age=0"),
        (_, Some(cookies)) if cookies.contains("id=s3ss10n") => Reply::ok("welcome"),
        _ => Reply::ok("form"),
    })
}

#[test]
fn a_login_lasts_across_redirects_and_runs_until_the_server_ends_it() {
    let (dir, server) = (Scratch::new(), site());
    http(&dir, &server, "-L -b jar -c ./jar -d user=me URL/login").run().code(0).stdout("welcome").stderr("");
    assert_eq!(dir.read("jar"), format!("{TITLE}#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tid\ts3ss10n\n"));
    http(&dir, &server, "-b jar -b typed=1 URL/home").run().code(0).stdout("welcome");
    assert_eq!(column(&server, "cookie")[2], "id=s3ss10n; typed=1");
    http(&dir, &server, "-b jar -c jar URL/logout").run().code(0);
    assert_eq!(dir.read("jar"), TITLE);
}

#[test]
fn a_jar_is_read_as_other_programs_save_it() {
    let (dir, server) = (Scratch::new(), site());
    let lines = ["127.0.0.1\tfalse\t/\tfalse\t\tname\tZoë", "", "127.0.0.1\tFALSE\t/\tFALSE\t99999999999.5\tempty"];
    dir.write("jar", format!("\u{feff}{}\r\n", lines.join("\r\n")));
    http(&dir, &server, "-b jar URL").run().code(0);
    assert_eq!(column(&server, "cookie"), ["name=Zoë; empty="]);
}

#[test]
fn cookies_are_kept_only_when_a_flag_asks_for_a_jar() {
    let (dir, server) = (Scratch::new(), site());
    for (flags, page) in [("", "form"), ("-b a=1", "form"), ("-b ''", "welcome")] {
        http(&dir, &server, &format!("-L {flags} URL/login")).run().code(0).stdout(page);
    }
    http(&dir, &server, "-L -c - URL/login")
        .run()
        .code(0)
        .stdout_has("welcome# Netscape")
        .stdout_has("\tid\ts3ss10n\n");
}

#[test]
fn a_retry_sends_what_a_failure_set_and_a_failed_run_saves_it() {
    let dir = Scratch::new();
    let server = Server::script([Reply::status(503).header("Set-Cookie", "node=7"), Reply::status(404)]);
    http(&dir, &server, "-c jar URL").run().code(22);
    assert_eq!(column(&server, "cookie"), ["-", "node=7"]);
    assert!(dir.read("jar").ends_with("\tnode\t7\n"));
}

#[test]
fn a_run_that_gets_no_reply_leaves_the_jar_alone() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::close()]));
    dir.write("jar", "earlier");
    http(&dir, &server, "-n 1 -c jar URL").run().code(52);
    assert_eq!(dir.read("jar"), "earlier");
}

#[test]
fn a_cookie_follows_a_redirect_only_within_its_domain() {
    let dir = Scratch::new();
    let server = Server::start(|request| match request.header("host") {
        Some("a.shop.co.uk") => ["host=1", "shop=1; Domain=shop.co.uk", "all=1; Domain=co.uk", "tls=1; Secure"]
            .iter()
            .fold(redirect(302, "http://b.shop.co.uk/"), |reply, line| reply.header("Set-Cookie", line)),
        Some("b.shop.co.uk") => redirect(302, "http://other.co.uk/"),
        _ => Reply::ok("ok"),
    });
    let flags = format!("-L -c jar --connect-to ::127.0.0.1:{} http://a.shop.co.uk/", server.port);
    http(&dir, &server, &flags).run().code(0);
    assert_eq!(column(&server, "cookie"), ["-", "shop=1", "-"]);
    let kept = "a.shop.co.uk\tFALSE\t/\tFALSE\t0\thost\t1\n.shop.co.uk\tTRUE\t/\tFALSE\t0\tshop\t1\n";
    assert_eq!(dir.read("jar"), format!("{TITLE}{kept}"));
}

#[test]
#[cfg(unix)]
fn the_jar_is_replaced_by_a_private_file() {
    use std::os::unix::fs::PermissionsExt;
    let (dir, server) = (Scratch::new(), site());
    dir.write("jar", "# old");
    let reader = dir.open("jar");
    http(&dir, &server, "-L -c jar URL/login").run().code(0);
    assert_eq!(dir.path("jar").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "# old");
}

#[test]
fn a_cookie_that_a_server_set_is_masked_in_the_log() {
    let dir = Scratch::new();
    let quoted = Reply::status(403).body("s3ss10n has ended");
    let server = Server::script([redirect(302, "/").header("Set-Cookie", "id=s3ss10n"), quoted]);
    http(&dir, &server, "-Lfv -b '' --log log --log-tail 5 URL").run().code(22).stderr_lacks("s3ss10n");
    assert!(dir.read("log").contains("*** has ended"), "{}", dir.read("log"));
}

#[test]
fn a_jar_that_cannot_work_is_refused_before_anything_is_sent() {
    let (dir, server) = (Scratch::new(), site());
    dir.write("notes", "no cookies here");
    for (flags, named) in [
        ("-b missing -c jar", "cannot read missing"),
        ("-b notes -c notes", "line 1"),
        ("-c missing/jar", "missing"),
        ("-c out -o out", "same file"),
        ("-c jar --cache 1m", "--cache"),
    ] {
        http(&dir, &server, &format!("{flags} URL")).run().refused(named);
    }
    assert_eq!((server.count(), dir.read("notes")), (0, "no cookies here".into()));
}
