//! The running processes, as `/proc` lists them.
//!
//! The list may lack any process: `/proc` may be missing, `hidepid` hides some, and reading takes a free descriptor.
//! So a process that is not listed must never be taken for dead.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getsid};

#[derive(Clone, Debug, Default)]
pub struct Process {
    /// A negative id stands for a whole process group.
    pub pid: i32,
    pub name: String,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// In clock ticks since boot, or 0 if it is not known.
    started: u64,
    ignored_signals: u64,
}

impl Process {
    /// What the kernel tells of a process or group without `/proc`. `None` if there is no such one.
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

    /// Whether the process was started with this `NAME=VALUE` in its environment.
    pub fn has_variable(&self, entry: &[u8]) -> bool {
        let environment = fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|own| own == entry)
    }

    pub fn kill(&self) {
        let _ = kill(Pid::from_raw(self.pid), Signal::SIGKILL);
    }

    /// Parses `/proc/PID/stat`, and says whether the process is a zombie whose threads have all ended.
    fn parse(stat: &str) -> Option<(Self, bool)> {
        let (pid, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        // proc(5) numbers the fields from 1, and the state is the third.
        let field = |number: usize| fields.get(number - 3).copied();
        let process = Self {
            pid: pid.parse().ok()?,
            name: name.into(),
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            session: field(6)?.parse().ok()?,
            started: field(22)?.parse().ok()?,
            ignored_signals: field(33)?.parse().ok()?,
        };
        Some((process, matches!(field(3)?, "Z" | "X") && field(20)? == "1"))
    }
}

#[derive(Default)]
pub struct ProcessTable {
    pub living: Vec<Process>,
    pub zombies: Vec<Process>,
}

impl ProcessTable {
    pub fn read() -> Self {
        let mut table = Self::default();
        let own_pid = std::process::id().to_string();
        // A /proc from another PID namespace names other processes.
        if !fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == own_pid.as_str()) {
            return table;
        }
        // The folder is closed before its files are opened, so that one free descriptor is enough.
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        let stats = pids.iter().filter_map(|pid| fs::read(format!("/proc/{pid}/stat")).ok());
        for (process, is_zombie) in stats.filter_map(|stat| Process::parse(&String::from_utf8_lossy(&stat))) {
            if is_zombie { table.zombies.push(process) } else { table.living.push(process) }
        }
        // Our own children are named even where `hidepid` hides them.
        let children = fs::read_to_string(format!("/proc/self/task/{own_pid}/children")).unwrap_or_default();
        for child in children.split_whitespace().filter_map(|pid| pid.parse().ok()) {
            let hidden = table.unlisted(child).map(|child| Process { parent: Pid::this().as_raw(), ..child });
            table.living.extend(hidden);
        }
        table
    }

    /// The process, or for a negative id the group, if it exists and the table has no trace of it.
    pub fn unlisted(&self, pid: i32) -> Option<Process> {
        let is_listed = self.living.iter().chain(&self.zombies).any(|known| known.pid == pid || -known.group == pid);
        if is_listed { None } else { Process::unlisted(pid) }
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
