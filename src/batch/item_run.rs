//! Hands one item to the engine, with a sink that collects its output.

use anyhow::{Context, Result, bail, ensure};

use super::item::{FOUND_DONE, ItemEnd, ListItem};
use super::journal::Journal;
use super::plan::{BatchPlan, ItemFacts};
use super::sends::Sends;
use crate::event::RunResult;
use crate::exit::Exit;
use crate::output::sink::{Collected, Sink};
use crate::run::context::RunContext;
use crate::run::plan::RunPlan;
use crate::run::run_end::RunEnd;
use crate::run::work::FinishedRun;
use crate::run::{engine, scripts};

pub const IN_DOUBT: &str = "in doubt: the server may have acted on an earlier request";

/// `batch` is the context of the run that encloses the items.
pub async fn run(
    plan: &BatchPlan,
    journal: Option<&Journal>,
    item: &ListItem,
    batch: &RunContext<'_>,
) -> Result<(ItemEnd, Collected)> {
    let sample_request = plan.sample.request().map(|sample| &sample.request);
    let is_in_doubt = item.check_doubt(sample_request.is_none_or(|request| request.is_idempotent()));
    let (item_plan, sends) = (plan_item(plan, journal, item)?, Sends { journal, item });
    let context = batch.nested(&item_plan, Sink::collecting(), &sends);
    if is_in_doubt && is_done_after_all(&context, batch).await? {
        let end = ItemEnd::without_run(Exit::SUCCESS, RunResult::Success, FOUND_DONE.into());
        return Ok((end, Collected::default()));
    }

    let finished = run_until_batch_ends(&context, batch).await;
    if batch.transcript.is_on() {
        batch.transcript.include(&context.transcript, &item.shown(), finished.work_exit != Exit::SUCCESS);
    }
    // Every other item would fail in the same way.
    if sample_request.and_then(|request| request.bearer.as_ref()).is_some_and(|bearer| bearer.is_unusable()) {
        let why = "no item can run until --bearer-command is corrected";
        batch.end_early(RunEnd::OwnFailure(why.into()), batch.launcher.termination.kill_after);
    }
    let FinishedRun { run_end, exit, attempts, .. } = finished;
    let run_id = Some(context.variables.run_id.clone());
    let failure = match &run_end {
        RunEnd::Exhausted(failure) | RunEnd::Permanent(failure) => Some(failure.kind),
        _ => None,
    };
    let end = ItemEnd { exit, result: run_end.result(), reason: run_end.reason(), attempts, failure, run_id };
    Ok((end, context.sink.take()))
}

pub fn plan_item(plan: &BatchPlan, journal: Option<&Journal>, item: &ListItem) -> Result<RunPlan> {
    let facts = ItemFacts {
        name: &item.name(),
        record: item.record.as_ref().context("the row cannot be read")?,
        is_resumed: journal.is_some_and(|journal| !journal.is_new),
        is_dry_run: plan.options.stops.is_dry_run,
        idempotency_key: &|| journal.map(|journal| journal.idempotency_key(&item.text, item.occurrence)),
    };
    plan.items.plan(&plan.sample, &facts)
}

/// Settles an item that a server may have acted on. It is an error if the item is neither done nor safe to send.
async fn is_done_after_all(context: &RunContext<'_>, batch: &RunContext<'_>) -> Result<bool> {
    let Some(planned) = context.plan.request() else {
        bail!("a server may have acted on the item's request, so no command is run for it");
    };
    if context.plan.hooks.done_if.is_none() {
        ensure!(planned.request.retry_unsafe, IN_DOUBT);
        return Ok(false);
    }
    match scripts::ask_done_if(context).await?.filter(|_| batch.forced_end().is_none()) {
        Some(0) => Ok(true),
        // A shell gives these for a command that it could not run, or that a signal ended.
        None | Some(126..) => bail!("in doubt: --done-if gave no answer"),
        Some(_) if planned.request.retry_unsafe => Ok(false),
        // A check that has crashed exits like one that found nothing, so only the user can tell.
        Some(status) => bail!("in doubt: --done-if exited {status}; if that means not done, add --retry-unsafe too"),
    }
}

async fn run_until_batch_ends(context: &RunContext<'_>, batch: &RunContext<'_>) -> FinishedRun {
    let watch = async {
        // The item ends as if it were interrupted, so that it is not recorded as a failure.
        let (_, kill_at) = batch.abandonment().await;
        context.end_early(RunEnd::ReaderGone, kill_at.duration_since(tokio::time::Instant::now()));
        std::future::pending().await
    };
    tokio::select! {
        biased;
        never = watch => never,
        finished = engine::run(context) => finished,
    }
}
