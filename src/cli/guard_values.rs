//! The syntax of the guards' values.

use std::time::Duration;

use super::values::duration;
use crate::policy::guards::{Percent, Rate, RateLimit, Threshold};

pub fn count(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| format!("write a whole number from 0 to {}", u32::MAX))
}

pub fn positive(text: &str) -> Result<u32, String> {
    count(text).ok().filter(|count| *count > 0).ok_or_else(|| format!("write a whole number from 1 to {}", u32::MAX))
}

pub fn exit_status(text: &str) -> Result<u8, String> {
    text.parse().map_err(|_| "write an exit status from 0 to 255".into())
}

/// A share may be above 100%, because a budget can allow several retries for each first attempt.
pub fn share(text: &str) -> Result<Percent, String> {
    let number = text.strip_suffix('%').and_then(|number| number.parse::<f64>().ok());
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .map(Percent)
        .ok_or_else(|| "write a percentage, such as 10%".into())
}

pub fn lease(text: &str) -> Result<Duration, String> {
    let length = duration(text)?;
    let allowed = Duration::from_secs(1)..=Duration::from_secs(86_400);
    if allowed.contains(&length) { Ok(length) } else { Err("a lease lasts from 1s to 24h".into()) }
}

/// What follows a slash: a duration, or a bare unit such as `s` for `1s`.
fn span(text: &str) -> Result<Duration, String> {
    let span = if text.starts_with(char::is_alphabetic) { duration(&format!("1{text}")) } else { duration(text) }?;
    if span.is_zero() { Err("the time after the slash must be more than 0".into()) } else { Ok(span) }
}

pub fn rate_limit(text: &str) -> Result<RateLimit, String> {
    if text == "auto" { Ok(RateLimit::Auto) } else { rate(text).map(RateLimit::Fixed) }
}

fn rate(text: &str) -> Result<Rate, String> {
    const SYNTAX: &str = "write a whole number of attempts and a time, such as 10/s, 100/5m or 1/2s, or write auto";
    let (permits, per) = text.split_once('/').ok_or(SYNTAX)?;
    Ok(Rate { permits: positive(permits).map_err(|_| SYNTAX)?, per: span(per)?, burst: 1 })
}

pub fn threshold(text: &str) -> Result<Threshold, String> {
    const SYNTAX: &str = "write failures in a row (5), or a rate over calls (50%/20) or over time (50%/5m)";
    let Some((rate, window)) = text.split_once('/') else {
        return positive(text).map(Threshold::InARow).map_err(|_| SYNTAX.into());
    };
    let rate = share(rate).map_err(|_| SYNTAX)?;
    if rate.0 == 0.0 || rate.0 > 100.0 {
        return Err("the failure rate must be above 0% and at most 100%".into());
    }
    if window.contains(char::is_alphabetic) {
        return Ok(Threshold::Within(rate, span(window)?));
    }
    let calls = positive(window).ok().filter(|calls| *calls <= Threshold::MAX_CALLS);
    let too_many = || format!("after the slash, write from 1 to {} calls, or a time such as 5m", Threshold::MAX_CALLS);
    Ok(Threshold::OfLast(rate, calls.ok_or_else(too_many)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_bare_number_is_calls_in_a_threshold_and_seconds_in_a_rate() {
        let seconds = Duration::from_secs;
        assert_eq!(threshold("5"), Ok(Threshold::InARow(5)));
        assert_eq!(threshold("50%/20"), Ok(Threshold::OfLast(Percent(50.0), 20)));
        assert_eq!(threshold("2.5%/20s"), Ok(Threshold::Within(Percent(2.5), seconds(20))));
        for (text, permits, per) in [("10/s", 10, 1), ("100/5m", 100, 300), ("3/min", 3, 60), ("1/20", 1, 20)] {
            assert_eq!(rate(text), Ok(Rate { permits, per: seconds(per), burst: 1 }));
        }
        for text in ["", "0", "50%", "0/s", "1/0s", "1/M", "101%/5", "0%/5", "nan%/5", "50%/0", "50%/10001", "1.5/s"] {
            assert!(rate(text).is_err() && threshold(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn whatever_is_accepted_is_usable(text in "([0-9]{1,11}|-|\\.|inf)?%?/?([0-9]{1,11}|[. ]|ns|s|m|y|\\PC){0,3}") {
            if let Ok(rate) = rate(&text) {
                prop_assert!(rate.permits > 0 && !rate.per.is_zero());
            }
            match threshold(&text) {
                Ok(Threshold::InARow(calls) | Threshold::OfLast(_, calls)) => prop_assert!(calls > 0),
                Ok(Threshold::Within(share, span)) => prop_assert!(share.0 > 0.0 && share.0 <= 100.0 && !span.is_zero()),
                Err(why) => prop_assert!(!why.is_empty()),
            }
        }
    }
}
