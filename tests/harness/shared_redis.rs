//! Redis for Windows, which has no server to start. Each test takes a database of its own on a server that is running.
//!
//! Start an empty one on loopback, with `redis-server --port PORT --databases 256`, and set `TEST_REDIS_PORT`.

pub struct Redis {
    url: String,
}

impl Redis {
    pub fn start() -> Self {
        let port = std::env::var("TEST_REDIS_PORT").expect("TEST_REDIS_PORT is the port of a server for the tests");
        let database = |number: u32| Self { url: format!("redis://127.0.0.1:{port}/{number}") };
        // The server keeps the count, since each test may be a process of its own.
        let redis = database(database(0).query(&["INCR", "databases taken"]));
        assert_eq!(redis.query::<u64>(&["DBSIZE"]), 0, "{} is not empty", redis.url);
        redis
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn query<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }
}
