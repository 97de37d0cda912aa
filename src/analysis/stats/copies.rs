//! Finds the lines of a log that was read before: a copy, or the same log when it was shorter or longer.
//!
//! A log only grows, and its first line has a random id. So each log is compared with the one that starts as it does.

use std::collections::HashMap;
use std::hash::BuildHasher;

/// Each line takes four bytes.
const MAX_LINES: usize = 4_000_000;
/// What a log's own entry takes, in lines.
const LINES_PER_LOG: usize = 20;

#[derive(Default)]
pub struct Copies {
    /// A hash of each line of each log, by a longer hash of its first line.
    logs: HashMap<u64, Vec<u32>>,
    lines: usize,
    place: Place,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    In {
        log: u64,
        line: usize,
    },
    /// The log differs from the one that starts as it does, or there is no more room.
    Untracked,
}

impl Copies {
    pub fn start_log(&mut self) {
        self.place = Place::Start;
    }

    /// Takes the next line of the log, and says whether an earlier log had it.
    pub fn has(&mut self, text: &str) -> bool {
        let hash = self.logs.hasher().hash_one(text);
        let (log, line) = match std::mem::replace(&mut self.place, Place::Untracked) {
            Place::Start => (hash, 0),
            Place::In { log, line } => (log, line),
            Place::Untracked => return false,
        };
        let known = self.logs.get(&log).and_then(|lines| lines.get(line).copied());
        match known {
            Some(known) if known == hash as u32 => {}
            None if self.lines < MAX_LINES => {
                self.lines += if line == 0 { LINES_PER_LOG } else { 1 };
                self.logs.entry(log).or_default().push(hash as u32);
            }
            _ => return false,
        }
        self.place = Place::In { log, line: line + 1 };
        known.is_some()
    }

    pub fn notice(&self) -> Option<String> {
        let text = "the logs are too long to compare, so a log that was given twice may count twice; use --since";
        (self.lines >= MAX_LINES).then(|| text.into())
    }
}
