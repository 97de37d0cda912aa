//! The life of one child: started so that job control works as it would unwrapped, and ended with all its descendants.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgrp};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use crate::event::{Event, Listener};
use crate::os::signals::{self, Received};
use crate::os::spawn::Launch;
use crate::os::terminal::{self, Modes};
use crate::os::tree::{Bystanders, Member, Tree};
use crate::policy::outcome::Kind;
use crate::target::control::{Control, Stop};

/// How long to wait for processes to die of KILL. One that we may not signal never will.
const KILL_PATIENCE: Duration = Duration::from_secs(1);
/// While a tree is being ended, how often to look for deaths that are not reported to us.
const RECHECK: Duration = Duration::from_millis(100);

pub struct Process {
    pid: Pid,
    exit: oneshot::Receiver<ExitStatus>,
    status: Option<ExitStatus>,
    tree: Tree,
    /// It is in dobara's process group, so the terminal's signals reach it directly.
    shares_group: bool,
    modes: Modes,
}

impl Process {
    pub fn spawn(launch: Launch) -> io::Result<Self> {
        // In a group of its own a command can be signalled at one stroke, but cannot use the terminal.
        let shares_group = terminal::is_attached();
        let (bystanders, modes) = (Bystanders::note(), Modes::save());
        let pid = launch.spawn(!shares_group)?;
        let tree = Tree::new(pid, !shares_group, bystanders);
        Ok(Self { pid: Pid::from_raw(pid), exit: signals::exit_of(pid), status: None, tree, shares_group, modes })
    }

    pub async fn finish(mut self, control: &Control, kill_after: Duration, listener: &dyn Listener) -> Kind {
        let Some(stop) = self.wait(control).await else {
            let kind = self.kind();
            if matches!(kind, Kind::Signal(_)) {
                self.modes.restore();
            }
            if kind == Kind::Signal(libc::SIGINT) {
                terminal::follow_interrupt();
            }
            return kind;
        };
        self.end_tree(stop, control, kill_after).await;
        for survivor in self.kill_tree().await {
            let Member { pid, name, .. } = survivor;
            listener.emit(Event::Warning(format!("cannot stop process {} ({name}); it is still running", pid.abs())));
        }
        self.modes.restore();
        if matches!(stop, Stop::Interrupt(_)) { self.kind() } else { stop.outcome().kind }
    }

    /// Waits for the command to end by itself, or for a reason to end it and its tree.
    async fn wait(&mut self, control: &Control) -> Option<Stop> {
        let mut others = signals::subscribe();
        let mut typed: Option<Stop> = None;
        loop {
            tokio::select! {
                biased;
                status = &mut self.exit => {
                    self.status = status.ok();
                    // The command may have died of Ctrl-C before the runtime told us of ours.
                    return if typed.is_none() && signals::interrupted().is_some() { Some(control.stopped().await) } else { typed };
                }
                stop = control.stopped() => match stop {
                    // The command has had it too, and a shell or an editor may well choose to carry on.
                    Stop::Interrupt(received) if self.got_directly(received) && received.signal != libc::SIGHUP => {
                        let _ = kill(self.pid, Signal::SIGCONT);
                        typed = Some(stop);
                    }
                    _ => return Some(stop),
                },
                Ok(received) = others.recv() => if !received.is_interrupt() {
                    let _ = kill(self.pid, Signal::try_from(received.signal).ok());
                },
            }
        }
    }

    /// Asks every member to end, and gives them `grace` to do it.
    async fn end_tree(&mut self, stop: Stop, control: &Control, grace: Duration) {
        let mut interrupt = match stop {
            Stop::Interrupt(received) => Some(received),
            _ => None,
        };
        self.pass_on(interrupt.unwrap_or(Received { signal: libc::SIGTERM, from_terminal: false }));
        // A stopped process cannot act on a signal.
        self.tree.signal(Signal::SIGCONT);

        let deadline = Instant::now() + grace;
        loop {
            let members = self.living();
            if members.is_empty() || Instant::now() >= deadline {
                return;
            }
            // Background jobs ignore INT, and the terminal does not reach other groups. They need not wait for KILL.
            if let Some(received) = interrupt.take_if(|_| self.status.is_some()) {
                let missed = |member: &&Member| {
                    member.ignores(received.signal)
                        || (self.got_directly(received) && member.group != getpgrp().as_raw())
                };
                members.iter().filter(missed).for_each(|member| member.signal(Signal::SIGTERM));
            }
            tokio::select! {
                _ = tokio::time::timeout_at(deadline.min(Instant::now() + RECHECK), signals::child_ended()) => {}
                stop = control.stopped() => match stop {
                    Stop::Interrupt(received) => self.pass_on(received),
                    Stop::Kill => return,
                    _ => {}
                },
            }
        }
    }

    /// Returns the members that could not be killed.
    async fn kill_tree(&mut self) -> Vec<Member> {
        let deadline = Instant::now() + KILL_PATIENCE;
        loop {
            let members = self.living();
            if members.is_empty() || Instant::now() >= deadline {
                return members;
            }
            self.tree.signal(Signal::SIGKILL);
            let _ = timeout(RECHECK, signals::child_ended()).await;
        }
    }

    fn living(&mut self) -> Vec<Member> {
        let mut members = self.tree.members();
        // A scan can miss a process whose parent dies in the middle of it.
        if signals::reap() && members.is_empty() {
            members = self.tree.members();
        }
        self.status = self.status.or_else(|| self.exit.try_recv().ok());
        members
    }

    fn pass_on(&self, received: Received) {
        if let (false, Ok(signal)) = (self.got_directly(received), Signal::try_from(received.signal)) {
            self.tree.signal(signal);
        }
    }

    fn got_directly(&self, received: Received) -> bool {
        self.shares_group && received.from_terminal
    }

    fn kind(&self) -> Kind {
        match self.status.map(|status| (status.code(), status.signal())) {
            Some((Some(code), _)) => Kind::Exit(code as u8),
            Some((None, Some(signal))) => Kind::Signal(signal),
            _ => Kind::Signal(libc::SIGKILL),
        }
    }
}
