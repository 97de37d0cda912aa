//! When each flag applies. A row names some flags, and a rule that each of them must meet.
//!
//! A typed flag that breaks a rule is an error, and a flag from the environment or a profile is dropped. A subcommand
//! has its own rows and then `SHARED`; of the rules that a flag breaks, the first is reported.
//!
//! A row finds its flags by their long names. So `SHARED` has no row for a name that means different things in
//! different subcommands, such as `output`, `json` or `state`. The rows of `dobara http` are in `http/rules.rs`.

use std::path::PathBuf;
use std::time::Duration;

use Rule::{Conflicts, ConflictsIf, Needs, OnlyIf, Unless};

use super::batch::{ADOPT_JOURNAL, EACH, ITEM_TIMEOUT, JOBS, JOURNAL, KEEP_ORDER};
use super::batch_stops::{DRY_RUN, HALT_AFTER, LIMIT};
use super::breaker::{BREAKER, COOLDOWN, COUNTS, MAX_COOLDOWN, MIN_CALLS, ON_CHANGE, PROBES, SLOW_CALL};
use super::cache::{self, CACHE, STALE_IF_ERROR};
use super::conditions::{RETRY_ON, STOP_ON, UNTIL};
use super::flag::{Flag, Flags};
use super::flaky_tests::{FAIL_ON_FLAKY, JUNIT, MAX_FAILED_TESTS, QUARANTINE, RETRY_COMMAND, TESTS};
use super::guards::{
    self, BUDGET, BUDGET_MIN, BURST, CONCURRENCY, IGNORE_STATE_ERRORS, KEEP_OUTPUT, LEASE, LOCK, MAX_WAIT, NAME, QUEUE,
    RATE, REJECTED_EXIT, STATE, TRIP_ON_FULL,
};
use super::http::connection::CERT;
use super::monitoring::LOG_TAIL;
use super::network::{ENV_FORMAT, NETWORK, NETWORK_BUDGET, PRINT_ENV, SUMMARY};
use super::network_changes::{NETWORK_ADD, NETWORK_REMOVE};
use super::profile::{CONFIG, PROFILE};
use super::records::{self, FORMAT, KEY};
use super::reporting::{FOLD, LABEL, LOG, OTLP, QUIET, VERBOSE};
use super::retry::{ATTEMPTS, BACKOFF, DELAY, DELAYS, FACTOR, JITTER, MAX_DELAY, RESET_AFTER};
use super::schedule::{EXPECT, FORCE, MIN_INTERVAL, ONCE_PER, UNTIL_SUCCESS};
use super::scripts::{self, DONE_IF, FALLBACK, ON_RETRY, SHELL};
use super::settings::Settings;
use super::simulation::{CAPACITY, OUTAGE, SCENARIO, ScenarioKind};
use super::streams::{HOLD, HOLD_LAST, LIVE, NO_PTY, OUTPUT, PTY, SHOW, STDIN};
use super::{analysis, conditions, wait};
use crate::command::input::StdinMode;
use crate::output::deferred::Show;
use crate::output::destination::Destination;
use crate::platform::pty;
use crate::policy::backoff::{Curve, Jitter};
use crate::policy::guards::Threshold;
use crate::policy::retry::Attempts;
use crate::report::labels::MAX_LABELS;

/// Each text completes a message that begins with the flag's name.
pub enum Rule {
    /// One of these flags must be on.
    Needs(Flags, &'static str),
    OnlyIf(fn(&Settings) -> bool, &'static str),
    /// As `OnlyIf`, for a message that quotes a value. The function returns the message when the flag cannot apply.
    Unless(fn(&Settings) -> Option<String>),
    /// The flag from the stronger source wins, and a tie is an error. A flag that is off conflicts with nothing.
    Conflicts(Flags),
    /// As `Conflicts`, for some values only. The text, if there is one, goes before the message.
    ConflictsIf(Flags, fn(&Settings) -> bool, Option<&'static str>),
    /// As `Conflicts`, for two names of one setting: the stronger source wins even if it turns the setting off.
    SameAs(Flags),
}

pub type Rows = &'static [(Flags, Rule)];

/// For a flag that needs a reply or a live stream, which a stored answer does not have.
pub const NOT_WITH_CACHE: Rule = Conflicts(&[&CACHE, &STALE_IF_ERROR]);
pub const NEEDS_STORE: Rule = OnlyIf(|settings| guards::keeps_state(settings) || cache::is_on(settings), NO_STATE);
const NO_STATE: &str = "needs --name or a guard such as --lock or --breaker";

/// The rows of every subcommand.
pub const SHARED: Rows = &[
    // Retries
    (&[&FACTOR], OnlyIf(is_exponential, "applies only to --backoff exponential")),
    (&[&DELAYS], Conflicts(&[&BACKOFF, &DELAY, &FACTOR])),
    (&[&JITTER], OnlyIf(allows_jitter, "does not apply to --backoff decorrelated, which is random already")),
    // Scripts
    (
        &[&DONE_IF],
        OnlyIf(
            |settings| !is_blank(settings, &DONE_IF),
            "is blank, so every failure would count as a success; give it a check",
        ),
    ),
    (
        &[&SHELL],
        OnlyIf(
            scripts::are_given,
            "applies only to -c and to scripts such as --on-retry; a command runs with no shell",
        ),
    ),
    // Batches
    (
        &[&JOBS, &KEEP_ORDER, &JOURNAL, &ITEM_TIMEOUT, &LIMIT, &HALT_AFTER, &FORMAT],
        Needs(&[&EACH], "needs --each FILE"),
    ),
    (&[&KEY], OnlyIf(|settings| !records::key_uses(settings).0 || settings.has(&EACH), "needs --each FILE")),
    (
        &[&KEY],
        OnlyIf(
            |settings| !records::key_uses(settings).1 || settings.has(&CERT),
            "needs a placeholder to identify an item, as in --key '{.id}'; a file with a private key needs --cert",
        ),
    ),
    (&[&DRY_RUN], Needs(&[&EACH], "needs --each FILE; for one run, 'dobara plan' shows what the options would do")),
    (&[&ADOPT_JOURNAL], Needs(&[&JOURNAL], "needs --journal FILE")),
    (&[&EACH], Conflicts(&[&FOLD])),
    (
        &[&EACH],
        ConflictsIf(
            &[&TRIP_ON_FULL],
            guards::is_locked,
            Some("--lock turns away a whole batch, and the breaker counts items"),
        ),
    ),
    // The breaker
    (
        &[&MIN_CALLS, &COUNTS, &COOLDOWN, &MAX_COOLDOWN, &PROBES, &SLOW_CALL, &ON_CHANGE, &TRIP_ON_FULL],
        Needs(&[&BREAKER], "needs --breaker"),
    ),
    (&[&MIN_CALLS], Unless(min_calls_inapplicable)),
    (&[&COOLDOWN], ConflictsIf(&[&MAX_COOLDOWN], exceeds_maximum, Some("the maximum is shorter than the cooldown"))),
    // The other guards
    (&[&MAX_WAIT, &KEEP_OUTPUT, &REJECTED_EXIT, &IGNORE_STATE_ERRORS], OnlyIf(guards::keeps_state, NO_STATE)),
    (&[&LOCK, &UNTIL_SUCCESS], ConflictsIf(&[&CONCURRENCY], |settings| settings.get(&CONCURRENCY) != Some(1), None)),
    (&[&MAX_WAIT], ConflictsIf(&[&QUEUE], queues_without_waiting, None)),
    (&[&QUEUE, &TRIP_ON_FULL], Needs(&[&CONCURRENCY, &LOCK, &ONCE_PER], "needs --concurrency or --lock")),
    (&[&BURST], Needs(&[&RATE], "needs --rate")),
    (
        &[&BURST],
        OnlyIf(
            |settings| !guards::has_auto_rate(settings),
            "needs a fixed --rate, because --rate auto spaces all attempts evenly",
        ),
    ),
    (&[&BUDGET_MIN], Needs(&[&BUDGET], "needs --budget")),
    (&[&MIN_INTERVAL], Needs(&[&NAME], "needs --name, by which the last success is remembered")),
    (&[&EXPECT], Needs(&[&NAME], "needs --name, by which the job's runs are remembered")),
    (&[&CACHE], OnlyIf(may_replay, "would replay an old answer when --once-per or --force calls for a run; remove it")),
    (&[&UNTIL_SUCCESS], Needs(&[&ONCE_PER], "needs --once-per; to retry until it works, use -n unlimited")),
    (&[&FORCE], Needs(&[&ONCE_PER, &MIN_INTERVAL], "needs --once-per or --min-interval")),
    (&[&LEASE], NEEDS_STORE),
    (
        &[&LEASE],
        OnlyIf(
            guards::uses_redis,
            "applies only to a redis:// --state; in a directory, a lock is freed as soon as its process ends",
        ),
    ),
    // Reporting
    (&[&SHOW], OnlyIf(can_tell_change, "change needs --name, by which the last run is remembered")),
    (&[&LOG], Unless(log_is_also_output)),
    (&[&LABEL], Needs(&[&LOG, &OTLP], "needs --log or --otlp")),
    (&[&LABEL], Unless(too_many_labels)),
    (&[&LOG_TAIL], Needs(&[&LOG], "needs --log FILE, to which the lines go")),
    (&[&QUIET], Conflicts(&[&VERBOSE])),
    // Profiles
    (&[&CONFIG], Needs(&[&PROFILE, &NETWORK], "needs --profile NAME to say which of its profiles to use")),
];

/// The rows of `run` and `plan`.
pub const COMMAND: Rows = &[
    (&[&STATE], NEEDS_STORE),
    (&[&HOLD_LAST, &LIVE, &RETRY_COMMAND, &JUNIT], NOT_WITH_CACHE),
    // Input and output
    (&[&HOLD_LAST], Conflicts(&[&FALLBACK])),
    (&[&LIVE], Conflicts(&[&OUTPUT, &HOLD, &HOLD_LAST])),
    (&[&PTY], OnlyIf(|_| pty::IS_SUPPORTED, "is not available on Windows; use the command's own switch for colours")),
    (&[&NO_PTY], Conflicts(&[&PTY])),
    // Flaky tests
    (
        &[&FAIL_ON_FLAKY, &MAX_FAILED_TESTS],
        Needs(&[&TESTS, &JUNIT, &SUMMARY], "needs --junit or --tests, by which dobara learns the tests' results"),
    ),
    (&[&QUARANTINE], Needs(&[&TESTS], "needs --tests")),
    (&[&TESTS], Conflicts(&[&JUNIT, &RETRY_COMMAND, &EACH, &CACHE, &STALE_IF_ERROR])),
    (
        &[
            &BACKOFF,
            &DELAY,
            &FACTOR,
            &DELAYS,
            &MAX_DELAY,
            &JITTER,
            &RESET_AFTER,
            &RETRY_ON,
            &STOP_ON,
            &UNTIL,
            &ON_RETRY,
        ],
        OnlyIf(
            |settings| !settings.is_on(&TESTS) || settings.is_on(&NETWORK),
            "does not apply to --tests, which runs the command once and retries a test at once",
        ),
    ),
    (&[&ATTEMPTS], OnlyIf(limits_each_test, "needs a number under --tests, or a broken test would run for ever")),
    (&[&DONE_IF], Conflicts(&[&JUNIT])),
    (
        &[&RETRY_COMMAND],
        OnlyIf(
            |settings| !is_blank(settings, &RETRY_COMMAND),
            "is blank; give it a command that runs the failed tests",
        ),
    ),
    // Downloads in a job
    (
        &[&NETWORK, &PRINT_ENV, &SUMMARY],
        OnlyIf(|_| cfg!(unix), "is not available on Windows; put dobara before each command, or run the job in WSL"),
    ),
    (&[&NETWORK], Conflicts(&[&JUNIT, &RETRY_COMMAND, &EACH])),
    (
        &[&UNTIL, &ON_RETRY],
        OnlyIf(|settings| !settings.is_on(&NETWORK), "does not apply to --network, which runs the command once"),
    ),
    (&[&NETWORK_BUDGET, &NETWORK_ADD, &NETWORK_REMOVE], Needs(&[&NETWORK], "needs --network")),
    (&[&PRINT_ENV], Needs(&[&NETWORK, &TESTS], "needs --network or --tests, which its lines turn on")),
    (&[&PRINT_ENV], Conflicts(&[&SUMMARY])),
    (&[&ENV_FORMAT], Needs(&[&PRINT_ENV], "needs --print-env")),
    // Batches
    (&[&EACH], Conflicts(&[&LIVE, &JUNIT, &RETRY_COMMAND])),
    (&[&EACH], ConflictsIf(&[&STDIN], passes_stdin, Some("the items of a batch get no stdin"))),
];

pub const WAIT: Rows = &[
    (
        conditions::GROUP.flags,
        OnlyIf(
            |settings| wait::has_http_target(settings) || settings.has(&wait::CMD),
            "applies only to http:// and https:// targets, and to --cmd",
        ),
    ),
    (wait::TLS.flags, OnlyIf(wait::may_use_tls, "applies only to http://, https:// and rediss:// targets")),
    (&[&wait::HEADER], OnlyIf(wait::has_http_target, "applies only to http:// and https:// targets")),
];

pub const SIMULATE: Rows = &[
    (&[&OUTAGE, &CAPACITY], OnlyIf(simulates_service, "applies only to --scenario outage, overload or limit")),
    (
        &[&MAX_WAIT],
        Needs(&[&BREAKER, &CONCURRENCY, &LOCK, &RATE], "needs a guard to wait for: --breaker, --concurrency or --rate"),
    ),
];

pub const STATS: Rows = &[
    (&[&analysis::MARKDOWN], Conflicts(&[&analysis::JSON])),
    (&[&analysis::QUARANTINE], Conflicts(&[&analysis::JSON, &analysis::MARKDOWN, &analysis::HTML, &analysis::BY])),
    (&[&analysis::CURRENT], Needs(&[&analysis::QUARANTINE], "needs --quarantine")),
];

/// The period of a batch is not that of its items.
fn may_replay(settings: &Settings) -> bool {
    !settings.is_on(&FORCE) && (!settings.has(&ONCE_PER) || settings.has(&EACH))
}

fn limits_each_test(settings: &Settings) -> bool {
    !settings.is_on(&TESTS) || settings.get(&ATTEMPTS) != Some(Attempts::Unlimited)
}

fn is_exponential(settings: &Settings) -> bool {
    matches!(settings.value(&BACKOFF), Ok(Curve::Exponential { .. }))
}

fn allows_jitter(settings: &Settings) -> bool {
    settings.get(&BACKOFF) != Some(Curve::Decorrelated) || settings.get(&JITTER) == Some(Jitter::None)
}

/// A shell exits 0 for a blank script.
fn is_blank(settings: &Settings, script: &Flag<std::ffi::OsString>) -> bool {
    settings.get(script).is_some_and(|script| script.as_encoded_bytes().trim_ascii().is_empty())
}

fn min_calls_inapplicable(settings: &Settings) -> Option<String> {
    match settings.get(&BREAKER)? {
        Threshold::InARow(_) => Some("applies only to a failure rate, such as --breaker 50%/20".into()),
        Threshold::OfLast(_, calls) if settings.get(&MIN_CALLS)? > calls => {
            Some("is more than the calls that --breaker looks at".into())
        }
        _ => None,
    }
}

fn exceeds_maximum(settings: &Settings) -> bool {
    settings.get(&COOLDOWN) > settings.get(&MAX_COOLDOWN)
}

fn queues_without_waiting(settings: &Settings) -> bool {
    settings.get(&MAX_WAIT) == Some(Some(Duration::ZERO)) && settings.get(&QUEUE) > Some(0)
}

fn can_tell_change(settings: &Settings) -> bool {
    settings.get(&SHOW) != Some(Show::Change) || settings.has(&NAME)
}

/// `OUTPUT` also finds the `--output` of `dobara http`, which has the same name and type.
fn log_is_also_output(settings: &Settings) -> Option<String> {
    let file = |flag| {
        Destination::of_path(&settings.get::<PathBuf>(flag)?).ok().filter(|file| matches!(file, Destination::File(_)))
    };
    (file(&OUTPUT)? == file(&LOG)?).then(|| "names the file that --output replaces; give each its own".into())
}

fn too_many_labels(settings: &Settings) -> Option<String> {
    (settings.all(&LABEL).len() > MAX_LABELS).then(|| format!("can be given at most {MAX_LABELS} times"))
}

fn passes_stdin(settings: &Settings) -> bool {
    settings.get(&STDIN) != Some(StdinMode::Null)
}

fn simulates_service(settings: &Settings) -> bool {
    settings.get(&SCENARIO) != Some(ScenarioKind::Contention)
}
