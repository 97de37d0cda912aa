//! How `plan`, `stats` and `simulate` hand over a report: as charts, as JSON, or as a page.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::{block_on, print};
use crate::analysis::page::{Block, html, terminal};
use crate::cli::analysis::{HTML, JSON};
use crate::cli::settings::Settings;
use crate::exit::Exit;
use crate::output::destination::Destination;
use crate::output::sink::Sink;
use crate::platform::stdio::Stream;

/// Writes the result of `plan`, `stats` or `simulate` in the form that the flags ask for.
pub struct AnalysisOutput {
    json: bool,
    page: Option<Destination>,
}

impl AnalysisOutput {
    /// Call `new` before the work, so that a page which cannot be written is refused at once.
    pub fn new(settings: &Settings) -> Result<Self> {
        let json = settings.is_on(&JSON);
        let page = settings.get(&HTML).map(|path| Destination::of_path(&path)).transpose()?;
        match &page {
            Some(Destination::Stdout) if json => bail!("--json and --html cannot share stdout; give --html a file"),
            // As in `stats --html *.jsonl`, where the page's name was forgotten.
            Some(Destination::File(path)) if File::open(path).is_ok_and(holds_a_log) => {
                bail!("--html would replace the log {}; name the page first: --html FILE LOG...", path.display())
            }
            _ => Ok(Self { json, page }),
        }
    }

    pub fn page_takes_stdout(&self) -> bool {
        matches!(self.page, Some(Destination::Stdout))
    }

    pub fn write_page(&self, title: &str, blocks: impl FnOnce() -> Vec<Block>) -> Result<()> {
        let Some(destination) = &self.page else { return Ok(()) };
        let mut held = destination.hold()?;
        held.write_all(html::render(title, &blocks()).context("cannot draw the page")?.as_bytes())?;
        block_on(held.deliver(&Sink::Stdout))
    }

    pub fn print(&self, json: &impl Serialize, blocks: impl FnOnce() -> Vec<Block>) -> Result<Exit> {
        match self.page {
            Some(Destination::Stdout) => Ok(Exit::SUCCESS),
            _ if self.json => print_json(json).context("cannot write to stdout").map(|()| Exit::SUCCESS),
            _ => print(terminal::render(&blocks(), width())),
        }
    }
}

/// The text of a large report is never whole in memory.
fn print_json(json: &impl Serialize) -> io::Result<()> {
    let mut stdout = BufWriter::new(Stream::Stdout);
    serde_json::to_writer(&mut stdout, json)?;
    writeln!(stdout)?;
    stdout.flush()
}

fn holds_a_log(file: File) -> bool {
    let mut start = Vec::new();
    file.take(4096).read_to_end(&mut start).is_ok() && memchr::memmem::find(&start, br#""run_id":"#).is_some()
}

/// `COLUMNS`, else the terminal's width, else 80. Past a point, longer bars and lines only get harder to read.
fn width() -> usize {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|columns| *columns > 0);
    let measured = || terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
    asked.or_else(measured).unwrap_or(80).clamp(20, 120)
}
