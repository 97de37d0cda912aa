//! `--show`: holds the run's log back, and at the end prints it or drops it.

use anyhow::Result;

use super::context::RunContext;
use super::run_end::{PERIOD_USED, RunEnd};
use super::work::FinishedRun;
use crate::event::Event;
use crate::exit::Exit;
use crate::output::deferred::Show;
use crate::output::destination::Destination;
use crate::output::stdout;

pub async fn hold_log(context: &RunContext<'_>) -> Result<()> {
    if context.plan.show == Show::Always { Ok(()) } else { context.held_log.start() }
}

/// The shell has destroyed the last run's output, and this run writes none.
pub fn warn_of_emptied_file(context: &RunContext<'_>, destination: Option<&Destination>) {
    if destination.is_none_or(|to| *to == Destination::Stdout) && stdout::is_emptied_file() {
        let warning = "the run was skipped, so the file that > emptied stays empty; \
                       use -o FILE, which keeps the last output";
        context.listener.emit(Event::Warning(warning.into()));
        context.held_log.never_drop(warning);
    }
}

/// Someone who starts a scheduled job by hand would take a silent skip for a run.
pub fn tells_of_skip(context: &RunContext<'_>, run_end: &RunEnd) -> bool {
    matches!(run_end, RunEnd::Skipped { reason: PERIOD_USED, .. }) && context.held_log.is_for_terminal()
}

/// `has_changed` says that the last run of the name ended differently.
pub async fn finish(
    context: &RunContext<'_>,
    finished: &mut FinishedRun,
    has_changed: bool,
    unguarded_warning: Option<String>,
) {
    if !context.held_log.is_active() {
        return;
    }
    let (plan, succeeded) = (context.plan, matches!(finished.run_end, RunEnd::Success(_)));
    let is_wanted = matches!(finished.run_end, RunEnd::OwnFailure(_) | RunEnd::Local(_))
        || tells_of_skip(context, &finished.run_end)
        || if plan.show == Show::Change { has_changed } else { finished.exit != Exit::SUCCESS };
    // Cron sends no mail for a job that prints nothing.
    if plan.show == Show::Change && has_changed && succeeded {
        context.listener.emit(Event::Notice(format!("{} succeeded after failing", plan.names.name)));
    }
    // The user must learn that the guards were skipped, even if the job succeeds and its log is dropped.
    unguarded_warning.iter().for_each(|warning| context.held_log.never_drop(&crate::secrets::mask(warning)));
    context.flush().await;
    let printed = context.unless_stalled(context.held_log.finish(is_wanted)).await;
    let Err(cut) = printed.and_then(|printed| Ok(printed?)) else { return };
    if let RunEnd::OwnFailure(why) = &cut {
        context.listener.emit(Event::Error(why.clone()));
    }
    finished.exit = plan.exit(&cut);
    // A log that could not be delivered undoes a success.
    if succeeded {
        (finished.work_exit, finished.run_end) = (finished.exit, cut);
    }
}
