//! The bars on a terminal. Drawing blocks after Ctrl-S, so it is done on the thread that writes messages.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use tokio::task::JoinSet;

use crate::platform::stdio::MESSAGES;
use crate::text::brief;

const WIDTH: usize = 24;
const TICK: Duration = Duration::from_millis(100);

/// Dropping the display clears the bar.
pub struct ProgressDisplay {
    bar: ProgressBar,
    /// Dropping the set ends its task.
    ticker: JoinSet<()>,
}

impl ProgressDisplay {
    pub fn download(done: u64, total: Option<u64>) -> Self {
        let style = style(match total {
            Some(_) => "dobara: downloading [{bar:24}] {bytes} of {total_bytes}, {eta} left",
            None => "dobara: downloading {bytes}",
        });
        let bar = ProgressBar::new(total.unwrap_or(0)).with_style(style.progress_chars("= ")).with_position(done);
        // Bytes from before a resume say nothing about the speed.
        bar.reset_eta();
        Self { bar, ticker: JoinSet::new() }
    }

    pub fn countdown(wait: Duration) -> Self {
        let draw = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let left = wait.saturating_sub(state.elapsed());
            let filled = (left.div_duration_f64(wait) * WIDTH as f64).ceil() as usize;
            let _ = write!(out, "[{:<WIDTH$}] {}", "=".repeat(filled), brief(left));
        };
        let bar = ProgressBar::no_length().with_style(style("dobara: waiting {countdown}").with_key("countdown", draw));
        let mut display = Self { bar: bar.clone(), ticker: JoinSet::new() };
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
        display.ticker.spawn(async move {
            loop {
                ticks.tick().await;
                redraw(&bar, ProgressBar::tick);
            }
        });
        display
    }

    pub fn set_position(&self, done: u64) {
        redraw(&self.bar, move |bar| bar.set_position(done));
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        let bar = self.bar.clone();
        MESSAGES.push(move || bar.finish_and_clear());
    }
}

/// A frame is skipped while the terminal is behind.
fn redraw(bar: &ProgressBar, change: impl FnOnce(&ProgressBar) + Send + 'static) {
    if MESSAGES.is_empty() {
        let bar = bar.clone();
        MESSAGES.push(move || change(&bar));
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}
