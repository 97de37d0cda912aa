//! `--otlp`: sends each run to an OpenTelemetry collector as a span, with a child for each attempt and each test that
//! did not simply pass.
//!
//! The `Tracer` makes `spans` of a run's events, and the `exporter` sends them to the `collector` on a thread. Inside a
//! job of `--network`, a run leaves its spans in the `spool` for the job to send, so only the job waits for a collector.

mod collector;
mod exporter;
mod proto;
mod resource;
mod spans;
pub mod spool;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use prost::Message;
use url::Url;

pub use self::collector::parse_url;
use self::exporter::Exporter;
use self::spans::SpanMaker;
use crate::event::Event;
use crate::report::labels::Labels;
use crate::report::{Consumer, RunIdentity};

/// The most that a collector adds to the time of a process.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct TracePlan {
    pub destination: Destination,
    pub labels: Labels,
}

#[derive(Clone)]
pub enum Destination {
    /// The spans in `spool` are sent along with the run's own.
    Collector { url: Url, spool: Option<PathBuf> },
    /// The spool of the job that this process is part of.
    Spool(PathBuf),
}

impl TracePlan {
    /// With no collector, the run is traced only if it is part of a job that is.
    pub fn new(collector: Option<Url>, labels: impl FnOnce() -> Labels) -> Option<Rc<Self>> {
        let own = collector.map(|url| Destination::Collector { url, spool: None });
        let destination = own.or_else(|| spool::of_job().map(Destination::Spool))?;
        Some(Rc::new(Self { destination, labels: labels() }))
    }
}

pub struct Tracer {
    maker: SpanMaker,
    exporter: Result<&'static Exporter, String>,
    destination: Destination,
}

impl Tracer {
    pub fn start(plan: &TracePlan) -> Rc<dyn Consumer> {
        let destination = plan.destination.clone();
        Rc::new(Self { maker: SpanMaker::new(&plan.labels), exporter: Exporter::of_process(plan), destination })
    }
}

#[async_trait(?Send)]
impl Consumer for Tracer {
    fn consume(&self, run: &RunIdentity, event: &Event) {
        if let Ok(exporter) = self.exporter {
            self.maker.spans(run, event).iter().for_each(|span| exporter.push(span.encode_to_vec()));
        }
    }

    async fn close(&self) -> Result<()> {
        let started = Instant::now();
        let sent = async { self.exporter.clone()?.finish(PATIENCE).await }.await;
        match &self.destination {
            // A command inside a job may have its stderr read as data, so only the job tells of a failure.
            Destination::Spool(_) => return Ok(()),
            // The session of a shell goes on, and each of its summaries would wait again.
            Destination::Collector { spool: Some(spool), .. } if started.elapsed() >= PATIENCE => spool::close(spool),
            Destination::Collector { .. } => {}
        }
        sent.map_err(|why| anyhow!("--otlp {why}"))
    }
}
