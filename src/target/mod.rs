//! What the engine asks of a command, a request or a readiness check. The engine owns the timers and the decisions.

pub mod cache_key;
pub mod control;
mod json_matcher;
pub mod matcher;

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::event::TestLists;
use crate::exit::Exit;
use crate::policy::outcome::Outcome;
use cache_key::CacheKey;
use control::AttemptControl;

/// What the engine retries. An error is dobara's own failure, such as a full spool. A failed attempt is an `Outcome`.
/// A target with no output needs only `attempt`. The first five methods are in the order of their calls.
#[async_trait(?Send)]
pub trait Target {
    /// Called when an attempt is sure to start.
    async fn prepare_attempt(&self, _next: NextAttempt) {}

    /// Runs one attempt until it ends or `control` stops it, and returns only after clean-up.
    /// Under `--hedge`, two calls may overlap.
    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome>;

    /// Called as soon as an attempt has been judged a failure, to end what that attempt left running.
    async fn clean_up_failure(&self, _control: &AttemptControl) {}

    /// Delivers what the attempt held back if it succeeded, and disposes of it otherwise.
    /// An error caused by `io::ErrorKind::BrokenPipe` means that stdout's reader has gone.
    async fn deliver_or_discard(&self, _number: u64, _succeeded: bool) -> Result<()> {
        Ok(())
    }

    /// Called once when no attempt will follow, before any fallback.
    async fn finish(&self, _summary: &mut RunSummary) -> Result<()> {
        Ok(())
    }

    /// Whether part of a payload is already on stdout, so that a fallback's output would corrupt it.
    fn has_written_stdout(&self) -> bool {
        false
    }

    /// Whether the next attempt could go to a mirror.
    fn has_mirror(&self) -> bool {
        false
    }

    fn cacheable(&self) -> Option<&dyn Cacheable> {
        None
    }
}

/// A target whose payload `--cache` can store.
#[async_trait(?Send)]
pub trait Cacheable {
    /// Adds all that makes this call differ from another. An error says why the call cannot be cached.
    async fn add_to_key(&self, key: &mut CacheKey) -> Result<()>;

    /// A copy of the whole payload that the attempt holds back, if any. A payload over `limit` bytes is an error.
    fn held_answer(&self, number: u64, limit: u64) -> Result<Option<Vec<u8>>>;
}

pub struct NextAttempt {
    /// Neither a retry nor a fallback can follow the attempt.
    pub is_last: bool,
    /// The main server has asked a run of this name to wait for this long, so attempts go to the mirrors.
    pub server_wait: Option<Duration>,
}

/// How the attempts ended.
pub struct RunSummary {
    pub exit: Exit,
    pub attempts: u64,
    pub reason: String,
    pub fallback_follows: bool,
    /// `Target::finish` fills these in.
    pub tests: TestLists,
}
