//! Finds and signals everything that a command started.
//!
//! On Linux dobara is a subreaper, so orphans stay its descendants even after `setsid`, and /proc lists them.
//! Elsewhere, and where /proc is not mounted, the command's process group stands in for the tree.

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

#[derive(Clone, Debug)]
pub struct Member {
    pub pid: i32,
    pub name: String,
    pub group: i32,
    parent: i32,
    session: i32,
    started: u64,
    ignored_signals: u64,
}

/// What was already running below dobara before a command started, such as a daemon from an earlier attempt.
pub struct Bystanders(Vec<Member>);

pub struct Tree {
    leader: i32,
    own_group: bool,
    bystanders: Bystanders,
}

impl Member {
    pub fn ignores(&self, signal: i32) -> bool {
        (1..32).contains(&signal) && self.ignored_signals & (1 << (signal - 1)) != 0
    }

    pub fn signal(&self, signal: Signal) {
        let _ = kill(Pid::from_raw(self.pid), signal);
    }

    /// Parses `/proc/PID/stat`. A zombie whose threads have all ended is no member of anything.
    fn parse(stat: &str) -> Option<Self> {
        let (pid, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        // proc(5) numbers the fields from 1, and the state is the third.
        let field = |number: usize| fields.get(number - 3).copied();
        if matches!(field(3)?, "Z" | "X") && field(20)? == "1" {
            return None;
        }
        Some(Self {
            pid: pid.parse().ok()?,
            name: name.into(),
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            session: field(6)?.parse().ok()?,
            started: field(22)?.parse().ok()?,
            ignored_signals: field(33)?.parse().ok()?,
        })
    }
}

impl Bystanders {
    /// Call it just before spawning. From then on, orphans become our children.
    pub fn note() -> Self {
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_child_subreaper(true);
        Self(if super::signals::reap() { descendants(|_| true).unwrap_or_default() } else { Vec::new() })
    }

    fn include(&self, process: &Member) -> bool {
        let own_session = nix::unistd::getsid(None).map_or(0, Pid::as_raw);
        self.0.iter().any(|known| {
            (known.pid, known.started) == (process.pid, process.started)
                || (known.session == process.session && known.session != own_session)
        })
    }
}

impl Tree {
    pub fn new(leader: i32, own_group: bool, bystanders: Bystanders) -> Self {
        Self { leader, own_group, bystanders }
    }

    /// The living members, parents first.
    pub fn members(&self) -> Vec<Member> {
        descendants(|process| !self.bystanders.include(process)).unwrap_or_else(|| {
            let target = if self.own_group { -self.leader } else { self.leader };
            let alive = kill(Pid::from_raw(target), None) != Err(nix::errno::Errno::ESRCH);
            let stand_in = Member {
                pid: target,
                name: "the command".into(),
                group: self.leader,
                parent: 0,
                session: 0,
                started: 0,
                ignored_signals: 0,
            };
            Vec::from_iter(alive.then_some(stand_in))
        })
    }

    /// Sends the signal to each member once.
    pub fn signal(&self, signal: Signal) {
        let members = self.members();
        // One call for the group also reaches a member that was forked just now.
        let by_group = |member: &Member| self.own_group && member.group == self.leader;
        if members.iter().any(by_group) {
            let _ = killpg(Pid::from_raw(self.leader), signal);
        }
        members.iter().filter(|member| !by_group(member)).for_each(|member| member.signal(signal));
    }
}

/// Our descendants that pass the test, as do all their ancestors below us. `None` if the system cannot list them.
fn descendants(wanted: impl Fn(&Member) -> bool) -> Option<Vec<Member>> {
    let own_pid = std::process::id().to_string();
    // A /proc from another PID namespace names other processes.
    if !cfg!(target_os = "linux") || std::fs::read_link("/proc/self").ok()?.as_os_str() != own_pid.as_str() {
        return None;
    }
    let mut others: Vec<Member> = std::fs::read_dir("/proc")
        .ok()?
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .filter_map(|entry| Member::parse(&String::from_utf8_lossy(&std::fs::read(entry.path().join("stat")).ok()?)))
        .collect();
    let mut found: Vec<Member> = Vec::new();
    let mut parents = vec![Pid::this().as_raw()];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent).filter(&wanted) {
            parents.push(child.pid);
            found.push(child);
        }
    }
    Some(found)
}
