//! `--cache` and `--stale-if-error`: the last good answer to a call.
//!
//! Of the callers that miss together, one takes the key's lock and calls, and the others wait for its answer. If it
//! dies, one of them takes the lock. If it ends with no answer, it leaves a note, and they all call at once: taking
//! turns would make the last of them wait through everyone's retries.
//!
//! A call's permanent failures are counted beside its answer. While the last attempt was one, the answer is not served
//! as stale.
//! The breaker ignores such failures, since the service is up, so its cooldown is applied here to the one call.

use std::cell::{Cell, OnceCell};
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::context::RunContext;
use super::plan::CachePlan;
use super::run_end::RunEnd;
use crate::event::{Event, LONG_WAIT};
use crate::exit::Exit;
use crate::policy::classify::Judgement;
use crate::policy::guards::{Breaker, Rejection, Threshold};
use crate::policy::outcome::Outcome;
use crate::store::{Blob, BlobKind, Blobs, Name};
use crate::target::Cacheable;
use crate::text::brief;

/// Where the answers of runs with no name and no guard are kept, so that all of them share one bound.
pub const SHARED_NAME: &str = "cache";
const MAX_ANSWER_BYTES: u64 = 8 << 20;
const FIRST_POLL_DELAY: Duration = Duration::from_millis(2);
const MAX_POLL_DELAY: Duration = Duration::from_millis(100);
const NOTE_LIFETIME: Duration = Duration::from_secs(10);
const WAITING: &str = "waiting for another run of the same call";

/// One run's use of the cache.
pub struct Cache<'a> {
    context: &'a RunContext<'a>,
    target: &'a dyn Cacheable,
    plan: &'a CachePlan,
    answers: Box<dyn Blobs>,
    breaker: Option<Breaker>,
    /// The call's permanent failures in a row, in this run and earlier ones.
    permanent_failures: Cell<u32>,
    /// Unset if the call cannot be cached.
    key: OnceCell<String>,
    is_locked: Cell<bool>,
    /// The store has failed, and is not tried again.
    has_failed: Cell<bool>,
    /// The end of the run can cut short the delivery of a stored answer.
    began_delivery: Cell<bool>,
}

impl<'a> Cache<'a> {
    /// `None` if the plan has no cache.
    pub fn open(context: &'a RunContext<'a>, target: &'a dyn Cacheable) -> Option<Self> {
        let (plan, state) = (context.plan.cache.as_deref()?, context.plan.guards.shared.as_ref());
        let name = state.map_or_else(|| Name::new(SHARED_NAME).ok(), |state| Some(state.name.clone()))?;
        let answers = plan.location.blobs(&name, BlobKind::Answer, plan.lease);
        // A run that may wait for the breaker wants the call to be made.
        let guards = state.map(|state| &state.guards).filter(|guards| guards.max_wait.unwrap_or_default().is_zero());
        let breaker = guards.and_then(|guards| guards.breaker);
        let (permanent_failures, key, is_locked, has_failed, began_delivery) = Default::default();
        Some(Self {
            context,
            target,
            plan,
            answers,
            breaker,
            permanent_failures,
            key,
            is_locked,
            has_failed,
            began_delivery,
        })
    }

    fn lifetime(&self) -> Duration {
        self.plan.fresh_for.saturating_add(self.plan.stale_for.unwrap_or_default())
    }

    /// How long the count of permanent failures matters, if it does.
    fn failures_lifetime(&self) -> Option<Duration> {
        self.plan.stale_for.map(|_| self.lifetime()).max(self.breaker.map(|breaker| breaker.cooldown))
    }

    /// What is left of the cooldown, if the call has failed often enough and last did so `age` ago.
    fn cooldown_left(&self, age: Duration) -> Option<Duration> {
        let breaker = self.breaker?;
        let allowed = if let Threshold::InARow(count) = breaker.threshold { count } else { breaker.min_calls };
        breaker.cooldown.checked_sub(age).filter(|_| self.permanent_failures.get() >= allowed)
    }

    fn usable_key(&self) -> Option<&str> {
        self.key.get().filter(|_| !self.has_failed.get()).map(String::as_str)
    }

    /// A cache that fails costs a warning, and never the run.
    fn or_warn<T>(&self, result: Result<T>) -> Option<T> {
        let warn = |error| {
            self.has_failed.set(true);
            self.context.listener.emit(Event::Warning(format!("the cache is not used: {error:#}")));
        };
        result.map_err(warn).ok()
    }

    /// Delivers a fresh answer, if there is one or another caller is about to get one. That ends the run.
    pub async fn replay_fresh_answer(&self) -> Result<Option<RunEnd>, RunEnd> {
        let found = self.context.unless_ended(Box::pin(self.look_up())).await?;
        let Some(Blob { bytes, age }) = self.or_warn(found).flatten() else {
            return self.check_permanent_failures().await.map(|()| None);
        };
        self.unlock().await;
        self.context.deliver(self.write_answer(bytes)).await?;
        Ok(Some(RunEnd::Cached(age)))
    }

    async fn look_up(&self) -> Result<Option<Blob>> {
        let mut key = self.plan.key.clone();
        self.target.add_to_key(&mut key).await?;
        let key = self.key.get_or_init(|| key.into_hex());
        if self.plan.fresh_for.is_zero() {
            return Ok(None);
        }
        let (began, mut delay, mut has_waited, mut explained) = (Instant::now(), FIRST_POLL_DELAY, false, false);
        loop {
            // An answer that came during the wait is this caller's too, however short `--cache` is.
            let answer = self.answers.get(key, self.plan.fresh_for.max(began.elapsed())).await?;
            if answer.is_some() || self.is_locked.get() {
                return Ok(answer);
            }
            // After taking the lock, look once more: its last holder may have just stored an answer.
            self.is_locked.set(self.answers.try_lock(key).await?);
            if has_waited && self.answers.get(&note_key(key), began.elapsed()).await?.is_some() {
                self.unlock().await;
                return Ok(None);
            }
            if !self.is_locked.get() {
                if !has_waited {
                    self.context.listener.emit(Event::Detail(WAITING.into()));
                }
                if began.elapsed() >= LONG_WAIT && !std::mem::replace(&mut explained, true) {
                    self.context.listener.emit(Event::LongWait(WAITING.into()));
                }
                sleep(delay).await;
                (delay, has_waited) = (MAX_POLL_DELAY.min(delay * 2), true);
            }
        }
    }

    /// Reads the count that earlier runs left, and rejects the run within the cooldown.
    async fn check_permanent_failures(&self) -> Result<(), RunEnd> {
        let Some(key) = self.usable_key() else { return Ok(()) };
        let Some(lifetime) = self.failures_lifetime() else { return Ok(()) };
        let found = self.context.unless_ended(self.answers.get(&failures_key(key), lifetime)).await?;
        let Some(Blob { bytes, age }) = self.or_warn(found).flatten() else { return Ok(()) };
        self.permanent_failures.set(bytes.try_into().map_or(0, u32::from_be_bytes));
        self.cooldown_left(age).map_or(Ok(()), |left| Err(RunEnd::Rejected(Rejection::Open(left))))
    }

    /// Adds an attempt to the count of permanent failures, or ends the count.
    pub async fn count_permanent_failure(&self, outcome: &Outcome, judgement: &Judgement) {
        let Some(key) = self.usable_key() else { return };
        let Some(lifetime) = self.failures_lifetime() else { return };
        let (count, lifetime) = match self.context.plan.conditions.is_permanent(outcome, judgement) {
            true => (self.permanent_failures.get().saturating_add(1), lifetime),
            false => (0, Duration::ZERO),
        };
        if self.permanent_failures.replace(count) != count {
            let _ = self
                .context
                .unless_stalled(self.answers.put(&failures_key(key), count.to_be_bytes().into(), lifetime))
                .await;
        }
    }

    /// Stores what a successful attempt holds. This comes before its delivery, which a slow reader can hold up.
    pub async fn store_answer(&self, attempt: u64) {
        let Some(key) = self.usable_key() else { return };
        let store = async {
            let Some(bytes) = self.target.held_answer(attempt, MAX_ANSWER_BYTES)? else { return Ok(false) };
            self.answers.put(key, bytes, self.lifetime()).await.map(|()| true)
        };
        match self.context.unless_stalled(store).await {
            Ok(Ok(true)) => self.unlock().await,
            Ok(Err(error)) => {
                self.context.listener.emit(Event::Warning(format!("the answer is not cached: {error:#}")))
            }
            Ok(Ok(false)) | Err(_) => {}
        }
        self.give_up_lock().await;
    }

    /// Tells those who wait for this caller's answer that there will be none.
    pub async fn give_up_lock(&self) {
        if let Some(key) = self.usable_key().filter(|_| self.is_locked.get()) {
            let _ = self.context.unless_stalled(self.answers.put(&note_key(key), Vec::new(), NOTE_LIFETIME)).await;
        }
        self.unlock().await;
    }

    async fn unlock(&self) {
        if self.is_locked.take()
            && let Some(key) = self.key.get()
        {
            let _ = self.context.unless_stalled(self.answers.unlock(key)).await;
        }
    }

    /// The answer that `--stale-if-error` serves in place of a failure, if any.
    pub async fn stale_answer(&self) -> Option<Blob> {
        let key = self.usable_key().filter(|_| self.plan.stale_for.is_some())?;
        if self.permanent_failures.get() > 0 {
            return None;
        }
        self.or_warn(self.context.unless_stalled(self.answers.get(key, self.lifetime())).await.ok()?)?
    }

    pub async fn serve_stale(&self, Blob { bytes, age }: Blob) -> Exit {
        self.context.listener.emit(Event::Warning(format!("serving the last good answer, from {} ago", brief(age))));
        let Err(cut) = self.context.deliver(self.write_answer(bytes)).await else { return Exit::SUCCESS };
        if let RunEnd::OwnFailure(why) = &cut {
            self.context.listener.emit(Event::Error(why.clone()));
        }
        self.context.plan.exit(&cut)
    }

    async fn write_answer(&self, bytes: Vec<u8>) -> Result<()> {
        let Some(destination) = self.context.plan.destination() else { return Ok(()) };
        let mut held = destination.hold()?;
        held.write_all(&bytes)?;
        self.began_delivery.set(true);
        held.deliver(&self.context.sink).await
    }

    /// Whether part of a stored answer may have been delivered, so that nothing else can take its place.
    pub fn has_replayed(&self) -> bool {
        self.began_delivery.get()
    }
}

fn failures_key(key: &str) -> String {
    format!("{key}01")
}

/// The key of the note that a call ended with no answer.
fn note_key(key: &str) -> String {
    format!("{key}00")
}
