//! A running command and everything that it starts.
//!
//! Without a terminal, the command leads a process group of its own, so one call signals most of the tree. On a
//! terminal it stays in dobara's group, or it could not read the terminal and Ctrl-C would miss the calling script.
//! On Linux dobara is also a subreaper, so a descendant stays in the tree even after `setsid` or its parent's death.
//! Elsewhere, such an orphan is known by a variable that the command is started with, or by having been seen before.
//! That is also how the commands of a batch are told apart, since an adopted orphan could be any command's.

use std::time::{Duration, SystemTime};

use nix::unistd::{Pid, getpgrp, getsid};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::process::Process;
use super::process_table::ProcessTable;
use super::terminal::{self, Modes};
use super::watchdog::Watchdog;
use super::{kernel, signals};
use crate::platform::interrupts::ReceivedSignal;
use crate::platform::{Launch, SpawnError, Survivor, concurrent_runs};
use crate::policy::outcome::OutcomeKind;

/// How long to wait for processes to die of KILL. A process that we may not signal never will.
const KILL_TIMEOUT: Duration = Duration::from_secs(1);
/// Only the deaths of our own children are reported, so the rest of the tree is looked at this often.
const RECHECK_INTERVAL: Duration = Duration::from_millis(100);

pub struct ProcessTree {
    leader: i32,
    has_own_group: bool,
    exit: oneshot::Receiver<OutcomeKind>,
    /// How the leader ended, once it has.
    ended: Option<OutcomeKind>,
    /// What ran below dobara before this command, such as a daemon from an earlier attempt.
    bystanders: Vec<Process>,
    orphan_marker: Option<String>,
    last_seen: Vec<Process>,
    /// The first request to end, until the members that it missed have been sent TERM.
    first_request: Option<ReceivedSignal>,
    terminal_modes: Modes,
    watchdog: Option<Watchdog>,
}

impl ProcessTree {
    pub fn spawn(mut launch: Launch) -> Result<Self, SpawnError> {
        let is_alone = !concurrent_runs::are_expected();
        let adopts_orphans = is_alone && kernel::adopt_orphans();
        let has_children = is_alone && signals::reap();
        let bystanders = if has_children { ProcessTable::read().take_trees(is_our_child, |_| false) } else { vec![] };
        let (has_own_group, terminal_modes) = (!terminal::is_attached(), Modes::save());
        let marker = (!adopts_orphans || launch.slot.is_some()).then(|| add_marker(&mut launch));
        let watchdog = launch.slot.take().and_then(|slot| Watchdog::start(marker.clone()?, slot).ok());
        let leader =
            kernel::spawn(launch, has_own_group, watchdog.as_ref().map(Watchdog::pipe)).map_err(SpawnError::of)?;
        let exit = signals::exit_of(leader);
        Ok(Self {
            leader,
            has_own_group,
            exit,
            ended: None,
            bystanders,
            orphan_marker: marker.filter(|_| !adopts_orphans),
            last_seen: Vec::new(),
            first_request: None,
            terminal_modes,
            watchdog,
        })
    }

    /// Waits for the command itself to end. The future may be dropped.
    pub async fn wait(&mut self) -> OutcomeKind {
        if self.ended.is_none() {
            self.ended = tokio::select! {
                biased;
                ended = &mut self.exit => ended.ok(),
                Some(never) = async { Some(self.watchdog.as_mut()?.follow_lock_file(self.leader).await) } => match never {},
            };
        }
        self.status()
    }

    /// How the command ended. A command that could not be killed counts as killed.
    pub fn status(&self) -> OutcomeKind {
        self.ended.unwrap_or(OutcomeKind::Signal(signals::by_number(libc::SIGKILL)))
    }

    /// Does what a shell does after a command has ended by itself.
    pub fn restore_terminal(&self) {
        if matches!(self.ended, Some(OutcomeKind::Signal(_))) {
            self.terminal_modes.restore();
        }
        if self.ended == Some(OutcomeKind::Signal(signals::by_number(libc::SIGINT))) {
            terminal::follow_interrupt();
        }
    }

    /// Lets any daemon live on, after the command has ended by itself.
    pub fn leave(self) {}

    /// Whether the command got this interrupt from a key, and so may choose to go on, as a shell or an editor does.
    pub fn handles_keypress(&self, received: ReceivedSignal) -> bool {
        let is_keypress = self.got_directly(received) && received.signal.number != libc::SIGHUP;
        if is_keypress {
            send(self.leader, libc::SIGCONT);
        }
        is_keypress
    }

    /// Passes a signal on to the command alone.
    pub fn forward(&self, received: ReceivedSignal) {
        if !self.got_directly(received) {
            send(self.leader, received.signal.number);
        }
    }

    /// Asks every member to end.
    pub fn request_end(&mut self, request: ReceivedSignal) {
        self.first_request.get_or_insert(request);
        if !self.got_directly(request) {
            self.signal_all(request.signal.number);
        }
        // A stopped process cannot act on a signal.
        self.signal_all(libc::SIGCONT);
    }

    /// Waits until every member has ended. The future may be dropped.
    pub async fn wait_for_all(&mut self) {
        loop {
            let members = self.members();
            if members.is_empty() {
                return;
            }
            // Background jobs ignore INT, and the terminal does not reach other groups. Neither need wait for KILL.
            if let Some(request) = self.first_request.take_if(|_| self.ended.is_some()) {
                let missed_it = |member: &&Process| {
                    member.ignores(request.signal.number)
                        || (self.got_directly(request) && member.group != getpgrp().as_raw())
                };
                members.iter().filter(missed_it).for_each(|member| send(member.pid, libc::SIGTERM));
            }
            let _ = timeout(RECHECK_INTERVAL, signals::child_ended()).await;
        }
    }

    /// Kills what is left, and puts the terminal's modes back.
    pub async fn kill(&mut self) -> Vec<Survivor> {
        let deadline = Instant::now() + KILL_TIMEOUT;
        let mut members = self.members();
        while !members.is_empty() && Instant::now() < deadline {
            self.signal_all(libc::SIGKILL);
            let _ = timeout(RECHECK_INTERVAL, signals::child_ended()).await;
            members = self.members();
        }
        self.terminal_modes.restore();
        members.into_iter().map(|member| Survivor { pid: member.pid.unsigned_abs(), name: member.name }).collect()
    }

    fn got_directly(&self, received: ReceivedSignal) -> bool {
        !self.has_own_group && received.from_terminal
    }

    /// Sends the signal to each member once.
    fn signal_all(&mut self, signal: i32) {
        let (members, group) = (self.members(), self.has_own_group.then_some(self.leader));
        // One call for the group also reaches a member that was forked just now, or is hidden.
        group.into_iter().for_each(|group| send(-group, signal));
        members.iter().filter(|member| Some(member.group) != group).for_each(|member| send(member.pid, signal));
    }

    fn members(&mut self) -> Vec<Process> {
        let members = self.scan();
        // A scan can miss a process whose parent dies in the middle of it.
        if members.is_empty() && signals::reap() { self.scan() } else { members }
    }

    fn scan(&mut self) -> Vec<Process> {
        let mut table = ProcessTable::read();
        signals::reap();
        self.ended = self.ended.or_else(|| self.exit.try_recv().ok());
        // The kernel is asked as well, because the table may be incomplete.
        let leader = self.ended.is_none().then(|| table.unlisted(self.leader)).flatten();
        let group = self.has_own_group.then(|| table.unlisted(-self.leader)).flatten();
        let is_leader = |process: &Process| self.ended.is_none() && process.pid == self.leader;
        let is_root = |process: &Process| {
            (is_our_child(process) && (!concurrent_runs::are_expected() || is_leader(process)))
                || (self.has_own_group && process.group == self.leader)
                || self.last_seen.iter().any(|seen| seen.is(process))
                || self.orphan_marker.as_ref().is_some_and(|marker| kernel::has_variable(process.pid, marker))
        };
        self.last_seen = table.take_trees(is_root, |process| self.is_bystander(process));
        self.last_seen.iter().cloned().chain(leader.or(group)).collect()
    }

    fn is_bystander(&self, process: &Process) -> bool {
        let is_in_other_session = |known: &Process| Ok(known.session) != getsid(None).map(Pid::as_raw);
        self.watchdog.as_ref().is_some_and(|watchdog| watchdog.pid() == process.pid)
            || (self.bystanders.iter())
                .any(|known| known.is(process) || (known.session == process.session && is_in_other_session(known)))
    }
}

/// Returns the `NAME=VALUE` that it added. The name is unique, so that a nested dobara does not replace it with its
/// own.
fn add_marker(launch: &mut Launch) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let name = format!("DOBARA_TREE_{}_{now:X}", std::process::id());
    launch.set_variable(&name, "1");
    name + "=1"
}

fn is_our_child(process: &Process) -> bool {
    process.parent == Pid::this().as_raw()
}

/// A negative id is a process group. nix's wrapper lacks the real-time signals.
fn send(pid: i32, signal: i32) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid, signal) };
}
