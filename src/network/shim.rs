//! What dobara does when it is started in a program's place.

use std::env;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::session::{Session, search_path};
use super::shim_files::{self, SEE_NO_SHIMS, is_shim_folder};
use super::{bash, wrapped};
use crate::command::failure_to_start;
use crate::exit::Exit;
use crate::platform::Launch;
use crate::policy::condition::TargetKind;
use crate::policy::network::Safety;
use crate::report::terminal::print_message;

/// As `shim_files::ARGUMENT`, but the real program follows.
pub const COMMAND_ARGUMENT: &str = "--as-network-command";
/// A hash of the call that a shim last passed on, and then `PROGRAM'S HASH:PROCESS ID` for each time that it did so.
const TRIED_VARIABLE: &str = "DOBARA_SHIM_TRIED";
/// A task may start its own tool again with the same words, but not this often within itself.
const MAX_NESTED_CALLS: usize = 4;
const NOT_FOUND: Exit = Exit::Status(127);

/// Does a shim's work, if this process was started as one.
pub fn run_if_named(arguments: &[OsString]) -> Option<Result<Exit>> {
    let [_, first, called, arguments @ ..] = arguments else { return None };
    let is_shim = first == shim_files::ARGUMENT;
    (is_shim || first == COMMAND_ARGUMENT).then(|| run(Path::new(called), is_shim, arguments))
}

fn run(called: &Path, is_shim: bool, arguments: &[OsString]) -> Result<Exit> {
    let (name, path) = (called.file_name().context("a shim has no name")?, search_path());
    let found =
        if is_shim { next_program(called, name, arguments, &path)? } else { Some((called.into(), String::new())) };
    let Some((program, tried)) = found else {
        print_message(&format!("{}: command not found", name.display()));
        return Ok(NOT_FOUND);
    };
    let words = |first: &OsStr| [&[first.to_owned()], arguments].concat();
    let mut variables = vec![(TRIED_VARIABLE.to_owned(), tried.into())];
    if SEE_NO_SHIMS.iter().any(|own| name == *own) {
        let folders = env::split_paths(&path).filter(|folder| !is_shim_folder(folder));
        variables.push(("PATH".into(), env::join_paths(folders)?));
    }
    if let Some(session) = Session::join() {
        if let Safety::Repeat(download) = session.settings.judge(&words(name))? {
            return wrapped::run(&session, words(program.as_ref()), variables, download);
        }
        if bash::LAUNCHERS.iter().any(|launcher| name == *launcher) {
            variables.push(("PATH".into(), session.with_shims(Some(&path))?));
        }
    }
    let mut launch = Launch::new(&words(program.as_ref()));
    variables.iter().for_each(|(name, value)| launch.set_variable(name, value));
    let failure = failure_to_start(program.as_ref(), &launch.exec());
    failure.error.iter().for_each(|error| print_message(error));
    Ok(Exit::of_failure(failure.kind, TargetKind::Command))
}

/// The program that the shim hides, and the new value of `TRIED_VARIABLE`.
///
/// That program may be a shim of pyenv's or the like, which looks along `PATH` itself and so calls this one again.
/// A call that comes back in the same process, or time after time, goes to the next program, or it would never end.
fn next_program(shim: &Path, name: &OsStr, arguments: &[OsString], path: &OsStr) -> Result<Option<(PathBuf, String)>> {
    let folders: Vec<PathBuf> = env::split_paths(path).collect();
    let own = folders.iter().position(|folder| Some(folder.as_path()) == shim.parent()).unwrap_or(0);
    // What comes before the shim has had its turn, unless the shim was called by a path that someone remembered.
    let path = env::join_paths(folders[own..].iter().chain(&folders[..own]))?;

    let call = hash((name, arguments, env::current_dir().ok()));
    let tried = env::var(TRIED_VARIABLE).ok().filter(|tried| tried.starts_with(&call)).unwrap_or(call);
    let mark = |program: &PathBuf| format!("{}:{} ", hash(program), std::process::id());
    let found = shim_files::real_programs(name, &path)
        .find(|program| !tried.contains(&mark(program)) && tried.matches(&hash(program)).count() < MAX_NESTED_CALLS);
    Ok(found.map(|program| (program.clone(), format!("{tried} {}", mark(&program)))))
}

fn hash(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
