//! A Redis server of a test's own, on a free loopback port.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub struct Redis {
    pub port: u16,
    options: Vec<String>,
    directory: tempfile::TempDir,
    process: Option<Child>,
}

impl Redis {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// `{port}` in an option stands for the port.
    pub fn start_with(options: &[&str]) -> Self {
        let options = options.iter().map(|option| option.to_string()).collect();
        let mut redis = Self { port: 0, options, directory: tempfile::tempdir().unwrap(), process: None };
        // Another test may take the port between our look and the server's bind.
        for _ in 0..10 {
            redis.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            if redis.launch() {
                return redis;
            }
        }
        panic!("redis-server did not start:\n{}", redis.log());
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.path().join("log")).unwrap_or_default()
    }

    fn launch(&mut self) -> bool {
        let _ = std::fs::remove_file(self.path().join("log"));
        let port = self.port.to_string();
        // REDIS_SERVER=valkey-server runs the same tests on Valkey.
        let mut process = Command::new(std::env::var_os("REDIS_SERVER").unwrap_or("redis-server".into()))
            .current_dir(self.path())
            .args(["--bind", "127.0.0.1", "--port", &port, "--save", "", "--logfile", "log"])
            .args(self.options.iter().map(|option| option.replace("{port}", &port)))
            .stdin(Stdio::null())
            .spawn()
            .expect("redis-server is installed");
        let began = Instant::now();
        while process.try_wait().unwrap().is_none() {
            let ready = self.log().to_lowercase().contains("ready to accept connections");
            if ready && TcpStream::connect(("127.0.0.1", self.port)).is_ok() {
                self.process = Some(process);
                return true;
            }
            if began.elapsed() > Duration::from_secs(30) {
                let _ = process.kill();
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        false
    }

    /// The server's working directory.
    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn query<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.as_ref().unwrap().id() as i32), signal).unwrap();
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// On the same port, with no data.
    pub fn restart(&mut self) {
        self.stop();
        assert!((0..10).any(|_| self.launch()), "{}", self.log());
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.stop();
    }
}
