//! `--cache` and `--stale-if-error`: the last good answer to a call.
//!
//! Of the callers that miss together, one takes the key's lock and calls, and the others wait for its answer. If it
//! dies, one of them takes the lock. If it ends with no answer, it leaves a note, and they all call at once: taking
//! turns would make the last of them wait through everyone's retries.
//!
//! A call's permanent failures are counted beside its answer. While the last attempt was one, the answer is not served
//! as stale. The breaker ignores such failures, since the service is up, so its cooldown is applied here to the one call.

use std::cell::{Cell, OnceCell};
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::Engine;
use super::attempt::FinishedAttempt;
use super::run_end::RunEnd;
use crate::event::{Event, LONG_WAIT};
use crate::exit::Exit;
use crate::policy::guards::{Breaker, Rejection, Threshold};
use crate::store::{Blob, Blobs};
use crate::target::cache_key::CacheKey;
use crate::text::brief;

const MAX_ANSWER_BYTES: u64 = 8 << 20;
const FIRST_POLL_DELAY: Duration = Duration::from_millis(2);
const MAX_POLL_DELAY: Duration = Duration::from_millis(100);
const NOTE_LIFETIME: Duration = Duration::from_secs(10);
const WAITING: &str = "waiting for another run of the same call";

pub struct Cache {
    answers: Box<dyn Blobs>,
    /// An answer younger than this is replayed.
    fresh_for: Duration,
    /// For how much longer it stands in for a run that fails.
    stale_for: Option<Duration>,
    breaker: Option<Breaker>,
    /// The call's permanent failures in a row, in this run and earlier ones.
    permanent_failures: Cell<u32>,
    /// What the settings add to the key.
    settings: CacheKey,
    /// Unset if the call cannot be cached.
    key: OnceCell<String>,
    is_locked: Cell<bool>,
    /// The store has failed, and is not tried again.
    has_failed: Cell<bool>,
    /// The end of the run can cut short the delivery of a stored answer.
    began_delivery: Cell<bool>,
}

impl Cache {
    pub fn new(
        answers: Box<dyn Blobs>,
        fresh_for: Duration,
        stale_for: Option<Duration>,
        breaker: Option<Breaker>,
        settings: CacheKey,
    ) -> Self {
        let (permanent_failures, key, is_locked, has_failed, began_delivery) = Default::default();
        Self {
            answers,
            fresh_for,
            stale_for,
            breaker,
            permanent_failures,
            settings,
            key,
            is_locked,
            has_failed,
            began_delivery,
        }
    }

    fn lifetime(&self) -> Duration {
        self.fresh_for.saturating_add(self.stale_for.unwrap_or_default())
    }

    /// How long the count of permanent failures matters, if it does.
    fn failures_lifetime(&self) -> Option<Duration> {
        self.stale_for.map(|_| self.lifetime()).max(self.breaker.map(|breaker| breaker.cooldown))
    }

    /// What is left of the cooldown, if the call has failed often enough and last did so `age` ago.
    fn cooldown_left(&self, age: Duration) -> Option<Duration> {
        let breaker = self.breaker?;
        let allowed = if let Threshold::InARow(count) = breaker.threshold { count } else { breaker.min_calls };
        breaker.cooldown.checked_sub(age).filter(|_| self.permanent_failures.get() >= allowed)
    }
}

fn failures_key(key: &str) -> String {
    format!("{key}01")
}

/// The key of the note that a call ended with no answer.
fn note_key(key: &str) -> String {
    format!("{key}00")
}

impl Engine<'_> {
    fn usable_cache(&self) -> Option<(&Cache, &str)> {
        let cache = self.cache.filter(|cache| !cache.has_failed.get())?;
        Some((cache, cache.key.get()?))
    }

    /// A cache that fails costs a warning, and never the run.
    fn or_warn<T>(&self, result: Result<T>) -> Option<T> {
        let warn = |error| {
            self.cache.iter().for_each(|cache| cache.has_failed.set(true));
            self.context.listener.emit(Event::Warning(format!("the cache is not used: {error:#}")));
        };
        result.map_err(warn).ok()
    }

    /// Delivers a fresh answer, if there is one or another caller is about to get one. That ends the run.
    pub(super) async fn replay_fresh_answer(&self) -> Result<Option<RunEnd>, RunEnd> {
        let Some(cache) = self.cache else { return Ok(None) };
        let found = self.context.unless_ended(Box::pin(self.look_up(cache))).await?;
        let Some(Blob { bytes, age }) = self.or_warn(found).flatten() else {
            return self.check_permanent_failures().await.map(|()| None);
        };
        self.unlock_cache().await;
        self.deliver(self.write_answer(bytes)).await?;
        Ok(Some(RunEnd::Cached(age)))
    }

    async fn look_up(&self, cache: &Cache) -> Result<Option<Blob>> {
        let mut key = cache.settings.clone();
        self.target.add_to_key(&mut key).await?;
        let key = cache.key.get_or_init(|| key.into_hex());
        if cache.fresh_for.is_zero() {
            return Ok(None);
        }
        let (began, mut delay, mut has_waited, mut explained) = (Instant::now(), FIRST_POLL_DELAY, false, false);
        loop {
            // An answer that came during the wait is this caller's too, however short `--cache` is.
            let answer = cache.answers.get(key, cache.fresh_for.max(began.elapsed())).await?;
            if answer.is_some() || cache.is_locked.get() {
                return Ok(answer);
            }
            // After taking the lock, look once more: its last holder may have just stored an answer.
            cache.is_locked.set(cache.answers.try_lock(key).await?);
            if has_waited && cache.answers.get(&note_key(key), began.elapsed()).await?.is_some() {
                self.unlock_cache().await;
                return Ok(None);
            }
            if !cache.is_locked.get() {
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
        let Some((cache, key)) = self.usable_cache() else { return Ok(()) };
        let Some(lifetime) = cache.failures_lifetime() else { return Ok(()) };
        let found = self.context.unless_ended(cache.answers.get(&failures_key(key), lifetime)).await?;
        let Some(Blob { bytes, age }) = self.or_warn(found).flatten() else { return Ok(()) };
        cache.permanent_failures.set(bytes.try_into().map_or(0, u32::from_be_bytes));
        cache.cooldown_left(age).map_or(Ok(()), |left| Err(RunEnd::Rejected(Rejection::Open(left))))
    }

    /// Adds an attempt to the count of permanent failures, or ends the count.
    pub(super) async fn count_permanent_failure(&self, attempt: &FinishedAttempt) {
        let Some((cache, key)) = self.usable_cache() else { return };
        let Some(lifetime) = cache.failures_lifetime() else { return };
        let (count, lifetime) = match self.conditions.is_permanent(&attempt.outcome, &attempt.judgement) {
            true => (cache.permanent_failures.get().saturating_add(1), lifetime),
            false => (0, Duration::ZERO),
        };
        if cache.permanent_failures.replace(count) != count {
            let _ = self
                .context
                .unless_stalled(cache.answers.put(&failures_key(key), count.to_be_bytes().into(), lifetime))
                .await;
        }
    }

    /// Stores what a successful attempt holds. This comes before its delivery, which a slow reader can hold up.
    pub(super) async fn store_answer(&self, attempt: u64) {
        let Some((cache, key)) = self.usable_cache() else { return };
        let store = async {
            let Some(bytes) = self.target.held_answer(attempt, MAX_ANSWER_BYTES)? else { return Ok(false) };
            cache.answers.put(key, bytes, cache.lifetime()).await.map(|()| true)
        };
        match self.context.unless_stalled(store).await {
            Ok(Ok(true)) => self.unlock_cache().await,
            Ok(Err(error)) => {
                self.context.listener.emit(Event::Warning(format!("the answer is not cached: {error:#}")))
            }
            Ok(Ok(false)) | Err(_) => {}
        }
        self.give_up_cache_lock().await;
    }

    /// Tells those who wait for this caller's answer that there will be none.
    pub(super) async fn give_up_cache_lock(&self) {
        if let Some((cache, key)) = self.usable_cache().filter(|(cache, _)| cache.is_locked.get()) {
            let _ = self.context.unless_stalled(cache.answers.put(&note_key(key), Vec::new(), NOTE_LIFETIME)).await;
        }
        self.unlock_cache().await;
    }

    async fn unlock_cache(&self) {
        if let Some(cache) = self.cache.filter(|cache| cache.is_locked.take())
            && let Some(key) = cache.key.get()
        {
            let _ = self.context.unless_stalled(cache.answers.unlock(key)).await;
        }
    }

    /// The answer that `--stale-if-error` serves in place of this ending, if any.
    pub(super) async fn stale_answer(&self, run_end: &RunEnd) -> Option<Blob> {
        let (cache, key) = self.usable_cache().filter(|(cache, _)| cache.stale_for.is_some())?;
        if !run_end.allows_fallback() || cache.permanent_failures.get() > 0 || self.has_written_stdout() {
            return None;
        }
        self.or_warn(self.context.unless_stalled(cache.answers.get(key, cache.lifetime())).await.ok()?)?
    }

    pub(super) async fn serve_stale(&self, Blob { bytes, age }: Blob) -> Exit {
        self.context.listener.emit(Event::Warning(format!("serving the last good answer, from {} ago", brief(age))));
        let Err(cut) = self.deliver(self.write_answer(bytes)).await else { return Exit::SUCCESS };
        if let RunEnd::OwnFailure(why) = &cut {
            self.context.listener.emit(Event::Error(why.clone()));
        }
        self.exit(&cut)
    }

    async fn write_answer(&self, bytes: Vec<u8>) -> Result<()> {
        let Some(destination) = self.target.destination() else { return Ok(()) };
        let mut held = destination.hold()?;
        held.write_all(&bytes)?;
        self.cache.iter().for_each(|cache| cache.began_delivery.set(true));
        held.deliver().await
    }

    /// Whether part of a payload may be on stdout, so that nothing else can take its place.
    pub(super) fn has_written_stdout(&self) -> bool {
        self.target.has_written_stdout() || self.cache.is_some_and(|cache| cache.began_delivery.get())
    }
}
