//! Runs one command until it ends by itself, or is told to stop and is ended with all its descendants.

use std::time::Duration;

use crate::event::{Event, Listener};
use crate::platform::interrupts::{self, ReceivedSignal};
use crate::platform::{ProcessTree, Survivor};
use crate::policy::outcome::OutcomeKind;
use crate::policy::signal::Signal;
use crate::target::control::{AttemptControl, StopReason};

/// How a command is ended when it runs out of time.
#[derive(Clone, Copy)]
pub struct KillPolicy {
    pub signal: Signal,
    pub kill_after: Duration,
}

/// What a command that ended by itself may have left running. Dropping this lets it live on.
#[derive(Default)]
pub struct Leftovers(Option<ProcessTree>);

impl Leftovers {
    /// Ends the processes as a timeout would, and returns once they are gone.
    pub async fn kill(mut self, how: KillPolicy, control: &AttemptControl, listener: &dyn Listener) {
        if let Some(mut tree) = self.0.take() {
            end(&mut tree, ReceivedSignal::from_dobara(how.signal), how.kill_after, control, listener).await;
        }
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(ProcessTree::leave);
    }
}

pub async fn supervise(
    mut tree: ProcessTree,
    how: KillPolicy,
    control: &AttemptControl,
    listener: &dyn Listener,
) -> (OutcomeKind, Leftovers) {
    let Some(stop) = wait(&mut tree, control).await else {
        tree.restore_terminal();
        return (tree.status(), Leftovers(Some(tree)));
    };
    let request = match stop {
        StopReason::Interrupt(received) => received,
        _ => ReceivedSignal::from_dobara(how.signal),
    };
    end(&mut tree, request, how.kill_after, control, listener).await;
    let kind = if matches!(stop, StopReason::Interrupt(_)) { tree.status() } else { stop.outcome().kind };
    (kind, Leftovers::default())
}

async fn end(
    tree: &mut ProcessTree,
    request: ReceivedSignal,
    kill_after: Duration,
    control: &AttemptControl,
    listener: &dyn Listener,
) {
    tree.request_end(request);
    let _ = tokio::time::timeout(kill_after, wait_for_all(tree, control)).await;
    for Survivor { pid, name } in tree.kill().await {
        listener.emit(Event::Warning(format!("cannot stop process {pid} ({name}); it is still running")));
    }
}

/// Waits for the command to end by itself, or for a reason to end its tree.
async fn wait(tree: &mut ProcessTree, control: &AttemptControl) -> Option<StopReason> {
    let mut incoming = interrupts::subscribe();
    let mut keypress: Option<StopReason> = None;
    loop {
        tokio::select! {
            biased;
            _ = tree.wait() => break,
            stop = control.stopped() => match stop {
                StopReason::Interrupt(received) if tree.handles_keypress(received) => keypress = Some(stop),
                _ => return Some(stop),
            },
            Ok(received) = incoming.recv() => if !received.is_interrupt {
                tree.forward(received);
            },
        }
    }
    // The command may have died of Ctrl-C before the runtime told us of ours.
    if keypress.is_none() && interrupts::first().is_some() { Some(control.stopped().await) } else { keypress }
}

/// Waits for the tree to end, and passes on any further interrupt.
async fn wait_for_all(tree: &mut ProcessTree, control: &AttemptControl) {
    loop {
        tokio::select! {
            () = tree.wait_for_all() => return,
            stop = control.stopped() => match stop {
                StopReason::Interrupt(received) => tree.request_end(received),
                StopReason::Kill => return,
                _ => {}
            },
        }
    }
}
