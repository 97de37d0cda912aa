//! Under GitHub Actions, shows a run that needed retries: a retry that works would otherwise hide a flaky step.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::event::{Entry, RunEntry, RunResult};
use crate::os::stdio::write_message;
use crate::text::{brief, counted, printable};

const MOST_REASONS: usize = 5;
const HEADER: &str = "\n| dobara retried | result | attempts | time | failures |\n|---|---|---|---|---|\n";
/// Ends each of our rows, unseen, so that the next run can tell that the table is still open.
const ROW_END: &str = "<!-- dobara --> |\n";

pub struct Annotations {
    summary: Option<PathBuf>,
    /// The different reasons for the retries so far.
    reasons: RefCell<Vec<String>>,
}

impl Annotations {
    pub fn if_on_github() -> Option<Self> {
        std::env::var_os("GITHUB_ACTIONS").filter(|value| value == "true")?;
        let summary = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()).map(PathBuf::from);
        Some(Self { summary, reasons: RefCell::default() })
    }

    /// Returns a warning if the step summary cannot be written.
    pub fn note(&self, name: &str, entry: &Entry) -> Option<String> {
        let mut reasons = self.reasons.borrow_mut();
        match entry {
            Entry::Attempt(attempt)
                if attempt.delay_ms.is_some() && reasons.len() < MOST_REASONS && !reasons.contains(&attempt.reason) =>
            {
                reasons.push(attempt.reason.clone());
                None
            }
            Entry::Run(run) if !reasons.is_empty() => self.publish(name, run, &reasons.join("; ")),
            _ => None,
        }
    }

    fn publish(&self, name: &str, run: &RunEntry, reasons: &str) -> Option<String> {
        let took = brief(Duration::from_millis(run.duration_ms));
        let ended = if run.result == RunResult::Success { "succeeded" } else { "failed" };
        let message = format!("{name} {ended} after {} in {took} ({reasons})", counted(run.attempts, "attempt"));
        // A workflow command must start its line, and the command's last one may be unfinished.
        let _ = write_message(format!("\n::warning title=dobara retried::{}\n", workflow_data(&message)).as_bytes());

        let row = format!(
            "| {} | {} | {} | {took} | {} {ROW_END}",
            markdown_cell(name),
            run.result.name(),
            run.attempts,
            markdown_cell(reasons)
        );
        let path = self.summary.as_ref()?;
        append_row(path, &row).err().map(|error| format!("cannot write the step summary {}: {error}", path.display()))
    }
}

fn append_row(path: &Path, row: &str) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    file.lock()?;
    let mut end = [0u8; ROW_END.len()];
    file.read_at(&mut end, file.metadata()?.len().saturating_sub(ROW_END.len() as u64))?;
    file.write_all([if end == ROW_END.as_bytes() { "" } else { HEADER }, row].concat().as_bytes())
}

fn workflow_data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

/// Character references show as text wherever they stand in Markdown.
fn markdown_cell(text: &str) -> String {
    let escape = |character: char| -> String {
        if "\\`*_[]<>|&~$!@#".contains(character) { format!("&#{};", u32::from(character)) } else { character.into() }
    };
    printable(text).chars().map(escape).collect()
}
