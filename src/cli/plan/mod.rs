//! Turns `Settings` into the typed plan of a command, a request, a batch or a wait.
//!
//! Only a usage error is returned as an error. Whatever else stops a run, such as a missing file, gives a plan whose
//! target is blocked.

mod batch;
mod cache;
pub mod command;
mod command_items;
pub mod request;
mod request_items;
mod shared;
pub mod wait;

use crate::batch::plan::BatchPlan;
use crate::run::plan::RunPlan;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    /// For `dobara plan`, which reads no stdin, asks for no password and makes no folder.
    Describe,
}

pub enum Plan {
    Run(Box<RunPlan>),
    Batch(Box<BatchPlan>),
}
