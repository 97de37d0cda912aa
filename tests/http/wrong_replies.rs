//! Replies whose status is under 400, but whose body is not what was asked for.

use serde_json::json;

use super::{http, redirect};
use crate::harness::server::{Reply, Server};
use crate::harness::{NULL_DEVICE, Scratch};

/// Each of these writes the file `out`.
const TO_A_FILE: [&str; 7] = [
    "-o out URL",
    "-O URL/out",
    "-OJ URL/out",
    "-C - -o out URL",
    "--cache 1h -o out URL",
    "--fail-on body:error -o out URL",
    "--retry-on transient,404 -o out URL",
];

#[test]
fn a_redirect_or_an_empty_reply_does_not_replace_a_file() {
    for (reply, remedy) in [
        (redirect(302, "/login"), "follow it with -L, or accept it with --success-on"),
        (Reply::status(300).body("choose"), "no Location"),
        (Reply::status(204), "--success-on 204"),
    ] {
        let server = Server::script([reply]);
        for flags in TO_A_FILE {
            let (dir, before) = (Scratch::new(), server.count());
            dir.write("d/out", "old");
            http(&dir, &server, flags).within(dir.path("d")).run().code(1).stderr_has(remedy);
            assert_eq!([dir.list("d"), dir.read("d/out")], ["out", "old"], "{flags}");
            assert_eq!(server.count(), before + 1, "{flags}");
        }
        let dir = Scratch::new();
        dir.write("out", "old");
        http(&dir, &server, "--each - -o {} URL/{}").input("out\n").run().code(123).stderr_has(remedy);
        assert_eq!(dir.read("out"), "old");
    }
}

#[test]
fn the_body_of_a_redirect_is_no_answer_on_stdout() {
    let (dir, server) = (Scratch::new(), Server::script([redirect(302, "/login")]));
    for flags in ["URL", "-N URL", "--hold URL", "-d a=1 URL"] {
        http(&dir, &server, flags).run().code(1).stdout("").stderr_has("-L");
    }
    http(&dir, &server, "--log log URL").stdout_to(dir.create("out")).run().code(1);
    assert_eq!((dir.read("out"), dir.column("log", "attempt", "status")), (String::new(), json!([302])));
}

#[test]
fn a_redirect_succeeds_where_it_is_accepted_or_its_body_stands_for_nothing() {
    let (dir, server) = (Scratch::new(), Server::script([redirect(302, "/login")]));
    http(&dir, &server, &format!("-o {NULL_DEVICE} -w %{{http_code}} URL")).run().code(0).stdout("302").stderr("");
    for flags in ["-I URL", "-i URL", "-D - URL"] {
        http(&dir, &server, flags).run().code(0).stdout_has("Location: /login").stderr("");
    }
    for flags in ["--success-on 3xx URL", "--until 302 URL", "--until header:location:login URL"] {
        http(&dir, &server, flags).run().code(0).stdout("moved").stderr("");
    }
    dir.dobara("wait -n 1").arg(server.url("/")).run().code(0);

    let see_other = Server::script([redirect(303, "/done")]);
    http(&dir, &see_other, "-d a=1 URL").run().code(0);
    http(&dir, &see_other, "-d a=1 -o out URL").run().code(1);
    http(&dir, &see_other, "URL").run().code(1);
}

#[test]
fn an_empty_reply_succeeds_where_it_loses_nothing_or_is_accepted() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::status(204)]));
    for flags in ["URL", "-o new URL", "-o new URL"] {
        http(&dir, &server, flags).run().code(0).stderr("");
    }
    for flags in ["--success-on 204", "-X DELETE"] {
        dir.write("out", "old");
        http(&dir, &server, &format!("{flags} -o out URL")).run().code(0);
        assert_eq!(dir.read("out"), "");
    }
}

#[test]
fn a_poll_goes_on_past_a_redirect_and_an_empty_reply() {
    let (dir, server) = (Scratch::new(), Server::script([redirect(302, "/b"), Reply::status(204), Reply::ok("ready")]));
    dir.write("out", "old");
    http(&dir, &server, "--until body:ready -o out URL").run().code(0);
    assert_eq!(dir.read("out"), "ready");
}

#[test]
fn the_cache_does_not_carry_such_a_reply_to_a_file() {
    for reply in [redirect(302, "/login"), Reply::status(204)] {
        let (dir, server) = (Scratch::new(), Server::script([reply]));
        dir.write("out", "old");
        http(&dir, &server, &format!("--cache 1h -o {NULL_DEVICE} URL")).run().code(0);
        http(&dir, &server, "--cache 1h -o out URL").run().code(1);
        assert_eq!(dir.read("out"), "old");
    }
}

#[test]
fn the_whole_file_does_not_pass_for_a_range() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("whole")]));
    for range in ["0-3", "1-", "-4"] {
        http(&dir, &server, &format!("-r {range} URL")).run().code(33).stdout("").stderr_has("the whole file");
    }
    for flags in ["-r 0-4", "-r 0-", "-r -5", "-r 1- -H 'If-Range: x'"] {
        http(&dir, &server, &format!("{flags} URL")).run().code(0).stdout("whole");
    }
    http(&dir, &server, &format!("-r 0-0 -o {NULL_DEVICE} URL")).run().code(0);
}
