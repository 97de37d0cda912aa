//! Adds `-exec` to Go's default flags, and keeps the user's own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

use super::WRAPPER;
use crate::runners::session::Session;

/// Holds the user's `-exec`, since `GOFLAGS` has no quotes left for it.
const EXEC_VARIABLE: &str = "_DOBARA_GO_EXEC";
/// Says that there is such an `-exec`. It also keeps Go from using results that were cached without it.
const CHAINED: &str = "--chained";
const SETTINGS_FILE: &str = "go/env";
const SETTINGS_COPY: &str = "go/env.first";
/// Older versions know neither quotes in `GOFLAGS` nor `-skip`.
const OLDEST_MINOR_VERSION: u32 = 20;

pub fn install(session: &mut Session) -> Result<()> {
    let root = root();
    if is_too_old(root.as_deref()) {
        return Ok(());
    }
    let settings = settings_file().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    let in_variable = session.variable("GOFLAGS").map(|flags| flags.to_string_lossy().into_owned());
    let of_root = || flags_in(&fs::read_to_string(root?.join("go.env")).ok()?);
    let flags = in_variable.clone().or_else(|| flags_in(&settings)).or_else(of_root);
    let flags = flags.unwrap_or_default();
    let program = env::current_exe()?;
    let program = program.to_str().filter(|path| !path.contains(['\'', '"', '\n']));
    let Some(program) = program.filter(|_| !flags.contains(WRAPPER)) else { return Ok(()) };

    let exec = split(&flags).into_iter().rev().find_map(|flag| flag.trim_start_matches('-').strip_prefix("exec="));
    let exec = exec.filter(|exec| !exec.trim().is_empty());
    let chained = exec.map_or("", |_| CHAINED);
    exec.inspect(|exec| session.set_variable(EXEC_VARIABLE, exec));
    // The command is part of the key of Go's test cache, so it must not name the session.
    let flags = format!("{flags} '-exec=\"{program}\" {WRAPPER} {chained}'");
    if in_variable.is_some() {
        session.set_variable("GOFLAGS", flags);
    } else {
        // Many a Makefile has `go build $(GOFLAGS)`, which refuses -exec. Go's file of settings is not seen there.
        let settings = format!("{settings}\nGOFLAGS={flags}\n");
        session.write(SETTINGS_COPY, &settings)?;
        let path = session.write(SETTINGS_FILE, settings)?;
        session.set_variable("GOENV", path);
    }
    Ok(())
}

/// What the user should know once the command has ended.
pub fn notice(session: &Session) -> Option<String> {
    if fs::read(session.path(SETTINGS_FILE)).ok() != fs::read(session.path(SETTINGS_COPY)).ok() {
        return Some("'go env -w' lasts only as long as --tests does; run it outside to keep its effect".into());
    }
    (Path::new("go.mod").exists() && is_too_old(root().as_deref()))
        .then(|| format!("Go's tests are not retried, since that needs Go 1.{OLDEST_MINOR_VERSION} or later"))
}

fn is_too_old(root: Option<&Path>) -> bool {
    let version = root.and_then(|root| fs::read_to_string(root.join("VERSION")).ok()).unwrap_or_default();
    let minor = version.strip_prefix("go1.").and_then(|rest| rest.split(['.', '\n']).next()?.parse::<u32>().ok());
    minor.is_some_and(|minor| minor < OLDEST_MINOR_VERSION)
}

/// Splits the wrapper's arguments into what Go would have put before the program, and the program's own words.
pub fn users_exec(arguments: &[OsString]) -> (Vec<OsString>, &[OsString]) {
    match arguments.split_first() {
        Some((first, program)) if first == CHAINED => {
            (split(&env::var(EXEC_VARIABLE).unwrap_or_default()).into_iter().map(Into::into).collect(), program)
        }
        _ => (Vec::from_iter(exec_for_other_system()), arguments),
    }
}

/// With no `-exec`, Go runs a program for another system by `go_GOOS_GOARCH_exec`, if that is on the `PATH`.
fn exec_for_other_system() -> Option<OsString> {
    let settings = settings_file().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    let chosen = |name| env::var(name).ok().filter(|value| !value.is_empty()).or_else(|| setting(&settings, name));
    let (system, processor) = (chosen("GOOS"), chosen("GOARCH"));
    let own_system = if env::consts::OS == "macos" { "darwin" } else { env::consts::OS };
    let own_processor = match env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    let target = (system.as_deref().unwrap_or(own_system), processor.as_deref().unwrap_or(own_processor));
    let name = (target != (own_system, own_processor)).then(|| format!("go_{}_{}_exec", target.0, target.1))?;
    which::which(name).ok().map(Into::into)
}

fn root() -> Option<PathBuf> {
    let of_program = || Some(which::which("go").ok()?.canonicalize().ok()?.parent()?.parent()?.into());
    env::var_os("GOROOT").filter(|root| !root.is_empty()).map(PathBuf::from).or_else(of_program)
}

/// The file that `go env -w` writes.
fn settings_file() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(file) = variable("GOENV") {
        return (file != Path::new("off")).then_some(file);
    }
    let folder = match env::consts::OS {
        "windows" => variable("AppData")?,
        "macos" => variable("HOME")?.join("Library/Application Support"),
        _ => variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")))?,
    };
    Some(folder.join("go/env"))
}

fn flags_in(settings: &str) -> Option<String> {
    setting(settings, "GOFLAGS")
}

fn setting(settings: &str, name: &str) -> Option<String> {
    settings.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).map(Into::into)
}

/// Splits as Go does: a quote counts only at the start of a word, and nothing is escaped.
fn split(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        text = text.trim_ascii_start();
        let (word, rest) = match text.chars().next() {
            None => return words,
            Some(quote @ ('"' | '\'')) => text[1..].split_once(quote).unwrap_or((&text[1..], "")),
            Some(_) => text.split_once([' ', '\t', '\r', '\n']).unwrap_or((text, "")),
        };
        words.push(word);
        text = rest;
    }
}
