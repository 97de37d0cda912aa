//! What becomes of a command's stdout from one attempt to the next.

use std::cell::{Cell, RefCell};

use anyhow::Result;

use crate::event::Listener;
use crate::exit::Exit;
use crate::output::destination::Destination;
use crate::output::held::{HeldOutput, discarded};
use crate::output::hold_back::{self, HoldBack};
use crate::output::pipe_copier::DaemonPipe;
use crate::output::sink::Sink;
use crate::output::stdout;
use crate::platform::stdio::Stream;
use crate::platform::threads::blocking;
use crate::policy::outcome::Outcome;
use crate::target::RunSummary;

const PASSED_ON: &str = "its output was too long to hold, and is on stdout; to retry such a command, use -o FILE";

/// Which attempt's stdout a destination gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    /// The successful one's, if any.
    Success,
    /// The last one's, passed or failed.
    Last,
    /// As `Last`, only because stdout is data. The reader must see no other difference from a command that runs alone.
    Unasked,
}

pub struct CommandStdout<'a> {
    sink: &'a Sink,
    /// With `None`, every attempt writes to stdout as it goes.
    destination: Option<&'a Destination>,
    holding: Holding,
    /// Nothing can follow the next attempt.
    is_last: Cell<bool>,
    /// The last attempt's stdout, until it has been delivered or discarded.
    held: RefCell<Option<(HeldOutput, DaemonPipe)>>,
    /// The size of data that has been discarded and not yet told of.
    untold_bytes: Cell<u64>,
    /// The run's end can cut a write to stdout short, and leave its thread still writing.
    may_be_writing: Cell<bool>,
}

impl<'a> CommandStdout<'a> {
    pub fn new(destination: Option<&'a Destination>, holding: Holding, sink: &'a Sink) -> Self {
        let (is_last, held, untold_bytes, may_be_writing) = Default::default();
        Self { sink, destination, holding, is_last, held, untold_bytes, may_be_writing }
    }

    /// For a process whose stdout a log may show, but which is never to be delivered.
    pub(super) fn aside(&self) -> Self {
        Self::new(self.destination, Holding::Success, self.sink)
    }

    /// Whether the command's stdout may be copied to a log.
    pub(super) fn is_log(&self) -> bool {
        self.destination.map_or_else(stdout::is_log, Destination::is_log)
    }

    pub(super) fn has_written(&self) -> bool {
        self.may_be_writing.get() || hold_back::has_given_way()
    }

    pub(super) fn set_last(&self, is_last: bool) {
        self.is_last.set(is_last);
    }

    /// Where the process that is about to start is to write, or `None` for stdout itself.
    pub(super) fn begin(&self) -> Result<Option<HeldOutput>> {
        self.held.take();
        match &self.destination {
            Some(destination) if self.holding != Holding::Unasked => destination.hold().map(Some),
            Some(_) if !self.is_last.get() => Ok(Some(HeldOutput::HeldBack(HoldBack::for_data()))),
            _ => Ok(None),
        }
    }

    /// Takes what the process wrote to the place that `begin` gave it.
    pub(super) fn end(&self, held: Option<(HeldOutput, DaemonPipe)>, outcome: &mut Outcome) {
        if hold_back::has_given_way() {
            outcome.unrepeatable = Some(PASSED_ON);
        }
        self.held.replace(held);
    }

    /// The run has ended while the process's output was still being copied.
    pub(super) fn cut(&self) {
        self.may_be_writing.set(self.destination.is_none());
    }

    pub(super) fn read_all(&self, limit: u64) -> Result<Option<Vec<u8>>> {
        self.held.borrow_mut().as_mut().map(|(held, _)| held.read_all(limit)).transpose()
    }

    /// A failed attempt's output may stay held, because a guard or the total timeout can yet make that attempt the
    /// last.
    pub(super) async fn settle(&self, succeeded: bool) -> Result<()> {
        if succeeded {
            return self.deliver().await;
        }
        if self.holding == Holding::Success {
            self.drop_held().await;
        }
        Ok(())
    }

    async fn deliver(&self) -> Result<()> {
        let Some((held, mut daemon_pipe)) = self.held.take() else { return Ok(()) };
        self.may_be_writing.set(self.destination == Some(&Destination::Stdout));
        held.deliver(self.sink).await?;
        daemon_pipe.forward_to = (self.holding == Holding::Unasked).then_some(Stream::Stdout);
        Ok(())
    }

    /// Drops what is held.
    /// The line about that waits until now, so that it follows the one that says why the attempt failed.
    pub(super) async fn discard(&self, listener: &dyn Listener) {
        self.drop_held().await;
        if let length @ 1.. = self.untold_bytes.take() {
            listener.emit(discarded(length));
        }
    }

    /// What was bound for a log goes to stderr. Data never does.
    async fn drop_held(&self) {
        let Some((held, _)) = self.held.take() else { return };
        match held {
            HeldOutput::Spooled(mut spool, None) if self.is_log() && !spool.is_empty() => {
                let _ = blocking(move || spool.copy_to(0, &mut Stream::Stderr)).await;
            }
            held => self.untold_bytes.set(held.length().unwrap_or(0)),
        }
    }

    /// Called when no attempt will follow.
    pub(super) async fn finish(&self, summary: &RunSummary, listener: &dyn Listener) -> Result<()> {
        // What a run that succeeds still holds is a failed attempt's, which `--done-if` has excused.
        let would_pass_for_whole = summary.exit == Exit::SUCCESS && self.holding != Holding::Last;
        if summary.fallback_follows || would_pass_for_whole || self.holding == Holding::Success {
            self.discard(listener).await;
        }
        self.deliver().await
    }
}
