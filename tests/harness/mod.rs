//! A scratch directory for each test, and a fluent way to run the binary in it.

pub mod http2;
pub mod nginx;
pub mod redis;
pub mod seccomp;
pub mod server;

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

pub const DOBARA: &str = env!("CARGO_BIN_EXE_dobara");

/// Only a hang takes this long. A test that something does not wait makes the wait much longer than this.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The working directory, `HOME` and `TMPDIR` of everything that a test runs.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The binary with these arguments, which are split as a shell would split them.
    pub fn dobara(&self, arguments: &str) -> Call {
        self.program(DOBARA).args(shlex::split(arguments).expect("balanced quotes"))
    }

    /// A shell script, with `dobara` on its `PATH`.
    pub fn sh(&self, script: &str) -> Call {
        self.program("sh").args(["-c", script])
    }

    /// Any program, with a bare environment, default signals and no controlling terminal.
    pub fn program(&self, program: &str) -> Call {
        let mut command = Command::new(program);
        let path = format!("{}:{}", Path::new(DOBARA).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.0.path())
            .env("TMPDIR", self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // SAFETY: these are plain system calls.
        unsafe {
            command.pre_exec(|| {
                for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(nix::unistd::setsid().map(drop)?)
            });
        }
        Call { command, input: None }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// A file's text; empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        eventually(name, || self.exists(name));
    }

    /// The whole lines of a log that have this `event`.
    pub fn events(&self, log: &str, event: &str) -> Vec<Value> {
        let text = self.read(log);
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str::<Value>(line).unwrap()).filter(|line| line["event"] == event).collect()
    }

    /// One field of each such line, as a JSON array.
    pub fn column(&self, log: &str, event: &str, field: &str) -> Value {
        self.events(log, event).iter().map(|line| line[field].clone()).collect()
    }
}

pub struct Call {
    pub command: Command,
    input: Option<Vec<u8>>,
}

impl Call {
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Adds `-c SCRIPT`.
    pub fn script(self, script: &str) -> Self {
        self.args(["-c", script])
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Pipes these bytes to stdin, then closes it.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self.open_stdin()
    }

    /// Makes stdin a pipe that stays open until `Running::stdin` is dropped.
    pub fn open_stdin(mut self) -> Self {
        self.command.stdin(Stdio::piped());
        self
    }

    pub fn spawn(mut self) -> Running {
        let mut child =
            self.command.spawn().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", self.command.get_program()));
        let mut stdin = child.stdin.take();
        if let Some(bytes) = self.input {
            let mut pipe = stdin.take().unwrap();
            std::thread::spawn(move || pipe.write_all(&bytes));
        }
        Running {
            stdin,
            stdout: Collected::from(child.stdout.take()),
            stderr: Collected::from(child.stderr.take()),
            child,
        }
    }

    #[track_caller]
    pub fn run(self) -> Ran {
        self.spawn().finish()
    }
}

/// What a thread has read from a stream so far.
pub struct Collected {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collected {
    pub fn from(stream: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&bytes);
        let reader = std::thread::spawn(move || {
            let Some(mut stream) = stream else { return };
            let mut buffer = vec![0; 65536];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                shared.lock().unwrap().extend_from_slice(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        while !self.text().contains(text) {
            assert!(Instant::now() < deadline, "never saw {text:?} in {:?}", self.text());
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// A process that is killed if the test ends first.
pub struct Running {
    child: Child,
    pub stdin: Option<ChildStdin>,
    pub stdout: Collected,
    pub stderr: Collected,
}

impl Running {
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid()), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        eventually("the process ends", || self.has_ended());
        eventually("its output is closed", || self.stdout.reader.is_finished() && self.stderr.reader.is_finished());
        let bytes = self.stdout.bytes.lock().unwrap().clone();
        Ran { status: self.child.wait().unwrap(), out: self.stdout.text(), err: self.stderr.text(), bytes }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Ran {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
    /// Stdout, byte for byte.
    pub bytes: Vec<u8>,
}

impl Ran {
    #[track_caller]
    fn expect(self, holds: bool, what: String) -> Self {
        let start = |text: &str| text.chars().take(3000).collect::<String>();
        assert!(
            holds,
            "expected {what}\n{}\nstdout: {:?}\nstderr: {}",
            self.status,
            start(&self.out),
            start(&self.err)
        );
        self
    }

    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        let holds = self.status.code() == Some(code);
        self.expect(holds, format!("exit {code}"))
    }

    #[track_caller]
    pub fn killed_by(self, signal: Signal) -> Self {
        let holds = self.status.signal() == Some(signal as i32);
        self.expect(holds, format!("death by {signal}"))
    }

    #[track_caller]
    pub fn stdout(self, text: &str) -> Self {
        let holds = self.out == text;
        self.expect(holds, format!("stdout {text:?}"))
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Self {
        let holds = self.out.contains(text);
        self.expect(holds, format!("{text:?} on stdout"))
    }

    #[track_caller]
    pub fn stderr(self, text: &str) -> Self {
        let holds = self.err == text;
        self.expect(holds, format!("stderr {text:?}"))
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Self {
        let holds = self.err.contains(text);
        self.expect(holds, format!("{text:?} on stderr"))
    }

    #[track_caller]
    pub fn stderr_lacks(self, text: &str) -> Self {
        let holds = !self.err.contains(text);
        self.expect(holds, format!("no {text:?} on stderr"))
    }

    /// A usage error or dobara's own failure, whose message has this in it.
    #[track_caller]
    pub fn refused(self, text: &str) -> Self {
        self.code(125).stdout("").stderr_has(text)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in {:?}\n{}", self.out, self.err))
    }
}
