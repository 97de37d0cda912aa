//! A whole job against an API that does everything wrong that a real one does.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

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
    /// The reply to a request that is turned away.
    fn refusal(&mut self, request: &Request) -> Option<Reply> {
        let now = Instant::now();
        if self.served >= OUTAGE_AFTER && now < *self.outage_began.get_or_insert(now) + OUTAGE {
            self.during_outage += 1;
            return Some(Reply::status(502));
        }
        let leaked = self.last.replace(now).map_or(0.0, |last| (now - last).as_secs_f64() * LIMIT_A_SECOND);
        self.excess = (self.excess - leaked).max(0.0);
        if self.excess > BURST {
            self.limited += 1;
            return Some(Reply::status(429));
        }
        self.excess += 1.0;
        let token_length = request.header("authorization").unwrap().matches('x').count();
        if token_length <= self.expired_length {
            self.unauthorized += 1;
            return Some(Reply::status(401));
        }
        self.served += 1;
        if self.served.is_multiple_of(REQUESTS_A_TOKEN) {
            self.expired_length = token_length;
        }
        None
    }
}

fn id_of(request: &Request) -> usize {
    request.target.rsplit('/').next().unwrap().parse().unwrap()
}

fn wait_until_served(api: &Mutex<Api>, count: usize) {
    (100..=count).step_by(100).for_each(|step| eventually("the job goes on", || api.lock().unwrap().served >= step));
}

#[test]
fn every_result_arrives_once_through_a_hidden_limit_404s_expiring_tokens_an_outage_and_ctrl_c() {
    let (dir, api) = (Scratch::new(), Arc::new(Mutex::new(Api::default())));
    let shared = Arc::clone(&api);
    let server = Server::start(move |request| {
        shared.lock().unwrap().refusal(request).unwrap_or_else(|| match id_of(request) {
            id if id.is_multiple_of(MISSING_EVERY) => Reply::status(404),
            id => Reply::ok(format!("{id}\n")),
        })
    });
    dir.write("ids", numbers(ITEMS));
    let job = || {
        let flags = "http --each ids -j 16 --rate auto --journal done -n 20 --breaker 5 --cooldown 300ms \
                     --bearer-command 'helper append tokens print x, cat tokens'";
        dir.dobara(flags).arg(server.url("/items/{}")).stdout_to(dir.append("results"))
    };

    let first = job().spawn();
    wait_until_served(&api, ITEMS / 2);
    first.interrupt(Signal::SIGINT).stderr_has("the breaker went from closed to open").stderr_has("stopped early");
    assert!(dir.read("results").lines().count() < ITEMS - ITEMS / MISSING_EVERY);

    let second = job().spawn();
    wait_until_served(&api, ITEMS);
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

/// Posts a spreadsheet's rows with one command line, which is ended by TERM, then by KILL, and then runs to its end.
fn post_a_spreadsheet(honours_keys: bool, flags: impl Fn(&Server) -> String) {
    let name = |id: usize| format!("Zoë \"{id}\"; a,b\nsecond line");
    let rows: String = (1..=ITEMS).map(|id| format!("{id:05};\"{}\"\r\n", name(id).replace('"', "\"\""))).collect();
    let dir = Scratch::new();
    dir.write("Users.CSV", format!("\u{feff}All users;\r\n;\r\nID; Name\r\n{rows};\r\n"));

    let (api, stored) = (Arc::new(Mutex::new(Api::default())), Arc::new(Mutex::new(BTreeMap::<_, Vec<Value>>::new())));
    let (shared_api, shared_rows, keys) = (Arc::clone(&api), Arc::clone(&stored), Mutex::new(HashSet::new()));
    let server = Server::start(move |request| {
        let mut rows = shared_rows.lock().unwrap();
        if request.method == "GET" {
            return Reply::status(if rows.contains_key(&id_of(request)) { 200 } else { 404 });
        }
        shared_api.lock().unwrap().refusal(request).unwrap_or_else(|| {
            if !honours_keys || keys.lock().unwrap().insert(request.header("idempotency-key").unwrap().to_owned()) {
                rows.entry(id_of(request)).or_default().push(serde_json::from_str(&request.text()).unwrap());
            }
            Reply::status(201)
        })
    });
    let job = || {
        let own = r#"http --each Users.CSV --key {.id} --journal done --json '{"id":"{.id}","name":"{.name}"}'
                     -j 16 --rate auto -n 20 --breaker 5 --cooldown 300ms
                     --bearer-command 'helper append tokens print x, cat tokens'"#;
        dir.dobara(&format!("{own} {}", flags(&server))).arg(server.url("/users/{.id}")).spawn()
    };

    for (served, signal) in [(ITEMS / 2, Signal::SIGTERM), (ITEMS * 3 / 4, Signal::SIGKILL)] {
        let running = job();
        wait_until_served(&api, served);
        running.interrupt(signal);
        // A request that the server reads only now must not be stored after the next invocation has asked for it.
        api.lock().unwrap().expired_length = dir.read("tokens").len();
    }
    let last = job();
    wait_until_served(&api, ITEMS);
    last.finish().code(0);
    let expected = (1..=ITEMS).map(|id| (id, vec![json!({"id": format!("{id:05}"), "name": name(id)})]));
    assert!(*stored.lock().unwrap() == expected.collect());
    let Api { limited, unauthorized, during_outage, .. } = *api.lock().unwrap();
    assert!(limited > 0 && unauthorized > 0 && during_outage > 0 && !dir.read("done").contains("Zoë"));
}

#[test]
fn every_row_of_a_spreadsheet_is_stored_once_by_an_api_that_honours_idempotency_keys() {
    post_a_spreadsheet(true, |_| "--idempotency-key auto".into());
}

#[test]
fn every_row_of_a_spreadsheet_is_stored_once_by_an_api_that_can_only_be_asked() {
    post_a_spreadsheet(false, |server| {
        let check = format!("http -qf {}$DOBARA_FIELD_ID", server.url("/users/"));
        format!("--retry-unsafe --done-if '{} {check}'", crate::harness::binary().display())
    });
}
