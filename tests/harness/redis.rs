//! A Redis server of a test's own, on loopback.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::closed_port::ClosedPort;
use super::waiting::eventually;

pub struct Redis {
    pub port: u16,
    options: Vec<String>,
    directory: tempfile::TempDir,
    process: Option<Child>,
    _reserved: ClosedPort,
}

impl Redis {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// `{port}` in an option stands for the port.
    pub fn start_with(options: &[&str]) -> Self {
        let options = options.iter().map(|option| option.to_string()).collect();
        let (reserved, directory) = (ClosedPort::for_a_program(), tempfile::tempdir().unwrap());
        let mut redis = Self { port: reserved.port(), options, directory, process: None, _reserved: reserved };
        redis.launch();
        redis
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.path().join("log")).unwrap_or_default()
    }

    fn launch(&mut self) {
        let _ = std::fs::remove_file(self.path().join("log"));
        let port = self.port.to_string();
        // REDIS_SERVER=valkey-server runs the same tests on Valkey.
        let process = Command::new(std::env::var_os("REDIS_SERVER").unwrap_or("redis-server".into()))
            .current_dir(self.path())
            .args(["--bind", "127.0.0.1", "--port", &port, "--save", "", "--logfile", "log"])
            .args(self.options.iter().map(|option| option.replace("{port}", &port)))
            .stdin(Stdio::null())
            .spawn()
            .expect("redis-server is installed");
        self.process = Some(process);
        eventually("redis-server starts or fails", || {
            let ended = self.process.as_mut().unwrap().try_wait().unwrap().is_some();
            assert!(!ended, "redis-server did not start:\n{}", self.log());
            self.log().to_lowercase().contains("ready to accept connections")
        });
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
        self.launch();
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.stop();
    }
}
