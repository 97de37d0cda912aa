//! A running command and everything that it starts, as the members of a job.
//!
//! The command leads a console group of its own, so that Ctrl-Break can be sent to it and to no other program.

use std::io;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, PROCESS_DUP_HANDLE};

use super::byte_locks::ByteLocks;
use super::job::{self, Job};
use super::launch::Started;
use super::signals;
use crate::platform::interrupts::ReceivedSignal;
use crate::platform::{Launch, SpawnError, Survivor, threads};
use crate::policy::outcome::OutcomeKind;

/// How long to wait for killed processes to go. A process that is stuck in a driver may never go.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);
const RECHECK_INTERVAL: Duration = Duration::from_millis(10);

pub struct ProcessTree {
    leader: u32,
    job: Job,
    exit: oneshot::Receiver<io::Result<u32>>,
    /// How the leader ended, once it has.
    ended: Option<OutcomeKind>,
    /// The locks of the slot that the command runs in.
    locks: Option<ByteLocks>,
}

impl ProcessTree {
    pub fn spawn(launch: Launch) -> Result<Self, SpawnError> {
        let locks = launch.locks();
        let Started { job, leader } = launch.start(CREATE_NEW_PROCESS_GROUP)?;
        let id = leader.id();
        let exit = threads::start(move || leader.wait()).map_err(SpawnError::System)?;
        Ok(Self { leader: id, job, exit, ended: None, locks })
    }

    /// Waits for the command itself to end. The future may be dropped.
    pub async fn wait(&mut self) -> OutcomeKind {
        if self.ended.is_none() {
            let code = (&mut self.exit).await.ok().and_then(Result::ok);
            self.ended = Some(OutcomeKind::Exit(code.unwrap_or(job::KILLED)));
        }
        self.status()
    }

    /// How the command ended. A command that could not be killed counts as killed.
    pub fn status(&self) -> OutcomeKind {
        self.ended.unwrap_or(OutcomeKind::Exit(job::KILLED))
    }

    /// A console has nothing to put back.
    pub fn restore_terminal(&self) {}

    /// Lets any daemon live on, after the command has ended by itself.
    pub fn leave(self) {
        self.job.release();
    }

    /// Ctrl-C does not reach another console group, so the command never has it first.
    pub fn handles_keypress(&self, _: ReceivedSignal) -> bool {
        false
    }

    /// Every console event is an interrupt, so there is nothing to pass on.
    pub fn forward(&self, _: ReceivedSignal) {}

    /// Asks every member to end. Where there is no console or leader to ask through, they are killed.
    pub fn request_end(&mut self, request: ReceivedSignal) {
        // The leader may end first, and the slot must outlast the others even if dobara dies meanwhile.
        if let Some(locks) = &self.locks {
            for pid in self.job.members() {
                let _ = job::open_process(pid, PROCESS_DUP_HANDLE).and_then(|member| locks.share_with(&member));
            }
        }
        let can_ask = request.signal != signals::KILL && self.ended.is_none();
        // SAFETY: the call touches no memory.
        if !can_ask || unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, self.leader) } == 0 {
            self.job.kill();
        }
    }

    /// Waits until every member has ended. The future may be dropped.
    pub async fn wait_for_all(&mut self) {
        self.wait().await;
        while !self.job.members().is_empty() {
            sleep(RECHECK_INTERVAL).await;
        }
    }

    /// Kills what is left.
    pub async fn kill(&mut self) -> Vec<Survivor> {
        self.job.kill();
        let _ = timeout(KILL_TIMEOUT, self.wait_for_all()).await;
        let survivor = |pid| Survivor { pid, name: job::program_of(pid).unwrap_or_else(|| "unknown".into()) };
        self.job.members().into_iter().map(survivor).collect()
    }
}
