//! Dates in the many forms that curl takes, such as `Wed, 01 Sep 2021 12:18:00 GMT`, `Sep 1 2021` and `20210901`.

use std::time::{Duration, SystemTime};

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// Each zone's hours ahead of UTC.
const ZONES: [(&str, i64); 8] = [
    ("gmt ut utc wet z", 0),
    ("bst cet", 1),
    ("cest eet", 2),
    ("edt", -4),
    ("est cdt", -5),
    ("cst mdt", -6),
    ("mst pdt", -7),
    ("pst", -8),
];

/// The parts may come in any order. A date with no zone is in UTC. The result lies between 1970 and 9999.
pub fn parse(text: &str) -> Option<SystemTime> {
    let text = text.to_ascii_lowercase();
    let (mut year, mut month, mut day, mut clock, mut offset) = (None, None, None, None, 0);
    let mut sign = ' ';
    for piece in text.split_inclusive([' ', ',', '-', '+', '/']) {
        let word = piece.trim_end_matches([' ', ',', '-', '+', '/']);
        let position = |names: &str| names.split(' ').position(|name| word == name || word == &name[..3]);
        match (word.parse::<i64>(), word.len()) {
            _ if word.is_empty() || position(WEEKDAYS).is_some() => {}
            (Ok(zone), 4) if "+-".contains(sign) && clock.is_some() && zone <= 1400 => {
                offset = (zone / 100 * 3600 + zone % 100 * 60) * if sign == '-' { -1 } else { 1 };
            }
            (Ok(all), 8) if year.or(month).or(day).is_none() => {
                (year, month, day) = (Some(all / 10_000), Some(all / 100 % 100), Some(all % 100));
            }
            (Ok(number), 1 | 2) if day.is_none() => day = Some(number),
            (Ok(number), 2) if year.is_none() => year = Some(number + if number < 70 { 2000 } else { 1900 }),
            (Ok(number), 4) if year.is_none() => year = Some(number),
            _ if word.contains(':') && clock.is_none() => {
                let parts: Vec<u8> = word.split(':').map(|part| part.parse::<u8>().ok()).collect::<Option<_>>()?;
                clock = Some(format!("{:02}:{:02}:{:02}", parts.first()?, parts.get(1)?, parts.get(2).unwrap_or(&0)));
            }
            _ => match position(MONTHS) {
                Some(index) => month = Some(index as i64 + 1),
                None => offset = ZONES.iter().find(|(names, _)| names.split(' ').any(|name| name == word))?.1 * 3600,
            },
        }
        sign = piece.chars().next_back().unwrap_or(' ');
    }
    let stamp = format!("{:04}-{:02}-{:02}T{}Z", year?, month?, day?, clock.as_deref().unwrap_or("00:00:00"));
    let local = humantime::parse_rfc3339(&stamp).ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(clamped(SystemTime::UNIX_EPOCH + Duration::from_secs(local.as_secs().saturating_add_signed(-offset))))
}

/// The nearest whole second that an HTTP date can express.
pub fn clamped(time: SystemTime) -> SystemTime {
    const END_OF_9999: u64 = 253_402_300_799;
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.min(END_OF_9999))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_forms_in_curls_manual_are_read() {
        for text in [
            "Sun, 06 Nov 1994 08:49:37 GMT",
            "Sunday, 06-Nov-94 08:49:37 GMT",
            "Sun Nov  6 08:49:37 1994",
            "1994 Nov 6 08:49:37",
            "GMT 08:49:37 06-Nov-94 Sunday",
            "Sun, 06 Nov 1994 09:49:37 CET",
            "06 Nov 1994 01:49:37 -0700",
            "19941106 10:19:37 +0130",
        ] {
            assert_eq!(parse(text).map(httpdate::fmt_http_date).unwrap(), "Sun, 06 Nov 1994 08:49:37 GMT", "{text}");
        }
        for text in ["", "file.txt", "31 Feb 2021", "Nov 1994", "6 Nov 1994.log", "6 Nov 1994 25:00"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_date_that_is_read_can_be_written(text in "((31|dec|9999|1970|jan|1|23:59:60|0:0|1400|pst|é)[ +-]){3,6}") {
            if let Some(time) = parse(&text) {
                prop_assert_eq!(parse(&httpdate::fmt_http_date(time)), Some(time));
            }
        }
    }
}
