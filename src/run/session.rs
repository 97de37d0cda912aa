//! What a run shares with the runs that are nested in it.

use std::cell::{Cell, RefCell};

use anyhow::Result;
use rand::{RngExt, SeedableRng};

use super::open_stores::OpenStores;
use super::plan::RunPlan;
use super::server_waits::ServerWaits;
use crate::policy::Random;
use crate::report::consumers;
use crate::report::{Consumers, Reporter, RunIdentity};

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
        let (consumers, start_error) = consumers::start(&plan.report, plan.retry.attempts);
        Ok(Self {
            consumers,
            start_error: start_error.into(),
            run_ids: run_ids.into(),
            jitter: jitter.into(),
            server_waits: ServerWaits::default(),
            stores: OpenStores::default(),
        })
    }

    /// The listener of a new run, whose id is 64 random bits in hex.
    pub fn reporter(&self, plan: &RunPlan) -> Reporter {
        let (run_id, names) = (format!("{:016x}", self.run_ids.borrow_mut().random::<u64>()), &plan.names);
        let identity =
            RunIdentity { run_id, name: names.name.clone(), step: names.step.clone(), item: names.item.clone() };
        Reporter::new(identity, self.consumers.clone())
    }
}
