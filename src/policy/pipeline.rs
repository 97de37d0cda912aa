//! Finds pipelines in a shell script. Without `pipefail`, a pipeline succeeds if its last command does.
//!
//! This follows just enough of the shell's grammar to tell a pipe from every other `|`. It is used only for a warning.

/// What the scanner is inside of.
#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    /// The script itself, a subshell or `$(...)`.
    Commands,
    Backticks,
    DoubleQuotes,
    /// `${...}` or a level of `$((...))`, with the byte that closes it.
    Expansion(u8),
    /// Between `case` and `in`.
    CaseSubject,
    CasePattern,
    CaseBranch,
}

#[derive(Default)]
struct Scanner {
    nesting: Vec<Nesting>,
    /// The word being read, without its quotes.
    word: Option<Vec<u8>>,
    /// The finished words of the current command.
    command: Vec<Vec<u8>>,
    /// The next word is the one that ends a here-document.
    awaits_delimiter: bool,
    delimiters: Vec<Vec<u8>>,
    has_pipeline: bool,
    sets_pipefail: bool,
}

/// Whether the script has a pipeline and does not set `pipefail` itself.
pub fn can_hide_a_failure(script: &[u8]) -> bool {
    let (mut scanner, mut rest) = (Scanner::default(), script);
    while !rest.is_empty() {
        rest = scanner.step(rest);
    }
    scanner.end_word();
    scanner.has_pipeline && !scanner.sets_pipefail
}

/// The text before the first `end`, and the rest from it on.
fn split_before(text: &[u8], end: u8) -> (&[u8], &[u8]) {
    text.split_at(memchr::memchr(end, text).unwrap_or(text.len()))
}

impl Scanner {
    fn within(&self) -> Nesting {
        self.nesting.last().copied().unwrap_or(Nesting::Commands)
    }

    fn switch_to(&mut self, within: Nesting) {
        self.nesting.pop();
        self.nesting.push(within);
    }

    /// Takes at least one byte, and returns the rest.
    fn step<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        let within = self.within();
        let is_literal = matches!(within, Nesting::DoubleQuotes | Nesting::Expansion(_));
        let mut length = 1;
        match text {
            [] => {}
            [b'\\', b'\n', ..] => length = 2,
            [b'\\', byte, ..] => {
                self.word.get_or_insert_default().push(*byte);
                length = 2;
            }
            [b'$', b'(', b'(', ..] => {
                self.nesting.extend([Nesting::Expansion(b')'); 2]);
                length = 3;
            }
            [b'$', opener @ (b'(' | b'{'), ..] => {
                self.word.get_or_insert_default();
                if *opener == b'(' {
                    self.open(Nesting::Commands)
                } else {
                    self.nesting.push(Nesting::Expansion(b'}'))
                }
                length = 2;
            }
            [b'`', ..] if within == Nesting::Backticks => drop(self.nesting.pop()),
            [b'`', ..] => self.open(Nesting::Backticks),
            [b'"', ..] if within == Nesting::DoubleQuotes => drop(self.nesting.pop()),
            [b'"', ..] => {
                self.word.get_or_insert_default();
                self.nesting.push(Nesting::DoubleQuotes);
            }
            [b'\'', rest @ ..] if within != Nesting::DoubleQuotes => {
                let (quoted, _) = split_before(rest, b'\'');
                self.word.get_or_insert_default().extend(quoted);
                length = quoted.len() + 2;
            }
            [b'(', ..] if within == Nesting::Expansion(b')') => self.nesting.push(within),
            [byte, ..] if within == Nesting::Expansion(*byte) => drop(self.nesting.pop()),
            [b'#', ..] if !is_literal && self.word.is_none() => return split_before(text, b'\n').1,
            [byte, ..] if !is_literal && b" \t\n;&|()<>".contains(byte) => return self.operator(text),
            [byte, ..] => self.word.get_or_insert_default().push(*byte),
        }
        text.get(length..).unwrap_or_default()
    }

    fn open(&mut self, within: Nesting) {
        self.word = None;
        self.command.clear();
        self.nesting.push(within);
    }

    fn operator<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        self.end_word();
        let within = self.within();
        let mut length = 1;
        match text {
            [b'<', b'<', b'-', rest @ ..] | [b'<', b'<', rest @ ..] => {
                self.awaits_delimiter = !rest.starts_with(b"<");
                return rest;
            }
            [b'>', b'|' | b'&', rest @ ..] | [b' ' | b'\t' | b'<' | b'>', rest @ ..] => return rest,
            [b'\n', rest @ ..] => length = text.len() - self.skip_here_documents(rest).len(),
            [b'|', b'|', ..] => length = 2,
            [b'|', ..] => self.has_pipeline |= within != Nesting::CasePattern,
            [b';', b';' | b'&', ..] if within == Nesting::CaseBranch => self.switch_to(Nesting::CasePattern),
            [b'(', ..] if within != Nesting::CasePattern => self.open(Nesting::Commands),
            [b')', ..] if within == Nesting::CasePattern => self.switch_to(Nesting::CaseBranch),
            [b')', ..] if within == Nesting::Commands => drop(self.nesting.pop()),
            _ => {}
        }
        self.command.clear();
        text.get(length..).unwrap_or_default()
    }

    fn skip_here_documents<'a>(&mut self, mut text: &'a [u8]) -> &'a [u8] {
        for delimiter in self.delimiters.drain(..) {
            while !text.is_empty() {
                let (line, rest) = split_before(text, b'\n');
                text = rest.get(1..).unwrap_or_default();
                if line.trim_ascii() == delimiter.trim_ascii() {
                    break;
                }
            }
        }
        text
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        if std::mem::take(&mut self.awaits_delimiter) {
            return self.delimiters.push(word);
        }
        match (self.within(), &word[..], &self.command[..]) {
            (Nesting::CaseSubject, b"in", _) => self.switch_to(Nesting::CasePattern),
            (Nesting::CasePattern | Nesting::CaseBranch, b"esac", []) => drop(self.nesting.pop()),
            (Nesting::CaseSubject | Nesting::CasePattern, ..) => {}
            (_, b"case", []) => self.nesting.push(Nesting::CaseSubject),
            (_, b"if" | b"then" | b"elif" | b"else" | b"while" | b"until" | b"do" | b"{" | b"!", []) => {}
            (_, b"pipefail", [set, .., option]) if set == b"set" && option.starts_with(b"-") => {
                self.sets_pipefail = true
            }
            _ => self.command.push(word),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_pipe_is_told_from_every_other_bar() {
        for script in [
            "a|b",
            "a |\n b",
            "a || b | c",
            "a 2>&1 | b",
            "x=$(a | b)",
            "x=\"$(a | b)\"",
            "x=`a | b`",
            "echo 'it\\' | b",
            "echo \"it's\" | b",
            "echo $# a#b ${#x} | b",
            "# it's\na | b",
            "echo case x in | b",
            "case $x in a|b) c | d;; esac",
            "case $x in a) c;; esac | d",
            "cat <<E | b\nx\nE",
            "cat <<-'E'\nit's\n\tE\na | b",
            "echo $((1 << 2)) | b",
            "a | b # set -o pipefail",
            "set +o pipefail; a | grep pipefail",
        ] {
            assert!(can_hide_a_failure(script.as_bytes()), "{script}");
        }
        for script in [
            "a || b",
            "a >| b",
            "echo 'a|b' \"a\\\"|b\" a\\|b",
            "a # b | c",
            "echo $((1 | (2) | 4)) ${x%|*}",
            "echo \"$(echo \"a|b\")|\"",
            "case $x in a|b) c;; (d | e) (f);;\n g|h) esac",
            "if a; then case \"$(b)\" in c|d) case e in f|g) ;; esac;; h|i) ;; esac; fi",
            "cat <<E\na | b\nE",
            "set -o pipefail; a | b",
            "set -euo 'pipefail'\na | b",
        ] {
            assert!(!can_hide_a_failure(script.as_bytes()), "{script}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_script_is_scanned_to_its_end(script in "(case |in |esac |<<|[$(){}`'\"\\\\#;&>\n a]){0,16}") {
            prop_assert!(!can_hide_a_failure(script.as_bytes()));
        }
    }
}
