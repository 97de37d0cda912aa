//! `--each`: makes a run of each line of a list, a bounded number at once, on the one thread of the runtime.
//!
//! An item takes a place in the pool before it starts, and gives it up once its output is written and the journal has
//! it. So a reader that stalls stops the pool, and a process that is killed loses only the items that had a place.

mod dry_run;
mod durability;
mod item;
mod item_run;
pub mod journal;
pub mod list;
mod output_files;
pub mod plan;
mod preview;
mod queue;
mod results;
mod sends;
mod stdout_file;
mod stop;
mod tally;
mod work;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Semaphore, SemaphorePermit};

use self::item::{FinishedItem, ItemEnd, ListItem};
pub use self::journal::JournalOptions;
use self::journal::{Entry, Journal};
use self::output_files::OutputFiles;
use self::plan::{BatchOptions, BatchPlan};
use self::queue::Queue;
use self::results::{Finished, ResultWriter};
use self::stdout_file::StdoutFile;
use self::stop::Stop;
use self::tally::Tally;
pub use self::work::Work;
use crate::event::{Event, RunResult};
use crate::exit::Exit;
use crate::output::stdout;
use crate::platform::stdio::Stream;
use crate::platform::{descriptors, interrupts};
use crate::policy::outcome::OutcomeKind;
use crate::report::batch_bar::BatchBar;
use crate::run::context::RunContext;
use crate::run::engine::{self, NestedEnd};
use crate::run::run_end::{LastFailure, RunEnd};

/// The descriptors that are left for all that the items share.
const SHARED_DESCRIPTORS: usize = 32;
const SETTLING: &str = "a server may have acted on the items in doubt, so a resume does not send them; \
    add --done-if SCRIPT to find those that are done, and --retry-unsafe to send the others again";
/// On Windows, an empty file under `>>` looks the same as under `>`.
const EMPTIED: &str = if cfg!(windows) {
    "> has emptied the file with the results of the items that the journal has as done; \
     to go on without them, use >> and another file; a new journal would do every item again"
} else {
    "> has emptied the file with the results of the items that the journal has as done; \
     to go on without them, use >>; a new journal would do every item again"
};

/// Runs the batch as the whole work of the process.
pub fn execute(plan: &BatchPlan) -> Result<Exit> {
    if plan.options.stops.is_dry_run {
        return dry_run::execute(plan);
    }
    crate::run::execute(&plan.whole, async |context| {
        // The journal is opened once the guards have let the batch in, so that a second batch is rejected by the lock.
        engine::run_around(context, Box::pin(async { Batch::open(plan)?.run(context).await })).await
    })
}

/// What a resume must add to the command.
fn keeping_output() -> &'static str {
    if stdout::is_data_file() { ", with >> to keep the output" } else { "" }
}

struct Batch<'p> {
    plan: &'p BatchPlan,
    journal: Option<Journal>,
    stdout_file: Option<StdoutFile>,
    output_files: RefCell<OutputFiles>,
    tally: RefCell<Tally>,
    stop: RefCell<Stop<'p>>,
    /// Under `--keep-order`, the lines of the items that are under way.
    running: Option<RefCell<BTreeSet<u64>>>,
    /// Why the list could not be read to its end.
    list_error: Cell<Option<anyhow::Error>>,
    /// Every item of the list was started or skipped, or the batch chose to leave the rest.
    reached_end: Cell<bool>,
}

impl<'p> Batch<'p> {
    fn open(plan: &'p BatchPlan) -> Result<Self> {
        let options = &plan.options;
        options.list.check()?;
        ensure!(!Stream::stdout_was_closed(), "stdout is closed, so the results would be lost; redirect it to a file");
        if options.jobs > 1 {
            crate::platform::expect_concurrent_runs();
        }
        let mut journal = options.journal.as_ref().map(|journal| Journal::open(journal, options.jobs)).transpose()?;
        let stdout_file = StdoutFile::open().context("cannot write to stdout")?;
        if let Some((journal, file)) = journal.as_ref().zip(stdout_file.as_ref()) {
            ensure!(!(journal.has_results_in(file.id) && stdout::is_emptied_file()), EMPTIED);
        }
        if let Some((journal, range)) = journal.as_ref().and_then(|own| Some((own, own.unfinished_output()?))) {
            let repaired = stdout_file.as_ref().map_or(Ok(()), |file| file.repair(range));
            repaired.context("cannot remove part of a result from the end of stdout's file")?;
            journal.append(Entry::OutputEnd)?;
        }
        let named_files = journal.iter_mut().flat_map(Journal::take_files).map(PathBuf::from);
        Ok(Self {
            output_files: OutputFiles::new(options.shared_files.clone(), named_files.collect()).into(),
            journal,
            stdout_file,
            tally: RefCell::default(),
            stop: Stop::new(plan).into(),
            running: options.keeps_order.then(RefCell::default),
            list_error: Cell::new(None),
            reached_end: Cell::new(false),
            plan,
        })
    }

    /// Gives the item a file whose name only the reply told. Fails if another item has that file.
    fn claim_named_file(&self, item: &ListItem, file: &Path) -> Result<()> {
        let name = item.named_file.get_or_init(|| file.to_string_lossy().into_owned());
        item.files.borrow_mut().push(file.into());
        self.output_files.borrow_mut().claim(name.as_ref())
    }

    /// `context` is the batch's own. Its deadline also limits each item.
    async fn run(&self, context: &RunContext<'_>) -> Result<NestedEnd> {
        let shows_bar = self.plan.options.shows_bar && crate::platform::can_draw();
        let queue = Queue::start(self.plan, self.journal.as_ref(), &self.output_files, &self.tally)?;
        let bar = if shows_bar { Some(BatchBar::start(self.plan.options.list.count())?) } else { None };
        let places = Semaphore::new(self.pool_size(context));
        let (sender, finished) = unbounded_channel();
        let all = async {
            tokio::join!(biased; self.run_items(queue, &places, context, sender), self.record(finished, context))
        };
        match bar {
            None => drop(all.await),
            Some(mut bar) => {
                tokio::select! {
                    biased;
                    _ = all => {}
                    never = bar.follow(|| self.tally.borrow().counts) => match never {},
                }
                context.flush().await;
                context.unless_stalled(bar.finish()).await.unwrap_or(Ok(()))?;
            }
        }
        Ok(self.report(context, shows_bar))
    }

    /// As many as `--jobs`, unless the system allows too few descriptors for that.
    fn pool_size(&self, context: &RunContext<'_>) -> usize {
        let BatchOptions { jobs, descriptors: each, .. } = self.plan.options;
        let allowed = descriptors::allow(SHARED_DESCRIPTORS + jobs * each);
        let size = (allowed.saturating_sub(SHARED_DESCRIPTORS) / each).max(1);
        if size < jobs {
            let why = format!("the limit of {allowed} open files (ulimit -n) lowers --jobs to {size}");
            context.listener.emit(Event::Notice(why));
        }
        size
    }

    /// Writes and records the items as they finish. If it cannot, it ends the batch.
    async fn record(&self, finished: UnboundedReceiver<Finished<'_>>, context: &RunContext<'_>) {
        let end = |run_end: RunEnd| context.end_early(run_end, context.launcher.termination.kill_after);
        let (journal, stdout_file, running) = (self.journal.as_ref(), self.stdout_file.as_ref(), self.running.as_ref());
        let (unsynced, to_sync) = mpsc::channel(durability::MAX_GROUP);
        let writer = ResultWriter { journal, stdout_file, unsynced, tally: &self.tally, running, context };
        let sync = async {
            let Some(journal) = journal else { return };
            let recorded = durability::record_when_synced(to_sync, journal, stdout_file).await;
            recorded.and(journal.close().await).unwrap_or_else(|error| end(error.into()));
        };
        tokio::join!(biased; async { writer.run(finished).await.unwrap_or_else(end) }, sync);
    }

    async fn run_items<'a>(
        &self,
        mut queue: Queue<'_>,
        places: &'a Semaphore,
        context: &RunContext<'_>,
        finished: UnboundedSender<Finished<'a>>,
    ) {
        let (mut running, mut has_more) = (FuturesUnordered::new(), true);
        // The place is kept outside the future that waits for a line, which is dropped whenever an item ends.
        let mut place: Option<SemaphorePermit> = None;
        let mut ended = std::pin::pin!(context.unless_ended(std::future::pending::<()>()));
        while has_more || !running.is_empty() {
            let next = async {
                if place.is_none() {
                    place = places.acquire().await.ok();
                }
                self.next_item(&mut queue).await
            };
            tokio::select! {
                biased;
                Some((start, item, place)) = running.next() => {
                    self.stop.borrow_mut().end(start, &item);
                    drop(finished.send((item, place)));
                }
                _ = &mut ended, if has_more => has_more = false,
                next = next, if has_more => match next.zip(place.take()).filter(|_| context.forced_end().is_none()) {
                    Some(((item, check), place)) => {
                        context.attempt_began.notify_one();
                        self.running.iter().for_each(|running| _ = running.borrow_mut().insert(item.line));
                        let start = self.stop.borrow_mut().start(&item, self.tally.borrow().counts.skipped);
                        running.push(async move { (start, self.run_item(item, check, context).await, place) });
                    }
                    None => has_more = false,
                },
            }
        }
    }

    async fn next_item(&self, queue: &mut Queue<'_>) -> Option<(ListItem, Result<()>)> {
        let next = async {
            if !self.stop.borrow().is_due() {
                return queue.next().await;
            }
            let has_more = stop::has_more(queue, self.plan).await?;
            self.stop.borrow_mut().has_left_items = has_more;
            Ok(None)
        };
        let next = next.await.map_err(|error| self.list_error.set(Some(error))).ok()?;
        self.reached_end.set(next.is_none());
        next
    }

    async fn run_item(&self, item: ListItem, check: Result<()>, context: &RunContext<'_>) -> FinishedItem {
        let started = Instant::now();
        let mut output = Vec::new();
        let run = async {
            check?;
            // Boxed, or its large state would be copied at each level.
            let (end, collected) = Box::pin(item_run::run(self.plan, self.journal.as_ref(), &item, context)).await?;
            output = collected.output;
            collected.new_file.map(|file| self.claim_named_file(&item, &file)).transpose()?;
            anyhow::Ok(end)
        };
        let end = match run.await {
            Ok(end) => end,
            Err(error) => {
                let reason = format!("{error:#}");
                context.listener.emit(Event::Error(format!("{}: {reason}", item.shown_with_line())));
                context.flush().await;
                ItemEnd::without_run(Exit::OWN_FAILURE, RunResult::Permanent, reason)
            }
        };
        let is_in_doubt = self.journal.is_some() && item.unsettled_sends.get() > 0 && !end.is_done();
        FinishedItem { item, end, is_in_doubt, duration: started.elapsed(), output }
    }

    /// Says how the batch went, and chooses its status.
    fn report(&self, context: &RunContext<'_>, had_bar: bool) -> NestedEnd {
        let tally = self.tally.borrow();
        let list_error = self.list_error.take().map(RunEnd::from);
        let cut = interrupts::first().map(RunEnd::Interrupted).or_else(|| context.forced_end()).or(list_error);
        let is_unfinished = !self.reached_end.get() || tally.counts.failed > 0;
        let cut =
            cut.or_else(|| (is_unfinished && context.time_left() == Some(Duration::ZERO)).then(RunEnd::total_timeout));
        let (counts, emit) = (tally.counts, |event| context.listener.emit(event));
        let stop = self.stop.borrow();
        let headline = match (&cut, &self.journal) {
            (Some(RunEnd::OwnFailure(_)), Some(_)) => {
                format!(
                    "stopped early: {}; fix that, and run the same command again to resume{}",
                    tally.headline(),
                    keeping_output()
                )
            }
            (Some(_), Some(_)) => {
                format!("stopped early: {}; run the same command again to resume{}", tally.headline(), keeping_output())
            }
            (Some(_), None) => format!("stopped early: {}", tally.headline()),
            (None, _) if stop.has_left_items => format!("stopped early: {}", tally.headline()),
            (None, _) => tally.headline(),
        };
        if let Some(RunEnd::OwnFailure(why) | RunEnd::OutOfTime(why)) = &cut {
            emit(Event::Error(why.clone()));
        }
        if matches!(cut, Some(RunEnd::ReaderGone)) && counts.failed == 0 {
            emit(Event::Detail(headline.clone()));
        } else if counts.failed > 0 || stop.has_halted() {
            let advice = tally.has_doubts.then(|| SETTLING.into());
            std::iter::once(headline.clone())
                .chain(tally.failures())
                .chain(advice)
                .for_each(|line| emit(Event::GivingUp(line)));
        } else if had_bar || counts.skipped > 0 || tally.replaced > 0 || cut.is_some() || stop.has_left_items {
            emit(Event::Notice(headline.clone()));
        } else {
            emit(Event::Detail(headline.clone()));
        }
        let has_failed = counts.failed > 0 || stop.has_halted();
        if cut.is_none() {
            stop.advice().into_iter().map(if has_failed { Event::GivingUp } else { Event::Notice }).for_each(emit);
        }
        // As for a single run, a fallback changes the exit status, but the monitor still hears of the failure.
        let is_replaced = cut.is_none() && !has_failed && tally.replaced > 0;
        let run_end = match cut {
            Some(run_end) => run_end,
            None if has_failed || is_replaced => RunEnd::Exhausted(LastFailure {
                kind: OutcomeKind::Exit(Exit::ITEMS_FAILED.code()),
                reason: "failed items".into(),
                message: headline.clone(),
            }),
            None => RunEnd::Success(headline.clone()),
        };
        NestedEnd { run_end, is_replaced, headline }
    }
}
