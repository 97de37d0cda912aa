//! `dobara stats`: what the attempt logs say.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use clap::{ArgAction, ValueHint};

use super::analysis_output::AnalysisOutput;
use crate::analysis::page::markdown;
use crate::analysis::stats::log_files::{self, IgnoredFiles};
use crate::analysis::stats::{NameLimits, StatsCollector};
use crate::cli::resolve::Overrides;
use crate::cli::settings::Settings;
use crate::cli::subcommand::{Subcommand, positional};
use crate::cli::{analysis, rules};
use crate::exit::Exit;
use crate::platform::small_file;
use crate::platform::stdio::Stream;
use crate::report::terminal::print_message;
use crate::runners::quarantine::Quarantine;

const LOG: &str = "LOG";

pub const STATS: Subcommand = Subcommand {
    name: "stats",
    about: "Sum up attempt logs: what is flaky, why, and what to change",
    usage: "dobara stats [OPTIONS] LOG...",
    examples: "  dobara stats tries.jsonl
  dobara stats --since 7d --html report.html logs/
  dobara stats --by repo --markdown logs/ >> summary.md
  dobara stats --quarantine logs/ > quarantine.txt",
    common: &[
        ("since", "Count only the last DUR, such as 7d"),
        ("name", "Count only the runs of this name or step"),
        ("by", "Group the runs by this label"),
        ("json", "Print JSON in place of the charts"),
        ("markdown", "Print Markdown in place of the charts"),
        ("html", "Also write the charts as a web page"),
        ("quarantine", "Print the flakiest tests as a quarantine file"),
    ],
    reference: include_str!("reference/stats.txt"),
    groups: &[&analysis::FILTERS, &analysis::STATS_FORMS],
    overrides: Overrides { rules: rules::STATS, ..Overrides::NONE },
    positionals: || {
        let log = positional(LOG, "Files that --log wrote, or folders of them; - is stdin");
        vec![log.action(ArgAction::Append).value_hint(ValueHint::AnyPath)]
    },
    run,
    ..Subcommand::BASE
};

fn run(settings: Settings) -> Result<Exit> {
    let writer = AnalysisOutput::new(&settings)?;
    if settings.is_on(&analysis::MARKDOWN) && writer.page_takes_stdout() {
        bail!("--markdown and --html cannot share stdout; give --html a file");
    }
    let current = settings.get(&analysis::CURRENT).map(|file| read_quarantine(&file)).transpose()?;
    let mut collector = StatsCollector::new(
        analysis::filter(&settings)?,
        settings.value(&analysis::BY)?,
        settings.is_on(&analysis::JSON),
    );
    let mut logs = settings.words(LOG);
    if logs.is_empty() {
        if io::stdin().is_terminal() {
            bail!("name a log to read, such as one that 'dobara --log FILE' wrote, or pipe one in");
        }
        logs.push("-".into());
    }
    let mut ignored = IgnoredFiles::default();
    for log in &logs {
        log_files::visit(Path::new(log), &mut ignored, &mut |source, label| collector.read(source, label))?;
    }
    let stats = collector.finish();
    for notice in [ignored.notice(), stats.skipped.notice()].iter().flatten().chain(&stats.limits_reached) {
        print_message(&format!("warning: {notice}"));
    }
    if settings.is_on(&analysis::QUARANTINE) {
        return super::print(stats.history.quarantine(&current.unwrap_or_default())?);
    }
    writer.write_page("dobara stats", || stats.blocks(NameLimits::PAGE))?;
    if settings.is_on(&analysis::MARKDOWN) {
        return super::print(markdown::render("dobara stats", &stats.blocks(NameLimits::SUMMARY)));
    }
    writer.print(&stats, || stats.blocks(NameLimits::TERMINAL))
}

fn read_quarantine(file: &Path) -> Result<String> {
    if Stream::Stdout.is_at(file) {
        bail!(
            "the output goes to {}, which --current must read; restore that file, and write to another",
            file.display()
        );
    }
    let text = small_file::text(file)?;
    Quarantine::parse(&text, SystemTime::now())
        .with_context(|| format!("cannot use the quarantine {}", file.display()))?;
    Ok(text)
}
