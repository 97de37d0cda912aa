//! The bar of a batch, on a terminal.
//!
//! Commands and scripts print while it is shown. So the streams that lead to the terminal are swapped for a pipe, whose
//! reader clears the bar before it passes anything on. The bar comes back once the line has ended.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::oneshot;

use crate::output::pipe_copier::PipeCopier;
use crate::platform::stdio::{MESSAGES, Stream};
use crate::platform::threads::blocking;
use crate::target::control::AttemptControl;
use crate::text::brief;

const WIDTH: u64 = 24;
const TICK: Duration = Duration::from_millis(200);
/// The rate is measured over the last so many ticks in which an item finished, so that it follows a change.
const RATE_SAMPLES: usize = 50;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub succeeded: u64,
    pub failed: u64,
    /// The items that the journal had as successes.
    pub skipped: u64,
}

pub struct BatchBar {
    screen: Screen,
    copier: PipeCopier<Screen>,
    streams: Vec<(Stream, File)>,
    /// The number of items, which is still being counted at first.
    total: Option<oneshot::Receiver<Option<u64>>>,
}

#[derive(Clone)]
struct Screen(Arc<Mutex<ScreenState>>);

struct ScreenState {
    terminal: File,
    /// The length of the bar that is shown, or 0.
    drawn: usize,
    is_within_line: bool,
}

impl BatchBar {
    pub fn start(total: Option<oneshot::Receiver<Option<u64>>>) -> Result<Self> {
        let state = ScreenState { terminal: Stream::Stderr.duplicate()?, drawn: 0, is_within_line: false };
        let screen = Screen(Arc::new(Mutex::new(state)));
        let (copier, pipe) = PipeCopier::start(screen.clone(), AttemptControl::new())?;
        let mut streams = vec![(Stream::Stderr, Stream::Stderr.duplicate()?)];
        if io::IsTerminal::is_terminal(&io::stdout()) {
            streams.push((Stream::Stdout, Stream::Stdout.duplicate()?));
        }
        streams.iter().try_for_each(|(stream, _)| stream.redirect_to(&pipe))?;
        Ok(Self { screen, copier, streams, total })
    }

    /// Keeps the bar up to date.
    pub async fn follow(&mut self, counts: impl Fn() -> Counts) -> Infallible {
        let (mut total, mut samples) = (None, std::collections::VecDeque::from([(Instant::now(), 0)]));
        loop {
            tokio::time::sleep(TICK).await;
            total = total.or_else(|| self.total.as_mut()?.try_recv().ok().flatten());
            let (counts, (since, before)) = (counts(), samples[0]);
            let finished = counts.succeeded + counts.failed;
            let text = describe(counts, total, (finished - before) as f64 / since.elapsed().as_secs_f64());
            if samples.back().is_some_and(|(_, last)| finished > *last) {
                samples.push_back((Instant::now(), finished));
            }
            if samples.len() > RATE_SAMPLES {
                samples.pop_front();
            }
            // Drawing blocks after Ctrl-S, so it is left to a thread, and a frame is skipped while that is behind.
            if MESSAGES.is_empty() {
                let screen = self.screen.clone();
                MESSAGES.push(move || drop(screen.state().draw(&text)));
            }
        }
    }

    /// Puts the streams back, and clears the bar.
    pub async fn finish(self) -> Result<()> {
        self.streams.iter().try_for_each(|(stream, original)| stream.redirect_to(original))?;
        let (screen, passed_on) = self.copier.finish().await?;
        passed_on?.forward_to = Some(Stream::Stderr);
        Ok(blocking(move || screen.state().draw("")).await?)
    }
}

fn describe(Counts { succeeded, failed, skipped }: Counts, total: Option<u64>, rate: f64) -> String {
    let done = succeeded + failed + skipped;
    let speed = match rate {
        10.0.. => format!("{rate:.0}/s"),
        0.1.. => format!("{rate:.1}/s"),
        _ => format!("{:.1}/m", rate * 60.0),
    };
    let Some(total) = total.filter(|total| *total >= done.max(1)) else {
        return format!("dobara: {done} done, {failed} failed, {speed}");
    };
    let left = Duration::try_from_secs_f64(((total - done) as f64 / rate).ceil());
    let left = left.map(|left| format!(", {} left", brief(left))).unwrap_or_default();
    let bar = "=".repeat((done * WIDTH / total) as usize);
    format!("dobara: [{bar:<0$}] {done}/{total}, {failed} failed, {speed}{left}", WIDTH as usize)
}

impl Screen {
    fn state(&self) -> MutexGuard<'_, ScreenState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ScreenState {
    /// Writes over the last bar with spaces, which every terminal understands, and leaves the cursor at its start.
    fn draw(&mut self, text: &str) -> io::Result<()> {
        let is_hidden = self.is_within_line || !crate::platform::is_foreground_job();
        if is_hidden || (text.is_empty() && self.drawn == 0) {
            return Ok(());
        }
        let columns = terminal_size::terminal_size_of(&self.terminal).map_or(80, |(width, _)| usize::from(width.0));
        let text = &text[..text.len().min(columns.saturating_sub(1))];
        let covered = std::mem::replace(&mut self.drawn, text.len());
        self.terminal.write_all(format!("\r{text:<covered$}\r").as_bytes())
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(last) = bytes.last() else { return Ok(0) };
        let mut state = self.state();
        state.draw("")?;
        state.is_within_line = *last != b'\n';
        state.terminal.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
