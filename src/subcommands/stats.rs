//! `dobara stats`: what the attempt logs say.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::{ArgAction, ValueHint};

use super::analysis_output::AnalysisOutput;
use crate::analysis::stats::{Detail, StatsCollector};
use crate::cli::analysis;
use crate::cli::grammar::{Subcommand, positional};
use crate::cli::settings::Settings;
use crate::exit::Exit;
use crate::report::terminal::print_message;
use crate::text::printable;

const LOG: &str = "LOG";

pub const STATS: Subcommand = Subcommand {
    name: "stats",
    about: "Sum up attempt logs: what is flaky, why, and what to change",
    usage: "dobara stats [OPTIONS] LOG...",
    examples: "  dobara stats tries.jsonl
  dobara stats --since 7d --html report.html logs/*.jsonl
  gzip -dc tries.jsonl.gz | dobara stats --json -",
    groups: &[&analysis::FILTERS, &analysis::FORMS],
    positionals: || {
        let log = positional(LOG, "Files that --log wrote; - is stdin");
        vec![log.action(ArgAction::Append).value_hint(ValueHint::FilePath)]
    },
    run,
    ..Subcommand::BASE
};

fn run(settings: Settings) -> Result<Exit> {
    let writer = AnalysisOutput::new(&settings)?;
    let mut collector = StatsCollector::new(analysis::filter(&settings)?);
    let mut logs = settings.words(LOG);
    if logs.is_empty() {
        if io::stdin().is_terminal() {
            bail!("name a log to read, such as one that 'dobara --log FILE' wrote, or pipe one in");
        }
        logs.push("-".into());
    }
    for log in logs.iter().map(Path::new) {
        let label = printable(&log.to_string_lossy());
        let read = open(log).and_then(|source| collector.read(source, &label));
        read.with_context(|| format!("cannot read the log {label}"))?;
    }
    let stats = collector.finish();
    if let Some(notice) = stats.skipped.notice() {
        print_message(&format!("warning: {notice}"));
    }
    writer.write_page("dobara stats", || stats.blocks(Detail::PAGE))?;
    writer.print(&stats, || stats.blocks(Detail::TERMINAL))
}

fn open(log: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if log == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(log)?) })
}
