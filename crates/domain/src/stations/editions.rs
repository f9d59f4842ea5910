//! Which of two station lists is the newer.
//!
//! A list's date is a span, as it may be known only to the year. A list without one may be of any time.

use super::sighting::Sighting;
use crate::time::{ACCEPTED, Hour, Span};

/// For each thing that a list can say of a station, the latest date of the lists that have said it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ListDates {
    /// Of its name.
    pub name: Option<Span>,
    /// Of its position.
    pub position: Option<Span>,
    /// Of its number of docks.
    pub capacity: Option<Span>,
}

impl ListDates {
    pub(super) fn newest(&self) -> Option<Hour> {
        [self.name, self.position, self.capacity].into_iter().flatten().map(|date| date.from).max()
    }
}

/// How a list stands to those that came before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Age {
    Older,
    Newer,
    Unknown,
}

/// The date that starts later or, of two that start together, the more exact one.
pub fn later_date(a: Option<Span>, b: Option<Span>) -> Option<Span> {
    a.into_iter().chain(b).max_by_key(|date| (date.from, -date.to))
}

/// Compares a sighting's list with `known`, and brings that up to date. `None` unless both are of lists.
pub fn take_date(known: &mut Option<Span>, sighting: &Sighting) -> Option<Age> {
    let date = sighting.seen.is_none().then(|| sighting.listed.unwrap_or(ACCEPTED))?;
    let before = std::mem::replace(known, later_date(*known, Some(date)))?;
    Some(match (date.to <= before.from, date.from >= before.to) {
        (true, _) => Age::Older,
        (_, true) => Age::Newer,
        _ => Age::Unknown,
    })
}
