//! An HTTP request as a target. The payload is the body of a successful reply. Its destination never gets a byte
//! of an error reply, and never gets a byte twice.

mod attempt;
mod cache_key;
mod delivery;
mod fetch;
mod plan;
pub mod reply_output;
pub mod send_log;
mod servers;
pub mod write_out;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;

use self::attempt::HttpAttempt;
use self::delivery::Delivery;
use self::fetch::Fetcher;
pub use self::plan::RequestPlan;
use self::send_log::LoggedSends;
use self::servers::ServerRotation;
use crate::event::{Event, Listener};
use crate::http::client::{Client, ClientOptions};
use crate::http::download::Download;
use crate::http::download::sink::BodySink;
use crate::http::fault::{self, FetchError};
use crate::output::held;
use crate::output::sink::Sink;
use crate::policy::classify::Conditions;
use crate::policy::outcome::Outcome;
use crate::policy::trace_context::SpanContext;
use crate::target::cache_key::CacheKey;
use crate::target::control::AttemptControl;
use crate::target::{Cacheable, NextAttempt, RunSummary, Target};

pub struct HttpTarget<'a> {
    plan: &'a RequestPlan,
    fetcher: Fetcher<'a>,
    sink: &'a Sink,
    listener: &'a dyn Listener,
    sends: Option<LoggedSends<'a>>,
    /// The run's span, if it is traced.
    span: Option<SpanContext>,
    servers: RefCell<ServerRotation>,
    /// The attempts that await `deliver_or_discard`, by number. Under `--hedge` there can be two.
    /// They are boxed, because they are large and are moved often.
    undelivered: RefCell<Vec<(u64, Box<HttpAttempt>)>>,
    /// An incomplete download that the next attempt may resume.
    partial: RefCell<Option<Download>>,
    last: RefCell<Option<Box<HttpAttempt>>>,
    /// The total timeout can end a run while its payload is being written.
    began_delivery: Cell<bool>,
}

impl<'a> HttpTarget<'a> {
    pub fn new(
        plan: &'a RequestPlan,
        conditions: &'a Conditions,
        listener: &'a dyn Listener,
        sink: &'a Sink,
        sends: Option<LoggedSends<'a>>,
        span: Option<SpanContext>,
    ) -> Self {
        let fetcher = Fetcher::new(plan, conditions, listener, sink);
        let servers = ServerRotation::new(plan.request.mirrors.len()).into();
        let (undelivered, partial, last, began_delivery) = Default::default();
        Self { plan, fetcher, sink, listener, sends, span, servers, undelivered, partial, last, began_delivery }
    }

    /// Once bytes are on stdout, only the server that sent them can continue.
    fn required_server(&self) -> Option<usize> {
        self.partial.borrow().as_ref().filter(|partial| partial.sink.has_reached_stdout()).map(Download::server)
    }

    fn discard(&self, download: Option<Download>) {
        let length = download.filter(|download| download.sink.is_data()).map(|download| download.sink.held_length());
        if let Some(length @ 1..) = length {
            self.listener.emit(held::discarded(length));
        }
    }

    /// The first run of `-z FILE -o FILE` finds no file, and needs no warning.
    fn warn_of_missing_time(&self) {
        let missing = self.plan.request.precondition.missing_file.as_ref();
        let absolute = |file: &PathBuf| std::path::absolute(file).ok();
        if let Some(file) =
            missing.filter(|file| absolute(file) != self.plan.output.file_name.as_ref().and_then(absolute))
        {
            let why = "is neither a file nor a date like '1 Sep 2021 12:18', so the request has no time condition";
            self.listener.emit(Event::Warning(format!("-z {} {why}", file.display())));
        }
    }

    /// Runs the attempt until it ends or is stopped.
    async fn send(&self, attempt: &mut HttpAttempt, number: u64, control: &AttemptControl) -> Result<Outcome> {
        let RequestPlan { transport, output, .. } = self.plan;
        let options = ClientOptions {
            is_retry: number > 1,
            logs_heads: output.logs_heads,
            keeps_heads: output.shows_heads(),
            span: self.span.map(|span| span.child(number)),
        };
        let client = Client::new(transport, self.listener, options);
        let stopped = async {
            let stop = match &self.sends {
                Some(sends) => sends.stopped(control, self.listener).await,
                None => control.stopped().await,
            };
            client.stop(stop, control).await;
            stop
        };
        tokio::select! {
            biased;
            stop = stopped => Ok(stop.outcome()),
            fetched = self.fetcher.fetch(&client, attempt, control) => fetched.or_else(FetchError::into_outcome),
        }
    }
}

#[async_trait(?Send)]
impl Target for HttpTarget<'_> {
    async fn prepare_attempt(&self, next: NextAttempt) {
        next.server_wait.into_iter().for_each(|wait| self.servers.borrow_mut().record(0, Some(wait)));
    }

    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome> {
        if number == 1 {
            self.warn_of_missing_time();
        } else if let Some(upload) = &self.plan.request.upload {
            upload.check_unchanged()?;
        }
        let bound = self.required_server();
        let partial = match self.partial.take() {
            None => self.fetcher.open_part(&mut self.servers.borrow_mut())?,
            partial => partial,
        };
        let server = bound.unwrap_or_else(|| self.servers.borrow_mut().choose());
        let mut attempt = Box::new(HttpAttempt::new(&self.plan.request, server, partial));
        if let Some(sends) = self.sends {
            sends.log.before_send().await?;
        }
        let ended = self.send(&mut attempt, number, control).await;
        self.sends.iter().filter(|_| attempt.was_turned_down()).for_each(|sends| sends.log.had_no_effect());
        if self.plan.output.shows_progress {
            self.listener.emit(Event::WaitEnds);
        }
        let mut ended = ended.map(|outcome| self.fetcher.annotate(&mut attempt, outcome));
        if let Ok(outcome) = &mut ended {
            let mut servers = self.servers.borrow_mut();
            servers.record(server, outcome.retry_after);
            if attempt.is_worth_resuming() {
                servers.prefer(server);
            }
            outcome.from_mirror = server != 0;
            outcome.shared_wait = outcome.retry_after.filter(|_| server == 0);
            outcome.retry_after = servers.wait(attempt.has_reached_stdout().then_some(server));
        }
        self.undelivered.borrow_mut().push((number, attempt));
        ended
    }

    async fn deliver_or_discard(&self, number: u64, succeeded: bool) -> Result<()> {
        let found = self.undelivered.borrow_mut().extract_if(.., |(own, _)| *own == number).next();
        let Some((_, mut attempt)) = found else { return Ok(()) };
        let payload = attempt.download.take();
        let head = attempt.exchange.head.as_ref().filter(|_| succeeded && self.plan.output.describes_file()).cloned();
        self.last.replace(Some(attempt));
        match payload {
            Some(payload) if succeeded && payload.is_complete() => {
                self.began_delivery.set(true);
                let Self { plan, listener, sink, .. } = *self;
                let delivery =
                    Delivery { output: &plan.output, precondition: self.fetcher.precondition(), listener, sink };
                delivery.deliver(payload.sink, head.as_ref()).await.map_err(fault::write_error)?;
            }
            Some(payload)
                if payload.validator().is_some()
                    || payload.sink.has_reached_stdout()
                    || matches!(payload.sink, BodySink::Part(_)) =>
            {
                let mut partial = self.partial.borrow_mut();
                if partial.as_ref().is_none_or(|rival| rival.received() < payload.received()) {
                    *partial = Some(payload);
                }
            }
            payload => self.discard(payload),
        }
        Ok(())
    }

    async fn finish(&self, summary: &mut RunSummary) -> Result<()> {
        let stdout_is_free = !self.has_written_stdout() && !summary.fallback_follows;
        self.discard(self.partial.take());
        let mut last = self.last.take().unwrap_or_else(|| HttpAttempt::new(&self.plan.request, 0, None).into());
        let saved = match &self.plan.output.cookie_file {
            Some(file) => self.plan.request.jar.save(file, self.sink).await,
            None => Ok(()),
        };
        let closed = self.plan.output.close(&self.plan.request, &mut last, summary, stdout_is_free, self.sink).await;
        saved.and(closed).map_err(fault::write_error)
    }

    fn has_written_stdout(&self) -> bool {
        self.required_server().is_some()
            || self.began_delivery.get()
            || self.undelivered.borrow().iter().any(|(_, attempt)| attempt.has_reached_stdout())
    }

    fn has_mirror(&self) -> bool {
        !self.plan.request.mirrors.is_empty() && self.required_server() != Some(0)
    }

    fn cacheable(&self) -> Option<&dyn Cacheable> {
        Some(self)
    }
}

#[async_trait(?Send)]
impl Cacheable for HttpTarget<'_> {
    async fn add_to_key(&self, key: &mut CacheKey) -> Result<()> {
        cache_key::add_request(key, &self.plan.request, &self.plan.output).await
    }

    fn held_answer(&self, number: u64, limit: u64) -> Result<Option<Vec<u8>>> {
        // The key was made from the first headers, so it does not describe a call with others.
        if self.plan.request.header_files.as_ref().is_some_and(|files| files.have_changed()) {
            return Ok(None);
        }
        let mut attempts = self.undelivered.borrow_mut();
        let attempt = attempts.iter_mut().find(|(own, _)| *own == number).map(|(_, attempt)| &mut **attempt);
        let has_answer =
            |attempt: &&mut HttpAttempt| attempt.exchange.head.as_ref().is_none_or(|head| self.plan.is_cacheable(head));
        let download = attempt.filter(has_answer).and_then(|attempt| attempt.download.as_mut());
        match download.filter(|download| download.is_complete()).map(|download| &mut download.sink) {
            Some(BodySink::Held(held)) => held.read_all(limit).map(Some),
            _ => Ok(None),
        }
    }
}
