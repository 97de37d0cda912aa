//! What `/proc` says of the running processes.

use std::fs;

use crate::platform::unix::process::Process;

pub fn list_processes() -> Vec<Process> {
    let own_pid = std::process::id().cast_signed();
    if !is_our_namespace() {
        return Vec::new();
    }
    // The folder is closed before its files are opened, so that one free descriptor is enough.
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    let mut listed: Vec<Process> = pids.into_iter().filter_map(read_stat).collect();
    // Our own children are named even where `hidepid` hides them.
    let children = fs::read_to_string(format!("/proc/self/task/{own_pid}/children")).unwrap_or_default();
    for child in children.split_whitespace().filter_map(|pid| pid.parse().ok()) {
        if listed.iter().all(|process| process.pid != child) {
            listed.extend(Process::unlisted(child).map(|hidden| Process { parent: own_pid, ..hidden }));
        }
    }
    listed
}

/// `None` if there is no such process, or if it is hidden.
pub fn find_process(pid: i32) -> Option<Process> {
    read_stat(pid).filter(|_| is_our_namespace())
}

/// A /proc from another PID namespace names other processes.
fn is_our_namespace() -> bool {
    fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == std::process::id().to_string().as_str())
}

fn read_stat(pid: i32) -> Option<Process> {
    parse_stat(&String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
}

/// Whether the process was started with this `NAME=VALUE` in its environment.
pub fn has_variable(pid: i32, entry: &str) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|&byte| byte == 0).any(|own| own == entry.as_bytes())
}

fn parse_stat(stat: &str) -> Option<Process> {
    let (pid, rest) = stat.split_once(" (")?;
    let (name, rest) = rest.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    // proc(5) numbers the fields from 1, and the state is the third.
    let field = |number: usize| fields.get(number - 3).copied();
    Some(Process {
        pid: pid.parse().ok()?,
        name: name.into(),
        // A process whose first thread has ended is shown as a zombie while its other threads still run.
        is_zombie: matches!(field(3)?, "Z" | "X") && field(20)? == "1",
        parent: field(4)?.parse().ok()?,
        group: field(5)?.parse().ok()?,
        session: field(6)?.parse().ok()?,
        started: field(22)?.parse().ok()?,
        ignored_signals: field(33)?.parse().ok()?,
    })
}
