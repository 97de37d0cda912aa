//! Puts a pipe or a pseudo-terminal on each of a command's output streams that needs one. The others are inherited.

use std::io::{self, PipeWriter, Write};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use futures_util::future::try_join_all;

use crate::output::held::HeldOutput;
use crate::output::pipe_copier::{DaemonPipe, PipeCopier};
use crate::output::stdout;
use crate::output::transcript::Recorder;
use crate::platform::Launch;
use crate::platform::pty::Pty;
use crate::platform::stdio::{Stream, StreamKind};
use crate::policy::classify::Conditions;
use crate::policy::condition::TextSource;
use crate::policy::outcome::Outcome;
use crate::policy::transient::{self, Failure, Program, Tail};
use crate::target::control::AttemptControl;
use crate::target::matcher::LineMatcher;

/// When a stream gets a pseudo-terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum PtyMode {
    /// Where an option needs its bytes and dobara's own stream is a terminal.
    Auto,
    /// Wherever the command would otherwise not see a terminal.
    Always,
    Never,
}

/// The threads that copy a command's captured streams.
pub struct Capture {
    copiers: Vec<PipeCopier<ObservedStream>>,
    program: Option<Program>,
}

/// Forwards or holds one output stream, and searches it for the conditions' patterns.
struct ObservedStream {
    stream: Stream,
    held: Option<HeldOutput>,
    matcher: LineMatcher,
    tail: Option<Tail>,
    began: Instant,
    recorder: Recorder,
}

impl Capture {
    pub fn attach(
        launch: &mut Launch,
        conditions: &Conditions,
        held: Option<HeldOutput>,
        watches_idleness: bool,
        pty_mode: PtyMode,
        control: &AttemptControl,
    ) -> Result<Self> {
        let (began, program) = (Instant::now(), Program::run_by(launch.words()));
        let observed = |stream: Stream, place: TextSource, held: Option<HeldOutput>| -> Option<ObservedStream> {
            let matcher = LineMatcher::new(&conditions.patterns, &[place, TextSource::Output]);
            let tail = conditions.asks_about_transient(false).then(Tail::default);
            let recorder = control.recorder().clone();
            let is_needed =
                watches_idleness || recorder.is_on() || held.is_some() || matcher.is_seeking() || tail.is_some();
            let lacks_terminal = pty_mode == PtyMode::Always && stream.kind() != StreamKind::Terminal;
            (is_needed || lacks_terminal).then_some(ObservedStream { stream, held, matcher, tail, began, recorder })
        };
        let streams_are_told_apart =
            held.is_some() || conditions.patterns.iter().any(|pattern| pattern.place != TextSource::Output);
        let mut copiers: Vec<PipeCopier<ObservedStream>> = Vec::new();
        if let Some(observed) = observed(Stream::Stderr, TextSource::Stderr, None) {
            let (copier, pipe) = observed.start_copier(pty_mode, launch, control)?;
            copiers.push(copier);
            // Where both go to one place, as in a CI log, one pipe keeps their order.
            if !streams_are_told_apart && Stream::Stdout.shares_file_with(Stream::Stderr) {
                launch.redirect(Stream::Stdout, pipe.try_clone()?);
                launch.redirect(Stream::Stderr, pipe);
                return Ok(Self { copiers, program });
            }
            launch.redirect(Stream::Stderr, pipe);
        }
        if let Some(observed) = observed(Stream::Stdout, TextSource::Stdout, held) {
            let (copier, pipe) = observed.start_copier(pty_mode, launch, control)?;
            copiers.push(copier);
            launch.redirect(Stream::Stdout, pipe);
        }
        Ok(Self { copiers, program })
    }

    /// Adds what the output showed to the outcome, and returns the stdout that was held. The pipes of the other
    /// streams go to `live_pipes`.
    pub async fn finish(
        self,
        conditions: &Conditions,
        stdout_is_log: bool,
        outcome: &mut Outcome,
        live_pipes: &mut Vec<DaemonPipe>,
    ) -> Result<Option<(HeldOutput, DaemonPipe)>> {
        let mut held: Option<(HeldOutput, DaemonPipe)> = None;
        let mut failure = Failure {
            stdout_is_data: !stdout_is_log,
            program: self.program,
            exit_code: outcome.kind.code(),
            ..Failure::default()
        };
        for (observed, result) in try_join_all(self.copiers.into_iter().map(PipeCopier::finish)).await? {
            let mut daemon_pipe = match result {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                    outcome.reader_gone |= Stream::Stdout.is_abandoned();
                    DaemonPipe::default()
                }
                result => result.context("the command's output would be cut short")?,
            };
            observed.matcher.finish(conditions, outcome);
            match observed.held {
                Some(payload) => held = Some((payload, daemon_pipe)),
                None => {
                    daemon_pipe.forward_to = Some(observed.stream);
                    live_pipes.push(daemon_pipe);
                }
            }
            *(if observed.stream == Stream::Stdout { &mut failure.stdout } else { &mut failure.stderr }) =
                observed.tail.unwrap_or_default();
        }
        if conditions.asks_about_transient(outcome.kind.is_good()) {
            outcome.set_diagnosis(transient::diagnose(failure));
        }
        Ok(held)
    }
}

impl ObservedStream {
    /// Colours do not belong in a file, or in output that an option holds.
    fn must_be_pipe(&self) -> bool {
        match self.held {
            Some(HeldOutput::HeldBack(_)) => stdout::is_data_file(),
            ref held => held.is_some(),
        }
    }

    /// Also returns the end that the command writes to.
    fn start_copier(
        self,
        mode: PtyMode,
        launch: &mut Launch,
        control: &AttemptControl,
    ) -> Result<(PipeCopier<Self>, PipeWriter)> {
        let opened = match mode {
            _ if self.must_be_pipe() => None,
            PtyMode::Always => Some(Pty::open(self.stream).map_err(|error| {
                anyhow!("cannot open a pseudo-terminal for --pty: {error}; check /dev/ptmx, or use --no-pty")
            })?),
            PtyMode::Auto if self.stream.kind() == StreamKind::Terminal => Pty::open(self.stream).ok(),
            PtyMode::Auto | PtyMode::Never => None,
        };
        let Some((pty, reader, writer)) = opened else { return Ok(PipeCopier::start(self, control.clone())?) };
        turn_off_pagers(launch);
        Ok((PipeCopier::start_on(reader, Some(pty), self, control.clone())?, writer))
    }
}

/// A program that sees a terminal may start a pager, which could wait for ever for a key from the pseudo-terminal.
fn turn_off_pagers(launch: &mut Launch) {
    let set = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let pagers = set.filter(|name| name.ends_with("_PAGER") || name == "MANPAGER");
    // Git prefers its own configuration to `PAGER`, but not to `GIT_PAGER`.
    for name in pagers.chain(["PAGER".into(), "GIT_PAGER".into()]) {
        launch.set_variable(&name, "cat");
    }
}

impl Write for ObservedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // First, because the write may stall or fail.
        if let Some(tail) = &mut self.tail {
            tail.push(bytes, self.began.elapsed());
        }
        self.recorder.record(self.stream, bytes);
        match &mut self.held {
            Some(held) => held.write_all(bytes)?,
            None => self.stream.write_all(bytes)?,
        }
        self.matcher.feed(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
