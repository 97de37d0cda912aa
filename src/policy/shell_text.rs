//! The little that dobara reads of a shell's script or command line. Quotes are not followed, so each answer is rough.

use std::ffi::OsStr;
use std::path::Path;

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "ksh", "zsh", "fish"];

pub fn is_shell(program: impl AsRef<OsStr>) -> bool {
    let name = Path::new(&program).file_stem().unwrap_or_default();
    SHELLS.iter().any(|shell| name == *shell)
}

/// Whether the script has a `|` that is not half of `||`. A quoted `|` counts too, so that no pipe is missed.
pub fn may_have_pipe(script: &str) -> bool {
    // An escaped bar can stand right before a pipe.
    script.contains(r"\||") || script.contains("^||") || script.replace("||", "").contains('|')
}

/// The words of each command of a script.
pub fn commands(script: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let commands = lines.flat_map(|line| line.split([';', '&', '|']));
    commands.map(|command| command.split_whitespace().collect::<Vec<_>>()).filter(|words| !words.is_empty())
}

/// The script of a command such as `sh -c SCRIPT`, even behind `sudo` or `env`.
pub fn script_of_shell<Word: AsRef<OsStr>>(words: &[Word]) -> Option<&Word> {
    let mut after_shell = words.iter().skip_while(|word| !is_shell(word)).skip(1);
    let mut takes_script = false;
    loop {
        let word = after_shell.next()?;
        match word.as_ref().as_encoded_bytes() {
            [b'-', b'-', ..] => {}
            [b'-' | b'+', letters @ ..] => {
                takes_script |= letters.contains(&b'c');
                // The values of `-o` and `-O` are the only other words that may come before the script.
                if matches!(letters.last(), Some(b'o' | b'O')) {
                    after_shell.next();
                }
            }
            _ => return takes_script.then_some(word),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_script_is_the_first_word_after_the_shells_options() {
        for (command, script) in [
            ("sh -c a b", Some("a")),
            ("sudo /bin/bash --norc -eo pipefail -O extglob +x -c -- a", Some("a")),
            ("sh a -c b", None),
            ("grep -c a", None),
            ("sh -c", None),
        ] {
            assert_eq!(script_of_shell(&command.split(' ').collect::<Vec<_>>()).copied(), script, "{command}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_pipe_is_missed_and_an_or_is_not_one(left in r#"([a "'&]|\\\||\^\|){0,6}"#, right in "[a &\n]{0,4}") {
            let (pipe, or) = ([&left, "|", &right].concat(), [&right, "||", &right].concat());
            prop_assert!(may_have_pipe(&pipe) && !may_have_pipe(&or));
        }
    }
}
