//! An item stays text, wherever `{}` is.

use serde_json::{Value, json};

use super::echo_server;
use crate::harness::Scratch;
use crate::harness::server::{Reply, Request, Server};

const AWKWARD: &str = r#"@a b/../"c"\&d=;type=é?{}#%2F"#;

/// The one request that these flags make of the item.
fn request_for(dir: &Scratch, item: &str, flags: &str, path: &str) -> Request {
    let server = Server::start(|_| Reply::ok(""));
    dir.dobara(&format!("http --each - {flags}")).arg(server.url(path)).input(item).run().code(0);
    server.requests().remove(0)
}

#[test]
fn an_item_stays_within_its_argument_and_is_added_if_there_is_no_placeholder() {
    let dir = Scratch::new();
    let each = |words: &str| dir.dobara(&format!("--each - -- helper arguments {words}")).input("-n 'a' {} *").run();
    each("<{}> -- {}").code(0).stdout("[<-n 'a' {} *>][--][-n 'a' {} *]");
    each("--").code(0).stdout("[--][-n 'a' {} *]");
    dir.dobara("-- helper arguments {}").run().code(0).stdout("[{}]");
}

#[test]
fn an_item_never_becomes_an_option() {
    let dir = Scratch::new();
    let each =
        |words: &str| dir.dobara(&format!("--each - -j 1 -- helper arguments {words}")).input("--version\na").run();
    for (words, output) in [("", "[a]"), ("{}.txt", "[a.txt]"), ("{} --", "[a][--]")] {
        each(words).code(123).stdout(output).stderr_has("--version: the command would take the item for an option");
    }
    each("./{} --name={}").code(0).stdout("[./--version][--name=--version][./a][--name=a]");
}

#[cfg(unix)]
#[test]
fn items_wait_for_descriptors_and_commands_keep_their_limit() {
    for limit in ["-Sn", "-n"] {
        let each = r#"dobara --each - -j 30 -n 1 --retry-on auto -c 'sleep 0.05; ulimit -Sn'"#;
        let ran = Scratch::new().sh(&format!("ulimit {limit} 64; {each}")).input(super::numbers(60)).run();
        ran.code(0).stdout(&"64\n".repeat(60));
    }
}

#[cfg(unix)]
#[test]
fn a_script_gets_the_item_as_an_argument_and_never_as_code() {
    let dir = Scratch::new();
    let item = "-e; $(touch ran)";
    let script = r#"printf '%s|' "$1" "$DOBARA_ITEM" {} $#"#;
    dir.dobara("--each -")
        .script(script)
        .input(item)
        .run()
        .code(0)
        .stdout(&format!("{item}|{item}|{{}}|1|"))
        .stderr("");
    dir.dobara("--each -").script("echo {}").input(item).run().refused("not replaced in a script");
    for shell in ["sh -c", "env bash -e -o pipefail -c", "/bin/sh -ec"] {
        dir.dobara(&format!("--each - -- {shell} 'echo {{}}'")).input(item).run().refused("run each item as code");
    }
    dir.dobara(r#"--each - -- sh -c 'printf %s "$1"' -- {}"#).input(item).run().code(0).stdout(item);
    dir.dobara("--each - -- no-such-program").input("a\nb\n").run().code(127).stderr_lacks("items");
    assert!(!dir.exists("ran"));
}

#[test]
fn an_item_is_encoded_in_a_url_unless_it_is_the_whole_url() {
    let (dir, server) = (Scratch::new(), echo_server());
    assert_eq!(request_for(&dir, "a b/é?&", "", "/{}?q={}").target, "/a%20b%2F%C3%A9%3F%26?q=a%20b%2F%C3%A9%3F%26");
    let list = format!("{}\nftp://a\n", server.url("/x/y?z=[1-2]"));
    let ran = dir.dobara("http --each - {}").input(list).run().code(123).stdout("x/y?z=[1-2]\n");
    ran.stderr_has("ftp://a: invalid URL");
    dir.dobara("http --each -").arg(server.url("/x/{}")).input("..").run().code(123).stderr_has("another path");
    assert_eq!(server.count(), 1);
}

#[test]
fn a_secret_in_an_item_stays_out_of_messages_and_the_log() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::status(404)));
    dir.dobara("http --each - --log - -v {}").input(server.url("/a?key=SECRET")).run().code(123).stderr_lacks("SECRET");
}

#[test]
fn an_item_is_escaped_to_suit_a_body_or_a_header() {
    let dir = Scratch::new();
    let body = |item: &str, flags: &str| request_for(&dir, item, flags, "/").text();
    for flag in ["--json", "-d"] {
        let sent: Value =
            serde_json::from_str(&body(AWKWARD, &format!(r#"{flag} '{{"id":"{{}}","o":{{ }}}}'"#))).unwrap();
        assert_eq!(sent, json!({"id": AWKWARD, "o": {}}));
    }
    assert_eq!(body(r#"{"a":[1]}"#, "--json {}"), r#"{"a":[1]}"#);
    assert_eq!(body("@a&b", "-d {}"), "@a&b");
    assert_eq!(body("@a&b", "-d x={} --data-urlencode 'y={} z'"), "x=%40a%26b&y=%40a%26b+z");
    assert_eq!(request_for(&dir, "a&b", "-G -d x={}", "/").target, "/?x=a%26b");
    assert!(body(AWKWARD, "-F f={}").contains(&format!("\r\n\r\n{AWKWARD}\r\n")));
    dir.write("headers", "X-File: 1");
    let request = request_for(&dir, "@a: b", "-H 'X-Id: <{}>' -H @headers --idempotency-key k-{}", "/");
    let sent = ["x-id", "x-file", "idempotency-key"].map(|name| request.header(name).unwrap());
    assert_eq!(sent, ["<@a: b>", "1", "k-@a: b"]);

    let server = echo_server();
    let each = dir.dobara(r#"http --each - --json '{"id":{}}'"#).arg(server.url("/"));
    each.input("7\n1,\"admin\":true\n").run().code(123).stderr_has("the item is not JSON");
    assert_eq!(server.requests().iter().map(Request::text).collect::<Vec<_>>(), [r#"{"id":7}"#]);
}

#[test]
fn an_item_can_name_the_file_to_send() {
    let dir = Scratch::new();
    dir.write("in/a.txt", "contents");
    dir.write("-", "a file");
    assert_eq!(request_for(&dir, "a", "--data-binary @in/{}.txt", "/").text(), "contents");
    assert_eq!(request_for(&dir, "-", "--json @{}", "/").text(), "a file");
    assert_eq!(request_for(&dir, "in/a.txt", "-T {}", "/up/").target, "/up/a.txt");
    assert!(request_for(&dir, "in/a.txt", "-F f=@{}", "/").text().contains("filename=\"a.txt\""));
    dir.dobara("http --each - -T {} 127.0.0.1:1").input("missing").run().code(123).stderr_has("cannot read missing");
}

#[test]
fn what_is_printed_about_a_reply_stays_with_it() {
    let (dir, server) = (Scratch::new(), echo_server());
    let each = dir.dobara(r"http --each - --keep-order -w '{} %{http_code}\n'").arg(server.url("/{}"));
    each.input("a\n%{url}\n").run().code(0).stdout("a\na 200\n%25%7Burl%7D\n%{url} 200\n");
}

#[test]
fn an_output_file_stays_in_its_folder_and_belongs_to_one_item() {
    let server = Server::start(|request| Reply::ok(request.header("x-item").unwrap()));
    let list = "a\nsub/b\n../up\nx/../c\n./a\nsub//b\na\n";
    for words in [format!("http -H 'X-Item: {{}}' {}", server.url("/")), "run -- helper print {}".into()] {
        let (dir, (subcommand, rest)) = (Scratch::new(), words.split_once(' ').unwrap());
        let ran = dir.dobara(&format!("{subcommand} --each - -o out/{{}} {rest}")).input(list).run().code(123);
        ran.stderr_has("5 of 7 items failed")
            .stderr_has("outside the folder given: ../up, x/../c")
            .stderr_has("earlier item");
        assert_eq!(
            [dir.list("."), dir.list("out"), dir.read("out/a"), dir.read("out/sub/b")],
            ["out", "a sub", "a", "sub/b"]
        );
    }
    let dir = Scratch::new();
    dir.write("list", "list\ndone\n-\n");
    dir.dobara("--each list --journal done -o {}")
        .steps("print new, true {}")
        .run()
        .code(123)
        .stdout("")
        .stderr_has("2 of 3");
    assert_eq!([dir.read("list"), dir.read("-")], ["list\ndone\n-\n", "new"]);
}

#[test]
fn no_item_replaces_a_file_that_the_whole_batch_uses() {
    let (dir, server) = (Scratch::new(), echo_server());
    let list = "headers\nlist\njar\nout\nerr\nold\n";
    for (name, text) in [("list", list), ("headers", "X-A: 1\n"), ("old", ""), ("sub/file", "")] {
        dir.write(name, text);
    }
    let each = dir.dobara("http --each sub/../list -j 1 -H @headers -c jar -o {}").arg(server.url("/{}"));
    each.stdout_to(dir.create("out")).stderr_to(dir.create("err")).run().code(123);
    assert_eq!(["headers", "list", "out", "old"].map(|name| dir.read(name)), ["X-A: 1\n", list, "", "old\n"]);
    assert!(dir.read("err").contains("5 of 6 items failed"), "{}", dir.read("err"));
    assert_eq!(server.count(), 1);
}

#[test]
fn a_file_is_kept_from_the_items_however_it_is_named_and_other_words_are_not() {
    let (dir, server) = (Scratch::new(), echo_server());
    let each = |flags: &str| dir.dobara(&format!("http --each - {flags}")).arg(server.url("/in"));
    dir.write("sub/file", "");
    each("-c sub/../in -o {}").input("in").run().code(123);
    dir.write("in", "");
    for flags in ["-F a=@in", "-F a=<in", "--data-urlencode a@in", "-d @in", "-T in", "-b in", "-w @in"] {
        each(&format!("{flags} -o {{}}")).input("in").run().code(123).stderr_has("a flag names");
    }
    dir.write("in", "in");
    each("-o {}").stdin(dir.open("in")).run().code(123).stderr_has("the whole batch uses");
    assert_eq!((dir.read("in").as_str(), server.count()), ("in", 0));
    each("--data-raw @in -A @in -o {}").input("in").run().code(0);
    each("--output-dir {} -o in").input(".").within(dir.path("sub")).run().code(0);
    assert!(dir.read("in") == "in\n" && dir.exists("sub/in"));
}

#[test]
fn two_urls_with_one_name_do_not_share_a_file() {
    let (dir, server) = (Scratch::new(), echo_server());
    let list = ["/x/a", "/y/a", "/y/b"].map(|path| server.url(path)).join("\n");
    dir.dobara("http --each - -O --output-dir out {}").input(list).run().code(123).stderr_has("earlier item");
    assert_eq!([dir.read("out/a"), dir.read("out/b")], ["x/a\n", "y/b\n"]);
}
