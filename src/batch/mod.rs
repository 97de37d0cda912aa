//! `--each`: makes a run of each line of a list, a bounded number at once, on the one thread of the runtime.
//!
//! An item takes a place in the pool before it starts, and gives it up once its output is written and the journal has
//! it. So a reader that stalls stops the pool, and a process that is killed loses only the items that had a place.

mod journal;
mod list;
mod output_files;
mod results;
mod tally;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::{Semaphore, SemaphorePermit};

use self::journal::Journal;
use self::list::{Line, List};
use self::output_files::OutputFiles;
use self::results::{Finished, ResultWriter};
use self::tally::Tally;
use crate::event::{Event, RunResult};
use crate::exit::Exit;
use crate::output::item_output;
use crate::output::spool::Spool;
use crate::platform::interrupts;
use crate::policy::outcome::OutcomeKind;
use crate::report::batch_bar::BatchBar;
use crate::report::shown_item;
use crate::run::context::RunContext;
use crate::run::run_end::{LastFailure, RunEnd};

pub struct BatchOptions {
    pub list: PathBuf,
    pub jobs: usize,
    pub keeps_order: bool,
    pub journal: Option<PathBuf>,
    /// The files that the flags name for the whole batch, the list and the journal too. No item may replace one.
    pub shared_files: Vec<PathBuf>,
}

/// What is done for each item. An error from either function is a failure of that item alone.
pub trait ItemWork {
    /// The files that the item will write. It is asked of every line, in order, and must touch nothing.
    fn output_files(&self, item: &str) -> Result<Vec<PathBuf>>;

    async fn run(&self, item: &ListItem, batch: &Batch, context: &RunContext<'_>) -> Result<ItemEnd>;
}

/// One line of the list.
pub struct ListItem {
    pub text: String,
    line: u64,
    /// Under `--journal`, 2 for the second line with this text, and so on.
    occurrence: u32,
}

/// How an item's run ended.
pub struct ItemEnd {
    /// The status that the run would have had by itself.
    pub exit: Exit,
    pub result: RunResult,
    pub reason: String,
    pub attempts: u64,
    /// `None` if no run could be made of the item.
    pub run_id: Option<String>,
}

/// How a batch ended. It has said so already.
pub struct BatchEnd {
    pub run_end: RunEnd,
    /// Every item that failed had a fallback or a stale answer, so the status is 0 although the work has failed.
    pub is_replaced: bool,
    pub headline: String,
}

struct FinishedItem {
    item: ListItem,
    end: ItemEnd,
    duration: Duration,
    output: Vec<Spool>,
}

pub struct Batch {
    options: BatchOptions,
    journal: Option<RefCell<Journal>>,
    output_files: RefCell<OutputFiles>,
    tally: RefCell<Tally>,
    /// Under `--keep-order`, the lines of the items that are under way.
    running: Option<RefCell<BTreeSet<u64>>>,
    /// Why the list could not be read to its end.
    list_error: Cell<Option<anyhow::Error>>,
    /// Every item of the list was started or skipped.
    reached_end: Cell<bool>,
}

impl FinishedItem {
    fn output_bytes(&self) -> u64 {
        self.output.iter().map(Spool::len).sum()
    }
}

impl Batch {
    /// Call it after every other check, so that a usage error leaves no journal behind.
    pub fn open(options: BatchOptions) -> Result<Self> {
        list::check(&options.list)?;
        if options.jobs > 1 {
            crate::platform::expect_concurrent_runs();
        }
        Ok(Self {
            journal: options.journal.as_deref().map(Journal::open).transpose()?.map(RefCell::new),
            output_files: OutputFiles::new(options.shared_files.clone()).into(),
            tally: RefCell::default(),
            running: options.keeps_order.then(RefCell::default),
            list_error: Cell::new(None),
            reached_end: Cell::new(false),
            options,
        })
    }

    pub fn is_resumed(&self) -> bool {
        self.journal.as_ref().is_some_and(|journal| !journal.borrow().is_new)
    }

    /// The key that this item has in every invocation, if there is a journal.
    pub fn idempotency_key(&self, item: &ListItem) -> Option<String> {
        self.journal.as_ref().map(|journal| journal.borrow().idempotency_key(&item.text, item.occurrence))
    }

    /// `context` is the batch's own. Its deadline also limits each item.
    pub async fn run(&self, work: &impl ItemWork, context: &RunContext<'_>, shows_bar: bool) -> Result<BatchEnd> {
        let stall_limit = context.timeouts.total;
        let list = List::start(&self.options.list)?;
        let bar = if shows_bar { Some(BatchBar::start(list::count(&self.options.list))?) } else { None };
        let places = Semaphore::new(self.options.jobs);
        let (sender, finished) = unbounded_channel();
        let (journal, running) = (self.journal.as_ref(), self.running.as_ref());
        let write = async {
            if let Err(run_end) =
                (ResultWriter { journal, tally: &self.tally, running, stall_limit }).run(finished).await
            {
                context.end_early(run_end, context.launcher.termination.kill_after);
            }
        };
        let all = async { tokio::join!(biased; self.run_items(list, &places, work, context, sender), write) };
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

    async fn run_items<'a>(
        &self,
        mut list: List,
        places: &'a Semaphore,
        work: &impl ItemWork,
        context: &RunContext<'_>,
        finished: UnboundedSender<Finished<'a>>,
    ) {
        let (mut running, mut has_more, mut has_warned_of_spaces) = (FuturesUnordered::new(), true, false);
        // The place is kept outside the future that waits for a line, which is dropped whenever an item ends.
        let mut place: Option<SemaphorePermit> = None;
        let mut ended = std::pin::pin!(context.unless_ended(std::future::pending::<()>()));
        while has_more || !running.is_empty() {
            let next = async {
                if place.is_none() {
                    place = places.acquire().await.ok();
                }
                self.next_item(&mut list, work).await
            };
            tokio::select! {
                biased;
                Some(item) = running.next() => drop(finished.send(item)),
                _ = &mut ended, if has_more => has_more = false,
                next = next, if has_more => match next.zip(place.take()).filter(|_| context.forced_end().is_none()) {
                    Some(((item, check), place)) => {
                        context.attempt_began.notify_one();
                        if item.text.trim() != item.text && !std::mem::replace(&mut has_warned_of_spaces, true) {
                            let warning = format!("the item on line {} has a space around it, which is kept", item.line);
                            context.listener.emit(Event::Warning(warning));
                        }
                        self.running.iter().for_each(|running| _ = running.borrow_mut().insert(item.line));
                        running.push(async move { (self.run_item(item, check, work, context).await, place) });
                    }
                    None => has_more = false,
                },
            }
        }
    }

    /// The next item that is not done yet, and whether it may run. The future may be dropped, and no line is lost.
    async fn next_item(&self, list: &mut List, work: &impl ItemWork) -> Option<(ListItem, Result<()>)> {
        loop {
            let Some(Line { number, bytes }) = list.next_if_read() else {
                if list.read_more().await.map_err(|error| self.list_error.set(Some(error))).ok()? {
                    continue;
                }
                self.reached_end.set(true);
                return None;
            };
            let text = match String::from_utf8(bytes) {
                Ok(text) => text,
                Err(error) => {
                    let item =
                        ListItem { text: error.as_bytes().escape_ascii().to_string(), line: number, occurrence: 1 };
                    return Some((item, Err(anyhow!("the line is not UTF-8 text; save the list as UTF-8"))));
                }
            };
            let (occurrence, is_done) =
                self.journal.as_ref().map_or((1, false), |journal| journal.borrow_mut().look_up(&text));
            // An item that is done keeps its files.
            let claim = |file: &PathBuf| self.output_files.borrow_mut().claim(file);
            let claimed = work.output_files(&text).and_then(|files| files.iter().try_for_each(claim).map(|()| files));
            if !is_done {
                let check_unshared = |file: &PathBuf| self.output_files.borrow().check_unshared(file);
                let check = claimed.and_then(|files| files.iter().try_for_each(check_unshared));
                return Some((ListItem { text, line: number, occurrence }, check));
            }
            self.tally.borrow_mut().counts.skipped += 1;
        }
    }

    async fn run_item(
        &self,
        item: ListItem,
        check: Result<()>,
        work: &impl ItemWork,
        context: &RunContext<'_>,
    ) -> FinishedItem {
        let started = Instant::now();
        let (end, output) = match check {
            // Boxed, or its large state would be copied at each level.
            Ok(()) => item_output::collect(Box::pin(work.run(&item, self, context))).await,
            Err(error) => (Err(error), Vec::new()),
        };
        let end = match end {
            Ok(end) => end,
            Err(error) => {
                let reason = format!("{error:#}");
                context.listener.emit(Event::Error(format!("{}: {reason}", shown_item(&item.text))));
                context.flush().await;
                ItemEnd { exit: Exit::OWN_FAILURE, result: RunResult::Permanent, reason, attempts: 0, run_id: None }
            }
        };
        FinishedItem { item, end, duration: started.elapsed(), output }
    }

    /// Says how the batch went, and chooses its status.
    fn report(&self, context: &RunContext<'_>, had_bar: bool) -> BatchEnd {
        let tally = self.tally.borrow();
        let list_error = self.list_error.take().map(RunEnd::from);
        let cut = interrupts::first().map(RunEnd::Interrupted).or_else(|| context.forced_end()).or(list_error);
        let is_unfinished = !self.reached_end.get() || tally.counts.failed > 0;
        let cut =
            cut.or_else(|| (is_unfinished && context.time_left() == Some(Duration::ZERO)).then(RunEnd::total_timeout));
        let (counts, emit) = (tally.counts, |event| context.listener.emit(event));
        let resume = if self.journal.is_some() { "; run the same command again to resume" } else { "" };
        let headline = match &cut {
            Some(_) => format!("stopped early: {}{resume}", tally.headline()),
            None => tally.headline(),
        };
        if let Some(RunEnd::OwnFailure(why) | RunEnd::OutOfTime(why)) = &cut {
            emit(Event::Error(why.clone()));
        }
        if matches!(cut, Some(RunEnd::ReaderGone)) && counts.failed == 0 {
            emit(Event::Detail(headline.clone()));
        } else if counts.failed > 0 {
            std::iter::once(headline.clone()).chain(tally.failures()).for_each(|line| emit(Event::GivingUp(line)));
        } else if had_bar || counts.skipped > 0 || tally.replaced > 0 || cut.is_some() {
            emit(Event::Notice(headline.clone()));
        } else {
            emit(Event::Detail(headline.clone()));
        }
        // As for a single run, a fallback changes the exit status, but the monitor still hears of the failure.
        let is_replaced = cut.is_none() && counts.failed == 0 && tally.replaced > 0;
        let run_end = match cut {
            Some(run_end) => run_end,
            None if counts.failed > 0 || is_replaced => RunEnd::Exhausted(LastFailure {
                kind: OutcomeKind::Exit(Exit::ITEMS_FAILED.code()),
                reason: "failed items".into(),
                message: headline.clone(),
            }),
            None => RunEnd::Success(headline.clone()),
        };
        BatchEnd { run_end, is_replaced, headline }
    }
}
