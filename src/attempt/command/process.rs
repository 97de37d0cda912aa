//! Runs one command until it ends by itself, or is told to stop and is ended with all its descendants.

use std::time::Duration;

use crate::attempt::control::{AttemptControl, Stop};
use crate::event::{Event, Listener};
use crate::platform::interrupts::{self, ReceivedSignal};
use crate::platform::{ProcessTree, Survivor};
use crate::policy::outcome::OutcomeKind;
use crate::policy::signal::Signal;

/// How a command is ended when it runs out of time.
#[derive(Clone, Copy)]
pub struct KillPolicy {
    pub signal: Signal,
    pub kill_after: Duration,
}

pub async fn supervise(
    mut tree: ProcessTree,
    how: KillPolicy,
    control: &AttemptControl,
    listener: &dyn Listener,
) -> OutcomeKind {
    let Some(stop) = wait(&mut tree, control).await else {
        let kind = tree.status();
        tree.leave();
        return kind;
    };
    tree.request_end(match stop {
        Stop::Interrupt(received) => received,
        _ => ReceivedSignal::from_dobara(how.signal),
    });
    let _ = tokio::time::timeout(how.kill_after, wait_for_all(&mut tree, control)).await;
    for Survivor { pid, name } in tree.kill().await {
        listener.emit(Event::Warning(format!("cannot stop process {pid} ({name}); it is still running")));
    }
    if matches!(stop, Stop::Interrupt(_)) { tree.status() } else { stop.outcome().kind }
}

/// Waits for the command to end by itself, or for a reason to end its tree.
async fn wait(tree: &mut ProcessTree, control: &AttemptControl) -> Option<Stop> {
    let mut incoming = interrupts::subscribe();
    let mut keypress: Option<Stop> = None;
    loop {
        tokio::select! {
            biased;
            _ = tree.wait() => break,
            stop = control.stopped() => match stop {
                Stop::Interrupt(received) if tree.handles_keypress(received) => keypress = Some(stop),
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
                Stop::Interrupt(received) => tree.request_end(received),
                Stop::Kill => return,
                _ => {}
            },
        }
    }
}
