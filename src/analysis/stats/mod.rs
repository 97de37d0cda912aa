//! What attempt logs say about each name, gathered in one pass and in bounded memory.

mod advice;
mod distribution;
mod json;
mod open_runs;
mod page;
mod reader;
mod tally;

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::time::SystemTime;

use open_runs::OpenRuns;
pub use page::Detail;
use reader::{Happening, Line, Skipped};
use tally::{Counts, Tally};

const MOST_NAMES: usize = 1000;
const LONGEST_NAME: usize = 512;
const OTHER_NAMES: &str = "(other names)";

/// Which lines count.
pub struct Filter {
    pub name: Option<String>,
    pub since: Option<SystemTime>,
}

pub struct Collector {
    filter: Filter,
    places: HashMap<String, usize>,
    tallies: Vec<Tally>,
    open_runs: OpenRuns,
    skipped: Skipped,
}

pub struct Stats {
    /// The flakiest first.
    names: Vec<Tally>,
    total: Counts,
    pub skipped: Skipped,
}

impl Collector {
    pub fn new(filter: Filter) -> Self {
        Self {
            filter,
            places: HashMap::new(),
            tallies: Vec::new(),
            open_runs: OpenRuns::default(),
            skipped: Skipped::default(),
        }
    }

    /// `label` names the log in a message.
    pub fn read(&mut self, log: impl BufRead, label: &str) -> io::Result<()> {
        let mut skipped = std::mem::take(&mut self.skipped);
        reader::read(log, label, &mut skipped, |line| self.add(line))?;
        self.skipped = skipped;
        Ok(())
    }

    fn add(&mut self, line: &Line) {
        let Filter { name, since } = &self.filter;
        if name.as_ref().is_some_and(|name| *name != line.name) || since.is_some_and(|since| line.time < since) {
            return;
        }
        let place = self.place_of(clipped(&line.name, LONGEST_NAME));
        match line.happening {
            Happening::Attempt { number, .. } => self.open_runs.attempt(&line.run_id, place, number),
            Happening::Run { attempts, .. } => self.open_runs.end(&line.run_id, place, attempts),
            Happening::Breaker { .. } => {}
        }
        if let Some(tally) = self.tallies.get_mut(place) {
            tally.add(line);
        }
    }

    fn place_of(&mut self, name: &str) -> usize {
        if let Some(place) = self.places.get(name) {
            return *place;
        }
        let place = self.places.len();
        if place < MOST_NAMES {
            self.places.insert(name.into(), place);
            self.tallies.push(Tally::new(name));
        } else if self.tallies.len() == MOST_NAMES {
            self.tallies.push(Tally { is_mixed: true, ..Tally::new(OTHER_NAMES) });
        }
        place
    }

    pub fn finish(self) -> Stats {
        let mut names = self.tallies;
        for (place, count) in self.open_runs.unfinished() {
            if let Some(tally) = names.get_mut(place) {
                tally.counts.unfinished += count;
            }
        }
        let flakiness = |Tally { counts, .. }: &Tally| {
            (counts.share(counts.succeeded_after_retry), counts.share(counts.failed), counts.runs)
        };
        names.sort_by(|a, b| {
            let flakier = flakiness(b).partial_cmp(&flakiness(a)).unwrap_or(std::cmp::Ordering::Equal);
            a.is_mixed.cmp(&b.is_mixed).then(flakier).then_with(|| a.name.cmp(&b.name))
        });
        let total = names.iter().fold(Counts::default(), |total, tally| total.plus(&tally.counts));
        Stats { names, total, skipped: self.skipped }
    }
}

fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
