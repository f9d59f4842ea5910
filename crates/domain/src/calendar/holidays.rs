//! The federal holidays of the United States.

use jiff::civil::{
    Date,
    Weekday::{self, Monday, Saturday, Sunday, Thursday},
};

use super::{CalendarDay, DayKind};

/// Name, month, day, and the first year.
const FIXED: [(&str, i8, i8, i16); 5] = [
    ("New Year's Day", 1, 1, 1870),
    ("Juneteenth", 6, 19, 2021),
    ("Independence Day", 7, 4, 1870),
    ("Veterans Day", 11, 11, 1978),
    ("Christmas Day", 12, 25, 1870),
];

/// Name, month, and which of its weekdays, counting back where negative.
const FLOATING: [(&str, i8, i8, Weekday); 6] = [
    ("Martin Luther King Jr. Day", 1, 3, Monday),
    ("Presidents' Day", 2, 3, Monday),
    ("Memorial Day", 5, -1, Monday),
    ("Labor Day", 9, 1, Monday),
    ("Columbus Day", 10, 2, Monday),
    ("Thanksgiving Day", 11, 4, Thursday),
];

/// A year's holidays in order, with the weekdays on which those at a weekend are observed.
pub fn us_holidays(year: i16) -> Vec<CalendarDay> {
    let mut days = Vec::new();
    let mut add = |date: Option<Date>, name: String| {
        let date = date.filter(|date| date.year() == year);
        days.extend(date.map(|date| CalendarDay { date, kind: DayKind::Holiday, name }));
    };
    for (name, month, nth, weekday) in FLOATING {
        add(
            Date::new(year, month, 1).and_then(|first| first.nth_weekday_of_month(nth, weekday)).ok(),
            name.into(),
        );
    }
    for (name, month, day, _) in FIXED.into_iter().filter(|&(.., since)| year >= since) {
        // Next New Year's Day may be observed on this year's last day.
        for date in
            [year, year.saturating_add(1)].into_iter().filter_map(|year| Date::new(year, month, day).ok())
        {
            add(Some(date), name.into());
            let observed = match date.weekday() {
                Saturday => date.yesterday().ok(),
                Sunday => date.tomorrow().ok(),
                _ => None,
            };
            add(observed, format!("{name} (observed)"));
        }
    }
    days.sort_by_key(|day| day.date);
    days
}

/// Whether an IANA time zone lies in the United States.
pub fn is_us_zone(zone_name: &str) -> bool {
    const FAMILIES: [&str; 5] =
        ["us/", "america/indiana", "america/kentucky/", "america/north_dakota/", "pacific/honolulu"];
    const CITIES: &str = "new_york chicago denver los_angeles phoenix detroit boise louisville menominee anchorage \
                          juneau sitka metlakatla yakutat nome adak puerto_rico";
    let zone = zone_name.to_ascii_lowercase();
    FAMILIES.iter().any(|family| zone.starts_with(family))
        || zone.strip_prefix("america/").is_some_and(|city| CITIES.split(' ').any(|known| known == city))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn us_holidays_include_the_days_observed() {
        let days: Vec<_> = us_holidays(2021).iter().map(|day| day.date.to_string()[5..].to_owned()).collect();
        let expected =
            "01-01 01-18 02-15 05-31 06-18 06-19 07-04 07-05 09-06 10-11 11-11 11-25 12-24 12-25 12-31";
        assert_eq!(days.join(" "), expected);
        assert_eq!(["America/Chicago", "US/Eastern", "America/Toronto"].map(is_us_zone), [true, true, false]);
    }
}
