//! Finds hours whose counts cannot be demand, from the system's hourly totals alone.

mod silence;
#[cfg(test)]
mod tests;
mod usual;

use dockcast_domain::time::{DAY, Hour, Span};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::silence::Silences;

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

/// `silence`: no trips, or next to none, where many were expected, as in an outage or a closure. `stray`: a few counts that
/// lie a day or more from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Implausibility {
    /// No trips, or next to none, where many were expected.
    Silence,
    /// A few counts that lie a day or more from all others.
    Stray,
}

/// Hours that are not to be learnt from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Implausible {
    /// From the first to the last of them.
    pub span: Span,
    /// What is wrong with them.
    pub reason: Implausibility,
}

/// The implausible hours among `totals`, which ascend. The spans ascend too, and do not overlap.
pub fn find_implausible(totals: &[HourTotal]) -> Vec<Implausible> {
    let usual_stations =
        totals.iter().map(|total| f64::from(total.stations)).sum::<f64>() / totals.len() as f64;
    let (mut found, mut silences) = (Vec::new(), Silences::new());
    for island in totals.chunk_by(|a, b| b.hour - a.hour <= DAY) {
        let counts: u32 = island.iter().map(|total| total.stations).fold(0, u32::saturating_add);
        // A pipeline that starts again brings every station, and a mistyped date only a few rows.
        if f64::from(counts) <= usual_stations / 2.0 && !island.iter().any(|total| total.confirmed) {
            found.push(Implausible { span: span_of(island), reason: Implausibility::Stray });
        } else {
            silences.read(island);
        }
    }
    found
        .extend(silences.found.into_iter().map(|span| Implausible { span, reason: Implausibility::Silence }));
    found.sort_by_key(|hours| hours.span);
    found
}

fn span_of(totals: &[HourTotal]) -> Span {
    Span::new(totals[0].hour, totals[totals.len() - 1].hour + 1)
}
