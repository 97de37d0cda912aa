//! Flags that say how often a job runs, and the syntax of a period.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;

use super::flag::{Flag, Flags};
use super::settings::Settings;
use super::values::duration;
use crate::policy::guards::{Calendar, Schedule, Starts};

const EXAMPLES: &str =
    "write a period like hour, day, week, month, 15m, day@03:00, week@mon,06:00, month@15,06:00 or '0 3 * * 1-5'";
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

pub const ONCE_PER: Flag<(String, Starts)> = Flag::new(
    "once-per",
    "PERIOD",
    |text| Ok((text.trim().into(), starts(text.trim()).map_err(|why| format!("{why}; {EXAMPLES}"))?)),
    "Start at most one run of the name in each PERIOD of the local calendar, and skip the others: hour, day, week, \
     month, 15m, day@03:00, week@mon,06:00 or a cron expression. It implies --lock, unless --concurrency is given",
)
.choices(&["hour", "day", "week", "month"])
.details(
    "A start that is up to a minute early, or a tenth of a short period, counts for the coming period. A time \
     that daylight saving skips comes at the end of the gap, and a time that it repeats comes once. A host whose \
     period or zone differs from the last run's warns, and is skipped until it has a period that overlaps no used \
     one. The next run is expected at the same point in its period as the last run. The job is overdue once it is \
     late by a tenth of the period, but at least 1m and at most 2h.",
);
pub const UNTIL_SUCCESS: Flag<bool> =
    Flag::switch("until-success", "With --once-per, let a later start try again after a failure");
pub const FORCE: Flag<bool> = Flag::switch(
    "force",
    "Run now, in spite of --once-per and --min-interval, and let the period's own run still happen",
);
pub const EXPECT: Flag<Duration> = Flag::new(
    "expect",
    "DUR",
    |text| duration(text).and_then(|span| if span.is_zero() { Err("it must be more than 0".into()) } else { Ok(span) }),
    "Make status report the name as overdue if no run has started for DUR",
);
pub const MIN_INTERVAL: Flag<Duration> =
    Flag::new("min-interval", "DUR", duration, "Skip the run, and exit 0, if the name has succeeded within DUR");

pub const FLAGS: Flags = &[&ONCE_PER, &UNTIL_SUCCESS, &MIN_INTERVAL, &FORCE, &EXPECT];

pub fn resolve(settings: &Settings) -> Result<Schedule> {
    let calendar = |(text, starts)| zone().map(|zone| Calendar { text, starts, zone });
    Ok(Schedule {
        once_per: settings.get(&ONCE_PER).map(calendar).transpose()?,
        until_success: settings.is_on(&UNTIL_SUCCESS),
        force: settings.is_on(&FORCE),
        expect: settings.get(&EXPECT),
    })
}

/// A system with no zone of its own is on UTC, but a misspelt `TZ` must not move the job by hours.
fn zone() -> Result<TimeZone> {
    let Some(name) = std::env::var_os("TZ") else { return Ok(TimeZone::system()) };
    TimeZone::try_system().ok().with_context(|| {
        format!(
            "--once-per cannot find the time zone TZ={}; name one like Europe/Berlin, and install tzdata",
            name.display()
        )
    })
}

fn starts(text: &str) -> Result<Starts, String> {
    let lowercase = text.to_lowercase();
    let (unit, offset) =
        lowercase.split_once('@').map_or((lowercase.as_str(), None), |(unit, offset)| (unit, Some(offset)));
    let (day, time) = match offset.map(|offset| (offset, offset.split_once(','))) {
        None => (None, None),
        Some((_, Some((day, time)))) => (Some(day.trim()), Some(time.trim())),
        Some((time, None)) if time.contains(':') => (None, Some(time)),
        Some((day, None)) => (Some(day), None),
    };
    let clock = || time.map_or(Ok("0 0".into()), minute_and_hour);
    let expression = match (unit, day) {
        ("hour", _) => {
            let minute = offset.map_or(Some(0), |minute| number(minute.strip_prefix(':').unwrap_or(minute), 0..=59));
            format!("{} * * * *", minute.ok_or("an hour's offset is a minute from 0 to 59, as in hour@15")?)
        }
        ("day", None) => format!("{} * * *", clock()?),
        ("day", Some(_)) => return Err("a day's offset is a time of day".into()),
        ("week", _) => format!("{} * * {}", clock()?, day.map_or(Ok(1), weekday)?),
        ("month", _) => {
            let day = day.map_or(Some(1), |day| number(day, 1..=28));
            format!("{} {} * *", clock()?, day.ok_or("a month's day is from 1 to 28, since every month must have it")?)
        }
        _ if text.split_whitespace().count() == 5 || unit.is_empty() && offset.is_some() => text.into(),
        _ => return length(text),
    };
    Starts::cron(&expression)
}

fn length(text: &str) -> Result<Starts, String> {
    // A month and a year have no fixed length, and a bare number could be meant in any unit.
    let has_fixed_unit =
        text.contains(char::is_alphabetic) && !text.contains("mo") && !text.replace("day", "").contains('y');
    let length = duration(text).ok().filter(|_| has_fixed_unit).ok_or("it is not a period")?;
    let seconds = i64::try_from(length.as_secs()).ok().filter(|seconds| *seconds > 0 && length.subsec_nanos() == 0);
    Ok(Starts::Every(seconds.ok_or("a length is a whole number of seconds, and at least one")?))
}

fn minute_and_hour(time: &str) -> Result<String, String> {
    let parts = time.split_once(':').filter(|(_, minute)| minute.len() == 2);
    let fields = parts.and_then(|(hour, minute)| number(minute, 0..=59).zip(number(hour, 0..=23)));
    fields.map(|(minute, hour)| format!("{minute} {hour}")).ok_or("a time of day is from 00:00 to 23:59".into())
}

fn weekday(name: &str) -> Result<usize, String> {
    let found = WEEKDAYS.iter().position(|day| name.len() >= 3 && day.starts_with(name));
    found.ok_or("a week's day is mon, tue, wed, thu, fri, sat or sun".into())
}

fn number(text: &str, range: std::ops::RangeInclusive<u8>) -> Option<u8> {
    text.parse().ok().filter(|number| range.contains(number))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn words_and_offsets_are_cron_expressions() {
        for (text, expression) in [
            ("hour", "0 * * * *"),
            ("hour@:15", "15 * * * *"),
            ("Day@3:05", "5 3 * * *"),
            ("week", "0 0 * * 1"),
            ("week@06:00", "0 6 * * 1"),
            ("week@Sunday", "0 0 * * 0"),
            ("week@sat, 06:30", "30 6 * * 6"),
            ("month", "0 0 1 * *"),
            ("month@15,06:00", "0 6 15 * *"),
        ] {
            assert_eq!(starts(text), Starts::cron(expression), "{text}");
        }
        assert_eq!(starts("1h 30m"), Ok(Starts::Every(5400)));
        assert_eq!(starts("2days"), Ok(Starts::Every(172_800)));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_period_causes_a_panic(text in "(hour|day|week|month|[0-9]{1,20}[smdy])?(@[0-9a-zé:,]{0,9})?|([0-9*/,L#-]{1,4} ){5}") {
            if let Ok(Starts::Every(seconds)) = starts(&text) {
                prop_assert!(seconds > 0);
            }
        }
    }
}
