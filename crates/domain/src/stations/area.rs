//! Which stations lie in the area that a system serves.

use super::station::Station;
use crate::{
    place::{self, METRES_PER_DEGREE, Position},
    time::{DAY, Hour, Span, WEEK},
};

/// A system's area reaches this far from its stations in regular use: past the usual gap between two of them,
/// but not across a wide river to a neighbouring network.
const AREA_METRES: f64 = 1000.0;

/// A station is in regular use only if its last departure is within this many hours of the median station's.
const IDLE_HOURS: Hour = 3 * DAY;
/// From this many stations in regular use, an isolated one among them does not count toward the area.
const MANY_STATIONS: usize = 20;

/// Whether each station lies near one in regular use or, without a position, is one that trips leave from.
/// Before any trip, all are in the area.
///
/// A system's files also hold a few departures from a neighbouring network, which must not widen the area.
pub fn in_area(stations: &[Station]) -> Vec<bool> {
    let median = |of: fn(Span) -> Hour| {
        let mut values: Vec<Hour> = stations.iter().filter_map(|station| station.departed).map(of).collect();
        values.sort_unstable();
        values.get(values.len() / 2).copied()
    };
    let (Some(end), Some(length)) = (median(|span| span.to), median(|span| span.to - span.from)) else {
        return vec![true; stations.len()];
    };
    let is_regular =
        |span: Span| span.to >= end - IDLE_HOURS && span.to - span.from >= (length / 2).min(4 * WEEK);
    let regular = stations.iter().filter(|station| station.departed.is_some_and(is_regular));
    let mut served: Vec<Position> = regular.filter_map(|station| station.position).collect();
    served.sort_by(|a, b| a[0].total_cmp(&b[0]));
    if served.len() >= MANY_STATIONS {
        served =
            served.iter().copied().filter(|&position| nearby(&served, position).nth(1).is_some()).collect();
    }
    let is_near = |position| nearby(&served, position).next().is_some();
    stations.iter().map(|station| station.position.map_or(station.departed.is_some(), is_near)).collect()
}

/// Those of `sorted`, which is ascending by latitude, that are within reach of `position`.
fn nearby(sorted: &[Position], position: Position) -> impl Iterator<Item = &Position> {
    let reach = AREA_METRES / METRES_PER_DEGREE;
    let band = &sorted[sorted.partition_point(|other| other[0] < position[0] - reach)..];
    let band = band.iter().take_while(move |other| other[0] <= position[0] + reach);
    band.filter(move |&&other| place::metres(position, other) <= AREA_METRES)
}
