//! Flags that say what a success is, and which failures to retry.

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use crate::policy::classify::Conditions;
use crate::policy::condition::{Condition, ConditionList, TargetKind};

const fn condition(long: &'static str, help: &'static str) -> Flag<ConditionList> {
    Flag::new(long, "COND", |text| ConditionList::parse(text, crate::platform::signals::parse), help)
        .choices(&["transient", "timeout", "signal", "network", "any"])
        .memory(|clause: &ConditionList| clause.memory)
        .repeatable()
        .env()
}

pub const RETRY_ON: Flag<ConditionList> =
    condition("retry-on", "Retry only these failures, and timeouts").default_note("any; transient for HTTP");
pub const STOP_ON: Flag<ConditionList> = condition("stop-on", "Never retry these failures");
pub const SUCCESS_ON: Flag<ConditionList> = condition("success-on", "Count these as a success too");
pub const FAIL_ON: Flag<ConditionList> = condition("fail-on", "Count these as a failure, and retry");
pub const UNTIL: Flag<ConditionList> =
    condition("until", "Retry until this holds; codes here replace the usual success codes");

pub const GROUP: Group = Group { heading: "Conditions", flags: &[&RETRY_ON, &STOP_ON, &SUCCESS_ON, &FAIL_ON, &UNTIL] };

pub fn resolve(settings: &Settings, target_kind: TargetKind) -> Result<Conditions> {
    let mut conditions = Conditions { target_kind, ..Conditions::default() };
    let mut read = |flag: &Flag<ConditionList>, means_success: bool| -> Result<Vec<Vec<Condition>>> {
        let clauses = applicable(settings, flag, target_kind, means_success)?;
        Ok(clauses.into_iter().map(|clause| conditions.register(clause)).filter(|list| !list.is_empty()).collect())
    };
    let success_on = read(&SUCCESS_ON, true)?.concat();
    let fail_on = read(&FAIL_ON, false)?.concat();
    let until = read(&UNTIL, true)?;
    let retry_on = read(&RETRY_ON, false)?.concat();
    let stop_on = read(&STOP_ON, false)?.concat();
    Ok(Conditions { success_on, fail_on, until, retry_on, stop_on, ..conditions })
}

/// A flag's clauses, without what can never hold. That is an error if it was typed.
fn applicable(
    settings: &Settings,
    flag: &Flag<ConditionList>,
    target_kind: TargetKind,
    means_success: bool,
) -> Result<Vec<ConditionList>> {
    let mut clauses = settings.all(flag);
    let mut first_problem: Option<&str> = None;
    let mut fits = |why_inapplicable: Option<&'static str>| -> bool {
        first_problem = first_problem.or(why_inapplicable);
        why_inapplicable.is_none()
    };
    for clause in &mut clauses {
        clause.pattern.take_if(|pattern| !fits(pattern.why_inapplicable(target_kind)));
        clause.conditions.retain(|condition| match condition {
            Condition::Timeout if means_success => {
                fits(Some("an attempt that timed out never succeeds; use --stop-on timeout"))
            }
            _ => fits(condition.why_inapplicable(target_kind)),
        });
    }
    if let Some(why) = first_problem {
        settings.refuse_if_typed(flag, &format!("cannot apply: {why}"))?;
    }
    Ok(clauses)
}
