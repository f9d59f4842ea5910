//! Stored counts by station: merged stations add up, and records win over trips.

use dockcast_domain::time::{Hour, Span};

use super::{History, Stations};
use crate::{
    error::Result,
    store,
    store::counts::{HourRow, NOT_GIVEN, Source},
};

/// Few enough that decoding them does not hold up other requests.
const HOURS_A_READ: Hour = 24;

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub departures: Option<u32>,
    pub arrivals: Option<u32>,
    pub recorded: bool,
}

pub struct HourCounts {
    pub hour: Hour,
    /// Trips or records cover the hour.
    pub covered: bool,
    /// A trip file covers the hour, so an open station without a count had no departures.
    pub trips_cover_departures: bool,
    pub trips_cover_arrivals: bool,
    /// By station.
    pub cells: Vec<Cell>,
}

impl HourCounts {
    /// `rows` are of one hour.
    fn merge(rows: &[HourRow], stations: &Stations) -> Self {
        let covers = |source| rows.iter().any(|row| row.source == source && row.covers_departures > 0);
        // Single trips and tallies that both cover an hour describe the same trips.
        let twice = covers(Source::Trips) && covers(Source::Tallies);
        let trips = rows
            .iter()
            .filter(|row| row.source == Source::Trips || (row.source == Source::Tallies && !twice));
        let records = rows.iter().filter(|row| row.source == Source::Records);

        let mut cells = sum(trips.clone(), stations);
        if records.clone().next().is_some() {
            for (cell, record) in cells.iter_mut().zip(sum(records, stations)) {
                if record.departures.is_some() {
                    *cell = Cell { arrivals: record.arrivals.or(cell.arrivals), recorded: true, ..record };
                }
            }
        }
        Self {
            hour: rows[0].hour,
            covered: rows.iter().any(|row| row.covers_departures > 0),
            trips_cover_departures: trips.clone().any(|row| row.covers_departures > 0),
            trips_cover_arrivals: trips.clone().any(|row| row.covers_arrivals > 0),
            cells,
        }
    }
}

fn sum<'a>(rows: impl Iterator<Item = &'a HourRow>, stations: &Stations) -> Vec<Cell> {
    let add = |total: Option<u32>, count: i32| match count {
        NOT_GIVEN => total,
        _ => Some(total.unwrap_or(0).saturating_add(count.cast_unsigned())),
    };
    let mut cells = vec![Cell::default(); stations.len()];
    for (key, [departures, arrivals]) in rows.flat_map(HourRow::cells) {
        if let Some(cell) = stations.index_of_key(key).map(|index| &mut cells[index]) {
            (cell.departures, cell.arrivals) =
                (add(cell.departures, departures), add(cell.arrivals, arrivals));
        }
    }
    cells
}

/// Reads the first few stored hours of `span`, and moves its start past them. Empty at the end.
pub async fn next_hours(history: &History, span: &mut Span) -> Result<Vec<HourCounts>> {
    if span.is_empty() {
        return Ok(Vec::new());
    }
    let rows = store::counts::first_rows(&history.pool, history.system.id, *span, HOURS_A_READ).await?;
    span.from = rows.last().map_or(span.to, |row| row.hour + 1);
    Ok(rows
        .chunk_by(|a, b| a.hour == b.hour)
        .map(|rows| HourCounts::merge(rows, &history.stations))
        .collect())
}
