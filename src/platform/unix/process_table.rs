//! The running processes.
//!
//! The list may lack any process: `/proc` may be missing, `hidepid` hides some, and reading takes a free descriptor.
//! So a process that is not listed must never be taken for dead.

use super::kernel;
use super::process::Process;

pub struct ProcessTable {
    living: Vec<Process>,
    zombies: Vec<Process>,
}

impl ProcessTable {
    pub fn read() -> Self {
        let (zombies, living) = kernel::list_processes().into_iter().partition(|process| process.is_zombie);
        Self { living, zombies }
    }

    /// The process, or for a negative id the group, if it exists and the table has no trace of it.
    pub fn unlisted(&self, pid: i32) -> Option<Process> {
        let is_listed = self.living.iter().chain(&self.zombies).any(|known| known.pid == pid || -known.group == pid);
        if is_listed { None } else { Process::unlisted(pid) }
    }

    /// Whether the process group has a member that is not a zombie.
    pub fn has_group(&self, group: i32) -> bool {
        self.living.iter().any(|process| process.group == group) || self.unlisted(-group).is_some()
    }

    /// Takes out the `roots` and their descendants, parents first, but not the `spared` or theirs.
    pub fn take_trees(&mut self, roots: impl Fn(&Process) -> bool, spared: impl Fn(&Process) -> bool) -> Vec<Process> {
        let mut found: Vec<Process> =
            self.living.extract_if(.., |process| roots(process) && !spared(process)).collect();
        let mut next = 0;
        while let Some(parent) = found.get(next).map(|process| process.pid) {
            found.extend(self.living.extract_if(.., |process| process.parent == parent && !spared(process)));
            next += 1;
        }
        found
    }
}
