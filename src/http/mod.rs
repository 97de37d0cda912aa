//! An HTTP request as a target. The payload is the body of a successful reply. Its destination never gets a byte
//! of an error reply, and never gets a byte twice.

pub mod address;
pub mod bearer;
mod body_stream;
mod cache_key;
pub mod connect_to;
mod connection;
pub mod cookies;
pub mod date;
pub mod decode;
mod delivery;
pub mod dial;
mod download;
mod exchange;
mod fault;
mod fetch;
mod head;
pub mod header_files;
pub mod inspect;
pub mod netrc;
mod part;
mod pool;
pub mod precondition;
pub mod proxy;
mod range;
mod reply_body;
pub mod reply_output;
pub mod request;
mod resume;
pub mod schemes;
mod send;
pub mod send_log;
mod server_name;
mod servers;
mod sink;
mod socket;
mod socks;
pub mod throttle;
pub mod transport;
mod tunnel;
pub mod upload;
mod upload_stream;
pub mod write_out;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::event::{Event, Listener};
use crate::output::destination::Destination;
use crate::output::held;
use crate::output::sink::Sink;
use crate::policy::classify::Conditions;
use crate::policy::outcome::Outcome;
use crate::target::cache_key::CacheKey;
use crate::target::control::AttemptControl;
use crate::target::{RunSummary, Target};
use bearer::ScriptControl;
use download::Download;
use fault::FetchError;
use fetch::HttpAttempt;
use pool::Pool;
use precondition::Precondition;
use reply_output::{BodyDestination, ReplyOutput};
use request::Request;
use send_log::LoggedSends;
use servers::ServerRotation;
use sink::BodySink;
use transport::Transport;

/// A request, how its server is reached, and what is done with its reply.
pub struct RequestPlan {
    pub request: Request,
    pub transport: Rc<Transport>,
    pub output: ReplyOutput,
    /// The body is read only if the conditions ask about it, or to explain a failure.
    pub is_readiness_check: bool,
}

pub struct HttpTarget<'a> {
    request: &'a Request,
    transport: &'a Rc<Transport>,
    output: &'a ReplyOutput,
    sink: &'a Sink,
    conditions: &'a Conditions,
    listener: &'a dyn Listener,
    servers: RefCell<ServerRotation>,
    run: RunState,
    is_readiness_check: bool,
    sends: Option<LoggedSends<'a>>,
}

/// What the target remembers from one attempt to the next.
#[derive(Default)]
struct RunState {
    /// The attempts that await `deliver_or_discard`, by number. Under `--hedge` there can be two.
    undelivered: RefCell<Vec<(u64, HttpAttempt)>>,
    /// An incomplete download that the next attempt may resume.
    partial: RefCell<Option<Download>>,
    /// Once this is set, a download that starts from zero does not count as progress.
    has_begun_download: Cell<bool>,
    last: RefCell<Option<HttpAttempt>>,
    /// The total timeout can end a run while its payload is being written.
    began_delivery: Cell<bool>,
    /// The user's copy has failed `--checksum`, so the body is fetched whether it has changed or not.
    has_bad_copy: Cell<bool>,
    /// How many replies have been GitHub's secondary rate limit.
    secondary_rate_limits: Cell<u32>,
}

impl<'a> HttpTarget<'a> {
    pub fn new(plan: &'a RequestPlan, conditions: &'a Conditions, listener: &'a dyn Listener, sink: &'a Sink) -> Self {
        Self {
            request: &plan.request,
            transport: &plan.transport,
            output: &plan.output,
            sink,
            conditions,
            listener,
            servers: ServerRotation::new(plan.request.mirrors.len()).into(),
            run: RunState::default(),
            is_readiness_check: plan.is_readiness_check,
            sends: None,
        }
    }

    /// Once bytes are on stdout, only the server that sent them can continue.
    fn required_server(&self) -> Option<usize> {
        self.run.partial.borrow().as_ref().filter(|partial| partial.sink.has_reached_stdout()).map(Download::server)
    }

    /// Outside a batch, an attempt that may make several requests has a pool of its own, which ends with it.
    fn pool(&self) -> Option<Pool> {
        let may_send_again = self.request.redirects.is_some() || self.request.bearer.is_some();
        self.transport.pool().cloned().or_else(|| may_send_again.then(|| Pool::new(1)))
    }

    fn precondition(&self) -> Option<&Precondition> {
        Some(&self.request.precondition).filter(|precondition| precondition.is_set() && !self.run.has_bad_copy.get())
    }

    fn discard(&self, download: Option<Download>) {
        let length = download.filter(|download| download.sink.is_data()).map(|download| download.sink.held_length());
        if let Some(length @ 1..) = length {
            self.listener.emit(held::discarded(length));
        }
    }

    /// The first run of `-z FILE -o FILE` finds no file, and needs no warning.
    fn warn_of_missing_time(&self) {
        let missing = self.request.precondition.missing_file.as_ref();
        let absolute = |file: &PathBuf| std::path::absolute(file).ok();
        if let Some(file) = missing.filter(|file| absolute(file) != self.output.file_name.as_ref().and_then(absolute)) {
            let why = "is neither a file nor a date like '1 Sep 2021 12:18', so the request has no time condition";
            self.listener.emit(Event::Warning(format!("-z {} {why}", file.display())));
        }
    }
}

#[async_trait(?Send)]
impl Target for HttpTarget<'_> {
    async fn reason_to_skip(&self) -> Option<String> {
        self.existing_output().await
    }

    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome> {
        if number == 1 {
            self.warn_of_missing_time();
            if self.request.removed.contains(&http::header::ACCEPT) && !self.is_readiness_check {
                self.listener
                    .emit(Event::Warning("the Accept header can be replaced but not removed; */* is sent".into()));
            }
        }
        if let Some(upload) = self.request.upload.as_ref().filter(|_| number > 1) {
            upload.check_unchanged()?;
        }
        let bound = self.required_server();
        let partial = self.run.partial.take().map_or_else(|| self.open_part(), |partial| Ok(Some(partial)))?;
        let server = bound.unwrap_or_else(|| self.servers.borrow_mut().choose());
        let mut attempt = HttpAttempt::new(&self.request, server, partial);
        let script_control = self.request.bearer.as_ref().map(|_| Rc::new(ScriptControl::new()));
        attempt.exchange.script_control = script_control.clone();
        attempt.exchange.is_retry = number > 1;
        attempt.exchange.pool = self.pool();
        if let Some(sends) = self.sends {
            sends.log.before_send().await?;
        }
        let stopped = async {
            let stop = self.stopped(control).await;
            if let Some(script_control) = script_control {
                script_control.end_script(stop, control).await;
            }
            stop
        };
        let ended = tokio::select! {
            biased;
            stop = stopped => Ok(stop.outcome()),
            fetched = self.fetch(&mut attempt, control) => match fetched {
                Ok(outcome) => Ok(outcome),
                Err(FetchError::Failed(outcome)) => Ok(*outcome),
                Err(FetchError::Local(error)) => Err(error),
            },
        };
        attempt.exchange.pool = None;
        self.sends.iter().filter(|_| attempt.was_turned_down()).for_each(|sends| sends.log.had_no_effect());
        if self.output.shows_progress {
            self.listener.emit(Event::WaitEnds);
        }
        let mut ended = ended.map(|outcome| self.annotate(&mut attempt, outcome));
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
        self.run.undelivered.borrow_mut().push((number, attempt));
        ended
    }

    async fn deliver_or_discard(&self, number: u64, succeeded: bool) -> Result<()> {
        let found = self.run.undelivered.borrow_mut().extract_if(.., |(own, _)| *own == number).next();
        let Some((_, mut attempt)) = found else { return Ok(()) };
        let payload = attempt.download.take();
        let head = attempt.exchange.head.as_ref().filter(|_| succeeded && self.output.describes_file()).cloned();
        self.run.last.replace(Some(attempt));
        match payload {
            Some(payload) if succeeded && payload.is_complete() => {
                self.run.began_delivery.set(true);
                let new_file =
                    if let BodySink::New(file) = &payload.sink { Some(file.path().to_owned()) } else { None };
                self.deliver(payload.sink, head.as_ref()).await.map_err(fault::write_error)?;
                new_file.iter().for_each(|file| self.sink.note_new_file(file));
            }
            Some(payload)
                if payload.validator().is_some()
                    || payload.sink.has_reached_stdout()
                    || matches!(payload.sink, BodySink::Part(_)) =>
            {
                let mut partial = self.run.partial.borrow_mut();
                if partial.as_ref().is_none_or(|rival| rival.received() < payload.received()) {
                    *partial = Some(payload);
                }
            }
            payload => self.discard(payload),
        }
        Ok(())
    }

    async fn finish(&self, summary: &RunSummary) -> Result<()> {
        let stdout_is_free = !self.has_written_stdout() && !summary.fallback_follows;
        self.discard(self.run.partial.take());
        let last = self.run.last.take().unwrap_or_else(|| HttpAttempt::new(&self.request, 0, None));
        let saved = match &self.output.cookie_file {
            Some(file) => self.request.jar.save(file, self.sink).await,
            None => Ok(()),
        };
        let closed = self.output.close(&last.exchange, last.error_body, summary, stdout_is_free, self.sink).await;
        saved.and(closed).map_err(fault::write_error)
    }

    async fn add_to_key(&self, key: &mut CacheKey) -> Result<()> {
        cache_key::add_request(key, &self.request, &self.output).await
    }

    fn held_answer(&self, number: u64, limit: u64) -> Result<Option<Vec<u8>>> {
        // The key was made from the first headers, so it does not describe a call with others.
        if self.request.header_files.as_ref().is_some_and(|files| files.have_changed()) {
            return Ok(None);
        }
        let mut attempts = self.run.undelivered.borrow_mut();
        let attempt = attempts.iter_mut().find(|(own, _)| *own == number).map(|(_, attempt)| attempt);
        let has_answer =
            |attempt: &&mut HttpAttempt| attempt.exchange.head.as_ref().is_none_or(|head| self.is_cacheable(head));
        let download = attempt.filter(has_answer).and_then(|attempt| attempt.download.as_mut());
        match download.filter(|download| download.is_complete()).map(|download| &mut download.sink) {
            Some(BodySink::Held(held)) => held.read_all(limit).map(Some),
            _ => Ok(None),
        }
    }

    fn destination(&self) -> Option<&Destination> {
        if let BodyDestination::Held(destination) = &self.output.payload { Some(destination) } else { None }
    }

    fn has_written_stdout(&self) -> bool {
        self.required_server().is_some()
            || self.run.began_delivery.get()
            || self.run.undelivered.borrow().iter().any(|(_, attempt)| attempt.has_reached_stdout())
    }

    fn finishes_when_interrupted(&self) -> bool {
        self.sends.is_some()
    }

    fn has_mirror(&self) -> bool {
        !self.request.mirrors.is_empty() && self.required_server() != Some(0)
    }

    fn use_mirrors_for(&self, wait: Duration) {
        self.servers.borrow_mut().record(0, Some(wait));
    }
}
