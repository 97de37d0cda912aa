//! `--dry-run`: prints what each item would run or send. It changes no file, starts no process and opens no connection.

use std::cell::RefCell;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::item::ListItem;
use super::journal::Journal;
use super::output_files::OutputFiles;
use super::plan::BatchPlan;
use super::queue::Queue;
use super::stdout_file::StdoutFile;
use super::stop::{self, Start, Stop};
use super::tally::Tally;
use super::{SETTLING, item_run, preview};
use crate::exit::Exit;
use crate::platform::runtime;
use crate::platform::stdio::Stream;
use crate::report::terminal::{Verbosity, print_message};
use crate::run::plan::TargetPlan;
use crate::text::{counted, printable};

pub fn execute(plan: &BatchPlan) -> Result<Exit> {
    if let TargetPlan::Blocked(run_end) = &plan.whole.target {
        print_message(&printable(&run_end.explanation()));
        return Ok(plan.whole.exit(run_end));
    }
    plan.options.list.check()?;
    let mut journal =
        plan.options.journal.as_ref().map(|own| Journal::read(own, plan.options.jobs)).transpose()?.flatten();
    if let Some((journal, file)) = journal.as_ref().zip(StdoutFile::open().context("cannot write to stdout")?) {
        ensure!(
            !journal.has_results_in(file.id),
            "stdout is the file of the batch's results; send the dry run elsewhere"
        );
    }
    let named_files = journal.iter_mut().flat_map(Journal::take_files).map(PathBuf::from).collect();
    let output_files = OutputFiles::new(plan.options.shared_files.clone(), named_files).without_probe().into();
    runtime::block_on(print_items(plan, journal.as_ref(), &output_files))
}

async fn print_items(plan: &BatchPlan, journal: Option<&Journal>, files: &RefCell<OutputFiles>) -> Result<Exit> {
    let (tally, mut stop) = (RefCell::new(Tally::default()), Stop::new(plan));
    let mut queue = Queue::start(plan, journal, files, &tally)?;
    let (mut shown, mut failed, mut held) = (0, 0, 0);
    while !stop.is_due()
        && let Some((item, check)) = queue.next().await?
    {
        let start = stop.start(&item, 0);
        match async { describe(plan, journal, &item, check.map(|()| start)?).await }.await {
            Ok(Some(text)) => {
                Stream::Stdout.write_all(text.as_bytes()).context("cannot write to stdout")?;
                shown += 1;
            }
            Ok(None) => {}
            Err(error) => {
                print_message(&printable(&format!("{}: {error:#}", item.shown())));
                *(if start.is_held { &mut held } else { &mut failed }) += 1;
            }
        }
    }
    let has_more = stop.is_due() && stop::has_more(&mut queue, plan).await?;
    if plan.whole.report.verbosity >= Verbosity::Normal {
        let skipped = tally.borrow().counts.skipped;
        let parts = [
            Some(format!("dry run: {} would run", counted(shown, "item"))),
            (failed > 0).then(|| format!("{failed} could not")),
            (held > 0).then(|| format!("{held} would stay in doubt")),
            (skipped > 0).then(|| format!("the journal has {skipped} more as done")),
            has_more.then(|| "--limit leaves the others".into()),
        ];
        print_message(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "));
        if held > 0 {
            print_message(SETTLING);
        }
    }
    Ok(if failed + held > 0 { Exit::ITEMS_FAILED } else { Exit::SUCCESS })
}

/// `None` for an item whose output is there already.
async fn describe(
    plan: &BatchPlan,
    journal: Option<&Journal>,
    item: &ListItem,
    start: Start,
) -> Result<Option<String>> {
    if start.is_held {
        bail!(item_run::IN_DOUBT);
    }
    let item_plan = item_run::plan_item(plan, journal, item)?;
    if item_plan.reason_to_skip().await.is_some() {
        return Ok(None);
    }
    let note = match (start.is_in_doubt, &item_plan.hooks.done_if) {
        (false, _) => "",
        (true, Some(_)) => "# in doubt, so --done-if decides whether it is sent again\n",
        (true, None) => "# in doubt, and sent again because of --retry-unsafe\n",
    };
    Ok(Some(note.to_owned() + &preview::of_item(&item_plan, &plan.sample)))
}
