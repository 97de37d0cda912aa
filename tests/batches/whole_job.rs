//! A whole job against an API that does everything wrong that a real one does.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::{numbers, sorted};
use crate::harness::server::{Reply, Request, Server};
use crate::harness::{Scratch, eventually};

const ITEMS: usize = 2000;
const MISSING_EVERY: usize = 250;
const LIMIT_A_SECOND: f64 = 200.0;
const BURST: f64 = 10.0;
const REQUESTS_A_TOKEN: usize = 300;
const OUTAGE_AFTER: usize = 600;
const OUTAGE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Api {
    /// A leaky bucket, as in nginx's `limit_req`.
    excess: f64,
    last: Option<Instant>,
    outage_began: Option<Instant>,
    /// A token is a row of `x`. One that is no longer than this has expired.
    expired_length: usize,
    served: usize,
    limited: usize,
    unauthorized: usize,
    during_outage: usize,
}

impl Api {
    fn answer(&mut self, request: &Request) -> Reply {
        let now = Instant::now();
        if self.served >= OUTAGE_AFTER && now < *self.outage_began.get_or_insert(now) + OUTAGE {
            self.during_outage += 1;
            return Reply::status(502);
        }
        let leaked = self.last.replace(now).map_or(0.0, |last| (now - last).as_secs_f64() * LIMIT_A_SECOND);
        self.excess = (self.excess - leaked).max(0.0);
        if self.excess > BURST {
            self.limited += 1;
            return Reply::status(429);
        }
        self.excess += 1.0;
        let token_length = request.header("authorization").unwrap().matches('x').count();
        if token_length <= self.expired_length {
            self.unauthorized += 1;
            return Reply::status(401);
        }
        self.served += 1;
        if self.served.is_multiple_of(REQUESTS_A_TOKEN) {
            self.expired_length = token_length;
        }
        let id: usize = request.target.strip_prefix("/items/").unwrap().parse().unwrap();
        if id.is_multiple_of(MISSING_EVERY) { Reply::status(404) } else { Reply::ok(format!("{id}\n")) }
    }
}

#[test]
fn every_result_arrives_once_through_a_hidden_limit_404s_expiring_tokens_an_outage_and_ctrl_c() {
    let (dir, api) = (Scratch::new(), Arc::new(Mutex::new(Api::default())));
    let shared = Arc::clone(&api);
    let server = Server::start(move |request| shared.lock().unwrap().answer(request));
    dir.write("ids", numbers(ITEMS));
    let job = || {
        let flags = "http --each ids -j 16 --rate auto --journal done -n 20 --breaker 5 --cooldown 300ms \
                     --bearer-command 'helper append tokens print x, cat tokens'";
        dir.dobara(flags).arg(server.url("/items/{}")).stdout_to(dir.append("results"))
    };
    let wait_until_served = |count: usize| {
        (100..=count)
            .step_by(100)
            .for_each(|step| eventually("the job goes on", || api.lock().unwrap().served >= step));
    };

    let first = job().spawn();
    wait_until_served(ITEMS / 2);
    first.interrupt(Signal::SIGINT).stderr_has("the breaker went from closed to open").stderr_has("stopped early");
    assert!(dir.read("results").lines().count() < ITEMS - ITEMS / MISSING_EVERY);

    let second = job().spawn();
    wait_until_served(ITEMS);
    let summary = second.finish().code(123).stderr_has("dobara: 8 of ").err;
    assert!(summary.ends_with("dobara:   status 404: 250, 500, 750, 1000, 1250, 1500, 1750, 2000\n"), "{summary}");
    let found: String =
        (1..=ITEMS).filter(|id| !id.is_multiple_of(MISSING_EVERY)).map(|id| format!("{id}\n")).collect();
    assert!(sorted(&dir.read("results")) == sorted(&found));

    let Api { limited, unauthorized, during_outage, .. } = *api.lock().unwrap();
    assert!(limited < ITEMS / 10 && unauthorized > 0 && (5..50).contains(&during_outage));
    // One run of the script for each token that expired, and one or two for each invocation.
    assert!(dir.read("tokens").len() <= ITEMS / REQUESTS_A_TOKEN + 4);
}
