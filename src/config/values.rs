//! Parses the values that flags and config files share: durations, times, clocks and the contents of files.

use std::path::Path;
use std::time::{Duration, SystemTime};

use clap::builder::RangedU64ValueParser;

use crate::text::quoted;

pub fn file(path: &Path) -> super::Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| super::Error(format!("cannot read {}: {error}", path.display())))
}

/// Reads UTF-8, and the UTF-16 that Windows tools write.
pub fn text_file(path: &Path) -> super::Result<String> {
    text_of(&file(path)?, path)
}

/// Like [`text_file`], for the `bytes` that were read from `path`.
pub fn text_of(bytes: &[u8], path: &Path) -> super::Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text.into());
    }
    let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
    let path = path.display();
    let encoding = encoding.name();
    Err(super::Error(format!("cannot read {path}: line {line} is not {encoding}; save the file as UTF-8")))
}

pub fn at_least_one() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}

/// `5s`, `250ms`, `1h 30m`, or a bare number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    let advice = if text.contains(',') { "; write a decimal point, not a comma" } else { "" };
    parsed.ok_or_else(|| format!("{} is not a duration such as 5, 0.5, 250ms or 2m{advice}", quoted(text)))
}

pub fn positive_duration(text: &str) -> Result<Duration, String> {
    let span = duration(text)?;
    if span.is_zero() { Err("it must be more than zero".into()) } else { Ok(span) }
}

/// `2027-03-01T18:00:00Z` or `2027-03-01 18:00 +01:00`. A time with no zone is refused, because a server's time zone is
/// often not its host's.
pub fn time(text: &str) -> Result<SystemTime, String> {
    let text = text.trim();
    let spelled_out = text.to_uppercase().replace("UTC", "Z").replacen('T', " ", 1);
    let formats = ["%F %H:%M:%S%.f %#z", "%F %H:%M %#z"];
    let parsed = formats.iter().find_map(|format| chrono::DateTime::parse_from_str(&spelled_out, format).ok());
    let example = "such as 2027-03-01T18:00:00Z or 2027-03-01T18:00:00+01:00";
    parsed.map(Into::into).ok_or_else(|| format!("{} is not a date and a time with its zone, {example}", quoted(text)))
}

/// `60s+1s`: the initial time and, if given, the increment.
pub fn clock(text: &str) -> Result<(Duration, Duration), String> {
    let (initial, increment) = text.split_once('+').unwrap_or((text, "0"));
    Ok((positive_duration(initial)?, duration(increment)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_is_seconds() {
        assert_eq!(duration("0.25"), Ok(Duration::from_millis(250)));
        assert_eq!(clock("1m+0.5"), Ok((Duration::from_secs(60), Duration::from_millis(500))));
        assert_eq!(clock("3"), Ok((Duration::from_secs(3), Duration::ZERO)));
    }

    #[test]
    fn a_time_needs_its_zone() {
        let noon = SystemTime::UNIX_EPOCH + Duration::from_hours(12);
        for text in
            ["1970-01-01T12:00:00Z", "1970-01-01 12:00 utc", "1970-01-01t13:00+01:00", "1970-01-01 07:00:00 -0500"]
        {
            assert_eq!(time(text), Ok(noon), "{text}");
        }
        assert!(time("1970-01-01T12:00:00").is_err());
        assert!(time("1970-01-01").is_err());
    }

    #[test]
    fn an_invalid_duration_is_refused() {
        for text in ["", "-1", "nan", "inf", "1e99", "5 parsecs", "0"] {
            assert!(positive_duration(text).is_err(), "{text}");
        }
    }
}
