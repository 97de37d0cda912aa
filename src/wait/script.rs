//! The script of `wait --cmd`. Its output goes to the conditions and the transcript, and not to dobara's streams.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::time::Instant;

use anyhow::Result;
use async_trait::async_trait;

use crate::command::ProcessContext;
use crate::command::input::Input;
use crate::output::pipe_copier::PipeCopier;
use crate::output::transcript::Recorder;
use crate::platform::stdio::Stream;
use crate::policy::condition::TextSource;
use crate::policy::outcome::Outcome;
use crate::policy::transient::{self, Failure, Tail};
use crate::target::Target;
use crate::target::control::AttemptControl;
use crate::target::matcher::LineMatcher;

pub struct ScriptCheck<'a> {
    pub script: &'a OsStr,
    pub process: ProcessContext<'a>,
}

struct QuietStream {
    stream: Stream,
    matcher: LineMatcher,
    tail: Tail,
    began: Instant,
    recorder: Recorder,
}

#[async_trait(?Send)]
impl Target for ScriptCheck<'_> {
    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome> {
        let mut launch = self.process.launcher.prepare(&self.process.launcher.script_words(self.script));
        launch.is_script = true;
        self.process.variables.set(&mut launch, number);
        // Stdin belongs to the command that follows the wait.
        Input::Null.attach(&mut launch, control)?;
        let began = Instant::now();
        let mut capture = |stream: Stream, place: TextSource| -> io::Result<PipeCopier<QuietStream>> {
            let matcher = LineMatcher::new(&self.process.conditions.patterns, &[place, TextSource::Output]);
            let sink =
                QuietStream { stream, matcher, tail: Tail::default(), began, recorder: control.recorder().clone() };
            let (copier, pipe) = PipeCopier::start(sink, control.clone())?;
            launch.redirect(stream, pipe);
            Ok(copier)
        };
        let copiers = [capture(Stream::Stderr, TextSource::Stderr)?, capture(Stream::Stdout, TextSource::Stdout)?];

        let mut outcome = self.process.launcher.run(launch, control, self.process.listener).await?;

        let mut failure = Failure::default();
        for copier in copiers {
            let (sink, copied) = copier.finish().await?;
            copied?;
            sink.matcher.finish(self.process.conditions, &mut outcome);
            *(if sink.stream == Stream::Stdout { &mut failure.stdout } else { &mut failure.stderr }) = sink.tail;
        }
        if self.process.conditions.asks_about_transient(outcome.kind.is_good()) {
            outcome.set_diagnosis(transient::diagnose(failure));
        }
        Ok(outcome)
    }
}

impl Write for QuietStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.recorder.record(self.stream, bytes);
        self.matcher.feed(bytes);
        self.tail.push(bytes, self.began.elapsed());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
