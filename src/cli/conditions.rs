//! Flags that say what a success is, and which failures to retry.

use anyhow::Result;

use super::flag::{AnyFlag, Flag, Group};
use super::settings::Settings;
use super::{cache, guards};
use crate::policy::classify::Conditions;
use crate::policy::condition::{Condition, ConditionList, TargetKind};

const fn condition(long: &'static str, help: &'static str) -> Flag<ConditionList> {
    Flag::new(long, "COND", parse, help)
        .choices(&["auto", "transient", "timeout", "signal", "network", "any"])
        .memory(|clause: &ConditionList| clause.memory)
        .repeatable()
        .env()
}

pub const RETRY_ON: Flag<ConditionList> =
    condition("retry-on", "Retry only these failures; an attempt that times out is also retried").default_note("any");
pub const STOP_ON: Flag<ConditionList> = condition("stop-on", "Never retry these failures");
pub const SUCCESS_ON: Flag<ConditionList> = condition("success-on", "Also count these results as a success");
pub const FAIL_ON: Flag<ConditionList> =
    condition("fail-on", "Count these results as a failure, even if the status is good, and retry");
pub const UNTIL: Flag<ConditionList> =
    condition("until", "Retry until the result matches; if COND has codes, only those are a success");

pub const GROUP: Group = Group { heading: "Conditions", flags: &[&RETRY_ON, &STOP_ON, &SUCCESS_ON, &FAIL_ON, &UNTIL] };

pub fn resolve(settings: &Settings, kind: TargetKind) -> Result<Conditions> {
    let mut conditions = Conditions {
        target_kind: kind,
        learns_rate: guards::has_auto_rate(settings),
        serves_stale: settings.is_on(&cache::STALE_IF_ERROR),
        ..Conditions::default()
    };
    let mut read = |flag: &Flag<ConditionList>, means_success| -> Result<Vec<Vec<Condition>>> {
        let mut lists = settings.all(flag);
        let allows_auto = flag.spec().long == RETRY_ON.spec().long;
        // A condition that can never hold is dropped, unless the user typed that condition.
        let reasons: Vec<_> =
            lists.iter_mut().filter_map(|list| drop_inapplicable(list, kind, means_success, allows_auto)).collect();
        if let Some(why) = reasons.first() {
            settings.refuse_if_typed(flag, &format!("cannot apply: {why}"))?;
        }
        Ok(lists.into_iter().map(|list| conditions.register(list)).filter(|list| !list.is_empty()).collect())
    };
    let success_on = read(&SUCCESS_ON, true)?.concat();
    let fail_on = read(&FAIL_ON, false)?.concat();
    let until = read(&UNTIL, true)?;
    let retry_on = read(&RETRY_ON, false)?.concat();
    let stop_on = read(&STOP_ON, false)?.concat();
    Ok(Conditions { success_on, fail_on, until, retry_on, stop_on, ..conditions })
}

/// A regex takes the rest of its value, so in `stderr:reset,transient` the last condition would be lost.
fn parse(text: &str) -> Result<ConditionList, String> {
    let list = ConditionList::parse(text, crate::platform::signals::parse)?;
    let regex = list.pattern.as_ref().and_then(|pattern| pattern.regex());
    match regex.and_then(|regex| regex.as_str().split(',').skip(1).find_map(condition_word)) {
        Some(word) => Err(format!(
            "',{word}' is part of the regex, which takes the rest of the value; \
             repeat the option for it, or write the comma as [,] if it belongs to the regex"
        )),
        None => Ok(list),
    }
}

/// The condition that this piece of a regex looks like. After a space, most of these words are ordinary prose.
fn condition_word(piece: &str) -> Option<&'static str> {
    let words = ["transient", "auto", "timeout", "network", "signal", "any", "4xx", "5xx"];
    let prefixes = ["signal:", "stdout:", "stderr:", "output:", "body:", "header:", "json:"];
    let word = words.into_iter().find(|word| piece == *word || (*word == "transient" && piece.trim() == *word));
    word.or_else(|| prefixes.into_iter().find(|prefix| piece.starts_with(prefix)))
}

/// Every failure in a simulation is transient, so a `--retry-on` that picks by anything else cannot be simulated.
pub fn check_for_simulation(settings: &Settings) -> Result<()> {
    let retries_all = |condition| matches!(condition, Condition::Auto | Condition::Transient | Condition::Any);
    let lists = settings.all(&RETRY_ON);
    if !lists.is_empty() && !lists.into_iter().flat_map(|list| list.conditions).any(retries_all) {
        let why = "cannot apply to a simulation, whose failures are all transient; use auto, transient or any";
        settings.refuse_if_typed(&RETRY_ON, why)?;
    }
    Ok(())
}

/// Removes what can never hold for this kind of target, and returns the first reason.
fn drop_inapplicable(
    list: &mut ConditionList,
    kind: TargetKind,
    means_success: bool,
    allows_auto: bool,
) -> Option<&'static str> {
    let why_inapplicable = |condition: &Condition| match condition {
        Condition::Timeout if means_success => Some("an attempt that timed out never succeeds; use --stop-on timeout"),
        Condition::Signal(_) if !crate::platform::HAS_SIGNALS => {
            Some("no command ends by a `signal` on Windows; a crash has an exit code, such as 0xC0000005")
        }
        Condition::Auto if !allows_auto => Some("`auto` is only for --retry-on; use `transient`"),
        _ => condition.why_inapplicable(kind),
    };
    let of_pattern = list.pattern.as_ref().and_then(|pattern| pattern.why_inapplicable(kind));
    let first = of_pattern.or_else(|| list.conditions.iter().find_map(why_inapplicable));
    list.pattern.take_if(|_| of_pattern.is_some());
    list.conditions.retain(|condition| why_inapplicable(condition).is_none());
    first
}
