//! Days that differ from the usual week.

mod holidays;

use std::str::FromStr;

pub use holidays::{is_us_zone, us_holidays};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::fold;

/// What sets a day apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DayKind {
    /// A day off work.
    Holiday,
    /// A day of unusual demand, such as a marathon.
    Event,
    /// A normal day, which cancels a built-in holiday.
    Ordinary,
}

impl DayKind {
    /// The kind's name, as files and the API spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Holiday => "holiday",
            Self::Event => "event",
            Self::Ordinary => "ordinary",
        }
    }
}

impl FromStr for DayKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let word = fold(text);
        let kind =
            [Self::Holiday, Self::Event, Self::Ordinary].into_iter().find(|kind| kind.as_str() == word);
        kind.ok_or_else(|| format!("{text:?} is not holiday, event or ordinary"))
    }
}

/// A day in a system's calendar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CalendarDay {
    /// The local date.
    pub date: Date,
    /// What sets it apart.
    pub kind: DayKind,
    /// What it is called, which may be empty.
    pub name: String,
}
