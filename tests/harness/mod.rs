//! A scratch directory for each test, and a fluent way to run the binary in it.

mod closed_port;
pub mod http2;
#[cfg(unix)]
pub mod nginx;
#[cfg(unix)]
pub mod postgres;
#[allow(dead_code, unused_imports, reason = "the helper program uses the rest")]
mod process;
#[cfg_attr(windows, path = "shared_redis.rs")]
pub mod redis;
#[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
pub mod seccomp;
pub mod server;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod waiting;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{PipeReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::Value;

use self::process::Process;
pub use self::system::{DEFAULT_SHELL, DEFAULT_STATE, NULL_DEVICE, TEMPORARY, USERS_PROFILES};
pub use self::waiting::{PATIENCE, eventually};

/// The binary under test: the one that cargo built, unless `TEST_BINARY` names another.
pub fn binary() -> PathBuf {
    let path = std::env::var_os("TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_dobara").into());
    let path = std::path::absolute(path).unwrap();
    // Scripts find it on the `PATH` by this name.
    assert!(path.is_file() && path.file_stem().unwrap() == "dobara", "{path:?} is not a file named dobara");
    path
}

/// The program in `tests/helper`.
pub fn helper() -> PathBuf {
    std::path::absolute(env!("CARGO_BIN_EXE_helper")).unwrap()
}

static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let mut directories = Vec::from([binary(), helper()].map(|program| program.parent().unwrap().to_owned()));
    #[cfg(windows)]
    directories.push(system::unix_tools());
    directories.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    std::env::join_paths(directories).unwrap()
});

/// The working directory, home and temporary directory of everything that a test runs.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The binary with these arguments, which are split as a shell would split them.
    pub fn dobara(&self, arguments: &str) -> Call {
        self.program(binary()).args(shlex::split(arguments).expect("balanced quotes"))
    }

    /// Any program, with a bare environment, and `dobara` and `helper` on its `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Call {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("PATH", &*PATH);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        system::isolate(&mut command, self.0.path());
        Call { command, input: None, merged: None }
    }

    /// Another process makes the copy, because a child that is forked while we write it would keep it from being run.
    #[cfg(unix)]
    pub fn copy_binary(&self) {
        self.program("cp").arg(binary()).arg("dobara").run().code(0);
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

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Opens a file as `<` does.
    pub fn open(&self, name: &str) -> File {
        File::open(self.path(name)).unwrap()
    }

    /// Opens a file as `>` does.
    pub fn create(&self, name: &str) -> File {
        File::create(self.path(name)).unwrap()
    }

    /// dobara under faketime. That has no effect on a static binary, so this is always the one that cargo built.
    #[cfg(target_os = "linux")]
    pub fn dobara_at(&self, clock: &str) -> Call {
        self.program("faketime").args(["-f", clock, env!("CARGO_BIN_EXE_dobara")])
    }

    /// Opens a file as `>>` does.
    pub fn append(&self, name: &str) -> File {
        File::options().create(true).append(true).open(self.path(name)).unwrap()
    }

    /// The names in a directory, sorted, with spaces between them.
    pub fn list(&self, directory: &str) -> String {
        let entries = self.path(directory).read_dir().unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names.join(" ")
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

/// The process that noted itself in this file, with the helper's `note`. It is killed when the test ends.
pub struct Noted(Process);

impl Noted {
    #[track_caller]
    pub fn read(dir: &Scratch, file: &str) -> Self {
        eventually(file, || dir.read(file).ends_with('\n'));
        Self(Process::noted(&dir.read(file)))
    }
}

impl std::ops::Deref for Noted {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.0
    }
}

impl Drop for Noted {
    fn drop(&mut self) {
        if self.exists() {
            self.kill();
        }
    }
}

pub struct Call {
    pub command: Command,
    input: Option<Vec<u8>>,
    merged: Option<PipeReader>,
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

    /// Adds the helper program as the command, with these steps.
    pub fn steps(self, steps: &str) -> Self {
        self.args(["--", "helper", steps])
    }

    /// Puts this directory first on the `PATH`.
    pub fn searching(self, directory: &str) -> Self {
        let directories = [PathBuf::from(directory)].into_iter().chain(std::env::split_paths(&*PATH));
        self.env("PATH", std::env::join_paths(directories).unwrap())
    }

    pub fn within(mut self, directory: impl AsRef<Path>) -> Self {
        self.command.current_dir(directory);
        self
    }

    pub fn stdin(mut self, from: impl Into<Stdio>) -> Self {
        self.command.stdin(from);
        self
    }

    pub fn stdout_to(mut self, to: impl Into<Stdio>) -> Self {
        self.command.stdout(to);
        self
    }

    pub fn stderr_to(mut self, to: impl Into<Stdio>) -> Self {
        self.command.stderr(to);
        self
    }

    /// Gives stdout and stderr one pipe, as `2>&1` does. Its bytes count as stdout.
    pub fn merged(mut self) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        self.merged = Some(reader);
        self.stdout_to(writer.try_clone().unwrap()).stderr_to(writer)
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
            arguments: format!("{:?}", self.command.get_args().collect::<Vec<_>>()),
            stdin,
            stdout: self
                .merged
                .map_or_else(|| Collected::from(child.stdout.take()), |pipe| Collected::from(Some(pipe))),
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
    arguments: String,
    child: Child,
    pub stdin: Option<ChildStdin>,
    pub stdout: Collected,
    pub stderr: Collected,
}

impl Running {
    /// Ends it in a way that it cannot catch.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        eventually("the process ends", || self.has_ended());
        eventually("its output is closed", || self.stdout.reader.is_finished() && self.stderr.reader.is_finished());
        let bytes = self.stdout.bytes.lock().unwrap().clone();
        Ran {
            arguments: self.arguments.clone(),
            status: self.child.wait().unwrap(),
            out: self.stdout.text(),
            err: self.stderr.text(),
            bytes,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Ran {
    arguments: String,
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
            "expected {what}\narguments: {}\n{}\nstdout: {:?}\nstderr: {}",
            start(&self.arguments),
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
