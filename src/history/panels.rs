//! Stored counts as the model sees them, with zeros told from what is unknown, closed or implausible.

use dockcast_domain::time::{Hour, Span, WEEK};
use dockcast_model::{Covariates, Panel};
use futures_util::{StreamExt, TryStreamExt, stream};
use ndarray::{Array2, Axis};

use super::{History, Presence, counts, counts::HourCounts, covariates};
use crate::error::{Error, Result};

/// 320 MB for both flows: 22,000 stations for ten weeks, or 2,200 for two years.
pub const MAX_PANEL_CELLS: usize = 40_000_000;
/// Few enough station-hours that decoding them does not hold up other requests.
const CELLS_A_READ: usize = 60_000;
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
    let mut panel = unknown(history, covariates::read(history, span).await?);
    let mut unread = history.extent(span).unwrap_or(Span::new(span.to, span.to));
    while !unread.is_empty() {
        fill(history, counts::next_hours(history, &mut unread).await?, presence, &mut panel);
    }
    Ok(without_unknown_arrivals(panel))
}

/// Hours that ascend, but have gaps. Where trips cover an hour, a station without any has a zero, open or not.
pub async fn of_days(history: &History, hours: Vec<Covariates>) -> Result<Panel> {
    let numbers: Vec<Hour> = hours.iter().map(|covariates| covariates.hour).collect();
    let (mut panel, mut presence) = (unknown(history, hours), Presence::new(history.stations.len()));
    let reads = numbers.chunks((CELLS_A_READ / history.stations.len().max(1)).clamp(1, WEEK as usize));
    let reads: Vec<_> = reads.map(|hours| counts::of_hours(history, hours)).collect();
    // The database sends the next hours while these are decoded.
    let mut reads = stream::iter(reads).buffered(2);
    while let Some(hours) = reads.try_next().await? {
        presence.open_only(0..history.stations.len());
        fill(history, hours, &mut presence, &mut panel);
    }
    Ok(without_unknown_arrivals(panel))
}

fn unknown(history: &History, covariates: Vec<Covariates>) -> Panel {
    let counts = || Array2::from_elem((covariates.len(), history.stations.len()), f32::NAN);
    Panel { departures: counts(), arrivals: Some(counts()), covariates, stock: Vec::new() }
}

fn without_unknown_arrivals(panel: Panel) -> Panel {
    Panel { arrivals: panel.arrivals.filter(|counts| counts.iter().any(|count| !count.is_nan())), ..panel }
}

/// Writes some ascending `hours` into their rows of a panel that `unknown` made.
fn fill(history: &History, hours: Vec<HourCounts>, presence: &mut Presence, panel: &mut Panel) {
    let (Some(first), Some(last), Some(arrivals)) = (hours.first(), hours.last(), &mut panel.arrivals) else {
        return;
    };
    let span = Span::new(first.hour, last.hour + 1);
    let closed = history.closures.past(&history.stations, span);
    for mut counts in
        hours.into_iter().filter(|counts| counts.covered && history.screening.is_usable(counts.hour))
    {
        if !history.system.count_false_starts {
            counts.drop_false_starts();
        }
        let (row, since) = (
            panel.covariates.partition_point(|at| at.hour < counts.hour),
            (counts.hour - span.from) as usize,
        );
        let closed = |station| {
            closed
                .as_ref()
                .map_or([false; 2], |flows| flows.each_ref().map(|closed| closed[[since, station]]))
        };
        presence.take_in(&counts, closed, panel.departures.row_mut(row), arrivals.row_mut(row));
    }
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
