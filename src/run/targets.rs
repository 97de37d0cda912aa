//! Makes the target that a plan describes.

use std::rc::Rc;

use super::context::RunContext;
use super::plan::TargetPlan;
use super::run_end::RunEnd;
use crate::command::{CommandTarget, ProcessContext};
use crate::http::target::HttpTarget;
use crate::target::Target;
use crate::wait::{HttpCheck, ScriptCheck};

pub fn open<'a>(context: &'a RunContext) -> Result<Rc<dyn Target + 'a>, RunEnd> {
    let RunContext { plan, launcher, variables, input, sink, .. } = context;
    let (conditions, listener) = (&*plan.conditions, &*context.listener);
    let process = ProcessContext { launcher, variables, conditions, listener };
    Ok(match &plan.target {
        TargetPlan::Command(command) => Rc::new(CommandTarget::new(command, process, input, sink)),
        TargetPlan::Request(request) => {
            Rc::new(HttpTarget::new(request, conditions, listener, sink, context.logged_sends(), variables.span))
        }
        TargetPlan::HttpCheck(check) => Rc::new(HttpCheck::new(check, conditions, listener, variables.span)),
        TargetPlan::ScriptCheck(script) => Rc::new(ScriptCheck { script, process }),
        TargetPlan::ServiceCheck(check) => check.clone(),
        TargetPlan::Blocked(run_end) => return Err(run_end.clone()),
    })
}
