//! Sends the spans of the process in groups, on a thread of its own, so that a collector holds up no run.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use prost::Message;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use super::collector::{Collector, CollectorOptions, Refusal};
use super::proto::{ExportRequest, Resource, ResourceSpans, Scope, ScopeSpans};
use super::{Destination, TracePlan, resource, spool};
use crate::platform::{runtime, threads};

/// These two are the defaults of OpenTelemetry's own batch processor.
const GROUP_SPANS: usize = 512;
const INTERVAL: Duration = Duration::from_secs(5);
const SPOOL_GROUP_BYTES: usize = 512 << 10;
/// Beyond this, new spans are dropped.
const MAX_QUEUED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Exporter {
    state: Mutex<State>,
    is_due: Notify,
}

#[derive(Default)]
struct State {
    /// A span stays here until the collector has answered for it.
    spans: VecDeque<Vec<u8>>,
    bytes: usize,
    /// Each is told when a round that began after it came has ended.
    waiters: Vec<oneshot::Sender<()>>,
    /// Why the spans that are still here have not been taken.
    delay: Option<String>,
    /// Why the first span that is gone for good was lost.
    loss: Option<String>,
    warning: Option<String>,
    has_warned: bool,
}

/// Where the thread puts a request.
enum Outlet {
    Collector(Box<Collector>, Option<PathBuf>),
    Spool(PathBuf),
    Broken(String),
}

impl Exporter {
    /// The runs of one process, such as the targets of `wait`, have one plan and share one exporter.
    pub fn of_process(plan: &TracePlan) -> Result<&'static Self, String> {
        static EXPORTER: OnceLock<Exporter> = OnceLock::new();
        static STARTED: OnceLock<Result<(), String>> = OnceLock::new();
        let exporter = EXPORTER.get_or_init(Self::default);
        let started = STARTED.get_or_init(|| exporter.start(plan)).clone();
        started.map(|()| exporter).map_err(|why| format!("sent no spans: {why}"))
    }

    fn start(&'static self, plan: &TracePlan) -> Result<(), String> {
        let open: Box<dyn FnOnce() -> Outlet + Send> = match plan.destination.clone() {
            Destination::Spool(folder) => Box::new(|| Outlet::Spool(folder)),
            Destination::Collector { url, spool } => {
                let options = CollectorOptions::read(&url)?;
                Box::new(|| match Collector::new(options) {
                    Ok(collector) => Outlet::Collector(collector.into(), spool),
                    Err(error) => Outlet::Broken(format!("{error:#}")),
                })
            }
        };
        let (resource, ignored) = resource::describe(&plan.labels);
        self.state().warning = ignored.map(|why| format!("left out attributes: {why}"));
        let serve = move || {
            let stopped = runtime::block_on(async { self.serve(&open(), &resource).await });
            self.state().loss = stopped.err().map(|error| format!("{error:#}"));
        };
        threads::spawn(serve).map_err(|error| error.to_string())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn push(&self, span: Vec<u8>) {
        let mut state = self.state();
        if state.bytes + span.len() > MAX_QUEUED_BYTES {
            let why = state.delay.clone().unwrap_or_else(|| "the collector did not keep up".into());
            state.loss.get_or_insert(why);
            return;
        }
        state.bytes += span.len();
        state.spans.push_back(span);
        // After a failure the queue stays longer than this, so the next try waits for the interval.
        if state.spans.len() == GROUP_SPANS {
            self.is_due.notify_one();
        }
    }

    /// Sends what there is now. A failure is told only once.
    pub async fn finish(&self, patience: Duration) -> Result<(), String> {
        let (waiter, round) = oneshot::channel();
        self.state().waiters.push(waiter);
        self.is_due.notify_one();
        let late = timeout(patience, round).await.err().map(|_| "the collector did not answer in time".to_owned());
        let mut state = self.state();
        let failure = state.loss.clone().or(state.delay.clone()).or(late);
        let warning = failure.map(|why| format!("could not send every span: {why}")).or(state.warning.take());
        warning.filter(|_| !std::mem::replace(&mut state.has_warned, true)).map_or(Ok(()), Err)
    }

    async fn serve(&self, outlet: &Outlet, resource: &Resource) -> anyhow::Result<()> {
        loop {
            let _ = timeout(INTERVAL, self.is_due.notified()).await;
            let waiters = std::mem::take(&mut self.state().waiters);
            if self.send_queue(outlet, resource).await
                && let Outlet::Collector(_, Some(spool)) = outlet
            {
                self.send_spool(outlet, spool).await;
            }
            drop(waiters);
        }
    }

    /// Sends the spans that are here now, and after them only full groups. False if the rest must wait.
    async fn send_queue(&self, outlet: &Outlet, resource: &Resource) -> bool {
        let mut due = self.state().spans.len();
        while due > 0 || self.state().spans.len() >= GROUP_SPANS {
            let spans: Vec<Vec<u8>> = self.state().spans.iter().take(GROUP_SPANS).cloned().collect();
            let (count, bytes) = (spans.len(), spans.iter().map(Vec::len).sum::<usize>());
            if !self.settle(outlet, request(resource, spans)).await {
                return false;
            }
            let mut state = self.state();
            state.spans.drain(..count);
            state.bytes -= bytes;
            due = due.saturating_sub(count);
        }
        true
    }

    async fn send_spool(&self, outlet: &Outlet, spool: &Path) {
        loop {
            let (request, files) = spool::read(spool, SPOOL_GROUP_BYTES);
            // A file that cannot be removed would be sent for ever.
            let remove = || files.iter().try_for_each(std::fs::remove_file).is_ok();
            if files.is_empty() || !self.settle(outlet, request).await || !remove() {
                return;
            }
        }
    }

    /// False if the request should be sent again later.
    async fn settle(&self, outlet: &Outlet, request: Vec<u8>) -> bool {
        let permanent = |why: String| Refusal { why, is_transient: false };
        let sent = match outlet {
            Outlet::Collector(collector, _) => {
                collector.send(request, |why| self.state().delay = Some(why.into())).await
            }
            Outlet::Spool(folder) => spool::write(folder, &request).map_err(|error| permanent(error.to_string())),
            Outlet::Broken(why) => Err(permanent(why.clone())),
        };
        let mut state = self.state();
        state.delay = None;
        match sent {
            Err(Refusal { why, is_transient: true }) => state.delay = Some(why),
            Err(Refusal { why, .. }) => _ = state.loss.get_or_insert(why),
            Ok(()) => {}
        }
        state.delay.is_none()
    }
}

fn request(resource: &Resource, spans: Vec<Vec<u8>>) -> Vec<u8> {
    let scope = Scope { name: "dobara".into(), version: env!("CARGO_PKG_VERSION").into() };
    let scope_spans = vec![ScopeSpans { scope: Some(scope), spans }];
    ExportRequest { resource_spans: vec![ResourceSpans { resource: Some(resource.clone()), scope_spans }] }
        .encode_to_vec()
}
