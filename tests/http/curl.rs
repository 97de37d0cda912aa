//! The same command lines through real curl and dobara: the server must receive the same requests.

use super::redirect;
use crate::harness::Scratch;
use crate::harness::server::{Reply, Request, Server};

/// `URL` is the server, `OTHER` a second origin, and `HOST` and `PORT` the first one's parts.
const LINES: &str = r#"
URL
HOST:PORT/no/scheme
--url URL/a?b=c&d=%20e#fragment
URL/a/../b/./c
-XDELETE URL/x
-X POST URL
URL -X PATCH -d a=1
-I URL
-fsSL URL/302
-d a=1 -d 'b=2 3' --data c URL
-d '' URL
-d -1 URL
-d @lines.txt URL
-d @- URL
--data-ascii @lines.txt URL
--data-raw @lines.txt URL
--data-binary @blob.bin URL
--data-binary @- URL
--data-binary @empty URL
-d a=1 --data-urlencode 'b=x y' --data-raw c=@ --data-binary @lines.txt URL
--data-urlencode 'é ~*&/+' URL
--data-urlencode '=a=b' --data-urlencode 'n@x=y@z' URL
--data-urlencode @lines.txt --data-urlencode n@blob.bin URL
--json '{"a":1}' URL
--json '{"a":' --json @lines.txt -X PUT URL
--json {} -H 'Content-Type: application/x' -H 'Accept: text/x' URL
-X GET -d a=1 URL
-G -d a=1 --data-urlencode 'b=c d' URL/?x=0
-G -d @lines.txt URL/p
-G -I -d a=1 URL
-G URL
-F a=1 -F 'b=two words' URL
-F f=@lines.txt -F g=@blob.bin -F h=@page.html URL
-F 'f=@blob.bin;type=image/x;filename=my "pic".x' URL
-F 'f=@lines.txt;filename="a;b.png"' URL
-F 't=<lines.txt' -F 'u=<page.html' -F 'v=<blob.bin' URL
-F 'j={"a":1};type=application/json; charset=utf-8' URL
-F 'q="a;b \"c\""' -F 'e=' -F 'n=x;filename=y.txt' URL
-F f=@- URL
--form-string 'a=@b;type=c' -F b=1 URL
-F a=1 -H 'Content-Type: multipart/mixed' URL
-T blob.bin URL/name
-T 'dir/a b.txt' URL/into/
-T empty URL/e
-T - URL/stream
-T lines.txt -X POST -H 'Content-Type: text/x' URL/p
-H 'X-A: 1' -H 'X-A: 2' -H 'x-b:3' -H 'X-Empty;' URL
-H 'User-Agent:' -H 'Accept: a/b' -H 'Host: site.test' URL
-H 'Accept:' URL
-H 'Content-Type:' -d a=1 URL
-H 'Transfer-Encoding: chunked' -d a=1 URL
-H @headers.txt URL
-A 'Agent/1 (x)' -e http://from.test/ URL
-A '' URL
-u 'me:pa:ss' URL
-u me: URL
-u me:x -H 'Authorization: Own y' URL
http://us%40er:p%3Ass@HOST:PORT/
-u flag:1 http://url:2@HOST:PORT/
--oauth2-bearer tok.en URL
--netrc URL
--netrc-file other.netrc URL
--netrc-optional http://second@HOST:PORT/
--netrc-file password.netrc http://me@HOST:PORT/
-b 'a=1; b=2' URL
-b cookies.txt URL/in/x
-b cookies.txt -b z=9 URL/out
-r 0-9 URL
-r -5 URL
-r 0-1,5- URL
--compressed URL
--compressed -H 'Accept-Encoding: gzip' URL
-L -d a=1 URL/301
-L -d a=1 URL/302
-L --json {} URL/303
-L -d a=1 URL/307
-L -F f=@blob.bin URL/308
-L -T blob.bin URL/302
-L -T blob.bin URL/303
-L -I URL/303
-L -e ';auto' URL/302
-L -u me:x -H 'Cookie: c=1' -H 'Accept-Language: ur' URL/away
-L -H 'Authorization: Own y' URL/302
--location-trusted -u me:x URL/away
-o /dev/null URL/302
-g 'URL/?a[0]=1&b={x,y}'
'URL/?a\[0\]=1&b=\{x\}&c[]=2'
--resolve site.test:PORT:127.0.0.1 http://site.test:PORT/r
--http1.1 -4 http://localhost:PORT/
-x OTHER -U me:x URL/via
-x OTHER --noproxy 127.0.0.1 URL/direct
'URL/api?x=1' -H 'accept: */*' -H 'sec-ch-ua: "A";v="1"' -b 's=1; t=2' -H 'content-type: application/json' --data-raw '{"a":"@b"}' --compressed --insecure
"#;

/// The request without what differs by right: the program's name, a random boundary, and how the connection is run.
pub fn comparable(mut request: Request) -> (String, String, Vec<(String, String)>, String) {
    let boundary = request.header("content-type").and_then(|value| value.split_once("boundary="));
    let boundary = boundary.map_or("no boundary".into(), |(_, boundary)| boundary.to_owned());
    request.headers.retain(|(name, _)| name != "expect" && name != "proxy-connection");
    for (name, value) in &mut request.headers {
        if name == "user-agent" && (value.starts_with("curl/") || value.starts_with("dobara/")) {
            value.clear();
        }
        if name == "content-length" && boundary != "no boundary" {
            assert_eq!(std::mem::take(value), request.body.len().to_string());
        }
        *value = value.replace(&boundary, "BOUNDARY");
    }
    request.headers.sort_by(|one, other| one.0.cmp(&other.0));
    let body = request.body.escape_ascii().to_string().replace(&boundary, "BOUNDARY");
    (request.method, request.target, request.headers, body)
}

#[test]
#[ignore = "needs curl"]
fn the_server_cannot_tell_dobara_from_curl() {
    let dir = Scratch::new();
    dir.write("lines.txt", "a=1\r\n&b=2\n");
    dir.write("blob.bin", b"\x00\xff\r\n binary\n");
    dir.write("page.html", "<p>");
    dir.write("empty", "");
    dir.write("dir/a b.txt", "spaced");
    dir.write("headers.txt", "X-One: 1\r\n\r\nX-Two: 2\n");
    dir.write(".netrc", "machine 127.0.0.1 login first password one\nmachine 127.0.0.1 login second password two\n");
    dir.write("other.netrc", "machine a.test login no password no\ndefault login any password \"a b\"\n");
    dir.write("password.netrc", "machine 127.0.0.1 password only\n");
    dir.write("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tall\t1\n127.0.0.1\tFALSE\t/in\tFALSE\t0\tin\t2\n");
    let other = Server::script([Reply::ok("ok")]);
    let away = other.url("/there");
    let server = Server::start(move |request| match request.target[1..].parse() {
        Ok(status) => redirect(status, "/next?n=1"),
        _ if request.target == "/away" => redirect(302, &away),
        _ => Reply::ok("ok"),
    });

    let mut differences = Vec::new();
    for line in LINES.trim().lines() {
        let filled = line.replace("URL", &server.url("")).replace("OTHER", &other.url(""));
        let words =
            shlex::split(&filled.replace("HOST", "127.0.0.1").replace("PORT", &server.port.to_string())).unwrap();
        let [theirs, ours] = [dir.program("curl"), dir.dobara("http")].map(|call| {
            let before = (server.count(), other.count());
            let ran = call.args(&words).input("from\nstdin\n").run();
            assert!(ran.status.success(), "{line}: {}", ran.err);
            let received = [server.requests().split_off(before.0), other.requests().split_off(before.1)];
            assert!(!received.concat().is_empty(), "{line}");
            (received.map(|requests| requests.into_iter().map(comparable).collect::<Vec<_>>()), ran.out)
        });
        if theirs != ours {
            differences.push(format!("{line}\n  curl:   {theirs:?}\n  dobara: {ours:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
