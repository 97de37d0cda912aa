//! What a run tells the outside world. Each consumer of its events is one file.

pub mod annotations;
pub mod batch_bar;
pub mod consumers;
pub mod folds;
pub mod labels;
pub mod log;
pub mod markdown;
mod progress;
pub mod step;
pub mod terminal;
pub mod timeout_annotation;
pub mod wait_messages;

use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use async_trait::async_trait;

use crate::event::{Event, Listener};
use crate::platform::stdio;
use crate::policy::trace_context::SpanContext;

pub const TRACEPARENT: &str = "TRACEPARENT";
const MAX_SHOWN_ITEM_CHARS: usize = 100;

/// The id and the names that each of a run's log lines carries.
#[derive(Clone)]
pub struct RunIdentity {
    pub run_id: String,
    pub name: String,
    /// What people call the run. Unlike a default name, it does not change with the arguments.
    pub step: String,
    /// The key of the item, in a batch.
    pub item: Option<String>,
    /// Set if the run is traced.
    pub span: Option<RunSpan>,
}

/// A run's place in a trace.
#[derive(Clone)]
pub struct RunSpan {
    pub context: SpanContext,
    pub parent_id: Option<u64>,
    pub started: Instant,
    pub target: SpanTarget,
}

/// What a run attempts, as the log's `target` has it.
#[derive(Clone)]
pub enum SpanTarget {
    Program(String),
    Request(String),
    Other,
}

impl RunSpan {
    /// The span has the run's id. With no parent of its own, it joins the trace in `TRACEPARENT`, or begins `new_trace`.
    pub fn start(run_id: u64, parent: Option<SpanContext>, new_trace: u128, target: SpanTarget) -> Self {
        let parent = parent.or_else(|| SpanContext::parse(&std::env::var(TRACEPARENT).ok()?));
        let context = parent.map_or(SpanContext::root(new_trace, run_id), |parent| parent.with_id(run_id));
        Self { context, parent_id: parent.map(|parent| parent.span_id), started: Instant::now(), target }
    }
}

/// An item as messages name it.
pub fn shown_item(item: &str) -> String {
    let masked = crate::secrets::mask(item);
    match masked.char_indices().nth(MAX_SHOWN_ITEM_CHARS) {
        Some((end, _)) => format!("{}...", &masked[..end]),
        None => masked,
    }
}

/// One destination for a run's events, such as the terminal or the log.
#[async_trait(?Send)]
pub trait Consumer {
    /// Called on the runtime's thread, so it must not block: a write goes to a `WriteQueue`.
    fn consume(&self, run: &RunIdentity, event: &Event);

    /// Waits for the writes so far. An error becomes a warning.
    async fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for what nothing but the end of the work should wait for. An error becomes a warning.
    async fn close(&self) -> Result<()> {
        Ok(())
    }
}

pub type Consumers = Rc<[Rc<dyn Consumer>]>;

/// Gives each event of a run to every consumer.
pub struct Reporter {
    pub identity: RunIdentity,
    consumers: Consumers,
}

impl Reporter {
    pub fn new(identity: RunIdentity, consumers: Consumers) -> Self {
        Self { identity, consumers }
    }
}

#[async_trait(?Send)]
impl Listener for Reporter {
    fn emit(&self, event: Event) {
        self.consumers.iter().for_each(|consumer| consumer.consume(&self.identity, &event));
    }

    async fn flush(&self) {
        for consumer in self.consumers.iter() {
            if let Err(error) = consumer.flush().await {
                self.emit(Event::Warning(format!("{error:#}")));
            }
        }
        stdio::MESSAGES.flush().await;
    }

    async fn close(&self) {
        for consumer in self.consumers.iter() {
            if let Err(error) = consumer.close().await {
                self.emit(Event::Warning(format!("{error:#}")));
            }
        }
        self.flush().await;
    }
}
