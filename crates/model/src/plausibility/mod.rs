//! Finds hours whose counts cannot be demand, from the system's hourly totals alone.

mod silence;
#[cfg(test)]
mod tests;
mod totals;
mod usual;

use dockcast_domain::time::{DAY, Span};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::totals::HourTotal;
use self::{silence::Silences, totals::span_of};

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
