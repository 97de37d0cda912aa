//! Waits of minutes that no flag asks for. They are read from a message, or run on a fast clock.

use super::http;
use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

fn secondary_limit(status: u16) -> Reply {
    let reply = Reply::status(status).header("x-ratelimit-remaining", 4000).header("x-ratelimit-reset", 3000);
    reply.body(r#"{"message":"You have exceeded a secondary rate limit. Please wait a few minutes."}"#)
}

#[test]
fn githubs_secondary_rate_limit_asks_for_a_minute() {
    let dir = Scratch::new();
    for (status, flags) in [(403, ""), (429, ""), (403, "-f"), (429, "-f"), (403, "-d a=1")] {
        let server = Server::script([secondary_limit(status)]);
        http(&dir, &server, &format!("--max-retry-after 59s {flags} URL")).run().code(22).stderr_has("a wait of 1m,");
    }
    let server = Server::script([secondary_limit(403).header("Retry-After-Ms", 1), Reply::ok("ok")]);
    http(&dir, &server, "--max-retry-after 59s URL").run().code(0).stdout("ok");
    let server = Server::script([Reply::status(403).body("forbidden")]);
    http(&dir, &server, "URL").run().code(22).stderr_has("not a transient failure");
}

#[cfg(target_os = "linux")]
mod fast_clock {
    use std::io::Write;
    use std::sync::{Arc, OnceLock};

    use serde_json::json;

    use super::*;
    use crate::harness::Call;

    /// A minute passes in 0.3 seconds.
    fn http(dir: &Scratch, server: &Server, flags: &str) -> Call {
        let call = dir.dobara_at("+0 x200");
        call.args(["http", "--connect-timeout", "1h"]).args(flags.split_whitespace()).arg(server.url("/"))
    }

    #[test]
    #[ignore = "needs faketime"]
    fn a_secondary_rate_limit_that_lasts_doubles_the_wait() {
        let (dir, server) = (Scratch::new(), Server::script([secondary_limit(403)]));
        // The condition makes dobara wait for the error's body, however fast the clock runs.
        let flags = "-n 3 --jitter none --stop-on body:never --log log";
        http(&dir, &server, flags).run().code(22);
        assert_eq!(dir.column("log", "attempt", "delay_ms"), json!([60_000, 120_000, null]));
    }

    #[test]
    #[ignore = "needs faketime"]
    fn a_stalled_body_times_out_unless_it_is_a_stream_or_has_its_own_limit() {
        let (dir, goes_on) = (Scratch::new(), Arc::new(OnceLock::new()));
        let signal = Arc::clone(&goes_on);
        let stalled = Server::script([Reply::with(move |stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n01")?;
            signal.wait();
            stream.write_all(b"23")
        })]);
        let patient = ["-N", "--idle-timeout 0", "-t 1d", "-m 1d", "--total-timeout 1d"]
            .map(|flags| http(&dir, &stalled, &format!("-n 1 {flags}")).spawn());
        stalled.wait_for(patient.len());
        http(&dir, &stalled, "-n 2 --log log").run().code(28).stderr_has("idle timeout");
        assert!(dir.events("log", "attempt")[0]["duration_ms"].as_u64().unwrap() >= 300_000);
        goes_on.set(()).unwrap();
        for running in patient {
            running.finish().code(0).stdout("0123");
        }
    }
}
