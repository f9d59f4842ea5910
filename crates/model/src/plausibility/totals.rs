//! The system's departures by hour, which are all that the screen sees.

use dockcast_domain::time::{Hour, Span};

/// The departures of the whole system in one hour that has data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HourTotal {
    /// The hour.
    pub hour: Hour,
    /// Its departures.
    pub departures: u64,
    /// The stations that have a count in it. Trips give none to a station that they do not touch.
    pub stations: u32,
    /// A trip file covers it, so that the stations without a count had no trips.
    pub is_whole: bool,
    /// An operator has said that it is real.
    pub confirmed: bool,
}

pub(super) fn span_of(totals: &[HourTotal]) -> Span {
    Span::new(totals[0].hour, totals[totals.len() - 1].hour + 1)
}
