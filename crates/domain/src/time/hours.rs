//! Hours and days as numbers, and spans of hours.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// A local hour, numbered by the UTC hour since 1970 in which it starts. Numbers run on through
/// clock changes, so a local day has 23, 24 or 25 of them.
pub type Hour = i32;

/// The hours in a day without a clock change.
pub const DAY: Hour = 24;
/// The hours in a week without a clock change.
pub const WEEK: Hour = 7 * DAY;

const EPOCH: Date = Date::constant(1970, 1, 1);

/// The hours that the service accepts: the years 2000 to 2099.
pub const ACCEPTED: Span = Span { from: 262_968, to: 1_139_568 };

/// Hours from `from` up to, not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    /// The first hour.
    pub from: Hour,
    /// The hour after the last.
    pub to: Hour,
}

impl Span {
    /// The span from `from` up to, not including, `to`.
    pub fn new(from: Hour, to: Hour) -> Self {
        Self { from, to }
    }

    /// Its hours, in order.
    pub fn hours(self) -> std::ops::Range<Hour> {
        self.from..self.to
    }

    /// How many hours it holds.
    pub fn len(self) -> usize {
        self.hours().len()
    }

    /// Whether it holds no hour.
    pub fn is_empty(self) -> bool {
        self.from >= self.to
    }

    /// Whether it holds `hour`.
    pub fn contains(self, hour: Hour) -> bool {
        self.hours().contains(&hour)
    }

    /// The hours that both spans hold, which may be none.
    pub fn intersect(self, other: Span) -> Span {
        Span::new(self.from.max(other.from), self.to.min(other.to))
    }
}

/// The smallest span that holds both.
pub fn hull(a: Option<Span>, b: Option<Span>) -> Option<Span> {
    match (a, b) {
        (Some(a), Some(b)) => Some(Span::new(a.from.min(b.from), a.to.max(b.to))),
        _ => a.or(b),
    }
}

/// A date as the number of days since 1 January 1970.
pub fn day_number(date: Date) -> i32 {
    (date.duration_since(EPOCH).as_hours() / 24) as i32
}

/// The inverse of [`day_number`].
pub fn date_of_day(day: i32) -> Date {
    EPOCH.saturating_add(jiff::SignedDuration::from_hours(i64::from(day) * 24))
}
