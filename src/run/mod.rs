//! Carries out a `RunPlan`. The steps of a run are in `engine`.

mod after_failure;
mod attempt;
pub mod cache;
pub mod context;
pub mod engine;
mod gate;
mod open_stores;
mod ping;
pub mod plan;
mod retries;
pub mod run_end;
pub mod scripts;
mod server_waits;
mod session;
mod show;
mod targets;
pub mod wait;
pub mod work;

use anyhow::Result;

use self::context::RunContext;
use self::plan::RunPlan;
use self::session::Session;
use self::work::FinishedRun;
use crate::exit::Exit;
use crate::platform::{interrupts, runtime};

/// Makes the plan's run the whole work of the process. `carry_out` calls the engine.
pub fn execute(plan: &RunPlan, carry_out: impl AsyncFnOnce(&RunContext) -> FinishedRun) -> Result<Exit> {
    let session = Session::start(plan)?;
    runtime::block_on_with_signals(&plan.forwarded, async {
        let context = RunContext::new(&session, plan);
        let finished = carry_out(&context).await;
        context.close().await;
        Ok(interrupts::first().map_or(finished.exit, Exit::Signal))
    })
}
