//! The programs and files that a command's words may name. A wrong guess costs at most a miss of the cache or a retry,
//! so scripts are only split at punctuation, and not parsed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const QUOTES: [char; 2] = ['\'', '"'];
/// Besides spaces and quotes. `=` and `@` are for `--flag=file` and `-d @file`.
const SEPARATORS: &str = ";|&<>()`=@,";

/// The paths need not exist. The first word is the program.
pub fn in_command(words: &[OsString]) -> BTreeSet<PathBuf> {
    let mut paths: BTreeSet<PathBuf> = words.iter().skip(1).map(PathBuf::from).collect();
    paths.extend(words.first().and_then(|program| which::which(program).ok()));
    for word in words.iter().skip(1).map(|word| word.to_string_lossy()) {
        let written: BTreeSet<_> = word.split('>').skip(1).filter_map(|rest| pieces(rest).next()).collect();
        let values = [word.split_once('=').map(|(_, value)| value), word.strip_prefix('@'), attached_value(&word)];
        let candidates = pieces(&word).chain(word.split(QUOTES)).chain(values.into_iter().flatten());
        // What a script redirects its output to changes with every run, and is no input.
        paths.extend(candidates.filter(|piece| !written.contains(piece)).map(expand));
        if word.contains(char::is_whitespace) {
            let commands = word.split([';', '|', '&', '(', '`', '\n']).filter_map(|command| pieces(command).next());
            paths.extend(commands.filter(|name| !written.contains(name)).filter_map(|name| which::which(name).ok()));
        }
    }
    // `.`, `..` and `/` are seldom read as folders, as in `jq .`, and their times change all day.
    paths.retain(|path| path.file_name().is_some() && !is_network_name(path));
    paths
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || QUOTES.contains(&c) || SEPARATORS.contains(c))
        .filter(|piece| !piece.is_empty())
}

/// The `file` of `-ffile`.
fn attached_value(word: &str) -> Option<&str> {
    word.strip_prefix('-').filter(|rest| !rest.starts_with('-'))?.get(1..)
}

/// Replaces a leading `~`, `$NAME` or `${NAME}`, as a shell would.
fn expand(piece: &str) -> PathBuf {
    let (first, rest) = piece.split_at(piece.find('/').unwrap_or(piece.len()));
    let start = match first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
        Some(name) => std::env::var_os(name),
        None => std::env::home_dir().filter(|_| first == "~").map(Into::into),
    };
    start.map_or_else(|| piece.into(), |start| PathBuf::from(OsString::from_iter([start.as_os_str(), rest.as_ref()])))
}

/// Windows would contact the host of `//host/x`, which may be only a piece of text.
fn is_network_name(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(b"//")
}
