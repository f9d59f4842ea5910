//! Stored counts as the model sees them, with zeros told from what is unknown, closed or implausible.

use dockcast_domain::time::{Hour, Span};
use dockcast_model::Panel;
use ndarray::{Array2, Axis};

use super::{History, Presence, counts, covariates};
use crate::error::{Error, Result};

/// 320 MB for both flows: 22,000 stations for ten weeks, or 2,200 for two years.
pub const MAX_PANEL_CELLS: usize = 40_000_000;
/// A station that would have had more trips than this before its first was not yet open.
const TRIPS_MISSED_BY_CHANCE: f32 = 7.0;

/// A window of hours that was read on its own, without those before it.
pub struct HindsightPanel {
    pub panel: Panel,
    /// The stations that were open in its first hour.
    pub open_at_start: Vec<usize>,
    /// As of the window's end.
    pub presence: Presence,
}

/// The hours of `span`, which must follow those that `presence` has taken in.
pub async fn read(history: &History, span: Span, presence: &mut Presence) -> Result<Panel> {
    let shape = (span.len(), history.stations.len());
    if shape.0 * shape.1 > MAX_PANEL_CELLS {
        let (hours, stations) = shape;
        return Err(Error::Invalid(format!(
            "{hours} hours of {stations} stations are more than {MAX_PANEL_CELLS} station-hours; choose a shorter window"
        )));
    }
    let [mut departures, mut arrivals] = [(); 2].map(|()| Array2::from_elem(shape, f32::NAN));
    let (mut unread, closed) = (
        history.extent(span).unwrap_or(Span::new(span.to, span.to)),
        history.closures.past(&history.stations, span),
    );
    while !unread.is_empty() {
        for mut counts in counts::next_hours(history, &mut unread).await? {
            if !history.system.count_false_starts {
                counts.drop_false_starts();
            }
            let row = (counts.hour - span.from) as usize;
            if counts.covered && history.screening.is_usable(counts.hour) {
                let closed = |station| {
                    closed
                        .as_ref()
                        .map_or([false; 2], |flows| flows.each_ref().map(|closed| closed[[row, station]]))
                };
                presence.take_in(&counts, closed, departures.row_mut(row), arrivals.row_mut(row));
            }
        }
    }
    let arrivals = arrivals.iter().any(|count| !count.is_nan()).then_some(arrivals);
    Ok(Panel { covariates: covariates::read(history, span).await?, departures, arrivals })
}

/// The hours of `span`, with hindsight about which stations were open before their first trip in it.
pub async fn with_hindsight(history: &History, span: Span) -> Result<HindsightPanel> {
    let mut presence = Presence::new(history.stations.len());
    presence.open_only(0..history.stations.len());
    let mut panel = read(history, span, &mut presence).await?;
    let first_rows = openings(&panel.departures, span, &presence);
    let open_at_start = (0..first_rows.len()).filter(|&station| first_rows[station] == 0).collect();
    for counts in [Some(&mut panel.departures), panel.arrivals.as_mut()].into_iter().flatten() {
        for (mut column, &first_row) in counts.axis_iter_mut(Axis(1)).zip(&first_rows) {
            column.iter_mut().take(first_row).for_each(|count| *count = f32::NAN);
        }
    }
    for (station, _) in first_rows.iter().enumerate().filter(|(_, row)| **row == span.len()) {
        presence.close(station);
    }
    Ok(HindsightPanel { panel, open_at_start, presence })
}

/// By station: the first row in which it was open.
fn openings(departures: &Array2<f32>, span: Span, presence: &Presence) -> Vec<usize> {
    let (mut own_trips, mut trips_before) = (vec![0.0; departures.ncols()], vec![0.0]);
    for (row, counts) in departures.outer_iter().enumerate() {
        let known = counts.iter().map(|count| count.max(0.0));
        own_trips.iter_mut().zip(known.clone()).for_each(|(total, count)| *total += count);
        trips_before.push(trips_before[row] + known.sum::<f32>());
    }
    let first_row = |(first_use, own_trips): (&Option<Hour>, f32)| {
        let Some(row) = first_use.map(|hour| (hour - span.from) as usize) else { return span.len() };
        let share = own_trips / (trips_before[span.len()] - trips_before[row]).max(1.0);
        if share * trips_before[row] > TRIPS_MISSED_BY_CHANCE { row } else { 0 }
    };
    presence.first_uses().iter().zip(own_trips).map(first_row).collect()
}
