//! What the engine asks of a command, a request or a readiness check. The engine owns the timers and the decisions.

pub mod cache_key;
pub mod control;
mod json_matcher;
pub mod matcher;

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::exit::Exit;
use crate::output::destination::Destination;
use crate::policy::outcome::Outcome;
use cache_key::CacheKey;
use control::AttemptControl;

/// What the engine retries. An error is dobara's own failure, such as a full spool. A failed attempt is an `Outcome`.
#[async_trait(?Send)]
pub trait Target {
    /// Why the run is not needed, because its output is there already. It is asked before any guard.
    async fn reason_to_skip(&self) -> Option<String> {
        None
    }

    /// Runs one attempt until it ends or `control` stops it, and returns only after clean-up.
    /// Under `--hedge`, two calls may overlap.
    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome>;

    /// Called as soon as an attempt has been judged a failure. It ends what that attempt left running, if asked to.
    async fn clean_up_failure(&self, _control: &AttemptControl) {}

    /// Delivers what the attempt held back if it succeeded, and disposes of it otherwise.
    /// An error caused by `io::ErrorKind::BrokenPipe` means that stdout's reader has gone.
    async fn deliver_or_discard(&self, _number: u64, _succeeded: bool) -> Result<()> {
        Ok(())
    }

    /// Called when an attempt is sure to start. With `is_last`, neither a retry nor a fallback can follow it.
    async fn prepare_attempt(&self, _is_last: bool) {}

    /// Called once when no attempt will follow, before any fallback.
    async fn finish(&self, _summary: &RunSummary) -> Result<()> {
        Ok(())
    }

    /// The tests that passed only on a retry. They are known after `finish`.
    fn flaky_tests(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether part of a payload is already on stdout, so that a fallback's output would corrupt it.
    fn has_written_stdout(&self) -> bool {
        false
    }

    /// Adds all that makes this call differ from another. An error says why it cannot be cached.
    async fn add_to_key(&self, _key: &mut CacheKey) -> Result<()> {
        anyhow::bail!("this kind of target has no answer")
    }

    /// A copy of the whole payload that the attempt holds back, if any. It is an error if it is over `limit` bytes.
    fn held_answer(&self, _number: u64, _limit: u64) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Where a payload that is held back goes.
    fn destination(&self) -> Option<&Destination> {
        None
    }

    /// Whether an attempt goes on for a while after an interrupt, because it could not be repeated. Its success counts.
    fn finishes_when_interrupted(&self) -> bool {
        false
    }

    /// Whether the next attempt could go to a mirror.
    fn has_mirror(&self) -> bool {
        false
    }

    /// Sends attempts to the mirrors for this long, because the main server has asked a run of this name to wait.
    fn use_mirrors_for(&self, _wait: Duration) {}
}

/// How the attempts ended.
pub struct RunSummary {
    pub exit: Exit,
    pub attempts: u64,
    pub reason: String,
    pub fallback_follows: bool,
}
