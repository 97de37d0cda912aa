//! Hints for a command line that is valid, but that probably does not say what the user meant. A hint is one more
//! message after something has failed. A hint is not logged, and changes neither the run nor its exit status.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Once;
use std::time::Duration;

use crate::cli::http::repeats::RETRY;
use crate::cli::settings::Settings;
use crate::cli::subcommand::COMMAND;
use crate::cli::timeouts::{self, TIMEOUT, TOTAL_TIMEOUT};
use crate::cli::wait_target::is_host_and_port;
use crate::cli::{retry, values};
use crate::event::{Event, LogEntry, OutcomeName, RunEntry, RunResult};
use crate::policy::classify::Verdict;
use crate::report::terminal::queue_message;
use crate::report::{Consumer, RunIdentity};
use crate::text::brief;

/// Words that people expect to be subcommands, or that only a shell knows.
const NOT_PROGRAMS: [(&str, &str); 8] = [
    ("retry exec", "a command needs no subcommand: dobara [OPTIONS] -- COMMAND"),
    ("get post put fetch download request", "to make a request, use 'dobara http [OPTIONS] URL'"),
    ("list show history", "'dobara status' lists the names, and 'dobara status NAME --runs' their runs"),
    ("resume unpause clear", "'dobara reset NAME' ends a pause and closes the breaker"),
    ("lock", "to allow one run at a time, use 'dobara --name NAME --lock -- COMMAND'"),
    ("each batch", "to make a run for each line of a file, use 'dobara --each FILE -- COMMAND {}'"),
    ("version", "'dobara --version' prints the version"),
    ("cd source export eval exit", "only a shell knows that word; for a line of shell, use -c 'SCRIPT'"),
];

/// Watches one run for a reason to give a hint.
struct Hints {
    settings: Settings,
    is_wait: bool,
    /// How the last attempt ended, and how many attempts have counted toward the limit.
    last_attempt: Cell<Option<(OutcomeName, u64)>>,
}

pub fn consumer(settings: &Settings, is_wait: bool) -> Rc<dyn Consumer> {
    Rc::new(Hints { settings: settings.clone(), is_wait, last_attempt: Cell::default() })
}

impl Consumer for Hints {
    fn consume(&self, _: &RunIdentity, event: &Event) {
        /// The targets of a wait and the items of a batch would all give the same hint.
        static HINTED: Once = Once::new();
        let hint = match event {
            Event::Log(LogEntry::Attempt(attempt)) if attempt.verdict != Verdict::Success => {
                self.last_attempt.set(Some((attempt.outcome, attempt.attempt.saturating_sub(attempt.uncounted))));
                self.timeout_of_a_wait()
            }
            Event::Log(LogEntry::Run(run)) if !self.is_wait => self.after(run),
            _ => None,
        };
        if let Some(hint) = hint {
            HINTED.call_once(|| queue_message(&format!("hint: {hint}")));
        }
    }
}

impl Hints {
    fn after(&self, run: &RunEntry) -> Option<String> {
        match (run.result, self.last_attempt.get()?) {
            (RunResult::Permanent, (OutcomeName::Spawn, _)) => self.program(),
            (RunResult::Exhausted, (outcome, counted)) if self.used_default_attempts(counted) => {
                let as_count = (outcome == OutcomeName::Timeout).then(|| self.timeout_as_count()).flatten();
                as_count.or_else(|| self.unused_time(Duration::from_millis(run.duration_ms)))
            }
            _ => None,
        }
    }

    /// Someone who chose the number of attempts needs no hint about that number.
    fn used_default_attempts(&self, counted: u64) -> bool {
        let is_chosen = self.settings.has(&retry::ATTEMPTS) || self.settings.has(&RETRY);
        !is_chosen && self.settings.value(&retry::ATTEMPTS).is_ok_and(|limit| !limit.allow_more_than(counted))
    }

    fn unused_time(&self, took: Duration) -> Option<String> {
        let total = timeouts::resolve(&self.settings).total.filter(|total| took < *total / 2)?;
        Some(format!(
            "the attempts ran out long before the --total-timeout of {}; to keep trying until then, add -n unlimited",
            brief(total)
        ))
    }

    /// In `retry` and wget, `-t` is the number of tries.
    fn timeout_as_count(&self) -> Option<String> {
        let count: u32 = self.settings.typed_word(&TIMEOUT)?.to_str()?.parse().ok().filter(|count| *count <= 20)?;
        Some(format!("-t {count} limits each attempt to {count}s; to set the number of attempts, use -n {count}"))
    }

    /// In wait-for-it and wait4x, `-t` limits the whole wait.
    fn timeout_of_a_wait(&self) -> Option<String> {
        if !self.is_wait || !self.settings.is_typed(&TIMEOUT) || self.settings.has(&TOTAL_TIMEOUT) {
            return None;
        }
        let limits = timeouts::resolve(&self.settings);
        let meant = limits.attempt.map_or("0".into(), |limit| brief(limit).replace(' ', ""));
        Some(format!(
            "-t limits each check, and the whole wait still ends after {}; to change that, use --total-timeout {meant}",
            brief(limits.total?)
        ))
    }

    /// The command's first word could not be run.
    fn program(&self) -> Option<String> {
        let words = self.settings.words(COMMAND);
        let word = words.first()?.to_str().filter(|word| which::which(word).is_err())?;
        if word.parse::<u32>().is_ok() {
            return Some(format!("for {word} attempts, use -n {word}; for a time limit, use -t {word}s"));
        }
        if values::duration(word).is_ok() {
            return Some(format!("a time limit goes after -t, as in: dobara -t {} -- COMMAND", word.replace(' ', "")));
        }
        if word.ends_with(".lock") {
            return Some("dobara needs no lock file; use 'dobara --name NAME --lock -- COMMAND'".into());
        }
        if word.contains(std::path::is_separator) {
            return None;
        }
        if Path::new(word).is_file() {
            return Some(format!("to run the file in this folder, write .{}{word}", std::path::MAIN_SEPARATOR));
        }
        if is_host_and_port(word) {
            return Some("to wait for a port, use 'dobara wait HOST:PORT -- COMMAND'".into());
        }
        let known = NOT_PROGRAMS.iter().find(|(words, _)| words.split(' ').any(|known| known == word));
        known.map(|(_, hint)| (*hint).into()).or_else(|| self.subcommand(word))
    }

    fn subcommand(&self, word: &str) -> Option<String> {
        let names = self.settings.subcommand_names.iter().copied();
        let name = crate::spelling::misspelt(word, names).filter(|_| !self.settings.command_follows_dashes)?;
        Some(format!("did you mean 'dobara {name}'?"))
    }
}
