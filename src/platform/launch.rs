//! What to start, and how starting or ending it can go wrong.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::process::Command;

use tokio::sync::watch;

use super::LockHandle;
use super::shell::Shell;
use super::stdio::Stream;
use super::system::Redirect;

/// A program to start, which inherits whatever is not set here.
pub struct Launch {
    pub(super) words: Vec<OsString>,
    /// `None` removes the variable.
    pub(super) variables: Vec<(OsString, Option<OsString>)>,
    pub(super) streams: Vec<(Stream, Redirect)>,
    /// The words come from `shell::script_words`. Windows has to pass the script in a form that suits the shell.
    pub is_script: bool,
    /// How many of the words follow the script.
    pub(super) script_arguments: usize,
    pub slot: Option<HeldSlot>,
}

/// Says that a command runs in a bulkhead's slot, so that nothing it starts may outlive a killed dobara.
#[derive(Clone)]
pub struct HeldSlot {
    /// The open file whose lock is the slot, which changes if the file is replaced. On Redis there is none.
    pub lock_file: Option<watch::Receiver<LockHandle>>,
}

/// A process that could not be killed.
pub struct Survivor {
    pub pid: u32,
    pub name: String,
}

pub enum SpawnError {
    /// The program is missing or cannot be run.
    Program(io::Error),
    /// The system would not make a process, which is no fault of the program's.
    System(io::Error),
}

impl Launch {
    pub fn new(words: &[OsString]) -> Self {
        Self {
            words: words.to_vec(),
            variables: Vec::new(),
            streams: Vec::new(),
            is_script: false,
            script_arguments: 0,
            slot: None,
        }
    }

    pub fn program(&self) -> &OsStr {
        self.words.first().map_or(OsStr::new(""), OsString::as_os_str)
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    /// Gives a script its `$1`. Other shells than those of Unix would read a further word as code, so they get none.
    pub fn set_script_argument(&mut self, argument: &str) {
        if self.is_script && self.script_arguments == 0 && Shell::of(self.program()) == Shell::Posix {
            self.words.extend([self.program().to_owned(), argument.into()]);
            self.script_arguments = 2;
        }
    }

    pub fn set_variable(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.retain(|(earlier, _)| earlier != name);
        self.variables.push((name.into(), Some(value.as_ref().into())));
    }

    /// The value that the program will get.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let set = self.variables.iter().rfind(|(own, _)| own == name);
        set.map_or_else(|| std::env::var_os(name), |(_, value)| value.clone())
    }

    pub fn remove_variable(&mut self, name: &OsStr) {
        self.variables.push((name.into(), None));
    }

    pub fn redirect(&mut self, stream: Stream, to: impl Into<Redirect>) {
        self.streams.retain(|(earlier, _)| *earlier != stream);
        self.streams.push((stream, to.into()));
    }

    /// What the program will get as this stream.
    pub fn file_of(&self, stream: Stream) -> io::Result<File> {
        let redirect = self.streams.iter().find(|(own, _)| *own == stream);
        redirect.map_or_else(|| stream.duplicate(), |(_, file)| file.try_clone().map(File::from))
    }

    /// Gives the command its variables and its streams.
    pub(super) fn configure(self, command: &mut Command) {
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        for (stream, file) in self.streams {
            match stream {
                Stream::Stdin => command.stdin(file),
                Stream::Stdout => command.stdout(file),
                Stream::Stderr => command.stderr(file),
            };
        }
    }
}
