//! Divides the settings of `--each` between the whole batch and its items.

use std::rc::Rc;
use std::time::Duration;

use super::Plan;
use crate::batch::plan::{BatchOptions, BatchPlan, ItemPlanner};
use crate::cli::batch::ITEM_TIMEOUT;
use crate::cli::guards;
use crate::cli::records::may_name_item;
use crate::cli::settings::Settings;
use crate::command::input::StdinMode;
use crate::output::deferred::Show;
use crate::policy::guards::{Guards, Schedule};
use crate::policy::retry::{Retry, Timeouts};
use crate::report::consumers::ReportPlan;
use crate::report::terminal::Verbosity;
use crate::run::plan::{GuardPlan, Hooks, RunPlan, SharedState};

/// `run` is the plan that the settings would give a single run of a made-up item.
pub fn split(settings: &Settings, run: RunPlan, items: Box<dyn ItemPlanner>, mut options: BatchOptions) -> Plan {
    options.shows_bar &= run.report.verbosity >= Verbosity::Normal;
    // GitHub shows ten warnings for a step, which says nothing of thousands of items.
    let report = Rc::new(ReportPlan { annotates: false, ..(*run.report).clone() });
    let run = RunPlan { stdin: StdinMode::Null, report, ..run };
    let is_locked = guards::is_locked(settings);
    // A hook that is written for an item could do harm without an item, as `rm -r "out/$1"` would.
    let on_failure = run.hooks.on_failure.clone().filter(|script| !may_name_item(script));
    let whole = RunPlan {
        guards: GuardPlan {
            shared: run.guards.shared.clone().map(|state| of_batch(state, is_locked)),
            ..run.guards.clone()
        },
        hooks: Rc::new(Hooks { on_failure, ..Hooks::default() }),
        ..run.clone()
    };
    let sample = RunPlan {
        retry: Retry { splay: None, ..run.retry.clone() },
        timeouts: Timeouts { total: settings.get(&ITEM_TIMEOUT).flatten(), ..run.timeouts },
        guards: GuardPlan {
            shared: run.guards.shared.clone().map(|state| of_item(state, is_locked)),
            server: Some(run.names.name.clone()),
            ..GuardPlan::default()
        },
        show: Show::Always,
        ping: None,
        ..run
    };
    Plan::Batch(Box::new(BatchPlan { whole, sample, items, options }))
}

/// `--lock`, `--min-interval` and the schedule describe the batch.
fn of_batch(state: SharedState, is_locked: bool) -> SharedState {
    let Guards { bulkhead, min_interval, schedule, max_wait, .. } = state.guards;
    let bulkhead = bulkhead.filter(|_| is_locked);
    SharedState {
        guards: Guards { bulkhead, min_interval, schedule, max_wait, waits_for_resume: true, ..Guards::default() },
        ..state
    }
}

/// The other guards describe the items.
fn of_item(state: SharedState, is_locked: bool) -> SharedState {
    let guards = Guards {
        bulkhead: state.guards.bulkhead.filter(|_| !is_locked),
        min_interval: None,
        schedule: Schedule::default(),
        // An item that is turned away is only followed by the next, so items wait.
        max_wait: state.guards.max_wait.or(Some(Duration::MAX)),
        waits_for_resume: true,
        ..state.guards
    };
    SharedState { guards, keeps_history: false, ..state }
}
