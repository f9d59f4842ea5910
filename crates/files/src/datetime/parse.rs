//! Dates and times as they are written, before any time zone is applied.

use jiff::civil::{Date, DateTime};

use crate::table::cell;

const DAY_SECONDS: i32 = 86_400;

/// Which part comes first in a date such as `10/01/16`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateOrder {
    Day,
    Month,
    Year,
}

/// A time of day, with its offset from UTC where one is written. Both are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeOfDay {
    pub seconds: i32,
    pub offset: Option<i32>,
}

/// A date, with its time of day where one is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WrittenTime {
    pub date: Date,
    pub time: Option<TimeOfDay>,
}

/// Why a text was not read as a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParseError {
    NotATime,
    /// It is one date with the day first, and another with the month first.
    NeedsOrder,
}

impl WrittenTime {
    pub fn new(datetime: DateTime, offset: Option<i32>) -> Self {
        let seconds = datetime.duration_since(datetime.date().into()).as_secs() as i32;
        Self { date: datetime.date(), time: Some(TimeOfDay { seconds, offset }) }
    }
}

/// Reads ISO 8601, dates with any separator or a month's name, Unix times and spreadsheet serial numbers.
#[inline(always)]
pub fn parse(text: &[u8], order: Option<DateOrder>) -> Result<WrittenTime, ParseError> {
    if let [a, b, c, d, b'-', e, f, b'-', g, h, rest @ ..] = text
        && let [Some(century), Some(year), Some(month), Some(day)] =
            [(a, b), (c, d), (e, f), (g, h)].map(|(&tens, &ones)| two_digits(tens, ones))
    {
        return complete(date(century * 100 + year, month, day), rest);
    }
    parse_other(text, order)
}

/// Reads by a `strftime` pattern.
pub fn parse_with(pattern: &str, text: &[u8]) -> Option<WrittenTime> {
    let parsed = jiff::fmt::strtime::parse(pattern, text).ok()?;
    let datetime = parsed.to_date().ok()?.to_datetime(parsed.to_time().unwrap_or_default());
    let written = WrittenTime::new(datetime, parsed.offset().map(|offset| offset.seconds()));
    Some(WrittenTime { time: written.time.filter(|_| parsed.hour().is_some()), ..written })
}

/// Reads a text that does not start with an ISO date.
fn parse_other(text: &[u8], order: Option<DateOrder>) -> Result<WrittenTime, ParseError> {
    if text.iter().all(|byte| byte.is_ascii_digit() || b".,".contains(byte))
        && let Some(number) = cell::decimal(text)
    {
        return numeral(text, number).ok_or(ParseError::NotATime);
    }
    let (parts, rest) = date_parts(text).ok_or(ParseError::NotATime)?;
    complete(arrange(parts, order, text.contains(&b'/') || text.contains(&b'-'))?, rest)
}

/// Adds the time of day in `rest`, the text after a date, if there is one.
#[inline(always)]
fn complete(date: Option<Date>, rest: &[u8]) -> Result<WrittenTime, ParseError> {
    let time = match rest {
        [] | b"." => None,
        [b' ' | b'T', time @ ..] if time.first().is_some_and(u8::is_ascii_digit) => Some(time),
        _ => {
            Some(&rest[rest.iter().position(u8::is_ascii_digit).filter(|&at| at > 0).unwrap_or(rest.len())..])
        }
    };
    let time = time.map(|time| time_of_day(time).ok_or(ParseError::NotATime)).transpose()?;
    Ok(WrittenTime { date: date.ok_or(ParseError::NotATime)?, time })
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<i32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| i32::from(tens * 10 + ones))
}

#[inline]
fn date(year: i32, month: i32, day: i32) -> Option<Date> {
    let year = if year < 100 { year + 2000 } else { year };
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// Takes up to `most` digits from the front of `text`.
#[inline]
fn take_number(text: &mut &[u8], most: usize) -> Option<i32> {
    let length = text.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
    let digits = text.split_off(..length).filter(|digits| !digits.is_empty())?;
    Some(digits.iter().fold(0, |number, digit| number * 10 + i32::from(digit - b'0')))
}

#[derive(Clone, Copy)]
enum Part {
    Number(i32),
    NamedMonth(i32),
}

/// The three parts of the date that starts `text`, and the rest.
fn date_parts(mut text: &[u8]) -> Option<([Part; 3], &[u8])> {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let (mut parts, mut found) = ([Part::Number(0); 3], 0);
    while found < 3 {
        let letters = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let part = match take_number(&mut text, 8) {
            Some(compact @ 10_000_000..) if found == 0 => {
                return Some((
                    [compact / 10_000, compact / 100 % 100, compact % 100].map(Part::Number),
                    text,
                ));
            }
            Some(number) => Some(Part::Number(number)),
            None if text.first()? == &b':' => return None,
            None => {
                let word = text.split_off(..letters.max(1))?;
                let starts = |month: &&str| {
                    word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(month.as_bytes()))
                };
                MONTHS.iter().position(starts).map(|month| Part::NamedMonth(month as i32 + 1))
            }
        };
        if let Some(part) = part {
            parts[found] = part;
            found += 1;
        }
    }
    (!text.starts_with(b":")).then_some((parts, text))
}

/// Dates with only points or spaces between their parts have the day first, wherever they are written.
fn arrange(
    parts: [Part; 3],
    order: Option<DateOrder>,
    may_be_american: bool,
) -> Result<Option<Date>, ParseError> {
    use Part::{NamedMonth, Number};
    Ok(match (parts, order) {
        ([Number(year @ 100..), Number(month) | NamedMonth(month), Number(day)], _)
        | ([Number(year), Number(month), Number(day)], Some(DateOrder::Year))
        | ([Number(day), NamedMonth(month), Number(year)], _)
        | ([NamedMonth(month), Number(day), Number(year)], _)
        | ([Number(day), Number(month), Number(year)], Some(DateOrder::Day))
        | ([Number(month), Number(day), Number(year)], Some(DateOrder::Month)) => date(year, month, day),
        ([Number(first), Number(second), Number(year)], None) => {
            match (date(year, second, first), date(year, first, second)) {
                (Some(one), Some(other)) if one != other && may_be_american => {
                    return Err(ParseError::NeedsOrder);
                }
                (None, month_first) if may_be_american => month_first,
                (day_first, _) => day_first,
            }
        }
        _ => None,
    })
}

/// Tells by its number of digits whether a numeral is a spreadsheet's serial number, a compact date or a Unix
/// time.
fn numeral(text: &[u8], number: f64) -> Option<WrittenTime> {
    const EXCEL_DAYS_TO_1970: f64 = 25_569.0;
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let unix = |second: f64, offset| {
        let instant = jiff::Timestamp::from_second(second.floor() as i64).ok()?;
        Some(WrittenTime::new(jiff::tz::Offset::UTC.to_datetime(instant), offset))
    };
    match digits {
        5 => {
            // Five decimals fix the second only after rounding; more give the millisecond.
            let slack = if text.len() <= 12 { 0.5 } else { 0.000_5 };
            let written = unix((number - EXCEL_DAYS_TO_1970) * f64::from(DAY_SECONDS) + slack, None)?;
            Some(WrittenTime { time: written.time.filter(|_| text.len() > digits), ..written })
        }
        8 | 10 | 12 | 14 if text.starts_with(b"20") && text.len() == digits => {
            let (parts, rest) = date_parts(text)?;
            let time = if rest.is_empty() { None } else { Some(time_of_day(rest)?) };
            Some(WrittenTime { date: arrange(parts, None, false).ok()??, time })
        }
        9 | 10 => unix(number, Some(0)),
        12 | 13 => unix(number / 1e3, Some(0)),
        16 => unix(number / 1e6, Some(0)),
        _ => None,
    }
}

/// Reads `8`, `08:05`, `8.05.30`, `080530`, `8:05:30.25 PM` or `08:05+01:00`. Fractions of a second are dropped.
#[inline(always)]
pub fn time_of_day(mut text: &[u8]) -> Option<TimeOfDay> {
    let mut clock = [take_number(&mut text, 2)?, 0, 0];
    for part in &mut clock[1..] {
        if let [b':' | b'.' | b'h', tens, ones, rest @ ..] | [tens @ b'0'..=b'9', ones, rest @ ..] = text {
            let Some(number) = two_digits(*tens, *ones) else { break };
            (*part, text) = (number, rest);
        }
    }
    if let [b'.' | b',', fraction @ ..] = text {
        text = &fraction[fraction.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    }
    let [mut hour, minute, second] = clock;
    let offset = match text {
        [] => None,
        b"Z" => Some(0),
        [b'+' | b'-', ..] => Some(utc_offset(text)?),
        _ => {
            let offset;
            (hour, offset) = worded_suffix(hour, text)?;
            offset
        }
    };
    let seconds = hour * 3600 + minute * 60 + second.min(59);
    (minute < 60 && second <= 60 && seconds <= DAY_SECONDS).then_some(TimeOfDay { seconds, offset })
}

/// Applies words such as `PM` and `UTC`: the hour of the day, and the offset.
fn worded_suffix(mut hour: i32, text: &[u8]) -> Option<(i32, Option<i32>)> {
    let suffix: Vec<u8> =
        text.iter().filter(|&&byte| byte.is_ascii_graphic() && byte != b'.').copied().collect();
    let suffix = suffix.to_ascii_lowercase();
    let mut zone = suffix.as_slice();
    if let [half @ (b'a' | b'p'), b'm', rest @ ..] = zone {
        // Some exports add "PM" to a 24-hour clock.
        hour = if hour > 12 { hour } else { hour % 12 + if *half == b'p' { 12 } else { 0 } };
        zone = rest;
    }
    let offset = match zone {
        [] => None,
        b"z" | b"utc" | b"gmt" => Some(0),
        [b'u', b't', b'c', offset @ ..] | [b'g', b'm', b't', offset @ ..] | offset => {
            Some(utc_offset(offset)?)
        }
    };
    Some((hour, offset))
}

fn utc_offset(text: &[u8]) -> Option<i32> {
    let (sign, mut text) = match text {
        [b'+', rest @ ..] => (1, rest),
        [b'-', rest @ ..] => (-1, rest),
        _ => return None,
    };
    let hours = take_number(&mut text, 2)?;
    text = text.strip_prefix(b":").unwrap_or(text);
    let minutes = take_number(&mut text, 2).unwrap_or(0);
    let is_whole = text.is_empty() || text.starts_with(b"[");
    (is_whole && hours <= 14 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60))
}
