//! What a run shares with the runs that are nested in it.

use std::cell::{Cell, RefCell};

use anyhow::Result;
use rand::{RngExt, SeedableRng};

use super::open_stores::OpenStores;
use super::plan::{RunPlan, TargetPlan};
use super::server_waits::ServerWaits;
use crate::policy::Random;
use crate::policy::trace_context::SpanContext;
use crate::report::consumers;
use crate::report::{Consumers, Reporter, RunIdentity, RunSpan, SpanTarget};
use crate::telemetry::Tracer;

pub struct Session {
    consumers: Consumers,
    /// Why the log cannot be written, until a run has reported that.
    pub start_error: Cell<Option<anyhow::Error>>,
    /// It does not follow `--seed`, or seeded runs would share an id.
    run_ids: RefCell<Random>,
    pub jitter: RefCell<Random>,
    pub server_waits: ServerWaits,
    pub stores: OpenStores,
}

impl Session {
    /// Opens the log, so every usage error must come before this.
    pub fn start(plan: &RunPlan) -> Result<Self> {
        let mut run_ids = crate::platform::random_generator()?;
        let jitter = plan.seed.map_or_else(|| Random::from_rng(&mut run_ids), Random::seed_from_u64);
        let (consumers, start_error) =
            consumers::start(&plan.report, plan.retry.attempts, plan.trace.as_deref().map(Tracer::start));
        Ok(Self {
            consumers,
            start_error: start_error.into(),
            run_ids: run_ids.into(),
            jitter: jitter.into(),
            server_waits: ServerWaits::default(),
            stores: OpenStores::default(),
        })
    }

    /// The listener of a new run, whose id is 64 random bits in hex. `parent` is the span of a run that encloses it.
    pub fn reporter(&self, plan: &RunPlan, parent: Option<SpanContext>) -> Reporter {
        let (mut random, names) = (self.run_ids.borrow_mut(), &plan.names);
        let run_id: u64 = random.random();
        let identity = RunIdentity {
            run_id: format!("{run_id:016x}"),
            name: names.name.clone(),
            step: names.step.clone(),
            item: names.item.clone(),
            span: plan.trace.as_ref().map(|_| RunSpan::start(run_id, parent, random.random(), span_target(plan))),
        };
        Reporter::new(identity, self.consumers.clone())
    }
}

fn span_target(plan: &RunPlan) -> SpanTarget {
    let label = plan.names.label.clone();
    match plan.target {
        TargetPlan::Command(_) => SpanTarget::Program(label),
        TargetPlan::Request(_) => SpanTarget::Request(label),
        TargetPlan::HttpCheck(_) => SpanTarget::Request(format!("GET {label}")),
        _ => SpanTarget::Other,
    }
}
