//! A secret goes only where it was meant to go.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

#[test]
fn netrc_comments_and_macros_are_not_entries() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("")));
    for (netrc, login) in [
        ("machine a.test # default registry\nlogin u\npassword p\n", None),
        ("machine a.test // default registry\nlogin u\npassword p\n", None),
        ("machine a.test macdef init\ndefault login u password p\n", None),
        ("machine 127.0.0.1 login u password p # old password q\n", Some("u:p")),
        ("\u{feff}machine 127.0.0.1\r\npassword #p#q\r\nlogin u\r\n", Some("u:#p#q")),
        ("machine 127.0.0.1 login u password \"a #\\tb\"", Some("u:a #\tb")),
        ("machine a.test login a password b default login u password p", Some("u:p")),
    ] {
        dir.write("netrc", netrc);
        dir.dobara("http --netrc-file netrc").arg(server.url("/")).run().code(0);
        let expected = login.map(|login| format!("Basic {}", BASE64_STANDARD.encode(login)));
        assert_eq!(server.requests().last().unwrap().header("authorization"), expected.as_deref(), "{netrc}");
    }
}

#[test]
fn a_misplaced_url_is_masked() {
    let dir = Scratch::new();
    dir.dobara("http://u:SECRET@a.test/").run().code(127).stderr_has("dobara http URL");
    for url in [
        "http://u:SECRET@a.test/",
        "http://u:SECRET/#?@SECRET@a.test",
        "u:SECRET@a.test",
        "https://SECRET@a.test",
        "http://a.test/?SECRET",
        "http://a.test:80/?to=a@b&key=SECRET",
        "http://a.test/#SECRET",
        "http://a.test/p;SECRET",
    ] {
        for words in
            ["--lock --state state --log log URL", "-n URL true", "--delay=URL true", "plan URL", "stats URL", "--URL"]
        {
            let ran = dir.dobara("").args(words.split(' ').map(|word| word.replace("URL", url))).run();
            assert!(!(ran.out + &ran.err).contains("SECRET"), "{words} with {url}: {}", ran.err);
        }
        if url.contains("://") {
            dir.dobara("-v --state named --log log --name").args([url, "true"]).run().code(0).stderr_lacks("SECRET");
            assert!(!dir.dobara("plan --name").arg(url).run().code(0).out.contains("SECRET"));
        }
    }
    assert!(dir.read("log").contains("***@a.test") && !dir.read("log").contains("SECRET"));
    let files: Vec<_> = std::fs::read_dir(dir.path("state")).unwrap().map(|file| file.unwrap().file_name()).collect();
    assert!(!files.is_empty() && !format!("{files:?}").contains("SECRET"));
}
