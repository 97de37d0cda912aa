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
            let line = if is_in_list || is_continued { line.into() } else { with_calls(line, &is_batch_file) };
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
    let add_call = |command: &str| {
        let (before, words) = command.split_at(command.len() - command.trim_start_matches([' ', '\t', '(', '@']).len());
        let program = match words.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => words.split([' ', '\t', '&', '|', '<', '>', ')']).next(),
        };
        let call = if program.is_some_and(|name| !name.is_empty() && is_batch_file(name)) { "call " } else { "" };
        [before, call, words].concat()
    };
    commands(line).map(add_call).collect()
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
