//! Turns a script of several lines into a batch file that stops at its first failing line.

/// `if errorlevel N` means N or more, and the status of a crash is negative. Unlike `%errorlevel%`, these also work
/// inside parentheses.
const STOP_IF_FAILED: &str = "@if errorlevel 1 goto dobara_end\r\n@if not errorlevel 0 goto dobara_end\r\n";
const END: &str = ":dobara_end\r\n@exit /b %errorlevel%\r\n";

pub struct Batch {
    pub text: String,
    /// `cmd` reads the file in the console's code page, so text outside ASCII reaches it through these variables.
    pub variables: Vec<(String, String)>,
}

impl Batch {
    pub fn of(script: &str, is_batch_file: impl Fn(&str) -> bool) -> Self {
        let mut batch = Self { text: "@echo off\r\n".into(), variables: Vec::new() };
        let (mut is_in_list, mut is_continued) = (false, false);
        for line in script.lines() {
            let commands_start = match (is_in_list, is_continued) {
                (true, _) => line.find(')').unwrap_or(line.len()),
                (false, true) => line.len(),
                (false, false) => 0,
            };
            let (before, commands) = line.split_at(commands_start);
            let line = before.to_owned() + &with_calls(commands, &is_batch_file);
            batch.push_line(&line);
            // Nothing may come between the items of `for %%x in (`, or after a `^`.
            let opens_list = |(before, after): (&str, &str)| {
                !after.contains(')') && before.trim_end().to_ascii_lowercase().ends_with(" in")
            };
            is_in_list = (is_in_list && !line.contains(')')) || line.rsplit_once('(').is_some_and(opens_list);
            is_continued = line.bytes().rev().take_while(|&byte| byte == b'^').count() % 2 == 1;
            if !is_in_list && !is_continued && !line.trim().is_empty() && !line.trim_start().starts_with(':') {
                batch.text.push_str(STOP_IF_FAILED);
            }
        }
        batch.text.push_str(END);
        batch
    }

    fn push_line(&mut self, line: &str) {
        for run in line.as_bytes().chunk_by(|left, right| left.is_ascii() == right.is_ascii()) {
            let text = String::from_utf8_lossy(run);
            if text.is_ascii() {
                self.text.push_str(&text);
            } else {
                let name = format!("_DOBARA_TEXT_{}", self.variables.len());
                self.text.push_str(&format!("%{name}%"));
                self.variables.push((name, text.into_owned()));
            }
        }
        self.text.push_str("\r\n");
    }
}

/// A batch file that runs another, such as `npm`, without `call` never gets control back, and ends as if it were done.
fn with_calls(line: &str, is_batch_file: impl Fn(&str) -> bool) -> String {
    let mut changed = String::new();
    for mut rest in commands(line) {
        while !rest.is_empty() {
            let words = after_keywords(rest);
            let program = match words.strip_prefix('"') {
                Some(quoted) => quoted.split('"').next(),
                None => words.split([' ', '\t', '&', '|', '<', '>', ')']).next(),
            };
            let call = if program.is_some_and(|name| !name.is_empty() && is_batch_file(name)) { "call " } else { "" };
            let ends_branch = |&at: &usize| first_word(&words[at + 1..]).0.eq_ignore_ascii_case("else");
            let (branch, others) =
                words.split_at(find_unquoted(words, &[')']).find(ends_branch).unwrap_or(words.len()));
            changed.extend([&rest[..rest.len() - words.len()], call, branch]);
            rest = others;
        }
    }
    changed
}

/// Skips parentheses, `if CONDITION`, `else` and `for ... do`, to where a program's name stands.
fn after_keywords(mut command: &str) -> &str {
    loop {
        command = command.trim_start_matches([' ', '\t', '(', ')', '@']);
        let (word, rest) = first_word(command);
        command = match word.to_ascii_lowercase().as_str() {
            "else" | "do" => rest,
            "for" => find_unquoted(rest, &[')']).next().map_or("", |at| &rest[at..]),
            "if" => after_condition(rest),
            _ => return command,
        };
    }
}

fn after_condition(condition: &str) -> &str {
    let (mut word, mut rest) = first_word(condition);
    while word.eq_ignore_ascii_case("/i") || word.eq_ignore_ascii_case("not") {
        (word, rest) = first_word(rest);
    }
    let is_test = ["exist", "defined", "errorlevel", "cmdextversion"].contains(&word.to_ascii_lowercase().as_str());
    if !is_test && !word.contains("==") {
        (word, rest) = first_word(rest);
    }
    let has_operand = word.contains("==") && !word.ends_with("==");
    if has_operand { rest } else { first_word(rest).1 }
}

/// The first word, and what follows it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches([' ', '\t']);
    text.split_at(find_unquoted(text, &[' ', '\t', '(']).find(|&at| at > 0).unwrap_or(text.len()))
}

fn find_unquoted(text: &str, wanted: &[char]) -> impl Iterator<Item = usize> {
    let mut is_quoted = false;
    text.char_indices().filter_map(move |(at, character)| {
        is_quoted ^= character == '"';
        (!is_quoted && wanted.contains(&character)).then_some(at)
    })
}

/// The parts of a line. Each ends after an `&` or a `|` that is not quoted, escaped or part of `2>&1`.
fn commands(line: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped, mut previous) = (false, false, ' ');
    line.split_inclusive(move |character| {
        let is_plain = !is_quoted && !is_escaped;
        let ends_command = is_plain && matches!(character, '&' | '|') && previous != '>';
        is_quoted ^= character == '"' && !is_escaped;
        (is_escaped, previous) = (is_plain && character == '^', character);
        ends_command
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_file_is_called_wherever_a_command_can_start() {
        for wanted in [
            "call npm ci && call npm test",
            "if exist \"a (b)\" call npm ci",
            "IF /I NOT \"%A%\"==\"b c\" call npm ci",
            "if a == b (call npm ci) else (call npm i)",
            "if %A% geq 2 if defined B (echo npm) else call npm i",
            ") else if a== b (call npm i)",
            "for /f \"delims=)\" %%i in (npm b) do @call npm i %%i",
            "echo if exist a npm",
            "if exist npm echo é)",
            "if",
        ] {
            assert_eq!(with_calls(&wanted.replace("call ", ""), |program| program == "npm"), wanted);
        }
        let list = Batch::of("for %%i in (\nnpm\nb) do npm i", |program| program == "npm");
        assert!(list.text.contains("\r\nnpm\r\nb) do call npm i\r\n"), "{}", list.text);
    }
}
