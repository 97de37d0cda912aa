//! Lists whose items have fields: tables, JSON Lines and checksum lists, and `--key`.

use serde_json::{Value, json};

use super::echo_server;
use crate::harness::server::{Reply, Server};
use crate::harness::{Call, Scratch};

const USERS: &str = "id,First Name,note\n007,\"Ann \"\"A\"\", Jr\",\"two\nlines\"\n8,Zoë,\n";
const BODY: &str = r#"{"name":"{.first_name}","note":"{.note}"}"#;

fn post(dir: &Scratch, server: &Server, flags: &str) -> Call {
    dir.dobara(&format!("http -j 1 {flags}")).args(["--json", BODY, &server.url("/users/{.id}")])
}

fn received(server: &Server) -> Value {
    let parsed = |body: &[u8]| serde_json::from_slice::<Value>(body).unwrap();
    server.requests().iter().map(|request| json!([request.target, parsed(&request.body)])).collect()
}

#[test]
fn a_table_is_read_as_people_save_it() {
    let semicolons = "id;First Name;note\n007;\"Ann \"\"A\"\", Jr\";\"two\nlines\"\n8;Zoë;\n";
    let utf16 =
        format!("\u{feff}{}", semicolons.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let tables: [(&str, Vec<u8>); 10] = [
        ("users.csv", USERS.into()),
        ("USERS.CSV", format!("\u{feff}{}", USERS.replace('\n', "\r\n")).into()),
        ("users.csv", USERS.replace('\n', "\r").trim_end().into()),
        ("users.csv", format!("sep=;\n{semicolons}").into()),
        ("users.csv", format!("Users of March,,\n,,\n\n{}\n,,\n", USERS.replace("\n8", "\n , ,\n\n8")).into()),
        ("users.csv", USERS.replace("id,First Name,note", " ID ,FIRST_NAME,\"No\nte\"").into()),
        ("users.csv", USERS.replace("\n8", "\n\u{feff}id,First Name,note\n8").into()),
        ("users.csv", USERS.replace(",F", ", F").replace(",n", ", n").replace(",Zoë,", ", Zoë, ").into()),
        ("users.tsv", utf16),
        ("users.txt --format csv", USERS.into()),
    ];
    let dir = Scratch::new();
    let expected = json!([["/users/007", {"name": "Ann \"A\", Jr", "note": "two\nlines"}], ["/users/8", {"name": "Zoë", "note": ""}]]);
    for (list, table) in tables {
        let server = Server::script([Reply::ok("")]);
        dir.write(list.split(' ').next().unwrap(), &table);
        post(&dir, &server, &format!("--each {list}")).run().code(0).stderr("");
        assert_eq!(received(&server), expected, "{}", table.escape_ascii());
    }
}

#[test]
fn the_journal_knows_a_row_however_the_table_is_saved_again() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    for table in
        [USERS.into(), "Title\r\nID;first name;Note\r\n8;Zoë;\r\n007;\"Ann \"\"A\"\", Jr\";\"two\r\nlines\"".to_owned()]
    {
        dir.write("users.csv", table);
        post(&dir, &server, "--each users.csv --journal done").run().code(0);
    }
    dir.write("users.csv", "id,First Name,note,more\n8,Zoë,,x\n");
    for flags in ["", "--adopt-journal", "--adopt-journal --key {.id}"] {
        post(&dir, &server, &format!("--each users.csv --journal done {flags}")).run().code(125).stderr_has("--key");
    }
    assert_eq!(server.count(), 2);
}

#[test]
fn a_header_is_never_an_item() {
    let (dir, server) = (Scratch::new(), echo_server());
    dir.write("users.csv", USERS);
    for call in [
        dir.dobara("http --each users.csv --journal done").arg(server.url("/{}")),
        dir.dobara("http --each users.csv --json {}").arg(server.url("/{.id}")),
        dir.dobara("--each users.csv -- helper arguments"),
        dir.dobara("--each users.csv").script("helper echo @DOBARA_ITEM"),
    ] {
        call.run().refused(r#"{.id}, {."First Name"}, {.note}"#).stderr_has("--format lines");
    }
    assert!(server.count() == 0 && !dir.exists("done"));
    dir.write("ids.csv", "1\n2\n");
    dir.dobara("http --each ids.csv --format lines -j 1").arg(server.url("/{}")).run().code(0).stdout("1\n2\n");
}

#[test]
fn a_field_that_no_item_can_have_is_refused_before_anything_is_sent() {
    let (dir, server) = (Scratch::new(), echo_server());
    dir.write("users.csv", USERS);
    dir.write("ids", "1\n");
    let get = |flags: &str, path: &str| dir.dobara(&format!("http {flags}")).arg(server.url(path)).input(USERS).run();
    get("--each users.csv", "/{.id}/{.nmae}").refused("no column matches {.nmae}; the columns are {.id}");
    get("--each users.csv --key {.x}", "/{.id}").refused("no column matches {.x}");
    get("--each users.csv --on-failure $DOBARA_FIELD_X", "/{.id}")
        .refused("are DOBARA_FIELD_ID, DOBARA_FIELD_FIRST_NAME");
    get("--each - --format csv", "/{.x}").code(125).stderr_has("no column matches {.x}");
    get("--each ids --format sums", "/{.id}").refused("the columns are {.sum}, {.name}");
    get("--each ids", "/{.id}").refused("{.id} names a field, but the list is read as plain lines");
    get("--each - -d {.id}", "/{}").refused("add --format csv");
    get("--each users.csv -A {.id}", "/{.id}").refused("--user-agent is the same for every item");
    get("--each users.csv --done-if x{.id}", "/{.id}").refused("use the variable DOBARA_FIELD_ID");
    get("--format csv", "/").refused("--format needs --each");
    assert_eq!(server.count(), 0);
    dir.dobara("--each ids -- helper arguments {.id}").run().refused("read as plain lines");
    dir.dobara("--each users.csv -- sh -c x{.id}").run().refused("would run each item as code");
}

#[test]
fn the_templates_of_other_programs_are_left_alone() {
    let dir = Scratch::new();
    dir.write("pods", "p\n");
    dir.write("pods.csv", "id\np\n");
    let arguments = |line: &str| dir.dobara(line).run().code(0);
    arguments("--each pods -- helper arguments {} {.status}").stdout("[p][{.status}]");
    arguments("--each pods -- helper arguments jsonpath={.status}").stdout("[jsonpath={.status}][p]");
    arguments("--each pods.csv -- helper arguments {{.State}} {.id}").stdout("[{{.State}}][p]");
}

#[test]
fn a_row_that_cannot_be_read_fails_alone_with_its_line() {
    let (dir, server) = (Scratch::new(), echo_server());
    dir.write("t.csv", b"id,name\n1,\"a\nb\"\n2,Smith, J\n3\n4,\"open\n5,e\n6,\xe9\n,nobody\n7,\"g\"\n");
    let ran = dir.dobara("http --each t.csv -j 1 -X DELETE").arg(server.url("/{.id}")).run();
    ran.code(123)
        .stdout("1\n5\n7\n")
        .stderr_has("line 4: it has 3 cells, and the header has 2")
        .stderr_has("line 5: it has 1 cell,")
        .stderr_has("line 6: a quote is not closed")
        .stderr_has("line 8: it is not UTF-8")
        .stderr_has("(line 9): invalid URL: the item would name another path")
        .stderr_has("5 of 8 items failed");
    dir.write("t.csv", format!("id\n\"{}", "a\n".repeat(1 << 20)));
    dir.dobara("http --each t.csv").arg(server.url("/{.id}")).run().refused("line 2 is over the limit of 1 MiB");
    dir.write("t.csv", "id,name\n1,a\nname,id\nb,2\n");
    dir.dobara("http --each t.csv").arg(server.url("/{.id}")).run().refused("line 3 is a header");
    dir.write("t.jsonl", "[\n{\"id\":1},\n{\"id\":2}\n]\n");
    dir.dobara("http --each t.jsonl").arg(server.url("/{.id}")).run().refused("it is JSON over several lines");
    assert_eq!(server.count(), 3);
    dir.write("t.csv", "id,amount\nTotal,1\nShell,2\nTotal:,3\n");
    let ran = dir.dobara("http --each t.csv -j 1").arg(server.url("/{.id}")).run();
    ran.code(123).stdout("Total\nShell\n").stderr_has("line 4: it looks like the table's total");
}

#[test]
fn a_cell_stays_text_wherever_it_goes() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("body")]));
    dir.write("t.csv", "a,b,empty,n\n\"@x &/\"\"{.b}\",f,,007\n");
    let run = |words: &[&str]| dir.dobara("http --each t.csv").args(words).arg(server.url("/{.a}?q={.n}")).run();
    run(&["-H", "X-A: {.a}", "-H", "X-E: {.empty}", "-d", "a={.a}", "-w", "{.a}", "-o", "out/{.b}"])
        .code(0)
        .stdout("@x &/\"{.b}");
    run(&["--data-urlencode", "k=<{.\"a\"}>", "--idempotency-key", "k-{.n}"]).code(0);
    run(&["-d", r#"{"n":"{.n}"}"#]).code(0);
    let (encoded, sent) = ("%40x%20%26%2F%22%7B.b%7D", server.requests());
    assert_eq!(sent[0].target, format!("/{encoded}?q=007"));
    assert_eq!([sent[0].header("x-a"), sent[0].header("x-e")], [Some("@x &/\"{.b}"), Some("")]);
    assert_eq!([sent[0].text(), sent[1].text()], [format!("a={encoded}"), format!("k=%3C{encoded}%3E")]);
    assert_eq!([sent[1].header("idempotency-key").unwrap(), &sent[2].text()], ["k-007", r#"{"n":"007"}"#]);
    assert_eq!(dir.read("out/f"), "body");

    run(&["--json", r#"{"n":{.n}}"#]).code(123).stderr_has(r#"write "{.n}" for a string"#);
    run(&["--idempotency-key", "k-{.empty}"]).code(123).stderr_has("the key would be empty");
    run(&["-o", "out/{.empty}/x"]).code(123).stderr_has("an empty field would leave out part of the path");
    assert_eq!(server.count(), 3);
    dir.dobara("--each t.csv -- helper arguments {.empty} {.n}x").run().code(0).stdout("[][007x]");
    dir.dobara("--each t.csv -- helper arguments dir/{.empty}").run().code(123).stdout("");
}

#[test]
fn json_lines_have_paths_and_the_whole_line() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("")]));
    let first = r#"{"id": 9007199254740993, "user": {"tags": ["a/b"]}}"#;
    dir.write("t.JSONL", format!("{first}\n{{\"id\": 2}}\n{{\"id\"\n{}\n", first.replace("9007199254740993", "null")));
    let body = r#"{"tag":{.user.tags[0]},"all":{}}"#;
    let ran = dir.dobara("http --each t.JSONL -j 1 --json").args([body, &server.url("/{.id}/{.user.tags[0]}")]).run();
    ran.code(123)
        .stderr_has("line 2: it has no value for {.user.tags[0]}")
        .stderr_has("line 3: it is not JSON")
        .stderr_has("{.id} is null");
    let sent: Vec<_> =
        server.requests().iter().map(|request| format!("{} {}", request.target, request.text())).collect();
    assert_eq!(sent, [format!(r#"/9007199254740993/a%2Fb {{"tag":"a/b","all":{first}}}"#)]);
}

#[test]
fn scripts_get_the_fields_in_their_environment() {
    let dir = Scratch::new();
    dir.write("users.csv", "id;First Name\n007;$(touch x)\n");
    dir.write("users.jsonl", r#"{"id": 7, "first name": "A"}"#);
    let script = "helper echo @DOBARA_FIELD_ID @DOBARA_FIELD_FIRST_NAME";
    dir.dobara("--each users.csv").script(script).run().code(0).stdout("007 $(touch x)\n");
    dir.dobara("--each users.jsonl").script(script).run().code(0).stdout("7 A\n");
    dir.dobara("--each users.csv --key {.id}").steps("echo @DOBARA_ITEM").run().code(0).stdout("007,$(touch x)\n");
    let failing = dir.dobara("--each users.csv -n 1 --fallback").arg(script).steps("exit 1{.id}").run();
    failing.code(0).stdout("007 $(touch x)\n");
}

#[test]
fn a_checksum_list_is_downloaded_and_checked() {
    const OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let dir = Scratch::new();
    let server = Server::start(|request| Reply::ok(if request.target == "/bad" { "other" } else { "abc" }));
    let signature = "-----BEGIN PGP SIGNATURE-----\n\nabcd\n-----END PGP SIGNATURE-----";
    let list = format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n# files\n{OF_ABC} *./sub/a b\nSHA256 (c) = {OF_ABC}\n\
         {OF_ABC}  bad\n{OF_ABC}  ../up\nnonsense\n{signature}\n"
    );
    dir.write("SHA256SUMS", list);
    let flags = "http --each SHA256SUMS --format sums -j 1 -n 1 --checksum sha256:{.sum}";
    let ran = dir.dobara(flags).args(["-o", "out/{.name}", &server.url("/{.name}")]).run();
    ran.code(123).stderr_has("wrong checksum").stderr_has("line 9: it is not a checksum").stderr_has("3 of 5 items");
    assert_eq!([dir.list("out"), dir.read("out/sub/a b")], ["c sub", "abc"]);
    let targets: Vec<_> = server.requests().into_iter().map(|request| request.target).collect();
    assert_eq!(targets, ["/sub/a%20b", "/c", "/bad"]);
    dir.dobara(flags).arg(server.url("/{.name}")).run().code(123).stdout("abcabc");
    dir.dobara("http --checksum sha256:{.sum}").arg(server.url("/")).run().refused("--checksum");
}

#[test]
fn a_key_lets_a_row_be_corrected_and_keeps_its_data_out_of_the_records() {
    let dir = Scratch::new();
    let server = Server::start(|request| Reply::status(if request.target.contains("wrong") { 422 } else { 200 }));
    let send = |table: &str| {
        dir.write("t.csv", table);
        let flags =
            "http --each t.csv -j 1 --key user-{.id} --journal done --log log --idempotency-key auto -d n={.id}";
        dir.dobara(flags).arg(server.url("/{.name}")).run()
    };
    send("id,name\n1,private\n2,private-wrong\n").code(123).stderr_has("status 422: user-2").stderr_lacks("private");
    let ran = send("name,id,new\nprivate-right,2,\nprivate-changed,1,\nprivate-twin,2,\nprivate-none,,\n").code(123);
    ran.stderr_has("line 4: an earlier item has the same key").stderr_has("line 5: --key: the key would be empty");
    let sent = server.requests();
    assert_eq!(
        sent.iter().map(|one| &*one.target).collect::<Vec<_>>(),
        ["/private", "/private-wrong", "/private-right"]
    );
    assert_eq!(sent[1].header("idempotency-key"), sent[2].header("idempotency-key"));
    assert_eq!(dir.column("log", "run", "item"), json!(["user-1", "user-2", "user-2"]));
    assert!(!dir.read("log").contains("private") && !dir.read("done").contains("private"));

    dir.dobara("http --each t.csv --key id").arg(server.url("/{.id}")).run().refused("as in --key '{.id}'");
    dir.dobara("--key {.id}").steps("true").run().refused("--key needs --each");
}

#[test]
fn a_row_starts_before_its_table_has_ended() {
    use std::io::Write;
    let dir = Scratch::new();
    let (reader, mut writer) = std::io::pipe().unwrap();
    let running = dir.dobara("--each - --format csv -j 1").steps("touch {.id}").stdin(reader).spawn();
    writer.write_all(b"id,note\r\nfirst,\"a\r\nb\"\r\nsecond,\"c\r\n").unwrap();
    dir.wait_for("first");
    writer.write_all(b"d\"").unwrap();
    drop(writer);
    running.finish().code(0);
    assert!(dir.exists("second"));
}

#[test]
fn a_row_with_a_secret_goes_by_its_line() {
    let dir = Scratch::new();
    dir.write("users.csv", "name,API key\nada,S3CR3T\n");
    let each = dir.dobara("--each users.csv -n 1 --log log --name job --keep-output");
    each.steps("touch {.name}, false").run().code(123).stderr_has("exit 1: line 2").stderr_lacks("S3CR3T");
    assert_eq!(dir.column("log", "run", "item"), json!(["line 2"]));
    assert!(!dir.dobara("status job --output").run().out.contains("S3CR3T"));
}

#[test]
fn a_secret_in_a_line_of_json_is_masked() {
    let dir = Scratch::new();
    let each = dir.dobara("--each - -n 1 --log log").input(r#"{"id":1,"user":{"password":"S3CR3T"}}"#);
    each.steps("echo {}, false").run().code(123).stderr_lacks("S3CR3T");
    assert_eq!(dir.column("log", "run", "item"), json!([r#"{"id":1,"user":{"password":"***"}}"#]));
}

#[test]
fn what_was_meant_as_a_field_is_never_sent_as_it_was_typed() {
    let (dir, server) = (Scratch::new(), super::echo_server());
    dir.write("users.csv", "id,Name\n1,Ada\n");
    dir.write("users.jsonl", r#"{"id":1,"name":"Ada"}"#);
    dir.write("body", r#"{"name":"{.name}"}"#);
    for list in ["users.csv", "users.jsonl"] {
        let each = |flags: &str| dir.dobara(&format!("http --each {list} {flags}")).arg(server.url("/{.id}")).run();
        for body in ["a={name}", "a={{name}}", "a={{.name}}"] {
            each(&format!("-d {body}")).refused("write {.name} for the field");
        }
        each("--json @body").refused("{.name} is not replaced in the file body");
        assert_eq!(server.count(), 0);
        dir.dobara(&format!("--each {list}")).steps("touch {.id}{name}").run().refused("or { name } if");
    }
    let each = dir.dobara("http --each users.csv -d '{ name }{{ .name }}{other}'");
    each.arg(server.url("/{.id}")).run().code(0);
    assert_eq!(server.requests()[0].text(), "{ name }{{ .name }}{other}");
}
