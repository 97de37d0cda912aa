//! The periods of `--once-per` that `plan` shows.

use serde_json::{Value, json};

use super::page::Block;
use crate::policy::guards::{Calendar, Moment, Period};
use crate::run::plan::RunPlan;

const SHOWN: usize = 5;

/// The period that a run would count for now, and those that follow it.
pub struct Periods {
    calendar: Calendar,
    periods: Vec<Period>,
    now: Moment,
}

impl Periods {
    pub fn of(run: &RunPlan, now: Moment) -> Option<Self> {
        let calendar = run.guards.shared.as_ref()?.guards.schedule.once_per.clone()?;
        let all = std::iter::successors(Some(calendar.period_of_run(now)), |last| Some(calendar.after(*last)));
        Some(Self { periods: all.take(SHOWN).collect(), calendar, now })
    }

    pub fn to_json(&self) -> Value {
        json!(self.periods)
    }

    pub fn blocks(&self) -> [Block; 2] {
        let zone = self.calendar.zone_name(self.now);
        let text = format!("One run starts in each period. In the time zone {zone}, this one and the next begin at:");
        [Block::Text(text), Block::List(self.periods.iter().map(|period| self.calendar.show(period.start)).collect())]
    }
}
