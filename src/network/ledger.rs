//! The retries of one job, on which its budget and its summary rest.
//!
//! A line is appended in one write, so that shims can share the file. One that cannot be written is lost, since that
//! must not fail a download.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::platform::helper_files::{self, Access};
use crate::run::plan::RetryLimit;
use crate::text::{brief, counted};

const MAX_LISTED: usize = 20;

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// `lost_ms` is the time of the failed attempt and of the wait after it.
    Retry { run_id: String, step: String, reason: String, lost_ms: u64 },
    /// A run that was retried has succeeded.
    Success { run_id: String },
    /// The budget has turned a retry away.
    Refusal,
    /// The entries before this one have been summed up.
    Summary,
}

pub struct Ledger {
    file: PathBuf,
    budget: Duration,
}

#[derive(Default)]
struct RetriedCommand<'a> {
    run_id: &'a str,
    step: &'a str,
    reasons: Vec<&'a str>,
    retries: u64,
    lost: Duration,
    has_succeeded: bool,
}

impl Ledger {
    pub fn new(session: &Path, budget: Duration) -> Self {
        Self { file: session.join("ledger.jsonl"), budget }
    }

    pub fn create(&self) -> io::Result<()> {
        helper_files::write(&self.file, b"", Access::Private)
    }

    pub fn add(&self, entry: &Entry) {
        if let (Ok(line), Ok(mut file)) = (serde_json::to_string(entry), File::options().append(true).open(&self.file))
        {
            let _ = file.write_all(format!("{line}\n").as_bytes());
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let text = fs::read(&self.file).unwrap_or_default();
        text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    /// Sums up what is new since the last call. There are no lines if no failure called for a retry.
    pub fn summary(&self) -> Vec<String> {
        let entries = self.entries();
        self.add(&Entry::Summary);
        let entries = entries.rsplit(|entry| matches!(entry, Entry::Summary)).next().unwrap_or_default();
        let (commands, mut lines) = (retried_commands(entries), Vec::new());
        if !commands.is_empty() {
            let count = counted(commands.len() as u64, "command");
            lines.push(format!("--network retried {count}, at a cost of {}:", brief(lost(entries))));
        }
        for command in commands.iter().take(MAX_LISTED) {
            let ended = if command.has_succeeded { "succeeded" } else { "failed" };
            let (attempts, cost) = (counted(command.retries + 1, "attempt"), brief(command.lost));
            let reasons = command.reasons.join("; ");
            lines.push(format!("  {} {ended} after {attempts}, {cost} lost ({reasons})", command.step));
        }
        if commands.len() > MAX_LISTED {
            lines.push(format!("  and {} more", commands.len() - MAX_LISTED));
        }
        if let refusals @ 1.. = entries.iter().filter(|entry| matches!(entry, Entry::Refusal)).count() {
            let (budget, count) = (brief(self.budget), counted(refusals as u64, "command"));
            lines.push(format!("the --network-budget of {budget} ran out, which ended the retries of {count}"));
        }
        lines
    }
}

impl RetryLimit for Ledger {
    fn refuses(&self, wait: Duration) -> Option<String> {
        (lost(&self.entries()).saturating_add(wait) > self.budget).then(|| {
            self.add(&Entry::Refusal);
            format!("the job has used up its --network-budget of {}", brief(self.budget))
        })
    }
}

fn lost(entries: &[Entry]) -> Duration {
    let each = entries.iter().map(|entry| if let Entry::Retry { lost_ms, .. } = entry { *lost_ms } else { 0 });
    Duration::from_millis(each.fold(0, u64::saturating_add))
}

fn retried_commands(entries: &[Entry]) -> Vec<RetriedCommand<'_>> {
    let mut commands: Vec<RetriedCommand> = Vec::new();
    for entry in entries {
        if let Entry::Success { run_id } = entry {
            commands.iter_mut().filter(|command| command.run_id == run_id).for_each(|it| it.has_succeeded = true);
        }
        let Entry::Retry { run_id, step, reason, lost_ms } = entry else { continue };
        let at = commands.iter().rposition(|command| command.run_id == run_id).unwrap_or_else(|| {
            commands.push(RetriedCommand { run_id, ..RetriedCommand::default() });
            commands.len() - 1
        });
        let command = &mut commands[at];
        (command.step, command.retries) = (step, command.retries + 1);
        command.lost = command.lost.saturating_add(Duration::from_millis(*lost_ms));
        if !command.reasons.contains(&reason.as_str()) {
            command.reasons.push(reason);
        }
    }
    commands
}
