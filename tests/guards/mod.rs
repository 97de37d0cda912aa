//! The shared guards, with real competing processes.

/// Runs each test of a `Site` once in a directory and once on Redis.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn file() {
                super::$test(&crate::guards::Site::in_directory());
            }

            #[test]
            #[ignore = "needs redis-server"]
            fn redis() {
                super::$test(&crate::guards::Site::on_redis());
            }
        }
    )*};
}

mod auto_rate;
mod batches;
mod breaker;
mod bulkhead;
mod cache;
mod cron;
mod directory;
#[cfg(unix)]
mod fleet;
mod history;
mod limits;
#[cfg(unix)]
mod lock_file;
mod once_per;
#[cfg(unix)]
mod outages;
#[cfg(unix)]
mod owners;
mod requests;
mod status;
mod waits;

use std::io::Write;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::harness::redis::Redis;
use crate::harness::{Call, Ran, Running, Scratch, eventually};

/// A store, and runs that share the name `x` in it.
pub struct Site {
    scratch: Scratch,
    redis: Option<Redis>,
}

impl Site {
    fn in_directory() -> Self {
        Self { scratch: Scratch::new(), redis: None }
    }

    fn on_redis() -> Self {
        Self { scratch: Scratch::new(), redis: Some(Redis::start()) }
    }

    #[cfg(unix)]
    fn redis(&self) -> &Redis {
        self.redis.as_ref().unwrap()
    }

    fn dobara(&self, arguments: &str) -> Call {
        let state = self.redis.as_ref().map_or_else(|| "state".into(), Redis::url);
        self.scratch.dobara(arguments).env("DOBARA_STATE", state)
    }

    /// One attempt under the name `x`, unless the arguments say otherwise.
    fn call(&self, arguments: &str) -> Call {
        let settings = [("DOBARA_NAME", "x"), ("DOBARA_ATTEMPTS", "1"), ("DOBARA_DELAY", "0"), ("DOBARA_LEASE", "4s")];
        settings.into_iter().fold(self.dobara(arguments), |call, (name, value)| call.env(name, value))
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> Ran {
        self.call(arguments).run()
    }

    /// A run whose command, once started, goes on until it is told how to end.
    fn start(&self, options: &str) -> Holder {
        Holder(self.call(options).steps("echo started, read, exit @LINE").open_stdin().spawn())
    }

    #[track_caller]
    fn hold(&self, options: &str) -> Holder {
        let holder = self.start(options);
        holder.0.stdout.wait_for("started");
        holder
    }

    /// Starts a run and waits until it stands in line.
    #[track_caller]
    fn queue(&self, arguments: &str) -> Running {
        let before = self.status()["queued"].as_u64().unwrap_or(0);
        let waiter = self.call(arguments).spawn();
        self.wait_until("queued", before + 1);
        waiter
    }

    /// Runs so many at once, and returns their statuses in ascending order.
    fn crowd(&self, count: usize, arguments: &str) -> Vec<i32> {
        let runs: Vec<_> = (0..count).map(|_| self.call(arguments).spawn()).collect();
        let mut codes: Vec<_> = runs.into_iter().map(|run| run.finish().status.code().unwrap()).collect();
        codes.sort();
        codes
    }

    /// `Null` until the name has run.
    fn status(&self) -> Value {
        let ran = self.dobara("status x --json").run();
        let status = ran.json()[0].clone();
        ran.code(if status.is_null() { 125 } else { 0 });
        status
    }

    #[track_caller]
    fn wait_until(&self, field: &str, value: impl Into<Value>) {
        let value = value.into();
        eventually(&format!("{field} is {value}"), || self.status()[field] == value);
    }

    fn lines(&self, file: &str) -> usize {
        self.scratch.read(file).lines().count()
    }

    fn record(&self) -> Value {
        let json = match &self.redis {
            Some(redis) => redis.query(&["HGET", "dobara:v1:{x}:record", "json"]),
            None => self.scratch.read("state/x.json"),
        };
        serde_json::from_str(&json).unwrap()
    }

    /// How many blobs of this kind are stored for `x`.
    fn blobs(&self, kind: &str) -> usize {
        match &self.redis {
            Some(redis) => redis.query(&["HLEN", &format!("dobara:v1:{{x}}:{kind}")]),
            None => {
                let files = std::fs::read_dir(self.scratch.path(&format!("state/x.{kind}"))).unwrap();
                files.filter(|file| file.as_ref().unwrap().file_name().len() >= 16).count()
            }
        }
    }

    /// Stands in for the passing of time, so that no test races a clock.
    fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut record = self.record();
        change(&mut record);
        let json = record.to_string();
        match &self.redis {
            Some(redis) => redis.query(&["HSET", "dobara:v1:{x}:record", "json", &json, "revision", &json]),
            None => {
                self.scratch.write("edited", json);
                std::fs::rename(self.scratch.path("edited"), self.scratch.path("state/x.json")).unwrap();
            }
        }
    }

    fn end_cooldown(&self) {
        self.edit(|record| record["breaker"]["retry_at"] = "2020-01-01T00:00:00Z".into());
    }
}

struct Holder(Running);

impl Holder {
    #[track_caller]
    fn end(mut self, code: i32) -> Ran {
        writeln!(self.0.stdin.take().unwrap(), "{code}").unwrap();
        self.0.finish()
    }
}

fn time(value: &Value) -> SystemTime {
    humantime::parse_rfc3339(value.as_str().unwrap()).unwrap()
}

fn time_until(value: &Value) -> Duration {
    time(value).duration_since(SystemTime::now()).unwrap_or_default()
}

/// The most jobs that ran at once, in a file of `+` at each start and `-` at each end.
fn peak(trace: &str) -> i32 {
    let running = trace.lines().scan(0, |running, line| {
        *running += if line == "+" { 1 } else { -1 };
        Some(*running)
    });
    running.max().unwrap()
}
