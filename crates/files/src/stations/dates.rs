//! The date that a station list is from.

use dockcast_domain::time::{ACCEPTED, DAY, Span, day_number};
use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

/// The last year, month or day that a text names, as in `stations_2023.csv`, `2023-Q2`, `20230401`,
/// `2023-04-01T08:00` or a Unix time. Where the year does not come first, only the year is taken.
pub fn date_in(text: &str) -> Option<Span> {
    let mut numbers = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (before, number) = rest.split_at(start);
        let (digits, after) = number.split_at(number.bytes().take_while(u8::is_ascii_digit).count());
        numbers.push((before, digits));
        rest = after;
    }
    let mut dates =
        (0..numbers.len()).rev().filter_map(|first| date_of(numbers[first].1, &numbers[first + 1..]));
    dates.find(|date| ACCEPTED.contains(date.from))
}

/// `following` are the later numbers, each with the text before it.
fn date_of(digits: &str, following: &[(&str, &str)]) -> Option<Span> {
    let part = |index: usize| {
        let (_, digits) = following.get(index).filter(|(before, _)| ["-", "_", ".", "/"].contains(before))?;
        digits.parse::<i8>().ok().filter(|_| digits.len() == 2)
    };
    let year = digits.get(..4)?.parse().ok().filter(|year| (2000..2100).contains(year));
    let (month, day) = match (year, digits.len()) {
        (None, 10 | 13) => {
            let instant = Timestamp::from_second(digits[..10].parse().ok()?).ok()?;
            return Some(span(TimeZone::UTC.to_datetime(instant).date(), 1.day()));
        }
        (_, 4) => (part(0), part(1)),
        (_, 6) => (Some(digits[4..].parse().ok()?), None),
        (_, 8 | 12 | 14) => (Some(digits[4..6].parse().ok()?), digits[6..8].parse().ok()),
        _ => return None,
    };
    let quarter = following.first().filter(|(before, _)| before.len() <= 2 && before.ends_with(['Q', 'q']));
    let quarter =
        quarter.and_then(|(_, digits)| digits.parse::<i8>().ok()).filter(|number| (1..=4).contains(number));
    let (month, day, length) = match (month, day, quarter) {
        (Some(month), Some(day), _) => (month, day, 1.day()),
        (Some(month), None, _) if digits.len() == 6 || month <= 12 => (month, 1, 1.month()),
        (_, _, Some(quarter)) => (3 * quarter - 2, 1, 3.months()),
        _ => (1, 1, 1.year()),
    };
    Some(span(Date::new(year?, month, day).ok()?, length))
}

fn span(first: Date, length: jiff::Span) -> Span {
    Span::new(day_number(first) * DAY, day_number(first.saturating_add(length)) * DAY)
}

#[cfg(test)]
mod tests {
    use dockcast_domain::time::date_of_day;

    use super::*;

    #[test]
    fn a_name_gives_its_year_quarter_month_or_day() {
        for (text, expected) in [
            ("stations_2023.csv", "2023-01-01 2024-01-01"),
            ("2021/Stations 2022-23 v2.xlsx", "2022-01-01 2023-01-01"),
            ("Stations_2017_Q3Q4.csv", "2017-07-01 2017-10-01"),
            ("202304-docks.csv", "2023-04-01 2023-05-01"),
            ("docks-20230415.csv", "2023-04-15 2023-04-16"),
            ("2023-04-15T08:00:00+02:00", "2023-04-15 2023-04-16"),
            ("15/04/2023", "2023-01-01 2024-01-01"),
            ("1681545600", "2023-04-15 2023-04-16"),
            ("stations (2).csv", ""),
            ("top-1000-of-204599.csv", ""),
        ] {
            let show =
                |date: Span| format!("{} {}", date_of_day(date.from / DAY), date_of_day(date.to / DAY));
            assert_eq!(date_in(text).map(show).unwrap_or_default(), expected, "{text}");
        }
    }
}
