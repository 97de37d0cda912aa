//! What `plan` says of a run beside its schedule of waits.

use serde_json::{Value, json};

use super::page::Block;
use crate::policy::condition::{Condition, TargetKind};
use crate::policy::guards::{Guards, RateLimit};
use crate::policy::network::{Download, Safety};
use crate::policy::retry::{Attempts, EXPECTED_REFUSALS};
use crate::run::plan::{RunPlan, TargetPlan};
use crate::text::counted;

const AUTO_NOTE: &str = "That is for a transient failure. Under auto, a command's failure that is not recognised gets \
                         one further attempt in the run, and a permanent one gets none.";

/// The ways in which the run can make more or fewer attempts than the schedule shows.
pub fn of(run: &RunPlan) -> impl Iterator<Item = Block> {
    let retry_on = &run.conditions.retry_on;
    let limits_by_class = run.conditions.target_kind == TargetKind::Command
        && retry_on.contains(&Condition::Auto)
        && !retry_on.contains(&Condition::Any)
        && run.retry.attempts.allow_more_than(1);
    let learns_rate = guards(run).is_some_and(|guards| guards.rate == Some(RateLimit::Auto));
    let rate_note = (learns_rate && run.retry.refusals_are_free).then(|| {
        format!(
            "Under --rate auto, up to {EXPECTED_REFUSALS} refusals by a rate limit are retried on top of these \
             attempts. Set --attempts to count them."
        )
    });
    limits_by_class.then(|| AUTO_NOTE.into()).into_iter().chain(rate_note).chain(tests_note(run)).map(Block::Text)
}

/// Whether `--network` would retry the command itself, and why. `attempts` are those of each download.
pub fn of_network(safety: &Safety, attempts: Attempts) -> (Block, Value) {
    let each = match attempts {
        Attempts::AtMost(count) => format!("up to {}", counted(count, "attempt")),
        Attempts::Unlimited => "unlimited attempts".into(),
    };
    let (step, why) = match safety {
        Safety::Repeat(Download { step, saves_in, .. }) => {
            let unless = if saves_in.is_some() { ", unless it has left a file behind" } else { "" };
            (Some(step), format!("The catalogue has {step} as safe to repeat with these options{unless}."))
        }
        Safety::Leave { why } => (None, why.clone()),
    };
    let text = match step {
        Some(_) => format!("--network would retry this command. {why} A transient failure gets {each}."),
        None => format!("--network would run this command once. {why} Each download that it starts gets {each}."),
    };
    (Block::Text(text), json!({"retried": step.is_some(), "step": step, "why": why}))
}

/// What else can take time before the total timeout, and cannot be known beforehand.
pub fn unknown_waits(run: &RunPlan) -> Vec<&'static str> {
    let may_wait = guards(run).is_some_and(|guards| {
        guards.rate.is_some()
            || guards.max_wait.is_some_and(|wait| !wait.is_zero())
            || guards.bulkhead.is_some_and(|bulkhead| bulkhead.queue.is_some())
    });
    let waits = [
        (may_wait, "waiting for the guards"),
        (run.hooks.done_if.is_some(), "--done-if"),
        (matches!(&run.target, TargetPlan::Command(command) if command.kills_leftovers), "--kill-leftovers"),
        (run.hooks.on_retry.is_some(), "--on-retry"),
        (run.request().is_some(), "a server's Retry-After"),
    ];
    waits.into_iter().filter_map(|(applies, what)| applies.then_some(what)).collect()
}

fn tests_note(run: &RunPlan) -> Option<String> {
    let TargetPlan::Command(command) = &run.target else { return None };
    let tests = &command.tests.as_ref()?.settings;
    let (attempts, quarantined) = (counted(tests.attempts, "attempt"), counted(tests.quarantine.len() as u64, "test"));
    Some(format!("Within that attempt, each test gets up to {attempts}. The quarantine has {quarantined}."))
}

fn guards(run: &RunPlan) -> Option<&Guards> {
    run.guards.shared.as_ref().map(|state| &state.guards)
}
