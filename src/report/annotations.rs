//! Under GitHub Actions, shows a run that needed retries: a retry that works would otherwise hide a flaky step.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::{Consumer, RunIdentity, labels, markdown};
use crate::event::{Event, LogEntry, RunEntry, RunResult, TestLists};
use crate::platform::stdio::write_message;
use crate::platform::write_queue::WriteQueue;
use crate::secrets::mask;
use crate::text::{brief, counted, printable};

const MAX_REASONS: usize = 5;
/// The runner cuts an annotation's message after this many UTF-16 units.
const MAX_MESSAGE_UNITS: usize = 4096;
const HEADER: &str = "\n| dobara retried | result | attempts | time | failures |\n|---|---|---|---|---|\n";
/// Ends each of our rows, unseen, so that the next run can tell that the table is still open.
const ROW_END: &str = "<!-- dobara --> |\n";

pub struct Annotations {
    summary: Option<PathBuf>,
    /// The different reasons for the retries so far.
    reasons: RefCell<Vec<String>>,
    writes: WriteQueue,
    /// How the last write to the step summary went.
    written: RefCell<Option<Receiver<Result<()>>>>,
}

impl Annotations {
    pub fn if_on_github() -> Option<Self> {
        if !labels::is_on_github() {
            return None;
        }
        let summary = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()).map(PathBuf::from);
        Some(Self { summary, reasons: RefCell::default(), writes: WriteQueue::default(), written: RefCell::default() })
    }

    fn publish(&self, step: &str, run: &RunEntry, reasons: &str) {
        let took = brief(Duration::from_millis(run.duration_ms));
        let ended = if run.result == RunResult::Success { "succeeded" } else { "failed" };
        let message = format!("{step} {ended} after {} in {took} ({reasons})", counted(run.attempts, "attempt"));
        // A workflow command must start its line, and the command's last one may be unfinished.
        write_message(format!("\n::warning title=dobara retried::{}\n", workflow_data(&message)));

        let row = format!(
            "| {} | {} | {} | {took} | {} {ROW_END}",
            markdown::escape(step),
            run.result.name(),
            run.attempts,
            markdown::escape(reasons)
        );
        self.add_to_summary(move |path| append_row(path, &row));
    }

    /// The runner has passed these tests, so nothing else would show them.
    fn name_tests(&self, step: &str, tests: &TestLists) {
        for (names, title, what_happened) in [
            (&tests.flaky_tests, "dobara found flaky tests", "passed only on a retry"),
            (&tests.quarantined_tests, "dobara excused quarantined tests", "failed in quarantine"),
        ] {
            if names.is_empty() {
                continue;
            }
            let heading = format!("{} of {step} {what_happened}:", counted(names.len() as u64, "test"));
            let with_error =
                |name: &String| tests.test_errors.get(name).map_or(name.clone(), |error| format!("{name} ({error})"));
            let lines: Vec<String> = names.iter().map(with_error).collect();
            annotate_list(title, &heading, &lines);
            let items: String = lines.iter().map(|line| format!("- {}\n", markdown::escape(line))).collect();
            let list = format!("\n{}\n\n{items}", markdown::escape(&heading));
            self.add_to_summary(move |path| {
                File::options().append(true).create(true).open(path)?.write_all(list.as_bytes())
            });
        }
    }

    fn add_to_summary(&self, write: impl FnOnce(&Path) -> io::Result<()> + Send + 'static) {
        let Some(path) = self.summary.clone() else { return };
        let (sender, written) = channel();
        self.written.replace(Some(written));
        self.writes.push(move || {
            let failure = || format!("cannot write the step summary {}", path.display());
            let _ = sender.send(write(&path).with_context(failure));
        });
    }
}

#[async_trait(?Send)]
impl Consumer for Annotations {
    fn consume(&self, identity: &RunIdentity, event: &Event) {
        if let Event::Log(LogEntry::Run(run)) = event {
            self.name_tests(&mask(&identity.step), &run.tests);
        }
        let mut reasons = self.reasons.borrow_mut();
        match event {
            // Waiting for an `--until` is not flakiness.
            Event::Log(LogEntry::Attempt(attempt)) if attempt.waiting => {}
            Event::Log(LogEntry::Attempt(attempt))
                if attempt.delay_ms.is_some() && reasons.len() < MAX_REASONS && !reasons.contains(&attempt.reason) =>
            {
                reasons.push(attempt.reason.clone());
            }
            Event::Log(LogEntry::Run(run)) if !reasons.is_empty() => {
                self.publish(&mask(&identity.step), run, &mask(&reasons.join("; ")))
            }
            _ => {}
        }
    }

    async fn flush(&self) -> Result<()> {
        self.writes.flush().await;
        self.written.take().and_then(|written| written.try_recv().ok()).unwrap_or(Ok(()))
    }
}

/// One annotation names as many as fit, because GitHub shows only ten warnings for a step.
fn annotate_list(title: &str, heading: &str, tests: &[String]) {
    let units = |data: &str| data.encode_utf16().count();
    let rest = |count: usize| workflow_data(&format!("\nand {count} more"));
    let mut message = workflow_data(heading);
    let mut room = MAX_MESSAGE_UNITS.saturating_sub(units(&message) + units(&rest(tests.len())));
    let mut left_out = 0;
    for line in tests.iter().map(|test| workflow_data(&format!("\n{test}"))) {
        match room.checked_sub(units(&line)) {
            Some(left) => (room, message) = (left, message + &line),
            None => left_out += 1,
        }
    }
    if left_out > 0 {
        message += &rest(left_out);
    }
    write_message(format!("\n::warning title={title}::{message}\n"));
}

fn append_row(path: &Path, row: &str) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    // The lock only keeps two runs from both starting a table, so it is not worth more than a second's wait.
    for _ in (0..100).take_while(|_| matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock))) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut end = [0u8; ROW_END.len()];
    let _ = file.seek(SeekFrom::End(-(ROW_END.len() as i64))).and_then(|_| file.read_exact(&mut end));
    file.write_all([if end == ROW_END.as_bytes() { "" } else { HEADER }, row].concat().as_bytes())
}

pub(super) fn workflow_data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}
