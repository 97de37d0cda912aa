//! `cargo test` and cargo-nextest: both start each test program through the target's runner, which is dobara.

mod libtest;
mod nextest;
mod users_runner;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context, Result};

use super::session::Session;
use super::wrapper::{self, JoinedSession};
use super::{Adapter, Wrapper};
use crate::exit::Exit;
use crate::platform::stand_in::directory_of_parent;

const WRAPPER: &str = "--as-cargo-runner";
const LINK: &str = "dobara-cargo-runner";

pub struct Cargo;

impl Adapter for Cargo {
    fn install(&self, session: &mut Session) -> Result<()> {
        let mut program = env::current_exe()?.into_os_string();
        // Cargo splits the variable at blanks and knows no quotes, so such a path is reached through the `PATH`.
        if program.to_str().is_none_or(|path| path.contains(char::is_whitespace)) {
            let link = session.link_dobara(LINK)?;
            let separator = if cfg!(windows) { ";" } else { ":" };
            session.append_to_variable("PATH", separator, link.parent().unwrap_or(&link));
            program = LINK.into();
        }
        for triple in triples() {
            let variable = format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace('-', "_"));
            let users = session.variable(&variable).unwrap_or_default();
            let users = users.to_string_lossy();
            if !users.contains(WRAPPER) {
                let count = users.split_whitespace().count();
                let runner = format!("{} {WRAPPER} {triple} {count} {users}", program.display());
                session.set_variable(&variable, runner.trim_end());
            }
        }
        Ok(())
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some((WRAPPER, wrap))
    }
}

/// The targets whose programs this machine runs. A project's need not be the one that dobara was built for.
fn triples() -> Vec<String> {
    let processor = if env::consts::ARCH == "x86" { "i686" } else { env::consts::ARCH };
    match env::consts::OS {
        "linux" => ["gnu", "musl"].map(|library| format!("{processor}-unknown-linux-{library}")).into(),
        "windows" => ["msvc", "gnu"].map(|library| format!("{processor}-pc-windows-{library}")).into(),
        "macos" => ["aarch64", "x86_64"].map(|processor| format!("{processor}-apple-darwin")).into(),
        system => vec![format!("{processor}-unknown-{system}")],
    }
}

/// The triple, the number of words in the user's variable, those words, and the program's own.
fn parse(arguments: &[OsString]) -> Option<(&str, &[OsString], &Path, &[OsString])> {
    let [triple, count, rest @ ..] = arguments else { return None };
    let (runner, rest) = rest.split_at_checked(count.to_str()?.parse().ok()?)?;
    let (program, arguments) = rest.split_first()?;
    Some((triple.to_str()?, runner, program.as_ref(), arguments))
}

fn wrap(arguments: &[OsString]) -> Result<Exit> {
    let (triple, in_variable, program, arguments) = parse(arguments).context("only Cargo may pass this flag")?;
    let target = target_name(program);
    // Cargo starts a test in its package's folder. For `cargo run` it stays where it is, and becomes the runner.
    let cargos_directory = target.and_then(|_| directory_of_parent()).map_or_else(env::current_dir, Ok)?;
    let mut start = users_runner::find(triple, in_variable, &cargos_directory)?;
    start.push(program.into());
    let words = [&start, arguments].concat();

    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let is_test = !has("--list") && !has("--bench");
    let (Some(target), Some(session)) = (target.filter(|_| is_test), JoinedSession::join()) else {
        return wrapper::pass_through(&words);
    };
    let place = format!("{}/{target}", env::var("CARGO_PKG_NAME").unwrap_or_default());
    let exit = if env::var_os("NEXTEST").is_some() && has("--exact") {
        nextest::run(&session, &place, &words)
    } else if libtest::is_in(program) {
        libtest::run(&session, &place, &start, arguments)
    } else {
        wrapper::pass_through(&words)
    };
    Ok(session.status(exit?))
}

/// Cargo adds a hash to the name of a test program, but not to one that `cargo run` or rustdoc starts.
fn target_name(program: &Path) -> Option<&str> {
    let (name, hash) = program.file_stem().and_then(OsStr::to_str)?.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(name)
}

/// Finds why a test failed, in what it printed.
#[derive(Default)]
struct FirstError {
    text: String,
    follows_panic: bool,
}

impl FirstError {
    fn read(&mut self, line: &str) {
        let line = line.trim();
        let is_error = self.follows_panic || line.starts_with("Error: ") || line.starts_with("note: test did not");
        if is_error && self.text.is_empty() {
            self.text = line.into();
        }
        self.follows_panic = line.starts_with("thread '") && line.contains(" panicked at ");
    }
}
