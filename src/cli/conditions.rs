//! Flags that say what a success is, and which failures to retry.

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use crate::policy::classify::Conditions;
use crate::policy::condition::{Clause, Condition, Subject};

const fn condition(long: &'static str, help: &'static str) -> Flag<Clause> {
    Flag::new(long, "COND", |text| Clause::parse(text, crate::platform::signals::parse), help)
        .choices(&["transient", "timeout", "signal", "network", "any"])
        .memory(|clause: &Clause| clause.memory)
        .repeatable()
        .env()
}

pub const RETRY_ON: Flag<Clause> =
    condition("retry-on", "Retry only these failures, and timeouts").default_note("any; transient for HTTP");
pub const STOP_ON: Flag<Clause> = condition("stop-on", "Never retry these failures");
pub const SUCCESS_ON: Flag<Clause> = condition("success-on", "Count these as a success too");
pub const FAIL_ON: Flag<Clause> = condition("fail-on", "Count these as a failure, and retry");
pub const UNTIL: Flag<Clause> =
    condition("until", "Retry until this holds; codes here replace the usual success codes");

pub const GROUP: Group = Group { heading: "Conditions", flags: &[&RETRY_ON, &STOP_ON, &SUCCESS_ON, &FAIL_ON, &UNTIL] };

pub fn resolve(settings: &Settings, subject: Subject) -> Result<Conditions> {
    let mut rules = Conditions { subject, ..Conditions::default() };
    let mut read = |flag: &Flag<Clause>, means_success: bool| -> Result<Vec<Vec<Condition>>> {
        let clauses = fitting(settings, flag, subject, means_success)?;
        Ok(clauses.into_iter().map(|clause| rules.adopt(clause)).filter(|list| !list.is_empty()).collect())
    };
    let success_on = read(&SUCCESS_ON, true)?.concat();
    let fail_on = read(&FAIL_ON, false)?.concat();
    let until = read(&UNTIL, true)?;
    let retry_on = read(&RETRY_ON, false)?.concat();
    let stop_on = read(&STOP_ON, false)?.concat();
    Ok(Conditions { success_on, fail_on, until, retry_on, stop_on, ..rules })
}

/// A flag's clauses, without what can never hold. That is an error if it was typed.
fn fitting(settings: &Settings, flag: &Flag<Clause>, subject: Subject, means_success: bool) -> Result<Vec<Clause>> {
    let mut clauses = settings.all(flag);
    let mut first_misfit: Option<&str> = None;
    let mut fits = |misfit: Option<&'static str>| -> bool {
        first_misfit = first_misfit.or(misfit);
        misfit.is_none()
    };
    for clause in &mut clauses {
        clause.pattern.take_if(|pattern| !fits(pattern.misfit(subject)));
        clause.conditions.retain(|condition| match condition {
            Condition::Timeout if means_success => {
                fits(Some("an attempt that timed out never succeeds; use --stop-on timeout"))
            }
            _ => fits(condition.misfit(subject)),
        });
    }
    if let Some(why) = first_misfit {
        settings.refuse_if_typed(flag, &format!("cannot apply: {why}"))?;
    }
    Ok(clauses)
}
