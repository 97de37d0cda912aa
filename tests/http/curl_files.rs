//! The same series of commands through real curl and dobara: the requests, the statuses and the files must agree.

use super::curl::comparable;
use super::redirect;
use crate::harness::Scratch;
use crate::harness::server::{Reply, Request, Server};

/// The commands of a line share a folder. `SWAP` is the other program, which must understand the first one's files.
/// A logout is not saved, because curl 7.88 brings a deleted cookie back from the file that it read.
const SERIES: &str = "
-L -c jar -d user=me URL/login | -b jar URL/in/x | SWAP -b jar -b z=9 URL/in/x | -L -b jar URL/logout
-L -b jar -c jar URL/login | SWAP -b jar -c jar URL/renew | -b jar URL/in/x
-L -b '' URL/login
-L -b a=1 URL/login
-L -c jar ROUTE http://a.shop.co.uk/domains | SWAP -b jar ROUTE http://shop.co.uk/
-L --proto =http,https --proto-redir -all,http URL/login
-L --proto-redir =https URL/login
-L --proto =http URL/secure
--proto =https --proto -ftp URL
--connect-to a.test:81:: --connect-to b.test::127.0.0.1:PORT --connect-to a.test:80:localhost:PORT http://a.test/
--limit-rate 1M -d a=1 -o out URL
-OJ URL/named | -OJ URL/named
-OJ URL/plain | -OJ URL/plain
-R -o dated URL | -z dated -o dated -w %{http_code} URL/304 | -z dated -o dated -w %{http_code} URL
-z missing -o out URL
-z '31 Aug 2021' URL | -z '2 Sep 2021' URL | -z '-Wed 01 Sep 2021 12:18:01' URL | -z -20210831 URL
-z 'Wed Sep  1 12:18:00 PDT 2021' URL | -z '+Sunday, 06-Nov-94 08:49:37 +0130' URL
--etag-save etag -o out URL | SWAP --etag-compare etag -o out URL/304 | --etag-compare etag --etag-save etag -o out URL/304
--etag-compare empty URL
";

fn answer(request: &Request, host: &str) -> Reply {
    let with_cookies =
        |reply, lines: &[&str]| lines.iter().fold(reply, |reply: Reply, line| reply.header("Set-Cookie", line));
    match request.target.as_str() {
        "/login" => with_cookies(
            redirect(302, "/in/home"),
            &["id=\"a b\"; HttpOnly", "deep=1; Path=/in", "empty=", "tls=1; Secure", "far=1; Domain=a.test"],
        ),
        "/logout" => {
            with_cookies(redirect(302, "/in/x"), &["id=; Expires=Thu, 01-Jan-1970 00:00:01 GMT", "deep=2; Path=/in"])
        }
        "/renew" => with_cookies(Reply::ok("ok"), &["deep=2; Path=/in", "new=1"]),
        "/domains" => with_cookies(
            redirect(302, "http://b.shop.co.uk/"),
            &["host=1", "shop=1; Domain=.shop.co.uk", "all=1; Domain=co.uk", "tls=1; Secure", "__Host-a=1"],
        ),
        "/secure" => redirect(302, &format!("https://{host}/")),
        "/named" => Reply::ok("named").header("Content-Disposition", "attachment; filename=\"../a b.txt\""),
        "/304" => Reply::status(304).header("ETag", "W/\"1\""),
        _ => Reply::ok("ok").header("ETag", "W/\"1\"").header("Last-Modified", "Wed, 01 Sep 2021 12:18:00 GMT"),
    }
}

/// The order of cookies with equal paths is left out, because curl's is not that of RFC 6265.
fn sorted_cookies(mut request: Request) -> Request {
    for (_, value) in request.headers.iter_mut().filter(|(name, _)| name == "cookie") {
        let mut pairs: Vec<_> = value.split("; ").collect();
        pairs.sort();
        *value = pairs.join("; ");
    }
    request
}

/// Each file's name and sorted lines, without comments.
fn files(dir: &Scratch) -> Vec<(&'static str, Vec<String>)> {
    let names =
        ["jar", "out", "etag", "dated", "a b.txt", "named", "plain"].into_iter().filter(|name| dir.exists(name));
    let lines = |name| {
        let text = dir.read(name);
        let mut lines: Vec<_> = text.lines().filter(|line| !line.starts_with("# ")).map(String::from).collect();
        lines.sort();
        (name, lines)
    };
    names.map(lines).collect()
}

#[test]
#[ignore = "needs curl"]
fn a_series_of_commands_ends_as_it_does_with_curl() {
    let server = Server::start(|request| answer(request, request.header("host").unwrap()));
    let mut differences = Vec::new();
    for series in SERIES.trim().lines() {
        let [theirs, ours] = [true, false].map(|is_curl| {
            let dir = Scratch::new();
            dir.write("empty", "");
            let step = |line: &str| {
                let call = if is_curl != line.starts_with("SWAP") { dir.program("curl") } else { dir.dobara("http") };
                let line = line.replace("SWAP", "").replace("ROUTE", "--connect-to ::127.0.0.1:PORT");
                let line = line.replace("URL", &server.url("")).replace("PORT", &server.port.to_string());
                let before = server.count();
                let ran = call.args(shlex::split(&line).unwrap()).run();
                let requests = server.requests().split_off(before).into_iter().map(sorted_cookies).map(comparable);
                assert!(server.count() > before, "{line}: {}", ran.err);
                (requests.collect::<Vec<_>>(), ran.status.code(), ran.out, files(&dir))
            };
            series.split(" | ").map(step).collect::<Vec<_>>()
        });
        if theirs != ours {
            differences.push(format!("{series}\n  curl:   {theirs:?}\n  dobara: {ours:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
