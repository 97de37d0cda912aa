//! Judges an outcome once: did it succeed, may it be retried, and what does it say about the service?

use serde::{Deserialize, Serialize};

use super::condition::{Condition, ConditionList, Pattern, TargetKind, TextSource};
use super::outcome::{Outcome, OutcomeKind};
use super::transient::{Diagnosis, FailureClass};

/// All of a run's conditions, which decide what succeeds and what is retried.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub target_kind: TargetKind,
    pub success_on: Vec<Condition>,
    pub fail_on: Vec<Condition>,
    /// Every list must have a condition that holds.
    pub until: Vec<Vec<Condition>>,
    pub retry_on: Vec<Condition>,
    pub stop_on: Vec<Condition>,
    /// What the target must look for. `Condition::Text` points in here.
    pub patterns: Vec<Pattern>,
    /// `--rate auto` needs the quota in a reply, and the class of a command's failure.
    pub learns_rate: bool,
    /// `--stale-if-error` needs the class of a command's failure.
    pub serves_stale: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Success,
    Retry,
    Stop,
}

/// What a call tells the breaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Healthy,
    Unhealthy,
    Ignored,
}

/// What the conditions make of one attempt's outcome.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    pub health: Health,
    /// What happened, in words that are the same each time it happens, so that they can be counted.
    pub reason: String,
    /// Why a failure is not retried.
    pub why_stop: Option<String>,
    /// The class of a failure, where that is known and the failure is not one made by a check.
    pub class: Option<FailureClass>,
    /// Only `auto` allows the retry, and it allows one such retry in a run.
    pub is_unknown_retry: bool,
    /// Nothing went wrong, but an `--until` does not hold yet.
    pub is_waiting: bool,
}

impl Judgement {
    /// A judgement that is not about a failure of the attempt's own.
    pub fn plain(verdict: Verdict, health: Health, reason: String) -> Self {
        Self { verdict, health, reason, why_stop: None, class: None, is_unknown_retry: false, is_waiting: false }
    }
}

const UNTIL_NOT_MET: &str = "--until not met";
/// What a shell reports for a command that SIGPIPE has ended.
const BROKEN_PIPE: OutcomeKind = OutcomeKind::Exit(141);
const CLOSED_EARLY: &str = "a reader in the script, such as head or grep -q, closed a pipe early; \
    use one that reads to the end, such as sed -n 1p or grep >/dev/null, or add --shell sh";

/// Why an attempt is not a success.
enum FailureCause {
    /// The attempt's exit code, status or fault is a failure.
    Outcome,
    /// The code was good, but `--fail-on`, `--until` or a checksum rejected the attempt.
    CheckFailed(&'static str),
}

impl Conditions {
    /// Moves the list's pattern into `patterns`, and returns the list's conditions with one for that pattern.
    pub fn register(&mut self, list: ConditionList) -> Vec<Condition> {
        let mut conditions = list.conditions;
        if let Some(mut pattern) = list.pattern {
            if pattern.json().is_some() && self.target_kind == TargetKind::Http {
                pattern.place = TextSource::Body;
            }
            conditions.push(Condition::Text(self.patterns.len()));
            self.patterns.push(pattern);
        }
        conditions
    }

    /// Whether the pattern at this index is in an `--until`.
    pub fn waits_for(&self, pattern: usize) -> bool {
        self.until.iter().any(|list| list.contains(&Condition::Text(pattern)))
    }

    /// Whether the pattern at this index can make a failure of an attempt whose code is good.
    pub fn can_reject_by(&self, pattern: usize) -> bool {
        self.waits_for(pattern) || self.fail_on.contains(&Condition::Text(pattern))
    }

    /// Whether the class is needed of an attempt whose code is good, or of one whose code is not.
    pub fn asks_about_transient(&self, code_is_good: bool) -> bool {
        let on_success = self.fail_on.iter().chain(self.until.iter().flatten());
        let on_failure = self.success_on.iter().chain(&self.retry_on).chain(&self.stop_on).filter(|_| !code_is_good);
        ((self.learns_rate || self.serves_stale) && !code_is_good)
            || on_success.chain(on_failure).any(|condition| matches!(condition, Condition::Transient | Condition::Auto))
    }

    pub fn succeeds(&self, outcome: &Outcome) -> bool {
        self.failure(outcome).is_none()
    }

    pub fn judge(&self, outcome: &Outcome) -> Judgement {
        let what = outcome.kind.describe();
        let Some(failure) = self.failure(outcome) else {
            return Judgement::plain(Verdict::Success, Health::Healthy, what);
        };
        let reason = match (&failure, outcome.transient, outcome.kind) {
            (FailureCause::CheckFailed(why), ..) => format!("{what}, {why}"),
            (FailureCause::Outcome, Some(why), OutcomeKind::Exit(_) | OutcomeKind::Signal(_)) => {
                format!("{what}, {why}")
            }
            _ => what,
        };
        let is_own_failure = matches!(failure, FailureCause::Outcome) && !outcome.reader_gone && !outcome.superseded;
        let class = outcome.class().filter(|_| is_own_failure);
        let is_unknown_retry = class == Some(FailureClass::Unknown)
            && self.retry_on.contains(&Condition::Auto)
            && !any_holds(&self.retry_on, outcome);
        let permanent = self.why_permanent(outcome, &failure, is_unknown_retry);
        let health = if permanent.is_some() { Health::Ignored } else { Health::Unhealthy };
        let why_stop = permanent.or_else(|| outcome.unrepeatable.map(String::from));
        let verdict = if why_stop.is_some() { Verdict::Stop } else { Verdict::Retry };
        let is_waiting = matches!(failure, FailureCause::CheckFailed(UNTIL_NOT_MET)) && outcome.flaw.is_none();
        Judgement { verdict, health, reason, why_stop, class, is_unknown_retry, is_waiting }
    }

    /// Whether a failure will not pass by itself. Its class decides, and for a failure of no known class, the
    /// conditions.
    pub fn is_permanent(&self, outcome: &Outcome, judgement: &Judgement) -> bool {
        match judgement.class {
            Some(FailureClass::Transient) => false,
            Some(FailureClass::Permanent) => true,
            Some(FailureClass::Unknown) if self.retry_on.contains(&Condition::Transient) => {
                any_holds(&self.stop_on, outcome)
            }
            _ => judgement.health == Health::Ignored,
        }
    }

    fn failure(&self, outcome: &Outcome) -> Option<FailureCause> {
        if matches!(outcome.kind, OutcomeKind::Timeout(_) | OutcomeKind::Spawn { .. })
            || outcome.reader_gone
            || outcome.superseded
        {
            return Some(FailureCause::Outcome);
        }
        let until_holds = self.until.iter().all(|list| any_holds(list, outcome));
        let until_sets_codes = self.until.iter().flatten().any(|condition| !matches!(condition, Condition::Text(_)));
        let has_success_code = outcome.kind.is_good()
            || any_holds(&self.success_on, outcome)
            || (until_sets_codes && (until_holds || outcome.kind.code().is_some()));
        if !has_success_code {
            Some(FailureCause::Outcome)
        } else if any_holds(&self.fail_on, outcome) {
            Some(FailureCause::CheckFailed("--fail-on matched"))
        } else if !until_holds {
            Some(FailureCause::CheckFailed(UNTIL_NOT_MET))
        } else if outcome.unusable.is_some() && self.until.is_empty() && !any_holds(&self.success_on, outcome) {
            Some(FailureCause::Outcome)
        } else {
            outcome.flaw.map(FailureCause::CheckFailed)
        }
    }

    fn why_permanent(&self, outcome: &Outcome, failure: &FailureCause, is_unknown_retry: bool) -> Option<String> {
        let why = if matches!(outcome.kind, OutcomeKind::Spawn { .. }) {
            Some("nothing was run")
        } else if outcome.reader_gone {
            Some("stdout was closed")
        } else if outcome.superseded {
            Some("another copy won")
        } else if any_holds(&self.stop_on, outcome) {
            Some("--stop-on matched")
        } else if matches!(failure, FailureCause::Outcome) && self.is_pipe_closed_early(outcome) {
            Some(CLOSED_EARLY)
        } else if matches!(outcome.kind, OutcomeKind::Timeout(_))
            || matches!(failure, FailureCause::CheckFailed(_))
            || is_unknown_retry
            || any_holds(&self.retry_on, outcome)
        {
            None
        } else if outcome.unusable.is_some() {
            outcome.unusable
        } else if !self.retry_on.is_empty() {
            return Some(self.why_unmatched(outcome));
        } else {
            (self.target_kind == TargetKind::Http && outcome.transient.is_none())
                .then_some("it is not a transient failure")
        };
        why.map(String::from)
    }

    /// Such a script would do its work and fail again, so only a `--retry-on` that names the code repeats it.
    fn is_pipe_closed_early(&self, outcome: &Outcome) -> bool {
        let names_code = |condition: &Condition| matches!(condition, Condition::Codes(_)) && condition.holds(outcome);
        outcome.has_pipefail && outcome.kind == BROKEN_PIPE && !self.retry_on.iter().any(names_code)
    }

    /// Says why `--retry-on` does not pick a failure and, if its class is the reason, how to have it retried.
    fn why_unmatched(&self, outcome: &Outcome) -> String {
        let asks_for_class = self.retry_on.contains(&Condition::Auto) || self.retry_on.contains(&Condition::Transient);
        match outcome.diagnosis.as_ref().filter(|_| asks_for_class) {
            Some(Diagnosis { class: FailureClass::Permanent, reason, .. }) => {
                format!("it looks permanent ({reason}); to retry it anyway, add --retry-on 'output:REGEX'")
            }
            Some(_) => "the failure was not recognised; --retry-on auto would try once more".into(),
            None => "--retry-on does not match it".into(),
        }
    }
}

fn any_holds(conditions: &[Condition], outcome: &Outcome) -> bool {
    conditions.iter().any(|condition| condition.holds(outcome))
}

#[cfg(test)]
mod tests {
    use super::super::fault::Fault;
    use super::super::outcome::TimeoutKind;
    use super::*;

    fn list(text: &str) -> Vec<Condition> {
        text.parse::<ConditionList>().unwrap().conditions
    }

    fn judged(conditions: &Conditions, outcome: impl Into<Outcome>) -> (Verdict, Health) {
        let judgement = conditions.judge(&outcome.into());
        (judgement.verdict, judgement.health)
    }

    const SUCCESS: (Verdict, Health) = (Verdict::Success, Health::Healthy);
    const RETRY: (Verdict, Health) = (Verdict::Retry, Health::Unhealthy);
    const STOP: (Verdict, Health) = (Verdict::Stop, Health::Ignored);

    #[test]
    fn stop_on_wins_and_timeouts_pass_retry_on() {
        let conditions = Conditions { retry_on: list("3,4,137"), stop_on: list("4"), ..Conditions::default() };
        assert_eq!(judged(&conditions, OutcomeKind::Exit(3)), RETRY);
        assert_eq!(judged(&conditions, OutcomeKind::Exit(4)), STOP);
        assert_eq!(judged(&conditions, OutcomeKind::Exit(5)), STOP);
        assert_eq!(judged(&conditions, OutcomeKind::Signal(crate::policy::signal::KILL)), RETRY);
        assert_eq!(judged(&conditions, OutcomeKind::Timeout(TimeoutKind::Attempt)), RETRY);
    }

    #[test]
    fn codes_in_until_replace_the_default() {
        let conditions =
            Conditions { target_kind: TargetKind::Http, until: vec![list("404")], ..Conditions::default() };
        assert_eq!(judged(&conditions, OutcomeKind::Status(404)), SUCCESS);
        assert_eq!(judged(&conditions, OutcomeKind::Status(200)), RETRY);
        assert_eq!(judged(&conditions, OutcomeKind::Status(409)), RETRY);
        assert_eq!(judged(&conditions, OutcomeKind::Network(Fault::Certificate)), STOP);
    }

    #[test]
    fn nothing_makes_a_timeout_succeed_or_a_missing_program_retry() {
        let conditions = Conditions { success_on: list("any"), retry_on: list("any"), ..Conditions::default() };
        assert_eq!(judged(&conditions, OutcomeKind::Timeout(TimeoutKind::Idle)), RETRY);
        assert_eq!(judged(&conditions, OutcomeKind::Spawn { not_found: true }), STOP);
    }

    #[test]
    fn an_unrepeatable_failure_stops_but_still_counts_against_the_service() {
        let conditions = Conditions { target_kind: TargetKind::Http, ..Conditions::default() };
        let outcome =
            Outcome { transient: Some("status 503"), unrepeatable: Some("POST"), ..OutcomeKind::Status(503).into() };
        assert_eq!(judged(&conditions, outcome), (Verdict::Stop, Health::Unhealthy));
    }
}
