//! Makes the target that a plan describes.

use std::rc::Rc;

use super::context::RunContext;
use super::plan::TargetPlan;
use super::run_end::RunEnd;
use crate::command::{CommandTarget, ProcessContext};
use crate::http::HttpTarget;
use crate::http::send_log::LoggedSends;
use crate::target::Target;
use crate::wait::ScriptCheck;

pub fn open<'a>(context: &'a RunContext) -> Result<Rc<dyn Target + 'a>, RunEnd> {
    let RunContext { plan, launcher, variables, input, sink, .. } = context;
    let (conditions, listener) = (&*plan.conditions, &*context.listener);
    let process = ProcessContext { launcher, variables, conditions, listener };
    Ok(match &plan.target {
        TargetPlan::Command(command) => Rc::new(CommandTarget::new(command, process, input, sink)),
        TargetPlan::Request(request) => {
            let sends = context.send_log.map(|log| LoggedSends { log, grace: launcher.termination.kill_after });
            Rc::new(HttpTarget::new(request, conditions, listener, sink).logging_sends(sends))
        }
        TargetPlan::ScriptCheck(script) => Rc::new(ScriptCheck { script, process }),
        TargetPlan::ServiceCheck(check) => check.clone(),
        TargetPlan::Blocked(run_end) => return Err(run_end.clone()),
    })
}
