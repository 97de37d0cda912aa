//! A secret goes only where it was meant to go.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::harness::Scratch;
#[cfg(unix)]
use crate::harness::nginx::{Nginx, make_certificates};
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

const TOKEN: &str = "q7Zr4KxW9mB2vN8cT5yH3jLp";

fn redirecting(status: u16, to: &str) -> Server {
    Server::script([Reply::status(status).header("Location", to)])
}

#[test]
fn only_harmless_headers_go_to_another_origin() {
    let dir = Scratch::new();
    let headers = "-H 'X-Api-Key: S' -H 'PRIVATE-TOKEN: S' -H 'X-Pwd: S' -H 'X-Odd: S' -e http://a.test/S?S \
        -H 'Accept: a/b' -A me -r 0-1 -H 'X-GitHub-Api-Version: 1' --idempotency-key k";
    for (flags, is_trusted) in [
        ("-L", false),
        ("--location-trusted", true),
        ("--mirror OTHER", false),
        ("--mirror OTHER --mirror-trusted", true),
    ] {
        let other = Server::script([Reply::status(404)]);
        let home = redirecting(if flags.contains("OTHER") { 503 } else { 302 }, &other.url("/"));
        let flags = flags.replace("OTHER", &other.url("/"));
        dir.dobara(&format!("http --delay 0 {flags} {headers}")).arg(home.url("/")).run().code(22);
        let got = other.requests().remove(0);
        for name in ["x-api-key", "private-token", "x-pwd", "x-odd"] {
            assert_eq!(got.header(name), is_trusted.then_some("S"), "{name} with {flags}");
        }
        assert_eq!(got.header("referer"), Some(if is_trusted { "http://a.test/S?S" } else { "http://a.test/" }));
        let kept = ["accept", "user-agent", "range", "x-github-api-version", "idempotency-key"];
        assert_eq!(kept.map(|name| got.header(name)), ["a/b", "me", "bytes=0-1", "1", "k"].map(Some));
    }
}

#[test]
fn the_default_login_of_netrc_stays_with_the_typed_url() {
    let (dir, other) = (Scratch::new(), Server::script([Reply::ok("")]));
    let home = redirecting(302, &other.url("/"));
    for (netrc, login) in
        [("default login u password p", None), ("machine 127.0.0.1 login u password p", Some("Basic dTpw"))]
    {
        dir.write("netrc", netrc);
        dir.dobara("http -L --netrc-file netrc").arg(home.url("/")).run().code(0);
        assert_eq!(home.requests().last().unwrap().header("authorization"), Some("Basic dTpw"));
        assert_eq!(other.requests().last().unwrap().header("authorization"), login);
    }
}

#[test]
fn a_credential_in_a_body_follows_a_redirect_to_another_origin_only_if_trusted() {
    let (dir, other) = (Scratch::new(), Server::script([Reply::ok("")]));
    let home = redirecting(307, &other.url("/"));
    dir.write("login.json", r#"{"password": "S"}"#);
    for body in ["-d password=S", "--json @login.json", "-d @-", "-F password=S"] {
        let call = dir.dobara(&format!("http -L {body}")).arg(home.url("/")).input("user=a&password=S");
        call.run().code(1).stderr_has("--location-trusted");
    }
    dir.dobara("http -L -d @-").arg(home.url("/")).input("colour=red").run().code(0);
    dir.dobara("http --location-trusted -d password=S").arg(home.url("/")).run().code(0);
    assert_eq!(other.requests().iter().map(|request| request.text()).collect::<Vec<_>>(), ["colour=red", "password=S"]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs nginx and openssl"]
fn headers_follow_an_upgrade_to_https_and_nothing_follows_a_downgrade() {
    let (dir, plain) = (Scratch::new(), Server::script([Reply::ok("")]));
    make_certificates(&dir);
    let routes = format!(
        "location /up {{ return 200 \"$http_x_api_key,$http_authorization\"; }} location /down {{ return 307 {}; }}",
        plain.url("/")
    );
    let nginx = Nginx::with_tls(&dir, "server", &routes);
    let call = |flags: &str, url: &str| dir.dobara(&format!("http -k -H 'X-Api-Key: S' -u u:p {flags} {url}")).run();
    for (host, seen) in [("127.0.0.1", "S,Basic dTpw"), ("localhost", ",")] {
        let home = redirecting(301, &format!("https://{host}:{}/up", nginx.port));
        call("-L", &home.url("/")).code(0).stdout(seen);
    }
    let down = format!("https://127.0.0.1:{}/down", nginx.port);
    for flags in ["-L -d a=1", "--location-trusted -d a=1"] {
        call(flags, &down).code(1).stderr_has("without TLS");
    }
    assert_eq!(plain.count(), 0);
    call("-L", &down).code(0);
    assert_eq!(["x-api-key", "authorization"].map(|name| plain.requests()[0].header(name).is_some()), [false; 2]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs nginx and openssl"]
fn only_proxy_insecure_leaves_a_proxy_unchecked() {
    let dir = Scratch::new();
    make_certificates(&dir);
    let nginx = Nginx::with_tls(&dir, "server", "location / { return 204; }");
    for (flags, code) in [("", 60), ("-k", 60), ("--proxy-insecure", 0), ("-k --proxy-insecure", 0)] {
        let proxy = format!("-U u:p -x https://127.0.0.1:{}", nginx.port);
        dir.dobara(&format!("http {flags} {proxy} http://localhost/")).run().code(code);
    }
}

#[test]
fn a_token_in_a_path_or_as_a_query_is_masked() {
    let dir = Scratch::new();
    let server = Server::start(|request| Reply::status(404).body(format!("cannot GET {}", request.target)));
    let paths = [format!("/services/T01/B02/{TOKEN}"), format!("/?{TOKEN}=="), "/v2/node-v20.1.tar.gz?page=2".into()];
    for path in &paths {
        dir.dobara("http -v --log log").arg(server.url(path)).run().code(22).stderr_has("cannot").stderr_lacks(TOKEN);
    }
    let shown = ["/services/T01/B02/***", "/?", "/v2/node-v20.1.tar.gz?page="];
    assert_eq!(
        dir.column("log", "run", "target"),
        serde_json::json!(shown.map(|path| format!("GET {}", server.url(path))))
    );

    dir.write("list", paths.map(|path| server.url(&path)).join("\n"));
    dir.dobara("http --each list --log log {}").run().code(123).stderr_has("B02/***").stderr_lacks(TOKEN);
    dir.dobara("wait -v --total-timeout 300ms --log log")
        .arg(server.url(&format!("/{TOKEN}")))
        .run()
        .stderr_lacks(TOKEN);
    assert!(!dir.read("log").contains(TOKEN));
}

#[test]
fn an_error_reply_that_quotes_a_credential_is_masked() {
    let dir = Scratch::new();
    let server = Server::start(|request| {
        let sent = ["authorization", "x-pwd", "cookie"].map(|name| request.header(name).unwrap_or_default());
        Reply::status(401).body(format!("{sent:?} {} swordfish is wrong; see https://a.test/help?e=1", request.text()))
    });
    dir.write("netrc", "default login me password swordfish");
    for flags in [
        "-u me:swordfish",
        "-H 'Authorization: Bearer swordfish'",
        "-H 'X-Pwd: swordfish'",
        "--oauth2-bearer swordfish",
        "--netrc-file netrc",
        "-b id=swordfish",
        "-d password=swordfish",
        "-G -d key=swordfish",
    ] {
        let ran = dir.dobara(&format!("http {flags}")).arg(server.url("/")).run().code(22);
        let ran = ran.stderr_has("*** is wrong; see https://a.test/help?e=1").stderr_lacks("swordfish");
        ran.stderr_lacks(&BASE64_STANDARD.encode("me:swordfish"));
    }
}

#[test]
fn a_known_secret_is_masked_in_every_report_and_a_plain_word_is_not() {
    let dir = Scratch::new();
    let call = dir.dobara(&format!("-v -n 2 --delay 0 --fold --log log --name a-{TOKEN} --label b={TOKEN} false"));
    let call = call.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", dir.path("summary"));
    let ran = call.env("DEPLOY_TOKEN", TOKEN).env("DB_PASSWORD", "exit").run().code(1);
    ran.stderr_has("::group::a-***").stderr_has("::a-*** failed").stderr_has("exit 1").stderr_lacks(TOKEN);
    assert!(!(dir.read("log") + &dir.read("summary")).contains(TOKEN));
    assert_eq!(dir.column("log", "run", "reason")[0], "exit 1");
}
