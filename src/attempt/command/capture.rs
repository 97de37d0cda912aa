//! Puts a pipe on each of a command's output streams whose bytes an option needs. The others are inherited.

use std::io::{self, Write};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;

use crate::attempt::control::AttemptControl;
use crate::attempt::matcher::LineMatcher;
use crate::attempt::output::Held;
use crate::attempt::pump::{DaemonPipe, Pump};
use crate::attempt::spool::Tail;
use crate::platform::Launch;
use crate::platform::stdio::Stream;
use crate::policy::classify::Conditions;
use crate::policy::condition::TextSource;
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::policy::transient;

/// How much of the end of each stream `transient` looks at.
const TAIL_BYTES: usize = 1024 * 1024;
/// sysexits.h: a temporary failure; the user is invited to try again.
const EX_TEMPFAIL: u8 = 75;

pub struct Capture(Vec<Pump<Tap>>);

/// Looks at one stream's bytes on their way.
struct Tap {
    stream: Stream,
    held: Option<Held>,
    matcher: LineMatcher,
    tail: Option<Tail>,
}

impl Capture {
    pub fn attach(
        launch: &mut Launch,
        rules: &Conditions,
        held: Option<Held>,
        watches_idleness: bool,
        control: &AttemptControl,
    ) -> Result<Self> {
        let tap = |stream: Stream, place: TextSource, held: Option<Held>| -> Option<Tap> {
            let matcher = LineMatcher::new(&rules.patterns, &[place, TextSource::Output]);
            let tail = rules.asks_about_transient(false).then(|| Tail::new(TAIL_BYTES));
            (watches_idleness || held.is_some() || matcher.is_seeking() || tail.is_some()).then_some(Tap {
                stream,
                held,
                matcher,
                tail,
            })
        };
        let streams_are_told_apart =
            held.is_some() || rules.patterns.iter().any(|pattern| pattern.place != TextSource::Output);
        let mut pumps: Vec<Pump<Tap>> = Vec::new();
        if let Some(tap) = tap(Stream::Stderr, TextSource::Stderr, None) {
            let (pump, pipe) = Pump::start(tap, control.clone())?;
            pumps.push(pump);
            // Where both go to one place, as in a CI log, one pipe keeps their order.
            if !streams_are_told_apart && Stream::Stdout.shares_file_with(Stream::Stderr) {
                launch.redirect(Stream::Stdout, pipe.try_clone()?);
                launch.redirect(Stream::Stderr, pipe);
                return Ok(Self(pumps));
            }
            launch.redirect(Stream::Stderr, pipe);
        }
        if let Some(tap) = tap(Stream::Stdout, TextSource::Stdout, held) {
            let (pump, pipe) = Pump::start(tap, control.clone())?;
            pumps.push(pump);
            launch.redirect(Stream::Stdout, pipe);
        }
        Ok(Self(pumps))
    }

    /// Adds what the output showed to the outcome, and returns the stdout that was held.
    pub async fn finish(self, rules: &Conditions, outcome: &mut Outcome) -> Result<Option<(Held, DaemonPipe)>> {
        let mut held: Option<(Held, DaemonPipe)> = None;
        let (mut stdout, mut stderr): (Vec<u8>, Vec<u8>) = Default::default();
        for (tap, result) in try_join_all(self.0.into_iter().map(Pump::finish)).await? {
            let mut lingering = match result {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                    outcome.reader_gone |= Stream::Stdout.is_abandoned();
                    DaemonPipe::default()
                }
                result => result.context("the command's output would be cut short")?,
            };
            tap.matcher.finish(&mut outcome.matched);
            match tap.held {
                Some(payload) => held = Some((payload, lingering)),
                None => lingering.forward_to = Some(tap.stream),
            }
            *(if tap.stream == Stream::Stdout { &mut stdout } else { &mut stderr }) =
                tap.tail.map(|tail| tail.into_parts().1).unwrap_or_default();
        }
        if rules.asks_about_transient(outcome.kind.is_good()) {
            let by_code = (outcome.kind == OutcomeKind::Exit(EX_TEMPFAIL)).then_some("temporary failure");
            outcome.transient = transient::diagnose(&stdout, &stderr).or(by_code);
        }
        Ok(held)
    }
}

impl Write for Tap {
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
