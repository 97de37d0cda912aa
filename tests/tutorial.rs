//! The tutorial's commands, run in one shell, print what the page shows.

use regex::Regex;

use crate::harness::Scratch;

const PAGE: &str = include_str!("../docs/tutorial.md");

/// Stands between the outputs of two steps.
const SEPARATOR: &str = "=== next step ===";

/// Something that the reader types, and what the page shows in answer.
struct Step {
    typed: String,
    shown: String,
}

/// A `sh` block is one step that prints nothing. A `console` block has a step for each prompt.
fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", code) => steps.push(Step { typed: code.into(), shown: String::new() }),
            ("console", session) => {
                for line in session.split_inclusive('\n') {
                    match line.strip_prefix("$ ") {
                        Some(typed) => steps.push(Step { typed: typed.into(), shown: String::new() }),
                        None => steps.last_mut().unwrap().shown.push_str(line),
                    }
                }
            }
            (language, _) => panic!("a block of {language:?} would not be run"),
        }
    }
    steps
}

/// Replaces what differs from run to run. That includes spacing, because columns and line breaks follow the values.
struct Masks([(Regex, &'static str); 5]);

impl Masks {
    fn new() -> Self {
        let masks = [
            (r"\s+", " "),
            (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME"),
            (r"\b[0-9a-f]{16}\b", "ID"),
            (r"\b[\d.]+(ms|s|m)( \d+s)?\b", "DURATION"),
            (r"(success 0 1 DURATION) \S+$", "$1 HOST"),
        ];
        Self(masks.map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)))
    }

    fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.trim().to_owned(), |text, (pattern, mask)| pattern.replace_all(&text, *mask).into())
    }
}

#[test]
fn the_tutorial_prints_what_it_shows() {
    let steps = steps(PAGE);
    // The separator passes the status on, for a step that is `echo $?`.
    let separator = format!("status=$?; echo '{SEPARATOR}'; (exit $status)\n");
    let script = steps.iter().map(|step| step.typed.as_str()).collect::<Vec<_>>().join(&separator);
    let output = Scratch::new().sh(&script).merged().run().code(0).out;

    let printed: Vec<&str> = output.split(SEPARATOR).collect();
    assert!(steps.len() > 15 && printed.len() == steps.len(), "{output}");
    let masks = Masks::new();
    for (step, printed) in steps.iter().zip(printed) {
        let matches = match step.shown.strip_suffix("...\n") {
            Some(start) => masks.apply(printed).starts_with(&masks.apply(start)),
            None => masks.apply(printed) == masks.apply(&step.shown),
        };
        assert!(matches, "$ {}printed:{printed}but the page shows:\n{}", step.typed, step.shown);
    }
}
