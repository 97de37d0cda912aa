//! The periods of `--once-per`, which divide the calendar of one time zone with no gap or overlap.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::Moment;

const HOUR: i64 = 3600;
/// Lengths are counted from a Monday's midnight, in seconds of the wall clock since 1970, so that `7d` is a week.
const FIRST_MONDAY: i64 = -3 * 24 * HOUR;
/// Hosts' clocks differ a little, so a start this close before a period counts for that period.
const MAX_EARLY: Duration = Duration::from_secs(60);

/// When periods start, by the wall clock.
#[derive(Clone, Debug, PartialEq)]
pub enum Starts {
    Cron(Box<Cron>),
    /// At each multiple of this many seconds, which is at least one.
    Every(i64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    /// As the user wrote it.
    pub text: String,
    pub starts: Starts,
    pub zone: TimeZone,
}

/// It includes its start, and not its end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub start: Moment,
    pub end: Moment,
}

impl Starts {
    /// As in cron, a fixed time that daylight saving skips comes at the end of the gap, and a repeated one comes once.
    pub fn cron(expression: &str) -> Result<Self, String> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        let cron = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(expression);
        let cron = cron.map_err(|error| error.to_string())?;
        let first = cron.find_next_occurrence(&jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0), true);
        first.map(|_| Self::Cron(cron.into())).map_err(|_| "no date matches it".into())
    }
}

impl Period {
    pub fn length(self) -> Duration {
        self.end.since(self.start)
    }
}

impl Calendar {
    /// The period that a run which starts now counts for.
    pub fn period_of_run(&self, now: Moment) -> Period {
        let current = self.period_at(now);
        let left = current.end.since(now);
        if left > MAX_EARLY {
            return current;
        }
        let coming = self.after(current);
        if left <= current.length().min(coming.length()) / 10 { coming } else { current }
    }

    pub fn period_at(&self, moment: Moment) -> Period {
        let start = match self.some_start_by(moment) {
            Some(start) if start <= moment => start,
            // A long period may have begun before 1970.
            Some(_) => Moment::default(),
            // The calendar has run out, thousands of years from now.
            None => return Period { start: moment, end: Moment::NEVER },
        };
        let mut period = self.after(Period { start, end: start });
        while period.end <= moment && period.end < Moment::NEVER {
            period = self.after(period);
        }
        period
    }

    pub fn after(&self, Period { end: start, .. }: Period) -> Period {
        Period { start, end: self.next_start(start).filter(|end| *end > start).unwrap_or(Moment::NEVER) }
    }

    /// A moment as the wall clock shows it, such as `Sun 2026-03-29 03:00:00 CEST`.
    pub fn show(&self, moment: Moment) -> String {
        self.zoned(moment).map_or_else(|| "never".into(), |time| time.strftime("%a %F %T %Z").to_string())
    }

    pub fn zone_name(&self, moment: Moment) -> String {
        let abbreviation = || self.zoned(moment).map(|time| time.strftime("%Z").to_string());
        self.zone.iana_name().map(String::from).or_else(abbreviation).unwrap_or_default()
    }

    /// The latest start at or before `moment`, or one shortly before that start.
    fn some_start_by(&self, moment: Moment) -> Option<Moment> {
        match &self.starts {
            Starts::Cron(cron) => {
                // Only the forward search is relied on for the rules of daylight saving.
                let latest = cron.find_previous_occurrence(&self.zoned(moment)?, true).ok()?;
                let earlier = cron.find_previous_occurrence(&latest, false).ok()?;
                Some(moment_of(earlier.timestamp().as_second()))
            }
            Starts::Every(length) => {
                self.next_start(moment.minus(Duration::from_secs(length.unsigned_abs().saturating_mul(3))))
            }
        }
    }

    fn next_start(&self, after: Moment) -> Option<Moment> {
        let time = self.zoned(after)?;
        let length = match &self.starts {
            Starts::Cron(cron) => {
                return Some(moment_of(cron.find_next_occurrence(&time, false).ok()?.timestamp().as_second()));
            }
            Starts::Every(length) => *length,
        };
        let (second, offset) = (time.timestamp().as_second(), i64::from(time.offset().seconds()));
        let on_wall = second + offset;
        let next_on_wall = on_wall + length - (on_wall - FIRST_MONDAY).rem_euclid(length);
        // Like cron's hourly jobs, short periods go on through a repeated hour.
        if length <= HOUR {
            return Some(moment_of(next_on_wall - offset));
        }
        let resolve = |on_wall: i64| {
            let wall_time = TimeZone::UTC.to_datetime(Timestamp::from_second(on_wall).ok()?);
            Some(moment_of(self.zone.to_timestamp(wall_time).ok()?.as_second()))
        };
        resolve(next_on_wall).filter(|start| *start > after).or_else(|| resolve(next_on_wall + length))
    }

    fn zoned(&self, moment: Moment) -> Option<ZonedDateTime> {
        let second = i64::try_from(moment.micros() / 1_000_000).ok()?;
        Some(Timestamp::from_second(second).ok()?.to_zoned_datetime(self.zone.clone()))
    }
}

fn moment_of(second: i64) -> Moment {
    Moment::default().plus(Duration::from_secs(second.try_into().unwrap_or(0)))
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    const BERLIN: &str = "CET-1CEST,M3.5.0,M10.5.0/3";
    /// The clocks change at midnight.
    const HAVANA: &str = "CST5CDT,M3.2.0/0,M11.1.0/1";
    /// The clocks change by half an hour.
    const LORD_HOWE: &str = "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0";

    pub fn at(time: &str) -> Moment {
        humantime::parse_rfc3339_weak(time).unwrap().into()
    }

    pub fn calendar(text: &str, zone: &str) -> Calendar {
        let starts = text.parse().map_or_else(|_| Starts::cron(text).unwrap(), Starts::Every);
        Calendar { text: text.into(), starts, zone: TimeZone::posix(zone).unwrap() }
    }

    fn starts(text: &str, from: &str, count: usize) -> Vec<String> {
        let calendar = calendar(text, BERLIN);
        let periods = std::iter::successors(Some(calendar.period_at(at(from))), |last| Some(calendar.after(*last)));
        periods.take(count).map(|period| calendar.show(period.start)[9..].replace(":00 ", " ")).collect()
    }

    #[test]
    fn a_missing_time_comes_at_the_end_of_the_gap_and_a_repeated_one_comes_once() {
        let spring = ["03-28 02:30 CET", "03-29 03:00 CEST", "03-30 02:30 CEST"];
        assert_eq!(starts("30 2 * * *", "2026-03-28 12:00:00", 3), spring);
        assert_eq!(starts("30 2 * * *", "2026-03-29 12:00:00", 2), spring[1..]);
        let autumn = ["10-25 02:30 CEST", "10-26 02:30 CET"];
        assert_eq!(starts("30 2 * * *", "2026-10-25 01:45:00", 2), autumn);
    }

    #[test]
    fn lengths_follow_the_wall_clock() {
        assert_eq!(starts("86400", "2026-03-29 12:00:00", 2), ["03-29 00:00 CET", "03-30 00:00 CEST"]);
        assert_eq!(starts("604800", "2026-01-01 12:00:00", 2), ["12-29 00:00 CET", "01-05 00:00 CET"]);
        let two_hours = ["10-25 02:00 CEST", "10-25 04:00 CET"];
        assert_eq!(starts("7200", "2026-10-25 01:30:00", 2), two_hours);
        for hourly in ["3600", "0 * * * *"] {
            let hours = ["10-25 02:00 CEST", "10-25 02:00 CET", "10-25 03:00 CET"];
            assert_eq!(starts(hourly, "2026-10-25 00:30:00", 3), hours);
        }
    }

    #[test]
    fn a_start_that_is_slightly_early_counts_for_the_coming_period() {
        let start = |text, now| calendar(text, "UTC0").period_of_run(at(now)).start;
        assert_eq!(start("0 3 * * *", "2026-01-02 02:59:00"), at("2026-01-02 03:00:00"));
        assert_eq!(start("0 3 * * *", "2026-01-02 02:58:59"), at("2026-01-01 03:00:00"));
        assert_eq!(start("60", "2026-01-02 02:59:54"), at("2026-01-02 03:00:00"));
        assert_eq!(start("60", "2026-01-02 02:59:53"), at("2026-01-02 02:59:00"));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn every_moment_of_a_period_finds_the_same_period(
            text in select(vec![
                "30 2 * * *", "0 0 * * *", "15 * * * *", "0 2,14 * * *", "*/20 * * * *", "0 0 1 * *", "30 2 * * 0",
                "900", "1800", "7200", "5400", "86400",
            ]),
            (zone, change) in select(vec![
                (BERLIN, "2026-03-29 01:00:00"), (BERLIN, "2026-10-25 01:00:00"),
                (HAVANA, "2026-03-08 05:00:00"), (HAVANA, "2026-11-01 05:00:00"),
                (LORD_HOWE, "2026-04-04 15:00:00"), (LORD_HOWE, "2026-10-03 15:30:00"),
            ]),
            seconds in 0..8 * 3600_u64,
        ) {
            let calendar = calendar(text, zone);
            let now = at(change).minus(Duration::from_secs(4 * 3600)).plus(Duration::from_secs(seconds));
            let period = calendar.period_at(now);
            prop_assert!(period.start <= now && now < period.end);
            prop_assert_eq!(calendar.period_at(period.start), period);
            prop_assert_eq!(calendar.period_at(period.end.minus(Duration::from_micros(1))), period);
            prop_assert_eq!(calendar.period_at(period.end), calendar.after(period));
        }

        #[test]
        fn no_clock_causes_a_panic(text in select(vec!["0 0 29 2 *", "1", "86400", "3155760000"]), now in any::<u64>(), shift in 0..64u32) {
            let period = calendar(text, BERLIN).period_of_run(Moment::from_micros(now >> shift));
            prop_assert!(period.start <= period.end);
        }
    }
}
