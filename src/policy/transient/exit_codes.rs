//! What the manuals of some programs say of their exit codes, which mean the same in every language.

use std::ffi::OsString;
use std::path::Path;

use memchr::memmem;

use super::FailureClass::{self, Permanent, Transient};
use super::tail::PrintedLine;

/// A program whose exit codes are known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Curl,
    Wget,
    Psql,
    Rsync,
    Ssh,
}

impl Program {
    /// The program that these words run, also behind `sudo` or `env`. A script's code may be that of any of its lines.
    pub fn run_by(words: &[OsString]) -> Option<Self> {
        let (first, rest) = words.split_first()?;
        let name = Path::new(first).file_name()?.to_str()?.to_ascii_lowercase();
        match name.strip_suffix(".exe").unwrap_or(&name) {
            "curl" => Some(Self::Curl),
            "wget" => Some(Self::Wget),
            "psql" => Some(Self::Psql),
            "rsync" => Some(Self::Rsync),
            "ssh" => Some(Self::Ssh),
            "sudo" | "env" => Self::run_by(after_options(rest)?),
            _ => None,
        }
    }

    /// The class and the reason that a code stands for. `None` leaves the judgement to the output.
    pub(super) fn meaning(self, code: u32, output: &[PrintedLine]) -> Option<(FailureClass, &'static str)> {
        use Program::*;

        let mentions = |words: &[&str]| {
            output.iter().any(|line| words.iter().any(|word| memmem::find(line.text, word.as_bytes()).is_some()))
        };
        Some(match (self, code) {
            (Curl, 5 | 6) => (Transient, "name resolution failed"),
            (Curl, 7) => (Transient, "could not connect"),
            (Curl, 16 | 55 | 92) => (Transient, "connection reset"),
            // The code is also that of a proxy's refusal, and of a server's demand for a certificate.
            (Curl, 56) if !mentions(&["CONNECT", "alert"]) => (Transient, "connection reset"),
            (Curl, 18 | 52) => (Transient, "connection closed early"),
            (Curl, 28) | (Rsync, 30 | 35) => (Transient, "timed out"),
            (Wget, 4) | (Rsync, 10) => (Transient, "network failure"),
            (Rsync, 24) => (Transient, "concurrent change"),
            // The code is also that of a refused login or certificate, which these untranslated words give away.
            (Psql, 2) if !mentions(&["FATAL", "fe_sendauth", "SSL", "ssl", "ertifi"]) => (Transient, "network failure"),
            // The code is that of any error of ssh's own. Its messages are never translated, so they say more.
            (Ssh, 255) if output.is_empty() => (Transient, "network failure"),
            (Curl, 1..=4 | 48) | (Wget, 2) | (Rsync, 1 | 2 | 4) => (Permanent, "bad usage"),
            (Curl, 58 | 60 | 77 | 83 | 90 | 91) | (Wget, 5) => (Permanent, "bad certificate"),
            (Curl, 67) | (Wget, 6) => (Permanent, "login refused"),
            (Curl, 37 | 78) => (Permanent, "not found"),
            _ => return None,
        })
    }
}

/// The command that follows the options and variables of `sudo` or `env`. An unknown option may take the next word.
fn after_options(mut words: &[OsString]) -> Option<&[OsString]> {
    loop {
        let taken = match &*words.first()?.to_string_lossy() {
            "-u" | "--user" | "--unset" | "-g" | "--group" | "-C" | "-D" | "--chdir" => 2,
            "-" | "--" | "-i" | "--ignore-environment" | "-E" | "--preserve-env" | "-H" | "--set-home" => 1,
            "-n" | "--non-interactive" => 1,
            word if word.starts_with("-S") || word.starts_with("--split-string") => return None,
            word if word.contains('=') => 1,
            word if word.starts_with('-') => return None,
            _ => return Some(words),
        };
        words = words.get(taken..)?;
    }
}
