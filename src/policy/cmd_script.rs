//! Just enough of the grammar of Windows's `cmd` to tell where one command ends and the next begins.

/// The parts of a line. Each ends after an `&` or a `|` that is not quoted, escaped or part of `2>&1`.
pub fn commands(line: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped, mut previous) = (false, false, ' ');
    line.split_inclusive(move |character| {
        let is_plain = !is_quoted && !is_escaped;
        let ends_command = is_plain && matches!(character, '&' | '|') && previous != '>';
        is_quoted ^= character == '"' && !is_escaped;
        (is_escaped, previous) = (is_plain && character == '^', character);
        ends_command
    })
}

/// Whether the script has a `|` that is not half of `||`. A pipeline's status is that of its last command.
pub fn has_pipeline(script: &str) -> bool {
    script.lines().any(|line| {
        let mut commands = commands(line).peekable();
        while let Some(command) = commands.next() {
            if command.ends_with('|') && commands.peek().is_some() && commands.next_if_eq(&"|").is_none() {
                return true;
            }
        }
        false
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_single_bar_is_a_pipe() {
        for script in ["a | b", "a 2>&1|b", "a\r\nb || c | d", "echo \"^\" | b", "echo ^^| b"] {
            assert!(has_pipeline(script), "{script}");
        }
        for script in ["a || b", "a && b", "echo \"a | b\"", "echo a ^| b", "echo \"a | b", ""] {
            assert!(!has_pipeline(script), "{script}");
        }
    }
}
