//! Chooses the consumers of a run's events. A new consumer is listed here.

use std::path::PathBuf;
use std::rc::Rc;

use super::annotations::Annotations;
use super::folds::Folds;
use super::labels::{self, Labels};
use super::log::Log;
use super::terminal::{TerminalConsumer, Verbosity};
use super::timeout_annotation::TimeoutAnnotation;
use super::wait_messages::WaitMessages;
use super::{Consumer, Consumers};
use crate::policy::retry::Attempts;

#[derive(Clone)]
pub struct ReportPlan {
    pub verbosity: Verbosity,
    /// The run is a check of `wait`, whose failures are expected.
    pub is_wait: bool,
    pub log: Option<LogPlan>,
    pub folds: bool,
    pub annotates: bool,
    /// Says after a failure what the command line probably meant.
    pub hints: Option<Rc<dyn Consumer>>,
    /// A consumer of the caller's own.
    pub observer: Option<Rc<dyn Consumer>>,
}

#[derive(Clone)]
pub struct LogPlan {
    pub path: PathBuf,
    pub labels: Labels,
    /// `--show` will hold stderr back. Log lines must still reach the real stderr.
    pub stderr_is_held: bool,
}

/// A log that cannot be opened is left out, so that the other consumers can report its error.
pub fn start(
    plan: &ReportPlan,
    max_attempts: Attempts,
    tracer: Option<Rc<dyn Consumer>>,
) -> (Consumers, Option<anyhow::Error>) {
    let mut consumers: Vec<Rc<dyn Consumer>> = Vec::new();
    // A section must close before the message about its attempt, so that the message stays in view.
    if let Some(folds) = plan.folds.then(Folds::if_in_ci).flatten() {
        consumers.push(Rc::new(folds));
    }
    if plan.is_wait {
        consumers.push(Rc::new(WaitMessages::new(plan.verbosity)));
    } else {
        consumers.push(Rc::new(TerminalConsumer::new(plan.verbosity, max_attempts)));
    }
    let log = plan.log.as_ref().map(|log| Log::open(&log.path, log.labels.clone(), log.stderr_is_held));
    let error = log.and_then(|opened| opened.map(|log| consumers.push(Rc::new(log))).err());
    if plan.annotates && labels::is_on_github() {
        if let Some(annotations) = Annotations::if_on_github().filter(|_| !plan.is_wait) {
            consumers.push(Rc::new(annotations));
        }
        consumers.push(Rc::new(TimeoutAnnotation::default()));
    }
    consumers.extend(tracer);
    consumers.extend(plan.observer.clone());
    consumers.extend(plan.hints.clone());
    (consumers.into(), error)
}
