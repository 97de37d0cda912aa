//! The readable label of a command, such as `npm ci`, which stays the same from commit to commit.
//!
//! No rule can tell a password from another word. So the label takes only the names of files that exist, and words
//! from a fixed list.

use std::ffi::OsString;
use std::path::Path;

use crate::policy::shell_text::{self, is_shell, script_of_shell};

const SUBCOMMANDS: &str = "add api apply audit bench build buildx bundle check checkout ci clean clippy clone compile \
    compose copy cp create delete deploy destroy dist download down e2e exec fetch fmt format generate get image init \
    install integration lfs lint login migrate mod pack package pip plan pr publish pull push release restart restore \
    rollout run s3 start status stop submodule sync test tests typecheck unit up update upgrade upload validate verify";
const MAX_SUBCOMMANDS: usize = 3;
const INTERPRETERS: [&str; 7] = ["python", "node", "ruby", "perl", "php", "pwsh", "powershell"];
const SCRIPT_EXTENSIONS: [&str; 10] = ["sh", "bash", "py", "js", "mjs", "ts", "rb", "pl", "php", "ps1"];
/// These run the command that follows them.
const WRAPPERS: [&str; 6] = ["sudo", "env", "exec", "nice", "nohup", "time"];
/// These prepare for a script's work, and say nothing about it.
const PREPARATIONS: [&str; 10] = ["cd", "set", "export", "echo", "printf", "mkdir", "rm", "sleep", "test", "["];
/// Each word that might be a program costs a search of `PATH`.
const MAX_SCRIPT_COMMANDS: usize = 16;

/// `program` is the program's name as messages show it.
pub fn of_command(program: &str, arguments: &[OsString]) -> String {
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
    let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
    let inner = if is_shell(program) {
        script_of_shell(&[&[program], &arguments[..]].concat()).and_then(|script| of_script(script))
    } else {
        WRAPPERS.contains(&program).then(|| of_words(&arguments)).flatten()
    };
    inner.unwrap_or_else(|| label(program, &arguments))
}

/// The label of the script's first command that does real work, if its program can be found.
pub fn of_script(script: &str) -> Option<String> {
    shell_text::commands(script).take(MAX_SCRIPT_COMMANDS).find_map(|words| of_words(&words))
}

fn of_words(words: &[&str]) -> Option<String> {
    let start = words.iter().position(|word| !word.contains('=') && !WRAPPERS.contains(word))?;
    let (program, arguments) = words[start..].split_first()?;
    (!PREPARATIONS.contains(program) && which::which(program).is_ok()).then(|| label(file_name(program), arguments))
}

fn label(program: &str, arguments: &[&str]) -> String {
    let family = program.trim_end_matches(".exe").trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    let runs_scripts = is_shell(family) || INTERPRETERS.contains(&family);
    let script = arguments.first().filter(|first| runs_scripts && is_script(Path::new(first)));
    let subcommands = arguments.iter().skip(usize::from(script.is_some())).take(MAX_SUBCOMMANDS);
    let subcommands = subcommands.take_while(|word| SUBCOMMANDS.split(' ').any(|known| known == **word));
    let files = [program].into_iter().chain(script.map(|path| file_name(path))).map(without_hashes);
    files.chain(subcommands.map(|word| (*word).into())).collect::<Vec<_>>().join(" ")
}

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|found| SCRIPT_EXTENSIONS.iter().any(|known| found == *known)) && path.is_file()
}

fn file_name(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}

/// Replaces each hash or UUID in a file's name with `*`.
fn without_hashes(name: &str) -> String {
    let is_hash = |part: &str, least| part.len() >= least && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut plain = String::new();
    for piece in name.split_inclusive(['-', '_', '.']) {
        let part = piece.trim_end_matches(['-', '_', '.']);
        if plain.ends_with("*-") && is_hash(part, 4) {
            plain.pop();
        } else {
            plain.push_str(if is_hash(part, 7) { "*" } else { part });
        }
        plain.push_str(&piece[part.len()..]);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_words_and_steady_parts_of_names_are_kept() {
        for (command, expected) in [
            ("npm run e2e -- --shard 3", "npm run e2e"),
            ("docker push app:9a87eab9", "docker push"),
            ("git checkout deadbeef", "git checkout"),
            ("mysql -p test", "mysql"),
            ("vault login swordfish", "vault login"),
            ("python3 missing.py", "python3"),
            ("suite-9a87eab9.test", "suite-*.test"),
            ("0f8fad5b-d9cb-469f-a165-70867728950e.sh", "*.sh"),
        ] {
            let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
            assert_eq!(of_command(program, &arguments.split(' ').map(OsString::from).collect::<Vec<_>>()), expected);
        }
    }
}
