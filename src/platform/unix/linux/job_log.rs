//! Proves that stdout is the log that systemd or a CI runner gave the job. A variable alone proves nothing, because
//! `$(...)` and `| jq` inherit it.

use std::fs;
use std::path::PathBuf;

use super::procfs::{find_process, has_variable};
use crate::platform::stdio::Stream;
use crate::platform::unix::process::Process;

/// A step has one of these. GitHub's worker has `GITHUB_ACTIONS` itself, so the run's id is tried first.
const STEP_VARIABLES: [&str; 3] = ["GITHUB_RUN_ID", "GITHUB_ACTIONS", "GITLAB_CI"];
const RUNNER_NAMES: [&str; 2] = ["Runner.Worker", "gitlab-runner"];
/// Ids can be reused during the walk, which could then go in a circle.
const MAX_ANCESTORS: usize = 64;

pub fn stdout_is_job_log() -> bool {
    is_journal_stream() || is_stream_of_step().unwrap_or(false)
}

/// systemd puts the device and inode of the journal's socket in this variable.
fn is_journal_stream() -> bool {
    let Ok(journal) = std::env::var("JOURNAL_STREAM") else { return false };
    nix::sys::stat::fstat(Stream::Stdout).is_ok_and(|stat| journal == format!("{}:{}", stat.st_dev, stat.st_ino))
}

fn is_stream_of_step() -> Option<bool> {
    let variable = STEP_VARIABLES.iter().find_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)))?;
    let own = find_process(std::process::id().cast_signed())?;
    let stdout = pipe_at(own.pid, 1)?;
    let line: Vec<Process> =
        std::iter::successors(Some(own), |child| find_process(child.parent)).take(MAX_ANCESTORS).collect();
    Some(is_from_named_runner(&line, &stdout) || is_from_topmost_step(&line, &variable, &stdout))
}

/// GitLab's shell executor exports the variables inside its script, so there only the runner's name marks the step.
fn is_from_named_runner(line: &[Process], stdout: &PathBuf) -> bool {
    let Some(at) = line.iter().position(|process| RUNNER_NAMES.contains(&process.name.as_str())) else { return false };
    let step = match &line[..at] {
        // A runner that is root starts the shell through `su`, whose descriptors the job may not look at.
        [.., shell, su] if su.name == "su" => shell,
        [.., step] => step,
        [] => return false,
    };
    pipe_at(step.pid, 1).as_ref() == Some(stdout)
        && pipes_read_by(line[at].pid).map_or_else(|| !is_anyones_stdin(stdout), |read| read.contains(stdout))
}

/// Under any other runner, the step is the topmost process that was started with the variable. That must not be dobara
/// itself, since anyone can start it so.
fn is_from_topmost_step(line: &[Process], variable: &str, stdout: &PathBuf) -> bool {
    let Some(step) = line[1..].iter().rfind(|process| has_variable(process.pid, variable)) else { return false };
    if pipe_at(step.pid, 1).as_ref() != Some(stdout) {
        return false;
    }
    match step.parent {
        // The runner is outside the container.
        0 => !is_anyones_stdin(stdout),
        // A runner reads both streams, which a shell does not do for `$(...)`.
        runner => pipes_read_by(runner)
            .zip(pipe_at(step.pid, 2))
            .is_some_and(|(read, stderr)| read.contains(stdout) && read.contains(&stderr)),
    }
}

/// The name of an anonymous pipe, which is the same at both of its ends.
fn pipe_at(pid: i32, descriptor: u32) -> Option<PathBuf> {
    let link = fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()?;
    link.to_str()?.starts_with("pipe:").then_some(link)
}

/// The pipes that a process holds, apart from its own stdout and stderr. `None` if dobara may not look.
fn pipes_read_by(pid: i32) -> Option<Vec<PathBuf>> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    let own = [pipe_at(pid, 1), pipe_at(pid, 2)];
    let pipes = entries.map(|entry| pipe_at(pid, entry.file_name().to_str()?.parse().ok()?));
    Some(pipes.filter(|pipe| !own.contains(pipe)).flatten().collect())
}

/// A step can replace its own stdout with a pipe to a program, as in `exec > >(jq .)`.
fn is_anyones_stdin(pipe: &PathBuf) -> bool {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| pipe_at(entry.file_name().to_str()?.parse().ok()?, 0)).any(|stdin| stdin == *pipe)
}
