//! The number of attempts of a request, which curl's `--retry` can also set.

use anyhow::Result;

use crate::cli::flag::{Flag, Rule};
use crate::cli::retry;
use crate::cli::settings::Settings;
use crate::cli::values::whole_number;
use crate::policy::retry::Attempts;

pub const RETRY: Flag<u64> = Flag::new("retry", "N", whole_number, "Retry N times, which makes N+1 attempts")
    .curl_style()
    .rules(&[Rule::Conflicts(&[&retry::ATTEMPTS])]);

pub fn attempts(settings: &Settings) -> Result<Attempts> {
    let from_retries = |retries: u64| Ok(Attempts::AtMost(retries.saturating_add(1)));
    settings.get(&RETRY).map_or_else(|| settings.value(&retry::ATTEMPTS), from_retries)
}

pub fn may_retry(settings: &Settings) -> bool {
    attempts(settings).is_ok_and(|attempts| attempts.allow_more_than(1))
}
