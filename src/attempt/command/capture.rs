//! Puts a pipe on each of a command's output streams whose bytes an option needs. The others are inherited.

use std::io::{self, Write};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;

use crate::attempt::control::AttemptControl;
use crate::attempt::destination::HeldOutput;
use crate::attempt::matcher::LineMatcher;
use crate::attempt::pipe_copier::{DaemonPipe, PipeCopier};
use crate::attempt::spool::Tail;
use crate::platform::Launch;
use crate::platform::stdio::Stream;
use crate::policy::classify::Conditions;
use crate::policy::condition::TextSource;
use crate::policy::outcome::Outcome;
use crate::policy::transient;

/// How much of the end of each stream `transient` looks at.
const TAIL_BYTES: usize = 1024 * 1024;

/// The threads that copy a command's captured streams.
pub struct Capture(Vec<PipeCopier<ObservedStream>>);

/// Forwards or holds one output stream, and searches it for the conditions' patterns.
struct ObservedStream {
    stream: Stream,
    held: Option<HeldOutput>,
    matcher: LineMatcher,
    tail: Option<Tail>,
}

impl Capture {
    pub fn attach(
        launch: &mut Launch,
        rules: &Conditions,
        held: Option<HeldOutput>,
        watches_idleness: bool,
        control: &AttemptControl,
    ) -> Result<Self> {
        let observed = |stream: Stream, place: TextSource, held: Option<HeldOutput>| -> Option<ObservedStream> {
            let matcher = LineMatcher::new(&rules.patterns, &[place, TextSource::Output]);
            let tail = rules.asks_about_transient(false).then(|| Tail::new(TAIL_BYTES));
            let is_needed = watches_idleness || held.is_some() || matcher.is_seeking() || tail.is_some();
            is_needed.then_some(ObservedStream { stream, held, matcher, tail })
        };
        let streams_are_told_apart =
            held.is_some() || rules.patterns.iter().any(|pattern| pattern.place != TextSource::Output);
        let mut copiers: Vec<PipeCopier<ObservedStream>> = Vec::new();
        if let Some(observed) = observed(Stream::Stderr, TextSource::Stderr, None) {
            let (copier, pipe) = PipeCopier::start(observed, control.clone())?;
            copiers.push(copier);
            // Where both go to one place, as in a CI log, one pipe keeps their order.
            if !streams_are_told_apart && Stream::Stdout.shares_file_with(Stream::Stderr) {
                launch.redirect(Stream::Stdout, pipe.try_clone()?);
                launch.redirect(Stream::Stderr, pipe);
                return Ok(Self(copiers));
            }
            launch.redirect(Stream::Stderr, pipe);
        }
        if let Some(observed) = observed(Stream::Stdout, TextSource::Stdout, held) {
            let (copier, pipe) = PipeCopier::start(observed, control.clone())?;
            copiers.push(copier);
            launch.redirect(Stream::Stdout, pipe);
        }
        Ok(Self(copiers))
    }

    /// Adds what the output showed to the outcome, and returns the stdout that was held.
    pub async fn finish(self, rules: &Conditions, outcome: &mut Outcome) -> Result<Option<(HeldOutput, DaemonPipe)>> {
        let mut held: Option<(HeldOutput, DaemonPipe)> = None;
        let (mut stdout, mut stderr): (Vec<u8>, Vec<u8>) = Default::default();
        for (observed, result) in try_join_all(self.0.into_iter().map(PipeCopier::finish)).await? {
            let mut daemon_pipe = match result {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                    outcome.reader_gone |= Stream::Stdout.is_abandoned();
                    DaemonPipe::default()
                }
                result => result.context("the command's output would be cut short")?,
            };
            observed.matcher.finish(&mut outcome.matched);
            match observed.held {
                Some(payload) => held = Some((payload, daemon_pipe)),
                None => daemon_pipe.forward_to = Some(observed.stream),
            }
            *(if observed.stream == Stream::Stdout { &mut stdout } else { &mut stderr }) =
                observed.tail.map(|tail| tail.into_parts().1).unwrap_or_default();
        }
        if rules.asks_about_transient(outcome.kind.is_good()) {
            outcome.set_diagnosis(transient::diagnose(&stdout, &stderr));
        }
        Ok(held)
    }
}

impl Write for ObservedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.held {
            Some(held) => held.write_all(bytes)?,
            None => self.stream.write_all(bytes)?,
        }
        self.matcher.feed(bytes);
        if let Some(tail) = &mut self.tail {
            tail.push(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
