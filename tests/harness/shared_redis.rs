//! Redis for Windows, which has no server to start. Each test takes a database of its own on a server that is running.
//!
//! Start an empty one on loopback, with `redis-server --port PORT --databases 256`, and set `TEST_REDIS_PORT`.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

pub struct Redis {
    url: String,
}

impl Redis {
    pub fn start() -> Self {
        static NEXT_DATABASE: AtomicU32 = AtomicU32::new(1);
        let port = std::env::var("TEST_REDIS_PORT").expect("TEST_REDIS_PORT is the port of a server for the tests");
        let next = || Self { url: format!("redis://127.0.0.1:{port}/{}", NEXT_DATABASE.fetch_add(1, SeqCst)) };
        // An earlier test program may have used some. Past the last database, the query fails.
        std::iter::repeat_with(next).find(|redis| redis.query::<u64>(&["DBSIZE"]) == 0).unwrap()
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn query<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }
}
