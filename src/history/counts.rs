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
    /// It is from a record that was sent before its hour was complete, and there is no other count.
    pub provisional: bool,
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
    /// The stations that had false starts, with those departures and arrivals.
    false_starts: Vec<(usize, [i32; 2])>,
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
        let of = |source| rows.iter().filter(move |row| row.source == source);
        let (records, provisional) = (of(Source::Records), of(Source::Provisional));
        let trips_cover_departures = trips.clone().any(|row| row.covers_departures > 0);

        let mut cells = sum(trips.clone(), stations);
        if records.clone().next().is_some() {
            for (cell, record) in cells.iter_mut().zip(sum(records, stations)) {
                if record.departures.is_some() {
                    *cell = Cell { arrivals: record.arrivals.or(cell.arrivals), recorded: true, ..record };
                }
            }
        }
        if !trips_cover_departures && provisional.clone().next().is_some() {
            for (cell, record) in cells.iter_mut().zip(sum(provisional, stations)) {
                if cell.departures.is_none() && record.departures.is_some() {
                    *cell = Cell { provisional: true, ..record };
                }
            }
        }
        let false_starts = of(Source::FalseStarts).flat_map(HourRow::cells);
        Self {
            false_starts: false_starts
                .filter_map(|(key, trips)| Some((stations.index_of_key(key)?, trips)))
                .collect(),
            hour: rows[0].hour,
            covered: rows.iter().any(|row| row.covers_departures > 0),
            trips_cover_departures,
            trips_cover_arrivals: trips.clone().any(|row| row.covers_arrivals > 0),
            cells,
        }
    }

    /// Takes false starts out of the counts that came from trips.
    pub fn drop_false_starts(&mut self) {
        for (station, false_starts) in std::mem::take(&mut self.false_starts) {
            let cell = &mut self.cells[station];
            if !cell.recorded {
                for (count, dropped) in
                    [&mut cell.departures, &mut cell.arrivals].into_iter().zip(false_starts)
                {
                    *count = count.map(|count| count.saturating_sub(dropped.cast_unsigned()));
                }
            }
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
    Ok(merge_hours(history, &rows))
}

/// Reads those of `hours` that are stored, in order.
pub async fn of_hours(history: &History, hours: &[Hour]) -> Result<Vec<HourCounts>> {
    Ok(merge_hours(history, &store::counts::rows_of(&history.pool, history.system.id, hours).await?))
}

fn merge_hours(history: &History, rows: &[HourRow]) -> Vec<HourCounts> {
    rows.chunk_by(|a, b| a.hour == b.hour).map(|rows| HourCounts::merge(rows, &history.stations)).collect()
}
