//! One process, as the system lists it.

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getsid};

#[derive(Clone, Debug, Default)]
pub struct Process {
    /// A negative id stands for a whole process group.
    pub pid: i32,
    pub name: String,
    /// The process has ended, and its parent has yet to collect it.
    pub is_zombie: bool,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// When the process started, in the system's own unit, or 0 if that is not known.
    pub started: u64,
    /// A bit for each signal, from 1.
    pub ignored_signals: u64,
}

impl Process {
    /// What the kernel tells of a process or group that is not listed. `None` if there is no such one.
    pub fn unlisted(pid: i32) -> Option<Self> {
        let id = Pid::from_raw(pid);
        (kill(id, None) != Err(nix::errno::Errno::ESRCH)).then(|| Self {
            pid,
            name: "part of the command".into(),
            group: if pid < 0 { -pid } else { getpgid(Some(id)).map_or(0, Pid::as_raw) },
            session: getsid(Some(id)).map_or(0, Pid::as_raw),
            ..Self::default()
        })
    }

    /// Ids are used again, so the start time is compared too.
    pub fn is(&self, other: &Self) -> bool {
        self.pid == other.pid && (self.started == other.started || self.started.min(other.started) == 0)
    }

    pub fn ignores(&self, signal: i32) -> bool {
        (1..32).contains(&signal) && self.ignored_signals & (1 << (signal - 1)) != 0
    }

    pub fn kill(&self) {
        let _ = kill(Pid::from_raw(self.pid), Signal::SIGKILL);
    }
}
