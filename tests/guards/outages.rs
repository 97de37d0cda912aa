//! Redis down, frozen, restarted or out of reach.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use nix::sys::signal::Signal;

use super::Site;
use crate::harness::eventually;

/// A way to the server that can start to drop everything, as a broken network does.
struct Cable {
    url: String,
    cut: Arc<AtomicBool>,
}

impl Cable {
    fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let cable = Self { url: format!("redis://{}", listener.local_addr().unwrap()), cut: Arc::default() };
        let cut = Arc::clone(&cable.cut);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take(20) {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
                for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    let (cut, mut buffer) = (Arc::clone(&cut), [0; 16384]);
                    std::thread::spawn(move || {
                        while let Ok(count @ 1..) = from.read(&mut buffer) {
                            if !cut.load(SeqCst) && to.write_all(&buffer[..count]).is_err() {
                                return;
                            }
                        }
                    });
                }
            }
        });
        cable
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_holder_that_is_cut_off_is_dead_before_its_slot_passes_on() {
    let site = Site::on_redis();
    let cable = Cable::to(site.redis().port);
    let stubborn = "trap 'touch asked' TERM; echo $$ > pid; echo started; while :; do sleep 0.05 || :; done";
    let holder =
        site.call(&format!("--lock --lease 6s --kill-after 1h --state {}", cable.url)).script(stubborn).spawn();
    holder.stdout.wait_for("started");
    let waiter = site.queue("--lock --queue 1 -c '! kill -0 $(cat pid)'");
    cable.cut.store(true, SeqCst);
    waiter.finish().code(0);
    holder.finish().code(125).stderr_has("lost the lease");
    assert!(site.scratch.exists("asked"));
}

#[test]
#[ignore = "needs redis-server"]
fn down_before_the_run_is_for_state_errors_to_decide() {
    let mut site = Site::on_redis();
    site.redis.as_mut().unwrap().stop();
    site.run("--lock --fallback 'echo fell' echo ran").refused("Redis at 127.0.0.1");
    site.run("--lock --state-errors ignore echo ran").code(0).stdout("ran\n").stderr_has("running unguarded");
    site.dobara("status").run().refused("Redis at 127.0.0.1");
}

#[test]
#[ignore = "needs redis-server"]
fn down_after_the_start_leaves_the_status_alone() {
    let mut site = Site::on_redis();
    let holders = [0, 7].map(|code| (site.hold("--concurrency 2 --breaker 1 --lease 1h"), code));
    site.redis.as_mut().unwrap().stop();
    for (holder, code) in holders {
        holder.end(code).code(code).stderr_has("warning: cannot use the state");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_periods_only_run_outlives_an_outage() {
    let mut site = Site::on_redis();
    let holder = site.hold("--once-per 5200w --lease 3s");
    site.redis.as_mut().unwrap().stop();
    holder.0.stderr.wait_for("the job goes on");
    holder.end(0).code(0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_frozen_server_holds_nothing_up_for_long() {
    let site = Site::on_redis();
    let (long_job, short_job) = (site.hold("--lock"), site.hold("--breaker 1"));
    site.redis().signal(Signal::SIGSTOP);
    let [newcomer, hurried] = ["echo ran", "--total-timeout 200ms echo ran"].map(|words| site.call(words).spawn());
    short_job.end(0).code(0).stderr_has("no reply within 3s");
    newcomer.finish().refused("no reply within 3s");
    hurried.finish().code(124).stdout("");
    long_job.0.finish().code(125).stderr_has("could not be renewed");
    site.redis().signal(Signal::SIGCONT);
    site.run("--lock --queue 1 true").code(0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_holder_and_a_waiter_outlive_a_restart() {
    let mut site = Site::on_redis();
    let holder = site.hold("--lock --lease 10s");
    let waiter = site.queue("--lock --lease 10s --queue 1 echo ran");
    // Otherwise the waiter could find the new server empty before the holder does.
    waiter.signal(Signal::SIGSTOP);
    site.redis.as_mut().unwrap().restart();
    site.wait_until("running", 1);
    waiter.signal(Signal::SIGCONT);
    site.wait_until("queued", 1);
    holder.end(0).code(0).stderr("");
    waiter.finish().code(0).stdout("ran\n");
}

#[test]
#[ignore = "needs redis-server"]
fn a_holder_whose_slot_was_taken_after_a_restart_stops() {
    let mut site = Site::on_redis();
    let mut holder = site.hold("--lock --lease 10s").0;
    holder.signal(Signal::SIGSTOP);
    site.redis.as_mut().unwrap().restart();
    let usurper = site.hold("--lock");
    holder.signal(Signal::SIGCONT);
    eventually("the first holder stops", || holder.has_ended());
    holder.finish().code(125).stderr_has("lost the lease");
    assert_eq!(site.status()["running"], 1);
    usurper.end(0).code(0);
}

#[test]
#[ignore = "needs redis-server"]
fn writers_that_die_in_their_line_hold_no_one_up_for_long() {
    let site = Site::on_redis();
    let (seconds, _): (u64, u64) = site.redis().query(&["TIME"]);
    for number in 1..=50 {
        let (dead, lapses) = (format!("dead{number}.1"), ((seconds + 2) * 1000).to_string());
        site.redis().query::<()>(&["ZADD", "dobara:v1:{x}:turn-line", &lapses, &dead]);
        site.redis().query::<()>(&["ZADD", "dobara:v1:{x}:turn-order", &number.to_string(), &dead]);
    }
    assert_eq!(site.crowd(5, "--concurrency 5 --breaker 9 false"), [1; 5]);
    assert_eq!(site.status()["failures"], 5);
}
