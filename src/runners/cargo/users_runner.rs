//! Finds the runner that Cargo would have used, had dobara's variable not hidden it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

/// Cargo refuses a circle of includes, so this limit only keeps the reading finite.
const MAX_DEPTH: usize = 32;

struct Runner {
    /// A triple, or `cfg(...)`.
    target: String,
    words: Vec<OsString>,
}

/// The variable comes first, then the nearest table for the triple, then a table whose `cfg(...)` holds.
pub fn find(triple: &str, in_variable: &[OsString], directory: &Path) -> Result<Vec<OsString>> {
    if !in_variable.is_empty() {
        return Ok(resolved(in_variable.to_vec(), directory));
    }
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut runners = Vec::new();
    for folder in directory.ancestors().map(|folder| folder.join(".cargo")).chain(home) {
        if let Some(file) = ["config", "config.toml"].map(|name| folder.join(name)).iter().find(|file| file.is_file()) {
            read(file, 0, &mut runners)?;
        }
    }
    if let Some(runner) = runners.iter().find(|runner| runner.target == triple) {
        return Ok(runner.words.clone());
    }
    runners.retain(|runner| runner.target.starts_with("cfg("));
    if runners.is_empty() {
        return Ok(Vec::new());
    }
    let options = options_of(triple)?;
    let applies = |runner: &Runner| holds(&mut tokens(&runner.target).into_iter().peekable(), &options, 0);
    Ok(runners.into_iter().find(applies).map(|runner| runner.words).unwrap_or_default())
}

/// Adds a file's runners, the weightiest first.
fn read(file: &Path, depth: usize, runners: &mut Vec<Runner>) -> Result<()> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let table: Table = toml::from_str(&text).with_context(|| format!("cannot read {}", file.display()))?;
    let folder = file.parent().unwrap_or(file);
    for (target, settings) in table.get("target").and_then(Value::as_table).into_iter().flatten() {
        let words = match settings.get("runner") {
            Some(Value::String(words)) => words.split_whitespace().map(Into::into).collect(),
            Some(Value::Array(words)) => words.iter().filter_map(Value::as_str).map(Into::into).collect(),
            _ => continue,
        };
        runners.push(Runner { target: target.clone(), words: resolved(words, folder.parent().unwrap_or(folder)) });
    }
    for include in table.get("include").and_then(Value::as_array).into_iter().flatten().rev() {
        let path = include.get("path").unwrap_or(include).as_str().map(|path| folder.join(path));
        if let Some(path) = path.filter(|path| depth < MAX_DEPTH && path.is_file()) {
            read(&path, depth + 1, runners)?;
        }
    }
    Ok(())
}

/// A program's name is looked up on the `PATH`, but a path starts at `base`.
fn resolved(mut words: Vec<OsString>, base: &Path) -> Vec<OsString> {
    if let Some(program) = words.first_mut().filter(|word| word.to_string_lossy().contains(std::path::is_separator)) {
        *program = base.join(&program).into();
    }
    words
}

/// The lines of `rustc --print cfg`, such as `unix` and `target_os="linux"`.
fn options_of(triple: &str) -> Result<Vec<String>> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(env::var("RUSTFLAGS").unwrap_or_default().split_whitespace());
    let output = rustc.args(["--print", "cfg", "--target", triple]).output();
    let output = output.context("cannot ask rustc which of Cargo's runners applies; set RUSTC")?;
    ensure!(output.status.success(), "rustc --print cfg failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).lines().map(Into::into).collect())
}

/// Brackets, commas, and the words between them without their blanks.
fn tokens(expression: &str) -> Vec<String> {
    let (mut tokens, mut is_quoted) = (vec![String::new()], false);
    for character in expression.chars() {
        is_quoted ^= character == '"';
        if !is_quoted && "(),".contains(character) {
            tokens.extend([character.into(), String::new()]);
        } else if let Some(word) = tokens.last_mut().filter(|_| is_quoted || !character.is_whitespace()) {
            word.push(character);
        }
    }
    tokens.retain(|token| !token.is_empty());
    tokens
}

fn holds(tokens: &mut std::iter::Peekable<impl Iterator<Item = String>>, options: &[String], depth: usize) -> bool {
    let word = tokens.next().unwrap_or_default();
    if depth > MAX_DEPTH || tokens.next_if_eq("(").is_none() {
        return word == "true" || options.contains(&word);
    }
    let mut parts = Vec::new();
    while tokens.next_if_eq(")").is_none() && tokens.peek().is_some() {
        parts.push(holds(tokens, options, depth + 1));
        tokens.next_if_eq(",");
    }
    match word.as_str() {
        "any" => parts.contains(&true),
        "not" => !parts.contains(&true),
        _ => !parts.contains(&false),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn on_linux(expression: &str) -> bool {
        holds(&mut tokens(expression).into_iter().peekable(), &["unix".into(), r#"target_os="linux""#.into()], 0)
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn conditions_follow_their_logic(a: bool, b: bool, junk in r#"[a-c(),=" é]{0,30}"#) {
            let (first, second) = (if a { "unix" } else { "windows" }, if b { "linux" } else { "a, (b)" });
            let parts = format!(r#"{first}, not(target_os = "{second}"),"#);
            prop_assert_eq!(on_linux(&format!("cfg(all({parts}))")), a && !b);
            prop_assert_eq!(on_linux(&format!("cfg(any({parts}))")), a || !b);
            on_linux(&junk);
        }
    }
}
