//! Tells from a failed command's output whether trying again may help. docs/transient.md gives the rules.

mod exit_codes;
mod line_classifier;
mod messages;
mod prefilter;
mod table;
mod tail;
#[cfg(test)]
mod tests;
mod weigh;

use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use exit_codes::Program;
use line_classifier::LineClassifier;
use tail::PrintedLine;
pub use tail::Tail;
use weigh::{Finding, conflict, weigh};

const CATALOGUE: &str = include_str!("catalogue.toml");
const LINES: &str = include_str!("lines.toml");

/// The data is compiled in and the tests load it, so this is never `None` in a tested build.
static READER: LazyLock<Option<LineClassifier>> = LazyLock::new(|| LineClassifier::new(CATALOGUE, LINES).ok());

/// Stdout that ends this soon after stderr's last line may have been written before that line.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Whether a failure may pass by itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureClass {
    Transient,
    Permanent,
    Unknown,
}

/// What a failed command's output shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub class: FailureClass,
    /// A few fixed words for the kind of failure.
    pub reason: &'static str,
    /// The line that decided, as the command printed it. The line may hold secrets.
    pub line: Option<String>,
}

/// What a command left to judge it by.
#[derive(Default)]
pub struct Failure {
    pub stdout: Tail,
    pub stderr: Tail,
    /// No line of data is quoted.
    pub stdout_is_data: bool,
    pub program: Option<Program>,
    pub exit_code: Option<u32>,
}

pub fn diagnose(mut failure: Failure) -> Diagnosis {
    let lines = tail::merged(&mut failure.stdout, &mut failure.stderr);
    let by_output = match READER.as_ref().and_then(|reader| read(reader, &lines)) {
        Some((class, clue)) => {
            let is_data = clue.message.is_stdout && failure.stdout_is_data;
            let line = (!is_data).then(|| String::from_utf8_lossy(clue.message.text.trim_ascii()).into_owned());
            Diagnosis { class, reason: clue.reason, line }
        }
        None => Diagnosis { class: FailureClass::Unknown, reason: "no known cause", line: None },
    };
    // Where the two agree, the output gives the more exact reason.
    match failure.program.zip(failure.exit_code).and_then(|(program, code)| program.meaning(code, &lines)) {
        Some((class, reason)) if class != by_output.class => Diagnosis { class, reason, line: None },
        _ => by_output,
    }
}

/// Judges lines that come last first.
///
/// A program flushes its stdout as it exits, after its error, and two pipes are not read in step. So stdout that just
/// follows stderr's last line neither hides that line nor overrules it.
fn read<'a, 'line>(reader: &'a LineClassifier, lines: &[PrintedLine<'line>]) -> Option<Finding<'a, 'line>> {
    use FailureClass::Unknown;

    let (late, earlier) = lines.split_at(lines.iter().take_while(|line| line.is_stdout).count());
    let may_be_flush =
        late.first().zip(earlier.first()).is_some_and(|(out, err)| out.arrived - err.arrived < FLUSH_TIME);
    if may_be_flush && let Some((class, clue)) = weigh(reader.clues(earlier)).filter(|(class, _)| *class != Unknown) {
        match weigh(reader.clues(late)).map_or(Unknown, |(class, _)| class) {
            Unknown if reader.ends_in_error(late) => {}
            other if other == Unknown || other == class => return Some((class, clue)),
            _ => return Some(conflict(clue)),
        }
    }
    weigh(reader.clues(lines))
}
